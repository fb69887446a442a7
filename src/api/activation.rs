//! The trait that every op implements.

use core::mem::MaybeUninit;

use super::elementwise::{Work, on_two, run_on_two, table_for};
use super::handle::Kernel;
use super::on::{On, packed_inputs};
use super::wrappers::Fast;
use crate::call::checked::{Call, assert_same_len};
use crate::call::composed::Options;
use crate::call::operand::Operand;
use crate::call::rows::{Halves, Packing, Rows, exact_len, whole_rows};
use crate::catalog::dispatch::{Runnable, Table, supported};
use crate::catalog::list::Catalog;
use crate::catalog::op::{Op, look_up, name_of};
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::Element;
use crate::kernel::signature::Shape;

/// An element-wise function with SIMD kernels. The generator implements it for each spec.
///
/// Slices may have any length and alignment. NaN in gives NaN out. An invalid parameter (NaN, or
/// one that the op's documentation rules out) makes every output NaN.
///
/// An infinite input gives the function's limit, except that a slope of 0 times -inf is NaN. Results
/// stay in the function's range, and an op that saturates reaches its limit exactly. `Tanh`, `Erf`,
/// `Expm1`, `Log1p`, `Softsign` and `Softcap` keep the sign of a zero. Elsewhere that sign, and a
/// NaN's payload, are unspecified.
///
/// Parameters stay in f32 for every element type. An inner product or quotient, such as `beta * x`,
/// is rounded to f32 first, unless that overflows or underflows.
///
/// [`on`](Self::on) takes every option. The other methods are shorthands for the commonest calls.
pub trait Activation: Op {
    /// Starts a call on `x`, with any of the options of [`On`].
    #[inline]
    fn on<'a, X: Element>(&self, x: &'a [X]) -> On<'a, Self, &'a [X]> {
        On::new(*self, Operand::input("input", x), None)
    }

    /// Like [`on`](Self::on), for a call in place.
    #[inline]
    fn on_mut<'a, X: Element>(&self, values: &'a mut [X]) -> On<'a, Self, &'a mut [X]> {
        On::new(*self, Operand::output("buffer", values), None)
    }

    packed_inputs!("`f(gate) * up`");

    /// Writes the function of each element of `x` to `y`, which is never read.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[cfg_attr(actkern_inline, inline(always))]
    #[track_caller]
    fn apply<T: Element>(&self, x: &[T], y: &mut [T]) {
        #[cold]
        #[inline(never)]
        #[track_caller]
        fn first<T: Element>(op: impl Activation, x: &[T], y: &mut [T]) {
            op.kernel().apply(x, y);
        }

        match known_kernel(self) {
            Some(kernel) => kernel.apply(x, y),
            None => first(*self, x, y),
        }
    }

    /// Replaces each value with its function.
    #[inline]
    fn apply_in_place<T: Element>(&self, values: &mut [T]) {
        #[cold]
        #[inline(never)]
        fn first<T: Element>(op: impl Activation, values: &mut [T]) {
            op.kernel().apply_in_place(values);
        }

        match known_kernel(self) {
            Some(kernel) => kernel.apply_in_place(values),
            None => first(*self, values),
        }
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
    /// If the shape does not fit the buffers.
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
    /// `Sigmoid`. Those, `Swish` and `ReluSquared` have fused kernels; any other op is composed in cache.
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
        run_on_two(self, Operand::input("input", gate), up, Some(y));
    }

    /// Like [`gated`](Self::gated), writing over the gate.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    fn gated_in_place<T: Element>(&self, gate: &mut [T], up: &[T]) {
        run_on_two(self, Operand::output("buffer", gate), up, None);
    }

    /// Like [`gated`](Self::gated), where each row of `x` is `cols` gates and then as many ups.
    /// Each row of `y` has `cols` results.
    ///
    /// # Errors
    ///
    /// If `x` is not a whole number of rows, or `y` is not half as long.
    fn gated_halves<T: Element>(&self, x: &[T], y: &mut [T], cols: usize) -> Result<(), Error> {
        let rows = whole_rows(x.len(), cols.checked_mul(2))?;
        exact_len("output", y.len(), rows * cols)?;
        gated_halves::<_, T>(
            self,
            Operand::input("input", x),
            Some(Operand::output("output", y)),
            rows,
            cols,
        )
    }

    /// Like [`gated_halves`](Self::gated_halves), writing over each row's gates.
    ///
    /// # Errors
    ///
    /// If `values` is not a whole number of rows.
    fn gated_halves_in_place<T: Element>(
        &self,
        values: &mut [T],
        cols: usize,
    ) -> Result<(), Error> {
        let rows = whole_rows(values.len(), cols.checked_mul(2))?;
        gated_halves::<_, T>(self, Operand::output("buffer", values), None, rows, cols)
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
        assert_same_len("input", x.len(), y.len());
        biased(self, Operand::input("input", x), Some(Operand::output("output", y)), bias)
    }

    /// Like [`biased`](Self::biased), in place.
    ///
    /// # Errors
    ///
    /// If `values` is not a whole number of rows.
    fn biased_in_place<T: Element>(&self, values: &mut [T], bias: &[T]) -> Result<(), Error> {
        biased(self, Operand::output("buffer", values), None, bias)
    }

    /// The same op, splitting large calls over rayon's current pool. Its handles do so too.
    ///
    /// Every thread works in the caller's floating-point mode, so results have the same bits for any
    /// number of them. Small calls stay on the caller's.
    #[cfg(feature = "rayon")]
    #[inline]
    fn parallel(&self) -> super::wrappers::Parallel<Self> {
        super::wrappers::Parallel(*self)
    }

    /// The same op in the fast tier.
    ///
    /// In f32 and f16 its error is at most 6 ULP or the accurate tier's f32 ceiling, whichever is
    /// larger; exact and correctly rounded ops stay so. Where the function has a vanishing tail, an
    /// f32 result's error may instead be 1e-6 absolute. bf16 stays below 1 ULP, and so does f16 in a
    /// call with a bias, a scale, a gate or mixed types. Subnormal results may be zero, and bits may
    /// differ between CPUs.
    ///
    /// The ops with a vanishing tail are the GELUs, `Silu`, `Swish`, `Mish`, `HardSwish`, `Softplus`,
    /// `LogSigmoid` and `TanhShrink`. An op that would gain less than 5% runs its accurate kernels.
    /// On CPUs with half-precision arithmetic f16 computes in it, but not in ops such as `Swish` that
    /// scale their input by a parameter: rounding that product would break the bound.
    #[inline]
    fn fast(&self) -> Fast<Self> {
        Fast(*self)
    }

    /// A handle to the kernel that dispatch picks.
    #[inline]
    fn kernel<T: Element>(&self) -> Kernel<T> {
        let table = plain_table::<Self, T>(self);
        Kernel::new(Work::new(self, table, table.pick()))
    }

    /// A handle to the pick for `isa`, whatever `ACTKERN_MAX_ISA` says.
    ///
    /// A level with nothing to add to this op gives the kernel of a level below it.
    ///
    /// # Errors
    ///
    /// If this CPU does not run `isa`.
    fn kernel_for<T: Element>(&self, isa: Isa) -> Result<Kernel<T>, Error> {
        let table = plain_table::<Self, T>(self);
        Ok(Kernel::new(Work::new(self, table, table.pick_up_to(supported(isa)?))))
    }

    /// A handle to the kernel with this name, at this op's parameters.
    ///
    /// # Errors
    ///
    /// If this op has no such kernel for `T`, or this CPU does not run it.
    fn kernel_named<T: Element>(&self, name: &str) -> Result<Kernel<T>, Error> {
        let catalog = look_up!(self, |D| -> &'static Catalog { D::CATALOG });
        let (kernel, op) = (catalog.kernel(name)?, name_of(self));
        if kernel.op() != op {
            return Err(Error::WrongKernel { kernel: kernel.name(), needed: op });
        }
        let kernel: Runnable = Kernel::<T>::check(kernel)?;
        Ok(Kernel::new(Work::new(self, plain_table::<Self, T>(self), kernel)))
    }
}

