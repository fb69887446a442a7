//! A kernel, checked against the CPU and bound to its parameters.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::{fmt, ptr, slice};

use crate::activation::plain_table;
use crate::buffers::Buffers;
use crate::dispatch::Table;
use crate::entry::Params;
use crate::matrix::Matrix;
use crate::op::{Op, threads_for};
use crate::params::are_exact_in_f16;
use crate::threads::Threads;
use crate::{DType, Element, Error, Form, KernelInfo, Rows};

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
    /// A plain kernel for `T` that this CPU runs.
    info: &'static KernelInfo,
    /// `None` if they are senseless.
    params: Option<Params>,
    threads: Threads,
    /// Whether memory, not arithmetic, limits it on a long slice.
    #[allow(dead_code, reason = "only x86-64 streams")]
    is_light: bool,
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
        let catalog = &crate::generated::CATALOG;
        let info = check::<T>(catalog.kernel(name)?)?;
        let op = catalog.op(info.op()).filter(|op| op.has_defaults);
        let op = op.ok_or(Error::NoDefaults { op: info.op() })?;
        let family = |kernel: &KernelInfo| (kernel.op(), kernel.dtype(), kernel.form());
        let table = catalog.tables.iter().find(|table| family(table.rows()[0]) == family(info));
        Ok(Self {
            info: serving::<T>(info, Some(op.example), table.expect("each family has a table")),
            params: Some(op.example),
            threads: Threads::One,
            is_light: op.is_light,
            element: PhantomData,
        })
    }

    /// Binds `info` to the parameters of `op`, if it is a kernel of that op which this CPU runs.
    pub(crate) fn checked<A: Op>(op: &A, info: &'static KernelInfo) -> Result<Self, Error> {
        if info.op() != A::info().name {
            return Err(Error::wrong_kernel(info, A::info().name));
        }
        // SAFETY: `check` refuses any other form or dtype, and an ISA that this CPU lacks.
        Ok(unsafe { Self::new(op, check::<T>(info)?) })
    }

    /// # Safety
    ///
    /// `info` must be a plain kernel for `T` that this CPU runs.
    #[inline]
    pub(crate) unsafe fn new<A: Op>(op: &A, info: &'static KernelInfo) -> Self {
        let params = op.__params();
        Self {
            info: serving::<T>(info, params, plain_table::<A, T>(A::TIER)),
            params,
            threads: threads_for::<A>(),
            is_light: A::IS_LIGHT,
            element: PhantomData,
        }
    }

    /// Which kernel this is.
    ///
    /// A kernel that computes in half precision serves only parameters that are exact in f16. For
    /// others, a handle has the pick of the level below, even if it was asked for by name.
    pub fn info(&self) -> &'static KernelInfo {
        self.info
    }

    /// See [`Activation::apply`](crate::Activation::apply).
    #[inline]
    #[track_caller]
    pub fn apply(&self, x: &[T], y: &mut [T]) {
        self.run(Buffers::copying(x, y));
    }

    /// See [`Activation::apply_in_place`](crate::Activation::apply_in_place).
    #[inline]
    pub fn apply_in_place(&self, values: &mut [T]) {
        self.run(Buffers::in_place(values));
    }

    /// See [`Activation::apply_uninit`](crate::Activation::apply_uninit).
    #[inline]
    #[track_caller]
    pub fn apply_uninit<'y>(&self, x: &[T], y: &'y mut [MaybeUninit<T>]) -> &'y mut [T] {
        self.run(Buffers::uninit(x, y));
        // SAFETY: `run` has written every element.
        unsafe { y.assume_init_mut() }
    }

    /// See [`Activation::eval`](crate::Activation::eval).
    #[inline]
    pub fn eval(&self, mut x: T) -> T {
        self.apply_in_place(slice::from_mut(&mut x));
        x
    }

    /// See [`Activation::apply_rows`](crate::Activation::apply_rows).
    pub fn apply_rows(&self, x: &[T], y: &mut [T], shape: Rows) -> Result<(), Error> {
        Matrix::copying(x, y, shape)
            .map(|rows| rows.for_each_run(self.threads, |run| self.run_here(run)))
    }

    /// See [`Activation::apply_rows_in_place`](crate::Activation::apply_rows_in_place).
    pub fn apply_rows_in_place(&self, values: &mut [T], shape: Rows) -> Result<(), Error> {
        Matrix::in_place(values, shape)
            .map(|rows| rows.for_each_run(self.threads, |run| self.run_here(run)))
    }

    /// Writes every element of the output.
    #[inline]
    pub(crate) fn run(&self, buffers: Buffers<'_, T>) {
        #[cfg(actkern_stream)]
        if self.is_light
            && buffers.len() >= crate::stream::LEAST_BYTES / size_of::<T>()
            && !buffers.is_in_place()
            && let Some(params) = self.params
        {
            let kernel = self.info.row().run;
            return buffers.for_each_part(self.threads, 1, move |_, part| {
                let (len, x, y) = part.into_raw();
                // SAFETY: as in `run_here`. Each element type is aligned to its size of 2 or 4.
                unsafe {
                    crate::stream::run(kernel, size_of::<T>(), (len, x.cast(), y.cast()), &params)
                }
            });
        }
        buffers.for_each_part(self.threads, 1, |_, part| self.run_here(part));
    }

    #[inline]
    fn run_here(&self, buffers: Buffers<'_, T>) {
        let Some(params) = &self.params else { return buffers.fill(T::NOT_A_NUMBER) };
        let (len, x, y) = buffers.into_raw();
        // SAFETY: `info` is a kernel for `T` that this CPU runs, with no second input, and
        // `Buffers` vouches for the pointers.
        unsafe { (self.info.row().run)(len, x.cast(), y.cast(), params, ptr::null()) }
    }
}

/// `kernel`, unless it would round these parameters. Then the pick of `table` for a lower level.
#[inline]
fn serving<T: Element>(
    kernel: &'static KernelInfo,
    params: Option<Params>,
    table: &Table,
) -> &'static KernelInfo {
    let rounds = T::DTYPE == DType::F16 && kernel.row().rounds_params;
    if rounds && params.is_some_and(|params| !are_exact_in_f16(&params)) {
        table.best_below(kernel.isa())
    } else {
        kernel
    }
}

fn check<T: Element>(info: &'static KernelInfo) -> Result<&'static KernelInfo, Error> {
    if info.dtype() != T::DTYPE {
        Err(Error::wrong_kernel(info, T::DTYPE.name()))
    } else if info.form() == Form::Pass {
        Err(Error::wrong_kernel(info, "an activation"))
    } else if info.form() != Form::Plain {
        Err(Error::wrong_kernel(info, "one input"))
    } else if !info.isa().is_supported() {
        Err(Error::UnsupportedIsa(info.isa()))
    } else {
        Ok(info)
    }
}

impl<T> fmt::Debug for Kernel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &self.info.name())
            .field("params", &self.params)
            .finish()
    }
}
