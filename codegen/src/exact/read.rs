//! From the syntax of `exact` to a term.

use std::collections::HashMap;
use std::ptr;

use super::term::{Function, Term};
use crate::error::{Error, Result};
use crate::formula::{Dialect, Expr, ExprKind, Formula, parse_in};
use crate::limits;
use crate::source::{File, Span, Text};
use crate::spec::math::{Block, Item, Library};

/// Functions that others define. An op of the same name comes first.
const SHORTHANDS: [(&str, usize, &str); 22] = [
    ("log", 1, "ln(a)"),
    ("log2", 1, "ln(a) / ln(2)"),
    ("log10", 1, "ln(a) / ln(10)"),
    ("exp2", 1, "2^a"),
    ("rsqrt", 1, "1 / sqrt(a)"),
    ("cbrt", 1, "a < 0 ? -(-a)^(1/3) : a^(1/3)"),
    ("sign", 1, "a < 0 ? -1 : a > 0 ? 1 : 0"),
    ("tan", 1, "sin(a) / cos(a)"),
    ("arctan", 1, "atan(a)"),
    ("sinh", 1, "(e^a - e^-a) / 2"),
    ("cosh", 1, "(e^a + e^-a) / 2"),
    ("sech", 1, "1 / cosh(a)"),
    ("asinh", 1, "a < 0 ? -ln(sqrt(a^2 + 1) - a) : ln(sqrt(a^2 + 1) + a)"),
    ("arcsinh", 1, "asinh(a)"),
    ("acosh", 1, "ln(a + sqrt(a - 1) * sqrt(a + 1))"),
    ("atanh", 1, "(ln(1 + a) - ln(1 - a)) / 2"),
    ("arctanh", 1, "atanh(a)"),
    ("maximum", 2, "max(a, b)"),
    ("minimum", 2, "min(a, b)"),
    ("clip", 3, "min(max(a, b), c)"),
    ("fma", 3, "a * b + c"),
    ("row_mean", 1, "row_sum(a) / row_cols()"),
];

/// An op's `exact`, as it is written.
pub struct Definition {
    pub formula: Formula,
    /// For each argument of the op's block, the value that a call may leave out.
    pub defaults: Vec<Option<f32>>,
}

/// The op's results, in the variables of its block's arguments.
pub fn read_op(block: &Block, library: &Library) -> Result<Vec<Term>> {
    Reader { library, blocks: Vec::new(), work: 0 }.op(block, &block.name.span)
}

/// One of an op's rules or conditions, in the same variables.
pub fn read_rule(rule: &Formula, block: &Block, library: &Library) -> Result<Term> {
    let mut reader = Reader { library, blocks: Vec::new(), work: 0 };
    only(reader.formula(rule, block.args.iter().map(|arg| &*arg.value))?, &rule.results[0].span)
}

/// An expression that stands in no spec, and so calls no op.
pub fn read_alone(text: &str, variables: &[&str]) -> std::result::Result<Term, Error> {
    let file = File::new("the expression".to_owned(), text.to_owned());
    let text = Text { value: text.to_owned(), span: file.span(0..text.len()) };
    let formula = parse_in(Dialect::Exact, &text)?;
    let mut reader = Reader { library: &Library::default(), blocks: Vec::new(), work: 0 };
    only(reader.formula(&formula, variables.iter().copied())?, &text.span)
}

type Scope<'a> = HashMap<&'a str, Term>;

struct Reader<'a> {
    library: &'a Library,
    /// The ops being read, outermost first.
    blocks: Vec<&'a Block>,
    work: usize,
}

impl<'a> Reader<'a> {
    fn op(&mut self, block: &'a Block, call: &Span) -> Result<Vec<Term>> {
        let name = &block.name.value;
        let Some(definition) = &block.exact else {
            return Err(Error::at(call, format!("`{name}` has no `exact`"))
                .hint("give it one, or write its mathematics here"));
        };
        if self.blocks.iter().any(|&outer| ptr::eq(outer, block)) {
            return Err(Error::at(call, format!("the `exact` of `{name}` depends on itself"))
                .hint("an op cannot call itself, directly or through another"));
        }
        if self.blocks.len() >= limits::NESTING {
            let message = format!("calls nest deeper than the limit of {}", limits::NESTING);
            return Err(Error::at(call, message).hint("use fewer levels of ops"));
        }
        self.blocks.push(block);
        let results = self.formula(&definition.formula, block.args.iter().map(|arg| &*arg.value));
        self.blocks.pop();
        results
    }

