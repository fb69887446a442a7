//! The parts of a term that are functions of one inner variable, and so can be fitted.

use actkern_codegen::__private::{Function, Kind, Term};

use super::algebra::{split_coefficient, tidy};
use super::exact::{is_constant, x};
use super::interval::{Facts, Interval};
use super::plan::{Fitted, Form};

/// Whether it takes more than sums and products.
fn is_costly(term: &Term) -> bool {
    use Function::{Atan, Cos, Div, Erf, Erfc, Exp, Expm1, Ln, Log1p, Pow, Sin, Sqrt, Tanh};
    term.contains(&|term| match term.function() {
        Some(Pow) => {
            term.operands()[1].as_number().is_none_or(|power| power.fract() != 0.0 || power < 0.0)
        }
        function => matches!(
            function,
            Some(Div | Exp | Expm1 | Ln | Log1p | Sqrt | Sin | Cos | Atan | Tanh | Erf | Erfc)
        ),
    })
}

/// `term` as a function of `inner`, which becomes its first variable, if it depends on nothing else.
fn through(term: &Term, inner: &Term) -> Option<Term> {
    let placeholder = Term::variable(usize::MAX);
    let outer = term.replace(&|part| (part == inner).then(|| placeholder.clone()));
    let has_other =
        outer.contains(&|part| matches!(part.kind(), Kind::Variable(_)) && *part != placeholder);
    (!has_other && is_costly(&outer)).then(|| outer.replace(&|part| (*part == placeholder).then(x)))
}

/// Each subterm that is a costly function of one that `is_inner`. It is one call, or else as large as can be.
pub fn parts(term: &Term, is_inner: impl Fn(&Term) -> bool) -> Vec<Fitted> {
    let (subterms, mut found) = (term.subterms(), Vec::new());
    for inner in subterms.iter().filter(|inner| !is_constant(inner) && is_inner(inner)) {
        let mut larger: Vec<&Term> = Vec::new();
        for subterm in subterms
            .iter()
            .rev()
            .filter(|subterm| !subterm.function().is_some_and(Function::is_condition))
        {
            let is_within = larger.iter().any(|outer| outer.contains(&|part| part == subterm));
            let is_call = subterm.operands().len() == 1 && subterm.operands()[0] == *inner;
            let Some(function) = through(subterm, inner).filter(|_| !is_within || is_call) else {
                continue;
            };
            larger.push(subterm);
            found.push(Fitted {
                subterm: subterm.clone(),
                inner: inner.clone(),
                envelope: 1.0.into(),
                function,
                plan: None,
            });
        }
    }
    found
}

/// The part alone, and over each exponential that may make it vary slowly.
fn with_envelopes(part: Fitted) -> Vec<Fitted> {
    let envelope = |term: &Term| match term.function()? {
        Function::Exp if *term != part.function => Some(term.clone()),
        Function::Erf | Function::Erfc => {
            let (rate, rest) = split_coefficient(&term.operands()[0]);
            Some(tidy(&(rest.clone() * rest * (-rate * rate))).apply(Function::Exp))
        }
        _ => None,
    };
    let envelopes = Vec::from_iter(part.function.subterms().iter().filter_map(envelope).take(2));
    let over = |envelope: &Term| Fitted {
        envelope: envelope.substitute(std::slice::from_ref(&part.inner)),
        function: part.function.clone() / envelope,
        ..part.clone()
    };
    envelopes.iter().map(over).chain([part.clone()]).collect()
}

/// The term with one part approximated, for each part whose inner variable is bounded.
pub fn approximated(term: &Term, facts: &Facts) -> Vec<Form> {
    let arguments =
        Vec::from_iter(term.subterms().into_iter().filter(|call| call.operands().len() == 1));
    let is_inner = |inner: &Term| {
        let is_natural = *inner == x()
            || inner.is(Function::Exp)
            || arguments.iter().any(|call| call.operands()[0] == *inner);
        is_natural && facts.range(inner).is_finite()
    };
    let parts = parts(term, is_inner).into_iter().flat_map(with_envelopes);
    parts.map(|part| Form { term: term.clone(), fitted: vec![part] }).collect()
}

/// A function of `x` alone, approximated whole: in `x`, in its reciprocal, or in an exponential that decays.
pub fn wholes(term: &Term, range: Interval) -> Vec<Form> {
    let whole = |inner: Term, envelope: Term, inverse: Term| {
        let function = (term.clone() / &envelope).substitute(&[inverse]);
        Fitted { subterm: term.clone(), inner, envelope, function, plan: None }
    };
    let (one, mut found) = (Term::number(1.0), Vec::new());
    if range.is_finite() {
        found.extend(with_envelopes(whole(x(), one.clone(), x())));
    }
    if !range.contains(0.0) {
        found.push(whole(one.clone() / x(), one.clone(), one.clone() / x()));
    }
    let rate = |call: &Term| {
        let factor = [(Function::Exp, 1.0), (Function::Expm1, 1.0), (Function::Tanh, 2.0)]
            .into_iter()
            .find(|(function, _)| call.is(*function));
        Some(factor?.1 * tidy(&call.operands()[0].derivative()).as_number()?.abs())
    };
    let slowest = term.subterms().iter().filter_map(rate).reduce(f64::min);
    if let Some(rate) = slowest.filter(|_| range.0 >= 0.0 || range.1 <= 0.0) {
        let rate = rate.copysign(-range.0 - range.1);
        let (inner, inverse) =
            ((Term::number(rate) * x()).apply(Function::Exp), x().apply(Function::Ln) / rate);
        found.extend([one, x()].map(|envelope| whole(inner.clone(), envelope, inverse.clone())));
    }
    // An envelope that is the term itself would be computed through itself.
    found.retain(|part| {
        !part.envelope.contains(&|inner| inner == term)
            && !part.inner.contains(&|inner| inner == term)
    });
    found.into_iter().map(|part| Form { term: term.clone(), fitted: vec![part] }).collect()
}
