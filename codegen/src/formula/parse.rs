//! Tokens to a syntax tree.

use std::ops::Range;

use super::lex::{Token, tokens};
use super::tree::{Binding, Dialect, Expr, ExprKind, Formula, not_a_power};
use crate::error::{Error, Result};
use crate::limits;
use crate::source::{Span, Text};

const COMPARISONS: &[&str] = &["<", "<=", ">", ">=", "==", "!="];
const SHAPE_HINT: &str = "a formula is lines of `name = expression`, then the result";
const CONTINUATION_HINT: &str = "to continue a line, put the whole expression in parentheses";

/// Binary operators, loosest first.
const PRECEDENCE: [&[&str]; 7] =
    [&["|"], &["^"], &["&"], COMPARISONS, &["<<", ">>"], &["+", "-"], &["*", "/"]];

/// The same for mathematics, where `||` stands for any way to write "or" but `|`.
const EXACT_PRECEDENCE: [&[&str]; 7] =
    [&["|", "||"], &[], &["&"], COMPARISONS, &[], &["+", "-"], &["*", "/"]];
/// The levels of the comparisons and of `+`, in both.
const COMPARING: usize = 3;
const ADDING: usize = 5;

pub fn parse(text: &Text) -> Result<Formula> {
    parse_in(Dialect::Kernel, text)
}

pub fn parse_in(dialect: Dialect, text: &Text) -> Result<Formula> {
    let tokens = tokens(text, dialect)?;
    Parser { dialect, tokens, next: 0, depth: 0, locate: &text.locator() }.formula()
}

struct Parser<'a> {
    dialect: Dialect,
    tokens: Vec<(Token<'a>, Range<usize>)>,
    next: usize,
    depth: usize,
    locate: &'a dyn Fn(Range<usize>) -> Span,
}

impl<'a> Parser<'a> {
    fn formula(&mut self) -> Result<Formula> {
        let mut bindings = Vec::new();
        loop {
            self.skip_blank_lines();
            if self.peek() == Token::End {
                return Err(Error::at(&self.here(), "the formula has no result")
                    .hint("end it with a line that is only an expression"));
            }
            let leading_minus = (self.peek() == Token::Symbol("-")).then(|| self.here());
            let items = self.list()?;
            if !self.take("=") {
                self.end_of_line()?;
                self.skip_blank_lines();
                if self.peek() != Token::End {
                    return Err(Error::at(
                        &items[0].span,
                        "only the last line may be a bare expression",
                    )
                    .hint("bind it, as `name = ...`")
                    .hint(CONTINUATION_HINT));
                }
                let formula = Formula { bindings, results: items };
                leading_minus.map_or(Ok(()), |minus| check_is_no_continuation(&formula, &minus))?;
                return Ok(formula);
            }
            let names = items.into_iter().map(bound_name).collect::<Result<_>>()?;
            bindings.push(Binding { names, value: self.expression()? });
            self.end_of_line()?;
        }
    }

    fn list(&mut self) -> Result<Vec<Expr>> {
        let mut items = vec![self.expression()?];
        while self.take(",") && self.peek() != Token::Symbol(")") {
            items.push(self.expression()?);
        }
        Ok(items)
    }

    /// One that may be a choice: `c ? a : b`, or `a if c else b`.
    fn expression(&mut self) -> Result<Expr> {
        let start = self.next;
        let (first, span) = (self.binary(0)?, self.here());
        let (condition, then) = if self.take("?") {
            let then = self.nested(Self::expression)?;
            self.expect(":").map(|()| (first, then))?
        } else if self.take("if") {
            let condition = self.nested(|parser| parser.binary(0))?;
            self.expect("else").map(|()| (condition, first))?
        } else {
            return Ok(first);
        };
        let args = vec![condition, then, self.nested(Self::expression)?];
        self.call(start, Text { value: "select".to_owned(), span }, args)
    }

    fn call(&self, start: usize, name: Text, args: Vec<Expr>) -> Result<Expr> {
        let height = args.iter().map(|arg| arg.height).max().unwrap_or(0);
        self.node(start, height, ExprKind::Call(name, args))
    }

