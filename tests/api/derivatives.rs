//! `derivative()`, and its gated form as the backward pass.

use actkern::{Activation, Gelu, GeluTanh, LogSigmoid, Relu, Sigmoid, Silu, Tanh};
use half::bf16;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        each_is_the_slope_of_its_op,
        the_gated_form_is_the_backward_pass,
        relus_is_0_at_the_kink
    ]
}

fn each_is_the_slope_of_its_op() {
    macro_rules! check {
        ($($op:expr),+) => {$(
            for x in [-3.0_f32, -0.75, 0.25, 2.0] {
                let step = 1.0 / 64.0;
                let slope = ($op.eval(x + step) - $op.eval(x - step)) / (2.0 * step);
                assert!(($op.derivative().eval(x) - slope).abs() < 2e-4, "{:?} at {x}", $op);
            }
        )+};
    }
    check!(Relu, Gelu, GeluTanh, Silu, Sigmoid, LogSigmoid, Tanh);
}

fn the_gated_form_is_the_backward_pass() {
    let x = [f32::NEG_INFINITY, 0.0, 20.0, f32::INFINITY].map(bf16::from_f32);
    let mut dx = [bf16::ZERO; 4];
    Gelu.derivative().gated(&x, &[bf16::from_f32(3.0); 4], &mut dx);
    assert_eq!(dx.map(bf16::to_f32), [0.0, 1.5, 3.0, 3.0]);
}

fn relus_is_0_at_the_kink() {
    let least = f32::from_bits(1);
    assert_eq!([-least, -0.0, 0.0, least].map(|x| Relu.derivative().eval(x)), [0.0, 0.0, 0.0, 1.0]);
}
