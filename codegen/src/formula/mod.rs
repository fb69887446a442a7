//! The syntax of the formula language.

mod lex;
mod parse;

pub use lex::parse_number;
pub use parse::parse;

use crate::error::{Error, Result};
use crate::source::{Span, Text};

pub struct Formula {
    pub bindings: Vec<Binding>,
    /// Never empty.
    pub results: Vec<Expr>,
}

pub struct Binding {
    pub names: Vec<Text>,
    pub value: Expr,
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The height of the tree, which the parser limits so that walking it cannot overflow the stack.
    height: usize,
}

pub enum ExprKind {
    Number(Number),
    Name(String),
    Call(Text, Vec<Expr>),
    Index(Text, Box<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
}

/// A literal, before its place gives it a type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: f64,
    /// Written as an integer, so that it can be one.
    pub is_integer: bool,
}

impl Number {
    /// The nearest f32, unless that overflows or is NaN. The number is written at `span`.
    pub fn to_f32(self, span: &Span) -> Result<f32> {
        let rounded = self.value as f32;
        if rounded.is_nan() || rounded.is_infinite() != self.value.is_infinite() {
            return Err(
                Error::at(span, "no f32 holds this number").hint("for an infinity, write `inf`")
            );
        }
        Ok(rounded)
    }

    /// The 32 bits of an integer, signed or not.
    pub fn integer_bits(self) -> Option<u32> {
        let fits = (f64::from(i32::MIN)..=f64::from(u32::MAX)).contains(&self.value);
        (self.is_integer && fits).then_some(self.value as i64 as u32)
    }
}

impl Formula {
    /// The one expression that this formula is, if it has no bindings.
    pub fn as_expr(&self) -> Option<&Expr> {
        self.results.first().filter(|_| self.bindings.is_empty() && self.results.len() == 1)
    }
}
