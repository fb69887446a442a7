//! What kernels that fold their results to one number need besides their ISA's arithmetic.

use core::mem::transmute_copy;

use crate::entry::{In, Out};

/// A vector that is negative in one lane for each of the `count` elements of a partial load.
///
/// A masked load fills the first lanes. [`load_up_to`](crate::tail::load_up_to) instead fills two
/// pieces, of which the second starts by repeating the end of the first.
///
/// # Safety
///
/// `V` must be a vector of 32-bit lanes, for which any bits are valid.
#[inline(always)]
pub unsafe fn live_lanes<const LANES: usize, V>(count: usize, is_masked: bool) -> V {
    const { assert!(size_of::<V>() == 4 * LANES) };
    let by_count: &[[i32; LANES]; LANES] =
        if is_masked { &const { live_by_count(true) } } else { &const { live_by_count(false) } };
    // SAFETY: the sizes match, and the caller vouches that any bits are valid.
    unsafe { transmute_copy(&by_count[count % LANES]) }
}

const fn live_by_count<const LANES: usize>(is_masked: bool) -> [[i32; LANES]; LANES] {
    let mut by_count = [[0; LANES]; LANES];
    let mut count = 1;
    while count < LANES {
        let piece = 1 << count.ilog2();
        let mut element = 0;
        while element < count {
            let repeats = if is_masked || element < piece { 0 } else { 2 * piece - count };
            by_count[count][element + repeats] = -1;
            element += 1;
        }
        count += 1;
    }
    by_count
}

/// Exchanges the lanes that are `distance` apart, which is a power of two below `LANES`.
///
/// # Safety
///
/// As for [`live_lanes`].
#[inline(always)]
pub unsafe fn swap_lanes<const LANES: usize, V>(vector: V, distance: usize) -> V {
    const { assert!(size_of::<V>() == 4 * LANES) };
    // SAFETY: the sizes match, and the caller vouches that `V` is plain bits.
    let lanes: [f32; LANES] = unsafe { transmute_copy(&vector) };
    let mut swapped = lanes;
    for (index, lane) in swapped.iter_mut().enumerate() {
        *lane = lanes[index ^ distance];
    }
    // SAFETY: likewise.
    unsafe { transmute_copy(&swapped) }
}

/// The folds that a spec can name.
#[derive(Clone, Copy)]
pub enum Fold {
    /// The largest result.
    Max,
    /// The sum of the results.
    Sum,
}

/// Folds a slice of any length with a `routine` that takes only whole vectors of `LANES`.
///
/// No padding is neutral for every formula, so each element past the last whole vector fills a
/// vector of its own, whose sum is exactly `LANES` times its result.
///
/// # Safety
///
/// As for [`Entry`](crate::entry::Entry), with `second` null if the routine has no such input, and
/// `y` null if it stores nothing. `T` and `LANES` must be the routine's.
#[inline(always)]
pub unsafe fn fold_padded<T: Copy, const LANES: usize>(
    fold: Fold,
    routine: impl Fn(usize, In, Out, In) -> f32,
    (len, x, y, second): (usize, In, Out, In),
) -> f32 {
    let whole = len - len % LANES;
    let mut total = f64::from(routine(whole, x, y, second));
    for at in whole..len {
        // SAFETY: the caller vouches for `len` elements of each input.
        let spread = |input: In| [unsafe { input.cast::<T>().add(at).read() }; LANES];
        let mut lanes = spread(x);
        let second_lanes = if second.is_null() { lanes } else { spread(second) };
        let in_place = (&raw mut lanes).cast();
        let result =
            f64::from(routine(LANES, in_place, in_place, (&raw const second_lanes).cast()));
        total = match fold {
            Fold::Max => total.max(result),
            Fold::Sum => total + result / LANES as f64,
        };
        if !y.is_null() {
            // SAFETY: the caller vouches for `len` elements of the output.
            unsafe { y.cast::<T>().add(at).write(lanes[0]) };
        }
    }
    total as f32
}
