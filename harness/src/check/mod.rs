//! The checks that every kernel goes through.
//!
//! A kernel is judged once against the reference, on a sample in order of value. Every other call,
//! whatever its length, place or neighbours, must then repeat those results.

mod accuracy;
mod bytes;
mod call;
mod caller;
mod checksum;
mod crash;
mod fenced;
mod inputs;
mod layout;
mod monotonic;
mod outcome;
mod parameters;
mod registers;
mod row_window;
mod rows;
mod sample;
mod search;
mod turns;
mod width;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use actkern::__private::Catalog;
use actkern::{DType, KernelInfo, Tier};

use self::caller::Caller;
pub use self::checksum::promises_bits;
use self::outcome::named;
pub use self::outcome::{Effort, Outcome};
pub use self::parameters::nearby;
use self::sample::Samples;
use crate::form::Form;

/// The kernels that share their inputs and exact results: those of one op, dtype and form,
/// whether they round the parameters, and whether they get every 16-bit input.
type Family = (&'static str, DType, Form, bool, bool);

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
        if !kernel.isa().is_supported() {
            return Err(format!("this CPU does not run `{}`", kernel.isa()));
        }
        registers::check(kernel).map_err(named("registers"))?;
        if kernel.dtype() == DType::U8 {
            bytes::check(kernel, self.effort)?;
            let is_listed = self.catalog.kernel(kernel.name()).is_ok();
            return if is_listed { bytes::check_examples(kernel) } else { Ok(()) };
        }
        if Form::of(kernel).is_some() {
            self.check_elements(kernel)?;
        }
        rows::check(kernel, caller::op_of(self.catalog, kernel)?, self.effort)
            .map_err(named("rows"))
    }

    fn check_elements(&self, kernel: &'static KernelInfo) -> Outcome {
        let caller = Caller::new(self.catalog, kernel)?;
        let rounds_params = kernel.facts().rounds_params;
        // A checksum of every 16-bit input ties the others to kernels that were judged natively.
        let is_exhaustive = self.effort == Effort::Native
            || rounds_params
            || kernel.tier() == Tier::Fast
            || !promises_bits(kernel.isa());
        let slot =
            self.slot((kernel.op(), kernel.dtype(), caller.form, rounds_params, is_exhaustive));
        let samples = slot.get_or_init(|| Samples::new(&caller, self.effort, is_exhaustive));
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
        let method = |k: &KernelInfo| (k.isa(), k.op(), k.tier(), k.variant(), k.signature());
        let first = self.catalog.kernels().find(|other| method(other) == method(kernel));
        first.filter(|first| first.name() != kernel.name())
    }
}
