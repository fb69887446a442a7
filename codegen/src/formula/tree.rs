//! The syntax tree of a formula.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::source::{Span, Text};

/// The two languages, which share their shape and their limits.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// A program on f32 values and their bits.
    Kernel,
    /// Mathematics over the reals.
    Exact,
}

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
    pub(super) height: usize,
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
    /// An integer written in hexadecimal or built by bit operations, which marks a bit pattern.
    pub is_hex: bool,
}

impl Number {
    pub fn float(value: f64) -> Self {
        Self { value, is_integer: false, is_hex: false }
    }

    pub fn integer(value: f64) -> Self {
        Self { value, is_integer: true, is_hex: false }
    }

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

impl Expr {
    pub fn operands(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Number(_) | ExprKind::Name(_) => Vec::new(),
            ExprKind::Call(_, args) => args.iter().collect(),
            ExprKind::Index(_, only) | ExprKind::Negate(only) | ExprKind::Not(only) => vec![only],
            ExprKind::Binary(_, left, right) => vec![left, right],
        }
    }
}

impl Formula {
    /// The value of each binding, then the results.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.bindings.iter().map(|binding| &binding.value).chain(&self.results)
    }

    /// The names whose values it reads.
    pub fn used_names(&self) -> HashSet<&str> {
        let (mut names, mut waiting) = (HashSet::new(), Vec::from_iter(self.expressions()));
        while let Some(expr) = waiting.pop() {
            if let ExprKind::Name(name) | ExprKind::Index(Text { value: name, .. }, _) = &expr.kind
            {
                names.insert(name.as_str());
            }
            waiting.extend(expr.operands());
        }
        names
    }

    /// The one expression that this formula is, if it has no bindings.
    pub fn as_expr(&self) -> Option<&Expr> {
        self.results.first().filter(|_| self.bindings.is_empty() && self.results.len() == 1)
    }
}

pub const POWER_HINT: &str = "for a power write `x ** 2`, or `exp(x)` for e^x";

/// The error for a `^` that may be meant as a power.
pub fn not_a_power(span: &Span) -> Error {
    Error::at(span, "`^` is XOR, not a power").hint(POWER_HINT).hint(
        "for XOR write a pattern in hex, as in `x ^ 0x80000000`, or `from_bits(bits(a) ^ bits(b))`",
    )
}
