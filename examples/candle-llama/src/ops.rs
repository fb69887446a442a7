//! actkern's ops as candle custom ops, for f32, f16 and bf16 tensors of any layout on the CPU.
//!
//! They are for inference: no gradient is recorded.

use std::borrow::Cow;
use std::mem::MaybeUninit;

use actkern::{Activation, Element, RmsNorm, Softmax};
use candle_core::backend::BackendStorage;
use candle_core::cpu_backend::unary_map;
use candle_core::{
    CpuStorage, CustomOp1, CustomOp2, D, Error, Layout, Result, Shape, Tensor, WithDType, bail,
};

/// RMS normalisation along the last dimension.
///
/// A custom op writes only one tensor, so it cannot fuse the residual add with `add_apply`.
pub fn rms_norm(x: &Tensor, weight: &Tensor, epsilon: f32) -> Result<Tensor> {
    if weight.dims1()? != x.dim(D::Minus1)? {
        bail!("a weight of {:?} does not fit the rows of {:?}", weight.shape(), x.shape());
    }
    x.apply_op2_no_bwd(weight, &Custom(Norm { epsilon }))
}

/// The softmax of `scores * scale`, which are `[.., queries, keys]`. The queries belong to the
/// last of the keys, and none sees a later one.
pub fn causal_softmax(scores: &Tensor, scale: f32) -> Result<Tensor> {
    let (queries, keys) = (scores.dim(D::Minus2)?, scores.dim(D::Minus1)?);
    if queries > keys {
        bail!("{queries} queries have only {keys} keys");
    }
    scores.apply_op1_no_bwd(&Custom(CausalSoftmax { scale, queries, keys }))
}

/// `activation(gate) * up`, which with SiLU is SwiGLU.
pub fn gated(gate: &Tensor, up: &Tensor, activation: impl Activation) -> Result<Tensor> {
    if gate.shape() != up.shape() {
        bail!("a gate of {:?} does not fit an up of {:?}", gate.shape(), up.shape());
    }
    gate.apply_op2_no_bwd(up, &Custom(Gated(activation)))
}

type Written<'y, T> = std::result::Result<&'y mut [T], actkern::Error>;

/// An op on the elements of `N` tensors, in row-major order. Its result has the first one's shape.
trait SliceOp<const N: usize> {
    const NAME: &'static str;

    /// Initialises `y`, and returns it.
    fn write<'y, T: Element>(&self, x: [&[T]; N], y: &'y mut [MaybeUninit<T>]) -> Written<'y, T>;
}

struct Norm {
    epsilon: f32,
}

impl SliceOp<2> for Norm {
    const NAME: &'static str = "actkern-rms-norm";

    fn write<'y, T: Element>(&self, x: [&[T]; 2], y: &'y mut [MaybeUninit<T>]) -> Written<'y, T> {
        let [x, weight] = x;
        RmsNorm::new(weight, self.epsilon).parallel().apply_uninit(x, y)
    }
}

struct CausalSoftmax {
    scale: f32,
    queries: usize,
    keys: usize,
}

impl SliceOp<1> for CausalSoftmax {
    const NAME: &'static str = "actkern-causal-softmax";

    fn write<'y, T: Element>(&self, [x]: [&[T]; 1], y: &'y mut [MaybeUninit<T>]) -> Written<'y, T> {
        let Self { scale, queries, keys } = *self;
        let softmax = Softmax::new().scale(scale).queries(queries).causal(keys - queries);
        softmax.parallel().apply_uninit(x, y, keys)
    }
}

struct Gated<A>(A);

impl<A: Activation> SliceOp<2> for Gated<A> {
    const NAME: &'static str = "actkern-gated";

    fn write<'y, T: Element>(&self, x: [&[T]; 2], y: &'y mut [MaybeUninit<T>]) -> Written<'y, T> {
        let [gate, up] = x;
        self.0.parallel().on(gate).times(up).write_uninit(y)
    }
}

/// Does what every op needs for candle's element types and layouts.
struct Custom<O>(O);

type Input<'a> = (&'a CpuStorage, &'a Layout);

impl<O> Custom<O> {
    fn forward<const N: usize>(&self, inputs: [Input; N]) -> Result<(CpuStorage, Shape)>
    where
        O: SliceOp<N>,
    {
        let (storage, layout) = inputs[0];
        let result = match storage {
            CpuStorage::F32(_) => CpuStorage::F32(run(&self.0, inputs)?),
            CpuStorage::F16(_) => CpuStorage::F16(run(&self.0, inputs)?),
            CpuStorage::BF16(_) => CpuStorage::BF16(run(&self.0, inputs)?),
            other => return Err(Error::UnsupportedDTypeForOp(other.dtype(), O::NAME)),
        };
        Ok((result, layout.shape().clone()))
    }
}

fn run<T: Element + WithDType, const N: usize>(
    op: &impl SliceOp<N>,
    inputs: [Input; N],
) -> Result<Vec<T>> {
    let len = inputs[0].1.shape().elem_count();
    if len == 0 {
        return Ok(Vec::new());
    }
    let mut dense = [const { Cow::<[T]>::Borrowed(&[]) }; N];
    for (dense, (storage, layout)) in dense.iter_mut().zip(inputs) {
        let values = storage.as_slice::<T>()?;
        *dense = match layout.contiguous_offsets() {
            Some((start, end)) => Cow::Borrowed(&values[start..end]),
            None => Cow::Owned(unary_map(values, layout, |value| value)),
        };
    }
    let mut y = Vec::with_capacity(len);
    let room = &mut y.spare_capacity_mut()[..len];
    op.write(dense.each_ref().map(|values| &**values), room).map_err(Error::wrap)?;
    // SAFETY: each `write` is one of actkern's `_uninit` calls, which fill `room` or fail.
    unsafe { y.set_len(len) };
    Ok(y)
}

impl<O: SliceOp<1>> CustomOp1 for Custom<O> {
    fn name(&self) -> &'static str {
        O::NAME
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        self.forward([(storage, layout)])
    }
}

impl<O: SliceOp<2>> CustomOp2 for Custom<O> {
    fn name(&self) -> &'static str {
        O::NAME
    }

    fn cpu_fwd(
        &self,
        first: &CpuStorage,
        first_layout: &Layout,
        second: &CpuStorage,
        second_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        self.forward([(first, first_layout), (second, second_layout)])
    }
}
