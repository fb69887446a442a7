//! The kernels that share a reference, and their results.

use actkern::__private::OpInfo;
use actkern::DType;
use actkern_harness::form::Form;
use actkern_harness::judge::Judge;

use super::bins::Bins;
use super::inputs::Inputs;
use super::tally::{Tally, Twins};
use crate::catalog::Kernel;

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
        Form::of(self.entries[0].kernel).expect("a job has element-wise kernels of one type")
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
}
