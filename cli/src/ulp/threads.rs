//! Sweeping a job's inputs on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use actkern::DType;
use actkern_harness::floats::Float;
use anyhow::{Context, Result, bail};
use half::{bf16, f16};
use indicatif::ProgressBar;

use super::block::{BLOCK, Block, Worker};
use super::inputs::Run;
use super::job::{Job, Outcome};

/// The inputs that a thread takes at once.
const SHARE: u64 = 256 * BLOCK as u64;

pub fn run(job: &Job, threads: usize, progress: &ProgressBar) -> Result<Outcome> {
    match job.dtype() {
        DType::F32 => run_as::<f32>(job, threads, progress),
        DType::F16 => run_as::<f16>(job, threads, progress),
        DType::Bf16 => run_as::<bf16>(job, threads, progress),
        other => bail!("cannot measure {other} kernels in ULP"),
    }
}

fn run_as<T: Float>(job: &Job, threads: usize, progress: &ProgressBar) -> Result<Outcome> {
    let starts = |run: &Run| (0..run.count).step_by(SHARE as usize);
    let runs = job.inputs.runs.iter();
    let shares: Vec<(&Run, u64)> =
        runs.flat_map(|run| starts(run).map(move |start| (run, start))).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let mut worker = Worker::<T>::new(job);
        while let Some(&(run, start)) = shares.get(next.fetch_add(1, Ordering::Relaxed)) {
            let end = run.count.min(start + SHARE);
            for offset in (start..end).step_by(BLOCK) {
                let len = (end - offset).min(BLOCK as u64);
                let first = run.first + offset as u32 * job.inputs.stride;
                worker.run(Block { first, len: len as usize, continues: offset + len < run.count });
            }
            progress.inc(end - start);
        }
        worker.outcome
    };
    thread::scope(|scope| {
        let spawn =
            |_| thread::Builder::new().spawn_scoped(scope, work).context("cannot start a thread");
        let others: Vec<_> = (1..threads.min(shares.len())).map(spawn).collect::<Result<_>>()?;
        let mut outcome = work();
        for other in others {
            let other = other.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
            outcome
                .tallies
                .iter_mut()
                .zip(&other.tallies)
                .for_each(|(tally, other)| tally.merge(other));
            outcome.twins.split(&other.twins.0);
        }
        Ok(outcome)
    })
}
