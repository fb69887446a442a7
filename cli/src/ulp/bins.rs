//! Where along the inputs an error is charted.

use super::inputs::Inputs;

/// Equal slices of a sweep's ranks.
#[derive(Clone, Copy)]
pub struct Bins {
    first: u32,
    shift: u32,
}

impl Bins {
    /// Up to 2^17 bins, which for all of f32 is 256 to each power of two.
    pub fn new(inputs: &Inputs) -> Self {
        let width = inputs.span.end().saturating_sub(*inputs.span.start());
        Self { first: *inputs.span.start(), shift: (32 - width.leading_zeros()).saturating_sub(17) }
    }

    pub fn of(self, rank: u32) -> u32 {
        (rank - self.first) >> self.shift
    }

    pub fn start(self, bin: u32) -> u32 {
        self.first + (bin << self.shift)
    }
}
