//! Walks formulas, inlining blocks and fallbacks into one list of steps.

use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use super::claims::callee;
use super::graph::{Apply, Id, Kind, Step, Steps};
use super::variant::Variant;
use crate::error::{Error, Result};
use crate::formula::{Expr, ExprKind, Formula, Number, POWER_HINT};
use crate::limits;
use crate::source::{Span, Text};
use crate::spec::backend::{Backend, Primitive};
use crate::spec::isa::Isa;
use crate::spec::kinds::DType;
use crate::spec::lanes::Lanes;
use crate::spec::math::{Block, Item, Library};
use crate::spec::primitive;
use crate::spec::primitive::Type;
use crate::spec::table::Table;

#[derive(Clone)]
pub enum Value {
    Number(Number),
    Step(Id),
    /// A float step that the formula built from bits, which `^` may therefore take.
    Pattern(Id),
    /// A pattern of at most the sign bit, which is no plausible base of a power.
    Sign(Id),
    Table(Rc<Table>),
    /// An optional input that this form lacks.
    Absent,
}

impl Value {
    pub fn step(&self) -> Option<Id> {
        match *self {
            Self::Step(id) | Self::Pattern(id) | Self::Sign(id) => Some(id),
            _ => None,
        }
    }

    /// The same step as a `Step`, a `Pattern` or a `Sign`.
    pub fn marked(self, mark: fn(Id) -> Self) -> Self {
        self.step().map_or(self, mark)
    }
}

/// A value, and the text that gave it.
#[derive(Clone)]
pub struct Operand {
    pub value: Value,
    pub span: Span,
}

pub type Scope<'a> = HashMap<&'a str, Value>;

/// What a primitive takes besides vectors.
#[derive(Default)]
pub struct Extra {
    pub count: Option<u32>,
    pub table: Option<Rc<Table>>,
}

pub struct Inliner<'a> {
    pub library: &'a Library,
    pub isa: &'a Isa,
    pub backend: &'a Backend,
    pub variant: Variant<'a>,
    pub steps: Steps,
    /// The type of a float in a lane.
    pub lane_type: DType,
    /// While shortcuts are being taken, their masks.
    pub guards: Option<Vec<Operand>>,
    /// The conditions of `row_if` whose outcomes this run takes, and the first that it met besides.
    pub decided: Vec<(Id, bool)>,
    pub undecided: Option<Operand>,
    /// The blocks being inlined, outermost first.
    blocks: Vec<&'a Block>,
    /// The primitives whose fallbacks are being inlined, and the places that used them.
    fallbacks: Vec<(&'static str, Span)>,
    depth: usize,
    work: usize,
}

impl<'a> Inliner<'a> {
    pub fn new(
        library: &'a Library,
        isa: &'a Isa,
        backend: &'a Backend,
        variant: &'a Text,
    ) -> Self {
        let (variant, steps, blocks, fallbacks) =
            (Variant::new(library, variant, isa.into()), Steps(Vec::new()), Vec::new(), Vec::new());
        Self {
            library,
            isa,
            backend,
            variant,
            steps,
            lane_type: DType::F32,
            guards: None,
            decided: Vec::new(),
            undecided: None,
            blocks,
            fallbacks,
            depth: 0,
            work: 0,
        }
    }

    pub fn block(
        &mut self,
        block: &'a Block,
        args: Vec<Value>,
        call: &Span,
    ) -> Result<Vec<Operand>> {
        let name = block.name.value.as_str();
        if let Some(first) = self.blocks.iter().position(|&outer| ptr::eq(outer, block)) {
            let names = self.blocks[first..].iter().map(|outer| outer.name.value.as_str());
            let cycle = names.chain([name]).collect::<Vec<_>>().join(" -> ");
            return Err(Error::at(call, format!("cycle among formulas: {cycle}"))
                .hint("a formula cannot call itself, directly or through another"));
        }
        if args.len() != block.args.len() {
            let message =
                format!("`{name}` takes {} arguments, not {}", block.args.len(), args.len());
            return Err(
                Error::at(call, message).hint(format!("call it as `{}`", block.signature()))
            );
        }
        let formula = self.variant.formula_of(block)?;
        self.blocks.push(block);
        let scope: Scope<'a> = block.args.iter().map(|arg| arg.value.as_str()).zip(args).collect();
        let results = self.formula(formula, scope.clone());
        self.blocks.pop();
        let Some(domain) = &block.domain else { return results };
        results?.into_iter().map(|result| self.within_domain(result, domain, &scope)).collect()
    }

