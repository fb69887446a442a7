//! Runs an element-wise call: on a kernel with its signature if there is one, and else composed.

use crate::call::checked::Call;
use crate::call::composed::Options;
use crate::call::operand::{Operand, assume_init};
use crate::call::rewired::{Fill, Room};
use crate::call::threads::Threads;
use crate::catalog::dispatch::{Forms, Runnable, Table, find_form};
use crate::catalog::info::Tier;
use crate::catalog::op::{Definition, Op, is_light, look_up, name_of};
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::{DType, Element};
use crate::kernel::entry::Params;
use crate::kernel::signature::Stream;

/// A kernel, and how to run it.
#[derive(Clone, Copy)]
pub(super) struct Work {
    pub(super) kernel: Runnable,
    /// Set if the kernel is only the op's own step of a call with these options. The other steps
    /// keep to the ISA, if there is one.
    pub(super) composed: Option<(Options, Option<Isa>)>,
    /// `None` if they are invalid.
    pub(super) params: Option<Params>,
    pub(super) threads: Threads,
    /// Whether memory, not arithmetic, limits it on a long slice.
    #[allow(dead_code, reason = "only x86-64 streams")]
    pub(super) is_light: bool,
}

impl Work {
    /// `kernel`, which is of the family of `table`, at the parameters of `op`.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn new<A: Op>(op: &A, table: &Table, kernel: Runnable) -> Self {
        let params = op.__params();
        let may_round = look_up!(op, |D| -> bool { !D::INFO.param_names.is_empty() })
            && table.family().signature.streams[0].dtype == DType::F16;
        Self {
            kernel: params
                .filter(|_| may_round)
                .map_or(kernel, |params| kernel.serving(params, table)),
            composed: None,
            params,
            threads: Threads::of(op),
            is_light: is_light(op),
        }
    }

    /// A kernel with no parameters that is about as quick as a copy, on the caller's thread.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn light(kernel: Runnable) -> Self {
        Self {
            kernel,
            composed: None,
            params: Some([0.0; 4]),
            threads: Threads::One,
            is_light: true,
        }
    }

    /// Dispatch's pick for a call with these options, from what [`table_for`] gives.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn of<A: Op>(op: &A, options: Options, (table, is_fused): (&Table, bool)) -> Self {
        Self {
            composed: (!is_fused).then_some((options, None)),
            ..Self::new(op, table, table.pick())
        }
    }

    /// The pick for a call from `X` that has these options, once its `y` is a `Y`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn for_call<A: Op, X: Element, Y: Element, const N: usize>(
        op: &A,
        options: Options,
        call: &Call<'_, N>,
        isa: Option<Isa>,
    ) -> Result<Self, Error> {
        let key = call.key().with(1, Stream { dtype: Y::DTYPE, ..call.key().stream(1) });
        let forms = forms::<A, X, Y>(op);
        let fused = find_form(forms, key).or_else(move || find_form(forms, key.unpaired()));
        let alone = look_up!(op, <A: Op, Y: Element> |D| -> Option<&'static Table> {
            alone::<A, D>(Y::DTYPE)
        });
        let table = fused.or(alone).ok_or(Error::NoSuchForm { op: name_of(op), stream: "x" })?;
        let work = Self::new(op, table, table.pick_up_to(isa));
        work.params.ok_or(Error::InvalidParameters { op: name_of(op) })?;
        Ok(Self { composed: fused.is_none().then_some((options, isa)), ..work })
    }

    /// The same for one step of a job whose caller has shared it among threads, and whose output
    /// is soon read again.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn as_step(self) -> Self {
        Self { threads: Threads::One, is_light: false, ..self }
    }

    /// Writes every value of the output. Only a `Work` that is not composed may come here.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn run_fused<const N: usize>(&self, call: Call<'_, N>) {
        let (Some(params), kernel) = (self.params, self.kernel) else {
            return spoil(call);
        };
        #[cfg(actkern_stream)]
        if self.is_light && call.is_worth_streaming() {
            return call.run_streaming(self.threads, kernel, params);
        }
        // Only pairs that it cannot read make a kernel's signature differ from its call's.
        let fits = !call.key().stream(0).is_paired() || kernel.info().key == call.key();
        if fits && call.is_direct(self.threads) {
            return call.run(kernel, &params);
        }
        call.share_elements(self.threads, |part| {
            part.staged(fits, |part| part.run(kernel, &params))
        });
    }

    /// Writes every value of the output.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn run<const N: usize>(&self, call: Call<'_, N>) {
        match (self.composed, &self.params) {
            (Some((options, isa)), Some(params)) => call.share_elements(self.threads, |part| {
                part.staged(false, |part| part.run_composed(options, self.kernel, params, isa))
            }),
            _ => self.run_fused(call),
        }
    }

    /// Gives the results in dense rows, in place of writing them to the call's `y`.
    #[inline]
    pub(super) fn run_to<'r, const N: usize>(
        &self,
        call: &Call<'_, N>,
        room: &'r mut Room,
    ) -> &'r mut [f32] {
        let results = &mut room.0[..call.rows() * call.cols()];
        self.run(call.writing_to(results));
        // SAFETY: `run` has written every one.
        unsafe { assume_init(results) }
    }
}

