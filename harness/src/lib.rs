//! What the tests, benchmarks and command of `actkern` share.

pub mod aligned;
mod catalog_test;
pub mod check;
pub mod codes;
pub mod floats;
pub mod judge;
pub mod passes;
pub mod plain;
pub mod random;
pub mod rows;

pub use catalog_test::test_catalog;
