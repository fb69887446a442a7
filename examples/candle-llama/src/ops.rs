//! actkern's ops as candle custom ops, for f32, f16 and bf16 tensors of any layout on the CPU.
//!
//! They are for inference: no gradient is recorded.

use actkern::{Activation, Element, Softmax};
use candle_core::backend::BackendStorage;
use candle_core::cpu_backend::unary_map;
use candle_core::{CpuStorage, CustomOp1, Error, Layout, Result, Shape, Tensor, WithDType, bail};

/// Applies any actkern activation to each element.
pub fn activate(x: &Tensor, op: impl Activation) -> Result<Tensor> {
    x.apply_op1_no_bwd(&Custom(Elementwise(op)))
}

/// The softmax along the last dimension.
pub fn softmax_last_dim(x: &Tensor) -> Result<Tensor> {
    x.apply_op1_no_bwd(&Custom(LastDimSoftmax))
}

/// An op on a non-empty tensor's elements, in row-major order.
trait SliceOp {
    const NAME: &'static str;

    fn copying<T: Element>(&self, x: &[T], dims: &[usize]) -> Result<Vec<T>>;

    fn in_place<T: Element>(&self, values: &mut [T], dims: &[usize]) -> Result<()>;
}

struct Elementwise<A>(A);

impl<A: Activation> SliceOp for Elementwise<A> {
    const NAME: &'static str = "actkern-activation";

    fn copying<T: Element>(&self, x: &[T], _: &[usize]) -> Result<Vec<T>> {
        let mut y = Vec::with_capacity(x.len());
        self.0.parallel().apply_uninit(x, &mut y.spare_capacity_mut()[..x.len()]);
        // SAFETY: `apply_uninit` has initialised that many elements.
        unsafe { y.set_len(x.len()) };
        Ok(y)
    }

    fn in_place<T: Element>(&self, values: &mut [T], _: &[usize]) -> Result<()> {
        self.0.parallel().apply_in_place(values);
        Ok(())
    }
}

struct LastDimSoftmax;

impl SliceOp for LastDimSoftmax {
    const NAME: &'static str = "actkern-softmax";

    fn copying<T: Element>(&self, x: &[T], dims: &[usize]) -> Result<Vec<T>> {
        let mut y = Vec::with_capacity(x.len());
        let room = &mut y.spare_capacity_mut()[..x.len()];
        Softmax::new().parallel().apply_uninit(x, room, last_dim(dims)?).map_err(Error::wrap)?;
        // SAFETY: `apply_uninit` has initialised that many elements.
        unsafe { y.set_len(x.len()) };
        Ok(y)
    }

    fn in_place<T: Element>(&self, values: &mut [T], dims: &[usize]) -> Result<()> {
        Softmax::new().parallel().apply_in_place(values, last_dim(dims)?).map_err(Error::wrap)
    }
}

fn last_dim(dims: &[usize]) -> Result<usize> {
    let Some(&len) = dims.last() else { bail!("softmax needs a dimension, and a scalar has none") };
    Ok(len)
}

/// Does what every op needs for candle's element types and layouts.
struct Custom<O>(O);

impl<O: SliceOp> Custom<O> {
    fn run<T: Element + WithDType>(&self, storage: &[T], layout: &Layout) -> Result<Vec<T>> {
        match layout.contiguous_offsets() {
            _ if layout.shape().elem_count() == 0 => Ok(Vec::new()),
            Some((start, end)) => self.0.copying(&storage[start..end], layout.dims()),
            // The result is contiguous anyway, so gathering into it costs no further buffer.
            None => {
                let mut values = unary_map(storage, layout, |value| value);
                self.0.in_place(&mut values, layout.dims())?;
                Ok(values)
            }
        }
    }
}

impl<O: SliceOp> CustomOp1 for Custom<O> {
    fn name(&self) -> &'static str {
        O::NAME
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let result = match storage {
            CpuStorage::F32(values) => CpuStorage::F32(self.run(values, layout)?),
            CpuStorage::F16(values) => CpuStorage::F16(self.run(values, layout)?),
            CpuStorage::BF16(values) => CpuStorage::BF16(self.run(values, layout)?),
            other => return Err(Error::UnsupportedDTypeForOp(other.dtype(), O::NAME)),
        };
        Ok((result, layout.shape().clone()))
    }
}
