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

/// A variant sorts before those that it starts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "each field is a word of the key")]
pub struct Selector {
    pub dtype: DType,
    pub tier: Tier,
    /// A position among the ISAs.
    pub isa: Option<usize>,
    pub variant: String,
    pub unfused: bool,
}

impl Selector {
    pub(crate) fn of(dtype: DType, tier: Tier, variant: &str, level: impl Into<Level>) -> Self {
        let Level { isa, has_fma, .. } = level.into();
        Self { dtype, tier, isa, variant: variant.to_owned(), unfused: !has_fma }
    }

    pub(crate) fn read(key: &Text, isas: &[Isa], variants: &[&Text]) -> Result<Self> {
        check_snake_case(key, "a selector")?;
        let isas = Vec::from_iter(isas.iter().map(|isa| isa.name.clone()));
        let variants = Vec::from_iter(variants.iter().map(|variant| variant.value.as_str()));
        Self::parse(&key.value, &isas, &variants).ok_or_else(|| {
            let first = key.value.split('_').next().unwrap_or_default();
            Error::unknown(&key.span, "dtype", first, DType::ALL.map(DType::name))
        })
    }

    /// A word that starts one of the op's `variants` means that variant, even if an ISA has its name.
    pub fn parse(key: &str, isas: &[String], variants: &[&str]) -> Option<Self> {
        let mut words: Vec<&str> = key.split('_').collect();
        let dtype = DType::named(words.remove(0))?;
        let unfused = words.pop_if(|word| *word == "unfused").is_some();
        let (tier, variant) = match words.split_first() {
            Some((&"fast", rest)) => (Tier::Fast, rest),
            _ => (Tier::Accurate, &words[..]),
        };
        let starts_variant =
            |word: &str| variants.iter().any(|own| own.split('_').next() == Some(word));
        let isa_word = variant.first().copied().filter(|word| !starts_variant(word));
        let isa = isas.iter().position(|isa| isa_word == Some(isa));
        let variant = variant[usize::from(isa.is_some())..].join("_");
        Some(Self { dtype, tier, isa, variant, unfused })
    }

    /// The text that [`parse`](Self::parse) reads.
    pub fn key(&self, isas: &[String]) -> String {
        let start = format!("{}{}", self.dtype.name(), self.tier.suffix());
        let isa = self.isa.map_or("", |isa| &isas[isa]);
        let words = [&*start, isa, &self.variant, if self.unfused { "unfused" } else { "" }];
        Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join("_")
    }

    /// The key that covers this most closely.
    pub fn closest<'a>(&self, keys: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        keys.into_iter().filter(|key| key.covers(self)).max_by_key(|key| key.closeness())
    }

    fn closeness(&self) -> impl Ord + use<> {
        (self.isa, self.variant.len(), self.unfused)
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
    covering.max_by_key(|(key, _)| key.closeness())
}

/// That entry's value.
pub fn select<'a, T>(entries: &'a [(Selector, T)], wanted: &Selector) -> Option<&'a T> {
    closest(entries, wanted).map(|(_, value)| value)
}
