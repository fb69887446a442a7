//! The gated and bias forms of the safe API, fused and composed.

use std::panic::{self, AssertUnwindSafe};

use actkern::__private::{CATALOG, Definition};
use actkern::{
    Activation, DType, Elu, Error, Gelu, GeluTanh, Mish, Relu, ReluSquared, Sigmoid, Silu, Tier,
};
use actkern_harness::floats::{Float, Format};
use actkern_harness::form::Form;
use half::f16;
use libtest_mimic::Trial;

use crate::samples::{for_each_dtype, patterns, uniform, untouched};

pub fn trials() -> Vec<Trial> {
    let unwinding = crate::trials![a_short_up_input_panics_before_any_write];
    crate::trials![
        the_common_gates_have_fused_kernels,
        gated_results_keep_their_bound,
        the_fast_tiers_absolute_error_grows_with_up,
        halves_give_the_bits_of_two_slices,
        biased_results_keep_their_bound,
        only_the_result_is_narrowed,
        invalid_parameters_give_nan,
        a_slope_that_overflows_f16_leaves_zero_alone,
        bad_shapes_are_refused_before_any_write,
    ]
    .into_iter()
    .chain(unwinding.into_iter().map(|trial| trial.with_ignored_flag(!cfg!(panic = "unwind"))))
    .collect()
}

fn the_common_gates_have_fused_kernels() {
    fn is_fused<A: Definition>(_: A, form: Form) -> bool {
        let kernels = || A::TABLES.iter().map(|table| table.scalar());
        [DType::F32, DType::F16, DType::Bf16].iter().all(|&dtype| {
            let wanted = (Some(form), dtype, Tier::Accurate);
            kernels().any(|kernel| (Form::of(kernel), kernel.dtype(), kernel.tier()) == wanted)
        })
    }
    for form in [Form::Gated, Form::Bias] {
        assert!(
            is_fused(Silu, form)
                && is_fused(Gelu, form)
                && is_fused(GeluTanh, form)
                && is_fused(Relu, form)
        );
        // The tests below count on these two for the composed path.
        assert!(!is_fused(Mish, form) && !is_fused(Elu::default(), form));
    }
    assert!(is_fused(Sigmoid, Form::Gated) && is_fused(ReluSquared, Form::Gated));
}

fn exact(op: impl Activation, x: f64) -> f64 {
    let info = CATALOG.op(op.kernel::<f32>().info().op()).unwrap();
    info.exact(x, 0.0, &op.__params().unwrap())
}

#[track_caller]
fn assert_near<T: Float>(result: T, exact: f64, f32_bound: f32) {
    let error = (result.to_double() - exact).abs() / Format::of(T::DTYPE).ulp(exact);
    let is_near = if T::DTYPE == DType::F32 { error <= f32_bound.into() } else { error < 1.0 };
    assert!(is_near, "{}: {} is {error} ULP from {exact}", T::DTYPE, result.to_double());
}

fn gated_results_keep_their_bound() {
    fn check<T: Float>(op: impl Activation) {
        let bound = 2.0 * op.kernel::<f32>().info().max_ulp() + 0.5;
        for len in [0, 1, 7, 256, 601] {
            let (gate, up) = (uniform::<T>(1, len, 6.0), uniform::<T>(2, len, 50.0));
            let (mut y, mut in_place) = (untouched(len), gate.clone());
            op.gated(&gate, &up, &mut y);
            op.gated_in_place(&mut in_place, &up);
            assert_eq!(patterns(&y), patterns(&in_place));
            for i in 0..len {
                assert_near(y[i], exact(op, gate[i].to_double()) * up[i].to_double(), bound);
            }
        }
    }
    for_each_dtype!(check(Silu));
    for_each_dtype!(check(Relu));
    for_each_dtype!(check(Mish));
    for_each_dtype!(check(Elu { alpha: 2.0 }));
}

fn the_fast_tiers_absolute_error_grows_with_up() {
    let mut gate = [-1.7919_f32];
    Silu.fast().gated_in_place(&mut gate, &[10.0]);
    let exact = exact(Silu, (-1.7919_f32).into()) * 10.0;
    assert!((f64::from(gate[0]) - exact).abs() <= 10.0 * 1e-6, "{gate:?} for {exact}");
}

