//! A hash of a kernel's results, to compare CPUs that no one run has together.

use super::accuracy::Canon;
use super::caller::Caller;
use super::inputs::Bits;
use super::outcome::Outcome;
use crate::random::Random;

/// The inputs depend only on the dtype and on whether there are two.
pub fn of(caller: &Caller) -> Outcome<u64> {
    let (bits, random) = (Bits::of(caller.kernel.dtype()), &mut Random::new(6));
    let xs = [bits.cover(1 << 16, random), bits.specials()].concat();
    let inputs = bits.sorted_pairs(xs, caller.has_second(), random);
    let results = caller.run(caller.op.example, &inputs)?;

    let canon = Canon::new(caller, caller.op.example);
    Ok(inputs.into_iter().zip(results).fold(0, |hash, (input, y)| {
        // Each step is one to one, so a single changed result always changes the hash.
        (hash ^ u64::from(canon.of(input, y))).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
    }))
}
