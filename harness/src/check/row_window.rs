//! The exact results of rows near a given one, which a budget lets a row op give in place of its own.

use crate::floats::Format;
use actkern::DType;

/// For each output, the least and the greatest that each value takes as every value of `x` moves by `ulps` of f32.
///
/// It tries only moves that raise some columns and lower the rest: all together, and then by each bit of the
/// column's number, so that any two go opposite ways at some time. The true range is at least as wide.
pub fn ranges(x: &[f64], ulps: f64, exact: impl Fn(&[f64]) -> Vec<Vec<f64>>) -> Vec<Vec<[f64; 2]>> {
    let alone = |values: Vec<f64>| Vec::from_iter(values.into_iter().map(|value| [value; 2]));
    let mut ranges = Vec::from_iter(exact(x).into_iter().map(alone));
    let radius = |x: f64| {
        if x == 0.0 || !x.is_finite() { 0.0 } else { ulps * Format::of(DType::F32).ulp(x) }
    };
    for bit in 0..=x.len().next_power_of_two().ilog2() {
        for side in [0, 1] {
            let moved = x.iter().enumerate().map(|(col, &x)| {
                if (col >> bit) & 1 == side { x + radius(x) } else { x - radius(x) }
            });
            let results = exact(&Vec::from_iter(moved));
            for (range, &value) in ranges.iter_mut().flatten().zip(results.iter().flatten()) {
                *range = [range[0].min(value), range[1].max(value)];
            }
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_takes_both_moves_and_a_sum_takes_all() {
        let ulp = f64::from(f32::EPSILON);
        let exact = |x: &[f64]| vec![vec![x[0] - x[2]], vec![x.iter().sum()]];
        let expected = [[[-4.0 * ulp, 4.0 * ulp]], [[3.0 - 6.0 * ulp, 3.0 + 6.0 * ulp]]];
        assert_eq!(ranges(&[1.0; 3], 2.0, exact), expected);
    }
}
