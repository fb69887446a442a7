//! The calling convention that all kernels share.

/// An op's parameters in the order of its spec, padded with zeros.
pub type Params = [f32; 4];

/// Points to the [`Params`] or, for a byte kernel, to a [`ByteMap`](super::bytes::ByteMap).
pub type Scalars = *const ();

/// Where one stream of a call lies. Assembly relies on the layout.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Buffer {
    /// The first value of the first row.
    pub start: *mut u8,
    /// The bytes from one row to the next. An input that every row shares has 0.
    pub stride: usize,
}

impl Buffer {
    /// Holds a place in an array of buffers.
    pub const UNUSED: Self = Self { start: core::ptr::null_mut(), stride: 0 };

    /// Those of a call on one row.
    #[inline(always)]
    pub fn of_slices(x: *mut u8, y: *mut u8) -> [Self; 2] {
        [Self { start: x, stride: 0 }, Self { start: y, stride: 0 }]
    }

    /// The first value of a row.
    #[inline(always)]
    pub fn row(self, row: usize) -> *mut u8 {
        self.start.wrapping_add(row * self.stride)
    }

    /// The same buffer without its first `rows` rows, and without `bytes` of each other.
    #[inline(always)]
    pub fn skip(self, rows: usize, bytes: usize) -> Self {
        Self { start: self.row(rows).wrapping_add(bytes), ..self }
    }
}

/// A kernel: `(cols, buffers, scalars, rows)`.
///
/// The caller must see to it that:
///
/// - the CPU runs the kernel's ISA, and neither `rows` nor `cols` is 0;
/// - `buffers` points to a buffer for each stream of the kernel's signature, and `scalars` to what
///   [`Scalars`] says;
/// - each row of a buffer holds aligned values of its stream's type, as many as its shape
///   says, which can be read if it is an input or a residual, and written if it is an output;
/// - an output's values are exactly those of an input, or overlap no other value, as a residual's must.
pub type Entry = unsafe fn(usize, *const Buffer, Scalars, usize);

/// What an [`Entry`] takes.
pub type Arguments = (usize, *const Buffer, Scalars, usize);

/// One pass of a kernel, in assembly. It takes what an [`Entry`] does.
#[cfg(target_arch = "x86_64")]
pub type Routine = unsafe extern "sysv64" fn(usize, *const Buffer, Scalars, usize);
/// One pass of a kernel, in assembly. It takes what an [`Entry`] does.
#[cfg(not(target_arch = "x86_64"))]
pub type Routine = unsafe extern "C" fn(usize, *const Buffer, Scalars, usize);

/// The function behind a kernel.
#[derive(Clone, Copy)]
pub enum Function {
    /// It loops over the rows itself.
    Rows(Entry),
    /// An element-wise kernel of `x` and `y` alone, on one row: `(cols, x, y, scalars)`. With all
    /// that in registers, a call on a few elements is about a tenth quicker.
    Slice(unsafe fn(usize, *mut u8, *mut u8, Scalars)),
}

impl Function {
    /// # Safety
    ///
    /// As for [`Entry`].
    #[inline(always)]
    pub unsafe fn call(self, cols: usize, buffers: *const Buffer, scalars: Scalars, rows: usize) {
        // SAFETY: the caller vouches for the buffers, and so for each of their rows.
        unsafe {
            match self {
                Self::Rows(entry) => entry(cols, buffers, scalars, rows),
                Self::Slice(entry) => {
                    let [x, y] = *buffers.cast::<[Buffer; 2]>();
                    (0..rows).for_each(|row| entry(cols, x.row(row), y.row(row), scalars));
                }
            }
        }
    }
}
