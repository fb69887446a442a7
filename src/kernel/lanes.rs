//! Moves between lanes, which the compiler turns into each ISA's own instructions.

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

/// A vector that is negative in one lane for each of the `count` elements of a partial load.
///
/// A masked load fills the first lanes. [`load_up_to`](super::tail::load_up_to) instead fills two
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
    unsafe { transmute_copy(&by_count[(count - 1) % LANES]) }
}

const fn live_by_count<const LANES: usize>(is_masked: bool) -> [[i32; LANES]; LANES] {
    let mut by_count = [[0; LANES]; LANES];
    let mut count = 1;
    while count <= LANES {
        let piece = 1 << count.ilog2();
        let mut element = 0;
        while element < count {
            let repeats = if is_masked || element < piece { 0 } else { 2 * piece - count };
            by_count[count - 1][element + repeats] = -1;
            element += 1;
        }
        count += 1;
    }
    by_count
}

/// A vector that is negative in its last `count` lanes, which are fewer than `LANES`.
///
/// # Safety
///
/// As for [`live_lanes`].
#[inline(always)]
pub unsafe fn last_lanes<const LANES: usize, V>(count: usize) -> V {
    const { assert!(size_of::<V>() == 4 * LANES) };
    let step: &[[i32; LANES]; 2] = &const { [[0; LANES], [-1; LANES]] };
    // SAFETY: a vector from there on is within `step`, and the caller vouches that any bits are valid.
    unsafe { step.as_ptr().cast::<i32>().add(count % LANES).cast::<V>().read_unaligned() }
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

/// The bits of the nearest f16, for a 16-bit lane.
#[cfg(feature = "half")]
#[inline]
pub const fn f16_bits(value: f32) -> i16 {
    half::f16::from_f32_const(value).to_bits().cast_signed()
}

/// The bits of the nearest bf16.
#[cfg(feature = "half")]
#[inline]
pub const fn bf16_bits(value: f32) -> i16 {
    half::bf16::from_f32_const(value).to_bits().cast_signed()
}

/// A word with `lane` in both halves, so that assembly loads it as it would an f32.
#[cfg(feature = "half")]
#[inline]
pub const fn in_two_lanes(lane: i16) -> u32 {
    lane.cast_unsigned() as u32 * 0x1_0001
}
