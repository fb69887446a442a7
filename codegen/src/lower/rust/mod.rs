//! A kernel as Rust: a macro with its formula, and one with its loops.

pub mod formula;
pub mod loops;
pub mod primitives;
