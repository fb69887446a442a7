//! The crate's error type.

use core::fmt;

use crate::cpu::isa::Isa;

/// Why a request was refused. Nothing has been written when a call returns one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// No kernel in this build has the name.
    #[non_exhaustive]
    UnknownKernel {
        #[doc(hidden)]
        name: Name,
    },
    /// No ISA has the name.
    #[non_exhaustive]
    UnknownIsa {
        #[doc(hidden)]
        name: Name,
    },
    /// No activation with default parameters has the name.
    #[non_exhaustive]
    UnknownActivation {
        #[doc(hidden)]
        name: Name,
        /// The names that there are.
        known: &'static [&'static str],
    },
    /// This CPU, or its operating system, does not run the ISA.
    UnsupportedIsa(Isa),
    /// The named kernel is for another op, element type or form.
    #[non_exhaustive]
    WrongKernel {
        /// The kernel's name.
        kernel: &'static str,
        /// What the call needs in its place.
        needed: &'static str,
    },
    /// A kernel was asked for by name alone, but its op has parameters with no default.
    #[non_exhaustive]
    NoDefaults {
        /// The op's name.
        op: &'static str,
    },
    /// The op means nothing at these parameters: one is NaN, or its documentation rules it out.
    #[non_exhaustive]
    InvalidParameters {
        /// The op's name.
        op: &'static str,
    },
    /// The op has no kernel for the streams of a call: one is missing, unknown, or of another type.
    #[non_exhaustive]
    NoSuchForm {
        /// The op's name.
        op: &'static str,
        /// The first stream that does not fit.
        stream: &'static str,
    },
    /// An option that a call takes once was given twice.
    #[non_exhaustive]
    RepeatedOption {
        /// The option's name, such as `mask`.
        option: &'static str,
    },
    /// An option means nothing with this value, or in this call.
    #[non_exhaustive]
    InvalidOption {
        /// The option's name, such as `window`.
        option: &'static str,
        /// What it needs.
        needs: &'static str,
    },
    /// Under a causal mask, the last query's position is beyond the last key's.
    #[non_exhaustive]
    TooFewKeys {
        /// The position of the first query.
        position: usize,
        /// The rows in one head.
        queries: usize,
        /// The elements in one row.
        keys: usize,
    },
    /// A shape has no columns or no channels, but its buffer has elements.
    ZeroCols,
    /// A stride is below the number of columns, so rows would overlap.
    #[non_exhaustive]
    StrideTooSmall {
        /// Which buffer, such as `input`.
        buffer: &'static str,
        /// Its stride.
        stride: usize,
        /// The columns of a row.
        cols: usize,
    },
    /// A call in place was given two different strides.
    #[non_exhaustive]
    UnequalStrides {
        /// The input stride.
        input: usize,
        /// The output stride.
        output: usize,
    },
    /// A buffer ends before its shape does.
    #[non_exhaustive]
    BufferTooShort {
        /// Which buffer, such as `input`.
        buffer: &'static str,
        /// Its length in elements.
        len: usize,
        /// The length that the shape needs.
        needed: usize,
    },
    /// A shape spans more elements than `usize` can count.
    ShapeOverflow,
    /// A quantisation scale is not positive, finite and normal.
    #[non_exhaustive]
    InvalidScale {
        /// `input` or `output`.
        side: &'static str,
        /// The scale.
        scale: f32,
    },
    /// A zero point is not a value of the code's type.
    #[non_exhaustive]
    InvalidZeroPoint {
        /// `input` or `output`.
        side: &'static str,
        /// The zero point.
        zero_point: i32,
        /// The lowest code.
        min: i32,
        /// The highest code.
        max: i32,
    },
    /// An output range's minimum is not below its maximum.
    #[non_exhaustive]
    EmptyOutputRange {
        /// The minimum.
        min: i32,
        /// The maximum.
        max: i32,
    },
    /// The named arithmetic kernel does not give all 256 results of a quantised function.
    #[non_exhaustive]
    InexactKernel {
        /// The kernel's name.
        kernel: &'static str,
    },
    /// A buffer does not end with a whole row, or with a whole tensor of a batch.
    #[non_exhaustive]
    PartialRow {
        /// Its length in elements.
        len: usize,
        /// The columns of a row, or the elements of a tensor.
        cols: usize,
    },
    /// A buffer does not divide evenly among the rows that a stream with a value for each implies.
    #[non_exhaustive]
    UnevenRows {
        /// Its length in elements.
        len: usize,
        /// The number of rows.
        rows: usize,
    },
    /// A buffer's length is not the one that the other arguments call for.
    #[non_exhaustive]
    WrongLength {
        /// Which buffer, such as `output`.
        buffer: &'static str,
        /// Its length in elements.
        len: usize,
        /// The length that it must have.
        needed: usize,
    },
    /// There is neither one slope for each channel nor a single one.
    #[non_exhaustive]
    SlopeCount {
        /// The number of slopes.
        slopes: usize,
        /// The channel count.
        channels: usize,
    },
    /// The rows are not a whole number of heads.
    #[non_exhaustive]
    PartialHead {
        /// The rows of the input.
        rows: usize,
        /// The rows in one head.
        queries: usize,
    },
    /// A mask has neither one row, nor a row for each query, nor one for each row of the input.
    #[non_exhaustive]
    MaskShape {
        /// The mask's length in elements.
        len: usize,
        /// The rows of the input.
        rows: usize,
        /// The columns of a row.
        cols: usize,
    },
    /// A blocked layout's block is not 4, 8 or 16.
    #[non_exhaustive]
    UnsupportedBlock {
        /// The channels per block.
        block: usize,
    },
}

