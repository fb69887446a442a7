//! Times the two providers against each other.

use std::time::Duration;

use anyhow::Result;
use candle_llama::generate::{Generation, Times};
use candle_llama::steps::Provider;

/// Prints a table of the medians of `rounds` runs with each provider.
pub fn report(rounds: usize, run: impl Fn(Provider) -> Result<Generation>) -> Result<()> {
    let (mut candle, mut actkern) = (Vec::new(), Vec::new());
    for round in 0..rounds {
        let mut turns = [(Provider::Candle, &mut candle), (Provider::Actkern, &mut actkern)];
        // Neither always runs first.
        turns.rotate_left(round % 2);
        for (provider, times) in turns {
            let Generation { prefill, decode, .. } = run(provider)?;
            times.push([prefill, decode]);
        }
    }

    let threads = candle_core::utils::get_num_threads();
    println!(
        "\nthreads: {threads}; medians of {rounds} interleaved rounds, in ms (with the range)"
    );
    println!("{:16}{:>30}{:>30}{:>10}", "", "candle", "actkern", "speed-up");
    for (phase, phase_name) in ["prefill", "decode"].into_iter().enumerate() {
        let row = |name: &str, part: fn(Times) -> Duration| {
            let [candle, actkern] = [&candle, &actkern]
                .map(|runs| Spread::of(runs.iter().map(|phases| part(phases[phase]))));
            // A single token has no decode phase.
            if actkern.median > 0.0 {
                let speed_up = candle.median / actkern.median;
                println!("{phase_name:8}{name:8}{candle:>30}{actkern:>30}{speed_up:>10.2}");
            }
        };
        row("norm", |times| times.norm);
        row("softmax", |times| times.softmax);
        row("SwiGLU", |times| times.swiglu);
        row("overall", |times| times.overall);
    }
    Ok(())
}

/// Of one or more times, in milliseconds.
struct Spread {
    least: f64,
    median: f64,
    most: f64,
}

impl Spread {
    fn of(times: impl Iterator<Item = Duration>) -> Self {
        let mut ms: Vec<f64> = times.map(|time| time.as_secs_f64() * 1e3).collect();
        ms.sort_by(f64::total_cmp);
        let last = ms.len() - 1;
        Self { least: ms[0], median: ms[last / 2].midpoint(ms[last.div_ceil(2)]), most: ms[last] }
    }
}

impl std::fmt::Display for Spread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{:.2} ({:.2} to {:.2})", self.median, self.least, self.most))
    }
}
