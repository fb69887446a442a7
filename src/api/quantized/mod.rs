//! Activations on 8-bit quantised codes.

mod choice;
mod params;

use core::fmt;
use core::marker::PhantomData;

use self::choice::{Choice, Prepared};
pub use self::params::{Code, QuantParams};
use super::activation::Activation;
use crate::call::checked::Call;
use crate::call::operand::Operand;
use crate::call::rows::{Packing, Rows};
use crate::call::threads::Threads;
use crate::catalog::definition::OpInfo;
use crate::catalog::generated::CATALOG;
use crate::catalog::info::KernelInfo;
use crate::catalog::op::{look_up, name_of};
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::bytes::ByteMap;

/// An activation on `u8` or `i8` codes, prepared once for its scales and zero points.
///
/// With `y = f(input.scale * (code - input.zero_point))`, the result is
/// `round(y / output.scale) + output.zero_point`, clamped to the output range. Ties go to even, as in
/// ONNX and PyTorch. A `y` of NaN gives the output zero point, clamped likewise. The 256 results are worked
/// out in `f64`, so they are within 0.501 codes of exact and the same on every CPU.
///
/// A kernel then looks them up. Where a clamp or one or two straight lines give all 256 results, as
/// they mostly do for `Relu`, `Clamp` and `LeakyRelu`, a quicker arithmetic kernel runs instead.
/// Nothing here allocates, but for a thread pool and the one read of a set `ACTKERN_MAX_ISA`.
///
/// ```
/// use actkern::{HardSwish, QuantParams, Quantized};
///
/// let input = QuantParams { scale: 0.5, zero_point: 0 };
/// let output = QuantParams { scale: 1.0, zero_point: 1 };
/// let hard_swish = Quantized::<u8>::new(HardSwish, input, output)?;
///
/// let mut y = [0; 3];
/// hard_swish.apply(&[0, 7, 9], &mut y);
/// assert_eq!(y, [1, 5, 5]);
/// # Ok::<(), actkern::Error>(())
/// ```
#[derive(Clone)]
pub struct Quantized<T> {
    prepared: Prepared,
    choice: Choice,
    /// The input zero point as a signed code, where the function may bend.
    knee: i8,
    threads: Threads,
    code: PhantomData<fn(T) -> T>,
}

impl<T: Code> Quantized<T> {
    /// Prepares the function of `op`, whatever its tier and threads.
    ///
    /// # Errors
    ///
    /// If the op is not defined at its parameters, a scale is not positive, finite and normal, or a
    /// zero point is not a `T`.
    pub fn new<A: Activation>(
        op: A,
        input: QuantParams,
        output: QuantParams,
    ) -> Result<Self, Error> {
        let params = op.__params().ok_or(Error::InvalidParameters { op: name_of(&op) })?;
        let info = look_up!(op, |D| -> &'static OpInfo { D::INFO });
        Self::from_fn(|x| info.exact(x, 0.0, &params), input, output)
    }

    /// Prepares any function. It is called once for each of the 256 codes.
    ///
    /// ```
    /// use actkern::{QuantParams, Quantized};
    ///
    /// let q = QuantParams { scale: 0.25, zero_point: 0 };
    /// let mut codes = [-6, 8, 100];
    /// Quantized::<i8>::from_fn(|x| x * x, q, q)?.apply_in_place(&mut codes);
    /// assert_eq!(codes, [9, 16, 127]);
    /// # Ok::<(), actkern::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a scale is not positive, finite and normal, or a zero point is not a `T`.
    pub fn from_fn(
        mut function: impl FnMut(f64) -> f64,
        input: QuantParams,
        output: QuantParams,
    ) -> Result<Self, Error> {
        let knee = input.check::<T>("input")?.to_signed();
        output.check::<T>("output")?;
        let table = core::array::from_fn(|byte| {
            let x = input.dequantize(T::from_byte(byte as u8));
            output.quantize::<T>(function(x)).to_byte()
        });
        let choice = Choice::Dispatch;
        let prepared = choice.prepare(ByteMap::new(&table, T::TO_SIGNED), knee)?;
        Ok(Self { prepared, choice, knee, threads: Threads::One, code: PhantomData })
    }

    /// Clamps every result to `min..=max`.
    ///
    /// ```
    /// use actkern::{QuantParams, Quantized, Relu};
    ///
    /// let q = QuantParams { scale: 0.1, zero_point: 100 };
    /// let mut codes = [0, 120, 255];
    /// Quantized::<u8>::new(Relu, q, q)?.with_output_range(0, 160)?.apply_in_place(&mut codes);
    /// assert_eq!(codes, [100, 120, 160]);
    /// # Ok::<(), actkern::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `min >= max`, or an arithmetic kernel was named that does not give the new results.
    pub fn with_output_range(&self, min: T, max: T) -> Result<Self, Error> {
        if min >= max {
            return Err(Error::EmptyOutputRange { min: min.into(), max: max.into() });
        }
        let table = self.prepared.table().map(|byte| T::from_byte(byte).clamp(min, max).to_byte());
        self.prepare_again(&table, self.choice)
    }

    /// The same function on the pick for `isa`, whatever `ACTKERN_MAX_ISA` says.
    ///
    /// A level without byte kernels gives the kernel of a level below it.
    ///
    /// # Errors
    ///
    /// If this CPU does not run `isa`.
    pub fn with_isa(&self, isa: Isa) -> Result<Self, Error> {
        self.prepare_again(self.prepared.table(), Choice::UpTo(isa))
    }

    /// The same function on the kernel with this name. The `u8_` kernels serve `i8` too.
    ///
    /// # Errors
    ///
    /// If there is no such byte kernel, this CPU does not run it, or it is an arithmetic kernel
    /// that does not give all 256 results.
    pub fn with_kernel(&self, name: &str) -> Result<Self, Error> {
        let kernel = CATALOG.kernel(name)?;
        self.prepare_again(self.prepared.table(), Choice::Named(kernel))
    }

    /// Splits large calls over rayon's current pool, with the same results.
    #[cfg(feature = "rayon")]
    #[must_use]
    pub fn parallel(&self) -> Self {
        Self { threads: Threads::FOR_LIGHT_WORK, ..self.clone() }
    }

    fn prepare_again(&self, table: &[u8; 256], choice: Choice) -> Result<Self, Error> {
        let prepared = choice.prepare(ByteMap::new(table, T::TO_SIGNED), self.knee)?;
        Ok(Self { prepared, choice, ..*self })
    }

    /// Which kernel runs. Its op is `lut` for a lookup, or else the arithmetic that it does.
    pub fn info(&self) -> &'static KernelInfo {
        self.prepared.kernel()
    }

