//! An op's default variants, which a formula that calls the op needs too.

use super::kinds::{DType, Tier};
use super::lanes::Lanes;
use super::selector::{Level, Selector, closest, select};
use crate::source::Text;

/// The word in the key of the variants for gated forms that round their product to a 16-bit type.
pub const GATED: &str = "gated";

pub struct Variants {
    pub listed: Vec<(Selector, Vec<Text>)>,
    /// Stands in where none is listed.
    pub unnamed: Text,
    /// The op's `max_ulp`.
    pub bounds: Vec<(Selector, f32)>,
}

impl Variants {
    /// Those under the closest key that the level can run.
    fn runnable(&self, dtype: DType, tier: Tier, level: Level) -> Option<Vec<&Text>> {
        let listed = select(&self.listed, &Selector::of(dtype, tier, "", level))?.iter();
        let runnable = listed.filter(|variant| level.has(Lanes::of(&variant.value, dtype)));
        Some(Vec::from_iter(runnable)).filter(|runnable| !runnable.is_empty())
    }

    /// Never empty. Dispatch prefers the first.
    pub fn defaults(&self, dtype: DType, tier: Tier, level: impl Into<Level>) -> Vec<&Text> {
        let level = level.into();
        let own = self.runnable(dtype, tier, level);
        own.or_else(|| self.runnable(DType::F32, tier, level)).unwrap_or(vec![&self.unnamed])
    }

    /// Those for a gated form whose result has this 16-bit type, if it does not take f32's.
    pub fn for_gated(&self, dtype: DType, level: Level) -> Option<Vec<&Text>> {
        let gated = self.listed.iter().filter(|(key, _)| key.variant == GATED);
        let (_, listed) = closest(gated, &Selector::of(dtype, Tier::Accurate, GATED, level))?;
        Some(listed.iter().collect())
    }

    /// The first variant for this type that has these lanes, in any tier.
    pub fn in_lanes(&self, dtype: DType, lanes: Lanes) -> Option<&Text> {
        let own = self.listed.iter().filter(|(key, _)| key.dtype == dtype);
        own.flat_map(|(_, listed)| listed).find(|variant| Lanes::of(&variant.value, dtype) == lanes)
    }

    /// Whether a key names this ISA.
    pub fn single_out(&self, dtype: DType, tier: Tier, level: Level) -> bool {
        closest(&self.listed, &Selector::of(dtype, tier, "", level))
            .is_some_and(|(key, _)| key.isa.is_some())
    }

    pub fn accurate_f32(&self, has_fma: bool) -> &Text {
        self.defaults(DType::F32, Tier::Accurate, has_fma)[0]
    }

    /// Whether `dtype` has variants of its own, rather than those of f32.
    pub fn lists(&self, dtype: DType) -> bool {
        self.listed.iter().any(|(key, _)| key.dtype == dtype && key.variant.is_empty())
    }

    /// An op that lists no variants takes its callees', so a bound is all that its fast tier needs.
    pub fn has_fast_tier(&self, dtype: DType) -> bool {
        let is_fast = |key: &Selector| (key.dtype, key.tier) == (dtype, Tier::Fast);
        self.listed.iter().any(|(key, _)| is_fast(key))
            || self.listed.is_empty() && self.bounds.iter().any(|(key, _)| is_fast(key))
    }

    /// Whether it has one on this ISA. Elsewhere the accurate kernels serve.
    pub fn has_fast_tier_on(&self, dtype: DType, level: Level) -> bool {
        self.runnable(dtype, Tier::Fast, level).is_some()
            || self.listed.is_empty()
                && select(&self.bounds, &Selector::of(dtype, Tier::Fast, "", level)).is_some()
    }

    /// The declared bound of the first default variant, in the accurate tier.
    pub fn default_bound(&self, dtype: DType, has_fma: bool) -> Option<f32> {
        let variant = &self.defaults(dtype, Tier::Accurate, has_fma)[0].value;
        select(&self.bounds, &Selector::of(dtype, Tier::Accurate, variant, has_fma)).copied()
    }
}
