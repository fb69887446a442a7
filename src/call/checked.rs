//! Streams that have been checked against a shape, and the one place that runs a kernel on them.

use core::marker::PhantomData;
use core::ops::Range;

use super::operand::Operand;
use super::rows::{Halves, Packing, Rows, exact_len};
use super::threads::Threads;
use crate::catalog::dispatch::Runnable;
use crate::error::Error;
use crate::kernel::bytes::ByteMap;
use crate::kernel::element::DType;
use crate::kernel::entry::{Buffer, Function, Params, Scalars};
use crate::kernel::signature::{Key, Shape, Stream};

/// Up to `N` streams over `rows` rows of `cols` elements: `x`, `y`, and then any others.
///
/// For `'a`, the buffers meet the obligations of [`Entry`](crate::kernel::entry::Entry), except
/// that the values of a paired one are two apart.
pub(crate) struct Call<'a, const N: usize> {
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) count: usize,
    pub(super) streams: [Stream; N],
    pub(super) buffers: [Buffer; N],
    pub(super) is_paired: [bool; N],
    /// The second stream that the input holds, until it is given its place.
    partner: Option<Buffer>,
    borrow: PhantomData<&'a mut ()>,
}

// SAFETY: shared access reaches the values only by `part`, whose callers keep the parts disjoint.
unsafe impl<const N: usize> Sync for Call<'_, N> {}

impl<'a, const N: usize> Call<'a, N> {
    /// A call from `x` to `y`, or in place on `x`.
    ///
    /// The shape counts results. A packed input's rows are twice as long, and so is a stride of its
    /// that the shape leaves dense.
    #[inline(always)]
    pub(crate) fn new(
        shape: Rows,
        (x, packing): (Operand<'a>, Packing),
        y: Option<Operand<'a>>,
    ) -> Result<Self, Error> {
        assert!(x.is_initialised && y.as_ref().unwrap_or(&x).stream.is_output);
        let Rows { rows, channels: cols, .. } = shape;
        let channels = cols.checked_mul(packing.width()).ok_or(Error::ShapeOverflow)?;
        let widened = |stride| if stride == cols { channels } else { stride };
        let (input, output) = (widened(shape.input_stride), widened(shape.output_stride));
        if y.is_none() && input != output && !shape.is_empty() {
            return Err(Error::UnequalStrides { input, output });
        }
        Rows { channels, ..shape }.check(x.stream.name, input, x.len)?;

        let size = x.stream.dtype.size();
        // The stride of a lone row is never used, and may be too large to count in bytes.
        let first = Buffer { start: x.start, stride: input.wrapping_mul(size) };
        let after = |values: usize| first.skip(0, values.wrapping_mul(size));
        let (own, partner) = match packing {
            Packing::Alone => (first, None),
            Packing::Halves(Halves::GateFirst) => (first, Some(after(cols))),
            Packing::Halves(Halves::UpFirst) => (after(cols), Some(first)),
            Packing::Pairs => (first, Some(after(1))),
        };
        let stream = Stream { is_output: false, ..x.stream };
        let (streams, buffers, is_paired) = ([stream; N], [own; N], [false; N]);
        let mut call = Self {
            rows,
            cols,
            count: 0,
            streams,
            buffers,
            is_paired,
            partner,
            borrow: PhantomData,
        };
        call.add(stream, own, packing == Packing::Pairs);
        match y {
            Some(y) => call.push(y.strided(shape.output_stride))?,
            None => call.add(x.stream, own, packing == Packing::Pairs),
        }
        Ok(call)
    }

    /// A call on one row, from `x` to `y` or in place on `x`.
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn of_slices(x: Operand<'a>, y: Option<Operand<'a>>) -> Self {
        assert_same_len("input", x.len, y.as_ref().map_or(x.len, Operand::len));
        let shape = Rows::new(1, x.len);
        Self::new(shape, (x, Packing::Alone), y)
            .unwrap_or_else(|_| unreachable!("a slice is one row"))
    }

    #[inline(always)]
    fn add(&mut self, stream: Stream, buffer: Buffer, is_paired: bool) {
        let at = self.count;
        (self.streams[at], self.buffers[at], self.is_paired[at]) = (stream, buffer, is_paired);
        self.count += 1;
    }

    /// Adds a stream. One with a value for each element is dense unless it has a stride.
    #[inline(always)]
    pub(crate) fn push(&mut self, operand: Operand<'a>) -> Result<(), Error> {
        let (Operand { stream, start, len, stride, .. }, name) = (&operand, operand.stream.name);
        let is_shared = *stride == Some(0) && !stream.is_output;
        let (shape, width) = (Rows::new(self.rows, self.cols), self.cols);
        let stride = match stream.shape {
            Shape::Element if !is_shared => {
                let stride = stride.unwrap_or(width);
                shape.check(name, stride, *len).map(|()| stride)?
            }
            _ if shape.is_empty() => 0,
            Shape::Element | Shape::Column => {
                assert!(!stream.is_output);
                exact_len(name, *len, width).map(|()| 0)?
            }
            Shape::Row if is_shared => exact_len(name, *len, 1).map(|()| 0)?,
            Shape::Row => exact_len(name, *len, self.rows).map(|()| 1)?,
        };
        let stride = stride.wrapping_mul(stream.dtype.size());
        self.add(*stream, Buffer { start: *start, stride }, false);
        Ok(())
    }

    /// Adds an input to a call [of slices](Self::of_slices).
    ///
    /// # Panics
    ///
    /// If its length is not theirs.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn push_slice(&mut self, input: Operand<'a>) {
        assert_same_len(input.stream.name, input.len, self.cols);
        self.push(input).unwrap_or_else(|_| unreachable!("a slice is one row"));
    }

