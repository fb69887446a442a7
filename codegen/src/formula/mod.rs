//! The syntax of formulas, and of `exact`.

mod lex;
mod parse;
mod tree;

pub use lex::parse_number;
pub use parse::{parse, parse_in};
pub use tree::{Dialect, Expr, ExprKind, Formula, Number, POWER_HINT, not_a_power};
