//! The distributions that inputs are drawn from.

use actkern_harness::aligned::Aligned;
use actkern_harness::random::Random;
use clap::ValueEnum;

use crate::case::{Case, Type, Value};

/// Elements after an input, for XNNPACK, which reads past its end.
pub const SLACK: usize = 128;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Input {
    /// Uniform in [-5, 5]
    Uniform,
    /// Standard normal, with 1% uniform in [-100, 100]
    Outliers,
    /// Uniform, with 1% infinite
    SomeInf,
    /// Infinities of both signs
    AllInf,
    /// Uniform, with 1% NaN
    SomeNan,
    /// NaN throughout
    AllNan,
    /// Subnormal throughout
    Subnormal,
}

impl Input {
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Outliers => "outliers",
            Self::SomeInf => "1% inf",
            Self::AllInf => "all inf",
            Self::SomeNan => "1% NaN",
            Self::AllNan => "all NaN",
            Self::Subnormal => "subnormal",
        }
    }

    /// `len` values, the same on every run, and then [`SLACK`] more. The logarithms get magnitudes.
    pub fn values<T: Value>(self, case: Case, len: usize) -> Aligned<T> {
        let (mut random, is_logarithm) = (Random::new(1), matches!(case.op, "log" | "log1p"));
        let mut values = Aligned::in_page_quarter(len + SLACK, 1);
        values.fill_with(|| {
            let x = self.draw(case.dtype, &mut random);
            T::from_input(if is_logarithm { x.abs() } else { x })
        });
        values
    }

    fn draw(self, dtype: Type, random: &mut Random) -> f64 {
        let (unit, is_rare) = (random.within(1.0), random.index(100) == 0);
        match (self, is_rare) {
            (Self::Outliers, true) => 100.0 * unit,
            (Self::Outliers, false) => normal(random),
            (Self::SomeInf, true) | (Self::AllInf, _) => f64::INFINITY.copysign(unit),
            (Self::SomeNan, true) | (Self::AllNan, _) => f64::NAN,
            (Self::Subnormal, _) if dtype == Type::F16 => unit * half::f16::MIN_POSITIVE.to_f64(),
            (Self::Subnormal, _) => unit * f64::from(f32::MIN_POSITIVE),
            _ => 5.0 * unit,
        }
    }
}

/// Marsaglia's polar method.
fn normal(random: &mut Random) -> f64 {
    loop {
        let (u, v) = (random.within(1.0), random.within(1.0));
        let square = u * u + v * v;
        if square > 0.0 && square < 1.0 {
            return u * (-2.0 * square.ln() / square).sqrt();
        }
    }
}