    pub fn block_named(&self, name: &Text) -> Option<&'a Block> {
        callee(self.library, self.blocks.last().copied(), name)
    }

    pub fn formula(&mut self, formula: &'a Formula, mut scope: Scope<'a>) -> Result<Vec<Operand>> {
        for binding in &formula.bindings {
            let values = self.values(&binding.value, &scope)?;
            if values.len() != binding.names.len() {
                let message =
                    format!("this gives {} values for {} names", values.len(), binding.names.len());
                return Err(
                    Error::at(&binding.value.span, message).hint("bind one name for each result")
                );
            }
            for (name, operand) in binding.names.iter().zip(values) {
                if let Some(id) = operand.value.step() {
                    self.steps.0[id].name.get_or_insert_with(|| name.value.clone());
                }
                if scope.insert(&name.value, operand.value).is_some() && name.value != "_" {
                    return Err(Error::at(
                        &name.span,
                        format!("duplicate binding of `{}`", name.value),
                    )
                    .hint("a name is bound once: choose another"));
                }
            }
        }
        match formula.results.as_slice() {
            [only] => self.values(only, &scope),
            several => several.iter().map(|result| self.value(result, &scope)).collect(),
        }
    }

    pub fn value(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Result<Operand> {
        let values = self.values(expr, scope)?;
        only(values, &expr.span)
    }

    pub fn values(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Result<Vec<Operand>> {
        (self.work, self.depth) = (self.work + 1, self.depth + 1);
        if self.work > limits::INLINING_WORK || self.steps.len() > limits::STEPS {
            return Err(too_long(&expr.span));
        }
        if self.blocks.len() > limits::NESTING || self.depth > 2 * limits::NESTING {
            return Err(Error::at(
                &expr.span,
                format!("calls nest deeper than the limit of {}", limits::NESTING),
            )
            .hint("bind parts of the formula to names, and use fewer levels of blocks"));
        }
        let values = match &expr.kind {
            ExprKind::Call(name, args) => self.call(name, args, &expr.span, scope)?,
            _ => vec![self.simple_value(expr, scope)?],
        };
        self.depth -= 1;
        Ok(values.into_iter().map(|value| Operand { value, span: expr.span.clone() }).collect())
    }

    fn simple_value(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Result<Value> {
        match &expr.kind {
            ExprKind::Number(number) => Ok(Value::Number(*number)),
            ExprKind::Name(name) => self.name(name, &expr.span, scope),
            ExprKind::Index(name, index) => {
                let table = Operand {
                    value: self.name(&name.value, &name.span, scope)?,
                    span: name.span.clone(),
                };
                let (table, index) = (table.table()?, self.value(index, scope)?);
                Ok(Value::Number(
                    table.values[index.constant_below(table.values.len() as u32)? as usize],
                ))
            }
            ExprKind::Negate(operand) => {
                let operand = self.value(operand, scope)?;
                self.negate(operand, &expr.span)
            }
            ExprKind::Not(operand) => {
                let operand = self.value(operand, scope)?;
                self.apply("mask_not", &[operand], &expr.span)
            }
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = (self.value(left, scope)?, self.value(right, scope)?);
                self.binary(operator, left, right, &expr.span)
            }
            ExprKind::Call(..) => self.value(expr, scope).map(|operand| operand.value),
        }
    }

    fn name(&self, name: &str, span: &Span, scope: &Scope<'a>) -> Result<Value> {
        match (scope.get(name), self.library.seen_from(span, name)) {
            (Some(value), _) => Ok(value.clone()),
            (None, Some(Item::Constant(number))) => Ok(Value::Number(*number)),
            (None, Some(Item::Table(table))) => Ok(Value::Table(Rc::clone(table))),
            (None, Some(Item::Block(block))) => {
                Err(Error::at(span, format!("`{name}` is a function, not a value"))
                    .hint(format!("call it as `{}`", block.signature())))
            }
            (None, None) if name == "e" => {
                Err(Error::at(span, "unknown name `e`").hint(POWER_HINT))
            }
            (None, None) => {
                let shared = self.library.names_where(span, |item| !matches!(item, Item::Block(_)));
                Err(Error::unknown(span, "name", name, scope.keys().copied().chain(shared))
                    .hint("a name must be bound before the line that uses it, so it cannot depend on itself"))
            }
        }
    }

    pub fn type_of(&self, operand: &Operand) -> Option<Type> {
        operand.value.step().map(|id| self.steps[id].ty)
    }

    /// The step for `operand`, which must be of type `wanted` or a number that can be.
    pub fn typed(&mut self, operand: &Operand, wanted: Type) -> Result<Id> {
        let found = match (&operand.value, wanted) {
            (&(Value::Step(id) | Value::Pattern(id) | Value::Sign(id)), _)
                if self.steps[id].ty == wanted =>
            {
                return Ok(id);
            }
            (&(Value::Step(id) | Value::Pattern(id) | Value::Sign(id)), _) => {
                self.steps[id].ty.to_string()
            }
            (Value::Number(number), Type::Float) => {
                let bits = self.float_bits(*number, &operand.span)?;
                // A formula for any lanes may mean no limit by a huge one. These two kinds cannot.
                if self.variant.lanes() != Lanes::F32 || !self.fallbacks.is_empty() {
                    self.check_is_in_range(*number, bits, &operand.span)?;
                }
                return Ok(self.push(Kind::Constant(bits), wanted));
            }
            (Value::Number(number), Type::Int) => match self.integer_bits(*number) {
                Some(bits) => return Ok(self.push(Kind::Constant(bits), wanted)),
                None => format!("the number {:?}", number.value),
            },
            (Value::Number(_), Type::Mask) => "a number".to_owned(),
            (Value::Table(_), _) => "a table".to_owned(),
            (Value::Absent, _) => {
                return Err(Error::at(&operand.span, "this optional input is absent in one form")
                    .hint("an absent input drops out of `+`, `*` and the right of `-` and `/`, and has no other use"));
            }
        };
        let hint = match (wanted, self.type_of(operand)) {
            (Type::Mask, _) => "a comparison such as `x < 0` gives a mask",
            (_, Some(Type::Mask)) => "`select(mask, a, b)` turns a mask into a value",
            (Type::Float, _) => {
                "`to_float(i)` converts an integer, `from_bits(i)` keeps its bits, and `lookup` reads a table"
            }
            (Type::Int, _) => {
                "`bits(a)` gives the bits of a float; a literal must be whole and fit in a lane"
            }
        };
        Err(Error::at(&operand.span, format!("type error: expected {wanted}, found {found}"))
            .hint(hint))
    }

    /// Adds a step, unless an equal one is there.
    pub fn push(&mut self, kind: Kind, ty: Type) -> Id {
        // An equal step would come after the same operands.
        let earliest = kind.operands().iter().max().map_or(0, |&operand| operand + 1);
        let equal = (earliest..self.steps.len())
            .find(|&id| self.steps[id].ty == ty && self.steps[id].kind == kind);
        equal.unwrap_or_else(|| {
            let is_uniform = !matches!(kind, Kind::Input(_))
                && kind.operands().iter().all(|&id| self.steps[id].is_uniform);
            self.steps.0.push(Step { kind, ty, is_uniform, name: None });
            self.steps.len() - 1
        })
    }

    pub fn cast(&mut self, id: Id, ty: Type) -> Id {
        match self.steps[id].kind {
            _ if self.steps[id].ty == ty => id,
            Kind::Constant(bits) => self.push(Kind::Constant(bits), ty),
            Kind::Cast(original) => original,
            _ => self.push(Kind::Cast(id), ty),
        }
    }

    pub fn apply(&mut self, name: &str, operands: &[Operand], span: &Span) -> Result<Value> {
        self.apply_with(name, operands, Extra::default(), span)
    }

    /// Applies a primitive: as the back end writes it, or else through its definition.
    pub fn apply_with(
        &mut self,
        name: &str,
        operands: &[Operand],
        extra: Extra,
        span: &Span,
    ) -> Result<Value> {
        let primitive = primitive::find(name).ok_or_else(|| self.lacks(name, span))?;
        if operands.len() != primitive.operands.len() {
            return Err(wrong_count(name, primitive.operands.len(), operands.len(), span));
        }
        if self.steps.len() > limits::STEPS {
            return Err(too_long(span));
        }
        let typed =
            operands.iter().zip(primitive.operands).map(|(operand, &ty)| self.typed(operand, ty));
        let mut ids = typed.collect::<Result<Vec<Id>>>()?;
        if let Some(bits) = self.folded(name, &ids) {
            return Ok(Value::Step(self.push(Kind::Constant(bits), primitive.result)));
        }
        if self.variant.lanes() == Lanes::I16 && !primitive.works_on_bits() {
            return Err(Error::at(span, format!("an `i16` variant cannot use `{name}`"))
                .hint("it has only integer and bit operations, on `bits(x)`"));
        }
        match name {
            "bits" | "from_bits" => return Ok(Value::Step(self.cast(ids[0], primitive.result))),
            // Only the second operand's NaN is kept on every ISA.
            "min" | "max" if !self.steps.reads_data(ids[1]) && self.steps.reads_data(ids[0]) => {
                ids.swap(0, 1)
            }
            _ => {}
        }
        let own = self.backend.primitives.get(name);
        let definition =
            match own.filter(|_| name != "reciprocal" || self.variant.admits_estimates()) {
                Some(Primitive::Native(syntax)) => {
                    let apply = Apply {
                        primitive: primitive.name,
                        syntax: Rc::clone(syntax),
                        operands: ids,
                        count: extra.count,
                        table: extra.table,
                    };
                    return Ok(Value::Step(self.push(Kind::Apply(apply), primitive.result)));
                }
                Some(Primitive::Defined(formula)) => Some(&**formula),
                None => self.library.fallbacks.get(name).map(Rc::as_ref),
            };
        let is_circular = self.fallbacks.iter().any(|(outer, _)| *outer == name);
        let definition =
            definition.filter(|_| !is_circular).ok_or_else(|| self.lacks(name, span))?;
        self.fallbacks.push((primitive.name, span.clone()));
        // A definition works on the bits of its operands at will.
        let results = self.formula(
            definition,
            ["a", "b", "c"].into_iter().zip(ids.into_iter().map(Value::Pattern)).collect(),
        );
        self.fallbacks.pop();
        // Some definitions are for 32 bits alone.
        let results = results
            .map_err(|error| if self.backend.is_16_bit { self.lacks(name, span) } else { error })?;
        self.typed(&only(results, span)?, primitive.result).map(Value::Step)
    }

    fn lacks(&self, name: &str, span: &Span) -> Error {
        let isa = &self.isa.name;
        let message = format!("the ISA `{isa}` lacks the primitive `{name}`");
        let error = match self.fallbacks.first() {
            Some((outer, used)) => {
                Error::at(used, message).also(span, format!("`{outer}` needs it here"))
            }
            None => Error::at(span, message),
        };
        if name.starts_with("lookup")
            && let Some(word) = self.variant.table_read()
        {
            return error.hint(format!(
                "remove `{word}` from the variant, and each ISA reads tables its own way"
            ));
        }
        error.hint(format!(
            "choose a variant that does without it, or define it in `isas/{isa}.toml`"
        ))
    }
}

impl Operand {
    pub fn table(&self) -> Result<Rc<Table>> {
        match &self.value {
            Value::Table(table) if table.columns.is_empty() => Ok(Rc::clone(table)),
            Value::Table(_) => {
                Err(Error::at(&self.span, "type error: expected a table of `values`")
                    .hint("`piecewise(TABLE, i, t)` reads a table of `pieces`"))
            }
            _ => Err(Error::at(&self.span, "type error: expected a table")
                .hint("tables are defined in `math/`, under `[tables]`")),
        }
    }

    pub fn constant_below(&self, limit: u32) -> Result<u32> {
        let constant = match self.value {
            Value::Number(number) => number.integer_bits().filter(|&constant| constant < limit),
            _ => None,
        };
        constant.ok_or_else(|| {
            Error::at(&self.span, "expected a constant in range")
                .hint(format!("write a whole number from 0 to {}", limit - 1))
        })
    }
}

pub fn only(mut values: Vec<Operand>, span: &Span) -> Result<Operand> {
    let count = values.len();
    values.pop().filter(|_| count == 1).ok_or_else(|| {
        Error::at(span, format!("this gives {count} values where one is needed"))
            .hint("bind them first, as `a, b = ...`")
    })
}

pub fn wrong_count(name: &str, wanted: usize, found: usize, span: &Span) -> Error {
    Error::at(span, format!("`{name}` takes {wanted} arguments, not {found}"))
        .hint("docs/spec-format.md lists the calls")
}

fn too_long(span: &Span) -> Error {
    Error::at(
        span,
        format!("the formula inlines to more than the limit of {} steps", limits::STEPS),
    )
    .hint("bind a repeated call to a name, or shorten the formula")
}
