//! An op's usual variants, which a formula that calls the op needs too.

use super::kinds::{DType, Tier};
use super::selector::{Selector, select};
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
    pub fn usual(&self, dtype: DType, tier: Tier, fused: bool) -> &[Text] {
        let listed = |dtype| select(&self.listed, &Selector::of(dtype, tier, "", fused));
        let listed = listed(dtype).or_else(|| listed(DType::F32));
        listed.map_or(std::slice::from_ref(&self.unnamed), Vec::as_slice)
    }

    pub fn accurate_f32(&self, fused: bool) -> &Text {
        &self.usual(DType::F32, Tier::Accurate, fused)[0]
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

    /// The declared bound of the first usual variant, in the accurate tier.
    pub fn usual_bound(&self, dtype: DType, fused: bool) -> Option<f32> {
        let variant = &self.usual(dtype, Tier::Accurate, fused)[0].value;
        select(&self.bounds, &Selector::of(dtype, Tier::Accurate, variant, fused)).copied()
    }
}
