//! Sweeping the kernels that share a reference, on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use actkern::__private::OpInfo;
use actkern::{DType, Form};
use actkern_harness::floats::Float;
use actkern_harness::judge::Judge;
use anyhow::{Context, Result, bail};
use half::{bf16, f16};
use indicatif::ProgressBar;

use super::block::{BLOCK, Block, Worker};
use super::chart::Bins;
use super::inputs::{Inputs, Run};
use super::tally::{Tally, Twins};
use crate::catalog::Kernel;

/// The inputs that a thread takes at once.
const SHARE: u64 = 256 * BLOCK as u64;

pub struct Entry {
    pub kernel: Kernel,
    pub judge: Judge,
}

/// The kernels of one op, dtype and form, and their inputs.
pub struct Job {
    pub op: &'static OpInfo,
    pub entries: Vec<Entry>,
    pub inputs: Inputs,
    pub second: f64,
    pub bins: Option<Bins>,
}

/// The results for each entry of a job.
pub struct Outcome {
    pub tallies: Vec<Tally>,
    pub twins: Twins,
}

impl Outcome {
    pub fn new(job: &Job) -> Self {
        Self {
            tallies: vec![Tally::default(); job.entries.len()],
            twins: Twins(vec![0; job.entries.len()]),
        }
    }
}

impl Job {
    pub fn dtype(&self) -> DType {
        self.entries[0].kernel.dtype()
    }

    pub fn form(&self) -> Form {
        self.entries[0].kernel.form()
    }

    pub fn is_monotonic(&self) -> bool {
        self.entries[0].judge.rules().monotonic
            && (self.form() == Form::Plain || self.second >= 0.0)
    }

    /// Such as `f32 elu`.
    pub fn title(&self) -> String {
        let form = match self.form() {
            Form::Gated => " gated",
            Form::Bias => " bias",
            _ => "",
        };
        format!("{} {}{form}", self.dtype(), self.op.name)
    }

    pub fn run(&self, threads: usize, progress: &ProgressBar) -> Result<Outcome> {
        match self.dtype() {
            DType::F32 => self.run_as::<f32>(threads, progress),
            DType::F16 => self.run_as::<f16>(threads, progress),
            DType::Bf16 => self.run_as::<bf16>(threads, progress),
            other => bail!("cannot measure {other} kernels in ULP"),
        }
    }

    fn run_as<T: Float>(&self, threads: usize, progress: &ProgressBar) -> Result<Outcome> {
        let starts = |run: &Run| (0..run.count).step_by(SHARE as usize);
        let runs = self.inputs.runs.iter();
        let shares: Vec<(&Run, u64)> =
            runs.flat_map(|run| starts(run).map(move |start| (run, start))).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            let mut worker = Worker::<T>::new(self);
            while let Some(&(run, start)) = shares.get(next.fetch_add(1, Ordering::Relaxed)) {
                let end = run.count.min(start + SHARE);
                for offset in (start..end).step_by(BLOCK) {
                    let len = (end - offset).min(BLOCK as u64);
                    let first = run.first + offset as u32 * self.inputs.stride;
                    worker.run(Block {
                        first,
                        len: len as usize,
                        continues: offset + len < run.count,
                    });
                }
                progress.inc(end - start);
            }
            worker.outcome
        };
        thread::scope(|scope| {
            let spawn = |_| {
                thread::Builder::new().spawn_scoped(scope, work).context("cannot start a thread")
            };
            let others: Vec<_> =
                (1..threads.min(shares.len())).map(spawn).collect::<Result<_>>()?;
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
}
