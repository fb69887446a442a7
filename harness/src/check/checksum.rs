//! A hash of a kernel's results, to compare CPUs that no one run has together.

use std::sync::OnceLock;

use actkern::Isa;

use super::accuracy::Canon;
use super::caller::Caller;
use super::inputs::{Bits, Input};
use super::outcome::Outcome;
use crate::random::Random;

/// Whether the ISA's accurate picks give the same bits as others'.
///
/// 32-bit NEON flushes subnormals, and a relaxed `madd` may or may not be fused.
pub fn promises_bits(isa: Isa) -> bool {
    isa != Isa::Wasmrelaxedsimd && (isa == Isa::Scalar || !cfg!(target_arch = "arm"))
}

/// They depend only on the dtype and on whether there are two. Sorting them is slow under an emulator.
fn inputs(caller: &Caller) -> &'static [Input] {
    static KEPT: [[OnceLock<Vec<Input>>; 2]; 8] = [const { [const { OnceLock::new() }; 2] }; 8];
    let (dtype, has_second) = (caller.kernel.dtype(), caller.has_second());
    KEPT[dtype as usize][usize::from(has_second)].get_or_init(|| {
        let (bits, random) = (Bits::of(dtype), &mut Random::new(6));
        let xs = [bits.cover(1 << 16, random), bits.specials()].concat();
        bits.sorted_pairs(xs, has_second, random)
    })
}

pub fn of(caller: &Caller) -> Outcome<u64> {
    let inputs = inputs(caller);
    let results = caller.run(caller.op.example, inputs)?;

    let canon = Canon::new(caller, caller.op.example);
    Ok(inputs.iter().zip(results).fold(0, |hash, (&input, y)| {
        // Each step is one to one, so a single changed result always changes the hash.
        (hash ^ u64::from(canon.of(input, y))).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
    }))
}
