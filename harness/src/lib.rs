//! Checks the kernels that [actkern](https://docs.rs/actkern) generates.
//!
//! A crate with activations of its own calls [`test_catalog`] from a test.

// The hidden items serve actkern's own tests, benchmarks and command. They are not public API.
#[doc(hidden)]
pub mod aligned;
mod catalog_test;
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod codes;
#[doc(hidden)]
pub mod floats;
#[doc(hidden)]
pub mod form;
#[doc(hidden)]
pub mod judge;
#[doc(hidden)]
pub mod plain;
#[doc(hidden)]
pub mod random;
#[doc(hidden)]
pub mod window;
#[doc(hidden)]
pub mod workload;

#[doc(hidden)]
pub use catalog_test::tally;
pub use catalog_test::test_catalog;

/// Where this package's source is, for a tool that builds against it.
#[doc(hidden)]
pub const FOLDER: &str = env!("CARGO_MANIFEST_DIR");
