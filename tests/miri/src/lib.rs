//! Every kind of call, on buffers of the exact size, so that Miri sees any stray access.

#![cfg(test)]

use std::mem::MaybeUninit;

use actkern::*;
use half::{bf16, f16};

/// Whole blocks at every scalar unroll, and a rest. It is also 2 rows of 9.
const LEN: usize = 18;

trait Float: Element {
    const TOLERANCE: f64;
    fn new(value: f32) -> Self;
    fn get(self) -> f64;
}

impl Float for f32 {
    const TOLERANCE: f64 = 1e-5;
    fn new(value: f32) -> Self {
        value
    }
    fn get(self) -> f64 {
        self.into()
    }
}

// On AArch64, `half`'s other conversions may be inline assembly.
macro_rules! half_float {
    ($type:ty) => {
        impl Float for $type {
            const TOLERANCE: f64 = 2.0 * <$type>::EPSILON.to_f64_const();
            fn new(value: f32) -> Self {
                Self::from_f32_const(value)
            }
            fn get(self) -> f64 {
                self.to_f64_const()
            }
        }
    };
}
half_float!(f16);
half_float!(bf16);

/// Quarters in [-2, 2], which every type holds exactly.
fn input(index: usize) -> f64 {
    (index % 17) as f64 / 4.0 - 2.0
}

fn inputs<T: Float>(len: usize) -> Vec<T> {
    (0..len).map(|index| T::new(input(index) as f32)).collect()
}

#[track_caller]
fn assert_close<T: Float>(results: &[T], exact: impl Fn(usize) -> f64) {
    for (index, result) in results.iter().enumerate() {
        let (result, exact) = (result.get(), exact(index));
        let is_close = (result - exact).abs() <= T::TOLERANCE * exact.abs().max(1.0);
        assert!(is_close, "element {index} is {result}, not {exact}");
    }
}

fn silu(x: f64) -> f64 {
    x / (1.0 + (-x).exp())
}

fn every_form<T: Float>(op: impl Activation, exact: fn(f64) -> f64) {
    let (x, plain) = (inputs::<T>(LEN), |i| exact(input(i)));
    let run = |call: &dyn Fn(&mut [T])| {
        let mut y = x.clone();
        call(&mut y);
        y
    };
    assert_close(&run(&|y| op.apply(&x, y)), plain);
    assert_close(&run(&|y| op.apply_in_place(y)), plain);
    assert_close(&run(&|y| op.fast().apply(&x, y)), plain);
    assert_close(op.apply_uninit(&x, &mut [MaybeUninit::uninit(); LEN]), plain);
    op.apply::<T>(&[], &mut []);

    let (shape, strided) =
        (Rows::new(2, 7).with_strides(11, 11), |i| if i % 11 < 7 { plain(i) } else { input(i) });
    assert_close(&run(&|y| op.apply_rows(&x, y, shape).unwrap()), strided);
    assert_close(&run(&|y| op.apply_rows_in_place(y, shape).unwrap()), strided);

    assert_close(&run(&|y| op.gated(&x, &x, y)), |i| plain(i) * input(i));
    assert_close(&run(&|y| op.gated_in_place(y, &x)), |i| plain(i) * input(i));
    let halves = |i| plain(i) * input(i + 9);
    assert_close(&run(&|y| op.gated_halves(&x, &mut y[..9], 9).unwrap())[..9], halves);
    assert_close(&run(&|y| op.gated_halves_in_place(y, 9).unwrap())[..9], halves);

    let biased = |i| exact(input(i) + input(i % 9));
    assert_close(&run(&|y| op.biased(&x, &x[..9], y).unwrap()), biased);
    assert_close(&run(&|y| op.biased_in_place(y, &x[..9]).unwrap()), biased);
}

/// Each stream in `T`, with results in `T` and in f32. The last shape crosses a staging block.
fn builder<T: Float>(op: impl Activation, exact: fn(f64) -> f64) {
    for (rows, cols) in [(3, 5), (1, 515)] {
        let (len, x) = (rows * cols, inputs::<T>(2 * rows * cols));
        let (per_row, bias) = (inputs::<T>(rows), inputs::<T>(cols));
        let mut fresh = vec![MaybeUninit::<f32>::uninit(); len];
        let call = op.on(&x[..len]).row_scale(&per_row).row_bias(&per_row).bias(&bias);
        assert_close(call.times(&x[..len]).write_uninit(&mut fresh).unwrap(), |i| {
            exact((input(i) + 1.0) * input(i / cols) + input(i % cols)) * input(i)
        });

        let pair = |i| exact(input(2 * i)) * input(2 * i + 1);
        let mut fresh = vec![MaybeUninit::<T>::uninit(); len];
        assert_close(op.on_pairs(&x).write_uninit(&mut fresh).unwrap(), pair);
        let mut values = x.clone();
        op.on_pairs_mut(&mut values).write_in_place().unwrap();
        assert_close(&values, |i| if i % 2 == 0 { pair(i / 2) } else { input(i) });

        let mut values = x.clone();
        op.on_halves_mut(&mut values, cols, Halves::UpFirst).write_in_place().unwrap();
        assert_close(&values, |i| match i / cols % 2 {
            0 => input(i),
            _ => exact(input(i)) * input(i - cols),
        });
    }

    let (x, up, mut y) = (inputs::<T>(LEN), inputs::<T>(7), inputs::<T>(14));
    let shape = Rows::new(2, 7).with_strides(11, 7);
    op.on(&x).times_strided(&up, 0).rows(shape).write(&mut y).unwrap();
    assert_close(&y, |i| exact(input(i / 7 * 11 + i % 7)) * input(i % 7));
}

