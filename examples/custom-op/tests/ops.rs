//! The generated ops behave as actkern's own do.

use actkern::{Activation, Isa};
use custom_op::{Exp, Softcap};
use half::{bf16, f16};

#[test]
fn every_kernel_keeps_its_spec() {
    actkern_harness::test_catalog(&custom_op::actkern_generated::CATALOG);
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
