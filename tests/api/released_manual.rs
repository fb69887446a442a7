//! A program that follows the manual of the first release. It must keep compiling as it stands.

use actkern::*;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    crate::trials![every_op, calls, handles, prelu, softmax_rows, quantised_tensors, threads]
}

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32]) {
    let is_near =
        |(found, expected): (&f32, &f32)| (found - expected).abs() <= 1e-5 * expected.abs();
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?}");
}

/// The table of ops, at -0.75, in each element type and tier.
fn every_op() {
    fn check(op: impl Activation, expected: f32) {
        let (mut single, mut fast) = ([0.0], [0.0]);
        op.apply(&[-0.75_f32], &mut single);
        op.fast().apply(&[-0.75_f32], &mut fast);
        assert_near(&[single[0], fast[0]], &[expected; 2]);
        let half = op.eval(half::f16::from_f32(-0.75)).to_f32();
        let brain = op.eval(half::bf16::from_f32(-0.75)).to_f32();
        assert!((half - expected).abs() < 1e-3 && (brain - expected).abs() < 8e-3);
        let q = QuantParams { scale: 0.0625, zero_point: 0 };
        let mut code = [-12];
        Quantized::<i8>::new(op, q, q).unwrap().apply_in_place(&mut code);
        assert!((f32::from(code[0]) - expected * 16.0).abs() <= 0.501);
    }
    let (x, e) = (-0.75_f32, (-0.75_f32).exp());
    let sigmoid = |x: f32| 1.0 / (1.0 + (-x).exp());
    check(Relu, 0.0);
    check(Relu6, 0.0);
    check(Clamp { min: -0.5, max: 1.0 }, -0.5);
    check(ThresholdedRelu { alpha: -1.0 }, x);
    check(HardShrink { lambda: 0.5 }, x);
    check(SoftShrink { lambda: 0.5 }, -0.25);
    check(LeakyRelu::default(), -0.0075);
    check(ReluSquared, 0.0);
    check(HardSigmoid { alpha: 0.2, beta: 0.5 }, 0.35);
    check(HardSwish, -0.28125);
    check(Softsign, x / 1.75);
    check(Exp, e);
    check(Expm1, e - 1.0);
    check(Log1p, 0.25_f32.ln());
    check(Erf, -0.711_155_6);
    check(Expm1minus, e - 1.0);
    check(Elu { alpha: 1.0 }, e - 1.0);
    check(Celu { alpha: 2.0 }, 2.0 * (x / 2.0).exp_m1());
    check(Selu, 1.758_099_3 * (e - 1.0));
    check(Tanh, x.tanh());
    check(Sigmoid, sigmoid(x));
    check(LogSigmoid, sigmoid(x).ln());
    check(Softplus { beta: 1.0 }, e.ln_1p());
    check(Silu, x * sigmoid(x));
    check(Swish { beta: 2.0 }, x * sigmoid(2.0 * x));
    check(Gelu, -0.169_970_5);
    check(Mish, x * e.ln_1p().tanh());
    check(TanhShrink, x - x.tanh());
    check(GeluTanh, x * sigmoid(1.595_769 * (x + 0.044_715 * x.powi(3))));
    assert_near(&[Log.eval(e)], &[x]);
}

fn calls() {
    let mut y = [0.0; 4];
    Gelu.apply(&[-10.0_f32, 0.0, 1.0, f32::INFINITY], &mut y);
    assert_near(&y[..3], &[-7.619_853e-23, 0.0, 0.841_344_7]);
    assert_eq!(y[3], f32::INFINITY);

    let (gelu, silu) = (0.345_731_2, 0.311_229_7);
    let (x, mut y) = ([0.5_f32; 12], [0.0; 12]);
    Gelu.apply_rows(&x, &mut y, Rows::new(2, 4).with_strides(8, 6)).unwrap();
    assert_near(&y, &[gelu, gelu, gelu, gelu, 0.0, 0.0].repeat(2));
    y = x;
    Gelu.apply_in_place(&mut y);
    assert_near(&y, &[gelu; 12]);
    Silu.gated_halves(&x, &mut y[..6], 3).unwrap();
    assert_near(&y, &[[silu * 0.5; 6], [gelu; 6]].concat());
    Silu.gated(&x, &x, &mut y);
    assert_near(&y, &[silu * 0.5; 12]);
    Gelu.biased(&x, &[0.1, 0.2, 0.3], &mut y).unwrap();
    assert_near(&y, &[0.435_448_1, 0.530_625_4, 0.630_515_7].repeat(4));

    let refusal: Error = Gelu.biased(&x, &[0.0; 5], &mut y).unwrap_err();
    let _: Box<dyn std::error::Error + Send + Sync> = refusal.into();
    assert!(Elu { alpha: f32::INFINITY }.eval(1.0_f32).is_nan());
}

