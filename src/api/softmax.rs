//! Softmax and its logarithm, over rows.

use core::mem::MaybeUninit;

use crate::call::checked::{Call, assert_same_len};
use crate::call::composed::Options;
use crate::call::operand::Operand;
use crate::call::rows::{Packing, Rows, whole_rows};
use crate::call::threads::Threads;
use crate::catalog::dispatch::{Runnable, Table};
use crate::catalog::generated::tables::{LOG_SOFTMAX, SOFTMAX};
use crate::catalog::info::Tier;
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::Element;

/// Writes the softmax of each row of `cols` elements of `x` to `y`. [`Softmax`] has the options.
///
/// ```
/// let mut y = [0.0_f32; 4];
/// actkern::softmax(&[3.0, 3.0, 1.0, f32::NEG_INFINITY], &mut y, 2)?;
/// assert_eq!(y, [0.5, 0.5, 1.0, 0.0]);
/// # Ok::<(), actkern::Error>(())
/// ```
///
/// # Errors
///
/// If `cols` does not divide the length.
///
/// # Panics
///
/// If the lengths differ, before any write.
#[inline]
#[track_caller]
pub fn softmax<T: Element>(x: &[T], y: &mut [T], cols: usize) -> Result<(), Error> {
    Softmax::new().apply(x, y, cols)
}

/// Like [`softmax`], but writes the logarithms, which do not underflow.
///
/// ```
/// let mut y = [0.0_f32; 2];
/// actkern::log_softmax(&[0.0, -500.0], &mut y, 2)?;
/// assert_eq!(y, [0.0, -500.0]);
/// # Ok::<(), actkern::Error>(())
/// ```
///
/// # Errors
///
/// If `cols` does not divide the length.
///
/// # Panics
///
/// If the lengths differ, before any write.
#[inline]
#[track_caller]
pub fn log_softmax<T: Element>(x: &[T], y: &mut [T], cols: usize) -> Result<(), Error> {
    Softmax::new().log().apply(x, y, cols)
}

/// Softmax over rows, with options.
///
/// A row's entries are `x * scale + mask`, rounded to f32 after each step, for every element type.
/// With `d` the f32 difference between an entry and the row's largest, its result is
/// `e^d / sum(e^d)`.
///
/// ```
/// use actkern::Softmax;
///
/// // Causal attention over two positions, for two heads that share the mask.
/// let mask = [0.0, f32::NEG_INFINITY, 0.0, 0.0];
/// let mut scores = [1.0, 9.0, 4.0, 4.0, -2.0, 5.0, 7.0, 7.0];
/// Softmax::new().scale(0.125).queries(2).mask(&mask).apply_in_place(&mut scores, 2)?;
/// assert_eq!(scores, [1.0, 0.0, 0.5, 0.5, 1.0, 0.0, 0.5, 0.5]);
/// # Ok::<(), actkern::Error>(())
/// ```
///
/// In rows of up to 262,144, results and their logarithms are within 16 ULP in f32, and within 1 ULP
/// in f16 and bf16.
///
/// - An entry of -inf, or more than 104 below the largest, gives exactly 0. The logarithm keeps -inf.
/// - A row with NaN or +inf gives NaN throughout, and does not affect other rows.
/// - A row that is all -inf has probabilities of 0 if the call has a [`mask`](Self::mask) or
///   [`zero_masked_rows`](Self::zero_masked_rows), and otherwise gives NaN.
/// - A row's results do not depend on the other rows, the alignment or whether the call is in place.
///   Their last bits may differ between CPUs, and 32-bit NEON flushes subnormal ones to zero.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Softmax<'mask, T> {
    is_log: bool,
    scale: f32,
    zeroes_masked_rows: bool,
    /// An ISA that this CPU runs, to take in place of dispatch's choice.
    isa: Option<Isa>,
    mask: Option<&'mask [T]>,
    queries: Option<usize>,
    /// An option that was given twice, which calls refuse.
    repeated: Option<&'static str>,
    threads: Threads,
}

