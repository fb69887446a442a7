//! Expands [actkern](https://docs.rs/actkern)'s TOML specs into SIMD kernels.
//!
//! A crate with activations of its own calls [`build`] from its build script:
//!
//! ```no_run
//! fn main() -> Result<(), actkern_codegen::Error> {
//!     actkern_codegen::build("kernel-specs")
//! }
//! ```

// The stages, in order: source and read -> spec, formula and exact -> steps -> plan -> lower -> render -> output.
#[allow(missing_docs, reason = "it is not public API")]
mod bounds;
mod downstream;
mod error;
#[allow(missing_docs, reason = "it is not public API")]
mod exact;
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
#[allow(missing_docs, reason = "it is not public API")]
mod workbench;

pub use downstream::build;
pub use error::Error;

/// For actkern's own build script and tools. Not public API.
#[doc(hidden)]
pub mod __private {
    pub use crate::bounds::{KernelBound, OpBounds};
    pub use crate::exact::{Function, Kind, Names, Term, read_alone};
    #[cfg(fuzzing)]
    pub use crate::fuzzing::Expander;
    pub use crate::generator::{Generator, Part};
    pub use crate::output::Output;
    pub use crate::plan::{FAST_CEILING, arithmetic};
    pub use crate::spec::budget::{Budget, digest, digest_within};
    pub use crate::spec::kinds::{DType, Tier};
    pub use crate::spec::primitive::names as primitive_names;
    pub use crate::spec::selector::Selector;
    pub use crate::steps::Instruction;
    pub use crate::workbench::{Limits, Listing, Problem, Workbench};
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
