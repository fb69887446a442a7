//! Evaluating a term, with the arithmetic that the generated references use.

use std::f64::consts::PI;

use actkern::__private::exact::{Real, value_at};
use actkern_codegen::__private::{Function, Kind, Term};

/// A term without folds, as steps: each has the positions of its operands.
pub struct Exact(Vec<(Kind, [usize; 3])>);

impl Exact {
    pub fn new(term: &Term) -> Self {
        let order = term.subterms();
        let step = |term: &Term| {
            let place = |at| order.iter().position(|known| Some(known) == term.operands().get(at));
            (term.kind(), [0, 1, 2].map(|at| place(at).unwrap_or(0)))
        };
        Self(order.iter().map(step).collect())
    }

    /// `others` are the variables after `x`.
    pub fn at(&self, x: f64, others: &[f64]) -> f64 {
        value_at(x, true, |x| self.run(x, others), |x| self.run(x, others))
    }

    /// For a term of `x` alone.
    pub fn of(&self, x: f64) -> f64 {
        self.at(x, &[])
    }

    fn run<R: Real>(&self, x: R, others: &[f64]) -> R {
        let mut values: Vec<R> = Vec::with_capacity(self.0.len());
        for &(kind, operands) in &self.0 {
            values.push(match kind {
                Kind::Number(bits) => f64::from_bits(bits).into(),
                Kind::Pi => PI.into(),
                Kind::Variable(0) => x,
                Kind::Variable(position) => others[position - 1].into(),
                Kind::Call(function) => apply(function, operands.map(|at| values[at])),
            });
        }
        values[values.len() - 1]
    }
}

fn apply<R: Real>(function: Function, [a, b, c]: [R; 3]) -> R {
    match function {
        Function::Add => a + b,
        Function::Sub => a - b,
        Function::Mul => a * b,
        Function::Div => a / b,
        Function::Neg => -a,
        Function::Less => a.less(b),
        Function::AtMost => a.at_most(b),
        Function::Equal => a.equal(b),
        Function::And => a.and(b),
        Function::Or => a.or(b),
        Function::Not => a.not(),
        Function::Pow => a.pow(b),
        Function::Select => a.select(b, c),
        Function::Min => a.min(b),
        Function::Max => a.max(b),
        Function::Abs => a.abs(),
        Function::Floor => a.floor(),
        Function::Single => a.single(),
        Function::Exp => a.exp(),
        Function::Expm1 => a.expm1(),
        Function::Ln => a.ln(),
        Function::Log1p => a.log1p(),
        Function::Sqrt => a.sqrt(),
        Function::Sin => a.sin(),
        Function::Cos => a.cos(),
        Function::Atan => a.atan(),
        Function::Tanh => a.tanh(),
        Function::Erf => a.erf(),
        Function::Erfc => a.erfc(),
        Function::RowSum | Function::RowMax | Function::RowCols => f64::NAN.into(),
    }
}

pub fn x() -> Term {
    Term::variable(0)
}

/// Whether it has no variable and no fold.
pub fn is_constant(term: &Term) -> bool {
    !term.contains(&|term| matches!(term.kind(), Kind::Variable(_)) || term.is(Function::RowCols))
}

pub fn is_of_x_alone(term: &Term) -> bool {
    !term.contains(&|term| matches!(term.kind(), Kind::Variable(1..)))
}

/// A zero of `function` between two inputs at which its signs differ.
pub fn bisect(function: impl Fn(f64) -> f64, mut low: f64, mut high: f64) -> f64 {
    let rises = function(low) < function(high);
    for _ in 0..80 {
        let middle = low.midpoint(high);
        *(if (function(middle) < 0.0) == rises { &mut low } else { &mut high }) = middle;
    }
    high
}
