//! Interleaved sampling, so that a busy machine slows all contenders alike.

use std::time::{Duration, Instant};

const MIN_ROUNDS: usize = 5;
const TURN: Duration = Duration::from_micros(500);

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

/// The least of a run of samples. After another contender's turn the caches are cold, and Intel's
/// cores take a while to bring their 512-bit units up to speed.
pub fn warmed(mut sample: impl FnMut() -> f64) -> f64 {
    let (start, mut best) = (Instant::now(), sample());
    while start.elapsed() < TURN {
        best = best.min(sample());
    }
    best
}
