//! Floating-point arithmetic from its definition, in f64, and what a probe may expect of it.

use actkern::{DType, KernelInfo};

use crate::operands::widen;

#[derive(Clone, Copy, Debug)]
pub enum Expected {
    /// These bits. In a 16-bit kernel, a NaN stands for any.
    Exactly(f32),
    /// The same, but a NaN always stands for any.
    Value(f32),
    /// Like `Value`, with either sign of a zero.
    Unsigned(f32),
    /// Like `Value`, with ties of the narrowing going away from zero.
    TiesAway(f32),
    /// Within this share of the value.
    Near(f32, f32),
    /// These bits of a 16-bit lane, whatever they mean.
    Bits(u16),
    /// The operands are outside the contract.
    Free,
}

impl Expected {
    /// Whether a kernel of `dtype` may give the result with these bits.
    pub fn allows(self, dtype: DType, result: u32) -> bool {
        let found = widen(dtype, result);
        let (value, to_whole): (f32, fn(f64) -> f64) = match self {
            Self::Free => return true,
            Self::Near(value, share) => return (found - value).abs() <= (share * value).abs(),
            Self::Bits(bits) => return result == u32::from(bits),
            Self::Exactly(value) if dtype == DType::F32 => {
                return value.to_bits() == found.to_bits();
            }
            Self::Exactly(value) | Self::Value(value) | Self::Unsigned(value) => {
                (value, f64::round_ties_even)
            }
            Self::TiesAway(value) => (value, f64::round),
        };
        let value = round(dtype, value.into(), to_whole);
        value.to_bits() == found.to_bits()
            || (value.is_nan() && found.is_nan())
            || (matches!(self, Self::Unsigned(_)) && value == found)
    }
}

