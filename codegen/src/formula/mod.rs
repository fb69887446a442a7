//! The syntax of the formula language.

mod lex;
mod parse;
mod tree;

pub use lex::parse_number;
pub use parse::parse;
pub use tree::{Expr, ExprKind, Formula, Number, POWER_HINT, not_a_power};
