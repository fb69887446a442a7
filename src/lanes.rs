//! The table read for ISAs that have no instruction for one.

use core::mem::transmute_copy;

/// Loads `table[i % N]` for each of the `LANES` indices `i`.
///
/// # Safety
///
/// `I` and `V` must be vectors of 32-bit lanes, for which any bits are valid.
#[inline(always)]
pub unsafe fn lookup_lanes<const LANES: usize, const N: usize, I, V>(
    table: &[u32; N],
    indices: I,
) -> V {
    const { assert!(size_of::<I>() == 4 * LANES && size_of::<V>() == 4 * LANES) };
    // SAFETY: the sizes match, and the caller vouches that `I` is plain bits.
    let mut lanes: [u32; LANES] = unsafe { transmute_copy(&indices) };
    for lane in &mut lanes {
        *lane = table[*lane as usize % N];
    }
    // SAFETY: likewise for `V`.
    unsafe { transmute_copy(&lanes) }
}