fn handles() {
    let picked: Kernel<f32> = Elu { alpha: 1.0 }.kernel();
    let portable: Kernel<f32> = Elu { alpha: 1.0 }.kernel_for(Isa::Scalar).unwrap();
    let name = "f32_leaky_relu_scalar_x4";
    let named: Kernel<f32> = LeakyRelu { alpha: 0.5 }.kernel_named(name).unwrap();
    assert_eq!([picked, portable, named].map(|kernel| kernel.eval(2.0)), [2.0; 3]);
    assert_eq!(named.eval(-2.0), -1.0);
    for start in [name, "f32_silu_gated_scalar", "bf16_gelu_bias_scalar", "f32_gelu_fast_"] {
        assert!(kernels().any(|kernel| kernel.name().starts_with(start)), "{start}");
    }
}

fn prelu() {
    for (layout, second_channel) in [
        (Layout::ChannelsFirst { channels: 2, positions: 49 }, 49),
        (Layout::ChannelsLast { channels: 2 }, 1),
        (Layout::Blocked { channels: 2, positions: 49, block: 4 }, 1),
    ] {
        let mut x = [-1.0_f32; 4 * 49];
        Prelu::new(&[0.1, 0.2], layout).unwrap().apply_in_place(&mut x).unwrap();
        assert_eq!((x[0], x[second_channel]), (-0.1, -0.2));
    }
}

fn softmax_rows() {
    let (x, mut y) = ([3.0, 3.0, 1.0, f32::NEG_INFINITY], [0.0_f32; 4]);
    softmax(&x, &mut y, 2).unwrap();
    assert_eq!(y, [0.5, 0.5, 1.0, 0.0]);

    let causal = [0.0, f32::NEG_INFINITY, 0.0, 0.0];
    Softmax::new().scale(0.125).mask(&causal).zero_masked_rows().apply_in_place(&mut y, 2).unwrap();
    assert_near(&y, &[1.0, 0.0, 0.531_209_4, 0.468_790_6]);

    log_softmax(&x, &mut y, 2).unwrap();
    assert_near(&y[..3], &[0.5_f32.ln(), 0.5_f32.ln(), 0.0]);
    let mut fresh = [std::mem::MaybeUninit::uninit(); 4];
    assert_eq!(Softmax::new().log().apply_uninit(&x, &mut fresh, 2).unwrap(), y);
    Softmax::new().apply_rows(&x, &mut y, Rows::new(2, 1).with_strides(2, 1)).unwrap();
    assert_eq!(y[..2], [1.0; 2]);
}

fn quantised_tensors() {
    let q = QuantParams { scale: 0.05, zero_point: 127 };
    let whole = Quantized::<u8>::new(HardSwish, q, q).unwrap();
    let hard_swish = whole.with_output_range(0, 200).unwrap();
    let portable = hard_swish.with_isa(Isa::Scalar).unwrap();
    for op in [hard_swish.with_kernel(portable.info().name()).unwrap(), portable, hard_swish] {
        let (x, mut y) = ([147; 12], [0; 12]);
        op.apply_rows(&x, &mut y, Rows::new(2, 4).with_strides(8, 6)).unwrap();
        assert_eq!(y[..], [140, 140, 140, 140, 0, 0].repeat(2));
        op.apply(&x, &mut y);
        assert_eq!(y, [140; 12]);
    }
    let mut code = [130];
    Quantized::<u8>::from_fn(|x| -x, q, q).unwrap().apply_in_place(&mut code);
    assert_eq!(code, [124]);
}

fn threads() {
    fn shared<T: Copy + Send + Sync>(value: T) -> T {
        value
    }
    assert_eq!(shared(shared(Relu).kernel()).eval(-1.0_f32), 0.0);
    #[cfg(feature = "rayon")]
    {
        let mut x = [-2.0_f32, 0.0];
        let prelu = Prelu::new(&[0.5], Layout::ChannelsLast { channels: 1 }).unwrap();
        prelu.parallel().apply_in_place(&mut x).unwrap();
        assert_eq!(x, [-1.0, 0.0]);
        Relu.parallel().apply_in_place(&mut x);
        Softmax::new().parallel().apply_in_place(&mut x, 2).unwrap();
        assert_eq!(x, [0.5; 2]);
        let (q, mut codes) = (QuantParams { scale: 1.0, zero_point: 0 }, [-3, 3]);
        Quantized::<i8>::new(Relu, q, q).unwrap().parallel().apply_in_place(&mut codes);
        assert_eq!(codes, [0, 3]);
    }
}
