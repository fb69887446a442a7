//! What samples show of a function: its domain, poles, roots, kinks, symmetry and asymptotes.

use actkern_codegen::__private::{Function, Term};
use anyhow::{Result, bail, ensure};

use super::algebra::tidy;
use super::exact::{Exact, bisect, is_constant, x};
use super::interval::Interval;
use super::plan::Symmetry;
use super::sample::inputs;

/// Of a function that oscillates, only the zeros nearest to 0 are looked at.
const MOST_ZEROS: usize = 8;

fn grid(domain: Interval) -> Vec<f64> {
    let mut xs =
        Vec::from_iter(inputs(2, &[], domain).into_iter().filter(|x| x.is_finite()).map(f64::from));
    xs.sort_by(f64::total_cmp);
    xs
}

/// The interval within `limits` where a function of `x` is defined.
pub fn domain(term: &Term, limits: Interval) -> Result<Interval> {
    let (exact, xs) = (Exact::new(term), grid(limits));
    let is_defined = |x: &f64| !exact.of(*x).is_nan();
    let (Some(first), Some(last)) =
        (xs.iter().position(is_defined), xs.iter().rposition(is_defined))
    else {
        bail!("it is undefined for every x");
    };
    // The outermost f32 between these at which it is defined.
    let edge = |inside: f64, outside: f64| {
        let edge = bisect(|x| if is_defined(&x) { -1.0 } else { 1.0 }, inside, outside) as f32;
        let inward = if inside < outside { edge.next_down() } else { edge.next_up() };
        f64::from(if is_defined(&edge.into()) { edge } else { inward })
    };
    if let Some(hole) = (first..last).find(|&at| !is_defined(&xs[at])) {
        let end = (hole..=last).find(|&at| is_defined(&xs[at])).unwrap_or(last);
        let (from, to) = (edge(xs[hole - 1], xs[hole]) as f32, edge(xs[end], xs[end - 1]) as f32);
        bail!(
            "its domain has a hole: it is undefined between x = {from} and {to}, and defined on both sides; \
             give it a value there with a condition, or keep one side with `rules.domain`"
        );
    }
    let low = if first == 0 { limits.0 } else { edge(xs[first], xs[first - 1]) };
    Ok(Interval(low, xs.get(last + 1).map_or(limits.1, |&outside| edge(xs[last], outside))))
}

/// Where a function of `x` changes sign.
pub fn zeros(term: &Term, domain: Interval) -> Vec<f64> {
    let (exact, mut xs) = (Exact::new(term), grid(domain));
    xs.retain(|x| x.abs() < 1e6 && (x.abs() > 1e-9 || *x == 0.0));
    let values =
        Vec::from_iter(xs.iter().map(|&x| (x, exact.of(x))).filter(|(_, value)| *value != 0.0));
    let mut crossings = Vec::from_iter(
        values.windows(2).filter(|pair| pair[0].1.signum() * pair[1].1.signum() < 0.0),
    );
    crossings.sort_by(|a, b| a[0].0.abs().total_cmp(&b[0].0.abs()));
    let zero = |pair: &&[(f64, f64)]| {
        if pair[0].0 * pair[1].0 < 0.0 && exact.of(0.0) == 0.0 {
            0.0
        } else {
            bisect(|x| exact.of(x), pair[0].0, pair[1].0)
        }
    };
    crossings.iter().take(MOST_ZEROS).map(zero).collect()
}

/// Where one of its choices changes.
pub fn kinks(term: &Term, domain: Interval) -> Vec<f64> {
    let difference = |term: &Term| match (term.function()?, term.operands()) {
        (Function::Abs, [a]) => Some(a.clone()),
        (
            Function::Less | Function::AtMost | Function::Equal | Function::Min | Function::Max,
            [a, b],
        ) => Some(a.clone() - b),
        _ => None,
    };
    term.subterms()
        .iter()
        .filter_map(difference)
        .flat_map(|difference| zeros(&difference, domain))
        .collect()
}

