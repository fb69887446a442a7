//! The custom ops against candle's own, which run in f64 on a contiguous copy.

use actkern::{AnyActivation, Silu};
use candle_core::{D, DType, Device, Result, Tensor};
use candle_llama::ops::{causal_softmax, gated, rms_norm};
use candle_llama::steps::causal_mask;
use candle_nn::ops::{rms_norm_slow, softmax_last_dim};

/// Each type, with the relative error allowed: actkern's bound, and the rounding of `x - max`.
const DTYPES: [(DType, f64); 3] =
    [(DType::F32, 3e-6), (DType::F16, 1.0 / 1024.0), (DType::BF16, 1.0 / 128.0)];

fn values(dims: &[usize], dtype: DType) -> Result<Tensor> {
    let values = (0..dims.iter().product()).map(|i: usize| 4.0 * (i as f32).sin());
    Tensor::from_vec(values.collect(), dims, &Device::Cpu)?.to_dtype(dtype)
}

fn layouts(dtype: DType) -> Result<Vec<(&'static str, Tensor)>> {
    let x = values(&[4, 5, 37], dtype)?;
    let contiguous = [("whole", x.clone()), ("offset", x.narrow(0, 1, 2)?)];
    let strided = [
        ("padded rows", x.narrow(2, 3, 20)?),
        ("padded planes", x.narrow(1, 1, 3)?),
        ("one column", x.narrow(2, 7, 1)?.t()?),
        ("transposed", x.transpose(0, 1)?),
        ("permuted at an offset", x.narrow(0, 2, 2)?.permute((2, 0, 1))?),
        ("broadcast rows", x.narrow(1, 2, 1)?.broadcast_as((4, 6, 37))?),
        ("broadcast columns", x.narrow(2, 2, 1)?.broadcast_as((4, 5, 9))?),
    ];
    assert!(contiguous.iter().all(|(_, x)| x.is_contiguous()));
    assert!(strided.iter().all(|(_, x)| !x.is_contiguous()));
    Ok(contiguous.into_iter().chain(strided).collect())
}

fn flat(x: &Tensor) -> Result<Vec<f64>> {
    x.to_dtype(DType::F64)?.flatten_all()?.to_vec1()
}

type Op = fn(&Tensor) -> Result<Tensor>;

fn assert_agree(name: &str, x: &Tensor, ours: Op, candles: Op, relative: f64) -> Result<()> {
    let (dtype, got) = (x.dtype(), ours(x)?);
    assert_eq!((got.dims(), got.dtype()), (x.dims(), dtype), "{name}");
    let expected = candles(&x.to_dtype(DType::F64)?.contiguous()?)?;
    // The step between f16's subnormals.
    let absolute = if dtype == DType::F16 { 6e-8 } else { 0.0 };
    for (got, expected) in flat(&got)?.into_iter().zip(flat(&expected)?) {
        let is_close = (got - expected).abs() <= (relative * expected.abs()).max(absolute);
        assert!(is_close, "{name}, {dtype:?}: {got} for {expected}");
    }
    Ok(())
}

fn assert_agree_everywhere(ours: Op, candles: Op) -> Result<()> {
    for (dtype, relative) in DTYPES {
        for (name, x) in layouts(dtype)? {
            assert_agree(name, &x, ours, candles, relative)?;
        }
    }
    let (dtype, relative) = DTYPES[0];
    assert_agree("large enough for threads", &values(&[500, 600], dtype)?, ours, candles, relative)
}

/// A second operand, which differs from `x` and is not contiguous.
fn other(x: &Tensor) -> Result<Tensor> {
    Tensor::stack(&[x, &x.abs()?], x.rank())?.get_on_dim(x.rank(), 1)
}

/// Every type holds these exactly.
fn weight(x: &Tensor) -> Result<Tensor> {
    let values = (0..x.dim(D::Minus1)?).map(|i| (i % 7) as f32 / 4.0 - 0.5);
    Tensor::from_iter(values, &Device::Cpu)?.to_dtype(x.dtype())
}

#[test]
fn swiglu_agrees() -> Result<()> {
    assert_agree_everywhere(|x| gated(x, &other(x)?, Silu), |x| x.silu()? * other(x)?)
}

#[test]
fn a_parsed_activation_agrees() -> Result<()> {
    assert_agree_everywhere(
        |x| gated(x, &other(x)?, "gelu_new".parse::<AnyActivation>().unwrap()),
        |x| x.gelu()? * other(x)?,
    )
}

#[test]
fn rms_norm_agrees() -> Result<()> {
    assert_agree_everywhere(
        |x| rms_norm(x, &weight(x)?, 0.25),
        |x| rms_norm_slow(x, &weight(x)?, 0.25),
    )
}

#[test]
fn causal_softmax_agrees() -> Result<()> {
    assert_agree_everywhere(
        |x| causal_softmax(x, 0.5),
        |x| {
            let mask = causal_mask(x.dim(D::Minus2)?, x.dim(D::Minus1)?)?.to_dtype(x.dtype())?;
            softmax_last_dim(&(x * 0.5)?.broadcast_add(&mask)?)
        },
    )
}

#[test]
fn empty_tensors_keep_their_shape() -> Result<()> {
    for dims in [[0, 3], [0, 0]] {
        let x = values(&dims, DType::F32)?;
        assert_eq!(gated(&x, &x, Silu)?.dims(), dims);
        assert_eq!(rms_norm(&x, &weight(&x)?, 0.25)?.dims(), dims);
        assert_eq!(causal_softmax(&x, 1.0)?.dims(), dims);
    }
    Ok(())
}

#[test]
fn other_types_and_shapes_are_refused() -> Result<()> {
    let x = values(&[4, 2], DType::F32)?;
    let wide = x.to_dtype(DType::F64)?;
    for (result, cause) in [
        (gated(&wide, &wide, Silu), "F64"),
        (gated(&x, &wide, Silu), "F64"),
        (gated(&x, &x.t()?, Silu), "does not fit an up"),
        (rms_norm(&x, &weight(&x.t()?)?, 0.25), "does not fit the rows"),
        (rms_norm(&x, &weight(&x)?, -1.0), "rms_norm"),
        (causal_softmax(&x, 1.0), "4 queries have only 2 keys"),
    ] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    Ok(())
}
