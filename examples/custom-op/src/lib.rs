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

/// A spec may name a Rust function as its `reference`, in place of `exact`.
fn capped_exp(x: f64) -> f64 {
    x.clamp(f64::NEG_INFINITY, 11.0).exp()
}
