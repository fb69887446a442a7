//! Identities that remove cancellation and overflow from any subterm.

use actkern_codegen::__private::{Function, Kind, Term, read_alone};
use anyhow::Result;

use super::algebra::{collect, tidy, together};
use super::exact::is_constant;
use super::interval::Facts;

/// Each holds wherever its left side is defined. Those that only move a constant pay once like terms cancel.
const IDENTITIES: [(&str, &str); 39] = [
    ("exp(a)", "1 / exp(-a)"),
    ("exp(a)", "expm1(a) + 1"),
    ("exp(a)", "(a < 0 ? exp(-|a|) : 1) / (a < 0 ? 1 : exp(-|a|))"),
    ("exp(a) * exp(b)", "exp(a + b)"),
    ("exp(a) / exp(b)", "exp(a - b)"),
    ("exp(a + b)", "exp(a) * exp(b)"),
    ("exp(a - b)", "exp(a) * exp(-b)"),
    ("exp(a * (b + c))", "exp(a * b) * exp(a * c)"),
    ("exp(a * (b - c))", "exp(a * b) * exp(-a * c)"),
    ("exp(ln(a))", "a"),
    ("exp(log1p(a))", "1 + a"),
    ("exp(-log1p(a))", "1 / (1 + a)"),
    ("ln(exp(a))", "a"),
    ("ln(a)", "log1p(a - 1)"),
    ("ln(a / b)", "ln(a) - ln(b)"),
    ("ln(a * b)", "ln(a) + ln(b)"),
    ("ln(exp(a) + b)", "a + log1p(b * exp(-a))"),
    ("log1p(a)", "ln(a) + log1p(1 / a)"),
    ("log1p(exp(a))", "max(a, 0) + log1p(exp(-|a|))"),
    ("tanh(a)", "1 - 2 / (1 + exp(2 * a))"),
    ("tanh(a)", "2 / (1 + exp(-2 * a)) - 1"),
    ("tanh(ln(a))", "(a^2 - 1) / (a^2 + 1)"),
    ("tanh(log1p(a))", "a * (a + 2) / (a * (a + 2) + 2)"),
    ("erf(a)", "1 - erfc(a)"),
    ("erf(a)", "erfc(-a) - 1"),
    ("erfc(a)", "2 - erfc(-a)"),
    ("cos(a)", "1 - 2 * sin(a / 2)^2"),
    ("cos(a)", "2 * cos(a / 2)^2 - 1"),
    ("sin(a)", "2 * sin(a / 2 + pi / 4)^2 - 1"),
    ("sin(a)", "1 - 2 * sin(a / 2 - pi / 4)^2"),
    ("sin(a) * cos(a)", "sin(2 * a) / 2"),
    ("atan(a)", "(a < 0 ? -pi / 2 : pi / 2) - atan(1 / a)"),
    ("sqrt(a)", "1 + (a - 1) / (sqrt(a) + 1)"),
    ("sqrt(a) + b", "2 * max(b, 0) + (a - b^2) / (sqrt(a) + |b|)"),
    ("sqrt(a) - b", "2 * max(-b, 0) + (a - b^2) / (sqrt(a) + |b|)"),
    ("b - sqrt(a)", "2 * min(b, 0) - (a - b^2) / (sqrt(a) + |b|)"),
    ("sqrt(a) - sqrt(b)", "(a - b) / (sqrt(a) + sqrt(b))"),
    ("exp(a) - exp(b)", "exp(b) * expm1(a - b)"),
    ("log1p(a) - log1p(b)", "log1p((a - b) / (1 + b))"),
];

/// Larger terms would never be the quickest.
const LARGEST: usize = 300;

pub struct Rules(Vec<[Term; 2]>);

impl Rules {
    pub fn new() -> Result<Self> {
        let read = |(from, to)| {
            Ok([read_alone(from, &["a", "b", "c"])?, read_alone(to, &["a", "b", "c"])?])
        };
        IDENTITIES.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    /// The terms that one identity makes of `term`, each in its normal forms.
    pub fn neighbours(&self, term: &Term, facts: &Facts) -> Vec<Term> {
        let mut found = vec![decaying(term, facts)];
        for subterm in term.subterms().iter().filter(|subterm| !is_constant(subterm)) {
            for [from, to] in &self.0 {
                let mut values = [None, None, None];
                if matches(from, subterm, &mut values) {
                    let new = to.substitute(&values.map(|value| value.unwrap_or(0.0.into())));
                    for new in [collect_inside(&new), new] {
                        found.push(term.replace(&|old| (old == subterm).then(|| new.clone())));
                    }
                }
            }
        }
        found.dedup();
        found
            .iter()
            .filter(|term| term.size() <= LARGEST)
            .flat_map(|term| normal_forms(term, facts))
            .collect()
    }
}

pub fn normal_forms(term: &Term, facts: &Facts) -> Vec<Term> {
    let term = tidy(&facts.simplify(&tidy(term)));
    let others = [collect, together].into_iter().filter(|_| term.size() <= LARGEST);
    let others = Vec::from_iter(others.map(|normal| tidy(&normal(&term))));
    [term].into_iter().chain(others.into_iter().filter(|term| term.size() <= LARGEST)).collect()
}

/// With like terms collected in each sum that is a part of it, and no product multiplied out.
fn collect_inside(term: &Term) -> Term {
    let is_sum = |term: &Term| term.is(Function::Add) || term.is(Function::Sub);
    term.map(|operand| match operand.function() {
        Some(_) if is_sum(operand) => collect(&tidy(operand)),
        _ => collect_inside(operand),
    })
}

/// With each exponential that only grows written through one that only decays.
fn decaying(term: &Term, facts: &Facts) -> Term {
    term.replace(&|term| {
        let grows = term.is(Function::Exp) && facts.range(&term.operands()[0]).0 >= 0.0;
        grows.then(|| Term::number(1.0) / (-term.operands()[0].clone()).apply(Function::Exp))
    })
}

fn matches(pattern: &Term, term: &Term, values: &mut [Option<Term>; 3]) -> bool {
    if let Kind::Variable(position) = pattern.kind() {
        return values[position].get_or_insert_with(|| term.clone()) == term;
    }
    if pattern.kind() != term.kind() {
        return false;
    }
    let (before, wanted, found) = (values.clone(), pattern.operands(), term.operands());
    if wanted.iter().zip(found).all(|(pattern, term)| matches(pattern, term, values)) {
        return true;
    }
    *values = before;
    let commutes = pattern.is(Function::Add) || pattern.is(Function::Mul);
    commutes
        && wanted
            .iter()
            .zip(found.iter().rev())
            .all(|(pattern, term)| matches(pattern, term, values))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::exact::Exact;

    #[test]
    fn every_identity_holds() {
        for ([from, to], written) in Rules::new().unwrap().0.iter().zip(IDENTITIES) {
            let mut tried = 0;
            for (a, b) in [(0.7, 0.3), (2.5, 1.25), (-0.4, 3.0), (1.5, -0.6)] {
                let [left, right] = [from, to].map(|side| Exact::new(side).at(a, &[b, 0.2]));
                if left.is_finite() && right.is_finite() {
                    assert!((left - right).abs() < 1e-12, "{written:?} at {a}, {b}");
                    tried += 1;
                }
            }
            assert!(tried >= 2, "{written:?}");
        }
    }
}
