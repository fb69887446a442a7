//! The builder that holds the options of an element-wise call.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::elementwise::Work;
use super::quantize::quantize;
use crate::call::checked::Call;
use crate::call::composed::Options;
use crate::call::operand::{Operand, initialise};
use crate::call::rows::{Packing, Rows, exact_len, whole_rows};
use crate::catalog::dispatch::supported;
use crate::catalog::op::Op;
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::Element;
use crate::kernel::signature::Shape;

/// A call of an element-wise op, from [`Activation::on`](crate::Activation::on) and its kin.
///
/// With every option it computes `f(x * row_scale[row] + row_bias[row] + bias[column]) * up`. Each
/// stream has its own float type. All that lies between them is f32, and the result keeps the bound
/// of the output's type. A combination that the op's spec lists has a kernel of its own, and any
/// other is composed in cache. `fast()` and `parallel()` are called on the op, before `on`.
///
/// ```
/// use actkern::{Activation, Relu, Rows};
///
/// // A tile of two rows and two columns, within a matrix whose rows are 3 apart.
/// let (tile, mut out) = ([1.0_f32, -4.0, 3.0, 2.0], [9.0_f32; 5]);
/// Relu.on(&tile).bias(&[0.5_f32, 1.0]).rows(Rows::new(2, 2).with_strides(2, 3)).write(&mut out)?;
/// assert_eq!(out, [1.5, 0.0, 9.0, 3.5, 3.0]);
/// # Ok::<(), actkern::Error>(())
/// ```
///
/// Without [`rows`](Self::rows), the buffers are dense and must be exactly as long as the options
/// imply. A call returns an error, before any write, if a length does not fit, an option was given
/// twice, or the op's parameters are invalid.
#[must_use]
pub struct On<'a, A, S> {
    op: A,
    x: Operand<'a>,
    packing: Packing,
    /// The results in a row of halves.
    cols: Option<usize>,
    shape: Option<Rows>,
    second: Option<Operand<'a>>,
    row_scale: Option<Operand<'a>>,
    row_bias: Option<Operand<'a>>,
    bias: Option<Operand<'a>>,
    up: Option<Operand<'a>>,
    isa: Option<Isa>,
    repeated: Option<&'static str>,
    /// The slice that `x` came from.
    source: PhantomData<S>,
}

/// The methods with which a trait of element-wise ops starts a call on a buffer that holds two inputs.
macro_rules! packed_inputs {
    ($result:literal) => {
        #[doc = concat!("Starts a call of ", $result, " on `x`, which holds gate, up, gate, up and so on.")]
        #[inline]
        fn on_pairs<'a, X: Element>(&self, x: &'a [X]) -> On<'a, Self, &'a [X]> {
            On::new(*self, Operand::input("input", x), None).packed(Packing::Pairs, None)
        }

        /// Like [`on_pairs`](Self::on_pairs), for a call that writes over the gates.
        #[inline]
        fn on_pairs_mut<'a, X: Element>(&self, values: &'a mut [X]) -> On<'a, Self, &'a mut [X]> {
            On::new(*self, Operand::output("buffer", values), None).packed(Packing::Pairs, None)
        }

        #[doc = concat!("Starts a call of ", $result, " on `x`, whose rows each hold `cols` gates and as many ups.")]
        #[inline]
        fn on_halves<'a, X: Element>(
            &self,
            x: &'a [X],
            cols: usize,
            order: Halves,
        ) -> On<'a, Self, &'a [X]> {
            On::new(*self, Operand::input("input", x), None).packed(Packing::Halves(order), Some(cols))
        }

        /// Like [`on_halves`](Self::on_halves), for a call that writes over the gates.
        #[inline]
        fn on_halves_mut<'a, X: Element>(
            &self,
            values: &'a mut [X],
            cols: usize,
            order: Halves,
        ) -> On<'a, Self, &'a mut [X]> {
            On::new(*self, Operand::output("buffer", values), None)
                .packed(Packing::Halves(order), Some(cols))
        }
    };
}
pub(super) use packed_inputs;

/// Sets an option, and notes if it was set before.
macro_rules! set {
    ($call:ident.$field:ident = $value:expr, $name:literal) => {{
        if $call.$field.replace($value).is_some() {
            $call.repeated = Some($name);
        }
        $call
    }};
}
pub(super) use set;

