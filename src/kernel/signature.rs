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
    /// Whether it is an output to which the kernel adds `x`. The op is then of those sums, as stored.
    pub is_residual: bool,
}

impl Stream {
    #[doc(hidden)]
    #[inline]
    pub const fn new(name: &'static str, dtype: DType, shape: Shape, is_output: bool) -> Self {
        Self { name, dtype, shape, is_output, is_residual: false }
    }

    #[doc(hidden)]
    pub const fn residual(dtype: DType) -> Self {
        Self { is_residual: true, ..Self::new("residual", dtype, Shape::Element, true) }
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

/// All of some streams but their names, at a byte each, so that one comparison checks a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key(u64);

impl Key {
    pub(crate) const EMPTY: Self = Self(0);

    #[inline(always)]
    pub(crate) const fn of(streams: &[Stream]) -> Self {
        let (mut key, mut at) = (Self::EMPTY, 0);
        while at < streams.len() {
            (key, at) = (key.with(at, streams[at]), at + 1);
        }
        key
    }

    /// The same, with this stream at a position below [`MOST_STREAMS`].
    #[inline(always)]
    pub(crate) const fn with(self, at: usize, stream: Stream) -> Self {
        let byte = 1 << 7
            | (stream.is_output as u64) << 6
            | (stream.shape as u64) << 3
            | stream.dtype as u64;
        Self(self.0 & !(0xff << (8 * at)) | byte << (8 * at))
    }

    #[inline(always)]
    pub(crate) const fn stream(self, at: usize) -> Stream {
        let byte = self.0 >> (8 * at);
        let dtype = match byte & 3 {
            0 => DType::F32,
            1 => DType::F16,
            2 => DType::Bf16,
            _ => DType::U8,
        };
        let shape = match byte >> 3 & 7 {
            0 => Shape::Element,
            1 => Shape::Column,
            2 => Shape::Row,
            3 => Shape::Even,
            _ => Shape::Odd,
        };
        Stream::new("", dtype, shape, byte >> 6 & 1 == 1)
    }

    /// Whether `y` is the only output.
    #[inline(always)]
    pub(crate) const fn has_one_output(self) -> bool {
        self.0 & 0x4040_4040_4040_4040 == 0x4000
    }

    /// The same once any pairs have been taken apart.
    #[inline(always)]
    pub(crate) fn unpaired(self) -> Self {
        let paired = (0..MOST_STREAMS)
            .filter(|&at| self.stream(0).is_paired() && self.stream(at).is_paired());
        paired
            .fold(self, |key, at| key.with(at, Stream { shape: Shape::Element, ..key.stream(at) }))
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

#[test]
fn a_key_gives_back_every_kind_of_stream() {
    for dtype in [DType::F32, DType::F16, DType::Bf16, DType::U8] {
        for shape in [Shape::Element, Shape::Column, Shape::Row, Shape::Even, Shape::Odd] {
            let [input, output] =
                [false, true].map(|is_output| Stream::new("", dtype, shape, is_output));
            let key = Key::of(&[output; MOST_STREAMS]).with(6, input);
            assert_eq!([5, 6, 7].map(|at| key.stream(at)), [output, input, output]);
        }
    }
}