impl<T: Element> Default for Softmax<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Element> Softmax<'_, T> {
    /// Plain softmax.
    pub const fn new() -> Self {
        Self {
            is_log: false,
            scale: 1.0,
            zeroes_masked_rows: false,
            isa: None,
            mask: None,
            queries: None,
            repeated: None,
            threads: Threads::One,
        }
    }

    /// Gives the logarithm of each result, `d - ln(sum(e^d))`.
    pub const fn log(mut self) -> Self {
        self.is_log = true;
        self
    }

    /// Multiplies the input by `scale` first. Every output is NaN unless it is finite.
    ///
    /// A call refuses a second scale, which could mean the product or a replacement.
    pub const fn scale(mut self, scale: f32) -> Self {
        if self.scale != 1.0 {
            self.repeated = Some("scale");
        }
        self.scale = if scale.is_finite() { scale } else { f32::NAN };
        self
    }

    /// Adds `mask` to the scaled input, so that -inf there hides a finite element.
    ///
    /// The mask has no padding. It holds one row for all, a row for each row of the input, or a row
    /// for each of the [`queries`](Self::queries). A call refuses any other size, and a second mask.
    pub const fn mask(self, mask: &[T]) -> Softmax<'_, T> {
        let Self { is_log, scale, isa, queries, threads, .. } = self;
        let repeated = if self.mask.is_some() { Some("mask") } else { self.repeated };
        let mask = Some(mask);
        Softmax { is_log, scale, zeroes_masked_rows: true, isa, mask, queries, repeated, threads }
    }

    /// States that the rows are `[heads][queries]`: row `r` is query `r % queries`, so every head
    /// can share a mask with a row for each query. A call refuses rows that are not whole heads,
    /// and a second count.
    pub const fn queries(mut self, queries: usize) -> Self {
        if self.queries.is_some() {
            self.repeated = Some("queries");
        }
        self.queries = Some(queries);
        self
    }

    /// Gives a row whose entries are all -inf probabilities of 0, and so logarithms of -inf, in
    /// place of NaN. A call with a [`mask`](Self::mask) does that anyway.
    ///
    /// ```
    /// let mut row = [f32::NEG_INFINITY; 3];
    /// actkern::Softmax::new().zero_masked_rows().apply_in_place(&mut row, 3)?;
    /// assert_eq!(row, [0.0; 3]);
    /// # Ok::<(), actkern::Error>(())
    /// ```
    pub const fn zero_masked_rows(mut self) -> Self {
        self.zeroes_masked_rows = true;
        self
    }

    /// Shares the rows of large calls over rayon's current pool, with the same results.
    #[cfg(feature = "rayon")]
    pub const fn parallel(mut self) -> Self {
        self.threads = Threads::FOR_HEAVY_WORK;
        self
    }

    /// Runs the picks for `isa`, whatever `ACTKERN_MAX_ISA` says.
    ///
    /// # Errors
    ///
    /// If this CPU does not run `isa`.
    pub fn with_isa(mut self, isa: Isa) -> Result<Self, Error> {
        self.isa = Some(isa);
        if isa.is_supported() { Ok(self) } else { Err(Error::UnsupportedIsa(isa)) }
    }

    /// Writes the results for each row of `cols` elements of `x` to `y`, whose values do not matter.
    ///
    /// # Errors
    ///
    /// If `cols` does not divide the length, or the mask does not fit.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    pub fn apply(&self, x: &[T], y: &mut [T], cols: usize) -> Result<(), Error> {
        assert_same_len("input", x.len(), y.len());
        self.apply_rows(x, y, Rows::new(whole_rows(x.len(), Some(cols))?, cols))
    }

    /// Like [`apply`](Self::apply), for an output that is not yet initialised. Returns that output.
    ///
    /// # Errors
    ///
    /// If `cols` does not divide the length, or the mask does not fit.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    pub fn apply_uninit<'y>(
        &self,
        x: &[T],
        y: &'y mut [MaybeUninit<T>],
        cols: usize,
    ) -> Result<&'y mut [T], Error> {
        assert_same_len("input", x.len(), y.len());
        let shape = Rows::new(whole_rows(x.len(), Some(cols))?, cols);
        self.run(shape, Operand::input("input", x), Some(Operand::uninit("output", y)))?;
        // SAFETY: the rows are the whole of `y`, and `run` has written each.
        Ok(unsafe { y.assume_init_mut() })
    }

    /// Replaces each row of `cols` values with its results.
    ///
    /// # Errors
    ///
    /// If `cols` does not divide the length, or the mask does not fit.
    #[inline]
    pub fn apply_in_place(&self, values: &mut [T], cols: usize) -> Result<(), Error> {
        let shape = Rows::new(whole_rows(values.len(), Some(cols))?, cols);
        self.apply_rows_in_place(values, shape)
    }

    /// Like [`apply`](Self::apply), for rows that may be padded.
    ///
    /// ```
    /// use actkern::{Rows, Softmax};
    ///
    /// let (x, mut y) = ([1.0_f32, 1.0, f32::NAN, 8.0, 8.0], [0.0; 4]);
    /// Softmax::new().apply_rows(&x, &mut y, Rows::new(2, 2).with_strides(3, 2))?;
    /// assert_eq!(y, [0.5; 4]);
    /// # Ok::<(), actkern::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `shape` does not fit the buffers, or the mask does not fit it.
    #[inline]
    pub fn apply_rows(&self, x: &[T], y: &mut [T], shape: Rows) -> Result<(), Error> {
        self.run(shape, Operand::input("input", x), Some(Operand::output("output", y)))
    }

    /// Like [`apply_in_place`](Self::apply_in_place), for rows that may be padded.
    ///
    /// # Errors
    ///
    /// If `shape` does not fit the buffer, its strides differ, or the mask does not fit it.
    #[inline]
    pub fn apply_rows_in_place(&self, values: &mut [T], shape: Rows) -> Result<(), Error> {
        self.run(shape, Operand::output("buffer", values), None)
    }

    /// It is inlined, as a single short row takes less time than the code for any options.
    #[inline(always)]
    fn run(&self, shape: Rows, x: Operand<'_>, y: Option<Operand<'_>>) -> Result<(), Error> {
        let call = Call::<3>::new(shape, (x, Packing::Alone), y)?;
        self.check(shape.rows, shape.channels)?;
        let params = [self.scale, f32::from(self.zeroes_masked_rows), 0.0, 0.0];
        let Some(mask) = self.mask else {
            call.run_rows(self.threads, self.kernel::<false>(), &params);
            return Ok(());
        };
        let (kernel, cols) = (self.kernel::<true>(), shape.channels);
        call.share_rows(self.threads, |first, mut rows| {
            // One call takes the rows up to the end of the mask, or all of them if they share it.
            let mut rest = &mask[first * cols % mask.len()..];
            while rows.rows() > 0 {
                let (operand, is_shared) = (Operand::input("mask", rest), mask.len() == cols);
                let mut run =
                    rows.take_rows(if is_shared { usize::MAX } else { rest.len() / cols });
                run.push(if is_shared { operand.shared() } else { operand })
                    .expect("it was checked");
                run.run(kernel, &params);
                rest = mask;
            }
        });
        Ok(())
    }

    #[inline(always)]
    fn kernel<const MASKED: bool>(&self) -> Runnable {
        const fn table<T: Element>(tables: &[&'static Table], second: bool) -> &'static Table {
            let table = Options { second, ..Options::NONE }.table(tables, T::DTYPE, Tier::Accurate);
            table.expect("the spec lists every element type, with and without a mask")
        }
        let table = match self.is_log {
            true => const { table::<T>(LOG_SOFTMAX, MASKED) },
            false => const { table::<T>(SOFTMAX, MASKED) },
        };
        table.pick_up_to(self.isa)
    }

    #[inline(always)]
    fn check(&self, rows: usize, cols: usize) -> Result<(), Error> {
        let queries = self.queries.unwrap_or(rows);
        let fits = |len| [1, queries, rows].iter().any(|mask_rows| mask_rows * cols == len);
        match (self.repeated, self.mask.map(<[T]>::len)) {
            (Some(option), _) => Err(Error::RepeatedOption { option }),
            _ if rows == 0 || cols == 0 => Ok(()),
            _ if self.queries.is_some() && !rows.is_multiple_of(queries) => {
                Err(Error::PartialHead { rows, queries })
            }
            (_, Some(len)) if !fits(len) => Err(Error::MaskShape { len, rows, row_len: cols }),
            _ => Ok(()),
        }
    }
}
