//! Softmax and its logarithm, over rows.

mod passes;
pub(crate) mod short;

use core::mem::MaybeUninit;
use core::ops::Range;
use core::ptr;

use self::passes::{Passes, Row};
use crate::buffers::assert_same_len;
use crate::dispatch::Table;
use crate::entry::Params;
use crate::matrix::Matrix;
use crate::rows::whole_rows;
use crate::threads::Threads;
use crate::{Element, Error, Isa, KernelInfo, Rows};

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
/// | Error bound, in rows of up to 262,144 | f32 | f16 and bf16 |
/// |---|---|---|
/// | softmax | 16 ULP | 1 ULP |
/// | [`log`](Self::log) | `2e-6 * max(1, abs(y))` | 1 ULP, or 2e-6 if that is more |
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
    options: Options,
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
        let options = Options { is_log: false, scale: 1.0, zeroes_masked_rows: false, isa: None };
        Self { options, mask: None, queries: None, repeated: None, threads: Threads::One }
    }

    /// Gives the logarithm of each result, `d - ln(sum(e^d))`.
    pub const fn log(mut self) -> Self {
        self.options.is_log = true;
        self
    }

    /// Multiplies the input by `scale` first. Every output is NaN unless it is finite.
    ///
    /// A call refuses a second scale, which could mean the product or a replacement.
    pub const fn scale(mut self, scale: f32) -> Self {
        if self.options.scale != 1.0 {
            self.repeated = Some("scale");
        }
        self.options.scale = if scale.is_finite() { scale } else { f32::NAN };
        self
    }

    /// Adds `mask` to the scaled input, so that -inf there hides a finite element.
    ///
    /// The mask has no padding. It holds one row for all, a row for each row of the input, or a row
    /// for each of the [`queries`](Self::queries). A call refuses any other size, and a second mask.
    pub const fn mask(self, mask: &[T]) -> Softmax<'_, T> {
        let Self { options, queries, threads, .. } = self.zero_masked_rows();
        let repeated = if self.mask.is_some() { Some("mask") } else { self.repeated };
        Softmax { options, mask: Some(mask), queries, repeated, threads }
    }

    /// States that the rows are `[heads][queries]`: row `r` is query `r % queries`, so every head
    /// can share a mask with a row for each query. A call refuses rows that are not whole heads.
    pub const fn queries(mut self, queries: usize) -> Self {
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
        self.options.zeroes_masked_rows = true;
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
        self.options.isa = Some(isa);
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
        self.run(Matrix::uninit(x, y, Rows::new(whole_rows(x.len(), Some(cols))?, cols))?)?;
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
        self.run(Matrix::copying(x, y, shape)?)
    }

    /// Like [`apply_in_place`](Self::apply_in_place), for rows that may be padded.
    ///
    /// # Errors
    ///
    /// If `shape` does not fit the buffer, its strides differ, or the mask does not fit it.
    #[inline]
    pub fn apply_rows_in_place(&self, values: &mut [T], shape: Rows) -> Result<(), Error> {
        self.run(Matrix::in_place(values, shape)?)
    }

    /// The plainest case is inlined, as a single short row takes less time than the general code.
    #[inline(always)]
    fn run(&self, matrix: Matrix<'_, T>) -> Result<(), Error> {
        let Rows { rows, channels: cols, .. } = matrix.shape();
        if self.mask.is_none()
            && self.queries.is_none()
            && self.repeated.is_none()
            && self.threads == Threads::One
            && matrix.shape().is_dense()
            && let Some((kernel, params)) = short::kernel::<T>(self.options, cols)
        {
            // SAFETY: the rows are the whole shape, and this CPU runs the kernel, which is for `T`.
            unsafe {
                let (len, x, y) = matrix.rows(0, rows).into_raw();
                (kernel.row().run)(len, x.cast(), y.cast(), &params, ptr::null());
            }
            return Ok(());
        }
        self.run_any(matrix)
    }

    #[inline(never)]
    fn run_any(self, matrix: Matrix<'_, T>) -> Result<(), Error> {
        let Rows { rows, channels: cols, .. } = matrix.shape();
        self.check(rows, cols)?;
        let short = short::kernel::<T>(self.options, cols);
        self.threads.split(rows, cols, |range| match short {
            // SAFETY: the ranges are disjoint, and this CPU runs the kernel, which is for `T`.
            Some((kernel, params)) => unsafe { self.short_rows(&matrix, range, kernel, &params) },
            // SAFETY: the ranges are disjoint.
            None => unsafe { self.long_rows(&matrix, range) },
        });
        Ok(())
    }

    fn check(&self, rows: usize, cols: usize) -> Result<(), Error> {
        let queries = self.queries.unwrap_or(rows);
        let fits = |len| [1, queries, rows].iter().any(|mask_rows| mask_rows * cols == len);
        match (self.repeated, self.mask.map(<[T]>::len)) {
            (Some(option), _) => Err(Error::RepeatedOption { option }),
            _ if rows == 0 || cols == 0 => Ok(()),
            _ if !rows.is_multiple_of(queries) => Err(Error::PartialHead { rows, queries }),
            (_, Some(len)) if !fits(len) => Err(Error::MaskShape { len, rows, row_len: cols }),
            _ => Ok(()),
        }
    }

    /// The mask from where `row` starts in it. That is at least one whole row.
    #[inline]
    fn mask_from(&self, row: usize, cols: usize) -> Option<&[T]> {
        self.mask.map(|mask| &mask[row * cols % mask.len()..])
    }

    /// One call takes all the rows that follow one another in the buffers and the mask.
    ///
    /// # Safety
    ///
    /// As for [`long_rows`](Self::long_rows), with what [`short::kernel`] gives for `T`.
    #[inline]
    unsafe fn short_rows(
        &self,
        matrix: &Matrix<'_, T>,
        mut rows: Range<usize>,
        kernel: &KernelInfo,
        params: &Params,
    ) {
        let (cols, is_dense) = (matrix.shape().channels, matrix.shape().is_dense());
        while !rows.is_empty() {
            let mask = self.mask_from(rows.start, cols);
            let together = if is_dense { rows.len() } else { 1 };
            let count = mask.map_or(together, |mask| together.min(mask.len() / cols));
            let mask = mask.map_or(ptr::null(), <[T]>::as_ptr);
            // SAFETY: the caller vouches for these rows, which have no gaps, and the mask has as many.
            unsafe {
                let (len, x, y) = matrix.rows(rows.start, count).into_raw();
                (kernel.row().run)(len, x.cast(), y.cast(), params, mask.cast());
            }
            rows.start += count;
        }
    }

    /// # Safety
    ///
    /// The rows must be within the shape and not in use, and the mask must be whole rows.
    unsafe fn long_rows(&self, matrix: &Matrix<'_, T>, rows: Range<usize>) {
        let cols = matrix.shape().channels;
        let passes = Passes::new::<T>(self.options, self.mask.is_some(), cols);
        for row in rows {
            // SAFETY: the caller vouches for the row and the mask, and the passes are for `T`.
            unsafe {
                let (_, x, y) = matrix.rows(row, 1).into_raw();
                passes.run(Row { x, mask: self.mask_from(row, cols).map_or(x, <[T]>::as_ptr), y });
            }
        }
    }
}

/// What a call asks for, besides its buffers.
#[derive(Clone, Copy, Debug)]
struct Options {
    is_log: bool,
    scale: f32,
    zeroes_masked_rows: bool,
    /// An ISA that this CPU runs, to take in place of dispatch's choice.
    isa: Option<Isa>,
}

impl Options {
    /// The result throughout a row of -inf.
    #[inline]
    fn masked(self) -> f32 {
        match (self.zeroes_masked_rows, self.is_log) {
            (false, _) => f32::NAN,
            (true, false) => 0.0,
            (true, true) => f32::NEG_INFINITY,
        }
    }

    #[inline]
    fn pick(self, table: &Table) -> &'static KernelInfo {
        match self.isa {
            None => table.chosen(),
            Some(isa) => table.best_up_to(Some(isa)),
        }
    }
}