    fn formula<'b>(
        &mut self,
        formula: &'b Formula,
        variables: impl Iterator<Item = &'b str>,
    ) -> Result<Vec<Term>> {
        let mut scope: Scope<'b> = variables.zip((0..).map(Term::variable)).collect();
        for binding in &formula.bindings {
            let [name] = &binding.names[..] else {
                return Err(Error::at(
                    &binding.value.span,
                    "this gives one value for several names",
                )
                .hint("bind each on a line of its own"));
            };
            let value = self.term(&binding.value, &scope)?;
            if scope.insert(&name.value, value).is_some() && name.value != "_" {
                return Err(Error::at(
                    &name.span,
                    format!("duplicate binding of `{}`", name.value),
                )
                .hint("a name is bound once: choose another"));
            }
        }
        formula.results.iter().map(|result| self.term(result, &scope)).collect()
    }

    fn term(&mut self, expr: &Expr, scope: &Scope<'_>) -> Result<Term> {
        let term = match &expr.kind {
            ExprKind::Number(number) => Term::number(number.value),
            ExprKind::Name(name) => self.name(name, &expr.span, scope)?,
            ExprKind::Negate(operand) => -self.term(operand, scope)?,
            ExprKind::Not(operand) => self.condition(operand, scope)?.apply(Function::Not),
            ExprKind::Binary(operator, left, right) => self.binary(operator, left, right, scope)?,
            ExprKind::Call(name, args) => self.call(name, args, &expr.span, scope)?,
            ExprKind::Index(..) => {
                return Err(Error::at(&expr.span, "`exact` has no tables")
                    .hint("group with `(` and `)`, and write a product with `*`"));
            }
        };
        self.work += 1 + term.size() / 8;
        if term.size() > limits::STEPS || self.work > limits::INLINING_WORK {
            let message = format!("this inlines to more than the limit of {} steps", limits::STEPS);
            return Err(Error::at(&expr.span, message).hint("shorten it"));
        }
        if term.as_number().is_some_and(f64::is_nan) {
            return Err(
                Error::at(&expr.span, "this has no value").hint("it is NaN for every input")
            );
        }
        Ok(term)
    }

    fn name(&self, name: &str, span: &Span, scope: &Scope<'_>) -> Result<Term> {
        match (scope.get(name), name, self.library.seen_from(span, name)) {
            (Some(value), ..) => Ok(value.clone()),
            (_, "pi", _) => Ok(Term::pi()),
            (_, "e", _) => Ok(Term::number(1.0).apply(Function::Exp)),
            (.., Some(Item::Constant(number))) => Ok(Term::number(number.value)),
            _ if self.callable(span).any(|known| known == name) => {
                Err(Error::at(span, format!("`{name}` is a function, not a value"))
                    .hint(format!("call it, as in `{name}(x)`")))
            }
            _ => Err(Error::unknown(span, "name", name, scope.keys().copied().chain(["pi", "e"]))
                .hint(format!("if it is a parameter, add `params = {{ {name} = 1.0 }}`"))),
        }
    }

    fn condition(&mut self, expr: &Expr, scope: &Scope<'_>) -> Result<Term> {
        as_condition(self.term(expr, scope)?, &expr.span)
    }

    fn binary(
        &mut self,
        operator: &str,
        left: &Expr,
        right: &Expr,
        scope: &Scope<'_>,
    ) -> Result<Term> {
        const ORDERS: [&str; 4] = ["<", "<=", ">", ">="];
        let both = |function, a, b| Term::call(function, [a, b]);
        if let "&" | "|" | "||" = operator {
            let function = if operator == "&" { Function::And } else { Function::Or };
            return Ok(both(function, self.condition(left, scope)?, self.condition(right, scope)?));
        }
        // `a < x < b` compares `x` twice.
        if let ExprKind::Binary(inner, _, middle) = &left.kind
            && ORDERS.contains(inner)
            && ORDERS.contains(&operator)
        {
            let last = self.binary(operator, middle, right, scope)?;
            return Ok(both(Function::And, self.term(left, scope)?, last));
        }
        let (a, b) = (self.term(left, scope)?, self.term(right, scope)?);
        Ok(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            "**" => both(Function::Pow, a, b),
            "<" => both(Function::Less, a, b),
            "<=" => both(Function::AtMost, a, b),
            ">" => both(Function::Less, b, a),
            ">=" => both(Function::AtMost, b, a),
            "==" => both(Function::Equal, a, b),
            _ => both(Function::Equal, a, b).apply(Function::Not),
        })
    }

    fn call(&mut self, name: &Text, args: &[Expr], span: &Span, scope: &Scope<'_>) -> Result<Term> {
        if name.value == "derivative" {
            return self.derivative(args, span, scope);
        }
        let values = args.iter().map(|arg| self.term(arg, scope)).collect::<Result<Vec<_>>>()?;
        if let ("select" | "where", [condition, ..]) = (name.value.as_str(), &values[..]) {
            as_condition(condition.clone(), &args[0].span)?;
        }
        self.apply(name, values, span, scope)
    }

    fn apply(
        &mut self,
        name: &Text,
        mut values: Vec<Term>,
        span: &Span,
        scope: &Scope<'_>,
    ) -> Result<Term> {
        let word = if name.value == "where" { "select" } else { &name.value };
        let count = values.len();
        let wrong_count = |wanted: usize| {
            Error::at(span, format!("`{word}` takes {wanted} arguments, not {count}")).hint(
                "docs/spec-format.md lists the functions, and docs/ops.md the ops' parameters",
            )
        };
        let mut functions = Function::ALL.iter().filter(|function| function.is_callable());
        if let Some(&function) = functions.find(|function| function.name() == word) {
            let is_right = count == function.arity();
            return is_right
                .then(|| Term::call(function, values))
                .ok_or_else(|| wrong_count(function.arity()));
        }
        if let Some(block) = self.op_named(name) {
            let body = only(self.op(block, span)?, span)?;
            let defaults = block.exact.iter().flat_map(|definition| &definition.defaults);
            values
                .extend(defaults.skip(count).map_while(|&value| Some(Term::number(value?.into()))));
            if values.len() != block.args.len() {
                return Err(wrong_count(block.args.len()));
            }
            // Its own roundings are those of its own kernels.
            return Ok(body.unrounded().substitute(&values));
        }
        match SHORTHANDS.into_iter().find(|shorthand| shorthand.0 == word) {
            Some((_, arity, _)) if arity != count => Err(wrong_count(arity)),
            Some((.., text)) => Ok(read_alone(text, &["a", "b", "c"])?.substitute(&values)),
            None if scope.contains_key(word) || word == "pi" => {
                Err(Error::at(&name.span, format!("`{word}` is a value, not a function"))
                    .hint(format!("a product needs its `*`, as in `{word} * (x + 1)`")))
            }
            None => Err(Error::unknown(&name.span, "function or op", word, self.callable(span))),
        }
    }

    /// Within its own definition, a user's op that hides one of actkern's still means that one.
    fn op_named(&self, name: &Text) -> Option<&'a Block> {
        let as_op = |item: Option<&'a Item>| match item? {
            Item::Block(block) => Some(&**block).filter(|block| block.variants.is_some()),
            _ => None,
        };
        let is_other = |block: &&Block| self.blocks.last().is_none_or(|&own| !ptr::eq(own, *block));
        let seen = as_op(self.library.seen_from(&name.span, &name.value));
        let ours = as_op(self.library.ours_from(&name.span, &name.value));
        let is_shorthand = SHORTHANDS.iter().any(|shorthand| shorthand.0 == name.value);
        seen.filter(is_other).or(ours.filter(is_other)).or(seen.filter(|_| !is_shorthand))
    }

    fn callable(&self, place: &Span) -> impl Iterator<Item = &'a str> {
        let is_op = |item: &Item| matches!(item, Item::Block(block) if block.exact.is_some());
        let functions = Function::ALL.iter().filter(|function| function.is_callable());
        let names = functions
            .map(|function| function.name())
            .chain(SHORTHANDS.map(|shorthand| shorthand.0));
        let ops = Vec::from_iter(self.library.names_where(place, is_op));
        ops.into_iter().chain(names.chain(["derivative"]).map(|name| name as &str))
    }

    fn derivative(&mut self, args: &[Expr], span: &Span, scope: &Scope<'_>) -> Result<Term> {
        let term = match args {
            [Expr { kind: ExprKind::Name(name), span, .. }]
                if !scope.contains_key(name.as_str()) =>
            {
                // An op's name alone is that op of `x`, with the parameters of the same names.
                let name = Text { value: name.clone(), span: span.clone() };
                let own = self.op_named(&name).into_iter().flat_map(|block| {
                    let defaults = block.exact.iter().flat_map(|definition| &definition.defaults);
                    block.args.iter().zip(defaults).skip(1)
                });
                let params = own.map_while(|(arg, default)| {
                    scope
                        .get(arg.value.as_str())
                        .cloned()
                        .or(default.map(|value| f64::from(value).into()))
                });
                let values = [Term::variable(0)].into_iter().chain(params).collect();
                self.apply(&name, values, span, scope)?
            }
            [only] => self.term(only, scope)?,
            _ => {
                return Err(Error::at(span, "`derivative` takes one argument")
                    .hint("it is always with respect to `x`"));
            }
        };
        if term.contains(&|term| term.function().is_some_and(Function::needs_a_row)) {
            return Err(Error::at(span, "a fold has no derivative with respect to one `x`")
                .hint("write the row op's backward pass out"));
        }
        Ok(term.derivative())
    }
}

fn as_condition(term: Term, span: &Span) -> Result<Term> {
    if term.function().is_some_and(Function::is_condition) {
        return Ok(term);
    }
    Err(Error::at(span, "expected a condition").hint("a comparison such as `x < 0` is one"))
}

fn only(mut results: Vec<Term>, span: &Span) -> Result<Term> {
    let count = results.len();
    results.pop().filter(|_| count == 1).ok_or_else(|| {
        Error::at(span, format!("this gives {count} values where one is needed"))
            .hint("a decimal number has a point, not a comma")
    })
}
