//! Ops that actkern lacks, from the specs in `kernel-specs/`.
//!
//! ```
//! use actkern::Activation;
//! use custom_op::Softcap;
//!
//! let mut logits = [-1000.0_f32, 0.0, 1000.0];
//! Softcap { cap: 30.0 }.apply_in_place(&mut logits);
//! assert_eq!(logits, [-30.0, 0.0, 30.0]);
//! ```

#![deny(missing_docs, unsafe_code)]

actkern::include_ops!();

// The exact functions, which the specs name and the tests judge each kernel against.

fn softcap(x: f64, cap: f64) -> f64 {
    cap * (x / cap).tanh()
}

fn capped_exp(x: f64) -> f64 {
    x.clamp(f64::NEG_INFINITY, 11.0).exp()
}

fn shifted_relu(x: f64, threshold: f64) -> f64 {
    (x - threshold).clamp(0.0, f64::INFINITY)
}

fn l2_norm(x: &[f64], epsilon: f64, y: &mut [f64]) {
    let length = (x.iter().map(|x| x * x).sum::<f64>() + epsilon).sqrt();
    y.iter_mut().zip(x).for_each(|(y, x)| *y = x / length);
}
