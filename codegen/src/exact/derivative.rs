//! Differentiation with respect to `x`.

use super::term::{Function, Kind, Term};

/// The slope of `min`, `max` and `abs` where their branches meet.
#[derive(Clone, Copy)]
enum Tie {
    /// 0 for `abs` and against a constant, as in PyTorch.
    Flat,
    /// That of the branch which holds just below `x`.
    FromBelow,
}

impl Term {
    /// The term has no fold.
    pub fn derivative(&self) -> Self {
        // Several kinks may cancel, as in max(x, 0) + min(x, 0), so all must take the same side.
        let kinks = Vec::from_iter(self.subterms().into_iter().filter(Self::is_kink));
        let is_lone = match &kinks[..] {
            [inner, outer] => inner.bounded().is_some() && outer.bounded() == Some(inner),
            kinks => kinks.len() < 2,
        };
        self.slope(if is_lone { Tie::Flat } else { Tie::FromBelow })
    }

    fn is_kink(&self) -> bool {
        matches!(self.function(), Some(Function::Min | Function::Max | Function::Abs))
            && self.has_x()
    }

    /// What a kink compares with a constant.
    fn bounded(&self) -> Option<&Self> {
        let [a, b] = self.operands() else { return None };
        if a.has_x() { Some(a).filter(|_| !b.has_x()) } else { Some(b) }
    }

    fn slope(&self, tie: Tie) -> Self {
        let Some(function) = self.function() else {
            return f64::from(self.kind() == Kind::Variable(0)).into();
        };
        let [a, b, c] = [0, 1, 2].map(|at| self.operands().get(at).map_or(0.0.into(), Self::clone));
        let [da, db] = [&a, &b].map(|operand| operand.slope(tie));
        let (zero, one) = (|| Self::number(0.0), || Self::number(1.0));
        let square = |term: &Self| Self::call(Function::Pow, [term.clone(), 2.0.into()]);
        let gaussian = || {
            Self::number(2.0) / Self::pi().apply(Function::Sqrt)
                * (-square(&a)).apply(Function::Exp)
        };
        let slope = match (function, tie) {
            (Function::Add, _) => return da + db,
            (Function::Sub, _) => return da - db,
            (Function::Mul, _) => return da * &b + a * db,
            (Function::Div, _) => return da / &b - a * db / square(&b),
            (Function::Select, _) => return Self::call(function, [a, db, c.slope(tie)]),
            (Function::Max, Tie::FromBelow) => return max_from_below(&a, &b, da, db),
            (Function::Min, Tie::FromBelow) => return -max_from_below(&b, &a, -da, -db),
            (Function::Abs, Tie::FromBelow) => {
                return max_from_below(&a, &zero(), da.clone(), -da);
            }
            (Function::Max, _) if da == zero() => return if_less(&a, &b, db, da),
            (Function::Max, _) => return if_less(&b, &a, da, db),
            (Function::Min, _) if da == zero() => return if_less(&b, &a, db, da),
            (Function::Min, _) => return if_less(&a, &b, da, db),
            (Function::Abs, _) => if_less(&a, &zero(), -one(), if_less(&zero(), &a, one(), zero())),
            (Function::Pow, _) if db != zero() => {
                return self.clone() * (db * a.apply(Function::Ln) + b * da / a);
            }
            (Function::Pow, _) => {
                let slope = b.clone() * Self::call(function, [a, b - 1.0]);
                return da.in_each_branch(&|da| slope.clone() * da);
            }
            (Function::Sqrt, _) => return da.in_each_branch(&|da| da * 0.5 / self),
            (Function::Neg, _) => -one(),
            (Function::Single, _) => one(),
            (Function::Exp | Function::Expm1, _) => a.apply(Function::Exp),
            (Function::Ln, _) => return da / a,
            (Function::Log1p, _) => return da / (one() + a),
            (Function::Sin, _) => a.apply(Function::Cos),
            (Function::Cos, _) => -a.apply(Function::Sin),
            (Function::Atan, _) => return da / (one() + square(&a)),
            (Function::Tanh, _) => one() - square(self),
            (Function::Erf, _) => gaussian(),
            (Function::Erfc, _) => -gaussian(),
            _ => zero(),
        };
        slope * da
    }

    /// A flat branch thus stays flat under a root, whose own slope at 0 is infinite.
    fn in_each_branch(&self, chain: &impl Fn(Self) -> Self) -> Self {
        match self.operands() {
            [condition, then, otherwise] => {
                let [then, otherwise] = [then, otherwise].map(|side| side.in_each_branch(chain));
                Self::call(Function::Select, [condition.clone(), then, otherwise])
            }
            _ => chain(self.clone()),
        }
    }
}

fn if_less(low: &Term, high: &Term, then: Term, otherwise: Term) -> Term {
    let condition = Term::call(Function::Less, [low.clone(), high.clone()]);
    Term::call(Function::Select, [condition, then, otherwise])
}

/// `da` where `a` is above `b`, and `db` where it is below. Just before a tie, the greater has the lesser slope.
fn max_from_below(a: &Term, b: &Term, da: Term, db: Term) -> Term {
    match (da.as_number(), db.as_number()) {
        (Some(first), Some(second)) if first > second => if_less(b, a, da, db),
        (Some(_), Some(_)) => if_less(a, b, db, da),
        _ => {
            let at_tie = Term::call(Function::Min, [da.clone(), db.clone()]);
            if_less(b, a, da, if_less(a, b, db, at_tie))
        }
    }
}
