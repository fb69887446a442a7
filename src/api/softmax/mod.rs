//! Softmax and its logarithm, over rows.

mod attention;
mod composed;
mod state;

use core::marker::PhantomData;
use core::mem::MaybeUninit;

pub use self::state::SoftmaxState;
use super::on::set;
use crate::call::checked::{Call, assert_same_len};
use crate::call::composed::Options;
use crate::call::operand::{Floats, Operand, initialise};
use crate::call::rows::{Packing, Rows, exact_len, whole_rows};
use crate::call::threads::Threads;
use crate::catalog::dispatch::{Runnable, supported};
use crate::catalog::generated::tables::{LOG_SOFTMAX, SOFTMAX};
use crate::catalog::info::Tier;
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::Element;
use crate::kernel::entry::Params;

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
/// A row's entries are `softcap(x * scale) + mask`, rounded to f32 after each step, for every element type.
/// With `d` the f32 difference between an entry and the row's largest, its result is
/// `e^d / sum(e^d)`.
///
/// ```
/// use actkern::Softmax;
///
/// // Causal attention over two positions, for two heads.
/// let mut scores = [1.0_f32, 9.0, 4.0, 4.0, -2.0, 5.0, 7.0, 7.0];
/// Softmax::new().scale(0.125).queries(2).causal(0).apply_in_place(&mut scores, 2)?;
/// assert_eq!(scores, [1.0, 0.0, 0.5, 0.5, 1.0, 0.0, 0.5, 0.5]);
/// # Ok::<(), actkern::Error>(())
/// ```
///
/// In rows of up to 262,144, results and their logarithms are within 16 ULP in f32, and within 1 ULP
/// in f16 and bf16.
///
/// - An entry of -inf, or more than 104 below the largest, gives exactly 0. The logarithm keeps -inf.
/// - A row with NaN or +inf gives NaN for all its visible keys, and does not affect other rows.
/// - A row that is all -inf has probabilities of 0 if the call has a [`mask`](Self::mask),
///   [`causal`](Self::causal) or [`zero_masked_rows`](Self::zero_masked_rows), and otherwise gives NaN.
/// - A row's results do not depend on the other rows, the alignment or whether the call is in place.
///   Their last bits may differ between CPUs, and 32-bit NEON flushes subnormal ones to zero.
/// - A call refuses an option that was given twice.
///
/// Some calls have no fused kernel, and pass their entries through f32 on the stack: those with a
/// [`softcap`](Self::softcap), an [`update`](Self::update) with a mask, and those whose mask has
/// another type than the scores, except for an f32 mask without [`log`](Self::log).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Softmax<'a, T> {
    is_log: bool,
    scale: Option<f32>,
    cap: Option<f32>,
    zeroes_masked_rows: bool,
    /// An ISA that this CPU runs, to take in place of dispatch's choice.
    isa: Option<Isa>,
    mask: Option<Floats<'a>>,
    sinks: Option<Floats<'a>>,
    queries: Option<usize>,
    /// The first query's position.
    causal: Option<usize>,
    window: Option<usize>,
    first_key: Option<usize>,
    /// An option that was given twice, which calls refuse.
    repeated: Option<&'static str>,
    threads: Threads,
    element: PhantomData<fn(T) -> T>,
}