    /// An expression whose operators bind at least as tightly as `loosest`.
    fn binary(&mut self, loosest: usize) -> Result<Expr> {
        let start = self.next;
        let mut left = self.unary()?;
        let precedence = if self.dialect == Dialect::Exact { EXACT_PRECEDENCE } else { PRECEDENCE };
        while let Token::Symbol(operator) = self.peek()
            && let Some(level) = precedence.iter().position(|level| level.contains(&operator))
            && level >= loosest
        {
            let at = self.next;
            self.next += 1;
            let right = self.nested(|parser| parser.binary(level + 1))?;
            self.check_reading(at, &left, &right)?;
            let height = left.height.max(right.height);
            left = self.node(
                start,
                height,
                ExprKind::Binary(operator, Box::new(left), Box::new(right)),
            )?;
        }
        Ok(left)
    }

    /// Refuses what mathematics reads otherwise, around the operator that is the token `at`.
    fn check_reading(&self, at: usize, left: &Expr, right: &Expr) -> Result<()> {
        let [(before, from), (operator, place), (after, to)] =
            [at - 1, at, at + 1].map(|at| self.tokens[at].clone());
        let Token::Symbol(operator) = operator else { return Ok(()) };
        let is_comparison = |expr: &Expr| matches!(expr.kind, ExprKind::Binary(inner, ..) if COMPARISONS.contains(&inner));
        if self.dialect == Dialect::Kernel && COMPARISONS.contains(&operator) && is_comparison(left)
        {
            return Err(Error::at(&(self.locate)(place), "comparisons do not chain")
                .hint("join them with `&`, as in `0 < x & x < 1`"));
        }
        // `^` binds so loosely that the types around `i + 2^23` and `0 < x^2 < 1` suit XOR.
        let is_decimal = |token| matches!(token, Token::Number(number) if !number.is_hex);
        let is_tight = from.end == place.start && place.end == to.start;
        if operator == "^"
            && is_tight
            && is_decimal(after)
            && (is_decimal(before) || is_comparison(right))
        {
            return Err(not_a_power(&(self.locate)(from.start..to.end)));
        }
        Ok(())
    }

    /// The error for the token `at`, which stands where a value must.
    fn no_value(&self, at: usize) -> Error {
        let before = at.checked_sub(1).map(|before| self.tokens[before].0);
        let hint = match (before, self.tokens[at].0) {
            (Some(Token::Symbol("&")), Token::Symbol("&"))
            | (Some(Token::Symbol("|")), Token::Symbol("|")) => "`&` and `|` join comparisons",
            (Some(Token::LineEnd), Token::Symbol(_)) | (Some(Token::Symbol(_)), Token::LineEnd) => {
                CONTINUATION_HINT
            }
            (_, Token::Symbol("|")) => "write a magnitude as `abs(x)`",
            _ => SHAPE_HINT,
        };
        Error::at(&(self.locate)(self.tokens[at].1.clone()), "expected a value").hint(hint)
    }

    /// A power binds more tightly than a sign before it, and groups to the right.
    fn unary(&mut self) -> Result<Expr> {
        let start = self.next;
        let kind = match self.peek() {
            Token::Symbol("-") => ExprKind::Negate,
            Token::Symbol("!" | "not") => ExprKind::Not,
            _ => {
                let base = self.primary()?;
                if !self.take("**") {
                    return Ok(base);
                }
                let exponent = self.nested(Self::unary)?;
                let height = base.height.max(exponent.height);
                return self.node(
                    start,
                    height,
                    ExprKind::Binary("**", base.into(), exponent.into()),
                );
            }
        };
        let is_word = self.peek() == Token::Symbol("not");
        self.next += 1;
        let operand =
            self.nested(|parser| if is_word { parser.binary(COMPARING) } else { parser.unary() })?;
        self.node(start, operand.height, kind(operand.into()))
    }

