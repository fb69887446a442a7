//! The closed sets that classify a kernel.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DType {
    #[default]
    F32,
    F16,
    Bf16,
    /// Only the `y` of an op that writes codes has it.
    I8,
}

impl DType {
    /// The float types.
    pub const ALL: [Self; 3] = [Self::F32, Self::F16, Self::Bf16];

    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::I8 => "i8",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.name() == name)
    }

    /// The Rust type that holds its bits.
    pub fn storage(self) -> &'static str {
        if self.is_half() { "u16" } else { self.name() }
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::I8 => 1,
        }
    }

    /// Whether it is built only with the `half` feature.
    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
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

/// How a row op reduces a row to one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fold {
    Max,
    Sum,
}

impl Fold {
    /// The primitive that joins two values.
    pub fn primitive(self) -> &'static str {
        match self {
            Self::Max => "max",
            Self::Sum => "add",
        }
    }

    /// The fold of no values.
    pub fn neutral(self) -> f32 {
        match self {
            Self::Max => f32::NEG_INFINITY,
            Self::Sum => 0.0,
        }
    }
}

/// Kernels that compute the same thing, of which one dispatch table holds the picks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Family {
    /// The type of `x`.
    pub dtype: DType,
    /// A position in the op's forms.
    pub form: usize,
    pub tier: Tier,
}
