//! How to call a float kernel of any form. Nothing else in the command touches a raw entry.

use actkern::__private::Params;
use actkern::Form;
use actkern_harness::floats::Float;

use crate::catalog::Kernel;

/// Runs a kernel for `T` that this CPU supports. The plain form ignores `second`.
pub fn run<T: Float>(kernel: Kernel, params: &Params, x: &[T], second: &[T], y: &mut [T]) {
    repeat(kernel, params, x, second, y, 1);
}

/// Like [`run`], `calls` times.
pub fn repeat<T: Float>(
    kernel: Kernel,
    params: &Params,
    x: &[T],
    second: &[T],
    y: &mut [T],
    calls: u32,
) {
    assert!(kernel.dtype() == T::DTYPE && kernel.isa().is_supported());
    assert!(x.len() == y.len() && (kernel.form() == Form::Plain || second.len() == y.len()));
    let entry = kernel.row().run;
    for _ in 0..calls {
        // SAFETY: the assertions cover the ISA, the dtype and the lengths, and `y` is borrowed alone.
        unsafe {
            entry(y.len(), x.as_ptr().cast(), y.as_mut_ptr().cast(), params, second.as_ptr().cast())
        };
    }
}
