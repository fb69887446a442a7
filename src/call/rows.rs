//! The shape of a matrix whose rows may be padded.

use crate::error::Error;

/// `rows` rows of `cols` elements, in an input and an output that each have their own stride.
///
/// A stride is the distance in elements from the start of one row to the start of the next. Calls
/// neither read nor write the padding between rows, and the last row needs none. A buffer may be
/// longer than its shape. A shape with no elements does nothing, but one with no columns is refused
/// for a buffer that has elements. The call that takes a shape checks it, before any write.
///
/// The slices span the padding, so do not make one from a strided view that does not own its gaps.
///
/// ```
/// use actkern::Rows;
///
/// let dense = Rows::new(49, 20);
/// let padded_input = dense.with_strides(32, 20);
/// assert_ne!(dense, padded_input);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) input_stride: usize,
    pub(crate) output_stride: usize,
}

impl Rows {
    /// Rows with no padding between them.
    pub const fn new(rows: usize, cols: usize) -> Self {
        Self { rows, cols, input_stride: cols, output_stride: cols }
    }

    /// The same rows at these strides. A call in place needs the two to be equal.
    #[must_use]
    pub const fn with_strides(self, input: usize, output: usize) -> Self {
        Self { input_stride: input, output_stride: output, ..self }
    }
}

impl Rows {
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn is_empty(&self) -> bool {
        self.rows == 0 || self.cols == 0
    }

    /// Succeeds only if the shape has as many elements as an output of `len`.
    pub(super) fn check_fills(&self, len: usize) -> Result<(), Error> {
        exact_len("output", len, self.rows.checked_mul(self.cols).ok_or(Error::ShapeOverflow)?)
    }

    /// Succeeds only if every row lies within `len` elements at `stride`. Errors name `buffer`.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn check(
        &self,
        buffer: &'static str,
        stride: usize,
        len: usize,
    ) -> Result<(), Error> {
        let Self { rows, cols, .. } = *self;
        if self.is_empty() {
            return if cols == 0 && len > 0 { Err(Error::ZeroCols) } else { Ok(()) };
        }
        if stride < cols {
            return Err(Error::StrideTooSmall { buffer, stride, cols });
        }
        let end = (rows - 1).checked_mul(stride).and_then(|start| start.checked_add(cols));
        let needed = end.ok_or(Error::ShapeOverflow)?;
        if len < needed { Err(Error::BufferTooShort { buffer, len, needed }) } else { Ok(()) }
    }
}

/// Which half of each row holds the gates, where one buffer holds both inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halves {
    /// The gates and then the ups, as in Llama.
    GateFirst,
    /// The ups and then the gates, as in PyTorch's `glu` and Stable Diffusion's GeGLU.
    UpFirst,
}

/// How the input holds a second stream, if it does.
#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    Alone,
    Halves(Halves),
    Pairs,
}

impl Packing {
    /// The input's values for each result.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn width(self) -> usize {
        if self == Self::Alone { 1 } else { 2 }
    }
}

/// How many rows of `cols` elements, or of an overflowing number, make up `len`.
#[inline]
pub(crate) fn whole_rows(len: usize, cols: Option<usize>) -> Result<usize, Error> {
    match cols.ok_or(Error::ShapeOverflow)? {
        _ if len == 0 => Ok(0),
        0 => Err(Error::ZeroCols),
        cols if cols == len => Ok(1),
        cols if len.is_multiple_of(cols) => Ok(len / cols),
        cols => Err(Error::PartialRow { len, cols }),
    }
}

#[cfg_attr(actkern_inline, inline(always))]
pub(crate) fn exact_len(buffer: &'static str, len: usize, needed: usize) -> Result<(), Error> {
    if len == needed { Ok(()) } else { Err(Error::WrongLength { buffer, len, needed }) }
}
