//! Normal forms, in which like terms cancel exactly before any rounding can.
//!
//! A term is read as a polynomial, or a ratio of them, in its atoms: variables and calls.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use actkern_codegen::__private::{Function, Term};

use super::exact::{Exact, is_constant};

/// Larger sums are left as they are.
const MOST_MONOMIALS: usize = 24;

/// Atoms with their powers, in a fixed order.
type Monomial = Vec<(Term, i32)>;

#[derive(Clone, PartialEq)]
struct Sum(Vec<(f64, Monomial)>);

/// A sum over a product of powers of sums.
struct Fraction(Sum, Vec<(Sum, i32)>);

/// With its constants worked out, and without its roundings.
pub fn tidy(term: &Term) -> Term {
    if is_constant(term) && !term.function().is_some_and(Function::is_condition) {
        return Exact::new(term).of(0.0).into();
    }
    let term = term.unrounded().map(tidy);
    match (term.function(), term.operands()) {
        (Some(Function::Mul | Function::Div | Function::Neg), _) => {
            let (coefficient, rest) = split_coefficient(&term);
            Term::number(coefficient) * rest
        }
        (Some(Function::Pow), [base, exponent])
            if base.as_number().is_some_and(|base| base > 0.0) =>
        {
            tidy(&(base.apply(Function::Ln) * exponent)).apply(Function::Exp)
        }
        _ => term,
    }
}

/// The number that multiplies it, and the rest.
pub fn split_coefficient(term: &Term) -> (f64, Term) {
    let parts = |at: usize| split_coefficient(&term.operands()[at]);
    match (term.function(), term.as_number()) {
        (_, Some(value)) => (value, 1.0.into()),
        (Some(Function::Neg), _) => (-parts(0).0, parts(0).1),
        (Some(function @ (Function::Mul | Function::Div)), _) => {
            let ((a, left), (b, right)) = (parts(0), parts(1));
            if function == Function::Mul { (a * b, left * right) } else { (a / b, left / right) }
        }
        _ => (1.0, term.clone()),
    }
}

/// With products multiplied out and like terms collected.
pub fn collect(term: &Term) -> Term {
    Sum::of(term).term()
}

/// Over one denominator.
pub fn together(term: &Term) -> Term {
    let Fraction(above, below) = Fraction::of(term);
    let power = |(sum, power): &(Sum, i32)| {
        Term::call(Function::Pow, [sum.term(), f64::from(*power).into()])
    };
    above.term()
        / below.iter().map(power).fold(Term::number(1.0), |product, factor| product * factor)
}

/// An exponential, in the one form that all those have whose arguments differ only by rounding.
fn exponential(term: &Term) -> Term {
    let snapped = |value: f64| f64::from_bits((value.to_bits() + 0x40) & !0x7f).into();
    term.map(collect)
        .replace(&|part| part.as_number().filter(|value| value.is_finite()).map(snapped))
}

fn order(atom: &Term) -> (usize, u64) {
    (atom.size(), BuildHasherDefault::<DefaultHasher>::default().hash_one(atom))
}

fn whole_power(term: &Term) -> Option<i32> {
    let power = term.operands().get(1)?.as_number().filter(|_| term.is(Function::Pow))?;
    (power.fract() == 0.0 && power.abs() <= 6.0).then_some(power as i32)
}

/// `a` times `b` to this power.
fn product(a: &Monomial, b: &Monomial, power: i32) -> Monomial {
    let mut product = a.clone();
    for (atom, own) in b {
        match product.iter_mut().find(|(known, _)| known == atom) {
            Some((_, total)) => *total += own * power,
            None => product.push((atom.clone(), own * power)),
        }
    }
    product.retain(|&(_, power)| power != 0);
    product.sort_by_key(|(atom, _)| order(atom));
    product
}

fn power_in(monomial: &Monomial, atom: &Term) -> i32 {
    monomial.iter().find(|(known, _)| known == atom).map_or(0, |&(_, power)| power)
}

fn times_monomial(term: Term, monomial: &Monomial) -> Term {
    let side = |sign: i32| {
        let factors = monomial.iter().filter(|(_, power)| power.signum() == sign);
        let factors = factors.map(|(atom, power)| {
            Term::call(Function::Pow, [atom.clone(), f64::from(power.abs()).into()])
        });
        factors.fold(Term::number(1.0), |product, factor| product * factor)
    };
    match term.as_number() {
        Some(_) => term * side(1) / side(-1),
        None => side(1) * term / side(-1),
    }
}

impl Sum {
    fn constant(value: f64) -> Self {
        Self(vec![(value, Vec::new())]).plus(&Self(Vec::new()), 1.0)
    }

