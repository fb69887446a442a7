//! The trait that every op implements.

use core::mem::MaybeUninit;

use crate::buffers::Buffers;
use crate::dispatch::Table;
use crate::fused::Fused;
use crate::op::Op;
use crate::{DType, Element, Error, Fast, Form, Isa, Kernel, Rows, Tier};

/// An element-wise function with SIMD kernels. The generator implements it for each spec.
///
/// Slices may have any length and alignment. NaN in gives NaN out. A senseless parameter (NaN, or
/// one that the op's documentation rules out) makes every output NaN.
pub trait Activation: Op {
    /// Writes the function of each element of `x` to `y`, which is never read.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    fn apply<T: Element>(&self, x: &[T], y: &mut [T]) {
        self.kernel().apply(x, y);
    }

    /// Replaces each value with its function.
    #[inline]
    fn apply_in_place<T: Element>(&self, values: &mut [T]) {
        self.kernel().apply_in_place(values);
    }

    /// Like [`apply`](Self::apply), for an output that is not yet initialised. Returns that output.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    fn apply_uninit<'y, T: Element>(&self, x: &[T], y: &'y mut [MaybeUninit<T>]) -> &'y mut [T] {
        self.kernel().apply_uninit(x, y)
    }

    /// The function of one value, with the same bits as the slice forms give.
    #[inline]
    fn eval<T: Element>(&self, x: T) -> T {
        self.kernel().eval(x)
    }

    /// Like [`apply`](Self::apply), for strided rows. The padding between them is not touched.
    ///
    /// # Errors
    ///
    /// If the shape is senseless or does not fit the buffers.
    fn apply_rows<T: Element>(&self, x: &[T], y: &mut [T], shape: Rows) -> Result<(), Error> {
        self.kernel().apply_rows(x, y, shape)
    }

    /// Like [`apply_rows`](Self::apply_rows), in place.
    ///
    /// # Errors
    ///
    /// Also if the two strides differ.
    fn apply_rows_in_place<T: Element>(&self, values: &mut [T], shape: Rows) -> Result<(), Error> {
        self.kernel().apply_rows_in_place(values, shape)
    }

    /// Writes `f(gate) * up` to `y` in one pass. `f(gate)` stays in f32 for every element type.
    ///
    /// This makes SwiGLU of `Silu`, GeGLU of `Gelu` or `GeluTanh`, ReGLU of `Relu` and GLU of
    /// `Sigmoid`. Those and `ReluSquared` have fused kernels; any other op is composed in cache.
    /// In f32 the error is at most twice the op's bound plus 0.5 ULP, and in the 16-bit types it is
    /// below 1 ULP, wherever `f(gate)` is a normal f32. Where the [fast tier](Self::fast) allows the
    /// op an absolute error of 1e-6, it allows the product `1e-6 * abs(up)` and its rounding. Without FMA, `HardSigmoid` has the absolute
    /// bound of its f32 form instead, here and in [`biased`](Self::biased).
    ///
    /// ```
    /// use actkern::{Activation, Relu};
    ///
    /// let mut y = [0.0_f32; 2];
    /// Relu.gated(&[-1.0, 2.0], &[5.0, 5.0], &mut y);
    /// assert_eq!(y, [0.0, 10.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    fn gated<T: Element>(&self, gate: &[T], up: &[T], y: &mut [T]) {
        Fused::new(self, Form::Gated).gated(Buffers::copying(gate, y), up);
    }

    /// Like [`gated`](Self::gated), writing over the gate.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    fn gated_in_place<T: Element>(&self, gate: &mut [T], up: &[T]) {
        Fused::new(self, Form::Gated).gated(Buffers::in_place(gate), up);
    }

    /// Like [`gated`](Self::gated), where each row of `x` is `channels` gates and then as many ups.
    /// Each row of `y` has `channels` results.
    ///
    /// # Errors
    ///
    /// If `x` is not a whole number of rows, or `y` is not half as long.
    fn gated_halves<T: Element>(&self, x: &[T], y: &mut [T], channels: usize) -> Result<(), Error> {
        Fused::new(self, Form::Gated).gated_halves(x, y, channels)
    }

    /// Like [`gated_halves`](Self::gated_halves), writing over each row's gates.
    ///
    /// # Errors
    ///
    /// If `values` is not a whole number of rows.
    fn gated_halves_in_place<T: Element>(
        &self,
        values: &mut [T],
        channels: usize,
    ) -> Result<(), Error> {
        Fused::new(self, Form::Gated).gated_halves_in_place(values, channels)
    }

    /// Writes `f(x + bias[column])` to `y` in one pass, over rows as long as `bias`. The sum is in
    /// f32 for every element type.
    ///
    /// `Relu`, `Silu`, `Gelu` and `GeluTanh` have fused kernels; any other op is composed in cache.
    ///
    /// # Errors
    ///
    /// If `x` is not a whole number of rows.
    ///
    /// # Panics
    ///
    /// If the lengths of `x` and `y` differ, before any write.
    #[track_caller]
    fn biased<T: Element>(&self, x: &[T], bias: &[T], y: &mut [T]) -> Result<(), Error> {
        Fused::new(self, Form::Bias).biased(Buffers::copying(x, y), bias)
    }

    /// Like [`biased`](Self::biased), in place.
    ///
    /// # Errors
    ///
    /// If `values` is not a whole number of rows.
    fn biased_in_place<T: Element>(&self, values: &mut [T], bias: &[T]) -> Result<(), Error> {
        Fused::new(self, Form::Bias).biased(Buffers::in_place(values), bias)
    }

    /// The same op, splitting large calls over rayon's current pool. Its handles do so too.
    ///
    /// Every thread works in the caller's floating-point mode, so results have the same bits for any
    /// number of them. Small calls stay on the caller's.
    #[cfg(feature = "rayon")]
    #[inline]
    fn parallel(&self) -> crate::Parallel<Self> {
        crate::Parallel(*self)
    }

    /// The same op in the fast tier.
    ///
    /// In f32 its error is at most 6 ULP or the accurate tier's ceiling, whichever is larger; exact
    /// and correctly rounded ops stay so. Where the function has a vanishing tail, the error may
    /// instead be 1e-6 absolute. Subnormal results may be zero, and bits may differ between CPUs.
    /// An op with nothing to gain runs its accurate kernels.
    #[inline]
    fn fast(&self) -> Fast<Self> {
        Fast(*self)
    }

    /// A handle to the kernel that dispatch picks.
    #[inline]
    fn kernel<T: Element>(&self) -> Kernel<T> {
        // SAFETY: the table holds plain kernels for `T`, and chooses one that this CPU runs.
        unsafe { Kernel::new(self, plain_table::<Self, T>(Self::TIER).chosen()) }
    }

    /// A handle to the pick for `isa`, whatever `ACTKERN_MAX_ISA` says.
    ///
    /// A level with nothing to add to this op gives the kernel of a level below it.
    ///
    /// # Errors
    ///
    /// If this CPU does not run `isa`.
    fn kernel_for<T: Element>(&self, isa: Isa) -> Result<Kernel<T>, Error> {
        if !isa.is_supported() {
            return Err(Error::UnsupportedIsa(isa));
        }
        Kernel::checked(self, plain_table::<Self, T>(Self::TIER).best_up_to(Some(isa)))
    }

    /// A handle to the kernel with this name, at this op's parameters.
    ///
    /// # Errors
    ///
    /// If this op has no such kernel for `T`, or this CPU does not run it.
    fn kernel_named<T: Element>(&self, name: &str) -> Result<Kernel<T>, Error> {
        Kernel::checked(self, Self::catalog().kernel(name)?)
    }
}

#[inline]
pub(crate) fn plain_table<A: Op, T: Element>(tier: Tier) -> &'static Table {
    const { assert!(lists(A::DTYPES, T::DTYPE), "the op's spec does not list this element type") };
    A::table(Form::Plain, T::DTYPE, tier).expect("each listed dtype has a table")
}

const fn lists(dtypes: &[DType], wanted: DType) -> bool {
    match dtypes {
        [] => false,
        [first, rest @ ..] => *first as u8 == wanted as u8 || lists(rest, wanted),
    }
}