impl<'a, A: Op, S> On<'a, A, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(op: A, x: Operand<'a>, second: Option<Operand<'a>>) -> Self {
        Self {
            op,
            x,
            packing: Packing::Alone,
            cols: None,
            shape: None,
            second,
            row_scale: None,
            row_bias: None,
            bias: None,
            up: None,
            isa: None,
            repeated: None,
            source: PhantomData,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn packed(self, packing: Packing, cols: Option<usize>) -> Self {
        Self { packing, cols, ..self }
    }

    /// Adds a value for each column to `x`, or to the gates.
    #[inline]
    pub fn bias<B: Element>(mut self, bias: &'a [B]) -> Self {
        set!(self.bias = Operand::input("bias", bias).shaped(Shape::Column), "bias")
    }

    /// First multiplies `x`, or the gates, by a value for each row.
    ///
    /// With [`row_bias`](Self::row_bias) and a row for each channel, this is a folded BatchNorm.
    #[inline]
    pub fn row_scale<R: Element>(mut self, scale: &'a [R]) -> Self {
        set!(self.row_scale = Operand::input("row scale", scale).shaped(Shape::Row), "row_scale")
    }

    /// Adds a value for each row to `x`, or to the gates. It joins a scale by one FMA where there is one.
    #[inline]
    pub fn row_bias<R: Element>(mut self, bias: &'a [R]) -> Self {
        set!(self.row_bias = Operand::input("row bias", bias).shaped(Shape::Row), "row_bias")
    }

    /// Multiplies each result by its element of `up`, whose rows are as far apart as those of `x`.
    /// After pairs or halves they are dense.
    #[inline]
    pub fn times<U: Element>(mut self, up: &'a [U]) -> Self {
        set!(self.up = Operand::input("`up` input", up), "times")
    }

    /// Like [`times`](Self::times), where the rows of `up` are `stride` apart. At 0, one row serves all.
    #[inline]
    pub fn times_strided<U: Element>(mut self, up: &'a [U], stride: usize) -> Self {
        set!(self.up = Operand::input("`up` input", up).strided(stride), "times")
    }

    /// Gives the shape of the results, and the strides. The buffers may then be longer than it.
    ///
    /// A row of pairs or halves has twice the shape's columns, which is also its stride unless
    /// the shape has a larger one. A two-input op's second input has the stride of the first.
    #[inline]
    pub fn rows(mut self, shape: Rows) -> Self {
        set!(self.shape = shape, "rows")
    }

    /// Runs the picks for `isa`, whatever `ACTKERN_MAX_ISA` says.
    ///
    /// # Errors
    ///
    /// If this CPU does not run `isa`.
    #[inline]
    pub fn with_isa(self, isa: Isa) -> Result<Self, Error> {
        Ok(Self { isa: supported(isa)?, ..self })
    }

    /// The shape that the options imply, if none was given.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dense_shape(&self) -> Result<Rows, Error> {
        let (len, width) = (self.x.len(), self.packing.width());
        let cols = self.cols.or(self.bias.as_ref().map(Operand::len));
        let per_row = self.row_scale.as_ref().or(self.row_bias.as_ref());
        let cols = match (cols, per_row.map(Operand::len)) {
            (Some(cols), _) => cols,
            (None, Some(rows)) if len.is_multiple_of(rows * width) => len / (rows * width).max(1),
            (None, Some(rows)) => return Err(Error::UnevenRows { len, rows }),
            (None, None) => whole_rows(len, Some(width))?,
        };
        Ok(Rows::new(whole_rows(len, cols.checked_mul(width))?, cols))
    }

