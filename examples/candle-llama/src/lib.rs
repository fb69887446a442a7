//! Llama in candle, run with candle's norm, softmax and SwiGLU and with actkern's.
//!
//! [`ops`] is the part to take into an engine of your own.

pub mod files;
pub mod generate;
pub mod model;
pub mod ops;
pub mod steps;
