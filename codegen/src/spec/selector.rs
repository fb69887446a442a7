//! The keys of `variants` and `max_ulp`: `<dtype>[_fast][_<isa>][_<variant>][_unfused]`.

use super::isa::Isa;
use super::kinds::{DType, Tier};
use super::names::check_snake_case;
use crate::error::{Error, Result};
use crate::source::Text;

/// The ISA that a selector is read for, or any one that does or does not have FMA.
#[derive(Clone, Copy)]
pub struct Level {
    pub isa: Option<usize>,
    pub has_fma: bool,
}

impl From<bool> for Level {
    fn from(has_fma: bool) -> Self {
        Self { isa: None, has_fma }
    }
}

impl From<&Isa> for Level {
    fn from(isa: &Isa) -> Self {
        Self { isa: Some(isa.level), has_fma: isa.has_fma }
    }
}

#[derive(Clone)]
pub struct Selector {
    pub dtype: DType,
    pub tier: Tier,
    pub isa: Option<usize>,
    pub variant: String,
    pub unfused: bool,
}

impl Selector {
    pub fn of(dtype: DType, tier: Tier, variant: &str, level: impl Into<Level>) -> Self {
        let Level { isa, has_fma } = level.into();
        Self { dtype, tier, isa, variant: variant.to_owned(), unfused: !has_fma }
    }

    /// A word that starts one of the op's `variants` means that variant, even if an ISA has its name.
    pub fn read(key: &Text, isas: &[Isa], variants: &[&Text]) -> Result<Self> {
        check_snake_case(key, "a selector")?;
        let mut words: Vec<&str> = key.value.split('_').collect();
        let first = words.remove(0);
        let unknown = || Error::unknown(&key.span, "dtype", first, DType::ALL.map(DType::name));
        let dtype = DType::named(first).ok_or_else(unknown)?;
        let unfused = words.pop_if(|word| *word == "unfused").is_some();
        let (tier, variant) = match words.split_first() {
            Some((&"fast", rest)) => (Tier::Fast, rest),
            _ => (Tier::Accurate, &words[..]),
        };
        if tier == Tier::Fast && dtype != DType::F32 {
            return Err(Error::at(&key.span, "only f32 has a fast tier")
                .hint("16-bit types have one bound, below 1 ULP"));
        }
        let starts_variant =
            |word: &str| variants.iter().any(|own| own.value.split('_').next() == Some(word));
        let isa_word = variant.first().copied().filter(|word| !starts_variant(word));
        let isa = isas.iter().position(|isa| isa_word == Some(&isa.name));
        let variant = variant[usize::from(isa.is_some())..].join("_");
        Ok(Self { dtype, tier, isa, variant, unfused })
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
            && (self.isa.is_none() || self.isa == wanted.isa)
            && self.starts(&wanted.variant)
            && (wanted.unfused || !self.unfused)
    }
}

/// The entry whose key covers `wanted` most closely.
pub fn select<'a, T>(entries: &'a [(Selector, T)], wanted: &Selector) -> Option<&'a T> {
    let covering = entries.iter().filter(|(key, _)| key.covers(wanted));
    covering
        .max_by_key(|(key, _)| (key.isa, key.variant.len(), key.unfused))
        .map(|(_, value)| value)
}
