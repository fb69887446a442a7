//! GPT-2 in candle, run with candle's activations and with actkern's.
//!
//! [`ops`] is the part to take into an engine of your own.

pub mod activations;
pub mod files;
pub mod generate;
pub mod model;
pub mod ops;
