//! The checked call: from slices and a shape to a kernel's pointers.
//!
//! Lengths, strides, aliasing, uninitialised outputs and threads are settled here. The API above
//! holds no pointer, and a kernel runs only on a call that has its signature.
//!
//! Some jobs are several kernels on a batch that stays in the nearest cache: an op and then
//! `quantize`, and a group's `moments` and then a scaled activation. A causal mask is no part of a
//! kernel: the call gives it each row's visible columns, which serves any row op at no cost in code.

pub mod checked;
pub mod composed;
#[cfg(feature = "rayon")]
mod float_mode;
pub mod operand;
pub mod parts;
pub mod rewired;
pub mod rows;
mod staging;
#[cfg(actkern_stream)]
mod streaming;
pub mod threads;
