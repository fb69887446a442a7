//! Which inputs a sweep visits.
//!
//! A *rank* numbers the bit patterns of a dtype in the order of their values, with NaNs at both ends.

use std::ops::RangeInclusive;
use std::str::FromStr;

use actkern::DType;
use actkern_harness::floats;
use anyhow::{Context, Error, ensure};

use crate::hex;

/// `A..B`, with both ends included. -0 is below 0.
#[derive(Clone, Copy, Debug)]
pub struct Interval(pub f32, pub f32);

impl FromStr for Interval {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (low, high) = text.split_once("..").context("a range is A..B, such as -1..1")?;
        // In `0...5` the odd dot could belong to either end.
        ensure!(!high.starts_with('.'), "a range has two dots, as in 0..0.5");
        let (low, high) = (hex::parse(low)?, hex::parse(high.strip_prefix('=').unwrap_or(high))?);
        ensure!(low.total_cmp(&high).is_le(), "the range ends before it starts");
        Ok(Self(low, high))
    }
}

/// The ranks of one dtype.
#[derive(Clone, Copy)]
pub struct Ranks(pub DType);

impl Ranks {
    #[inline]
    fn last(self) -> u32 {
        u32::MAX >> (32 - 8 * self.0.size())
    }

    #[inline]
    pub fn bits(self, rank: u32) -> u32 {
        let sign = self.last() / 2 + 1;
        rank ^ if rank >= sign { sign } else { self.last() }
    }

    pub fn value(self, rank: u32) -> f32 {
        floats::decode(self.0, self.bits(rank)) as f32
    }

    fn nearest(self, value: f32) -> u32 {
        let (bits, sign) = (floats::encode(self.0, value.into()), self.last() / 2 + 1);
        bits ^ if bits >= sign { self.last() } else { sign }
    }

    fn within(self, Interval(low, high): Interval) -> RangeInclusive<u32> {
        let (first, last) = (self.nearest(low), self.nearest(high));
        first + u32::from(self.value(first) < low)..=last - u32::from(self.value(last) > high)
    }
}

/// `count` ranks from `first`, a stride apart.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: u32,
    pub count: u64,
}

pub struct Inputs {
    pub ranks: Ranks,
    pub stride: u32,
    /// The ranks that were asked for, whether or not they are in the op's domain.
    pub span: RangeInclusive<u32>,
    pub runs: Vec<Run>,
}

impl Inputs {
    /// The inputs in `range` that are NaN or in the op's `domain`.
    ///
    /// Only f32 takes a stride. Its sample also has the special values and the `landmarks`.
    pub fn new(
        dtype: DType,
        range: Option<Interval>,
        stride: u32,
        domain: [f32; 2],
        landmarks: &[f32],
    ) -> Self {
        let ranks = Ranks(dtype);
        let stride = if dtype == DType::F32 { stride } else { 1 };
        let span = range.map_or(0..=ranks.last(), |range| ranks.within(range));
        let numbers = ranks.within(Interval(f32::NEG_INFINITY, f32::INFINITY));
        let [low, high] = domain;
        let domain =
            Interval(if low == 0.0 { -0.0 } else { low }, if high == 0.0 { 0.0 } else { high });

        let special =
            [0.0, f32::from_bits(1), f32::MIN_POSITIVE, f32::MAX, f32::INFINITY].into_iter();
        let extras = special.flat_map(|x| [-x, x]).chain(landmarks.iter().copied());
        let mut extras: Vec<u32> = extras.map(|x| ranks.nearest(x)).collect();
        extras.sort_unstable();
        extras.dedup();

        let mut runs = Vec::new();
        for part in
            [0..=numbers.start() - 1, ranks.within(domain), numbers.end() + 1..=ranks.last()]
        {
            let (first, last) = (*part.start().max(span.start()), *part.end().min(span.end()));
            if first <= last {
                runs.push(Run { first, count: u64::from((last - first) / stride) + 1 });
                let missed = |rank: &&u32| {
                    (first..=last).contains(rank) && !(*rank - first).is_multiple_of(stride)
                };
                runs.extend(extras.iter().filter(missed).map(|&first| Run { first, count: 1 }));
            }
        }
        Self { ranks, stride, span, runs }
    }

    pub fn count(&self) -> u64 {
        self.runs.iter().map(|run| run.count).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVERYWHERE: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

    fn count(dtype: DType, range: Option<&str>, domain: [f32; 2]) -> u64 {
        Inputs::new(dtype, range.map(|text| text.parse().unwrap()), 1, domain, &[]).count()
    }

    #[test]
    fn a_full_sweep_has_every_bit_pattern() {
        assert_eq!(count(DType::F32, None, EVERYWHERE), 1 << 32);
        let mut bits: Vec<u32> = (0..=0xffff).map(|rank| Ranks(DType::F16).bits(rank)).collect();
        bits.sort_unstable();
        assert!(bits.into_iter().eq(0..=0xffff));
    }

    #[test]
    fn a_range_has_both_ends_and_nothing_beyond() {
        assert_eq!(count(DType::F32, Some("-0x1.154244p+4..-0"), EVERYWHERE), 0x418a_a122 + 1);
        assert_eq!(count(DType::F32, Some("-0..0"), EVERYWHERE), 2);
        assert_eq!(count(DType::F16, Some("1.0001..1.9999"), EVERYWHERE), 1023);
        assert_eq!(count(DType::F16, Some("1e5..1e6"), EVERYWHERE), 0);
    }

    #[test]
    fn a_domain_keeps_both_zeros_and_every_nan() {
        assert_eq!(count(DType::F16, None, [f32::NEG_INFINITY, 0.0]), 0x8000 + 1 + 1023);
    }

    #[test]
    fn a_sample_has_the_special_values_and_the_landmarks() {
        let inputs = Inputs::new(DType::F32, None, 1_000_003, EVERYWHERE, &[1.25]);
        let firsts: Vec<u32> = inputs.runs.iter().map(|run| inputs.ranks.bits(run.first)).collect();
        for value in [1.25, -0.0, 0.0, f32::INFINITY, f32::NEG_INFINITY] {
            assert!(firsts.contains(&f32::to_bits(value)), "{value}");
        }
    }
}
