//! Runs a formula's primitives on f32 values, and estimates their time, without compiling them.

use actkern_codegen::__private::{Instruction, Listing};
use anyhow::{Result, bail};

/// Few enough lanes for every step's values to stay in a near cache.
const LANES: usize = 256;

/// The time of a loop's primitives, where an addition takes 1.
pub fn cost(listing: &Listing) -> f64 {
    let time = |primitive: &&str| match *primitive {
        "lockstep" => 0.0,
        "div" => 4.0,
        "sqrt" => 5.0,
        "select" | "if_negative" => 1.25,
        "and" | "or" | "xor" | "andnot" | "abs" | "neg" | "zero_if" | "keep_if" => 0.75,
        _ => 1.0,
    };
    listing.repeated.iter().map(time).sum()
}

/// The result for each position of `variables`, which are columns of one length.
pub fn run(listing: &Listing, variables: &[Vec<f32>]) -> Result<Vec<f32>> {
    let mut values = vec![[0.0; LANES]; listing.full.len()];
    let mut results = Vec::with_capacity(variables[0].len());
    for start in (0..variables[0].len()).step_by(LANES) {
        let len = LANES.min(variables[0].len() - start);
        for (at, instruction) in listing.full.iter().enumerate() {
            let (earlier, [out, ..]) = values.split_at_mut(at) else { continue };
            match instruction.primitive {
                "variable" => out[..len]
                    .copy_from_slice(&variables[instruction.immediate as usize][start..][..len]),
                "constant" => out.fill(f32::from_bits(instruction.immediate)),
                _ => {
                    let operand = |at: usize| &earlier[*instruction.operands.get(at).unwrap_or(&0)];
                    step(instruction, [0, 1, 2].map(operand), out)?;
                }
            }
        }
        results.extend(&values[values.len() - 1][..len]);
    }
    Ok(results)
}

/// An FMA here rounds through f64, which differs on about one input in 2^29.
fn step(
    instruction: &Instruction,
    [a, b, c]: [&[f32; LANES]; 3],
    out: &mut [f32; LANES],
) -> Result<()> {
    let (bits, float, count) = (f32::to_bits, f32::from_bits, instruction.immediate);
    let int = |value: f32| value.to_bits().cast_signed();
    let mask = |holds: bool| f32::from_bits(u32::from(holds).wrapping_neg());
    let fma = |a: f32, b: f32, c: f32| (f64::from(a) * f64::from(b) + f64::from(c)) as f32;
    macro_rules! primitives {
        (|$a:ident, $b:ident, $c:ident| $($name:pat => $result:expr,)+) => {
            match instruction.primitive {
                $($name => (0..LANES).for_each(|lane| {
                    #[allow(unused_variables, reason = "most take fewer than three")]
                    let ($a, $b, $c) = (a[lane], b[lane], c[lane]);
                    out[lane] = $result;
                }),)+
                other => bail!("`fit` cannot run the primitive `{other}`"),
            }
        };
    }
    primitives! { |a, b, c|
        "cast" | "lockstep" => a,
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "div" => a / b,
        "neg" => -a,
        "abs" => a.abs(),
        "sqrt" => a.sqrt(),
        "fma" => fma(a, b, c),
        "fms" => fma(a, b, -c),
        "fnma" => fma(-a, b, c),
        "min" => if a < b { a } else { b },
        "max" => if a > b { a } else { b },
        "and" | "iand" | "mask_and" | "keep_if" => float(bits(a) & bits(b)),
        "or" | "ior" | "mask_or" => float(bits(a) | bits(b)),
        "xor" | "ixor" => float(bits(a) ^ bits(b)),
        "andnot" | "iandnot" | "zero_if" => float(!bits(a) & bits(b)),
        "mask_not" => float(!bits(a)),
        "lt" => mask(a < b),
        "le" => mask(a <= b),
        "eq" => mask(a == b),
        "ilt" => mask(int(a) < int(b)),
        "ieq" => mask(int(a) == int(b)),
        "select" | "if_negative" => if int(a) < 0 { b } else { c },
        "to_float" => int(a) as f32,
        "iadd" => float(bits(a).wrapping_add(bits(b))),
        "isub" => float(bits(a).wrapping_sub(bits(b))),
        "imin" => if int(a) < int(b) { a } else { b },
        "imax" => if int(a) > int(b) { a } else { b },
        "shl" => float(bits(a) << count),
        "shr" => float(bits(a) >> count),
        "sar" => float((int(a) >> count).cast_unsigned()),
    }
    Ok(())
}
