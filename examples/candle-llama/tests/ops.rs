//! The custom ops against candle's own, which run in f64 on a contiguous copy.

use actkern::{GeluTanh, Silu};
use candle_core::{DType, Device, Result, Tensor};
use candle_llama::ops::{activate, softmax_last_dim};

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
        ("one column", x.narrow(2, 7, 1)?),
        ("transposed", x.t()?),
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
    assert_agree("large enough for threads", &values(&[600, 500], dtype)?, ours, candles, relative)
}

#[test]
fn gelu_agrees() -> Result<()> {
    assert_agree_everywhere(|x| activate(x, GeluTanh), Tensor::gelu)
}

#[test]
fn another_activation_agrees() -> Result<()> {
    assert_agree_everywhere(|x| activate(x, Silu), Tensor::silu)
}

#[test]
fn softmax_agrees() -> Result<()> {
    assert_agree_everywhere(softmax_last_dim, candle_nn::ops::softmax_last_dim)
}

#[test]
fn masked_scores_get_no_weight() -> Result<()> {
    let scores = Tensor::new(&[[2.0, f32::NEG_INFINITY], [3.0, 3.0]], &Device::Cpu)?;
    assert_eq!(flat(&softmax_last_dim(&scores)?)?, [1.0, 0.0, 0.5, 0.5]);
    Ok(())
}

#[test]
fn empty_tensors_keep_their_shape() -> Result<()> {
    for dims in [[0, 3], [3, 0]] {
        let x = values(&dims, DType::F32)?;
        assert_eq!(activate(&x, GeluTanh)?.dims(), dims);
        assert_eq!(softmax_last_dim(&x)?.dims(), dims);
    }
    Ok(())
}

#[test]
fn other_types_and_the_softmax_of_a_scalar_are_refused() -> Result<()> {
    let error = activate(&values(&[3], DType::F64)?, GeluTanh).unwrap_err().to_string();
    assert!(error.contains("F64"), "{error}");
    let error = softmax_last_dim(&values(&[], DType::F32)?).unwrap_err().to_string();
    assert!(error.contains("scalar"), "{error}");
    Ok(())
}
