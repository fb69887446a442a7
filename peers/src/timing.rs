//! Interleaved sampling, so that a busy machine slows all contenders alike.

use std::time::{Duration, Instant};

const MIN_ROUNDS: usize = 5;

/// The least that `sample` gives for each index below `count`, taking them in turn.
pub fn fastest(count: usize, budget: Duration, mut sample: impl FnMut(usize) -> f64) -> Vec<f64> {
    let (mut best, start, mut rounds) = (vec![f64::INFINITY; count], Instant::now(), 0);
    while rounds < MIN_ROUNDS || start.elapsed() < budget {
        // Each round starts one later, so that none always follows the longest pause.
        for index in (0..count).map(|turn| (turn + rounds) % count) {
            best[index] = best[index].min(sample(index));
        }
        rounds += 1;
    }
    best
}

/// The least of a few samples, as the first are slow after another contender's long turn.
pub fn warmed(mut sample: impl FnMut() -> f64) -> f64 {
    (0..3).map(|_| sample()).fold(f64::INFINITY, f64::min)
}
