//! Calling an element-wise kernel of one float type.

use std::ptr;

use actkern::__private::{Buffer, Params};
use actkern_harness::floats::Float;
use actkern_harness::form::Form;

use crate::catalog::Kernel;

/// Runs a kernel for `T` that this CPU supports, on one row. The plain form ignores `second`.
pub fn run<T: Float>(kernel: Kernel, params: &Params, x: &[T], second: &[T], y: &mut [T]) {
    assert!(
        Form::of(kernel).is_some() && kernel.dtype() == T::DTYPE && kernel.isa().is_supported()
    );
    assert!(!y.is_empty() && x.len() == y.len() && second.len() == y.len());
    let starts = [x.as_ptr().cast_mut(), y.as_mut_ptr(), second.as_ptr().cast_mut()];
    let buffers = starts.map(|start| Buffer { start: start.cast(), stride: 0 });
    // SAFETY: the assertions cover the ISA, the streams and the lengths, and `y` is borrowed alone.
    unsafe { kernel.facts().run.call(y.len(), buffers.as_ptr(), ptr::from_ref(params).cast(), 1) };
}
