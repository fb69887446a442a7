//! An op's parameters, as the kernels for a dtype take them.

use crate::DType;
use crate::entry::Params;

#[inline(always)]
pub(crate) fn kernel_params(f16_params: bool, dtype: DType, params: Params) -> Params {
    match dtype {
        #[cfg(feature = "half")]
        DType::F16 if f16_params => {
            let [a, b, c, d] = params;
            [rounded_to_f16(a), rounded_to_f16(b), rounded_to_f16(c), rounded_to_f16(d)]
        }
        _ => {
            let _ = f16_params;
            params
        }
    }
}

/// A conversion there and back would cost more than a short call's kernel.
#[cfg(feature = "half")]
#[inline(always)]
fn rounded_to_f16(value: f32) -> f32 {
    #[cold]
    fn there_and_back(value: f32) -> f32 {
        half::f16::from_f32_const(value).to_f32_const()
    }

    const DROPPED: u32 = (1 << 13) - 1;
    if value == 0.0 || (6.2e-5..65504.0).contains(&value.abs()) {
        let bits = value.to_bits();
        f32::from_bits((bits + DROPPED / 2 + ((bits >> 13) & 1)) & !DROPPED)
    } else {
        there_and_back(value)
    }
}

#[cfg(all(test, feature = "half"))]
#[test]
fn parameters_round_as_f16_does() {
    // Every f16 and every tie between two, each with its neighbours.
    for bits in
        (0..1 << 20).flat_map(|high: u32| [!0, 0, 1].map(|low| (high << 12).wrapping_add(low)))
    {
        let value = f32::from_bits(bits);
        let expected = half::f16::from_f32_const(value).to_f32_const();
        assert_eq!(rounded_to_f16(value).to_bits(), expected.to_bits(), "{value:e}");
    }
}
