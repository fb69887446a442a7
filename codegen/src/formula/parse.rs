//! Tokens to a syntax tree.

use std::ops::Range;

use super::lex::{Token, tokens};
use super::{Binding, Expr, ExprKind, Formula};
use crate::error::{Error, Result};
use crate::limits;
use crate::source::{Span, Text};

/// Binary operators, loosest first.
const PRECEDENCE: [&[&str]; 7] = [
    &["|"],
    &["^"],
    &["&"],
    &["<", "<=", ">", ">=", "==", "!="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/"],
];

pub fn parse(text: &Text) -> Result<Formula> {
    Parser { tokens: tokens(text)?, next: 0, depth: 0, locate: &text.locator() }.formula()
}

struct Parser<'a> {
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
            let items = self.list()?;
            if !self.take("=") {
                self.end_of_line()?;
                self.skip_blank_lines();
                if self.peek() != Token::End {
                    return Err(Error::at(
                        &items[0].span,
                        "only the last line may be a bare expression",
                    )
                    .hint("bind it, as `name = ...`; to continue a line, put it in parentheses"));
                }
                return Ok(Formula { bindings, results: items });
            }
            let names = items.into_iter().map(bound_name).collect::<Result<_>>()?;
            bindings.push(Binding { names, value: self.binary(0)? });
            self.end_of_line()?;
        }
    }

    fn list(&mut self) -> Result<Vec<Expr>> {
        let mut items = vec![self.binary(0)?];
        while self.take(",") && self.peek() != Token::Symbol(")") {
            items.push(self.binary(0)?);
        }
        Ok(items)
    }

    /// An expression whose operators bind at least as tightly as `loosest`.
    fn binary(&mut self, loosest: usize) -> Result<Expr> {
        let start = self.next;
        let mut left = self.unary()?;
        while let Token::Symbol(operator) = self.peek()
            && let Some(level) = PRECEDENCE.iter().position(|level| level.contains(&operator))
            && level >= loosest
        {
            self.next += 1;
            let right = self.nested(|parser| parser.binary(level + 1))?;
            let height = left.height.max(right.height);
            left = self.node(
                start,
                height,
                ExprKind::Binary(operator, Box::new(left), Box::new(right)),
            )?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let (start, token, span) = (self.next, self.peek(), self.here());
        let expected = self.expected("a value");
        self.next += 1;
        match token {
            Token::Number(number) => self.node(start, 0, ExprKind::Number(number)),
            Token::Name(name) => self.after_name(start, Text { value: name.to_owned(), span }),
            Token::Symbol(sign @ ("-" | "!")) => {
                let operand = Box::new(self.nested(Self::unary)?);
                let kind = if sign == "-" { ExprKind::Negate } else { ExprKind::Not };
                self.node(start, operand.height, kind(operand))
            }
            Token::Symbol("(") => {
                let inner = self.nested(|parser| parser.binary(0))?;
                self.expect(")").map(|()| inner)
            }
            _ => Err(expected()),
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
            let height = args.iter().map(|arg| arg.height).max().unwrap_or(0);
            self.node(start, height, ExprKind::Call(name, args))
        } else if self.take("[") {
            let index = self.nested(|parser| parser.binary(0))?;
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
        if self.take(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))()) }
    }

    fn end_of_line(&self) -> Result<()> {
        match self.peek() {
            Token::LineEnd | Token::End => Ok(()),
            _ => Err(self.expected("an operator or the end of the line")()),
        }
    }

    fn skip_blank_lines(&mut self) {
        while self.peek() == Token::LineEnd {
            self.next += 1;
        }
    }

    /// Makes the error for the next token not being `what`.
    fn expected<'w>(&self, what: &'w str) -> impl FnOnce() -> Error + use<'w> {
        let span = self.here();
        move || {
            Error::at(&span, format!("expected {what}"))
                .hint("a formula is lines of `name = expression`, then the result")
        }
    }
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