#[cold]
#[inline(never)]
fn spoil<const N: usize>(call: Call<'_, N>) {
    call.fill(Fill::Nan);
}

/// Runs `op` on `x` and one more slice: the second input of an op that has two, or else `up`.
///
/// # Panics
///
/// If the lengths differ.
#[cfg_attr(actkern_inline, inline(always))]
#[track_caller]
pub(super) fn run_on_two<'a, A: Op, T: Element>(
    op: &A,
    x: Operand<'a>,
    other: &'a [T],
    y: Option<&'a mut [T]>,
) {
    let mut call = Call::<3>::of_slices(x, y.map(|y| Operand::output("output", y)));
    call.push_slice(Operand::input(
        if A::IS_BINARY { "second input" } else { "`up` input" },
        other,
    ));
    on_two::<A, T>(op).run(call);
}

/// The work of a call on `x` and one more input with a value for each element.
#[cfg_attr(actkern_inline, inline(always))]
pub(super) fn on_two<A: Op, T: Element>(op: &A) -> Work {
    const fn options<A: Op>() -> Options {
        if A::IS_BINARY { Options::SECOND } else { Options::GATED }
    }
    let table = look_up!(op, <A: Op, T: Element> |D| -> (&'static Table, bool) {
        table_for::<A, D>(options::<A>(), T::DTYPE)
    });
    Work::of(op, options::<A>(), table)
}

/// The table of the op alone in f32, which any other call can be composed around.
const fn alone<A: Op, D: Definition>(output: DType) -> Option<&'static Table> {
    let options = if A::IS_BINARY { Options::SECOND } else { Options::NONE };
    // The fast tier of f32 may lose a tail, which would break a 16-bit result's bound.
    let tier = if matches!(output, DType::F32) { A::TIER } else { Tier::Accurate };
    options.table(D::TABLES, DType::F32, tier)
}

/// The table for these options if every stream has one type, and whether it fuses them.
pub(super) const fn table_for<A: Op, D: Definition>(
    options: Options,
    dtype: DType,
) -> (&'static Table, bool) {
    match options.table(D::TABLES, dtype, A::TIER) {
        Some(fused) => (fused, true),
        None => (alone::<A, D>(dtype).expect("the op's spec does not list f32"), false),
    }
}

/// The tables of `op` from `X` to `Y`, in its tier.
#[cfg_attr(actkern_inline, inline(always))]
pub(super) fn forms<A: Op, X: Element, Y: Element>(op: &A) -> &'static Forms {
    look_up!(op, <A: Op, X: Element, Y: Element> |D| -> &'static Forms {
        &Table::forms(D::TABLES, X::DTYPE, Y::DTYPE, A::TIER)
    })
}
