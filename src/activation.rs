//! The trait that every op implements.

use core::mem::MaybeUninit;

use crate::catalog::Catalog;
use crate::dispatch::Table;
use crate::info::Params;
use crate::op::{Op, OpInfo};
use crate::{DType, Element, Error, Form, Isa, Kernel, Tier};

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
        unsafe { Kernel::new(self, plain_table::<Self, T>().chosen()) }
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
        Kernel::checked(self, plain_table::<Self, T>().best_up_to(Some(isa)))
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
fn plain_table<A: Op, T: Element>() -> &'static Table {
    const { assert!(lists(A::DTYPES, T::DTYPE), "the op's spec does not list this element type") };
    A::table(Form::Plain, T::DTYPE, A::TIER).expect("each listed dtype has a table")
}

const fn lists(dtypes: &[DType], wanted: DType) -> bool {
    match dtypes {
        [] => false,
        [first, rest @ ..] => *first as u8 == wanted as u8 || lists(rest, wanted),
    }
}

/// An op in the fast tier, from [`Activation::fast`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fast<A>(A);

// SAFETY: the tables are those of `A`, which meets the same obligation.
unsafe impl<A: Op> Op for Fast<A> {
    const TIER: Tier = Tier::Fast;
    const DTYPES: &'static [DType] = A::DTYPES;
    const F16_PARAMS: bool = A::F16_PARAMS;

    #[inline]
    fn params(&self) -> Option<Params> {
        self.0.params()
    }

    #[inline]
    fn table(form: Form, dtype: DType, tier: Tier) -> Option<&'static Table> {
        A::table(form, dtype, tier)
    }

    fn info() -> &'static OpInfo {
        A::info()
    }

    fn catalog() -> &'static Catalog {
        A::catalog()
    }
}

impl<A: Activation> Activation for Fast<A> {}