/// The message of an error about an ISA. Dispatch shows only these, and the others would link
/// the formatting of floats into every program.
pub(crate) struct AboutIsa<'a>(pub &'a Error);

impl fmt::Display for AboutIsa<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Error::UnknownIsa { name } => {
                write!(f, "no ISA is named `{name}`; this target has")?;
                Isa::all()
                    .filter(|isa| isa.is_for_this_target())
                    .try_for_each(|isa| write!(f, " `{isa}`"))
            }
            Error::UnsupportedIsa(isa) => write!(f, "this CPU does not run `{isa}`"),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownKernel { name } => write!(
                f,
                "this build has no kernel named `{name}`; the `sweep` feature builds all that the specs list"
            ),
            Self::UnknownIsa { .. } | Self::UnsupportedIsa(_) => AboutIsa(self).fmt(f),
            Self::UnknownActivation { name, known } => {
                write!(f, "no activation with default parameters is named `{name}`; there are")?;
                known.iter().try_for_each(|known| write!(f, " `{known}`"))
            }
            Self::InvalidOption { option, needs } => write!(f, "`{option}` needs {needs}"),
            Self::TooFewKeys { position, queries, keys } => write!(
                f,
                "{queries} causal queries from position {position} reach past the {keys} keys of a row; \
                 if the rows hold several heads, state `queries`"
            ),
            Self::WrongKernel { kernel, needed } => {
                write!(f, "`{kernel}` does not fit: the call needs a kernel for {needed}")
            }
            Self::NoDefaults { op } => write!(
                f,
                "`{op}` has parameters with no default; give them through the op's `kernel_named`"
            ),
            Self::InvalidParameters { op } => {
                write!(f, "`{op}` is not defined at these parameters; see its documentation")
            }
            Self::NoSuchForm { op, stream } => write!(
                f,
                "`{op}` has no kernel for this call: `{stream}` is missing, unknown or of another type; \
                 its documentation lists its signatures"
            ),
            Self::RepeatedOption { option } => {
                write!(f, "`{option}` was given twice; combine the two into one")
            }
            Self::PartialHead { rows, queries } => {
                write!(f, "{rows} rows are not a whole number of heads of {queries} queries")
            }
            Self::ZeroCols => f.write_str("the shape has no columns or channels"),
            Self::StrideTooSmall { buffer, stride, cols } => {
                write!(f, "the {buffer} stride is {stride}, below the {cols} columns of a row")
            }
            Self::UnequalStrides { input, output } => write!(
                f,
                "a call in place needs equal strides, but they are {input} in and {output} out"
            ),
            Self::BufferTooShort { buffer, len, needed } => {
                write!(f, "the {buffer} has {len} elements but its shape needs {needed}")
            }
            Self::ShapeOverflow => f.write_str("the size of the shape overflows `usize`"),
            Self::InvalidScale { side, scale } => {
                write!(f, "the {side} scale is {scale:?}, but must be positive, finite and normal")
            }
            Self::InvalidZeroPoint { side, zero_point, min, max } => {
                write!(f, "the {side} zero point is {zero_point}, outside the codes {min} to {max}")
            }
            Self::EmptyOutputRange { min, max } => {
                write!(f, "the output minimum {min} is not below the maximum {max}")
            }
            Self::InexactKernel { kernel } => {
                write!(f, "`{kernel}` does not give all 256 results; a `u8_lut` kernel always does")
            }
            Self::PartialRow { len, cols } => {
                write!(f, "{len} elements are not a whole number of rows or tensors of {cols}")
            }
            Self::UnevenRows { len, rows } => {
                write!(f, "{len} elements do not divide into {rows} rows, one for each value given")
            }
            Self::WrongLength { buffer, len, needed } => {
                write!(f, "the {buffer} has {len} elements but must have {needed}")
            }
            Self::SlopeCount { slopes, channels } => {
                write!(f, "there are {slopes} slopes for {channels} channels")
            }
            Self::MaskShape { len, rows, cols } => write!(
                f,
                "a mask of {len} elements does not fit {rows} rows of {cols}: it needs one row, a row \
                 for each, or a row for each query as `queries` states them"
            ),
            Self::UnsupportedBlock { block } => {
                write!(f, "a block has 4, 8 or 16 channels, not {block}")
            }
        }
    }
}

impl core::error::Error for Error {}

impl core::str::FromStr for Isa {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::all().find(|isa| isa.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::UnknownIsa { name: Name::new(name) })
    }
}

/// The start of a caller's string, kept without allocating.
#[derive(Clone, PartialEq)]
pub struct Name {
    bytes: [u8; 62],
    len: u8,
}

impl Name {
    fn as_str(&self) -> &str {
        core::str::from_utf8(&self.bytes[..usize::from(self.len)]).unwrap_or_default()
    }

    pub(crate) fn new(text: &str) -> Self {
        let mut bytes = [0; 62];
        let len = text.floor_char_boundary(bytes.len());
        bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
        Self { bytes, len: len as u8 }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