    /// Adds the second stream of a packed input. Returns whether there was one.
    #[inline(always)]
    pub(crate) fn push_partner(&mut self) -> bool {
        let partner = self.partner.take();
        partner.map(|buffer| self.add(self.streams[0], buffer, self.is_paired[0])).is_some()
    }

    #[inline(always)]
    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub(crate) fn cols(&self) -> usize {
        self.cols
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.rows == 0 || self.cols == 0
    }

    /// Whether it can go straight to its kernel. A short call then builds no `Call` in memory.
    #[inline(always)]
    pub(crate) fn is_direct(&self, threads: Threads) -> bool {
        self.rows == 1 && !self.is_paired[0] && threads.keeps(self.cols)
    }

    #[inline(always)]
    pub(crate) fn key(&self) -> Key {
        Key::of(&self.streams[..self.count])
    }

    /// Runs a float kernel.
    ///
    /// # Panics
    ///
    /// If its signature is not that of the call.
    #[inline(always)]
    pub(crate) fn run(self, kernel: Runnable, params: &Params) {
        assert!(self.streams[0].dtype != DType::U8);
        // SAFETY: a kernel with the call's signature is for floats, and so takes parameters.
        unsafe { self.enter(kernel, core::ptr::from_ref(params).cast()) }
    }

    /// Like [`run`](Self::run), for a byte kernel.
    #[inline(always)]
    pub(crate) fn run_bytes(self, kernel: Runnable, map: &ByteMap) {
        assert!(self.streams[0].dtype == DType::U8);
        // SAFETY: a kernel with the call's signature is for bytes, and so takes a map.
        unsafe { self.enter(kernel, core::ptr::from_ref(map).cast()) }
    }

    /// # Safety
    ///
    /// `scalars` must be what a kernel with the call's signature takes.
    #[inline(always)]
    unsafe fn enter(self, kernel: Runnable, scalars: Scalars) {
        let fits = kernel.info().key == self.key() && !self.is_paired.contains(&true);
        assert!(fits, "the kernel does not have the call's signature");
        // SAFETY: the CPU runs the kernel, which has the streams that this type vouches for.
        unsafe {
            match kernel.info().facts().run {
                _ if self.is_empty() => {}
                Function::Slice(entry) if self.count == 2 && self.rows == 1 => {
                    entry(self.cols, self.buffers[0].start, self.buffers[1].start, scalars);
                }
                function => {
                    // A copy, so that the rest of the call need not be in memory.
                    let buffers = self.buffers;
                    function.call(self.cols, buffers.as_ptr(), scalars, self.rows);
                }
            }
        }
    }

    /// The bytes from one of a stream's columns to the next.
    #[inline(always)]
    pub(super) fn step(&self, index: usize) -> usize {
        let Stream { dtype, shape, .. } = self.streams[index];
        if shape == Shape::Row { 0 } else { dtype.size() << u8::from(self.is_paired[index]) }
    }

