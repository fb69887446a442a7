//! What a byte kernel takes in place of parameters.

mod map;
mod ramp;

pub use map::ByteMap;
