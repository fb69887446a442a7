//! Copies on the stack that give an element-wise kernel what it wants: no pairs, and long rows.

use core::mem::MaybeUninit;

use super::checked::Call;
use super::parts::parts;
use crate::kernel::entry::Buffer;
use crate::kernel::signature::Shape;

/// Elements in a block: whole loops at every common unroll. A few blocks stay in the nearest cache,
/// and on a small stack, of which unoptimised code leaves less.
pub(super) const BLOCK: usize = if cfg!(actkern_unoptimised) { 192 } else { 768 };

/// Room for a block of any float type.
#[repr(align(64))]
pub(super) struct Scratch(MaybeUninit<[f32; BLOCK]>);

impl Scratch {
    pub(super) const EMPTY: Self = Self(MaybeUninit::uninit());

    pub(super) fn buffer(&mut self, stride: usize) -> Buffer {
        Buffer { start: self.0.as_mut_ptr().cast(), stride }
    }
}

impl<const N: usize> Call<'_, N> {
    /// Calls `work` on parts of at most `most` elements. The call must have no output but `y`.
    #[inline]
    pub(super) fn for_each_block(self, most: usize, mut work: impl FnMut(Self)) {
        if self.is_empty() {
            return;
        }
        assert!(self.key.has_one_output());
        // SAFETY: the parts are within the call and disjoint.
        parts(0..self.rows, self.cols, [most; 2])
            .for_each(|(rows, cols)| work(unsafe { self.part(rows, cols) }));
    }

    /// Calls `work` on parts that together are the call, and that an element-wise kernel runs well.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn staged(self, takes_pairs: bool, work: impl Fn(Call<'_, N>)) {
        if self.stream(0).is_paired() && !takes_pairs {
            self.unpaired(work)
        } else if self.rows > 1 && self.cols <= BLOCK / 2 {
            self.tiled(work)
        } else {
            work(self)
        }
    }

    /// Takes each paired stream through a block of its own.
    fn unpaired(self, work: impl Fn(Call<'_, N>)) {
        let mut scratch = const { [Scratch::EMPTY; 3] };
        self.for_each_block(BLOCK, |mut block| {
            let (rows, cols, size) = (block.rows, block.cols, block.stream(0).dtype.size());
            let copy = if size == 2 { copy_values::<u16> } else { copy_values::<u32> };
            let (mut scratch, mut result) = (scratch.iter_mut(), None);
            for index in 0..block.count {
                if block.stream(index).is_paired() {
                    let shape = block.stream(index).shape;
                    let dense = scratch.next().expect("x, y and a partner").buffer(cols * size);
                    let paired = core::mem::replace(&mut block.buffers[index], dense);
                    let paired = paired.skip(0, if shape == Shape::Odd { size } else { 0 });
                    if block.stream(index).is_output {
                        result = Some((dense, paired));
                    } else {
                        // SAFETY: the call vouches for the pairs, and a block fits its scratch.
                        unsafe { copy([paired, dense], true, rows, cols) };
                    }
                }
            }
            block.key = block.key.unpaired();
            work(block.flattened());
            if let Some((dense, paired)) = result {
                // SAFETY: likewise. `work` is an element-wise kernel, which writes every value of `y`.
                unsafe { copy([dense, paired], false, rows, cols) };
            }
        });
    }

    /// Makes short rows long, by repeating the one stream that they all share.
    fn tiled(mut self, work: impl Fn(Call<'_, N>)) {
        let is_shared = |call: &Self, index: usize| {
            call.buffers[index].stride == 0 && call.stream(index).shape != Shape::Row
        };
        let mut loose = (0..self.count).filter(|&index| !self.is_dense(index));
        let (Some(shared), None) = (loose.next(), loose.next()) else { return work(self) };
        if self.is_empty() || !is_shared(&self, shared) {
            return work(self);
        }
        let copies = copies_per_block(self.cols).min(self.rows);
        let mut scratch = Scratch::EMPTY;
        let bytes = self.cols * self.step(shared);
        let tile = scratch.buffer(0);
        // SAFETY: the call vouches for the shared row, and its copies fit in a block.
        unsafe {
            tile.start.copy_from_nonoverlapping(self.buffers[shared].start, bytes);
            let mut filled = bytes;
            while filled < copies * bytes {
                let more = filled.min(copies * bytes - filled);
                tile.start.add(filled).copy_from_nonoverlapping(tile.start, more);
                filled += more;
            }
        }
        // The other streams are dense, so as many rows as there are copies make one.
        let whole = self.take_rows(self.rows - self.rows % copies);
        let left = self.rows;
        for (mut part, joined) in [(whole, copies), (self, left)] {
            let Some(rows) = part.rows.checked_div(joined) else { continue };
            (part.rows, part.cols) = (rows, part.cols * joined);
            part.buffers.iter_mut().for_each(|buffer| buffer.stride *= joined);
            part.buffers[shared] = tile;
            work(part);
        }
    }
}

/// As many as fit, and if possible a number that ends on a whole loop of the widest kernels.
fn copies_per_block(cols: usize) -> usize {
    const WIDEST_UNROLL: usize = 64;
    let most = BLOCK / cols;
    let for_whole_loops = WIDEST_UNROLL >> cols.trailing_zeros().min(WIDEST_UNROLL.ilog2());
    if most >= for_whole_loops { most - most % for_whole_loops } else { most }
}

/// Copies from a paired buffer to a dense one, or the reverse.
///
/// # Safety
///
/// The source must be readable and the destination writable, and they must not overlap.
unsafe fn copy_values<T: Copy>(
    [from, to]: [Buffer; 2],
    from_pairs: bool,
    rows: usize,
    cols: usize,
) {
    for row in 0..rows {
        let (from, to) = (from.row(row).cast::<T>(), to.row(row).cast::<T>());
        // SAFETY: the caller vouches for both. Constant steps let the compiler vectorise the loops.
        unsafe {
            match from_pairs {
                true => (0..cols).for_each(|col| to.add(col).write(from.add(2 * col).read())),
                false => (0..cols).for_each(|col| to.add(2 * col).write(from.add(col).read())),
            }
        }
    }
}