    /// Runs the call, and gives the number of its results.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run<X: Element, Y: Element>(self, y: Option<Operand<'_>>) -> Result<usize, Error> {
        let (op, isa) = (self.op, self.isa);
        let (call, options) = self.check(y)?;
        let results = call.rows() * call.cols();
        Work::for_call::<A, X, Y, _>(&op, options, &call, isa)?.run(call);
        Ok(results)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check<'y>(self, y: Option<Operand<'y>>) -> Result<(Call<'y, 7>, Options), Error>
    where
        'a: 'y,
    {
        let (is_binary, is_packed) = (A::IS_BINARY, self.packing != Packing::Alone);
        let has_two_ups = is_packed && !is_binary && self.up.is_some();
        if let Some(option) = self.repeated.or(has_two_ups.then_some("times")) {
            return Err(Error::RepeatedOption { option });
        }

        let shape = match self.shape {
            Some(shape) => shape,
            None => self.dense_shape()?,
        };
        let results = shape.rows.checked_mul(shape.cols).ok_or(Error::ShapeOverflow)?;
        exact_len("row of halves", self.cols.unwrap_or(shape.cols), shape.cols)?;
        let is_implied = self.shape.is_none();
        let check = |operand: &Option<Operand<'_>>| match operand {
            Some(dense) if is_implied && dense.stride().is_none() => {
                exact_len(dense.stream().name, dense.len(), results)
            }
            _ => Ok(()),
        };
        // In a loop, these would keep the whole builder in memory.
        check(&y)?;
        check(&self.second)?;
        check(&self.up)?;

        let stride = if is_packed { shape.cols } else { shape.input_stride };
        let scaled = self.row_scale.is_some() || self.row_bias.is_some();
        let mut options =
            Options { second: is_binary, scaled, bias: self.bias.is_some(), gated: false };
        let mut call = Call::<7>::new(shape, (self.x, self.packing), y)?;
        match self.second {
            Some(second) => call.push(second.strided(stride))?,
            None if is_binary => _ = call.push_partner(),
            None => {}
        }
        if scaled {
            let neutral = |value| Operand::input::<f32>("", value).shaped(Shape::Row).shared();
            call.push(self.row_scale.unwrap_or(neutral(&[1.0])))?;
            call.push(self.row_bias.unwrap_or(neutral(&[-0.0])))?;
        }
        if let Some(bias) = self.bias {
            call.push(bias)?;
        }
        options.gated = match self.up {
            Some(up) => {
                let stride = up.stride().unwrap_or(stride);
                call.push(up.strided(stride)).map(|()| true)?
            }
            None => call.push_partner(),
        };
        Ok((call, options))
    }
}

impl<'a, A: Op, X: Element> On<'a, A, &'a [X]> {
    /// Writes the results to `y`, which is never read.
    ///
    /// # Errors
    ///
    /// As [`On`] describes.
    #[inline]
    pub fn write<Y: Element>(self, y: &mut [Y]) -> Result<(), Error> {
        self.run::<X, Y>(Some(Operand::output("output", y))).map(drop)
    }

    /// Like [`write`](Self::write), for an output that is not yet initialised. Returns that output.
    ///
    /// # Errors
    ///
    /// Also if `y` has room for more than the results.
    pub fn write_uninit<Y: Element>(self, y: &mut [MaybeUninit<Y>]) -> Result<&mut [Y], Error> {
        // SAFETY: `run` writes each result to a place of its own, and counts them.
        unsafe { initialise(y, self.shape, |y| self.run::<X, Y>(Some(y))) }
    }

    /// Writes the results as i8 `codes`, with one of `scales` for each `block` columns of a row.
    ///
    /// A scale is the block's largest magnitude over 127, and a code is the f32 result over its scale,
    /// rounded to nearest with ties to even, within 0.501. If the scale would be below the least
    /// normal f32, it is 0. If the block has a NaN or an infinity, it is NaN. In both cases the codes are 0.
    ///
    /// The codes have the output's stride, and the scales are dense. For a scale per row, make the block a row.
    /// This is not ggml's Q8_0 layout.
    ///
    /// ```
    /// use actkern::{Activation, Relu};
    ///
    /// let (mut codes, mut scales) = ([0; 4], [0.0; 2]);
    /// Relu.on(&[254.0_f32, 5.0, -1.0, -2.0]).quantize(&mut codes, &mut scales, 2)?;
    /// assert_eq!((codes, scales), ([127, 2, 0, 0], [2.0, 0.0]));
    /// # Ok::<(), actkern::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`On`] describes, and unless a row is whole blocks and there is exactly a scale for each.
    pub fn quantize(self, codes: &mut [i8], scales: &mut [f32], block: usize) -> Result<(), Error> {
        let (op, isa) = (self.op, self.isa);
        let (call, options) = self.check(Some(Operand::output("codes", codes)))?;
        let work = Work::for_call::<A, X, f32, _>(&op, options, &call, isa)?;
        quantize(work, call, scales, block, isa)
    }
}

impl<'a, A: Op, X: Element> On<'a, A, &'a mut [X]> {
    /// Writes the results over `x`, or over the gates.
    ///
    /// # Errors
    ///
    /// As [`On`] describes, and if the shape's two strides differ.
    pub fn write_in_place(self) -> Result<(), Error> {
        self.run::<X, X>(None).map(drop)
    }
}
