//! An op's default variants, which a formula that calls the op needs too.

use super::kinds::{DType, Tier};
use super::selector::{Level, Selector, select};
use crate::source::Text;

pub struct Variants {
    pub listed: Vec<(Selector, Vec<Text>)>,
    /// Stands in where none is listed.
    pub unnamed: Text,
    /// The op's `max_ulp`.
    pub bounds: Vec<(Selector, f32)>,
}

impl Variants {
    /// Never empty. Dispatch prefers the first.
    pub fn defaults(&self, dtype: DType, tier: Tier, level: impl Into<Level>) -> &[Text] {
        let level = level.into();
        let listed = |dtype| select(&self.listed, &Selector::of(dtype, tier, "", level));
        let listed = listed(dtype).or_else(|| listed(DType::F32));
        listed.map_or(std::slice::from_ref(&self.unnamed), Vec::as_slice)
    }

    pub fn accurate_f32(&self, has_fma: bool) -> &Text {
        &self.defaults(DType::F32, Tier::Accurate, has_fma)[0]
    }

    /// Whether `dtype` has variants of its own, rather than those of f32.
    pub fn lists(&self, dtype: DType) -> bool {
        self.listed.iter().any(|(key, _)| key.dtype == dtype)
    }

    /// An op that lists no variants takes its callees', so a bound is all that its fast tier needs.
    pub fn has_fast_tier(&self) -> bool {
        self.listed.iter().any(|(key, _)| key.tier == Tier::Fast)
            || self.listed.is_empty() && self.bounds.iter().any(|(key, _)| key.tier == Tier::Fast)
    }

    /// Whether it has one on this ISA. Elsewhere the accurate kernels serve.
    pub fn has_fast_tier_on(&self, level: Level) -> bool {
        let wanted = Selector::of(DType::F32, Tier::Fast, "", level);
        select(&self.listed, &wanted).is_some()
            || self.listed.is_empty() && select(&self.bounds, &wanted).is_some()
    }

    /// The declared bound of the first default variant, in the accurate tier.
    pub fn default_bound(&self, dtype: DType, has_fma: bool) -> Option<f32> {
        let variant = &self.defaults(dtype, Tier::Accurate, has_fma)[0].value;
        select(&self.bounds, &Selector::of(dtype, Tier::Accurate, variant, has_fma)).copied()
    }
}
