//! Interleaved sampling, so that a busy machine slows all contenders alike.

use std::hint::black_box;
use std::time::{Duration, Instant};

const MIN_ROUNDS: usize = 5;
/// Each is about a quarter of a page below the last.
const STACK_DEPTHS: usize = 3;

/// The least that `sample` gives for each index below `count`, taking them in turn.
pub fn fastest(count: usize, budget: Duration, mut sample: impl FnMut(usize) -> f64) -> Vec<f64> {
    let (mut best, start, mut rounds) = (vec![f64::INFINITY; count], Instant::now(), 0);
    while rounds < MIN_ROUNDS || start.elapsed() < budget {
        // Each round starts one later, so that none always follows the longest pause.
        for index in (0..count).map(|turn| (turn + rounds) % count) {
            best[index] = best[index].min(deeper(rounds % STACK_DEPTHS, &mut || sample(index)));
        }
        rounds += 1;
    }
    best
}

/// Samples further down the stack. At a few places in a page, a kernel's frame can double its time,
/// and a process would otherwise keep the place that it was dealt for all its samples.
#[inline(never)]
fn deeper(depth: usize, sample: &mut dyn FnMut() -> f64) -> f64 {
    let padding = black_box([0_u8; 1024]);
    let time = if depth == 0 { sample() } else { deeper(depth - 1, sample) };
    black_box(&padding);
    time
}

/// The least of a few samples, as the first are slow after another contender's long turn.
pub fn warmed(mut sample: impl FnMut() -> f64) -> f64 {
    (0..3).map(|_| sample()).fold(f64::INFINITY, f64::min)
}
