//! What the tests, benchmarks and command of `actkern` share.

pub mod aligned;
pub mod check;
pub mod floats;
pub mod judge;
pub mod plain;
pub mod random;
