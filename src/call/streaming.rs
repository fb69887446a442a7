//! Outputs too large for a cache, written with x86's streaming stores.
//!
//! An ordinary store first reads its line from memory, which is a third of the traffic of an op
//! that is as quick as a copy. The kernel writes a small block, so it needs no second loop.

use core::arch::x86_64::{__m128i, _MM_HINT_T0, _mm_prefetch, _mm_sfence, _mm_stream_si128};
use core::mem::MaybeUninit;

use super::checked::Call;
use super::threads::Threads;
use crate::catalog::dispatch::Runnable;
use crate::kernel::entry::{Buffer, Params};

/// A smaller output may still be in a cache when the next op reads it.
const LEAST_BYTES: usize = 32 << 20;

#[repr(align(64))]
struct Line([__m128i; 4]);

/// A whole number of blocks at the default unrolls.
type Block = [Line; 24];
/// How far past a block's lines the input is prefetched.
const AHEAD: usize = size_of::<Block>() + 2048;

impl<const N: usize> Call<'_, N> {
    /// Whether it is one long row, with an output of the input's type that is apart from it.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn is_worth_streaming(&self) -> bool {
        let (x, y) = (self.stream(0).dtype, self.stream(1).dtype);
        self.cols >= LEAST_BYTES / y.size()
            && (self.count, self.rows, x) == (2, 1, y)
            && self.buffers[0].start != self.buffers[1].start
    }

    /// Like [`run`](Self::run), for a call that [is worth it](Self::is_worth_streaming).
    #[cold]
    #[inline(never)]
    pub(crate) fn run_streaming(self, threads: Threads, kernel: Runnable, params: Params) {
        assert!(self.is_worth_streaming() && !self.stream(0).is_paired());
        self.share_elements(threads, |part| part.stream_row(kernel, &params));
    }

    fn stream_row(self, kernel: Runnable, params: &Params) {
        let (size, x, y) = (self.step(1), self.buffers[0].start, self.buffers[1].start);
        let (bytes, mut block) = (self.cols * size, MaybeUninit::<Block>::uninit());
        let mut done = (y.addr().wrapping_neg() % size_of::<Line>()).min(bytes);
        // SAFETY: every part is within the call's row, and the kernel fills the block before it is
        // read. The head leaves `y` aligned, as a value's size divides a line. Nothing touches the
        // streamed bytes before the fence.
        unsafe {
            let run = |bytes: usize, x, y| {
                let [x, y] = Buffer::of_slices(x, y);
                let parts = [(self.stream(0), x), (self.stream(1), y)];
                Call::<2>::from_raw(1, bytes >> size.ilog2(), &parts).run(kernel, params);
            };
            run(done, x, y);
            while bytes - done >= size_of::<Block>() {
                run(size_of::<Block>(), x.add(done), block.as_mut_ptr().cast());
                for line in block.assume_init_ref() {
                    _mm_prefetch::<_MM_HINT_T0>(x.wrapping_add(done + AHEAD).cast());
                    for &piece in &line.0 {
                        _mm_stream_si128(y.add(done).cast(), piece);
                        done += size_of::<__m128i>();
                    }
                }
            }
            _mm_sfence();
            run(bytes - done, x.add(done), y.add(done));
        }
    }
}
