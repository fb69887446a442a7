//! A caller's slice, of any type, before it is checked against a shape.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::rows::Rows;
use crate::error::Error;
use crate::kernel::element::{DType, Element, Storage};
use crate::kernel::signature::{Shape, Stream};

/// A slice that is borrowed for `'a`. Its stream's name stands in errors.
pub struct Operand<'a> {
    pub(super) stream: Stream,
    pub(super) start: *mut u8,
    pub(super) len: usize,
    pub(super) is_initialised: bool,
    /// The values from one row to the next, if that is not what the call's shape says.
    pub(super) stride: Option<usize>,
    borrow: PhantomData<&'a mut ()>,
}

// SAFETY: it stands for a slice of a `Storage` type, and those are `Send` and `Sync`.
unsafe impl Send for Operand<'_> {}
// SAFETY: likewise.
unsafe impl Sync for Operand<'_> {}

impl<'a> Operand<'a> {
    #[cfg_attr(actkern_inline, inline(always))]
    fn new<T: Storage>(name: &'static str, values: *mut [T], is_output: bool) -> Self {
        let stream = Stream::new(name, T::STORED_AS, Shape::Element, is_output);
        let (start, len) = (values.cast(), values.len());
        Self { stream, start, len, is_initialised: true, stride: None, borrow: PhantomData }
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn input<T: Storage>(name: &'static str, values: &'a [T]) -> Self {
        Self::new(name, core::ptr::from_ref(values).cast_mut(), false)
    }

    /// An output, which may also serve as the input of a call in place.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn output<T: Storage>(name: &'static str, values: &'a mut [T]) -> Self {
        Self::new(name, values, true)
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn uninit<T: Storage>(name: &'static str, values: &'a mut [MaybeUninit<T>]) -> Self {
        let values = core::ptr::from_mut(values) as *mut [T];
        Self { is_initialised: false, ..Self::new(name, values, true) }
    }

    /// The same slice, with exactly one value for each column or for each row.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn shaped(mut self, shape: Shape) -> Self {
        self.stream.shape = shape;
        self
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn strided(self, stride: usize) -> Self {
        Self { stride: Some(stride), ..self }
    }

    /// The same input, whose first row, or first value if it has one for each row, serves every row.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn shared(self) -> Self {
        self.strided(0)
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn stream(&self) -> Stream {
        self.stream
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn stride(&self) -> Option<usize> {
        self.stride
    }
}

/// A caller's input of any float type, for a builder that can be copied.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Floats<'a> {
    dtype: DType,
    /// Its values, as bytes that are aligned for the type.
    bytes: &'a [u8],
}

impl<'a> Floats<'a> {
    pub(crate) const fn new<T: Element>(values: &'a [T]) -> Self {
        // SAFETY: a float has no padding.
        let bytes =
            unsafe { core::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        Self { dtype: T::DTYPE, bytes }
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.bytes.len() / self.dtype.size()
    }

    #[inline]
    pub(crate) fn skip(self, count: usize) -> Self {
        Self { bytes: &self.bytes[count * self.dtype.size()..], ..self }
    }

    #[inline]
    pub(crate) fn take(self, count: usize) -> Self {
        Self { bytes: &self.bytes[..count * self.dtype.size()], ..self }
    }

    #[inline]
    pub(crate) fn get(self, at: usize) -> f32 {
        match (self.dtype, self.skip(at).take(1).bytes) {
            #[cfg(feature = "half")]
            (DType::F16, &[a, b]) => half::f16::from_ne_bytes([a, b]).to_f32_const(),
            #[cfg(feature = "half")]
            (DType::Bf16, &[a, b]) => half::bf16::from_ne_bytes([a, b]).to_f32_const(),
            (_, bytes) => f32::from_ne_bytes(bytes.try_into().expect("the only other type is f32")),
        }
    }

    #[inline]
    pub(crate) fn operand(self, name: &'static str) -> Operand<'a> {
        let stream = Stream::new(name, self.dtype, Shape::Element, false);
        Operand { stream, len: self.len(), ..Operand::input(name, self.bytes) }
    }
}

/// Gives `y` back initialised, once `run` has written its results there. A `shape` must have as many.
///
/// # Safety
///
/// If `run` succeeds, it must have written as many distinct values of its operand as it returns.
#[cfg_attr(actkern_inline, inline(always))]
pub(crate) unsafe fn initialise<Y: Storage>(
    y: &mut [MaybeUninit<Y>],
    shape: Option<Rows>,
    run: impl FnOnce(Operand<'_>) -> Result<usize, Error>,
) -> Result<&mut [Y], Error> {
    shape.map(|shape| shape.check_fills(y.len())).transpose()?;
    assert!(run(Operand::uninit("output", y))? == y.len());
    // SAFETY: that is every value.
    Ok(unsafe { assume_init(y) })
}

/// The slice method `assume_init_mut`, which Rust 1.91 lacks.
///
/// # Safety
///
/// Every value must have been written.
#[inline(always)]
pub(crate) unsafe fn assume_init<T>(values: &mut [MaybeUninit<T>]) -> &mut [T] {
    // SAFETY: the two types have one layout, and the caller vouches for the values.
    unsafe { core::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), values.len()) }
}
