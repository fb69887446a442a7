//! A kernel, checked against the CPU and bound to its parameters.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::{fmt, slice};

use super::elementwise::Work;
use crate::call::checked::Call;
use crate::call::operand::{Operand, assume_init};
use crate::call::rows::{Packing, Rows};
use crate::call::threads::Threads;
use crate::catalog::definition::Reference;
use crate::catalog::dispatch::Runnable;
use crate::catalog::generated::CATALOG;
use crate::catalog::info::KernelInfo;
use crate::error::Error;
use crate::kernel::element::Element;

/// Every kernel in this build, whether or not this CPU runs it. A program that calls this links them all.
///
/// ```
/// let runnable = actkern::kernels().filter(|kernel| kernel.isa().is_supported());
/// assert!(runnable.map(|kernel| kernel.op()).any(|op| op == "relu"));
/// ```
#[inline]
pub fn kernels() -> impl Iterator<Item = &'static KernelInfo> + Clone {
    CATALOG.kernels()
}

/// One kernel with its parameters, for engines that choose an op at run time.
///
/// A handle exists only for a kernel that this CPU runs.
///
/// ```
/// use actkern::{Activation, Kernel, LeakyRelu, Relu};
///
/// let leaky = true;
/// let act: Kernel<f32> = if leaky { LeakyRelu { alpha: 0.25 }.kernel() } else { Relu.kernel() };
/// assert_eq!(act.eval(-2.0), -0.5);
/// ```
#[derive(Clone, Copy)]
pub struct Kernel<T> {
    /// Its kernel takes `x` and `y`, both of type `T`.
    work: Work,
    element: PhantomData<fn(T) -> T>,
}

impl<T: Element> Kernel<T> {
    /// The kernel with this name, at its op's default parameters.
    ///
    /// [`Activation::kernel_named`](crate::Activation::kernel_named) takes other parameters.
    ///
    /// # Errors
    ///
    /// If there is no such kernel for `T` with one input, this CPU does not run it, or its op has
    /// no defaults, as `Clamp` has none.
    pub fn named(name: &str) -> Result<Self, Error> {
        let kernel = Self::check(CATALOG.kernel(name)?)?;
        let info = kernel.info();
        let op = CATALOG.op(info.op()).filter(|op| matches!(op.reference, Reference::Unary(_)));
        let op = op.ok_or(Error::WrongKernel { kernel: info.name(), needed: "an activation" })?;
        if !op.has_defaults {
            return Err(Error::NoDefaults { op: op.name });
        }
        let table =
            CATALOG.tables().find(|table| (table.family().op, table.key()) == (op.name, info.key));
        Ok(Self::new(Work {
            kernel: table.map_or(kernel, |table| kernel.serving(op.example, table)),
            composed: None,
            params: Some(op.example),
            threads: Threads::One,
            is_light: op.is_light,
        }))
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn new(work: Work) -> Self {
        Self { work, element: PhantomData }
    }

    /// Refuses a kernel that this CPU does not run, or that has other streams than a handle does.
    pub(super) fn check(kernel: &'static KernelInfo) -> Result<Runnable, Error> {
        let wrong = |needed| Err(Error::WrongKernel { kernel: kernel.name(), needed });
        match kernel.signature().streams {
            [x, y, ..] if [x.dtype, y.dtype] != [T::DTYPE; 2] => wrong(T::DTYPE.name()),
            _ if !kernel.signature().folds.is_empty() => wrong("an activation"),
            [_, _] => Runnable::new(kernel),
            _ => wrong("one input"),
        }
    }

    /// Which kernel this is.
    ///
    /// A kernel that computes in half precision serves only parameters that are exact in f16. For
    /// others, a handle has the pick of the level below, even if it was asked for by name.
    pub fn info(&self) -> &'static KernelInfo {
        self.work.kernel.info()
    }

    /// See [`Activation::apply`](crate::Activation::apply).
    #[inline]
    #[track_caller]
    pub fn apply(&self, x: &[T], y: &mut [T]) {
        self.run(Call::<2>::of_slices(
            Operand::input("input", x),
            Some(Operand::output("output", y)),
        ));
    }

    /// See [`Activation::apply_in_place`](crate::Activation::apply_in_place).
    #[inline]
    pub fn apply_in_place(&self, values: &mut [T]) {
        self.run(Call::<2>::of_slices(Operand::output("buffer", values), None));
    }

    /// See [`Activation::apply_uninit`](crate::Activation::apply_uninit).
    #[inline]
    #[track_caller]
    pub fn apply_uninit<'y>(&self, x: &[T], y: &'y mut [MaybeUninit<T>]) -> &'y mut [T] {
        self.run(Call::<2>::of_slices(
            Operand::input("input", x),
            Some(Operand::uninit("output", y)),
        ));
        // SAFETY: `run` has written every element.
        unsafe { assume_init(y) }
    }

    /// See [`Activation::eval`](crate::Activation::eval).
    #[inline]
    pub fn eval(&self, mut x: T) -> T {
        self.apply_in_place(slice::from_mut(&mut x));
        x
    }

    /// See [`Activation::apply_rows`](crate::Activation::apply_rows).
    pub fn apply_rows(&self, x: &[T], y: &mut [T], shape: Rows) -> Result<(), Error> {
        let (x, y) = (Operand::input("input", x), Operand::output("output", y));
        Call::<2>::new(shape, (x, Packing::Alone), Some(y)).map(|call| self.run(call))
    }

    /// See [`Activation::apply_rows_in_place`](crate::Activation::apply_rows_in_place).
    pub fn apply_rows_in_place(&self, values: &mut [T], shape: Rows) -> Result<(), Error> {
        let values = Operand::output("buffer", values);
        Call::<2>::new(shape, (values, Packing::Alone), None).map(|call| self.run(call))
    }

    /// Writes every element of the output.
    #[cfg_attr(actkern_inline, inline(always))]
    fn run<const N: usize>(&self, call: Call<'_, N>) {
        self.work.run_fused(call);
    }
}

impl<T> fmt::Debug for Kernel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &self.work.kernel.info().name())
            .field("params", &self.work.params)
            .finish()
    }
}
