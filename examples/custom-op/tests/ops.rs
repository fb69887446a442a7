//! The generated ops behave as actkern's own do.

use actkern::{Activation, BinaryOp, Isa, RowOp, Rows};
use custom_op::{Exp, L2Norm, ShiftedRelu, Snake, Softcap, Xielu};
use half::{bf16, f16};

#[test]
fn every_kernel_keeps_its_spec() {
    actkern_harness::test_catalog(custom_op::actkern_generated::CATALOG);
}

#[test]
fn every_dtype_has_the_op() {
    // 30 tanh(1/2) is 13.863515.
    let op = Softcap::default();
    assert!((op.eval(15.0_f32) - 13.863_515).abs() < 1e-5);
    assert_eq!(op.eval(f16::from_f32(15.0)), f16::from_f32(13.863_515));
    assert_eq!(op.eval(bf16::from_f32(15.0)), bf16::from_f32(13.863_515));
    assert!(Softcap { cap: 0.0 }.eval(1.0_f32).is_nan());
}

#[test]
fn fitted_ops_follow_their_definitions_at_any_parameters() {
    let is_near = |found: f32, exact: f32| (found - exact).abs() < 1e-6 * exact.abs();
    let snake = Snake { alpha: 3.0 };
    assert!(is_near(snake.eval(0.5), 0.5 + 1.5_f32.sin().powi(2) / 3.0));
    assert_eq!(snake.eval(f32::NEG_INFINITY), f32::NEG_INFINITY);
    assert!(is_near(Xielu::default().eval(2.0), 4.2));
    assert!(is_near(Xielu::default().eval(-1.0), 0.8 * (-1_f32).exp() - 0.5));
    assert!(is_near(Xielu { p: 2.0, ..Xielu::default() }.derivative().eval(2.0), 8.5));
    assert_eq!(Xielu::default().eval(f32::NEG_INFINITY), f32::INFINITY);
}

#[test]
fn dispatch_finds_the_vector_unit() {
    let isa = Softcap::default().kernel::<f32>().info().isa();
    assert_eq!(isa, actkern::Tanh.kernel::<f32>().info().isa());
    if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        assert_ne!(isa, Isa::Scalar);
    }
}

#[test]
fn an_op_may_share_its_name_with_one_of_actkerns() {
    assert_eq!(Exp.eval(20.0_f32), Exp.eval(11.0_f32));
    assert!(actkern::Exp.eval(20.0_f32) > 4e8);
}

#[test]
fn an_activation_takes_every_option() {
    // At these sizes the op gives its cap or 0, so the results are exact.
    let (x, bias) = ([900.0_f32, -1.0, -900.0, 900.0], [0.0_f32, 1.0]);
    let (up, mut y) = ([1.0, 2.0, 3.0, 4.0].map(f16::from_f32), [bf16::NAN; 4]);
    Softcap { cap: 2.0 }.on(&x).bias(&bias).times(&up).write(&mut y).unwrap();
    assert_eq!(y.map(bf16::to_f32), [2.0, 0.0, -6.0, 8.0]);
}

#[test]
fn an_op_of_two_inputs_is_called_on_slices_or_pairs() {
    let (x, threshold, mut y) = ([5.0_f32, 1.0, -1.0], [2.0_f32, 4.0, -3.0], [f32::NAN; 3]);
    ShiftedRelu.apply(&x, &threshold, &mut y);
    assert_eq!(y, [3.0, 0.0, 2.0]);

    let mut narrow = [bf16::NAN; 3];
    let call = ShiftedRelu.on(&x, &threshold).times(&[2.0_f32, 2.0, -1.0]);
    call.write(&mut narrow).unwrap();
    assert_eq!(narrow.map(bf16::to_f32), [6.0, 0.0, -2.0]);

    ShiftedRelu.on_pairs(&[9.0_f32, 2.0, 2.0, 9.0, 1.0, 0.5]).write(&mut y).unwrap();
    assert_eq!(y, [7.0, 0.0, 0.5]);
    assert!(ShiftedRelu.on(&x, &threshold[..2]).write(&mut y).is_err());
}

#[test]
fn a_row_op_normalises_each_row_alone() {
    let (x, mut y) = ([3.0_f32, -4.0, 0.0, 0.0, 120.0, 50.0], [f32::NAN; 6]);
    L2Norm::default().apply(&x, &mut y, 2).unwrap();
    for (y, exact) in y.into_iter().zip([0.6, -0.8, 0.0, 0.0, 12.0 / 13.0, 5.0 / 13.0]) {
        assert!((y - exact).abs() < 2e-7, "{y} for {exact}");
    }

    let mut long = [f16::from_f32(-7.0); 4096];
    L2Norm::default().apply_in_place(&mut long, 4096).unwrap();
    assert_eq!(long, [f16::from_f32(-1.0 / 64.0); 4096]);
}

#[test]
fn a_row_op_takes_strides_and_refuses_what_does_not_fit() {
    let (x, mut y) = ([0.0_f32, 2.0, 99.0, -8.0, 0.0], [7.0_f32; 6]);
    let op = L2Norm::default();
    assert!(op.apply(&x, &mut y[..5], 2).is_err());
    assert!(L2Norm { epsilon: 0.0 }.apply(&x, &mut y[..5], 5).is_err());
    assert!(op.on(&x, 5).input("weight", &x).write(&mut y[..5]).is_err());
    assert_eq!(y, [7.0; 6]);

    op.on(&x, 2).rows(Rows::new(2, 2).with_strides(3, 4)).write(&mut y).unwrap();
    assert_eq!(y, [0.0, 1.0, 7.0, 7.0, -1.0, 0.0]);
}
