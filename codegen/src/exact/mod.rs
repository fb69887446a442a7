//! An op's `exact`: mathematics over the reals, with its calls inlined and its derivatives taken.

mod derivative;
mod print;
mod read;
mod term;

pub use print::Names;
pub use read::{Definition, read_alone, read_op, read_rule};
pub use term::{Function, Kind, Term};
