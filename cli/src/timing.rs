//! Interleaved timing, so that a change in the clock or the load hits every kernel alike.

use std::time::{Duration, Instant};

use actkern_harness::workload::Workload;

use crate::catalog::Kernel;
use crate::output;

/// Long enough for the clock, and short enough that most samples miss every interruption.
const SAMPLE: Duration = Duration::from_micros(50);
const MIN_ROUNDS: usize = 9;

/// Whether this build's timings are those that users get.
pub fn is_release_build() -> bool {
    !cfg!(debug_assertions) && matches!(env!("ACTKERN_OPT_LEVEL"), "2" | "3")
}

/// Warns if this build's timings mislead.
pub fn warn_of_debug_build() {
    if !is_release_build() {
        output::note("warning: this is a debug build; time with `--release`");
    }
}

/// Nanoseconds per call for each entrant, where `None` is the baseline.
pub fn race(workload: &mut Workload, entrants: &[Option<Kernel>], budget: Duration) -> Vec<f64> {
    let mut run = |entrant: Option<Kernel>, calls: u32| match entrant {
        Some(kernel) => workload.run(kernel, calls.into()),
        None => workload.run_baseline(calls.into()),
    };
    let mut sample = |entrant: Option<Kernel>, calls: u32| {
        // The entrant before this one has had the caches and the branch predictor. After narrower code,
        // Intel's cores also run 512-bit steps at a quarter of their speed for tens of microseconds.
        run(entrant, calls);
        let start = Instant::now();
        run(entrant, calls);
        start.elapsed()
    };
    let calls: Vec<u32> = entrants
        .iter()
        .map(|&entrant| {
            let mut counts = (0..20).map(|power| 1 << power);
            // Twice, as an interruption can make a short sample look long.
            counts
                .find(|&calls| (0..2).all(|_| sample(entrant, calls) >= SAMPLE))
                .unwrap_or(1 << 20)
        })
        .collect();

    let mut samples = vec![Vec::new(); entrants.len()];
    let (start, mut rounds) = (Instant::now(), 0);
    while rounds < MIN_ROUNDS || start.elapsed() < budget {
        for ((&entrant, &calls), samples) in entrants.iter().zip(&calls).zip(&mut samples) {
            samples.push(sample(entrant, calls).as_secs_f64() * 1e9 / f64::from(calls));
        }
        rounds += 1;
    }
    // Noise only adds time, but the very quickest sample may be a fluke.
    samples
        .iter_mut()
        .map(|samples| *samples.select_nth_unstable_by(rounds / 8, f64::total_cmp).1)
        .collect()
}
