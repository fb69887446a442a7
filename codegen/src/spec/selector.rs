//! The keys of `variants` and `max_ulp`: `<dtype>[_fast][_<isa>][_<variant>][_unfused]`.

use super::backend::Backend;
use super::isa::Isa;
use super::kinds::{DType, Tier};
use super::lanes::Lanes;
use super::names::check_snake_case;
use crate::error::{Error, Result};
use crate::source::Text;

/// The ISA that a selector is read for, or any one that does or does not have FMA.
#[derive(Clone, Copy)]
pub struct Level {
    pub isa: Option<usize>,
    pub has_fma: bool,
    has_i16: bool,
    has_f16: bool,
}

impl Level {
    pub fn has(self, lanes: Lanes) -> bool {
        match lanes {
            Lanes::F32 => true,
            Lanes::I16 => self.has_i16,
            Lanes::F16 => self.has_f16,
        }
    }

    /// The same level, for a kernel that cannot use 16-bit lanes.
    pub fn widening(self) -> Self {
        Self { has_i16: false, has_f16: false, ..self }
    }
}

impl From<bool> for Level {
    fn from(has_fma: bool) -> Self {
        Self { isa: None, has_fma, has_i16: false, has_f16: false }
    }
}

impl From<&Isa> for Level {
    fn from(isa: &Isa) -> Self {
        Self {
            isa: Some(isa.level),
            has_fma: isa.has_fma,
            has_i16: !isa.lanes16.is_empty(),
            has_f16: isa.backends.iter().chain(&isa.lanes16).any(Backend::computes_in_f16),
        }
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
        let Level { isa, has_fma, .. } = level.into();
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
pub fn closest<'a, T>(
    entries: impl IntoIterator<Item = &'a (Selector, T)>,
    wanted: &Selector,
) -> Option<&'a (Selector, T)> {
    let covering = entries.into_iter().filter(|(key, _)| key.covers(wanted));
    covering.max_by_key(|(key, _)| (key.isa, key.variant.len(), key.unfused))
}

/// That entry's value.
pub fn select<'a, T>(entries: &'a [(Selector, T)], wanted: &Selector) -> Option<&'a T> {
    closest(entries, wanted).map(|(_, value)| value)
}
