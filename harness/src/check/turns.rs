//! A function's roots and poles, which a sample would miss.

use super::inputs::Bits;
use crate::floats::decode;

/// The most roots and poles that a sample takes, of a function that may have any number.
const MOST_TURNS: usize = 64;

/// The inputs at which the magnitude of `function` turns, starting from `xs`.
///
/// A root is a dip, whether or not the sign changes, and a pole is a peak. A formula cancels at both.
pub fn turning_points(bits: Bits, xs: &[u32], function: impl Fn(f64) -> f64) -> Vec<u32> {
    let size = |at: u32| function(decode(bits.dtype, bits.at(at))).abs();
    let mut places: Vec<u32> = xs.iter().map(|&x| bits.order(x)).collect();
    places.sort_unstable();
    places.dedup();
    let sizes: Vec<f64> = places.iter().map(|&at| size(at)).collect();

    let mut turns = Vec::new();
    for (places, sizes) in places.windows(3).zip(sizes.windows(3)) {
        for sign in [1.0, -1.0] {
            if sign * sizes[1] < sign * sizes[0] && sign * sizes[1] <= sign * sizes[2] {
                // The last bits of a flat function turn often, and are the least of its turns.
                let depth = (sizes[0] / sizes[1]).ln().abs();
                turns.push((depth, sign, places[0], places[2]));
            }
        }
    }
    turns.sort_by(|a, b| b.0.total_cmp(&a.0));
    let refined = |&(_, sign, mut low, mut high): &(f64, f64, u32, u32)| {
        while high - low > 2 {
            let third = (high - low) / 3;
            if sign * size(low + third) <= sign * size(high - third) {
                high -= third;
            } else {
                low += third;
            }
        }
        bits.at(low.midpoint(high))
    };
    turns.iter().take(MOST_TURNS).map(refined).collect()
}
