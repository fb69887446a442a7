//! Seeded random numbers that are the same on every platform and in every release.

/// The SplitMix64 generator. Checked-in checksums depend on its exact output.
pub struct Random(u64);

impl Random {
    /// The sequence for `seed`.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// Any 32 bits.
    pub fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed >> 32) as u32
    }

    /// An index into something of `len` items.
    pub fn index(&mut self, len: usize) -> usize {
        ((u64::from(self.bits()) * len as u64) >> 32) as usize
    }

    /// One of `items`.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())]
    }

    /// A value from `-limit` to `limit`, uniformly.
    pub fn within(&mut self, limit: f64) -> f64 {
        f64::from(self.bits().cast_signed()) / -f64::from(i32::MIN) * limit
    }
}