fn conversions<X: Float>() {
    fn check<X: Float, Y: Float>() {
        let mut y = [Y::new(9.0); LEN];
        convert(&inputs::<X>(LEN), &mut y);
        assert_close(&y, input);
    }
    check::<X, f32>();
    check::<X, f16>();
    check::<X, bf16>();
}

fn prelu<T: Float>() {
    let slopes = [0.5, 0.25].map(T::new);
    let cases: [(_, _, fn(usize) -> usize); 4] = [
        (Layout::ChannelsFirst { channels: 2, positions: 3 }, 6, |i| i / 3),
        (Layout::ChannelsFirst { channels: 2, positions: 300 }, 600, |i| i / 300),
        (Layout::ChannelsLast { channels: 2 }, LEN, |i| i % 2),
        (Layout::Blocked { channels: 2, positions: 3, block: 4 }, 12, |i| i % 4),
    ];
    for (layout, len, channel) in cases {
        let mut values = inputs::<T>(len);
        Prelu::new(&slopes, layout).unwrap().apply_in_place(&mut values).unwrap();
        let slope = |i| slopes.get(channel(i)).map_or(1.0, |slope| slope.get());
        assert_close(&values, |i| input(i).max(0.0) + input(i).min(0.0) * slope(i));
    }
}

fn softmax<T: Float>() {
    // Rows that are interleaved, in one batch and in several, then short ones, and a long one.
    for (rows, cols) in [(3, 1), (5, 4), (140, 2), (2, 5), (2, 9), (1, 4099)] {
        let x = inputs::<T>(rows * cols);
        let exact = |factor: f64| {
            let weight = move |i| (factor * input(i)).exp();
            let sums: Vec<f64> =
                (0..rows).map(|row| (row * cols..(row + 1) * cols).map(weight).sum()).collect();
            move |i: usize| weight(i) / sums[i / cols]
        };
        let mut fresh = vec![MaybeUninit::uninit(); x.len()];
        assert_close(Softmax::new().apply_uninit(&x, &mut fresh, cols).unwrap(), exact(1.0));

        let (mut y, masked) = (x.clone(), exact(1.5));
        Softmax::new().scale(0.5).mask(&x).apply_in_place(&mut y, cols).unwrap();
        assert_close(&y, &masked);
        Softmax::new().scale(0.5).mask(&x).log().apply(&x, &mut y, cols).unwrap();
        assert_close(&y, |i| masked(i).ln());
    }
}

/// The calls that pass values from one kernel to the next.
fn engine<T: Float>() {
    let (x, ones) = (inputs::<T>(12), [T::new(1.0); 6]);
    let (mut residual, mut y) = (x.clone(), x.clone());
    actkern::RmsNorm::new(&ones, 0.0).add_apply(&x, &mut residual, &mut y).unwrap();
    let rms =
        |row: usize| ((6 * row..6 * row + 6).map(|i| input(i).powi(2)).sum::<f64>() / 6.0).sqrt();
    assert_close(&y, |i| input(i) / rms(i / 6));

    let mut y = [63.0, 65.0, -1.0, 1.0].map(T::new);
    actkern::GroupNorm::new(&ones[..2], 2, 0.0).activation(Silu).apply_in_place(&mut y, 2).unwrap();
    assert_close(&y, |i| silu([-1.0, 1.0][i % 2]));

    let (mut codes, mut scales) = ([0; 4], [0.0; 2]);
    Relu.on(&[127.0, 3.0, 0.0, 254.0].map(T::new)).quantize(&mut codes, &mut scales, 2).unwrap();
    assert_eq!((codes, scales), ([127, 3, 0, 127], [1.0, 2.0]));

    for op in [Softmax::new().causal(0), Softmax::new().causal(0).softcap(9.0).mask(&ones[..2])] {
        let mut fresh = [MaybeUninit::uninit(); 4];
        assert_close(
            op.sinks(&[f32::NEG_INFINITY]).apply_uninit(&ones[..4], &mut fresh, 2).unwrap(),
            |i| [1.0, 0.0, 0.5, 0.5][i],
        );
        let mut states = [actkern::SoftmaxState::EMPTY; 2];
        op.update(&mut [T::new(1.0); 4], Rows::new(2, 2), &mut states).unwrap();
        assert_eq!(states.map(|state| state.sum().round()), [1.0, 2.0]);
    }
}

