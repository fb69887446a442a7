//! Parts of a call: runs of its rows or columns, and its shares for threads.

use core::ops::Range;
use core::sync::atomic::{AtomicPtr, Ordering};

use super::checked::Call;
use super::rewired::Room;
use super::threads::Threads;
use crate::catalog::dispatch::Runnable;
use crate::kernel::entry::Params;
use crate::kernel::signature::Shape;

/// Rows, and columns.
pub(crate) type Part = (Range<usize>, Range<usize>);

/// Cuts rows of `cols` into batches of at most `batch` elements, or else single rows, and those
/// into pieces of at most `longest`.
#[inline]
pub(crate) fn parts(
    rows: Range<usize>,
    cols: usize,
    [batch, longest]: [usize; 2],
) -> impl Iterator<Item = Part> {
    let (end, height) = (rows.end, (batch / cols).max(1));
    rows.step_by(height).flat_map(move |row| {
        let piece = move |col| (row..end.min(row + height), col..cols.min(col + longest));
        (0..cols).step_by(longest).map(piece)
    })
}

impl<const N: usize> Call<'_, N> {
    /// The bytes from one of a stream's columns to the next.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn step(&self, index: usize) -> usize {
        self.stream(index).step()
    }

    /// # Safety
    ///
    /// The ranges must be within the call, and nothing else may use their outputs while the part
    /// lives. Parts that share a row must have no output with a value for each row.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let mut buffers = self.buffers;
        for (index, buffer) in buffers.iter_mut().enumerate().take(self.count) {
            *buffer = buffer.skip(rows.start, cols.start * self.step(index));
        }
        Self { rows: rows.len(), cols: cols.len(), buffers, partner: None, ..*self }
    }

    /// A part of the call, for as long as that is borrowed.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn slice(&mut self, rows: Range<usize>, cols: Range<usize>) -> Call<'_, N> {
        assert!(rows.start <= rows.end && rows.end <= self.rows);
        assert!(cols.start <= cols.end && cols.end <= self.cols);
        // SAFETY: the ranges are within the call, which nothing else can use meanwhile.
        unsafe { self.part(rows, cols) }
    }

    /// Splits off the first `count` rows, or all if there are fewer.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn take_rows(&mut self, count: usize) -> Self {
        let (count, cols) = (count.min(self.rows), self.cols);
        // SAFETY: the two parts are within the call, and share no row.
        unsafe {
            let front = self.part(0..count, 0..cols);
            *self = self.part(count..self.rows, 0..cols);
            front
        }
    }

    /// Whether a stream has a value for each element, and its rows follow one another.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn is_dense(&self, index: usize) -> bool {
        !matches!(self.stream(index).shape, Shape::Column | Shape::Row)
            && (self.rows == 1
                || self.buffers[index].stride == self.cols.wrapping_mul(self.step(index)))
    }

    /// The same elements in rows of `cols`, if that divides them and every stream is dense.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn reshaped(mut self, cols: usize) -> Self {
        if self.is_empty() || cols == self.cols || !(0..self.count).all(|at| self.is_dense(at)) {
            return self;
        }
        let len = self.rows * self.cols;
        if len.is_multiple_of(cols) {
            (self.rows, self.cols, self.partner) = (len / cols, cols, None);
            for index in 0..self.count {
                self.buffers[index].stride = cols * self.step(index);
            }
        }
        self
    }

    /// The same elements as one row, if every stream is dense.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn flattened(self) -> Self {
        let len = self.rows * self.cols;
        self.reshaped(len)
    }

    /// Like [`run`](Self::run), with whole rows shared among `threads`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn run_rows(self, threads: Threads, kernel: Runnable, params: &Params) {
        if threads.keeps(self.rows * self.cols) {
            return self.run(kernel, params);
        }
        self.share_rows(threads, |_, rows| rows.run(kernel, params));
    }

    /// Calls `work` on runs of whole rows that together are the call, each with its first row.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn share_rows(self, threads: Threads, work: impl Fn(usize, Self) + Sync) {
        threads.split(self.rows, self.cols, |rows| {
            // SAFETY: the ranges are within the call, and share no row.
            work(rows.start, unsafe { self.part(rows, 0..self.cols) });
        });
    }

    /// Calls `work` on parts that together are the call, which must have no output but `y`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn share_elements(self, threads: Threads, work: impl Fn(Self) + Sync) {
        /// Longer rows are cut, so that a few of them still keep every thread busy.
        const LONGEST_PART: usize = 1 << 14;
        let whole = self.flattened();
        if threads == Threads::One {
            return work(whole);
        }
        assert!(whole.key.has_one_output());
        let (cols, cuts) = (whole.cols, whole.cols.div_ceil(LONGEST_PART));
        threads.split(whole.rows * cuts, cols.div_ceil(cuts.max(1)), |parts| {
            // SAFETY: the parts are within the call and disjoint, and `y` has a value for each element.
            unsafe {
                if cuts == 1 || parts.len() == whole.rows * cuts {
                    return work(whole.part(parts.start / cuts..parts.end / cuts, 0..cols));
                }
                for (row, first) in parts.map(|part| (part / cuts, part % cuts * LONGEST_PART)) {
                    work(whole.part(row..row + 1, first..cols.min(first + LONGEST_PART)));
                }
            }
        });
    }

    /// Calls `work` on parts that together are the call, each with a value of `per_block` for each
    /// `block` of its columns. A part has at most `most` elements, or else is one block.
    ///
    /// A part of several rows can be [reshaped](Self::reshaped) to rows of one block, as far as `y` goes.
    pub(crate) fn share_blocks(
        self,
        threads: Threads,
        (block, most): (usize, usize),
        per_block: &mut [f32],
        work: impl Fn(&mut Room, Self, &mut [f32]) + Sync,
    ) {
        assert!(self.key.has_one_output());
        let (across, at_once) = (self.cols / block, (most / block).max(1));
        assert!(across * block == self.cols && per_block.len() == self.rows * across);
        let joins_rows = across == 1 || self.is_dense(1);
        // An atomic pointer can be shared between threads. It is only read.
        let (len, values) = (per_block.len(), AtomicPtr::new(per_block.as_mut_ptr()));
        threads.split(len, block, |mut blocks| {
            let room = &mut { Room::EMPTY };
            while !blocks.is_empty() {
                let (row, first) = (blocks.start / across, blocks.start % across);
                let wanted = blocks.len().min(at_once);
                let height = if joins_rows && first == 0 { (wanted / across).max(1) } else { 1 };
                let width = wanted.min(across - first);
                // SAFETY: these are the next blocks in order, which are within the call and in no other range.
                unsafe {
                    let start = values.load(Ordering::Relaxed).add(blocks.start);
                    let part = self.part(row..row + height, first * block..(first + width) * block);
                    work(room, part, core::slice::from_raw_parts_mut(start, height * width));
                }
                blocks.start += height * width;
            }
        });
    }
}
