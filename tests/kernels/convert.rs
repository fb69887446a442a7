//! `convert`, between every two float types.

use actkern::convert;
use actkern_harness::check::Effort;
use actkern_harness::floats::{Float, Format};
use half::{bf16, f16};
use libtest_mimic::Trial;

use crate::failures::panic_message;
use crate::samples::{for_each_dtype, patterns, uniform, untouched};
use crate::settings::SETTINGS;

pub fn trials() -> Vec<Trial> {
    let unwinding = crate::trials![a_length_mismatch_panics_before_any_write];
    crate::trials![from_every_16_bit_value, from_f32_around_every_tie, at_every_short_length]
        .into_iter()
        .chain(unwinding.into_iter().map(|trial| trial.with_ignored_flag(!cfg!(panic = "unwind"))))
        .collect()
}

/// Compares with rounding in f64. A zero must keep its sign, and the neighbours their values.
fn check<X: Float, Y: Float>(x: &[X]) {
    let (mut y, format) = (untouched::<Y>(x.len() + 2), Format::of(Y::DTYPE));
    convert(x, &mut y[1..=x.len()]);
    assert_eq!(patterns(&[y[0], y[x.len() + 1]]), patterns(&untouched::<Y>(2)));
    for (x, y) in x.iter().zip(&y[1..]) {
        let (found, expected) = (y.to_double(), format.round(x.to_double()));
        assert!(
            if expected.is_nan() { found.is_nan() } else { found.to_bits() == expected.to_bits() },
            "{:#x} gives {found:e} in {}, not {expected:e}",
            x.pattern(),
            Y::DTYPE
        );
    }
}

fn check_into_each_type<X: Float>(x: &[X]) {
    check::<X, f32>(x);
    check::<X, f16>(x);
    check::<X, bf16>(x);
}

fn from_every_16_bit_value() {
    check_into_each_type(&(0..=u16::MAX).map(f16::from_bits).collect::<Vec<_>>());
    check_into_each_type(&(0..=u16::MAX).map(bf16::from_bits).collect::<Vec<_>>());
}

/// Every value and tie of both 16-bit types has 12 low bits of 0, so these include them, their
/// neighbours, the edges of overflow, and NaNs whose payload narrowing drops.
fn from_f32_around_every_tie() {
    let step = if SETTINGS.effort == Effort::Emulated { 61 } else { 1 };
    let highs = (0..1_u32 << 20).step_by(step).chain([0x7f800, 0xff800]);
    let bits = highs.flat_map(|high| [!0, 0, 1].map(|low| (high << 12).wrapping_add(low)));
    check_into_each_type(&bits.map(f32::from_bits).collect::<Vec<_>>());
}

fn at_every_short_length() {
    fn from<X: Float>(len: usize) {
        check_into_each_type(&uniform::<X>(1, len, 100.0));
    }
    (0..=130).for_each(|len| for_each_dtype!(from(len)));
}

fn a_length_mismatch_panics_before_any_write() {
    let mut y = [9.0_f32; 4];
    let message = panic_message(|| convert(&[f16::ONE; 3], &mut y));
    assert_eq!(message, "the input has 3 elements but the output has 4");
    assert_eq!(y, [9.0; 4]);
}
