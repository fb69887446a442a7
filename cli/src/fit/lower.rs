//! A form of a function as the steps of a formula.

use std::f64::consts::{LN_2, LOG2_E, PI};

use actkern_codegen::__private::{Function, Kind, Names, Term};

use super::algebra::split_coefficient;
use super::approximation::Approximations;
use super::assemble;
use super::interval::{Facts, Interval};
use super::plan::{Fitted, Form, Method};
use super::source::{Code, Level, Source, Value};

/// Beyond these, the exponent field of 2^n would wrap. A little within them, e^z is 0 and infinite.
const EXP_LIMITS: Interval = Interval(-88.3, 89.0);
const EXP_CLAMPS: Interval = Interval(-88.0, 88.7);
/// Below the first e^z - 1 rounds to -1, and above the second its power of two could overflow.
const EXPM1_LIMITS: Interval = Interval(-17.4, 80.0);

pub struct Lowering<'a> {
    pub source: &'a mut Source,
    pub approximations: &'a Approximations,
    /// The names of the variables, in the formula.
    pub variables: &'a [String],
    pub method: Method,
    pub form: &'a Form,
}

impl Lowering<'_> {
    /// `None` if a part that is to be approximated cannot be.
    pub fn code(&mut self, term: &Term, facts: &Facts) -> Option<Code> {
        let code = self.value(term, facts)?.code();
        Some(self.source.shorten("part", code))
    }

    fn named(&mut self, hint: &str, term: &Term, facts: &Facts) -> Option<Code> {
        let code = self.value(term, facts)?.code();
        Some(self.source.bind(hint, &code))
    }

    pub fn value(&mut self, term: &Term, facts: &Facts) -> Option<Value> {
        let value =
            match (self.form.fitted.iter().find(|fitted| fitted.subterm == *term), term.kind()) {
                (Some(fitted), _) => self.fitted(fitted, facts)?,
                (_, Kind::Number(bits)) => return Some(Code::number(f64::from_bits(bits)).into()),
                (_, Kind::Pi) => return Some(Code::number(PI).into()),
                (_, Kind::Variable(position)) => {
                    return Some(Code::atom(&self.variables[position]).into());
                }
                (_, Kind::Call(function)) => self.call(function, term, facts)?,
            };
        let parents = self.form.term.subterms();
        let uses =
            parents.iter().flat_map(Term::operands).filter(|operand| *operand == term).count();
        if uses < 2 && value.code().0.len() < 100 {
            return Some(value);
        }
        let magnitude = Value { is_negated: false, ..value.clone() }.code();
        let first =
            self.source.bind(if term.is(Function::Exp) { "growth" } else { "part" }, &magnitude);
        Some(Value { first, factor: None, ..value })
    }

    fn call(&mut self, function: Function, term: &Term, facts: &Facts) -> Option<Value> {
        let (operands, fuses) = (term.operands(), self.method.fuses);
        let mut value = |at: usize| self.value(&operands[at], facts);
        let name = match function {
            Function::Add => return Some(value(0)?.plus(&value(1)?, fuses)),
            Function::Sub => return Some(value(0)?.plus(&value(1)?.negated(), fuses)),
            Function::Mul => return Some(value(0)?.times(&value(1)?)),
            Function::Div => return Some(value(0)?.over(&value(1)?)),
            Function::Neg => return Some(value(0)?.negated()),
            Function::Single => return value(0),
            Function::Abs => {
                return Some(
                    Code::call("abs", &[&Value { is_negated: false, ..value(0)? }.code()]).into(),
                );
            }
            Function::Pow => return self.power(&operands[0], &operands[1], facts),
            Function::Select => return self.select(operands, facts).map(Value::from),
            Function::Floor => {
                let a = self.named("a", &operands[0], facts)?;
                let whole = a.infix("-", &Code::call("fraction", &[&a]));
                let is_small = Code::call("abs", &[&a]).infix("<", &Code::atom("0x1p22"));
                return Some(Code::call("select", &[&is_small, &whole, &a]).into());
            }
            Function::Exp if self.method.exp_degree.is_some() => {
                return self.exp(&operands[0], facts);
            }
            Function::Expm1
                if self.method.exp_degree.is_some()
                    && facts.range(&operands[0]).1 <= EXPM1_LIMITS.1 =>
            {
                return self.expm1(&operands[0], facts);
            }
            _ if function.is_condition() => {
                return Some(
                    Code::call("keep_if", &[&self.mask(term, facts)?, &Code::number(1.0)]).into(),
                );
            }
            Function::Exp => "exp_normal",
            _ => function.name(),
        };
        let operands =
            operands.iter().map(|operand| self.code(operand, facts)).collect::<Option<Vec<_>>>()?;
        Some(Code::call(name, &Vec::from_iter(&operands)).into())
    }

    fn power(&mut self, base: &Term, exponent: &Term, facts: &Facts) -> Option<Value> {
        let base = self.named("base", base, facts)?;
        if exponent.as_number() == Some(2.0) {
            return Some(Value::from(base.clone()).times(&base.into()));
        }
        let exponent = self.code(exponent, facts)?.within(Level::Atom);
        let base = if base.0.starts_with('-') { format!("({})", base.0) } else { base.0 };
        Some(Code(format!("{base} ** {exponent}"), Level::Product).into())
    }

    fn mask(&mut self, condition: &Term, facts: &Facts) -> Option<Code> {
        let operator = match (condition.function()?, condition.operands()) {
            (Function::Not, [a]) => {
                return Some(Code::atom(format!("!{}", self.mask(a, facts)?.within(Level::Atom))));
            }
            (Function::And, [a, b]) => {
                return Some(self.mask(a, facts)?.infix("&", &self.mask(b, facts)?));
            }
            (Function::Or, [a, b]) => {
                return Some(self.mask(a, facts)?.infix("|", &self.mask(b, facts)?));
            }
            (Function::Less, _) => "<",
            (Function::AtMost, _) => "<=",
            _ => "==",
        };
        let [a, b] = condition.operands() else { return None };
        Some(self.code(a, facts)?.infix(operator, &self.code(b, facts)?))
    }

    fn select(&mut self, operands: &[Term], facts: &Facts) -> Option<Code> {
        let [condition, then, otherwise] = operands else { return None };
        let then = self.code(then, &facts.assuming(condition, true))?;
        let otherwise = self.code(otherwise, &facts.assuming(condition, false))?;
        let is_order = condition.is(Function::Less) || condition.is(Function::AtMost);
        Some(match condition.operands() {
            [a, zero] if is_order && self.method.reads_signs && zero.as_number() == Some(0.0) => {
                Code::call("if_negative", &[&self.code(a, facts)?, &then, &otherwise])
            }
            [zero, a] if is_order && self.method.reads_signs && zero.as_number() == Some(0.0) => {
                Code::call("if_negative", &[&self.code(a, facts)?, &otherwise, &then])
            }
            _ => choice(&self.mask(condition, facts)?, &then, &otherwise),
        })
    }

    /// The power of two, and the t, where e^(rate z) is that times e^(rate t).
    fn reduce(&mut self, z: &Code, rate: f64) -> (Code, Code) {
        self.source.comment("An exponential is 2^n, built in the exponent field, times a polynomial in what n leaves over.");
        let (rounder, step) = (Code("ROUNDER + 127.0".to_owned(), Level::Sum), LN_2 / rate);
        let m =
            self.source.bind("m", &Code::call("fma", &[z, &Code::number(rate * LOG2_E), &rounder]));
        let n = self.source.bind("n", &m.infix("-", &rounder));
        // So short a first part has an exact product with n.
        let high = f64::from(f32::from_bits((step as f32).to_bits() & !0xfff));
        let parts = if self.method.reduces_twice { vec![high, step - high] } else { vec![step] };
        let t = parts
            .iter()
            .fold(z.clone(), |rest, &part| Code::call("fnma", &[&n, &Code::number(part), &rest]));
        (Code::call("pow2", &[&m]), self.source.bind("t", &t))
    }

    fn exp(&mut self, argument: &Term, facts: &Facts) -> Option<Value> {
        let (mut rate, rest) = split_coefficient(argument);
        let (Interval(low, high), rest) = (facts.range(argument), self.value(&rest, facts)?);
        rate *= if rest.is_negated { -1.0 } else { 1.0 };
        let mut z = Value { is_negated: false, ..rest }.code();
        for (is_beyond, clamp) in
            [(low < EXP_LIMITS.0, EXP_CLAMPS.0), (high > EXP_LIMITS.1, EXP_CLAMPS.1)]
        {
            if is_beyond {
                z = Code::call(
                    if clamp / rate < 0.0 { "max" } else { "min" },
                    &[&z, &Code::number(clamp / rate)],
                );
            }
        }
        let z = self.source.bind("z", &z);
        let (power, t) = self.reduce(&z, rate);
        let values = self.approximations.exponential(rate, self.method.exp_degree?, false);
        let doc = format!("e^(rate t) for |rate t| <= ln 2 / 2, at a rate of {:?}.", rate as f32);
        // What follows an exponential is often as long again.
        let reduced = Code::call("lockstep", &[&self.source.polynomial("EXP", doc, &values, &t)]);
        Some(Value::from(reduced).times(&power.into()))
    }

    fn expm1(&mut self, argument: &Term, facts: &Facts) -> Option<Value> {
        let mut z = self.code(argument, facts)?;
        if facts.range(argument).0 < EXP_LIMITS.0 + 2.0 {
            z = Code::call("max", &[&z, &Code::number(EXPM1_LIMITS.0)]);
        }
        let z = self.source.bind("z", &z);
        let (power, t) = self.reduce(&z, 1.0);
        self.source.comment("s e^t - 1 is s (e^t - 1) + (s - 1), which does not cancel.");
        let s = self.source.bind("s", &power);
        let values = self.approximations.exponential(1.0, self.method.exp_degree?, true);
        let tail = self.source.polynomial(
            "EXPM1",
            "(e^t - 1 - t) / t^2 for |t| <= ln 2 / 2.".to_owned(),
            &values,
            &t,
        );
        let less_one = Code::call("fma", &[&t.infix("*", &t), &tail, &t]);
        Some(Code::call("fma", &[&s, &less_one, &s.infix("-", &Code::number(1.0))]).into())
    }

    fn fitted(&mut self, fitted: &Fitted, facts: &Facts) -> Option<Value> {
        let u = self.named("u", &fitted.inner, facts)?;
        if let Some(plan) = &fitted.plan {
            return assemble::code(plan, &[u.0], self.source, self.approximations).map(Value::from);
        }
        let found = self.approximations.of(
            &fitted.function,
            facts.range(&fitted.inner),
            self.method.tolerance,
        )?;
        let mut value = self.value(&fitted.envelope, facts)?;
        let v = match () {
            () if found.is_in_square => self.source.bind("square", &u.infix("*", &u)),
            () if found.centre == 0.0 => u.clone(),
            () => self.source.bind("offset", &less(&u, found.centre).code()),
        };
        let kind = match found.below.len() {
            0 => format!("a polynomial of degree {}", found.above.len() - 1),
            terms => format!("a ratio of degrees {} and {}", found.above.len() - 1, terms - 1),
        };
        let (names, Interval(low, high)) = (Names(self.variables), found.interval);
        let envelope = if fitted.envelope.as_number().is_some() {
            String::new()
        } else {
            format!("{} times ", names.show(&fitted.envelope))
        };
        self.source.comment(&format!(
            "For {} from {:?} to {:?}, {} is {envelope}{kind} in {}{}.",
            u.0,
            low as f32,
            high as f32,
            names.show(&fitted.subterm),
            v.0,
            if found.order != 0 || !found.roots.is_empty() {
                ", with its zeros as factors"
            } else {
                ""
            },
        ));
        let doc = format!("Lowest power first. The fit's relative error is {:.1e}.", found.error);
        let mut ratio = Value::from(self.source.polynomial("P", doc, &found.above, &v));
        if !found.below.is_empty() {
            ratio = ratio.over(
                &self
                    .source
                    .polynomial("Q", "Its denominator.".to_owned(), &found.below, &v)
                    .into(),
            );
        }
        let power = match found.order.abs() {
            0 => Code::number(1.0),
            1 => u.clone(),
            order => Code(format!("{} ** {order}", u.0), Level::Product),
        };
        value =
            if found.order < 0 { value.over(&power.into()) } else { value.times(&power.into()) };
        Some(
            found
                .roots
                .iter()
                .fold(value, |value, &root| value.times(&less(&u, root)))
                .times(&ratio),
        )
    }
}

fn less(code: &Code, number: f32) -> Value {
    Value::from(code.clone()).plus(&Code::number((-number).into()).into(), false)
}

pub fn choice(mask: &Code, then: &Code, otherwise: &Code) -> Code {
    match (then.as_number(), otherwise.as_number()) {
        (Some(0.0), _) => Code::call("zero_if", &[mask, otherwise]),
        (_, Some(0.0)) => Code::call("keep_if", &[mask, then]),
        _ => Code::call("select", &[mask, then, otherwise]),
    }
}
