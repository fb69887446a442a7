//! Expands [actkern](https://docs.rs/actkern)'s TOML specs into SIMD kernels.
//!
//! A crate with activations of its own calls [`build`] from its build script:
//!
//! ```no_run
//! fn main() -> Result<(), actkern_codegen::Error> {
//!     actkern_codegen::build("kernel-specs")
//! }
//! ```

// The stages, in order: source and read -> spec and formula -> steps -> plan -> lower -> render -> output.
mod downstream;
mod error;
mod formula;
#[cfg(fuzzing)]
mod fuzzing;
mod generator;
mod limits;
mod lower;
mod output;
mod plan;
mod read;
mod render;
mod source;
mod spec;
mod steps;
mod unused;

pub use downstream::build;
pub use error::Error;

/// For actkern's own build script and tools. Not public API.
#[doc(hidden)]
pub mod __private {
    #[cfg(fuzzing)]
    pub use crate::fuzzing::Expander;
    pub use crate::generator::Generator;
    pub use crate::output::Output;
    pub use crate::spec::primitive::names as primitive_names;
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
