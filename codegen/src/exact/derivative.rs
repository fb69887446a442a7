//! Differentiation with respect to `x`.

use super::term::{Function, Kind, Term};

impl Term {
    /// At a kink it is 0 if either side is flat, as in PyTorch. The term has no fold.
    pub fn derivative(&self) -> Self {
        let Some(function) = self.function() else {
            return f64::from(self.kind() == Kind::Variable(0)).into();
        };
        let [a, b, c] = [0, 1, 2].map(|at| self.operands().get(at).map_or(0.0.into(), Self::clone));
        let [da, db] = [&a, &b].map(Self::derivative);
        let (zero, one) = (|| Self::number(0.0), || Self::number(1.0));
        let square = |term: &Self| Self::call(Function::Pow, [term.clone(), 2.0.into()]);
        let if_less = |low: &Self, high: &Self, then: Self, otherwise: Self| {
            let condition = Self::call(Function::Less, [low.clone(), high.clone()]);
            Self::call(Function::Select, [condition, then, otherwise])
        };
        let gaussian = || {
            Self::number(2.0) / Self::pi().apply(Function::Sqrt)
                * (-square(&a)).apply(Function::Exp)
        };
        let slope = match function {
            Function::Add => return da + db,
            Function::Sub => return da - db,
            Function::Mul => return da * &b + a * db,
            Function::Div => return da / &b - a * db / square(&b),
            Function::Select => return Self::call(function, [a, db, c.derivative()]),
            Function::Max if da == zero() => return if_less(&a, &b, db, da),
            Function::Max => return if_less(&b, &a, da, db),
            Function::Min if da == zero() => return if_less(&b, &a, db, da),
            Function::Min => return if_less(&a, &b, da, db),
            Function::Pow if db != zero() => {
                return self.clone() * (db * a.apply(Function::Ln) + b * da / a);
            }
            Function::Pow => b.clone() * Self::call(function, [a, b - 1.0]),
            Function::Neg => -one(),
            Function::Single => one(),
            Function::Abs => if_less(&a, &zero(), -one(), if_less(&zero(), &a, one(), zero())),
            Function::Exp | Function::Expm1 => a.apply(Function::Exp),
            Function::Ln => return da / a,
            Function::Log1p => return da / (one() + a),
            Function::Sqrt => return da * 0.5 / self,
            Function::Sin => a.apply(Function::Cos),
            Function::Cos => -a.apply(Function::Sin),
            Function::Atan => return da / (one() + square(&a)),
            Function::Tanh => one() - square(self),
            Function::Erf => gaussian(),
            Function::Erfc => -gaussian(),
            _ => zero(),
        };
        slope * da
    }
}
