//! The f32 inputs that a sample misses: those around its worst, and at the function's roots and poles.

use super::accuracy::{self, Known};
use super::inputs::{Bits, Input};
use super::sample::Sample;
use super::{Effort, Outcome};
use crate::floats::decode;
use crate::random::Random;

/// The most roots and poles that a sample takes, of a function that may have any number.
const MOST_TURNS: usize = 64;

/// Judges ever narrower windows around the largest errors so far.
pub fn check_around_the_worst(known: &Known<'_>, effort: Effort) -> Outcome {
    let (caller, random) = (known.caller, &mut Random::new(10));
    let bits = Bits::of(caller.kernel.dtype());
    let (peaks, draws) = (effort.choose(12, 2), effort.choose(256, 64));
    let mut centres = worst(known, peaks);
    // Each window is in places, of which a binade has 2^23.
    for window in [1 << 19, 1 << 15, 1 << 11, 1 << 7] {
        let mut inputs = centres.clone();
        for centre in &centres {
            let first = bits.order(centre.x).saturating_sub(window);
            let near = |_| first.saturating_add(random.index(2 * window as usize) as u32);
            inputs.extend((0..draws).map(near).map(|at| Input { x: bits.at(at), ..*centre }));
        }
        let sample = Sample::of_inputs(caller, known.sample.params, inputs);
        centres = worst(&accuracy::check(caller, &sample)?, peaks);
    }
    Ok(())
}

/// The inputs with the largest errors, no two in the same eighth of a binade.
fn worst(known: &Known<'_>, count: usize) -> Vec<Input> {
    let mut ranked: Vec<usize> = (0..known.errors.len()).collect();
    ranked.sort_unstable_by_key(|&at| (std::cmp::Reverse(known.errors[at].to_bits()), at));
    let mut found: Vec<Input> = Vec::new();
    for input in ranked.into_iter().map(|at| known.sample.inputs[at]) {
        if found.iter().all(|other| other.x >> 20 != input.x >> 20) {
            found.push(input);
        }
        if found.len() == count {
            break;
        }
    }
    found
}

/// The inputs at which the magnitude of `function` turns, starting from `xs`.
///
/// A root is a dip, whether or not the sign changes, and a pole is a peak. A formula cancels at both.
pub fn turning_points(bits: Bits, xs: &[u32], function: impl Fn(f64) -> f64) -> Vec<u32> {
    let size = |at: u32| function(decode(bits.dtype, bits.at(at))).abs();
    let mut places: Vec<u32> = xs.iter().map(|&x| bits.order(x)).collect();
    places.sort_unstable();
    places.dedup();
    let sizes: Vec<f64> = places.iter().map(|&at| size(at)).collect();

    let mut turns = Vec::new();
    for (places, sizes) in places.windows(3).zip(sizes.windows(3)) {
        for sign in [1.0, -1.0] {
            if sign * sizes[1] < sign * sizes[0] && sign * sizes[1] <= sign * sizes[2] {
                // The last bits of a flat function turn often, and are the least of its turns.
                let depth = (sizes[0] / sizes[1]).ln().abs();
                turns.push((depth, sign, places[0], places[2]));
            }
        }
    }
    turns.sort_by(|a, b| b.0.total_cmp(&a.0));
    let refined = |&(_, sign, mut low, mut high): &(f64, f64, u32, u32)| {
        while high - low > 2 {
            let third = (high - low) / 3;
            if sign * size(low + third) <= sign * size(high - third) {
                high -= third;
            } else {
                low += third;
            }
        }
        bits.at(low.midpoint(high))
    };
    turns.iter().take(MOST_TURNS).map(refined).collect()
}
