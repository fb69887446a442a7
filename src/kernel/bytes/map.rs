//! What a byte kernel reads besides its input.

use super::ramp::Ramp;

/// A function from bytes to bytes, in the form that each kind of byte kernel takes.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct ByteMap {
    /// The result for each byte. Assembly relies on its coming first.
    pub table: [u8; 256],
    /// Each entry XOR the one 16 before it in the same quarter of the table, for byte shuffles.
    pub differences: [u8; 256],
    /// For arithmetic kernels. It need not agree with the table until it has been fitted.
    pub ramp: Ramp,
}

impl ByteMap {
    /// The map of `table`, whose codes keep their order as `i8` when XORed with `to_signed`.
    pub fn new(table: &[u8; 256], to_signed: i8) -> Self {
        let difference = |at: usize| table[at] ^ if at % 64 < 16 { 0 } else { table[at - 16] };
        let differences = core::array::from_fn(difference);
        Self { table: *table, differences, ramp: Ramp::clamping(table, to_signed) }
    }
}