/// Refuses a function that is unbounded near a point inside its domain.
pub fn check_has_no_pole(term: &Term, domain: Interval) -> Result<()> {
    let divisor = |term: &Term| match (term.function()?, term.operands()) {
        // A divisor may touch 0 without changing sign, and then its slope does.
        (Function::Div, [_, divisor]) => {
            Some([divisor.subterms(), vec![divisor.derivative()]].concat())
        }
        (Function::Pow, [base, exponent]) if exponent.as_number()? < 0.0 => Some(base.subterms()),
        _ => None,
    };
    let (exact, suspects) =
        (Exact::new(term), Vec::from_iter(term.subterms().iter().filter_map(divisor).flatten()));
    for place in
        suspects.iter().filter(|part| !is_constant(part)).flat_map(|part| zeros(part, domain))
    {
        let size = |offset: f64| exact.of(place + offset * place.abs().max(1.0)).abs();
        let grows = |side: f64| {
            let [nearest, near, far] = [1e-12, 1e-9, 1e-6].map(|offset| size(side * offset));
            // Away from 0, a divisor's rounding may hide the last step, which no f32 can take either.
            nearest > 10.0 * near && near > 10.0 * far || place.abs() > 0.01 && near > 1e3 * far
        };
        ensure!(
            !grows(1.0) && !grows(-1.0),
            "it has a pole at x = {}, where no budget can hold; keep x to one side of that with `rules.domain`, \
             or clamp the divisor",
            place as f32
        );
    }
    Ok(())
}

/// How f(-x) follows from f(x), and the side on which to compute it: the one where it is smaller.
pub fn symmetry(term: &Term) -> Option<(Symmetry, Interval)> {
    let exact = Exact::new(term);
    let pairs =
        [0.013, 0.31, 0.9, 1.7, 3.1, 7.3, 19.0, 310.0].map(|x| (x, exact.of(x), exact.of(-x)));
    let constant = |of: fn(f64, f64, f64) -> f64| {
        let found = pairs
            .map(|(x, right, left)| (of(x, right, left), (right.abs() + left.abs()) / x.min(1.0)));
        let value = f64::from((found[2].0 as f32 + 64.0) - 64.0);
        let value = if (value - found[2].0).abs() < 1e-10 { value } else { found[2].0 };
        found.iter().all(|(other, size)| (other - value).abs() <= 1e-10 * size).then_some(value)
    };
    let symmetry = (constant(|x, right, left| (right - left) / x).map(Symmetry::Difference))
        .or_else(|| constant(|_, right, left| right + left).map(Symmetry::Sum))?;
    let (_, right, left) = pairs[6];
    let side = if left.abs() < 0.99 * right.abs() {
        Interval(f64::NEG_INFINITY, 0.0)
    } else {
        Interval(0.0, f64::INFINITY)
    };
    Some((symmetry, side))
}

/// A simple function that it may approach toward this infinity.
pub fn asymptote(term: &Term, end: f64) -> Option<Term> {
    let limit = |term: Term| Some(Exact::new(&term).of(end)).filter(|limit| !limit.is_nan());
    let power = |power: f64| Term::call(Function::Pow, [x(), power.into()]);
    let growths = [1.0, 2.0, 3.0, -1.0, -2.0]
        .map(power)
        .into_iter()
        .chain([x().apply(Function::Abs).apply(Function::Ln)]);
    let value = limit(term.clone())?;
    let mut growths = growths.filter(|_| value == 0.0 || value.is_infinite());
    let scaled = growths.find_map(|growth| {
        let factor = limit(term.clone() / &growth).filter(|factor| factor.is_normal())?;
        let leading = Term::number(factor) * growth;
        let offset = limit(term.clone() - &leading).filter(|offset| offset.is_finite());
        Some(tidy(&(leading + offset.unwrap_or(0.0))))
    });
    Some(scaled.unwrap_or(value.into()))
}