    /// Writes the result for each code of `x` to `y`, which is never read.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    pub fn apply(&self, x: &[T], y: &mut [T]) {
        self.run(Call::of_slices(Operand::input("input", x), Some(Operand::output("output", y))));
    }

    /// Replaces each code with its result.
    #[inline]
    pub fn apply_in_place(&self, codes: &mut [T]) {
        self.run(Call::of_slices(Operand::output("buffer", codes), None));
    }

    /// Like [`apply`](Self::apply), for rows with padding, which is left untouched.
    ///
    /// ```
    /// use actkern::{QuantParams, Quantized, Relu, Rows};
    ///
    /// let q = QuantParams { scale: 1.0, zero_point: 0 };
    /// let mut y = [99; 5];
    /// let shape = Rows::new(2, 2).with_strides(2, 3);
    /// Quantized::<i8>::new(Relu, q, q)?.apply_rows(&[-1, 2, 3, -4], &mut y, shape)?;
    /// assert_eq!(y, [0, 2, 99, 3, 0]);
    /// # Ok::<(), actkern::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Before any write, if a buffer has elements but the shape has no columns, a stride is below
    /// the number of columns, a buffer is too short for the shape, or the shape overflows `usize`.
    pub fn apply_rows(&self, x: &[T], y: &mut [T], shape: Rows) -> Result<(), Error> {
        let (x, y) = (Operand::input("input", x), Operand::output("output", y));
        Call::new(shape, (x, Packing::Alone), Some(y)).map(|call| self.run(call))
    }

    /// Like [`apply_in_place`](Self::apply_in_place), for rows with padding.
    ///
    /// # Errors
    ///
    /// As for [`apply_rows`](Self::apply_rows), and if the two strides differ.
    pub fn apply_rows_in_place(&self, codes: &mut [T], shape: Rows) -> Result<(), Error> {
        let codes = Operand::output("buffer", codes);
        Call::new(shape, (codes, Packing::Alone), None).map(|call| self.run(call))
    }

    #[cfg_attr(actkern_inline, inline(always))]
    fn run(&self, call: Call<'_, 2>) {
        self.prepared.run(self.threads, call);
    }
}

impl<T> fmt::Debug for Quantized<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernel = self.prepared.kernel().name();
        f.debug_struct("Quantized").field("kernel", &kernel).finish_non_exhaustive()
    }
}
