//! SIMD activation kernels, with error bounds that hold on every input.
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
//! Kernels do not allocate, start threads, change the floating-point mode or touch a byte outside
//! their slices. An activation's result depends only on the input's value, not on its position.
//!
//! The environment variable `ACTKERN_MAX_ISA` names the best [`Isa`] that dispatch may use.

#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

// Generated code names the crate in the same way here and in a user's crate.
extern crate self as actkern;

mod activation;
mod buffers;
mod catalog;
mod cpu;
mod cycle;
mod dispatch;
mod element;
mod entry;
mod error;
#[cfg(feature = "rayon")]
mod float_mode;
mod fold;
mod fused;
mod handle;
mod include;
mod info;
mod isa;
mod lanes;
mod matrix;
mod op;
mod params;
mod prelu;
mod quantized;
mod reference;
mod rows;
mod rules;
mod softmax;
#[cfg(actkern_stream)]
mod stream;
#[cfg(all(target_arch = "arm", actkern_asm))]
mod subnormal;
mod tail;
mod threads;
mod wrappers;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

mod generated {
    include!(concat!(env!("ACTKERN_GENERATED"), "/mod.rs"));
}

pub use activation::Activation;
pub use catalog::kernels;
pub use element::{DType, Element};
pub use error::Error;
pub use generated::ops::*;
pub use handle::Kernel;
pub use info::{Form, KernelInfo, Tier};
pub use isa::Isa;
pub use prelu::{Layout, Prelu};
pub use quantized::{Code, QuantParams, Quantized};
pub use rows::Rows;
pub use softmax::{Softmax, log_softmax, softmax};
pub use wrappers::Fast;
#[cfg(feature = "rayon")]
pub use wrappers::Parallel;

/// Runs the Rust in the manual as doctests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/ops.md")]
struct Manual;
