//! Formulas to steps: inlined, typed, and reduced to the primitives that one back end has.

mod bitwise;
mod calls;
mod claims;
mod constants;
mod domain;
mod fold;
mod graph;
mod inline;
mod kernel;
mod operators;
mod passes;
mod rows;
mod sketch;
mod variant;
mod variant_hints;

pub use fold::FoldSteps;
pub use graph::{Apply, Id, Kind, Snippet, Steps};
pub use kernel::{ADDEND, Program, RESIDUAL, Recipe};
pub use passes::{Pass, Stage};
pub use sketch::{Instruction, sketch};
pub use variant::Variant;
