//! The signatures that the judge knows element by element.

use actkern::{DType, KernelInfo, Shape};

/// What an element-wise kernel of one type does with its second input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// It has none.
    Plain,
    /// `op(x) * second`.
    Gated,
    /// `op(x + second)`.
    Bias,
    /// `op(x, second)`.
    Binary,
}

impl Form {
    /// The form of `kernel`, unless that works on rows, on bytes, or on more streams or types.
    pub fn of(kernel: &KernelInfo) -> Option<Self> {
        let signature = kernel.signature();
        let is_one_float =
            |stream: &actkern::Stream| stream.dtype == kernel.dtype() && stream.dtype != DType::U8;
        if kernel.facts().family.is_row_op || !signature.streams.iter().all(is_one_float) {
            return None;
        }
        match (signature.form, &signature.streams[2..]) {
            ("", []) => Some(Self::Plain),
            ("", [second]) if second.shape == Shape::Element => Some(Self::Binary),
            ("gated", [_]) => Some(Self::Gated),
            ("bias", [_]) => Some(Self::Bias),
            _ => None,
        }
    }
}