impl<T: Element> Default for Softmax<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Element> Softmax<'a, T> {
    /// Plain softmax.
    pub const fn new() -> Self {
        Self {
            is_log: false,
            scale: None,
            cap: None,
            zeroes_masked_rows: false,
            isa: None,
            mask: None,
            sinks: None,
            queries: None,
            causal: None,
            window: None,
            first_key: None,
            repeated: None,
            threads: Threads::One,
            element: PhantomData,
        }
    }

    /// Gives the logarithm of each result, `d - ln(sum(e^d))`.
    pub const fn log(mut self) -> Self {
        self.is_log = true;
        self
    }

    /// Multiplies the input by `scale` first. Every entry is NaN unless it is finite.
    pub const fn scale(mut self, scale: f32) -> Self {
        set!(self.scale = if scale.is_finite() { scale } else { f32::NAN }, "scale")
    }

    /// Passes the scaled input through [`Softcap`](crate::Softcap), before any mask. A call refuses
    /// a cap that is 0 or not finite.
    pub const fn softcap(mut self, cap: f32) -> Self {
        set!(self.cap = cap, "softcap")
    }

    /// Adds `mask`, of any float type, so that -inf there hides a finite element.
    ///
    /// The mask has no padding. It holds one row for all, a row for each row of the input, or a row
    /// for each of the [`queries`](Self::queries). A call refuses any other size.
    pub const fn mask<M: Element>(mut self, mask: &'a [M]) -> Self {
        self.zeroes_masked_rows = true;
        set!(self.mask = Floats::new(mask), "mask")
    }

    /// States that the rows are `[heads][queries]`: row `r` is query `r % queries` of head
    /// `r / queries`. Without it, all rows are one head's. A call refuses rows that are not whole heads.
    pub const fn queries(mut self, queries: usize) -> Self {
        set!(self.queries = queries, "queries")
    }

    /// Puts query `i` at `position + i`, and hides the keys after that. With a cache, `position` is
    /// the number of keys that it held before these queries.
    ///
    /// A hidden element has a probability of 0 and is never read, so it may be anything. A call on
    /// whole rows refuses a query beyond their last key.
    pub const fn causal(mut self, position: usize) -> Self {
        self.zeroes_masked_rows = true;
        set!(self.causal = position, "causal")
    }

    /// Keeps only the last `keys` that [`causal`](Self::causal) leaves, the query's own included, as
    /// transformers' `sliding_window` does; candle's masks keep one more. A call refuses 0, and a
    /// window without `causal`.
    pub const fn window(mut self, keys: usize) -> Self {
        set!(self.window = keys, "window")
    }

    /// Gives the position of the first column's key, which is otherwise 0. With it,
    /// [`causal`](Self::causal) holds for a tile from further along the rows.
    pub const fn first_key(mut self, position: usize) -> Self {
        set!(self.first_key = position, "first_key")
    }

    /// Gives each head one more entry, as in gpt-oss, which is neither scaled nor capped. It counts
    /// in the sum and has no output. A call refuses any other number than that of the heads.
    pub const fn sinks<S: Element>(mut self, sinks: &'a [S]) -> Self {
        set!(self.sinks = Floats::new(sinks), "sinks")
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
    pub fn with_isa(self, isa: Isa) -> Result<Self, Error> {
        Ok(Self { isa: supported(isa)?, ..self })
    }

    /// Writes the results for each row of `cols` elements of `x` to `y`, whose values do not matter.
    ///
    /// # Errors
    ///
    /// If `cols` does not divide the length, or an option does not fit.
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
    /// If `cols` does not divide the length, or an option does not fit.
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
        let run =
            |y: Operand<'_>| self.run(shape, Operand::input("input", x), Some(y)).map(|()| x.len());
        // SAFETY: `run` writes every element of its rows, which are dense.
        unsafe { initialise(y, None, run) }
    }

    /// Replaces each row of `cols` values with its results.
    ///
    /// # Errors
    ///
    /// If `cols` does not divide the length, or an option does not fit.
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
    /// If `shape` does not fit the buffers, or an option does not fit it.
    #[inline]
    pub fn apply_rows(&self, x: &[T], y: &mut [T], shape: Rows) -> Result<(), Error> {
        self.run(shape, Operand::input("input", x), Some(Operand::output("output", y)))
    }

    /// Like [`apply_in_place`](Self::apply_in_place), for rows that may be padded.
    ///
    /// # Errors
    ///
    /// If `shape` does not fit the buffer, its strides differ, or an option does not fit it.
    #[inline]
    pub fn apply_rows_in_place(&self, values: &mut [T], shape: Rows) -> Result<(), Error> {
        self.run(shape, Operand::output("buffer", values), None)
    }

    /// Takes the next tile of each row's keys, as flash attention does. The tile becomes
    /// `e^(entry - max)`, where `max` covers all the tiles so far, and each row's state moves on.
    ///
    /// Multiply what you have accumulated by [`rescale`](SoftmaxState::rescale) after each call, and
    /// divide it by [`sum`](SoftmaxState::sum) after the last. A [`mask`](Self::mask) is that of
    /// this tile, and [`first_key`](Self::first_key) places the tile under a causal mask. Each call
    /// keeps softmax's bound, given the state before it. It runs on the caller's thread.
    ///
    /// ```
    /// use actkern::{Rows, Softmax, SoftmaxState};
    ///
    /// let (mut tile, mut state) = ([3.0_f32, 3.0, 1.0, 1.0], [SoftmaxState::EMPTY; 2]);
    /// // Queries 4 and 5, and keys 4 and 5.
    /// Softmax::new().causal(4).first_key(4).update(&mut tile, Rows::new(2, 2), &mut state)?;
    /// assert_eq!(tile, [1.0, 0.0, 1.0, 1.0]);
    /// assert_eq!((state[1].max(), state[1].sum()), (1.0, 2.0));
    /// # Ok::<(), actkern::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`apply_rows_in_place`](Self::apply_rows_in_place), and unless there is one state for
    /// each row. It refuses [`log`](Self::log), and also [`sinks`](Self::sinks), which would count
    /// in every tile: start from [`SoftmaxState::with_sink`].
    pub fn update(
        &self,
        tile: &mut [T],
        shape: Rows,
        states: &mut [SoftmaxState],
    ) -> Result<(), Error> {
        let call = Call::<4>::new(shape, (Operand::output("tile", tile), Packing::Alone), None)?;
        let needs = "whole rows; for tiles, see `SoftmaxState`";
        if let Some(option) = self.sinks.map(|_| "sinks").or(self.is_log.then_some("log")) {
            return Err(Error::InvalidOption { option, needs });
        }
        self.check(shape)?;
        exact_len("states", states.len(), shape.rows)?;
        self.update_rows(call, states);
        Ok(())
    }

    /// It is inlined, as a single short row takes less time than the code for any options.
    #[cfg_attr(actkern_inline, inline(always))]
    fn run(&self, shape: Rows, x: Operand<'_>, y: Option<Operand<'_>>) -> Result<(), Error> {
        let call = Call::<4>::new(shape, (x, Packing::Alone), y)?;
        self.check(shape)?;
        if self.mask.is_some()
            || self.sinks.is_some()
            || self.causal.is_some()
            || self.cap.is_some()
        {
            return self.attend(call);
        }
        let params = self.params(self.scale.unwrap_or(1.0), f32::NEG_INFINITY);
        call.run_rows(self.threads, self.plain_kernel::<T>(), &params);
        Ok(())
    }

    /// The kernel for rows of `U` with no mask.
    #[cfg_attr(actkern_inline, inline(always))]
    fn plain_kernel<U: Element>(&self) -> Runnable {
        let table = match self.is_log {
            true => const { Options::NONE.table(LOG_SOFTMAX, U::DTYPE, Tier::Accurate) },
            false => const { Options::NONE.table(SOFTMAX, U::DTYPE, Tier::Accurate) },
        };
        table.expect("the spec lists every type").pick_up_to(self.isa)
    }

    #[cfg_attr(actkern_inline, inline(always))]
    fn params(&self, scale: f32, sink: f32) -> Params {
        [scale, f32::from(self.zeroes_masked_rows), sink, 0.0]
    }

    #[cfg_attr(actkern_inline, inline(always))]
    fn check(&self, Rows { rows, cols, .. }: Rows) -> Result<(), Error> {
        let queries = self.queries.unwrap_or(rows);
        let fits = |len| [1, queries, rows].iter().any(|mask_rows| mask_rows * cols == len);
        let invalid = |option, needs| Err(Error::InvalidOption { option, needs });
        match (self.repeated, self.mask.map(Floats::len)) {
            (Some(option), _) => Err(Error::RepeatedOption { option }),
            _ if self.cap.is_some_and(|cap| cap == 0.0 || !cap.is_finite()) => {
                invalid("softcap", "a finite cap other than 0")
            }
            _ if self.window == Some(0) => invalid("window", "at least 1 key, the query's own"),
            _ if self.window.is_some() && self.causal.is_none() => {
                invalid("window", "`causal`, which gives the queries their positions")
            }
            _ if rows == 0 || cols == 0 => Ok(()),
            _ if self.queries.is_some() && !rows.is_multiple_of(queries) => {
                Err(Error::PartialHead { rows, queries })
            }
            (_, Some(len)) if !fits(len) => Err(Error::MaskShape { len, rows, cols }),
            _ => self.sinks.map_or(Ok(()), |sinks| exact_len("sinks", sinks.len(), rows / queries)),
        }
    }
}
