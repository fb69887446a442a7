//! A term in multiple precision, which is the check on its evaluation in f64.

use actkern_codegen::__private::{Function, Kind, Names, Term};
use anyhow::{Result, ensure};
use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

use super::exact::Exact;
use super::interval::Interval;

type Big = FBig<HalfEven>;

/// Enough for 1 + x^3 at the least f32.
const BITS: usize = 640;

/// Refuses a term whose f64 value is off on a sample. `others` are the variables after `x`.
pub fn check(term: &Term, domain: Interval, others: &[f64], names: &Names<'_>) -> Result<usize> {
    let (exact, mut checked) = (Exact::new(term), 0);
    let sizes =
        (-120..=120).step_by(12).map(f64::from).chain((-20..=32).map(|step| f64::from(step) / 4.0));
    let inputs = sizes.map(|power| f64::from((1.1 * power.exp2()) as f32)).flat_map(|x| [x, -x]);
    for x in inputs.filter(|&x| domain.contains(x)) {
        let Some(wanted) = value(term, &[&[x], others].concat()) else { continue };
        let (found, wanted) = (exact.at(x, others), wanted.to_f64().value());
        // Rounding an inner value to f64 moves the result as a tiny change of the input would.
        let change = (exact.at(f64::from((x as f32).next_up()), others) - found).abs();
        let is_close = (found - wanted).abs() <= 1e-9 * wanted.abs() + 1e-3 * change + 1e-50;
        ensure!(
            is_close || found as f32 == wanted as f32 && (found as f32).is_infinite(),
            "`{}` cancels too badly to be evaluated: at x = {x:e} it is {wanted:e}, but {found:e} in f64; \
             write it in another way",
            names.show(term)
        );
        checked += 1;
    }
    Ok(checked)
}

fn big(value: f64) -> Option<Big> {
    Some(Big::try_from(value).ok().filter(|_| value.is_finite())?.with_precision(BITS).value())
}

/// `None` where it is undefined, and where an exponential or an angle is beyond all reason.
fn value(term: &Term, variables: &[f64]) -> Option<Big> {
    let function = match term.kind() {
        Kind::Number(bits) => return big(f64::from_bits(bits)),
        Kind::Pi => return Some(Big::pi(BITS)),
        Kind::Variable(position) => return big(variables[position]),
        Kind::Call(function) => function,
    };
    let operand = |at: usize| value(&term.operands()[at], variables);
    let (a, zero, one) = (operand(0)?, big(0.0)?, big(1.0)?);
    let truth = |holds: bool| big(holds.into());
    match function {
        Function::Add => Some(a + operand(1)?),
        Function::Sub => Some(a - operand(1)?),
        Function::Mul | Function::And => Some(a * operand(1)?),
        Function::Div => Some(a / operand(1).filter(|b| *b != zero)?),
        Function::Neg => Some(-a),
        Function::Less => truth(a < operand(1)?),
        Function::AtMost => truth(a <= operand(1)?),
        Function::Equal => truth(a == operand(1)?),
        Function::Not => Some(one - a),
        Function::Select => operand(if a == one { 1 } else { 2 }),
        Function::Min => Some(a.min(operand(1)?)),
        Function::Max | Function::Or => Some(a.max(operand(1)?)),
        Function::Abs => Some(a.clone().max(-a)),
        Function::Floor => Some(a.floor().with_precision(BITS).value()),
        Function::Single => {
            Some(a.to_f32().value()).filter(|a| a.is_normal()).map_or(Some(a), |a| big(a.into()))
        }
        Function::Pow => power(a, operand(1)?),
        Function::Exp => exp(a),
        Function::Expm1 => Some(exp(a)? - one),
        Function::Ln => (a > zero).then(|| a.ln()),
        Function::Log1p => Some(a + one).filter(|sum| *sum > zero).map(|sum| sum.ln()),
        Function::Sqrt => (a >= zero).then(|| a.sqrt()),
        Function::Sin => angle(a).map(|a| a.sin()),
        Function::Cos => angle(a).map(|a| a.cos()),
        Function::Atan => Some(a.atan()),
        Function::Tanh => Some(one.clone() - big(2.0)? / (exp(a.clone() + a)? + one)),
        Function::Erf => erf(a),
        Function::Erfc => Some(one - erf(a)?),
        Function::RowSum | Function::RowMax | Function::RowCols => None,
    }
}

