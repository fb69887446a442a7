//! One source-and-destination type for copying, in-place and uninitialised calls.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// An input and an output of one length, which are the same slice or do not overlap.
///
/// The input can be read and the output written for `'a`. Only initialised values may be written.
pub(crate) struct Buffers<'a, T> {
    x: *const T,
    y: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T> Buffers<'a, T> {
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