    fn primary(&mut self) -> Result<Expr> {
        let (start, token, span) = (self.next, self.peek(), self.here());
        self.next += 1;
        let name = |value: &str| Text { value: value.to_owned(), span };
        match token {
            Token::Number(number) => self.node(start, 0, ExprKind::Number(number)),
            Token::Name(value) => self.after_name(start, name(value)),
            Token::Symbol("if") if self.peek() == Token::Symbol("(") => {
                self.after_name(start, name("select"))
            }
            Token::Symbol("(") => {
                let inner = self.nested(Self::expression)?;
                self.expect(")").map(|()| inner)
            }
            Token::Symbol("|") if self.dialect == Dialect::Exact => {
                let inner = self.nested(|parser| parser.binary(ADDING))?;
                self.expect("|")?;
                self.call(start, name("abs"), vec![inner])
            }
            _ => Err(self.no_value(start)),
        }
    }

    fn after_name(&mut self, start: usize, name: Text) -> Result<Expr> {
        if self.take("(") {
            let args = if self.peek() == Token::Symbol(")") {
                Vec::new()
            } else {
                self.nested(Self::list)?
            };
            self.expect(")")?;
            self.call(start, name, args)
        } else if self.take("[") {
            let index = self.nested(Self::expression)?;
            self.expect("]")?;
            self.node(start, index.height, ExprKind::Index(name, Box::new(index)))
        } else {
            self.node(start, 0, ExprKind::Name(name.value))
        }
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::NESTING {
            return Err(too_deep(&self.here()));
        }
        self.depth += 1;
        let parsed = inner(self);
        self.depth -= 1;
        parsed
    }

    /// The expression from the token `start` to the last one taken.
    fn node(&self, start: usize, operand_height: usize, kind: ExprKind) -> Result<Expr> {
        let span = (self.locate)(self.tokens[start].1.start..self.tokens[self.next - 1].1.end);
        if operand_height >= limits::NESTING {
            return Err(too_deep(&span));
        }
        Ok(Expr { kind, span, height: operand_height + 1 })
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next].0
    }

    fn here(&self) -> Span {
        (self.locate)(self.tokens[self.next].1.clone())
    }

    fn take(&mut self, symbol: &'static str) -> bool {
        let found = self.peek() == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn end_of_line(&self) -> Result<()> {
        match self.peek() {
            Token::LineEnd | Token::End => Ok(()),
            _ => Err(self.expected("an operator or the end of the line")),
        }
    }

    fn skip_blank_lines(&mut self) {
        while self.peek() == Token::LineEnd {
            self.next += 1;
        }
    }

    /// The error for the next token not being `what`.
    fn expected(&self, what: &str) -> Error {
        let is_value =
            matches!(self.peek(), Token::Name(_) | Token::Number(_) | Token::Symbol("("));
        let hint = if is_value && self.dialect == Dialect::Exact {
            "a product needs its `*`, and a call its parentheses, as in `2 * sqrt(x)`"
        } else {
            SHAPE_HINT
        };
        Error::at(&self.here(), format!("expected {what}")).hint(hint)
    }
}

/// A result that starts with `-` and ignores the binding above it was meant as the rest of that.
fn check_is_no_continuation(formula: &Formula, minus: &Span) -> Result<()> {
    let Some(Binding { names, .. }) = formula.bindings.last() else { return Ok(()) };
    let used = formula.used_names();
    if names.iter().all(|name| name.value == "_")
        || names.iter().any(|name| used.contains(name.value.as_str()))
    {
        return Ok(());
    }
    Err(Error::at(minus, format!("this line is the whole result, so `{}` is lost", names[0].value))
        .also(&names[0].span, "never used")
        .hint(CONTINUATION_HINT))
}

fn bound_name(target: Expr) -> Result<Text> {
    match target.kind {
        ExprKind::Name(value) => Ok(Text { value, span: target.span }),
        _ => {
            Err(Error::at(&target.span, "only a name can be bound").hint("to compare, write `==`"))
        }
    }
}

fn too_deep(span: &Span) -> Error {
    Error::at(span, format!("the expression nests deeper than the limit of {}", limits::NESTING))
        .hint("bind parts of it to names")
}