    fn atom(term: Term) -> Self {
        term.as_number().map_or_else(|| Self(vec![(1.0, vec![(term, 1)])]), Self::constant)
    }

    fn of(term: &Term) -> Self {
        let operand = |at: usize| Self::of(&term.operands()[at]);
        let sum = match (term.function(), whole_power(term)) {
            (Some(Function::Add), _) => operand(0).plus(&operand(1), 1.0),
            (Some(Function::Sub), _) => operand(0).plus(&operand(1), -1.0),
            (Some(Function::Neg), _) => Self::constant(0.0).plus(&operand(0), -1.0),
            (Some(Function::Mul), _) => operand(0).times(&operand(1)),
            (Some(Function::Div), _) => {
                operand(0).times(&Self::unexpanded(&term.operands()[1]).inverse())
            }
            (_, Some(power @ 0..)) => operand(0).power(power),
            (Some(Function::Exp), _) => Self::atom(exponential(term)),
            _ => Self::atom(term.map(collect)),
        };
        if sum.0.len() > MOST_MONOMIALS { Self::atom(term.clone()) } else { sum }
    }

    /// As one monomial, in which a sum is an atom.
    fn unexpanded(term: &Term) -> Self {
        let operand = |at: usize| Self::unexpanded(&term.operands()[at]);
        match (term.function(), whole_power(term)) {
            (Some(Function::Mul), _) => operand(0).times(&operand(1)),
            (_, Some(power @ 0..)) => operand(0).power(power),
            _ => Some(Self::of(term))
                .filter(|sum| sum.0.len() == 1)
                .unwrap_or_else(|| Self::atom(collect(term))),
        }
    }

    /// Of one monomial.
    fn inverse(&self) -> Self {
        let inverse = |(coefficient, monomial): &(f64, Monomial)| {
            (1.0 / coefficient, product(&Vec::new(), monomial, -1))
        };
        self.0.first().map_or(Self::constant(f64::INFINITY), |only| Self(vec![inverse(only)]))
    }

    fn plus(mut self, other: &Self, factor: f64) -> Self {
        for (coefficient, monomial) in &other.0 {
            let addend = factor * coefficient;
            match self.0.iter_mut().find(|(_, known)| known == monomial) {
                Some((total, _)) if (*total + addend).abs() < 1e-12 * addend.abs() => *total = 0.0,
                Some((total, _)) => *total += addend,
                None => self.0.push((addend, monomial.clone())),
            }
        }
        self.0.retain(|&(coefficient, _)| coefficient != 0.0);
        self.0.sort_by_cached_key(|(_, monomial)| {
            Vec::from_iter(monomial.iter().map(|(atom, power)| (order(atom), *power)))
        });
        self
    }

    fn times(&self, other: &Self) -> Self {
        self.0.iter().take(MOST_MONOMIALS + 1).fold(Self(Vec::new()), |total, (factor, own)| {
            let row = other
                .0
                .iter()
                .map(|(coefficient, monomial)| (*coefficient, product(own, monomial, 1)));
            total.plus(&Self(row.collect()), *factor)
        })
    }

    fn power(&self, power: i32) -> Self {
        (0..power).fold(Self::constant(1.0), |total, _| total.times(self))
    }

    /// The largest monomial that divides it, and the quotient.
    fn split_content(&self) -> (Monomial, Self) {
        let mut content = Monomial::new();
        for (atom, _) in self.0.iter().flat_map(|(_, monomial)| monomial) {
            let least =
                self.0.iter().map(|(_, monomial)| power_in(monomial, atom)).min().unwrap_or(0);
            content = product(&content, &vec![(atom.clone(), least - power_in(&content, atom))], 1);
        }
        let rest = self.times(&Self(vec![(1.0, content.clone())]).inverse());
        (content, rest)
    }

    /// By Horner's rule in the commonest atom, again and again. Parameters come last, as coefficients.
    fn term(&self) -> Term {
        if let [(coefficient, monomial)] = &self.0[..] {
            return times_monomial((*coefficient).into(), monomial);
        }
        let holders = |atom: &Term, sign: i32| {
            self.0.iter().filter(|(_, monomial)| power_in(monomial, atom).signum() == sign).count()
        };
        let atoms = self.0.iter().flat_map(|(_, monomial)| monomial);
        let commonest = atoms
            .max_by_key(|(atom, power)| (atom.has_x(), holders(atom, power.signum()), order(atom)));
        let Some((atom, power)) = commonest else { return 0.0.into() };
        let (with, without): (Vec<_>, _) = self
            .0
            .iter()
            .cloned()
            .partition(|(_, monomial)| power_in(monomial, atom).signum() == power.signum());
        let nearest = with
            .iter()
            .map(|(_, monomial)| power_in(monomial, atom))
            .min_by_key(|power| power.abs());
        let factor = vec![(atom.clone(), nearest.unwrap_or(1))];
        let inner = Self(with).times(&Self(vec![(1.0, factor.clone())]).inverse());
        let (first, rest) = (times_monomial(inner.term(), &factor), Self(without).term());
        match rest.as_number() {
            Some(value @ ..0.0) => first - -value,
            _ => first + rest,
        }
    }
}

