//! The checks that every kernel goes through.
//!
//! A kernel is judged once against the reference, on a sample in order of value. Every other call,
//! whatever its length, place or neighbours, must then repeat those results.

mod accuracy;
mod bytes;
mod call;
mod checksum;
mod crash;
mod fenced;
mod inputs;
mod layout;
mod monotonic;
mod parameters;
mod pass;
mod registers;
mod rows;
mod sample;
mod search;
mod width;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use actkern::__private::Catalog;
use actkern::{DType, Form, KernelInfo};

use self::call::Caller;
use self::sample::Samples;

/// A failure says which check it was, and on what input.
pub type Outcome<T = ()> = Result<T, String>;

/// How large the samples are. Every 16-bit input and every length is tested either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For a real CPU.
    Native,
    /// For a CPU that is some hundred times slower.
    Emulated,
}

impl Effort {
    fn choose<T>(self, native: T, emulated: T) -> T {
        if self == Self::Native { native } else { emulated }
    }
}

/// The kernels that share their inputs and exact results: those of one op, dtype and form,
/// and whether they round the parameters.
type Family = (&'static str, DType, Form, bool);

/// Samples take megabytes, so only those of the latest families are kept.
const KEPT_FAMILIES: usize = 12;

/// Checks the kernels of one catalog. It is quickest when they come in order of name.
pub struct Checker {
    catalog: &'static Catalog,
    effort: Effort,
    samples: Mutex<VecDeque<(Family, Arc<OnceLock<Samples>>)>>,
}

impl Checker {
    /// A checker for the kernels of `catalog`.
    pub const fn new(catalog: &'static Catalog, effort: Effort) -> Self {
        Self { catalog, effort, samples: Mutex::new(VecDeque::new()) }
    }

    /// Runs every check. A kernel that this CPU does not run fails.
    ///
    /// A kernel that touches an unreadable page ends the process, with its name on stderr.
    pub fn check(&self, kernel: &'static KernelInfo) -> Outcome {
        if crate::rows::has_whole_rows(kernel) {
            return rows::check(kernel, self.effort);
        }
        if kernel.form() == Form::Pass {
            return pass::check(kernel, self.effort);
        }
        if kernel.dtype() == DType::U8 {
            bytes::check(kernel, self.effort)?;
            let is_listed = self.catalog.kernel(kernel.name()).is_ok();
            return if is_listed { bytes::check_examples(kernel) } else { Ok(()) };
        }
        let caller = Caller::new(self.catalog, kernel)?;
        let slot =
            self.slot((kernel.op(), kernel.dtype(), kernel.form(), kernel.row().rounds_params));
        let samples = slot.get_or_init(|| Samples::new(&caller, self.effort));

        registers::check(&caller).map_err(named("registers"))?;
        let twin = self.twin(kernel).map(|twin| Caller::new(self.catalog, twin)).transpose()?;
        for (index, sample) in samples.iter().enumerate() {
            let known = accuracy::check(&caller, sample).map_err(named("accuracy"))?;
            monotonic::check(&known).map_err(named("monotonic"))?;
            if index == 0 && kernel.dtype() == DType::F32 {
                search::check_around_the_worst(&known, self.effort).map_err(named("accuracy"))?;
            }
            if index == 0 {
                layout::check_lengths(&known, self.effort).map_err(named("lengths"))?;
                layout::check_alignments(&known).map_err(named("alignment"))?;
                layout::check_lone_extremes(&known).map_err(named("neighbours"))?;
            }
            layout::check_shuffled(&known, self.effort).map_err(named("neighbours"))?;
            if let Some(twin) = &twin {
                known.check_twin(twin).map_err(named("twin"))?;
            }
        }
        Ok(())
    }

    /// Judges a plain kernel's result for `x` against `exact`, at each place in a block and a tail.
    pub fn check_value(&self, kernel: &'static KernelInfo, x: f64, exact: f64) -> Outcome {
        accuracy::check_value(&Caller::new(self.catalog, kernel)?, x, exact)
    }

    /// A hash of the results for a fixed set of inputs, leaving out what the contract leaves free.
    pub fn checksum(&self, kernel: &'static KernelInfo) -> Outcome<u64> {
        checksum::of(&Caller::new(self.catalog, kernel)?)
    }

    fn slot(&self, family: Family) -> Arc<OnceLock<Samples>> {
        let mut kept = self.samples.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, slot)) = kept.iter().find(|(other, _)| *other == family) {
            return Arc::clone(slot);
        }
        let slot = Arc::default();
        kept.push_front((family, Arc::clone(&slot)));
        kept.truncate(KEPT_FAMILIES);
        slot
    }

    /// The first kernel that differs from `kernel` only in its unroll or back end, unless that is itself.
    fn twin(&self, kernel: &KernelInfo) -> Option<&'static KernelInfo> {
        let method = |k: &KernelInfo| (k.isa(), k.dtype(), k.form(), k.tier(), k.op(), k.variant());
        let first = self.catalog.kernels().find(|other| method(other) == method(kernel));
        first.filter(|first| first.name() != kernel.name())
    }
}

fn named(check: &'static str) -> impl Fn(String) -> String {
    move |detail| format!("{check}: {detail}")
}
