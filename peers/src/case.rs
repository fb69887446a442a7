//! What is computed, and what the exact results are.

use std::fmt;

use actkern::__private::{CATALOG, OpInfo};
use actkern::DType;
use actkern_harness::floats::{Float, Format};
use half::{bf16, f16};

const F32_OPS: &str = "relu relu6 leaky_relu clamp hard_sigmoid hard_swish exp expm1 elu sigmoid log_sigmoid \
                       silu swish quick_gelu tanh gelu gelu_tanh erf softplus mish log log1p softmax";
const BF16_OPS: &str = "relu relu6 leaky_relu clamp hard_sigmoid hard_swish exp elu sigmoid log_sigmoid \
                        silu swish quick_gelu tanh gelu gelu_tanh softplus mish log softmax";
const F16_OPS: &str =
    "relu leaky_relu clamp hard_swish exp elu sigmoid silu tanh gelu gelu_tanh softmax";

/// The u8 table holds the sigmoid of codes that span [-5, 5].
pub const TABLE_INPUT: Quantisation = Quantisation { zero_point: 128, scale: 10.0 / 256.0 };
pub const TABLE_OUTPUT: Quantisation = Quantisation { zero_point: 0, scale: 1.0 / 256.0 };

/// Laid out as XNNPACK takes it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Quantisation {
    pub zero_point: i32,
    pub scale: f32,
}

impl Quantisation {
    fn code(self, value: f64) -> f64 {
        (value / f64::from(self.scale) + f64::from(self.zero_point)).clamp(0.0, 255.0)
    }
}

/// The unrounded code that the u8 table holds for `code`.
pub fn exact_entry(code: u8) -> f64 {
    let x = f64::from(i32::from(code) - TABLE_INPUT.zero_point) * f64::from(TABLE_INPUT.scale);
    TABLE_OUTPUT.code(1.0 / (1.0 + (-x).exp()))
}

/// The u8 table, for the peers that are given one.
pub fn table() -> [u8; 256] {
    std::array::from_fn(|code| exact_entry(code as u8).round_ties_even() as u8)
}

/// The length of softmax's rows in a buffer of `len` elements.
pub fn softmax_cols(len: usize) -> usize {
    if len.is_multiple_of(crate::CACHED) { crate::CACHED } else { len }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    F32,
    F16,
    Bf16,
    U8,
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::U8 => "u8",
        }
    }
}

/// An op, at its default parameters, on one element type.
#[derive(Clone, Copy, PartialEq)]
pub struct Case {
    pub dtype: Type,
    pub op: &'static str,
}

impl Case {
    pub fn all() -> Vec<Self> {
        let lists = [
            (Type::F32, F32_OPS),
            (Type::F16, F16_OPS),
            (Type::Bf16, BF16_OPS),
            (Type::U8, "table"),
        ];
        lists.into_iter().flat_map(|(dtype, ops)| Self::list(dtype, ops)).collect()
    }

    /// The cases for ops that are separated by spaces.
    pub fn list(dtype: Type, ops: &'static str) -> impl Iterator<Item = Self> {
        ops.split_whitespace().map(move |op| Self { dtype, op })
    }

    /// The definition of an element-wise op on floats.
    pub fn info(self) -> Option<&'static OpInfo> {
        CATALOG.op(self.op).filter(|_| self.op != "softmax" && self.dtype != Type::U8)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.dtype.name(), self.op)
    }
}

/// An element type.
pub trait Value: Copy + Default + 'static {
    /// A larger distance from `exact` means that another function was computed.
    fn tolerance(exact: f64) -> f64;
    fn from_input(x: f64) -> Self;
    fn exact(case: Case, x: &[Self]) -> Vec<f64>;
    /// The distance from `exact`, where anything beyond the type's range counts as its end.
    fn distance(self, exact: f64) -> f64;
    /// The unit of error at `exact`, unless that is subnormal, which some peers flush.
    fn ulp(exact: f64) -> Option<f64>;
}

macro_rules! float {
    ($type:ty, $dtype:expr, $tolerance:expr) => {
        impl Value for $type {
            fn tolerance(exact: f64) -> f64 {
                $tolerance * exact.abs().max(1.0).min(Format::of($dtype).max)
            }

            fn from_input(x: f64) -> Self {
                Self::narrow(x as f32)
            }

            fn exact(case: Case, x: &[Self]) -> Vec<f64> {
                let Some(op) = case.info() else {
                    return x.chunks(softmax_cols(x.len())).flat_map(exact_softmax).collect();
                };
                let params = op.example;
                x.iter().map(|x| op.exact(x.to_double(), 0.0, &params)).collect()
            }

            fn distance(self, exact: f64) -> f64 {
                let (y, max) = (self.to_double(), Format::of($dtype).max);
                match (y.is_nan(), exact.is_nan()) {
                    (true, true) => 0.0,
                    (false, false) => (y.clamp(-max, max) - exact.clamp(-max, max)).abs(),
                    _ => f64::INFINITY,
                }
            }

            fn ulp(exact: f64) -> Option<f64> {
                let format = Format::of($dtype);
                (exact.abs() >= format.min_normal).then(|| format.ulp(exact))
            }
        }
    };
}

float!(f32, DType::F32, 1e-3);
float!(f16, DType::F16, 2e-2);
float!(bf16, DType::Bf16, 2e-2);

pub fn exact_softmax<T: Float>(row: &[T]) -> Vec<f64> {
    let max = row.iter().map(|x| x.widen()).fold(f32::NEG_INFINITY, f32::max);
    let powers: Vec<f64> = row.iter().map(|x| f64::from(x.widen() - max).exp()).collect();
    let sum: f64 = powers.iter().sum();
    powers.into_iter().map(|power| power / sum).collect()
}

impl Value for u8 {
    fn tolerance(_: f64) -> f64 {
        1.0
    }

    fn from_input(x: f64) -> Self {
        TABLE_INPUT.code(x).round() as u8
    }

    fn exact(_: Case, x: &[Self]) -> Vec<f64> {
        x.iter().copied().map(exact_entry).collect()
    }

    fn distance(self, exact: f64) -> f64 {
        (f64::from(self) - exact).abs()
    }

    fn ulp(_: f64) -> Option<f64> {
        Some(1.0)
    }
}
