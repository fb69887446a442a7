//! One source-and-destination type for copying, in-place and uninitialised calls.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;

use crate::threads::Threads;

/// An input and an output of one length, which are the same slice or do not overlap.
///
/// The input can be read and the output written for `'a`. Only initialised values may be written.
pub(crate) struct Buffers<'a, T> {
    x: *const T,
    y: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: shared access reaches the elements only by `part`, whose callers keep them disjoint.
unsafe impl<T: Send + Sync> Sync for Buffers<'_, T> {}

impl<'a, T> Buffers<'a, T> {
    /// # Safety
    ///
    /// The pointers must be as this type describes, and nothing else may use the output for `'a`.
    #[inline]
    pub(crate) unsafe fn from_raw(len: usize, x: *const T, y: *mut T) -> Self {
        Self { x, y, len, borrow: PhantomData }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn copying(x: &'a [T], y: &'a mut [T]) -> Self {
        assert_same_len("input", x.len(), y.len());
        Self { x: x.as_ptr(), y: y.as_mut_ptr(), len: x.len(), borrow: PhantomData }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn uninit(x: &'a [T], y: &'a mut [MaybeUninit<T>]) -> Self {
        assert_same_len("input", x.len(), y.len());
        Self { x: x.as_ptr(), y: y.as_mut_ptr().cast(), len: x.len(), borrow: PhantomData }
    }

    #[inline]
    pub(crate) fn in_place(values: &'a mut [T]) -> Self {
        let (y, len) = (values.as_mut_ptr(), values.len());
        Self { x: y, y, len, borrow: PhantomData }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    #[cfg(actkern_stream)]
    pub(crate) fn is_in_place(&self) -> bool {
        self.x == self.y
    }

    /// Splits off the first `count` elements, or all if there are fewer.
    #[inline]
    pub(crate) fn take_front(&mut self, count: usize) -> Self {
        let count = count.min(self.len);
        // SAFETY: the two parts are within the buffers and disjoint.
        unsafe {
            let front = self.part(0..count);
            *self = self.part(count..self.len);
            front
        }
    }

    /// Calls `work` with the start and the buffers of parts that together are the whole. Each is a
    /// multiple of `item_len`, which must divide the length.
    #[inline]
    pub(crate) fn for_each_part(
        self,
        threads: Threads,
        item_len: usize,
        work: impl Fn(usize, Buffers<'_, T>) + Sync,
    ) where
        T: Send + Sync,
    {
        threads.split(self.len.checked_div(item_len).unwrap_or(0), item_len, |items| {
            let elements = items.start * item_len..items.end * item_len;
            // SAFETY: the ranges are within the buffers and disjoint.
            work(elements.start, unsafe { self.part(elements) });
        });
    }

    /// # Safety
    ///
    /// The range must be within the buffers, and nothing else may use it while the part lives.
    #[inline]
    unsafe fn part(&self, range: Range<usize>) -> Self {
        // SAFETY: both pointers move alike, so they stay equal or apart.
        unsafe { Self::from_raw(range.len(), self.x.add(range.start), self.y.add(range.start)) }
    }

    pub(crate) fn fill(self, value: T)
    where
        T: Copy,
    {
        // SAFETY: the output can be written for `len` elements.
        (0..self.len).for_each(|i| unsafe { self.y.add(i).write(value) });
    }

    /// # Safety
    ///
    /// The output must be initialised.
    #[inline]
    pub(crate) unsafe fn into_output(self) -> &'a mut [T] {
        // SAFETY: nothing else uses the output for `'a`, and the input is given up with `self`.
        unsafe { core::slice::from_raw_parts_mut(self.y, self.len) }
    }

    /// The length, the input and the output.
    #[inline]
    pub(crate) fn into_raw(self) -> (usize, *const T, *mut T) {
        (self.len, self.x, self.y)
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