/// Miri picks the sign and payload of a NaN at random.
fn every_kernel<T: Float>() {
    let is_plain = |kernel: &&KernelInfo| {
        let Signature { streams, folds, .. } = kernel.signature();
        folds.is_empty() && streams.iter().map(|stream| stream.dtype).eq([T::DTYPE; 2])
    };
    let runnable = kernels().filter(is_plain).filter(|kernel| kernel.isa().is_supported());
    let mut count = 0;
    for info in runnable {
        let clamp = Clamp { min: -1.0, max: 1.0 }.kernel_named(info.name());
        let capped = clamp.or_else(|_| actkern::Softcap { cap: 2.0 }.kernel_named(info.name()));
        let kernel = capped.or_else(|_| Kernel::<T>::named(info.name())).unwrap();
        let mut values = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.5].map(T::new);
        kernel.apply_in_place(&mut values);
        assert!(values[0].get().is_nan() && !values[3].get().is_nan(), "{}", info.name());
        count += 1;
    }
    assert!(count > 20, "only {count} kernels ran");
}

macro_rules! for_each_float {
    ($($module:ident: $type:ty),*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn built_in_ops() {
                every_form::<$type>(Silu, silu);
                every_form::<$type>(LeakyRelu { alpha: 0.5 }, |x| x.max(0.5 * x));
                every_kernel::<$type>();
            }

            #[test]
            fn options_and_mixed_types() {
                builder::<$type>(Silu, silu);
                conversions::<$type>();
            }

            #[test]
            fn own_ops() {
                every_form::<$type>(custom_op::Softcap { cap: 2.0 }, |x| 2.0 * (x / 2.0).tanh());
            }

            #[test]
            fn row_ops() {
                prelu::<$type>();
                softmax::<$type>();
                engine::<$type>();
            }
        }
    )*};
}
for_each_float!(of_f32: f32, of_f16: f16, of_bf16: bf16);

#[test]
fn only_scalar_kernels_run() {
    assert_eq!(Isa::all().filter(|isa| isa.is_supported()).collect::<Vec<_>>(), [Isa::Scalar]);
    assert!(!kernels().any(|kernel| kernel.name().contains("_asm_")));
}

#[test]
fn quantised_ops() {
    fn check<T: Code + From<bool> + Into<f64>>(
        op: impl Activation,
        exact: fn(f64) -> f64,
        x: &[T],
    ) {
        let params = QuantParams { scale: 0.125, zero_point: 50 };
        let quantized = Quantized::<T>::new(op, params, params).unwrap();
        let (mut y, mut in_place) = (vec![T::from(false); x.len()], x.to_vec());
        quantized.apply(x, &mut y);
        quantized.apply_rows_in_place(&mut in_place, Rows::new(2, 9)).unwrap();
        for ((&x, &y), &in_place) in x.iter().zip(&y).zip(&in_place) {
            let [x, y, in_place]: [f64; 3] = [x, y, in_place].map(T::into);
            let code = exact((x - 50.0) / 8.0) * 8.0 + 50.0;
            assert!((y - code).abs() <= 0.501 && y == in_place, "{x} gives {y} and {in_place}");
        }
    }

    let unsigned: Vec<u8> = (0..LEN as u8).map(|i| i * 7).collect();
    let signed: Vec<i8> = unsigned.iter().map(|&code| code as i8 - 60).collect();
    check(Silu, silu, &unsigned);
    check(Relu, |x| x.max(0.0), &unsigned);
    check(LeakyRelu { alpha: 0.5 }, |x| x.max(0.5 * x), &signed);
    check(custom_op::Softcap { cap: 2.0 }, |x| 2.0 * (x / 2.0).tanh(), &signed);
}

#[test]
#[cfg(feature = "rayon")]
fn parallel_calls() {
    every_form::<f32>(Silu.parallel(), silu);

    // Long enough to be split. A NaN parameter fills the output, which spares Miri the arithmetic.
    let mut values = vec![0.0_f32; 1 << 17];
    Elu { alpha: f32::NAN }.parallel().apply_in_place(&mut values);
    assert!(values.iter().step_by(1000).all(|value| value.is_nan()));
}
