//! The keys of `variants` and `max_ulp`: `<dtype>[_fast][_<variant>][_unfused]`.

use super::kinds::{DType, Tier};
use super::names::check_snake_case;
use crate::error::{Error, Result};
use crate::source::Text;

#[derive(Clone)]
pub struct Selector {
    pub dtype: DType,
    pub tier: Tier,
    pub variant: String,
    pub unfused: bool,
}

impl Selector {
    pub fn of(dtype: DType, tier: Tier, variant: &str, fused: bool) -> Self {
        Self { dtype, tier, variant: variant.to_owned(), unfused: !fused }
    }

    pub fn read(key: &Text) -> Result<Self> {
        check_snake_case(key, "a selector")?;
        let mut words: Vec<&str> = key.value.split('_').collect();
        let first = words.remove(0);
        let dtype =
            DType::ALL.into_iter().find(|dtype| dtype.name() == first).ok_or_else(|| {
                Error::unknown(&key.span, "dtype", first, DType::ALL.map(DType::name))
            })?;
        let unfused = words.pop_if(|word| *word == "unfused").is_some();
        let (tier, variant) = match words.split_first() {
            Some((&"fast", rest)) => (Tier::Fast, rest),
            _ => (Tier::Accurate, &words[..]),
        };
        if tier == Tier::Fast && dtype != DType::F32 {
            return Err(Error::at(&key.span, "only f32 has a fast tier")
                .hint("16-bit types have one bound, below 1 ULP"));
        }
        Ok(Self { dtype, tier, variant: variant.join("_"), unfused })
    }

    /// Whether `variant` starts with this key's words.
    pub fn starts(&self, variant: &str) -> bool {
        self.variant.is_empty()
            || variant
                .strip_prefix(&self.variant)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    }

    /// Whether this key applies to the kernels that `wanted` describes.
    fn covers(&self, wanted: &Self) -> bool {
        (self.dtype, self.tier) == (wanted.dtype, wanted.tier)
            && self.starts(&wanted.variant)
            && (wanted.unfused || !self.unfused)
    }
}

/// The entry whose key covers `wanted` most closely.
pub fn select<'a, T>(entries: &'a [(Selector, T)], wanted: &Selector) -> Option<&'a T> {
    let covering = entries.iter().filter(|(key, _)| key.covers(wanted));
    covering.max_by_key(|(key, _)| (key.variant.len(), key.unfused)).map(|(_, value)| value)
}
