//! Calls: blocks, primitives and special forms.

use std::rc::Rc;

use super::bitwise::mark_of_call;
use super::inline::{Extra, Inliner, Operand, Scope, Value, wrong_count};
use crate::error::{Error, Result};
use crate::formula::{Expr, Number, POWER_HINT};
use crate::source::{Origin, Span, Text};
use crate::spec::kinds::Fold;
use crate::spec::math::{Block, Item};
use crate::spec::primitive::{self, Type};
use crate::spec::table::LOOKUP_SIZES;

impl<'a> Inliner<'a> {
    pub fn call(
        &mut self,
        name: &Text,
        args: &'a [Expr],
        span: &Span,
        scope: &Scope<'a>,
    ) -> Result<Vec<Value>> {
        let results = match (name.value.as_str(), args) {
            ("if_fused", [with_fma, without]) => {
                self.values(if self.isa.has_fma { with_fma } else { without }, scope)?
            }
            ("if_fused", _) => return Err(wrong_count("if_fused", 2, args.len(), span)),
            ("shortcut", [guard, cheap, full]) => self.shortcut(guard, cheap, full, scope)?,
            ("shortcut", _) => return Err(wrong_count("shortcut", 3, args.len(), span)),
            ("row_if", _) if self.block_named(name).is_none() => {
                let count = || wrong_count("row_if", 3, args.len(), span);
                self.row_if(args.try_into().map_err(|_| count())?, scope)?
            }
            _ => {
                let operands =
                    args.iter().map(|arg| self.value(arg, scope)).collect::<Result<Vec<_>>>()?;
                match self.block_named(name) {
                    Some(block) => return self.call_block(block, operands, span),
                    None => {
                        let value = self.built_in(name, &operands, span)?;
                        return Ok(vec![value.marked(mark_of_call(&name.value, &operands))]);
                    }
                }
            }
        };
        Ok(results.into_iter().map(|result| result.value).collect())
    }

    fn call_block(
        &mut self,
        block: &'a Block,
        args: Vec<Operand>,
        span: &Span,
    ) -> Result<Vec<Value>> {
        if block.formulas().next().is_none() {
            return Err(Error::at(span, format!("`{}` has no formula yet", block.name.value))
                .hint("`actkern fit` writes one"));
        }
        if let Some(variants) = &block.variants {
            self.variant.enter(block, variants, span);
        }
        let results = self.block(block, args.into_iter().map(|arg| arg.value).collect(), span)?;
        if block.variants.is_some() {
            self.variant.leave();
        }
        // That `erf` ends by setting a sign bit does not make `erf(x) ^ a` a bit operation.
        let is_opaque = block.variants.is_some() || block.name.span.file.origin == Origin::Actkern;
        let value = |result: Operand| {
            if is_opaque { result.value.marked(Value::Step) } else { result.value }
        };
        Ok(results.into_iter().map(value).collect())
    }

    fn built_in(&mut self, name: &Text, operands: &[Operand], span: &Span) -> Result<Value> {
        let is_int = |operand: &Operand| self.type_of(operand) == Some(Type::Int);
        match (name.value.as_str(), operands) {
            ("sar", [value, count]) => self.shift("sar", value.clone(), count, span),
            ("lookup", [table, index]) => self.lookup(table, index, span),
            ("poly", [table, at]) => self.poly(table, at, span),
            (name @ ("sar" | "lookup" | "poly"), _) => {
                Err(wrong_count(name, 2, operands.len(), span))
            }
            ("piecewise", [table, index, at]) => self.piecewise(table, index, at, span),
            ("piecewise", _) => Err(wrong_count("piecewise", 3, operands.len(), span)),
            ("row_sum", [value]) => self.fold(Fold::Sum, value),
            ("row_max_of_numbers", [value]) => self.fold(Fold::Max, value),
            (name @ ("row_sum" | "row_max_of_numbers"), _) => {
                Err(wrong_count(name, 1, operands.len(), span))
            }
            ("row_cols", []) => Ok(self.row_cols()),
            ("row_cols", _) => Err(wrong_count("row_cols", 0, operands.len(), span)),
            ("andnot", [a, b]) => self.bitwise("andnot", a.clone(), b.clone(), span),
            (
                name @ ("select" | "zero_if" | "keep_if" | "if_negative"),
                [condition, choices @ ..],
            ) if choices.iter().any(is_int) => self.choose_integers(name, condition, choices, span),
            (name, _) if primitive::find(name).is_some_and(|primitive| primitive.is_callable) => {
                self.apply(name, operands, span)
            }
            // The nearest name is `pow2`, which is no power.
            (unknown @ ("pow" | "powf" | "powi" | "power" | "exp2"), _) => {
                Err(Error::at(&name.span, format!("unknown op, block or primitive `{unknown}`"))
                    .hint(POWER_HINT))
            }
            (unknown, _) => {
                let blocks =
                    self.library.names_where(&name.span, |item| matches!(item, Item::Block(_)));
                let known = blocks.chain(primitive::callable_names().map(|name| name as &str));
                Err(Error::unknown(&name.span, "op, block or primitive", unknown, known))
            }
        }
    }

