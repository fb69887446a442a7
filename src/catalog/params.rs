//! Which parameters half-precision arithmetic can take.

use crate::kernel::entry::Params;

/// Whether each parameter is exactly an f16.
#[inline]
pub(crate) fn are_exact_in_f16(params: &Params) -> bool {
    params.iter().all(|param| {
        let magnitude = param.abs();
        // Every f16 has at most 11 significant bits, and is a multiple of 2^-24.
        let steps = magnitude * 16_777_216.0;
        let is_multiple = steps >= 1024.0 || steps == steps as u16 as f32;
        param.is_infinite()
            || magnitude <= 65504.0 && param.to_bits().trailing_zeros() >= 13 && is_multiple
    })
}

#[cfg(all(test, feature = "half"))]
#[test]
fn exactly_the_values_of_f16_are_exact() {
    // Every f16 and every tie between two, each with its neighbours.
    for bits in
        (0..1 << 20).flat_map(|high: u32| [!0, 0, 1].map(|low| (high << 12).wrapping_add(low)))
    {
        let value = f32::from_bits(bits);
        let expected = half::f16::from_f32_const(value).to_f32_const() == value;
        assert_eq!(are_exact_in_f16(&[0.5, value, 0.0, 0.0]), expected, "{value:e}");
    }
}
