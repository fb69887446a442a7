//! Conversion between the float types.

use super::elementwise::Work;
use crate::call::checked::Call;
use crate::call::composed::conversion;
use crate::call::operand::Operand;
use crate::kernel::element::Element;

/// Writes each value of `x` to `y`, in the type of `y`.
///
/// It rounds to nearest with ties to even, keeps subnormals, and turns a NaN into a NaN.
///
/// ```
/// # #[cfg(feature = "half")] {
/// let mut y = [half::bf16::ZERO; 2];
/// actkern::convert(&[1.00390625_f32, -3.0], &mut y);
/// assert_eq!(y.map(half::bf16::to_f32), [1.0, -3.0]);
/// # }
/// ```
///
/// # Panics
///
/// If the lengths differ, before any write.
#[inline]
#[track_caller]
pub fn convert<X: Element, Y: Element>(x: &[X], y: &mut [Y]) {
    let table = const { conversion(X::DTYPE, Y::DTYPE).expect("identity's spec lists every pair") };
    let call = Call::<2>::of_slices(Operand::input("input", x), Some(Operand::output("output", y)));
    Work::light(table.pick()).run_fused(call);
}