fn halves_give_the_bits_of_two_slices() {
    fn check<T: Float>(op: impl Activation) {
        for (rows, cols) in [(0, 4), (5, 1), (3, 37), (2, 300)] {
            let x = uniform::<T>(3, 2 * rows * cols, 6.0);
            let (mut y, mut in_place) = (untouched(rows * cols), x.clone());
            op.gated_halves(&x, &mut y, cols).unwrap();
            op.gated_halves_in_place(&mut in_place, cols).unwrap();
            for (row, input) in x.chunks(2 * cols).enumerate() {
                let (gate, up) = input.split_at(cols);
                let mut expected = untouched(cols);
                op.gated(gate, up, &mut expected);
                assert_eq!(patterns(&y[row * cols..][..cols]), patterns(&expected));
                assert_eq!(
                    patterns(&in_place[2 * row * cols..][..2 * cols]),
                    patterns(&[&expected, up].concat())
                );
            }
        }
    }
    for_each_dtype!(check(Gelu));
    for_each_dtype!(check(Mish));
}

fn biased_results_keep_their_bound() {
    fn check<T: Float>(op: impl Activation) {
        let bound = op.kernel::<f32>().info().max_ulp();
        for (rows, columns) in [(0, 3), (600, 1), (401, 3), (33, 48), (3, 255), (2, 257), (2, 700)]
        {
            let (x, bias) = (uniform::<T>(4, rows * columns, 4.0), uniform::<T>(5, columns, 2.0));
            let (mut y, mut in_place) = (untouched(x.len()), x.clone());
            op.biased(&x, &bias, &mut y).unwrap();
            op.biased_in_place(&mut in_place, &bias).unwrap();
            assert_eq!(patterns(&y), patterns(&in_place));
            for i in 0..x.len() {
                assert_near(
                    y[i],
                    exact(op, (x[i].widen() + bias[i % columns].widen()).into()),
                    bound,
                );
            }
        }
    }
    for_each_dtype!(check(GeluTanh));
    for_each_dtype!(check(Mish));
}

fn only_the_result_is_narrowed() {
    fn check(op: impl Activation) {
        // The op of -20 is below f16's smallest subnormal, and the product is an ordinary f16.
        let mut gate = [f16::from_f32(-20.0)];
        op.gated_in_place(&mut gate, &[f16::from_f32(60000.0)]);
        assert_near(gate[0], exact(op, -20.0) * 60000.0, 0.0);
        // As an f16 this sum would be -8, which is 4 ULP of the result away.
        let mut x = [f16::from_f32(-8.0)];
        op.biased_in_place(&mut x, &[f16::from_f32(-0.00390625)]).unwrap();
        assert_near(x[0], exact(op, -8.00390625), 0.0);
    }
    check(Silu);
    check(Silu.fast());
    check(Mish);
}

fn invalid_parameters_give_nan() {
    let (op, mut gate, mut x) = (Elu { alpha: f32::NAN }, [1.0_f32; 3], [1.0_f32; 3]);
    op.gated_in_place(&mut gate, &[1.0; 3]);
    op.biased_in_place(&mut x, &[1.0]).unwrap();
    assert!(gate.iter().chain(&x).all(|y| y.is_nan()));
}

fn a_slope_that_overflows_f16_leaves_zero_alone() {
    let mut gate = [f16::NEG_ZERO, f16::ONE, f16::NEG_ONE];
    actkern::LeakyRelu { alpha: 1e5 }.gated_in_place(&mut gate, &[f16::ONE; 3]);
    assert_eq!(gate, [f16::ZERO, f16::ONE, f16::NEG_INFINITY]);
}

fn bad_shapes_are_refused_before_any_write() {
    let (x, mut y) = ([1.0_f32; 12], untouched::<f32>(12));
    let message = |result: Result<(), Error>| result.unwrap_err().to_string();
    assert_eq!(
        message(Silu.biased(&x, &[0.0; 5], &mut y)),
        "12 elements are not a whole number of rows or tensors of 5"
    );
    assert_eq!(Silu.biased_in_place(&mut y, &[]), Err(Error::ZeroCols));
    assert_eq!(Silu.gated_halves(&x, &mut y, 0), Err(Error::ZeroCols));
    assert_eq!(Silu.gated_halves_in_place(&mut y, usize::MAX), Err(Error::ShapeOverflow));
    assert_eq!(
        message(Silu.gated_halves(&x, &mut y, 3)),
        "the output has 12 elements but must have 6"
    );
    assert!(matches!(
        Silu.gated_halves_in_place(&mut y, 4),
        Err(Error::PartialRow { len: 12, cols: 8, .. })
    ));
    assert_eq!(y, untouched::<f32>(12));
}

fn a_short_up_input_panics_before_any_write() {
    let mut y = untouched::<f32>(4);
    let panic = panic::catch_unwind(AssertUnwindSafe(|| Silu.gated(&[1.0; 4], &[1.0; 3], &mut y)))
        .unwrap_err();
    assert_eq!(
        panic.downcast_ref::<String>().unwrap(),
        "the `up` input has 3 elements but the output has 4"
    );
    assert_eq!(y, untouched::<f32>(4));
}