impl<A: Activation> Activation for Fast<A> {}
#[cfg(feature = "rayon")]
impl<A: Activation> Activation for super::wrappers::Parallel<A> {}

#[cfg_attr(actkern_inline, inline(always))]
pub(super) fn plain_table<A: Op, T: Element>(op: &A) -> &'static Table {
    look_up!(op, <A: Op, T: Element> |D| -> &'static Table {
        Options::NONE.table(D::TABLES, T::DTYPE, A::TIER).expect("the op's spec does not list this element type")
    })
}

/// The pick, once dispatch has made it. With the first call apart, the others save no registers.
#[cfg_attr(actkern_inline, inline(always))]
fn known_kernel<A: Op, T: Element>(op: &A) -> Option<Kernel<T>> {
    let table = plain_table::<A, T>(op);
    Some(Kernel::new(Work::new(op, table, table.known_pick()?)))
}

fn gated_halves<A: Op, T: Element>(
    op: &A,
    x: Operand<'_>,
    y: Option<Operand<'_>>,
    rows: usize,
    cols: usize,
) -> Result<(), Error> {
    let x = (x, Packing::Halves(Halves::GateFirst));
    let mut call = Call::<3>::new(Rows::new(rows, cols), x, y)?;
    call.push_partner();
    on_two::<A, T>(op).run(call);
    Ok(())
}

fn biased<A: Op, T: Element>(
    op: &A,
    x: Operand<'_>,
    y: Option<Operand<'_>>,
    bias: &[T],
) -> Result<(), Error> {
    let shape = Rows::new(whole_rows(x.len(), Some(bias.len()))?, bias.len());
    let mut call = Call::<3>::new(shape, (x, Packing::Alone), y)?;
    call.push(Operand::input("bias", bias).shaped(Shape::Column))?;
    let table = look_up!(op, <A: Op, T: Element> |D| -> (&'static Table, bool) {
        table_for::<A, D>(Options::BIAS, T::DTYPE)
    });
    Work::of(op, Options::BIAS, table).run(call);
    Ok(())
}
