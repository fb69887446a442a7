//! The range of a term, by interval arithmetic, and what that decides.

use actkern_codegen::__private::{Function, Kind, Term};

use super::exact::{Exact, x};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval(pub f64, pub f64);

impl Interval {
    pub const ALL: Self = Self(f64::NEG_INFINITY, f64::INFINITY);

    /// The hull of the numbers among `values`.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let hull = |Self(low, high), value: f64| Self(low.min(value), high.max(value));
        Some(values.into_iter().fold(Self(f64::INFINITY, f64::NEG_INFINITY), hull))
            .filter(|hull| hull.0 <= hull.1)
            .unwrap_or(Self::ALL)
    }

    pub fn contains(self, value: f64) -> bool {
        (self.0..=self.1).contains(&value)
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite() && self.1.is_finite()
    }

    pub fn within(self, other: Self) -> Self {
        Self(self.0.max(other.0).min(other.1), self.1.min(other.1).max(other.0))
    }

    fn image(self, function: impl Fn(f64) -> f64) -> Self {
        Self::around([function(self.0), function(self.1)])
    }

    fn magnitude(self) -> Self {
        Self::around([self.0.abs(), self.1.abs(), if self.contains(0.0) { 0.0 } else { f64::NAN }])
    }

    fn times(self, other: Self) -> Self {
        let product = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        Self::around(
            [self.0, self.1].into_iter().flat_map(|a| [product(a, other.0), product(a, other.1)]),
        )
    }

    fn inverse(self) -> Self {
        match self {
            Self(0.0.., _) => self.image(|value| 1.0 / value.abs()),
            Self(_, ..=0.0) => self.image(|value| -1.0 / value.abs()),
            _ => Self::ALL,
        }
    }
}

/// Subterms whose ranges are known.
#[derive(Clone, Default)]
pub struct Facts(Vec<(Term, Interval)>);

impl Facts {
    pub fn of_x(range: Interval) -> Self {
        Self(vec![(x(), range)])
    }

    /// With what follows from `condition` being `holds`, if it compares with a number.
    pub fn assuming(&self, condition: &Term, holds: bool) -> Self {
        let mut facts = self.clone();
        if let (Some(Function::Less | Function::AtMost), [a, b]) =
            (condition.function(), condition.operands())
        {
            let (low, high) = if holds { (a, b) } else { (b, a) };
            facts.0.extend(
                high.as_number().map(|top| (low.clone(), Interval(f64::NEG_INFINITY, top))),
            );
            facts.0.extend(
                low.as_number().map(|floor| (high.clone(), Interval(floor, f64::INFINITY))),
            );
        }
        facts
    }

    pub fn range(&self, term: &Term) -> Interval {
        let known = self.0.iter().filter(|(subject, _)| subject == term);
        known.fold(self.computed(term), |range, (_, fact)| range.within(*fact))
    }

    fn computed(&self, term: &Term) -> Interval {
        let function = match term.kind() {
            Kind::Number(bits) => return Interval::around([f64::from_bits(bits)]),
            Kind::Call(function) if !function.needs_a_row() => function,
            _ => return Interval::ALL,
        };
        let operands = term.operands();
        if let (Function::Select, [condition, then, otherwise]) = (function, operands) {
            let [a, b] = [(then, true), (otherwise, false)]
                .map(|(side, holds)| self.assuming(condition, holds).range(side));
            return Interval::around([a.0, a.1, b.0, b.1]);
        }
        let (a, b) =
            (self.range(&operands[0]), operands.get(1).map_or(Interval::ALL, |b| self.range(b)));
        let monotonic = |domain: Interval| {
            let exact = Exact::new(&x().apply(function));
            a.within(domain).image(|value| exact.of(value))
        };
        match function {
            Function::Add => Interval::around([a.0 + b.0, a.1 + b.1]),
            Function::Sub => Interval::around([a.0 - b.1, a.1 - b.0]),
            Function::Mul if operands[0] == operands[1] => a.magnitude().times(a.magnitude()),
            Function::Mul => a.times(b),
            Function::Div => a.times(b.inverse()),
            Function::Neg => Interval(-a.1, -a.0),
            Function::Abs => a.magnitude(),
            Function::Min => Interval(a.0.min(b.0), a.1.min(b.1)),
            Function::Max => Interval(a.0.max(b.0), a.1.max(b.1)),
            Function::Pow => match operands[1].as_number() {
                Some(power) if power % 2.0 == 1.0 => a.image(|value| value.powf(power)),
                Some(power) if power % 2.0 == 0.0 || a.0 >= 0.0 => {
                    a.magnitude().image(|value| value.powf(power))
                }
                _ => Interval::ALL,
            },
            Function::Sin | Function::Cos => Interval(-1.0, 1.0),
            Function::Exp => a.image(f64::exp),
            Function::Ln | Function::Sqrt => monotonic(Interval(0.0, f64::INFINITY)),
            Function::Log1p => monotonic(Interval(-1.0, f64::INFINITY)),
            Function::Expm1 | Function::Atan | Function::Tanh | Function::Erf | Function::Erfc => {
                monotonic(Interval::ALL)
            }
            _ if function.is_condition() => Interval(0.0, 1.0),
            _ => Interval::ALL,
        }
    }

    /// The term without the choices that these facts make. A tie at an end of a range does not count.
    pub fn simplify(&self, term: &Term) -> Term {
        let term = term.map(|operand| self.simplify(operand));
        let is_below = |a: &Term, b: &Term| self.range(a).1 <= self.range(b).0;
        let zero = Term::number(0.0);
        match (term.function(), term.operands()) {
            (Some(Function::Abs), [a]) if is_below(&zero, a) => a.clone(),
            (Some(Function::Abs), [a]) if is_below(a, &zero) => -a.clone(),
            (Some(function @ (Function::Min | Function::Max)), [a, b])
                if is_below(a, b) || is_below(b, a) =>
            {
                if is_below(a, b) == (function == Function::Min) { a } else { b }.clone()
            }
            (Some(Function::Select), [condition, then, otherwise]) => {
                match (condition.function(), condition.operands()) {
                    (Some(Function::Less | Function::AtMost), [a, b]) if is_below(a, b) => {
                        then.clone()
                    }
                    (Some(Function::Less | Function::AtMost), [a, b]) if is_below(b, a) => {
                        otherwise.clone()
                    }
                    _ => term,
                }
            }
            _ => term,
        }
    }
}
