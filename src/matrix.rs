//! Buffers that hold strided rows.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use crate::buffers::Buffers;
use crate::threads::Threads;
use crate::{Error, Rows};

/// An input and an output that have been checked against their shape.
pub(crate) struct Matrix<'a, T> {
    x: *const T,
    y: *mut T,
    shape: Rows,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: shared access reaches the elements only by `rows`, whose callers keep them disjoint.
unsafe impl<T: Send + Sync> Sync for Matrix<'_, T> {}

impl<'a, T: Send + Sync> Matrix<'a, T> {
    #[inline]
    pub(crate) fn copying(x: &'a [T], y: &'a mut [T], shape: Rows) -> Result<Self, Error> {
        shape.check(x.len(), y.len())?;
        Ok(Self { x: x.as_ptr(), y: y.as_mut_ptr(), shape, borrow: PhantomData })
    }

    #[inline]
    pub(crate) fn uninit(
        x: &'a [T],
        y: &'a mut [MaybeUninit<T>],
        shape: Rows,
    ) -> Result<Self, Error> {
        shape.check(x.len(), y.len())?;
        Ok(Self { x: x.as_ptr(), y: y.as_mut_ptr().cast(), shape, borrow: PhantomData })
    }

    #[inline]
    pub(crate) fn in_place(values: &'a mut [T], shape: Rows) -> Result<Self, Error> {
        shape.check_in_place(values.len())?;
        let y = values.as_mut_ptr();
        Ok(Self { x: y, y, shape, borrow: PhantomData })
    }

    pub(crate) fn shape(&self) -> Rows {
        self.shape
    }

    /// Calls `work` on parts that together are the rows: one a row, unless they follow one another.
    #[inline]
    pub(crate) fn for_each_run(self, threads: Threads, work: impl Fn(Buffers<'_, T>) + Sync) {
        let Rows { rows, channels, .. } = self.shape;
        if self.shape.is_dense() {
            // SAFETY: the shape was checked, and its rows have no gaps.
            let whole = unsafe { self.rows(0, rows) };
            return whole.for_each_part(threads, 1, |_, part| work(part));
        }
        threads.split(rows, channels, |range| {
            // SAFETY: each row is taken once.
            range.for_each(|row| work(unsafe { self.rows(row, 1) }))
        });
    }

    /// # Safety
    ///
    /// The rows must be within the shape and not in use. Unless it is dense, `count` must be 1.
    #[inline]
    pub(crate) unsafe fn rows(&self, first: usize, count: usize) -> Buffers<'_, T> {
        let Rows { channels, input_stride, output_stride, .. } = self.shape;
        // SAFETY: the shape was checked. In place the strides are equal, so the two rows are one.
        unsafe {
            Buffers::from_raw(
                count * channels,
                self.x.add(first * input_stride),
                self.y.add(first * output_stride),
            )
        }
    }
}
