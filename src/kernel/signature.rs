//! What a kernel reads and writes.

use super::element::DType;

/// The most streams of one kernel.
pub const MOST_STREAMS: usize = 8;

/// How many values a stream has in a call over rows and columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// One for each element.
    Element,
    /// One for each column, which every row shares.
    Column,
    /// One for each row.
    Row,
    /// A pair for each element, of which it is the first.
    Even,
    /// A pair for each element, of which it is the second.
    Odd,
}

impl Shape {
    /// The values in memory for each column of a row.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn width(self) -> usize {
        match self {
            Self::Row => 0,
            Self::Element | Self::Column => 1,
            Self::Even | Self::Odd => 2,
        }
    }
}

/// How a row op reduces a row to one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fold {
    /// The largest value.
    Max,
    /// The sum of the values.
    Sum,
}

/// One input or output of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Stream {
    /// `x`, `y`, or the name that the op or the form gives it, such as `up`.
    pub name: &'static str,
    /// The type of its values.
    pub dtype: DType,
    /// How many values it has.
    pub shape: Shape,
    /// Whether the kernel writes it.
    pub is_output: bool,
}

impl Stream {
    #[doc(hidden)]
    #[inline]
    pub const fn new(name: &'static str, dtype: DType, shape: Shape, is_output: bool) -> Self {
        Self { name, dtype, shape, is_output }
    }

    /// The bytes from one column to the next.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn step(&self) -> usize {
        self.shape.width() * self.dtype.size()
    }

    #[inline(always)]
    pub(crate) const fn is_paired(&self) -> bool {
        self.shape.width() == 2
    }
}

/// All of some streams but their names, in a form that one comparison checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key(u64);

impl Key {
    #[inline(always)]
    pub(crate) const fn of(mut streams: &[Stream]) -> Self {
        let mut key = 0;
        while let [stream, rest @ ..] = streams {
            let kind = (stream.is_output as u64) << 6 | (stream.shape as u64) << 3;
            (key, streams) = (key << 8 | 1 << 7 | kind | stream.dtype as u64, rest);
        }
        Self(key)
    }

    pub(crate) const fn is(self, other: Self) -> bool {
        self.0 == other.0
    }
}

/// What a kernel reads, writes and reduces. [`KernelInfo::signature`](crate::KernelInfo::signature) gives it.
///
/// ```
/// use actkern::Shape;
///
/// let fused = actkern::kernels().find(|kernel| kernel.name().starts_with("f32_gelu_bias")).unwrap();
/// let streams = fused.signature().streams.iter().map(|stream| (stream.name, stream.shape));
/// assert!(streams.eq([("x", Shape::Element), ("y", Shape::Element), ("bias", Shape::Column)]));
/// ```
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// The words that follow the op in the kernel's name, such as `gated`. For the op alone it is empty.
    pub form: &'static str,
    /// `x`, `y`, and then any others.
    pub streams: &'static [Stream],
    /// The names of the parameters.
    pub scalars: &'static [&'static str],
    /// The reductions of each row. Only a row op has any.
    pub folds: &'static [Fold],
}

impl Signature {
    #[doc(hidden)]
    pub const fn new(
        form: &'static str,
        streams: &'static [Stream],
        scalars: &'static [&'static str],
        folds: &'static [Fold],
    ) -> Self {
        assert!(2 <= streams.len() && streams.len() <= MOST_STREAMS);
        Self { form, streams, scalars, folds }
    }
}
