//! Outputs too large for a cache, written with x86's streaming stores.
//!
//! An ordinary store first reads its line from memory, which is a third of the traffic of an op
//! that is as quick as a copy. The kernel writes a small block, so it needs no second loop.

use core::arch::x86_64::{__m128i, _MM_HINT_T0, _mm_prefetch, _mm_sfence, _mm_stream_si128};
use core::mem::MaybeUninit;
use core::ptr;

use crate::entry::{Entry, Params};

/// A smaller output may still be in a cache when the next op reads it.
pub(crate) const LEAST_BYTES: usize = 32 << 20;

#[repr(align(64))]
struct Line([__m128i; 4]);

/// A whole number of blocks at the usual unrolls.
type Block = [Line; 24];
/// How far past a block's lines the input is prefetched.
const AHEAD: usize = size_of::<Block>() + 2048;

/// Runs a plain kernel whose elements have `size` bytes.
///
/// # Safety
///
/// As for [`Entry`]. `size` must divide a line, and `y` be a multiple of it.
#[inline(never)]
pub(crate) unsafe fn run(
    kernel: Entry,
    size: usize,
    (len, x, y): (usize, *const u8, *mut u8),
    params: &Params,
) {
    let (bytes, mut block) = (len * size, MaybeUninit::<Block>::uninit());
    let mut done = (y.addr().wrapping_neg() % size_of::<Line>()).min(bytes);
    // SAFETY: every part is within the caller's buffers, and the kernel fills the block before it is
    // read. The head leaves `y` aligned. Nothing touches the streamed bytes before the fence.
    unsafe {
        kernel(done / size, x.cast(), y.cast(), params, ptr::null());
        while bytes - done >= size_of::<Block>() {
            let (input, output) = (x.add(done).cast(), block.as_mut_ptr().cast());
            kernel(size_of::<Block>() / size, input, output, params, ptr::null());
            for line in block.assume_init_ref() {
                _mm_prefetch::<_MM_HINT_T0>(x.wrapping_add(done + AHEAD).cast());
                for &piece in &line.0 {
                    _mm_stream_si128(y.add(done).cast(), piece);
                    done += size_of::<__m128i>();
                }
            }
        }
        _mm_sfence();
        kernel((bytes - done) / size, x.add(done).cast(), y.add(done).cast(), params, ptr::null());
    }
}
