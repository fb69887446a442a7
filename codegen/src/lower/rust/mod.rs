//! A kernel as Rust: the sections of its formula, and the loops that run them.

pub mod formula;
pub mod loops;
pub mod primitives;
