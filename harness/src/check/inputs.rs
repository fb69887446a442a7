//! Sets of inputs, as bit patterns of a dtype.

use actkern::DType;

use crate::floats::{Format, decode, encode};
use crate::random::Random;

/// The bits of one element of each input. A plain kernel ignores `second`.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub x: u32,
    pub second: u32,
}

/// Where the bits of a dtype are.
#[derive(Clone, Copy)]
pub struct Bits {
    pub dtype: DType,
    pub sign: u32,
    pub infinity: u32,
}

impl Bits {
    pub fn of(dtype: DType) -> Self {
        Self { dtype, sign: encode(dtype, -0.0), infinity: encode(dtype, f64::INFINITY) }
    }

    pub fn magnitude(self, bits: u32) -> u32 {
        bits & (self.sign - 1)
    }

    pub fn all(self) -> u32 {
        self.sign | (self.sign - 1)
    }

    /// A key that sorts patterns by value, with NaNs at both ends.
    pub fn order(self, bits: u32) -> u32 {
        if bits & self.sign == 0 { bits | self.sign } else { !bits & self.all() }
    }

    /// The pattern that has this key in [`order`](Self::order).
    pub fn at(self, key: u32) -> u32 {
        if key & self.sign == 0 { !key & self.all() } else { self.magnitude(key) }
    }

    /// The value and its bits, for a message.
    pub fn show(self, bits: u32) -> String {
        format!("{:e} ({bits:#x})", decode(self.dtype, bits) as f32)
    }

    /// Zeros, subnormals, the largest values, infinities, and quiet and signalling NaNs.
    pub fn specials(self) -> Vec<u32> {
        let normal = encode(self.dtype, Format::of(self.dtype).min_normal);
        let (one, infinity) = (encode(self.dtype, 1.0), self.infinity);
        let finite = [0, 1, normal - 1, normal, one, infinity - 1];
        let others = [infinity, infinity + 1, infinity | (normal / 2), self.sign - 1];
        finite.into_iter().chain(others).flat_map(|bits| [bits, bits | self.sign]).collect()
    }

    /// The patterns within `steps` of `value` and of its negative.
    pub fn around(self, value: f64, steps: u32) -> impl Iterator<Item = u32> {
        let centre = self.magnitude(encode(self.dtype, value));
        (centre.saturating_sub(steps)..=(centre + steps).min(self.infinity))
            .flat_map(move |bits| [bits, bits | self.sign])
    }

    /// One pattern from each of `count` equal parts of all patterns. `count` is a power of two.
    pub fn spread(self, count: u32, random: &mut Random) -> Vec<u32> {
        let part = self.all() / count + 1;
        (0..count).map(|index| index * part + random.bits() % part).collect()
    }

    /// Values of the sizes at which activations bend, saturate and underflow.
    pub fn dense(self, count: u32, random: &mut Random) -> Vec<u32> {
        let limits = [0.125, 1.0, 2.0, 4.0, 8.0, 20.0, 20.0, 120.0].into_iter().cycle();
        limits.take(count as usize).map(|limit| encode(self.dtype, random.within(limit))).collect()
    }

    /// Every pattern of a 16-bit type; for f32, `count` patterns that are half spread, half dense.
    pub fn cover(self, count: u32, random: &mut Random) -> Vec<u32> {
        if self.dtype.size() == 2 {
            return (0..=self.all()).collect();
        }
        [self.spread(count / 2, random), self.dense(count / 2, random)].concat()
    }

    /// Sorts `xs` by value and gives each a second input.
    ///
    /// Most of those are ordinary for long runs, so that whole blocks can take a shortcut.
    pub fn sorted_pairs(
        self,
        mut xs: Vec<u32>,
        has_second: bool,
        random: &mut Random,
    ) -> Vec<Input> {
        xs.sort_unstable_by_key(|&bits| self.order(bits));
        let ordinary: Vec<u32> = (0..256).map(|_| encode(self.dtype, random.within(4.0))).collect();
        let (specials, run) = (self.specials(), xs.len().div_ceil(32));
        let mut second = |index: usize| match (index / run % 4, random.index(4)) {
            (3, 0) => random.pick(&specials),
            (3, 1) => random.bits() & self.all(),
            _ => random.pick(&ordinary),
        };
        let pair = |(index, x)| Input { x, second: if has_second { second(index) } else { 0 } };
        xs.into_iter().enumerate().map(pair).collect()
    }
}
