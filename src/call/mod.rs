//! The checked call: from slices and a shape to a kernel's pointers.
//!
//! Lengths, strides, aliasing, uninitialised outputs and threads are settled here. The API above
//! holds no pointer, and a kernel runs only on a call that has its signature.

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
