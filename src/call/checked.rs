//! Streams that have been checked against a shape, and the one place that runs a kernel on them.

use core::marker::PhantomData;

use super::operand::Operand;
use super::rows::{Halves, Packing, Rows, exact_len};
use super::threads::Threads;
use crate::catalog::dispatch::Runnable;
use crate::error::Error;
use crate::kernel::bytes::ByteMap;
use crate::kernel::element::DType;
use crate::kernel::entry::{Buffer, Function, Params, Scalars};
use crate::kernel::signature::{Key, MOST_STREAMS, Shape, Stream};

/// Up to `N` streams over `rows` rows of `cols` elements: `x`, `y`, and then any others.
///
/// For `'a`, the buffers meet the obligations of [`Entry`](crate::kernel::entry::Entry), and only
/// `y` may be uninitialised.
pub(crate) struct Call<'a, const N: usize> {
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) count: usize,
    pub(super) key: Key,
    pub(super) buffers: [Buffer; N],
    /// The second stream that the input holds, until it is given its place.
    pub(super) partner: Option<Buffer>,
    pub(super) borrow: PhantomData<&'a mut ()>,
}

// SAFETY: shared access reaches the values only by `part`, whose callers keep the parts disjoint.
unsafe impl<const N: usize> Sync for Call<'_, N> {}

impl<'a, const N: usize> Call<'a, N> {
    /// A call from `x` to `y`, or in place on `x`.
    ///
    /// The shape counts results. A packed input's rows are twice as long, and so is a stride of its
    /// that the shape leaves dense.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(
        shape: Rows,
        (x, packing): (Operand<'a>, Packing),
        y: Option<Operand<'a>>,
    ) -> Result<Self, Error> {
        assert!(x.is_initialised && y.as_ref().unwrap_or(&x).stream.is_output);
        let Rows { rows, cols, .. } = shape;
        let input_cols = cols.checked_mul(packing.width()).ok_or(Error::ShapeOverflow)?;
        let widened = |stride| if stride == cols { input_cols } else { stride };
        let (input, output) = (widened(shape.input_stride), widened(shape.output_stride));
        if y.is_none() && input != output && !shape.is_empty() {
            return Err(Error::UnequalStrides { input, output });
        }
        Rows { cols: input_cols, ..shape }.check(x.stream.name, input, x.len)?;

        let size = x.stream.dtype.size();
        // The stride of a lone row is never used, and may be too large to count in bytes.
        let first = Buffer { start: x.start, stride: input.wrapping_mul(size) };
        let after = |values: usize| first.skip(0, values.wrapping_mul(size));
        let (own, partner) = match packing {
            Packing::Alone => (first, None),
            Packing::Halves(Halves::GateFirst) => (first, Some(after(cols))),
            Packing::Halves(Halves::UpFirst) => (after(cols), Some(first)),
            Packing::Pairs => (first, Some(first)),
        };
        let own_shape = if packing == Packing::Pairs { Shape::Even } else { Shape::Element };
        let stream = Stream { shape: own_shape, ..x.stream };
        let (key, buffers) = (Key::of(&[Stream { is_output: false, ..stream }]), [own; N]);
        let mut call = Self { rows, cols, count: 1, key, buffers, partner, borrow: PhantomData };
        match y {
            Some(y) => call.push(y.strided(shape.output_stride))?,
            None => call.add(stream, own),
        }
        Ok(call)
    }