impl Fraction {
    fn whole(sum: Sum) -> Self {
        Self(sum, Vec::new())
    }

    fn of(term: &Term) -> Self {
        let operand = |at: usize| Self::of(&term.operands()[at]);
        let one = || Self::whole(Sum::constant(1.0));
        let fraction = match (term.function(), whole_power(term)) {
            (Some(Function::Add), _) => operand(0).plus(operand(1), 1.0),
            (Some(Function::Sub), _) => operand(0).plus(operand(1), -1.0),
            (Some(Function::Neg), _) => Self::whole(Sum::constant(0.0)).plus(operand(0), -1.0),
            (Some(Function::Mul), _) => operand(0).times(&operand(1)),
            (Some(Function::Div), _) => operand(0).times(&Self::inverse_of(&term.operands()[1])),
            (Some(Function::Expm1), _) => {
                Self::of(&term.operands()[0].apply(Function::Exp)).plus(one(), -1.0)
            }
            (Some(Function::Exp), _) => Self::whole(Sum::atom(exponential(term))),
            (_, Some(power @ 0..)) => operand(0).power(power),
            _ => Self::whole(Sum::atom(term.map(together))),
        };
        if fraction.0.0.len() > MOST_MONOMIALS {
            Self::whole(Sum::atom(term.clone()))
        } else {
            fraction
        }
    }

    /// A product stays one in a denominator.
    fn inverse_of(term: &Term) -> Self {
        let operand = |at: usize| Self::inverse_of(&term.operands()[at]);
        match (term.function(), whole_power(term)) {
            (Some(Function::Mul), _) => return operand(0).times(&operand(1)),
            (_, Some(power @ 0..)) => return operand(0).power(power),
            _ => {}
        }
        let Self(above, below) = Self::of(term);
        let (content, rest) = above.split_content();
        let leading = rest.0.first().map_or(0.0, |&(coefficient, _)| coefficient);
        let factor = Sum(Vec::new()).plus(&rest, 1.0 / leading);
        let above =
            below.iter().fold(Sum(vec![(leading, content)]).inverse(), |total, (sum, power)| {
                total.times(&sum.power(*power))
            });
        Self(above, Vec::from_iter((factor.0.len() > 1).then_some((factor, 1))))
    }

    fn power_of(&self, factor: &Sum) -> i32 {
        self.1.iter().find(|(known, _)| known == factor).map_or(0, |&(_, power)| power)
    }

    /// The factors of both denominators, each with `join` of its two powers.
    fn joined(&self, other: &Self, join: fn(i32, i32) -> i32) -> Vec<(Sum, i32)> {
        let new = other.1.iter().filter(|(factor, _)| self.power_of(factor) == 0);
        let with_power = |(factor, _): &(Sum, i32)| {
            (factor.clone(), join(self.power_of(factor), other.power_of(factor)))
        };
        self.1.iter().chain(new).map(with_power).collect()
    }

    fn plus(self, other: Self, factor: f64) -> Self {
        let below = self.joined(&other, i32::max);
        let [a, b] = [&self, &other].map(|side| {
            below.iter().fold(side.0.clone(), |total, (sum, power)| {
                total.times(&sum.power(power - side.power_of(sum)))
            })
        });
        Self(a.plus(&b, factor), below)
    }

    fn times(&self, other: &Self) -> Self {
        Self(self.0.times(&other.0), self.joined(other, |a, b| a + b))
    }

    fn power(&self, power: i32) -> Self {
        (0..power).fold(Self::whole(Sum::constant(1.0)), |total, _| total.times(self))
    }
}

#[cfg(test)]
mod tests {
    use actkern_codegen::__private::{Names, read_alone};

    use super::*;

    #[test]
    fn like_terms_cancel() {
        let shown = |normal: fn(&Term) -> Term, text| {
            Names(&["x".to_owned()]).show(&normal(&tidy(&read_alone(text, &["x"]).unwrap())))
        };
        assert_eq!(shown(collect, "0.5 * x * (1 + (erfc(x) - 1))"), "0.5 * (x * erfc(x))");
        assert_eq!(shown(together, "1 - 1 / (1 + e^x)"), "exp(x) / (exp(x) + 1)");
        assert_eq!(shown(together, "1 / (1 + 1 / e^x)^2"), "exp(x)^2 / (exp(x) + 1)^2");
    }
}
