//! Steps to assembly, through a last-use register allocator.
//!
//! Each pass is a routine. When registers run short it first reloads constants from a pool, then
//! interleaves fewer copies, and then recomputes uniform values in the loop. Last, a back end that has
//! the syntax for it spills, as 32-bit ARM does.
//!
//! One GNU dialect serves ELF, Mach-O and COFF, with versioned symbols and a section for each kernel.
//! It uses no preprocessor, so `cc` and `global_asm!` take the same files. On x86-64 it uses the
//! System V convention on every system.

mod emit;
mod fold;
mod registers;
mod routine;
mod spill;
mod task;

pub use routine::{Routine, routine};