fn pow2(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `exact` in the format of `dtype`. `to_whole` rounds it once it is counted in last places.
pub fn round(dtype: DType, exact: f64, to_whole: fn(f64) -> f64) -> f32 {
    let (fraction_bits, top_exponent) = match dtype {
        DType::F16 => (10, 15),
        DType::Bf16 => (7, 127),
        _ => (23, 127),
    };
    let exponent = (exact.abs().to_bits() >> 52) as i32 - 1023;
    let last_place = pow2(exponent.max(1 - top_exponent) - fraction_bits);
    let rounded = to_whole(exact / last_place) * last_place;
    (if rounded.abs() >= pow2(top_exponent + 1) { rounded * f64::INFINITY } else { rounded }) as f32
}

#[derive(Clone, Copy)]
pub struct Machine {
    /// The type that it computes in.
    pub arithmetic: DType,
    pub promises_fma: bool,
    storage: DType,
    fuses: bool,
    flushes_subnormals: bool,
}

impl Machine {
    /// The machines that `kernel` may behave like.
    pub fn all_for(kernel: &KernelInfo) -> Vec<Self> {
        let (isa, promises_fma) = (kernel.isa().name(), kernel.isa().has_fma());
        let plain = Self {
            arithmetic: if isa.ends_with("fp16") || kernel.variant() == "native" {
                DType::F16
            } else {
                DType::F32
            },
            promises_fma,
            storage: kernel.dtype(),
            fuses: promises_fma,
            flushes_subnormals: false,
        };
        match isa {
            // It divides in the VFP unit, which does not flush, and leaves subnormal inputs to scalar code.
            "neon" | "neonfma" if cfg!(target_arch = "arm") => {
                let scalar = Self { promises_fma: false, fuses: false, ..plain };
                vec![Self { flushes_subnormals: true, ..plain }, plain, scalar]
            }
            "wasmrelaxedsimd" => vec![plain, Self { fuses: true, ..plain }],
            _ => vec![plain],
        }
    }

    /// An operand as the arithmetic sees it.
    pub fn read(self, a: f32) -> f64 {
        self.flushed(a.into())
    }

    fn flushed(self, value: f64) -> f64 {
        let is_lost = self.flushes_subnormals && value.abs() < f32::MIN_POSITIVE.into();
        if is_lost { 0.0_f64.copysign(value) } else { value }
    }

    // f64 has over twice the digits, so rounding one operation there first changes nothing.
    pub fn round(self, exact: f64) -> f32 {
        round(self.arithmetic, self.flushed(exact), f64::round_ties_even)
    }

    pub fn add(self, a: f32, b: f32) -> f32 {
        self.round(self.read(a) + self.read(b))
    }

    pub fn mul(self, a: f32, b: f32) -> f32 {
        self.round(self.read(a) * self.read(b))
    }

    pub fn div(self, a: f32, b: f32) -> f32 {
        self.round(self.read(a) / self.read(b))
    }

    pub fn sqrt(self, a: f32) -> f32 {
        self.round(self.read(a).sqrt())
    }

    pub fn fma(self, a: f32, b: f32, c: f32) -> f32 {
        if !self.fuses {
            return self.add(self.mul(a, b), c);
        }
        let (product, addend) = (self.read(a) * self.read(b), self.read(c));
        let sum = product + addend;
        let taken = sum - product;
        let lost = (product - (sum - taken)) + (addend - taken);
        // An inexact sum moves to its odd neighbour, so that it cannot pass for a tie.
        self.round(match sum.to_bits() & 1 {
            0 if lost > 0.0 => sum.next_up(),
            0 if lost < 0.0 => sum.next_down(),
            _ => sum,
        })
    }

    pub fn extreme(self, choose: fn(f32, f32) -> f32, a: f32, b: f32) -> Expected {
        match (a.is_nan(), b.is_nan()) {
            (_, true) => Expected::Value(b),
            (true, _) => Expected::Free,
            _ => Expected::Unsigned(choose(self.read(a) as f32, self.read(b) as f32)),
        }
    }

    pub fn by_sign(self, sign: f32, negative: f32, other: f32) -> Expected {
        // Widening need not keep the sign of a NaN.
        if sign.is_nan() && self.storage != self.arithmetic {
            return Expected::Free;
        }
        Expected::Exactly(if sign.is_sign_negative() { negative } else { other })
    }

    pub fn estimated_reciprocal(self, a: f32) -> Expected {
        let (share, normal) = (pow2(-9), pow2(-14)..pow2(14));
        let is_power_of_two = a.to_bits() << 9 == 0;
        match normal.contains(&a.abs().into()) {
            true if !is_power_of_two => Expected::Near(1.0 / a, share as f32),
            is_normal if is_normal || a == 0.0 || !a.is_finite() => {
                Expected::Value(self.div(1.0, a))
            }
            _ => Expected::Free,
        }
    }

    pub fn fraction(self, a: f32) -> Expected {
        let (wide, floor) = (self.read(a), self.read(a).floor());
        let nearest = (wide - floor) as f32;
        match wide.abs() {
            size if size.is_infinite() => Expected::Unsigned(0.0),
            size if size > pow2(22) => Expected::Free,
            _ if f64::from(nearest) + floor > wide => Expected::Value(nearest.next_down()),
            _ => Expected::Unsigned(nearest),
        }
    }

    pub fn scale_floor(self, a: f32, z: f32) -> Expected {
        if z.is_nan() || !(pow2(-20)..pow2(20)).contains(&a.abs().into()) {
            return Expected::Free;
        }
        Expected::Value(
            self.round(f64::from(a) * pow2(self.read(z).floor().clamp(-300.0, 300.0) as i32)),
        )
    }

    pub fn scale(self, a: f32, n: f32) -> Expected {
        if n == n.round_ties_even() && (-254.0..=-151.0).contains(&n) && a.abs() < 2.0 {
            return Expected::Value(0.0_f32.copysign(a));
        }
        if n != n.round_ties_even() || !(-252.0..=254.0).contains(&n) {
            return Expected::Free;
        }
        let halfway = (f64::from(a) * pow2(n as i32 >> 1)).abs();
        if a != 0.0 && !(pow2(-126)..pow2(128)).contains(&halfway) {
            return Expected::Free;
        }
        Expected::Value(self.round(self.read(a) * pow2(n as i32)))
    }
}
