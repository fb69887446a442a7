//! Runs an element-wise call: on a kernel with its signature if there is one, and else composed.

use crate::call::checked::Call;
use crate::call::composed::Options;
use crate::call::operand::Operand;
use crate::call::threads::Threads;
use crate::catalog::definition::Reference;
use crate::catalog::dispatch::{Runnable, Table};
use crate::catalog::info::Tier;
use crate::catalog::op::Op;
use crate::kernel::element::{DType, Element};
use crate::kernel::entry::Params;

/// The most forms that a spec lists, with the op alone.
const MOST_FORMS: usize = 17;

/// A kernel, and how to run it.
#[derive(Clone, Copy)]
pub(super) struct Work {
    pub(super) kernel: Runnable,
    /// Set if the kernel is only the op's own step of a call with these options.
    pub(super) composed: Option<Options>,
    /// `None` if they are invalid.
    pub(super) params: Option<Params>,
    pub(super) threads: Threads,
    /// Whether memory, not arithmetic, limits it on a long slice.
    #[allow(dead_code, reason = "only x86-64 streams")]
    pub(super) is_light: bool,
}

impl Work {
    /// `kernel`, which is of the family of `table`, at the parameters of `op`.
    #[inline(always)]
    pub(super) fn new<A: Op>(op: &A, table: &Table, kernel: Runnable) -> Self {
        let params = op.__params();
        let may_round = const { !A::INFO.param_names.is_empty() }
            && table.family().signature.streams[0].dtype == DType::F16;
        Self {
            kernel: params
                .filter(|_| may_round)
                .map_or(kernel, |params| kernel.serving(params, table)),
            composed: None,
            params,
            threads: Threads::of::<A>(),
            is_light: const { A::INFO.is_light },
        }
    }

    /// A kernel with no parameters that is about as quick as a copy, on the caller's thread.
    #[inline(always)]
    pub(super) fn light(kernel: Runnable) -> Self {
        Self {
            kernel,
            composed: None,
            params: Some([0.0; 4]),
            threads: Threads::One,
            is_light: true,
        }
    }

    /// Dispatch's pick for a call with these options.
    #[inline(always)]
    pub(super) fn of<A: Op>(op: &A, options: Options, (table, is_fused): (&Table, bool)) -> Self {
        Self { composed: (!is_fused).then_some(options), ..Self::new(op, table, table.pick()) }
    }

    /// Writes every value of the output. Only a `Work` that is not composed may come here.
    #[inline(always)]
    pub(super) fn run_fused<const N: usize>(&self, call: Call<'_, N>) {
        let (Some(params), kernel) = (self.params, self.kernel) else {
            return call.fill_with_nan();
        };
        #[cfg(actkern_stream)]
        if self.is_light && call.is_worth_streaming() {
            return call.run_streaming(self.threads, kernel, params);
        }
        if call.is_direct(self.threads) {
            return call.run(kernel, &params);
        }
        call.share_elements(self.threads, |part| part.staged(|part| part.run(kernel, &params)));
    }

    /// Writes every value of the output.
    #[inline(always)]
    pub(super) fn run<const N: usize>(&self, call: Call<'_, N>) {
        match (self.composed, &self.params) {
            (Some(options), Some(params)) => call.share_elements(self.threads, |part| {
                part.staged(|part| part.run_composed(options, self.kernel, params))
            }),
            _ => self.run_fused(call),
        }
    }
}

/// Runs `op` on `x` and one more slice: the second input of an op that has two, or else `up`.
///
/// # Panics
///
/// If the lengths differ.
#[inline(always)]
#[track_caller]
pub(super) fn run_on_two<'a, A: Op, T: Element>(
    op: &A,
    x: Operand<'a>,
    other: &'a [T],
    y: Option<&'a mut [T]>,
) {
    let mut call = Call::<3>::of_slices(x, y.map(|y| Operand::output("output", y)));
    let name = if is_binary::<A>() { "second input" } else { "`up` input" };
    call.push_slice(Operand::input(name, other));
    Work::of(op, with_partner::<A>(), const { table_for::<A>(with_partner::<A>(), T::DTYPE) })
        .run(call);
}

#[inline(always)]
pub(super) const fn is_binary<A: Op>() -> bool {
    const { matches!(A::INFO.reference, Reference::Binary(_)) }
}

/// The options of a call on `x` and one more input with a value for each element.
#[inline(always)]
pub(super) const fn with_partner<A: Op>() -> Options {
    Options { second: is_binary::<A>(), gated: !is_binary::<A>(), ..Options::NONE }
}

/// The 16-bit types have one bound, which the fast tier's lost tails would break.
pub(super) const fn tier_for<A: Op>(output: DType) -> Tier {
    if matches!(output, DType::F32) { A::TIER } else { Tier::Accurate }
}

/// The table of `A` alone in f32, which any other call can be composed around.
pub(super) const fn alone<A: Op>(output: DType) -> Option<&'static Table> {
    Options { second: is_binary::<A>(), ..Options::NONE }.table(
        A::TABLES,
        DType::F32,
        tier_for::<A>(output),
    )
}

/// The table for these options if every stream has one type, and whether it fuses them.
pub(super) const fn table_for<A: Op>(options: Options, dtype: DType) -> (&'static Table, bool) {
    match options.table(A::TABLES, dtype, tier_for::<A>(dtype)) {
        Some(fused) => (fused, true),
        None => (alone::<A>(dtype).expect("the op's spec does not list f32"), false),
    }
}

/// The tables of `A` from `x` to `y`, in its tier, and then `None`s.
pub(super) const fn forms<A: Op>(x: DType, y: DType) -> [Option<&'static Table>; MOST_FORMS] {
    let (mut found, mut count, mut tables) = ([None; MOST_FORMS], 0, A::TABLES);
    while let [table, rest @ ..] = tables {
        let (streams, tier) = (table.family().signature.streams, table.family().tier);
        let is_wanted = streams[0].dtype as u8 == x as u8 && streams[1].dtype as u8 == y as u8;
        if is_wanted && matches!(tier, Tier::Accurate) {
            found[count] = Some(table.in_tier(A::TABLES, tier_for::<A>(y)));
            count += 1;
        }
        tables = rest;
    }
    found
}
