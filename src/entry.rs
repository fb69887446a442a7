//! The calling convention that all kernels share.

/// The start of an input, whose element type the kernel knows.
pub type In = *const ();
/// The start of the output.
pub type Out = *mut ();
/// An op's parameters in the order of its spec, padded with zeros.
pub type Params = [f32; 4];

/// A kernel: `(len, x, y, params, second)`.
///
/// The caller must see to it that the CPU supports the kernel's ISA, that `x` can be read and `y`
/// written for `len` aligned elements of the kernel's dtype, and that `second` can be read likewise
/// if the kernel's form has a second input. `y` may equal an input, and must not otherwise overlap
/// one. A pass reads `second` if its spec names one, and a pass over whole rows unless it is null.
/// For a `u8` kernel, `second` must point to a [`ByteMap`](crate::__private::ByteMap).
pub type Entry = unsafe fn(usize, In, Out, &Params, In);

/// An [`Entry`] in assembly. On a fixed-width ISA it ignores elements past the last whole vector.
#[cfg(target_arch = "x86_64")]
pub type AsmEntry = unsafe extern "sysv64" fn(usize, In, Out, &Params, In);
/// An [`Entry`] in assembly. On a fixed-width ISA it ignores elements past the last whole vector.
#[cfg(not(target_arch = "x86_64"))]
pub type AsmEntry = unsafe extern "C" fn(usize, In, Out, &Params, In);

/// An [`Entry`] that returns the fold of its results.
pub type FoldEntry = unsafe fn(usize, In, Out, &Params, In) -> f32;
