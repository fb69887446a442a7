//! Rows of a few elements, which would leave most of a vector empty.
//!
//! They are copied side by side, one to each lane, so that a vector holds one column of many rows.
//! The kernel then leaves out the step that folds a vector's lanes together.

use core::mem::MaybeUninit;

use super::entry::{Arguments, Buffer, Entry};
use super::signature::MOST_STREAMS;

/// Longer rows gain less than the copies cost.
pub const LONGEST_INTERLEAVED: usize = 4;
/// For each stream. Enough rows that the kernel overlaps them, and that no load waits on a fresh store.
const BLOCK_ELEMENTS: usize = 256;

/// Runs `kernel` on blocks whose rows each hold `LANES` of the call's rows, interleaved.
///
/// # Safety
///
/// As for [`Entry`], with at most [`LONGEST_INTERLEAVED`] columns. `streams`
/// must have the element size of each of the kernel's, and whether it is an output. None may have a
/// value for each row.
#[inline(never)]
pub unsafe fn run_interleaved<const LANES: usize>(
    kernel: Entry,
    streams: &[(usize, bool)],
    (cols, buffers, scalars, rows): Arguments,
) {
    let mut scratch = [const { MaybeUninit::<[u32; BLOCK_ELEMENTS]>::uninit() }; MOST_STREAMS];
    let mut blocks = [Buffer::UNUSED; MOST_STREAMS];
    for ((block, scratch), (size, _)) in blocks.iter_mut().zip(&mut scratch).zip(streams) {
        let stride = cols * LANES * size;
        *block = Buffer { start: scratch.as_mut_ptr().cast(), stride };
    }
    let batch = BLOCK_ELEMENTS / LONGEST_INTERLEAVED;
    for first in (0..rows).step_by(batch) {
        let count = batch.min(rows - first);
        let copy = |outputs: bool| {
            for (index, &(size, is_output)) in streams.iter().enumerate() {
                let copy = match (is_output, size) {
                    _ if is_output != outputs => continue,
                    (false, 2) => gather::<u16, LANES>,
                    (false, _) => gather::<u32, LANES>,
                    (true, 2) => scatter::<u16, LANES>,
                    (true, _) => scatter::<u32, LANES>,
                };
                // SAFETY: the rows are the caller's, and a block has room for a batch of them.
                unsafe { copy((*buffers.add(index)).skip(first, 0), blocks[index], count, cols) };
            }
        };
        copy(false);
        // SAFETY: the blocks hold these rows of the kernel's streams, and its inputs are filled.
        unsafe { kernel(cols * LANES, blocks.as_ptr(), scalars, count.div_ceil(LANES)) };
        copy(true);
    }
}

/// Fills the block from `count` rows. The last of them also fills the lanes that are left over.
///
/// # Safety
///
/// The rows must be readable, and the block must have room for them in whole vectors.
unsafe fn gather<T: Copy, const LANES: usize>(
    rows: Buffer,
    block: Buffer,
    count: usize,
    cols: usize,
) {
    for first in (0..count).step_by(LANES) {
        let starts: [*mut T; LANES] =
            core::array::from_fn(|lane| rows.row((first + lane).min(count - 1)).cast());
        for col in 0..cols {
            // SAFETY: the caller vouches for both.
            unsafe {
                let column = starts.map(|row| row.add(col).read());
                block.row(first / LANES).cast::<[T; LANES]>().add(col).write(column);
            }
        }
    }
}

/// The reverse of [`gather`].
///
/// # Safety
///
/// The rows must be writable, and the block filled.
unsafe fn scatter<T: Copy, const LANES: usize>(
    rows: Buffer,
    block: Buffer,
    count: usize,
    cols: usize,
) {
    for col in 0..cols {
        for row in 0..count {
            // SAFETY: the caller vouches for both.
            unsafe {
                let value =
                    block.row(row / LANES).cast::<T>().add(col * LANES + row % LANES).read();
                rows.row(row).cast::<T>().add(col).write(value);
            }
        }
    }
}
