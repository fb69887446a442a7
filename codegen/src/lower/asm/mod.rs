//! Steps to assembly, through a last-use register allocator that never spills.
//!
//! Each pass is a routine. When registers run short it first reloads constants from a pool, then
//! interleaves fewer copies, and last recomputes uniform values in the loop.

mod emit;
mod fold;
mod registers;
mod routine;
mod spill;
mod task;

pub use routine::{Routine, routine};
