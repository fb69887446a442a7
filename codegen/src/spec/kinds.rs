//! The closed sets that classify a kernel.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DType {
    #[default]
    F32,
    F16,
    Bf16,
}

impl DType {
    pub const ALL: [Self; 3] = [Self::F32, Self::F16, Self::Bf16];

    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
        }
    }

    /// The Rust type that holds its bits.
    pub fn storage(self) -> &'static str {
        if self == Self::F32 { "f32" } else { "u16" }
    }

    pub fn bytes(self) -> u32 {
        if self == Self::F32 { 4 } else { 2 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    Accurate,
    Fast,
}

impl Tier {
    pub fn suffix(self) -> &'static str {
        if self == Self::Fast { "_fast" } else { "" }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    #[serde(skip)]
    Plain,
    /// The op itself has two inputs.
    #[serde(skip)]
    Binary,
    Gated,
    Bias,
}

impl Form {
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Plain | Self::Binary => "",
            Self::Gated => "_gated",
            Self::Bias => "_bias",
        }
    }

    pub fn has_second_input(self) -> bool {
        self != Self::Plain
    }

    /// Whether the op's input or result is an f32 even in a 16-bit kernel.
    pub fn is_fused(self) -> bool {
        matches!(self, Self::Gated | Self::Bias)
    }
}

/// Kernels that compute the same thing, of which one dispatch table holds the picks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Family {
    pub dtype: DType,
    pub form: Form,
    pub tier: Tier,
}

impl Family {
    /// The start of its kernels' names.
    pub fn name(self, op: &str) -> String {
        format!("{}_{op}{}{}", self.dtype.name(), self.form.suffix(), self.tier.suffix())
    }

    /// The type whose variants and bounds apply.
    pub fn arithmetic_dtype(self) -> DType {
        if self.form.is_fused() { DType::F32 } else { self.dtype }
    }
}