fn angle(a: Big) -> Option<Big> {
    // Further out, f64 rounds away some of the phase, but far less than one step of an f32 input does.
    (a.to_f64().value().abs() < 1e6).then_some(a)
}

fn exp(a: Big) -> Option<Big> {
    // Beyond this, a sum with 1 has lost the digits that a later difference would need.
    (a.to_f64().value().abs() < 300.0).then(|| a.exp())
}

fn power(base: Big, exponent: Big) -> Option<Big> {
    let (whole, zero) = (exponent.to_f64().value(), big(0.0)?);
    if whole.fract() == 0.0 && (0.0..=16.0).contains(&whole) {
        return Some((0..whole as u32).fold(big(1.0)?, |product, _| product * &base));
    }
    exp(exponent * Some(base).filter(|base| *base > zero)?.ln())
}

/// By the series 2 / sqrt(pi) e^(-a^2) (a + 2 a^3 / 3 + 4 a^5 / 15 + ...), whose terms have one sign.
fn erf(a: Big) -> Option<Big> {
    let square = a.clone() * &a;
    let factor = exp(-square.clone())? * big(2.0)? / Big::pi(BITS).sqrt();
    let (mut sum, mut term) = (a.clone(), a);
    for k in 1.. {
        term = term * &square / big(f64::from(k) + 0.5)?;
        let next = sum.clone() + &term;
        if next == sum {
            break;
        }
        sum = next;
    }
    Some(factor * sum)
}

#[cfg(test)]
mod tests {
    use actkern_codegen::__private::read_alone;

    use super::*;

    #[test]
    fn f64_agrees_on_definitions_that_cancel_or_overflow() {
        for text in [
            "ln(1 + e^x) - ln(2)",
            "x - ln(1 + e^x)",
            "ln(cosh(x))",
            "sinh(x) - x",
            "e^x - 1 - x - x^2 / 2",
            "0.5 * x * (1 + erf(x / sqrt(2)))",
            "0.5 * x * (1 + tanh(0.8 * (x + 0.044715 * x^3)))",
            "(x + sqrt(x^2 + 4)) / 2",
            "(sqrt(x^2 + 1) - 1) / 2 + x",
            "x * (atan(x) + pi / 2)",
            "(1 - cos(x)) / x",
            "x - sin(x)",
            "sin(pi * x) / (pi * x)",
            "sin(0.7 * x)",
            "tanh(x + 1) - tanh(x - 1)",
            "derivative(x * tanh(ln(1 + e^x)))",
            "derivative(derivative(tanh(x)))",
            "|x|^2.5 - asinh(x)",
        ] {
            let term = read_alone(text, &["x"]).unwrap();
            assert!(
                check(&term, Interval::ALL, &[], &Names(&["x".to_owned()])).unwrap() > 60,
                "{text}"
            );
        }
    }

    #[test]
    fn limits_and_guarded_conditions_have_values() {
        let at = |text, x| Exact::new(&read_alone(text, &["x"]).unwrap()).of(x);
        assert_eq!(at("x / (1 + e^-x)", f64::NEG_INFINITY), 0.0);
        assert_eq!(at("1 / ln(e + |x|)", f64::INFINITY), 0.0);
        assert_eq!(at("sin(x) / x", 0.0), 1.0);
        assert_eq!(at("x > 0 and ln(x) < 1 ? x : 0", -1.0), 0.0);
        assert!(at("sin(x)", f64::INFINITY).is_nan());
    }

    #[test]
    fn a_cancellation_beyond_f64_is_refused() {
        let term =
            read_alone("ln(1 + 1e-3 * x^2) - ln(1 + 1.000000000001e-3 * x^2)", &["x"]).unwrap();
        let error = check(&term, Interval::ALL, &[], &Names(&["x".to_owned()])).unwrap_err();
        assert!(error.to_string().contains("cancels too badly"));
    }
}