    fn shortcut(
        &mut self,
        guard: &'a Expr,
        cheap: &'a Expr,
        full: &'a Expr,
        scope: &Scope<'a>,
    ) -> Result<Vec<Operand>> {
        if self.guards.is_none() {
            return self.values(full, scope);
        }
        let guard = self.value(guard, scope)?;
        self.typed(&guard, Type::Mask)?;
        self.guards.get_or_insert_default().push(guard);
        self.values(cheap, scope)
    }

    /// A choice among integers is the same choice among floats with their bits.
    fn choose_integers(
        &mut self,
        primitive: &str,
        condition: &Operand,
        choices: &[Operand],
        span: &Span,
    ) -> Result<Value> {
        let mut operands = vec![condition.clone()];
        for choice in choices {
            let value = self.apply("from_bits", std::slice::from_ref(choice), span)?;
            operands.push(Operand { value, span: choice.span.clone() });
        }
        let value = self.apply(primitive, &operands, span)?;
        self.apply("bits", &[Operand { value, span: span.clone() }], span)
    }

    fn lookup(&mut self, table: &Operand, index: &Operand, span: &Span) -> Result<Value> {
        let entries = table.table()?;
        let size = entries.values.len();
        if !LOOKUP_SIZES.contains(&size) {
            return Err(Error::at(
                &table.span,
                format!("`lookup` cannot read a table of {size} entries"),
            )
            .hint("it reads tables of 4, 8, 16 or 32"));
        }
        let by_permute = format!("lookup{size}_perm");
        let primitive = match self.variant.table_read() {
            Some("gather") => "lookup_gather",
            Some(_) => &by_permute,
            // A name that says nothing leaves the choice to the ISA, quickest first.
            None => [&by_permute, "lookup", "lookup_gather"]
                .into_iter()
                .find(|name| self.backend.primitives.contains_key(*name))
                .unwrap_or("lookup"),
        };
        let holds_integers = entries.holds_integers();
        let value = self.apply_with(
            primitive,
            std::slice::from_ref(index),
            Extra { count: None, table: Some(entries) },
            span,
        )?;
        if holds_integers {
            self.apply("bits", &[Operand { value, span: span.clone() }], span)
        } else {
            Ok(value)
        }
    }

    /// Horner's rule, with each coefficient looked up for the lane's own piece.
    fn piecewise(
        &mut self,
        table: &Operand,
        index: &Operand,
        at: &Operand,
        span: &Span,
    ) -> Result<Value> {
        let operand = |value| Operand { value, span: table.span.clone() };
        let columns = if let Value::Table(table) = &table.value { &table.columns[..] } else { &[] };
        let Some((highest, lower)) = columns.split_last() else {
            return Err(Error::at(&table.span, "type error: expected a table of `pieces`")
                .hint("it has a row of coefficients for each piece"));
        };
        let column = |column| operand(Value::Table(Rc::clone(column)));
        let highest = self.lookup(&column(highest), index, span)?;
        lower.iter().rev().try_fold(highest, |sum, next| {
            let next = self.lookup(&column(next), index, span)?;
            self.apply("fma", &[operand(sum), at.clone(), operand(next)], span)
        })
    }

    fn poly(&mut self, table: &Operand, at: &Operand, span: &Span) -> Result<Value> {
        let coefficients = table.table()?;
        let operand = |value| Operand { value, span: table.span.clone() };
        let mut highest_first =
            coefficients.values.iter().rev().map(|&number| Value::Number(number));
        let highest =
            highest_first.next().ok_or_else(|| Error::at(&table.span, "the table is empty"))?;
        highest_first.try_fold(highest, |sum, next| match sum {
            Value::Number(Number { value: 1.0, .. }) => {
                self.apply("add", &[at.clone(), operand(next)], span)
            }
            _ => self.apply("fma", &[operand(sum), at.clone(), operand(next)], span),
        })
    }
}
