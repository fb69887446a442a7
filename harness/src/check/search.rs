//! The f32 inputs that a sample misses: those around its worst.

use super::accuracy::{self, Known};
use super::inputs::{Bits, Input};
use super::outcome::{Effort, Outcome};
use super::sample::Sample;
use crate::random::Random;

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
