//! SIMD activation kernels, with error bounds that are measured on every input.
//!
//! Each op is a type that implements [`Activation`]. The first call picks the best kernel for the
//! CPU, so no compiler flags are needed.
//!
//! ```
//! use actkern::{Activation, LeakyRelu};
//!
//! let mut y = [0.0_f32; 3];
//! LeakyRelu { alpha: 0.5 }.apply(&[-1.0, 0.0, 2.0], &mut y);
//! assert_eq!(y, [-0.5, 0.0, 2.0]);
//! ```
//!
//! | For | See |
//! |---|---|
//! | a bias, a gate, strides, mixed types or int8 output | [`On`] |
//! | an op that is chosen at run time | [`AnyActivation`] and [`Kernel`] |
//! | attention | [`Softmax`] |
//! | normalisation | [`RmsNorm`], [`LayerNorm`] and [`GroupNorm`] |
//! | a slope for each channel | [`Prelu`] |
//! | `u8` and `i8` tensors | [`Quantized`] |
//! | ops of your own | [`include_ops!`] |
//!
//! Kernels do not allocate, start threads, change the floating-point mode or touch a byte outside
//! their slices. An activation's result depends only on the input's value, not on its position.
//!
//! The environment variable `ACTKERN_MAX_ISA` names the best [`Isa`] that dispatch may use. No Cargo
//! feature but `asm` changes which arithmetic it runs.

#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

// Generated code names the crate in the same way here and in a user's crate.
extern crate self as actkern;

// The layers. Each imports only from those below it here.
mod api;

mod call;

mod catalog;

mod error;

mod cpu;

mod kernel;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use api::activation::Activation;
pub use api::any::AnyActivation;
pub use api::binary::BinaryOp;
pub use api::convert::convert;
pub use api::generated::*;
pub use api::group_norm::GroupNorm;
pub use api::handle::{Kernel, kernels};
pub use api::norm::{LayerNorm, RmsNorm};
pub use api::on::On;
pub use api::prelu::{Layout, Prelu};
pub use api::quantized::{Code, QuantParams, Quantized};
pub use api::row_op::{OnRows, RowOp};
pub use api::softmax::{Softmax, SoftmaxState, log_softmax, softmax};
pub use api::wrappers::Fast;
#[cfg(feature = "rayon")]
pub use api::wrappers::Parallel;
pub use call::rows::{Halves, Rows};
pub use catalog::info::{KernelInfo, Tier};
pub use cpu::isa::Isa;
pub use error::Error;
pub use kernel::element::{DType, Element};
pub use kernel::signature::{Fold, Shape, Signature, Stream};

/// Runs the Rust in the manual as doctests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/ops.md")]
struct Manual;
