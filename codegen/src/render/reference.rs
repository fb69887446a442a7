//! An op's `exact` as a Rust function, for any of the runtime's kinds of number.

use serde::Serialize;

use crate::error::{Error, Result};
use crate::exact::{Function, Kind, Term, read_op};
use crate::spec::definition::Reference;
use crate::spec::math::Library;
use crate::spec::op::Op;
use crate::spec::signature::Shape;

#[derive(Serialize)]
pub struct RustReference<'a> {
    /// The user's own function, in place of the rest.
    path: Option<&'a str>,
    /// The statements that give a row's folds, in order.
    folds: Vec<String>,
    /// An expression for each output; in a row op, at the column `at`.
    results: Vec<String>,
    takes_limits: bool,
}

impl RustReference<'_> {
    /// Puts 0 in the place of a user's function.
    pub fn drop_function(&mut self) {
        if self.path.take().is_some() {
            self.results.push(Term::number(0.0).to_rust(&|_| None));
        }
    }
}

pub fn of<'a>(op: &'a Op, is_row_op: bool, library: &Library) -> Result<RustReference<'a>> {
    let (folds, results, takes_limits) = (Vec::new(), Vec::new(), op.rules.takes_limits);
    let mut reference = RustReference { path: None, folds, results, takes_limits };
    let span = match &op.reference {
        Reference::Function(path) => return Ok(RustReference { path: Some(path), ..reference }),
        Reference::Exact(text) => &text.span,
    };
    let results = read_op(&op.block, library)?;
    if results.len() != 1 + op.outputs.len() {
        let message =
            format!("this gives {} values for {} outputs", results.len(), 1 + op.outputs.len());
        return Err(
            Error::at(span, message).hint("the last line has `y`, then each further output")
        );
    }
    let mut folds: Vec<Term> = Vec::new();
    for term in results.iter().flat_map(Term::subterms) {
        if term.function().is_some_and(Function::needs_a_row) && !folds.contains(&term) {
            folds.push(term);
        }
    }
    if !is_row_op && !folds.is_empty() {
        return Err(Error::at(span, "`exact` reduces the row, and the formula does not")
            .hint("make them the same function"));
    }
    let writer = Writer { op, is_row_op, folds: &folds };
    for (at, fold) in folds.iter().enumerate() {
        reference.folds.push(match (fold.function(), fold.operands()) {
            (Some(function), [operand]) => format!(
                "let fold{at} = R::{}((0..inputs[0].len()).map(|at| {{ {} }}));",
                function.name(),
                writer.write(operand)
            ),
            _ => format!("let fold{at} = R::from(inputs[0].len() as f64);"),
        });
    }
    reference.results = results.iter().map(|result| writer.write(result)).collect();
    Ok(reference)
}

struct Writer<'a> {
    op: &'a Op,
    is_row_op: bool,
    folds: &'a [Term],
}

impl Writer<'_> {
    fn write(&self, term: &Term) -> String {
        term.to_rust(&|term| match (term.kind(), term.operands()) {
            (Kind::Variable(position), _) => Some(self.variable(position, 0.0)),
            // An absent input drops out of a product, as it does of a sum.
            (Kind::Call(function @ (Function::Mul | Function::Div)), [a, b])
                if self.optional(a).or(self.optional(b)).is_some() =>
            {
                let [a, b] = [a, b].map(|factor| match self.optional(factor) {
                    Some(position) => self.variable(position, 1.0),
                    None => format!("({{ {} }})", self.write(factor)),
                });
                Some(format!("{a}.{}({b})", function.name()))
            }
            _ => self.folds.iter().position(|fold| fold == term).map(|at| format!("fold{at}")),
        })
    }

    fn optional(&self, term: &Term) -> Option<usize> {
        let Kind::Variable(position @ 1..) = term.kind() else { return None };
        self.op.inputs.get(position - 1)?.is_optional.then_some(position)
    }

    fn variable(&self, position: usize, if_absent: f64) -> String {
        let inputs = &self.op.inputs;
        let input = position.checked_sub(1).and_then(|at| inputs.get(at));
        let at = if input.is_some_and(|input| input.shape == Shape::Row) { "0" } else { "at" };
        match input {
            _ if position > inputs.len() => {
                format!("R::from(f64::from(p[{}]))", position - inputs.len() - 1)
            }
            None if !self.is_row_op => "x".to_owned(),
            Some(_) if !self.is_row_op => "R::from(second)".to_owned(),
            Some(input) if input.is_optional => {
                format!("R::from(*inputs[{position}].get({at}).unwrap_or(&{if_absent:?}))")
            }
            _ => format!("R::from(inputs[{position}][{at}])"),
        }
    }
}