    /// A call on one row, from `x` to `y` or in place on `x`.
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[cfg_attr(actkern_inline, inline(always))]
    #[track_caller]
    pub(crate) fn of_slices(x: Operand<'a>, y: Option<Operand<'a>>) -> Self {
        assert_same_len("input", x.len, y.as_ref().map_or(x.len, Operand::len));
        let shape = Rows::new(1, x.len);
        Self::new(shape, (x, Packing::Alone), y)
            .unwrap_or_else(|_| unreachable!("a slice is one row"))
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn add(&mut self, stream: Stream, buffer: Buffer) {
        const { assert!(N <= MOST_STREAMS) };
        self.buffers[self.count] = buffer;
        self.key = self.key.with(self.count, stream);
        self.count += 1;
    }

    /// Adds a stream. One with a value for each element is dense unless it has a stride.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn push(&mut self, operand: Operand<'a>) -> Result<(), Error> {
        let (Operand { stream, start, len, stride, .. }, name) = (&operand, operand.stream.name);
        assert!(operand.is_initialised || self.count == 1);
        let is_shared = *stride == Some(0) && !stream.is_output;
        let (shape, width) = (Rows::new(self.rows, self.cols), self.cols);
        let stride = match stream.shape {
            Shape::Element if !is_shared => {
                let stride = stride.unwrap_or(width);
                shape.check(name, stride, *len).map(|()| stride)?
            }
            Shape::Even | Shape::Odd => unreachable!("only `x` comes in pairs"),
            _ if shape.is_empty() => 0,
            Shape::Element | Shape::Column => {
                assert!(!stream.is_output);
                exact_len(name, *len, width).map(|()| 0)?
            }
            Shape::Row if is_shared => exact_len(name, *len, 1).map(|()| 0)?,
            Shape::Row => exact_len(name, *len, self.rows).map(|()| 1)?,
        };
        let stride = stride.wrapping_mul(stream.dtype.size());
        self.add(*stream, Buffer { start: *start, stride });
        Ok(())
    }

    /// Adds an input to a call [of slices](Self::of_slices).
    ///
    /// # Panics
    ///
    /// If its length is not theirs.
    #[cfg_attr(actkern_inline, inline(always))]
    #[track_caller]
    pub(crate) fn push_slice(&mut self, input: Operand<'a>) {
        assert_same_len(input.stream.name, input.len, self.cols);
        self.push(input).unwrap_or_else(|_| unreachable!("a slice is one row"));
    }

    /// Adds the second stream of a packed input. Returns whether there was one.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn push_partner(&mut self) -> bool {
        let x = self.stream(0);
        let stream = Stream { shape: if x.is_paired() { Shape::Odd } else { x.shape }, ..x };
        self.partner.take().map(|buffer| self.add(stream, buffer)).is_some()
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn cols(&self) -> usize {
        self.cols
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn is_empty(&self) -> bool {
        self.rows == 0 || self.cols == 0
    }

    /// Whether it can go straight to its kernel, with no rows to join. A short call then builds no
    /// `Call` in memory.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn is_direct(&self, threads: Threads) -> bool {
        (self.rows == 1 || !self.is_dense(1)) && threads.keeps(self.rows * self.cols)
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn key(&self) -> Key {
        self.key
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn stream(&self, at: usize) -> Stream {
        self.key.stream(at)
    }

    /// Runs a float kernel.
    ///
    /// # Panics
    ///
    /// If its signature is not that of the call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn run(self, kernel: Runnable, params: &Params) {
        assert!(self.stream(0).dtype != DType::U8);
        // SAFETY: a kernel with the call's signature is for floats, and so takes parameters.
        unsafe { self.enter(kernel, core::ptr::from_ref(params).cast()) }
    }

    /// Like [`run`](Self::run), for a byte kernel.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn run_bytes(self, kernel: Runnable, map: &ByteMap) {
        assert!(self.stream(0).dtype == DType::U8);
        // SAFETY: a kernel with the call's signature is for bytes, and so takes a map.
        unsafe { self.enter(kernel, core::ptr::from_ref(map).cast()) }
    }

    /// # Safety
    ///
    /// `scalars` must be what a kernel with the call's signature takes.
    #[cfg_attr(actkern_inline, inline(always))]
    unsafe fn enter(self, kernel: Runnable, scalars: Scalars) {
        assert!(kernel.info().key == self.key(), "the kernel does not have the call's signature");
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

    /// # Safety
    ///
    /// The buffers must be as this type describes.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) unsafe fn from_raw(rows: usize, cols: usize, parts: &[(Stream, Buffer)]) -> Self {
        let (key, buffers) = (Key::EMPTY, [Buffer::UNUSED; N]);
        let mut call =
            Self { rows, cols, count: 0, key, buffers, partner: None, borrow: PhantomData };
        parts.iter().for_each(|&(stream, buffer)| call.add(stream, buffer));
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
