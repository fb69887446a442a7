//! The steps of a longer job, as calls on some of the job's streams and on values in between.

use core::mem::MaybeUninit;

use super::checked::Call;
use crate::kernel::element::DType;
use crate::kernel::entry::Buffer;
use crate::kernel::signature::{Shape, Stream};

/// Stack space for the values between two steps.
#[repr(align(64))]
pub(crate) struct Room(pub(crate) [MaybeUninit<f32>; Self::LEN]);

impl Room {
    pub(crate) const LEN: usize = 4096;
    /// This many values, and what they are made from, stay in the nearest cache.
    pub(crate) const BATCH: usize = 1536;

    /// A constant, because an unoptimised `new()` would put a second copy on the stack.
    pub(crate) const EMPTY: Self = Self([MaybeUninit::uninit(); _]);
}

/// A value that every float type has.
#[derive(Clone, Copy)]
pub(crate) enum Fill {
    Zero,
    NegativeInfinity,
    Nan,
}

impl<const N: usize> Call<'_, N> {
    #[cfg_attr(actkern_inline, inline(always))]
    fn dense(&self, values: *mut [f32], is_output: bool) -> (Stream, Buffer) {
        assert!(values.len() == self.rows * self.cols);
        let buffer = Buffer { start: values.cast(), stride: self.cols * size_of::<f32>() };
        (Stream::new("", DType::F32, Shape::Element, is_output), buffer)
    }

    /// The same inputs, with dense `values` for `y`.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn writing_to<'b>(&'b self, values: &'b mut [MaybeUninit<f32>]) -> Call<'b, N> {
        assert!(self.key.has_one_output());
        let (stream, buffer) = self.dense(core::ptr::from_mut(values) as *mut [f32], true);
        let mut call = Call { partner: None, ..*self };
        (call.key, call.buffers[1]) = (self.key.with(1, stream), buffer);
        call
    }

    /// A call from dense `values` to this one's `y`.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn reading_from<'b, const M: usize>(&'b mut self, values: &'b [f32]) -> Call<'b, M> {
        let x = self.dense(core::ptr::from_ref(values).cast_mut(), false);
        // SAFETY: `values` covers the shape, and cannot be a part of `y`, which this call has borrowed.
        unsafe { Call::from_raw(self.rows, self.cols, &[x, (self.stream(1), self.buffers[1])]) }
    }

    /// A call from this one's `x` to its `y`, without its other streams.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn alone<const M: usize>(&mut self) -> Call<'_, M> {
        let streams = [0, 1].map(|at| (self.stream(at), self.buffers[at]));
        // SAFETY: they are two of this call's, which is borrowed for as long.
        unsafe { Call::from_raw(self.rows, self.cols, &streams) }
    }

    /// A call on this one's `x` alone, with one of `values` for each row as its `y`.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn folding_to<'b, const M: usize>(&'b self, values: &'b mut [f32]) -> Call<'b, M> {
        assert!(values.len() == self.rows);
        let buffer = Buffer { start: values.as_mut_ptr().cast(), stride: size_of::<f32>() };
        let y = (Stream::new("", DType::F32, Shape::Row, true), buffer);
        // SAFETY: `values` has one for each row, and cannot be a part of `x`.
        unsafe { Call::from_raw(self.rows, self.cols, &[(self.stream(0), self.buffers[0]), y]) }
    }

    /// Writes one value to every element of `y`.
    pub(crate) fn fill(self, value: Fill) {
        let (stream, y) = (self.stream(1), self.buffers[1]);
        assert!(stream.shape != Shape::Row);
        let upper_half: u16 = match value {
            Fill::Zero => 0,
            Fill::NegativeInfinity if stream.dtype == DType::F16 => 0xfc00,
            Fill::NegativeInfinity => 0xff80,
            Fill::Nan => 0x7fc0,
        };
        let (cols, step) = (self.cols, stream.shape.width());
        for row in (0..self.rows).take_while(|_| cols > 0).map(|row| y.row(row)) {
            // SAFETY: this type vouches for the row, whose values have that size.
            unsafe {
                match stream.dtype.size() {
                    size if upper_half == 0 && step == 1 => row.write_bytes(0, cols * size),
                    4 => fill_row(row, cols, step, u32::from(upper_half) << 16),
                    2 => fill_row(row, cols, step, upper_half),
                    _ => unreachable!("codes are only cleared"),
                }
            }
        }
    }
}

/// # Safety
///
/// `count` times `step` values must be writable at `start`. It writes the first of each `step`.
unsafe fn fill_row<T: Copy>(start: *mut u8, count: usize, step: usize, value: T) {
    // SAFETY: the caller vouches for them.
    let values =
        unsafe { core::slice::from_raw_parts_mut(start.cast::<MaybeUninit<T>>(), count * step) };
    match step {
        1 => values.fill(MaybeUninit::new(value)),
        _ => values.iter_mut().step_by(step).for_each(|place| _ = place.write(value)),
    }
}