    /// # Safety
    ///
    /// The ranges must be within the call, and nothing else may use their outputs while the part
    /// lives. Parts that share a row must have no output with a value for each row.
    #[inline(always)]
    pub(super) unsafe fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let mut buffers = self.buffers;
        for (index, buffer) in buffers.iter_mut().enumerate().take(self.count) {
            *buffer = buffer.skip(rows.start, cols.start * self.step(index));
        }
        Self { rows: rows.len(), cols: cols.len(), buffers, partner: None, ..*self }
    }

    /// Splits off the first `count` rows, or all if there are fewer.
    #[inline(always)]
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
    #[inline(always)]
    pub(super) fn is_dense(&self, index: usize) -> bool {
        self.streams[index].shape == Shape::Element
            && (self.rows == 1 || self.buffers[index].stride == self.cols * self.step(index))
    }

    /// The same elements in rows of `cols`, if that divides them and every stream is dense.
    #[inline(always)]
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
    #[inline(always)]
    pub(crate) fn flattened(self) -> Self {
        let len = self.rows * self.cols;
        self.reshaped(len)
    }

    /// Like [`run`](Self::run), with whole rows shared among `threads`.
    #[inline(always)]
    pub(crate) fn run_rows(self, threads: Threads, kernel: Runnable, params: &Params) {
        if threads.keeps(self.rows * self.cols) {
            return self.run(kernel, params);
        }
        self.share_rows(threads, |_, rows| rows.run(kernel, params));
    }

    /// Calls `work` on runs of whole rows that together are the call, each with its first row.
    #[inline(always)]
    pub(crate) fn share_rows(self, threads: Threads, work: impl Fn(usize, Self) + Sync) {
        threads.split(self.rows, self.cols, |rows| {
            // SAFETY: the ranges are within the call, and share no row.
            work(rows.start, unsafe { self.part(rows, 0..self.cols) });
        });
    }

    /// Calls `work` on parts that together are the call, which must have no output but `y`.
    #[inline(always)]
    pub(crate) fn share_elements(self, threads: Threads, work: impl Fn(Self) + Sync) {
        /// Longer rows are cut, so that a few of them still keep every thread busy.
        const LONGEST_PART: usize = 1 << 14;
        let whole = self.flattened();
        if threads == Threads::One {
            return work(whole);
        }
        assert!(whole.streams[2..whole.count].iter().all(|stream| !stream.is_output));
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

    /// Writes NaN to every value of `y`.
    #[cold]
    pub(crate) fn fill_with_nan(self) {
        let (single, half) = (f32::NAN.to_ne_bytes(), u16::MAX.to_ne_bytes());
        let nan: &[u8] = if self.streams[1].dtype == DType::F32 { &single } else { &half };
        assert!(nan.len() == self.streams[1].dtype.size());
        for row in (0..self.rows).take_while(|_| self.cols > 0) {
            for col in 0..self.cols {
                let value = self.buffers[1].skip(row, col * self.step(1)).start;
                // SAFETY: this type vouches for the value, which is as long.
                unsafe { value.copy_from_nonoverlapping(nan.as_ptr(), nan.len()) };
            }
        }
    }

    /// # Safety
    ///
    /// The buffers must be as this type describes, and none paired.
    #[inline(always)]
    pub(super) unsafe fn from_raw(rows: usize, cols: usize, parts: &[(Stream, Buffer)]) -> Self {
        let (streams, buffers, is_paired) = ([parts[0].0; N], [Buffer::UNUSED; N], [false; N]);
        let (partner, borrow) = (None, PhantomData);
        let mut call = Self { rows, cols, count: 0, streams, buffers, is_paired, partner, borrow };
        parts.iter().for_each(|&(stream, buffer)| call.add(stream, buffer, false));
        call
    }
}

#[inline]
#[track_caller]
pub(crate) fn assert_same_len(input: &'static str, input_len: usize, output_len: usize) {
    #[cold]
    #[track_caller]
    fn mismatch(input: &str, input_len: usize, output_len: usize) -> ! {
        panic!("the {input} has {input_len} elements but the output has {output_len}")
    }

    if input_len != output_len {
        mismatch(input, input_len, output_len);
    }
}
