//! The checks of a byte kernel, against a model of its op on random tables and lines.

use actkern::__private::ByteMap;
use actkern::KernelInfo;

use super::call::{Extent, Layout, Output, Place, Scalars, run_fenced};
use super::outcome::{Effort, Outcome, named};
use super::width;
use crate::codes::{Example, every_code};
use crate::random::Random;

pub fn check(kernel: &'static KernelInfo, effort: Effort) -> Outcome {
    let (random, block) = (&mut Random::new(6), width::block_len(kernel));
    let map = lively_map(random);

    for round in 0..effort.choose(300, 24) {
        let map = random_map(random);
        // Each round moves the codes to other lanes, and they reach a whole block and a tail.
        let codes: Vec<u8> = (0..block + 256 + 3).map(|at| (at + round) as u8).collect();
        compare(kernel, &map, &codes, Layout::ALIGNED, 1).map_err(named("accuracy"))?;
    }

    let mut codes = |len| (0..len).map(|_| random.bits() as u8).collect::<Vec<_>>();
    let layouts = |place| [Output::Apart, Output::OverInput].map(|output| Layout { place, output });
    for len in 0..=2 * block + 67 {
        let places = [Place::BeforeFence, Place::AfterFence, Place::Offsets([len, 3 * len + 1, 0])];
        let layouts = places.map(layouts).concat();
        // A slow CPU keeps the layout that sees an overrun, and takes the others in turn.
        let few = [layouts[0], layouts[1 + len % 5]];
        for &layout in effort.choose(&layouts[..], &few) {
            compare(kernel, &map, &codes(len), layout, 1).map_err(named("lengths"))?;
        }
    }
    for layout in (0..64).flat_map(|n| layouts(Place::Offsets([n, 5 * n + 2, 0]))) {
        compare(kernel, &map, &codes(block + 19), layout, 1).map_err(named("alignment"))?;
    }
    for (cols, layout) in [1, block, block + 19]
        .into_iter()
        .flat_map(|cols| layouts(Place::BeforeFence).map(|layout| (cols, layout)))
    {
        compare(kernel, &map, &codes(3 * cols), layout, 3).map_err(named("rows"))?;
    }
    Ok(())
}

/// Judges a kernel of the library on real functions, prepared as a user does.
pub fn check_examples(kernel: &KernelInfo) -> Outcome {
    for example in Example::all_for(kernel) {
        let quantized = example.on(kernel).map_err(|error| error.to_string())?;
        let errors = example.errors(&quantized, &every_code(), [0, 255]);
        if let Some(code) = errors.iter().position(|&error| error > kernel.max_ulp().into()) {
            return Err(format!("{} is {} codes off at {code}", example.op.name, errors[code]));
        }
    }
    Ok(())
}

fn compare(
    kernel: &'static KernelInfo,
    map: &ByteMap,
    codes: &[u8],
    layout: Layout,
    rows: usize,
) -> Outcome {
    let expected: Vec<u8> = codes.iter().map(|&code| model(kernel.op(), map, code)).collect();
    let streams = [
        codes.iter().map(|&code| code.into()).collect(),
        expected.iter().map(|&code| u32::from(!code)).collect(),
    ];
    let extent = Extent { rows, cols: codes.len() / rows, padding: 3 };
    let results = run_fenced(kernel, layout, &Scalars::Map(map), extent, &streams)?.swap_remove(1);
    match (0..codes.len()).find(|&at| results[at] != expected[at].into()) {
        None => Ok(()),
        Some(at) => Err(format!(
            "code {} gives {}, not {}, at {at} of {} with {layout:?}",
            codes[at],
            results[at],
            expected[at],
            codes.len()
        )),
    }
}

fn model(op: &str, map: &ByteMap, code: u8) -> u8 {
    let ramp = &map.ramp;
    let x = i32::from(code.cast_signed() ^ ramp.to_signed);
    let [first, second] = ramp.lines.map(|line| {
        let value = (x * i32::from(line.slope)).div_euclid(256) + i32::from(line.offset);
        value.clamp(i16::MIN.into(), i16::MAX.into()).div_euclid(1 << ramp.shift)
    });
    let y = match op {
        "lut" => return map.table[usize::from(code)],
        "clamp" => x,
        "relu" => first,
        "leaky_relu" => first.max(second),
        _ => panic!("the harness has no model of the byte op `{op}`"),
    };
    (y.clamp(ramp.min.into(), ramp.max.into()) as i8 ^ ramp.to_signed).cast_unsigned()
}

/// Any table, limits and lines.
fn random_map(random: &mut Random) -> ByteMap {
    let table = std::array::from_fn(|_| random.bits() as u8);
    let mut map = ByteMap::new(&table, random.pick(&[0, i8::MIN]));
    let ramp = &mut map.ramp;
    ramp.min = i8::MIN + random.index(100) as i8;
    ramp.max = i8::MAX - random.index(100) as i8;
    ramp.shift = random.index(8) as u8;
    for line in &mut ramp.lines {
        // Small values stay within the limits, and large ones saturate.
        let mut value = || random.bits() as i16 >> random.index(8 - usize::from(ramp.shift));
        (line.slope, line.offset) = (value(), value());
    }
    map
}

/// A map on which every op gives many different results.
fn lively_map(random: &mut Random) -> ByteMap {
    let mut map = random_map(random);
    let ramp = &mut map.ramp;
    (ramp.min, ramp.max, ramp.shift) = (-120, 119, 6);
    (ramp.lines[0].slope, ramp.lines[0].offset) = (15_001, 77);
    (ramp.lines[1].slope, ramp.lines[1].offset) = (-9_999, -3_000);
    map
}
