//! The last, partial vector of a slice, without touching a byte past its end.
//!
//! Masked moves are slow on some CPUs, so a partial vector is moved as two pieces of a power-of-two
//! size, one from each end. They may overlap, which is harmless when lanes are independent and the
//! load comes before the store. SVE, RVV, `avx512skx` and, for f32, `avx512f` use masks instead.

use core::mem::MaybeUninit;
use core::ptr::copy_nonoverlapping;

/// Runs `$piece` with `$size` as a constant: the largest power of two in the bytes of `$count` elements.
macro_rules! with_piece_size {
    ($count:ident < $whole:expr, $element:expr, |$size:ident| $piece:block) => {
        with_piece_size!(@ $count, $whole, $element, $size, $piece, 64 32 16 8 4 2 1)
    };
    (@ $count:ident, $whole:expr, $element:expr, $size:ident, $piece:block, $($n:literal)+) => {
        $(if $n < $whole && $n >= $element && ($n == $element || $count >= $n / $element) {
            const $size: usize = $n;
            $piece
        } else)+ {}
    };
}

/// Loads a vector `V` from the `count` elements at `x`, or from as many as it holds.
///
/// # Safety
///
/// `count` must not be zero, `x` must be readable for that many elements, and any bits must be
/// valid for `V`.
#[inline(always)]
pub unsafe fn load_up_to<T, V>(x: *const T, count: usize) -> V {
    const { assert!(size_of::<V>().is_power_of_two() && size_of::<V>() <= 128) };
    let (x, bytes) = (x.cast::<u8>(), count * size_of::<T>());
    if count >= size_of::<V>() / size_of::<T>() {
        // SAFETY: the caller's elements cover a whole vector.
        return unsafe { x.cast::<V>().read_unaligned() };
    }
    with_piece_size!(count < size_of::<V>(), size_of::<T>(), |PIECE| {
        let mut vector = MaybeUninit::<V>::zeroed();
        let lanes = vector.as_mut_ptr().cast::<u8>();
        // SAFETY: `PIECE <= bytes`, and two pieces fit in the vector, whose size is a larger power
        // of two.
        return unsafe {
            copy_nonoverlapping(x, lanes, PIECE);
            copy_nonoverlapping(x.add(bytes - PIECE), lanes.add(PIECE), PIECE);
            vector.assume_init()
        };
    });
    // SAFETY: the caller vouches that any bits are valid.
    unsafe { MaybeUninit::zeroed().assume_init() }
}

/// Stores the lanes that [`load_up_to`] fills for the same `count`.
///
/// # Safety
///
/// `count` must not be zero, and `y` must be writable for that many elements.
#[inline(always)]
pub unsafe fn store_up_to<T, V: Copy>(y: *mut T, count: usize, vector: V) {
    const { assert!(size_of::<V>().is_power_of_two() && size_of::<V>() <= 128) };
    let (y, bytes) = (y.cast::<u8>(), count * size_of::<T>());
    if count >= size_of::<V>() / size_of::<T>() {
        // SAFETY: the caller's elements cover a whole vector.
        return unsafe { y.cast::<V>().write_unaligned(vector) };
    }
    let lanes = (&raw const vector).cast::<u8>();
    with_piece_size!(count < size_of::<V>(), size_of::<T>(), |PIECE| {
        // SAFETY: as for the load.
        unsafe {
            copy_nonoverlapping(lanes, y, PIECE);
            copy_nonoverlapping(lanes.add(PIECE), y.add(bytes - PIECE), PIECE);
        }
    });
}
