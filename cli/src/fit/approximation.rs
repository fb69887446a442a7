//! A function of one variable on an interval, as the cheapest ratio of polynomials that is close enough.

use std::cell::RefCell;
use std::collections::HashMap;
use std::f64::consts::LN_2;
use std::rc::Rc;

use actkern_codegen::__private::Term;

use super::exact::{Exact, bisect};
use super::interval::Interval;
use super::minimax::{Lawson, Pattern, Point, Rational, nodes, to_f32};

const NODES: u32 = 96;
const HIGHEST_DEGREE: usize = 10;
const HIGHEST_RATIONAL: usize = 6;
/// A division takes about as long as this many products.
const DIVISION: usize = 4;
/// What evaluating in f32 may add to the relative error.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64 / 2.0;

/// u^order (u - root).. above(v) / below(v), where v is u^2 or else u - centre.
pub struct Approximation {
    pub order: i32,
    pub roots: Vec<f32>,
    pub is_in_square: bool,
    pub centre: f32,
    pub above: Vec<f32>,
    /// Empty for a polynomial.
    pub below: Vec<f32>,
    pub interval: Interval,
    pub error: f64,
}

/// Many candidates ask for the same fits, of functions that they write differently.
#[derive(Default)]
pub struct Approximations {
    fitted: RefCell<HashMap<[u32; 6], Option<Rc<Approximation>>>>,
    exponentials: RefCell<HashMap<(u64, usize, bool), Vec<f32>>>,
}

impl Approximations {
    /// Within this relative error.
    pub fn of(
        &self,
        function: &Term,
        interval: Interval,
        tolerance: f64,
    ) -> Option<Rc<Approximation>> {
        let (exact, Interval(low, high)) = (Exact::new(function), interval);
        // An inner exponential comes as near to 0 as makes no difference.
        let [low, high] =
            [low, high].map(|end| if end.abs() < 1e-5 * (high - low) { 0.0 } else { end });
        let interval =
            Some(Interval(low, high)).filter(|interval| interval.is_finite() && low < high)?;
        let [a, b, c] = [0.11, 0.47, 0.93].map(|place| exact.of(low + place * (high - low)));
        let key = [low, high, tolerance, a, b, c].map(|value| (value as f32).to_bits());
        let fit = || approximate(&|u| exact.of(u), interval, tolerance).map(Rc::new);
        self.fitted.borrow_mut().entry(key).or_insert_with(fit).clone()
    }

    /// e^(rate t) for |rate t| <= ln 2 / 2. With `is_less_one`, (e^t - 1 - t) / t^2.
    pub fn exponential(&self, rate: f64, degree: usize, is_less_one: bool) -> Vec<f32> {
        let fit = || {
            let point = |t: f64| {
                let value = if is_less_one { t.exp_m1() } else { (rate * t).exp() };
                Point { x: t, value, weight: 1.0 / value }
            };
            let reach = LN_2 / 2.0 / rate.abs();
            let points = Vec::from_iter(nodes(Interval(-reach, reach), NODES).map(point));
            let mut above = if is_less_one { vec![Some(0.0), Some(1.0)] } else { vec![Some(1.0)] };
            above.resize(degree + 1, None);
            let found =
                Lawson::new(&points, Pattern { above, below: vec![Some(1.0)] }).rounded(60, to_f32);
            narrow(&found.unwrap_or_default().above)
                .into_iter()
                .skip(2 * usize::from(is_less_one))
                .collect()
        };
        self.exponentials
            .borrow_mut()
            .entry((rate.to_bits(), degree, is_less_one))
            .or_insert_with(fit)
            .clone()
    }
}

fn narrow(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

fn approximate(
    function: &dyn Fn(f64) -> f64,
    interval: Interval,
    tolerance: f64,
) -> Option<Approximation> {
    let Interval(low, high) = interval;
    let far = if high > -low { high } else { low };
    // Its zeros become factors, so that the relative error stays small near them.
    let slope = || (function(2e-12 * far) / function(1e-12 * far)).log2();
    let slope = if interval.contains(0.0) { slope() } else { 0.0 };
    let order = Some(slope.round())
        .filter(|order| (slope - order).abs() < 1e-3 && order.abs() <= 6.0)? as i32;
    let reduced = |u: f64| function(u) / u.powi(order);
    let places = Vec::from_iter(nodes(interval, NODES));
    let crossings = places.windows(2).filter(|pair| reduced(pair[0]) * reduced(pair[1]) < 0.0);
    let roots = Vec::from_iter(crossings.take(3).map(|pair| bisect(reduced, pair[0], pair[1])));
    let smooth = |u: f64| roots.iter().fold(reduced(u), |value, root| value / (u - root));
    let values = Vec::from_iter(places.iter().map(|&u| smooth(u)));
    let Interval(least, most) = Interval::around(values.iter().map(|value| value.abs()));
    if roots.len() > 2 || values.iter().any(|value| !value.is_finite()) || most >= 1e6 * least {
        return None;
    }

    let is_even = [0.3, 0.8]
        .iter()
        .all(|place| (smooth(place * far) / smooth(-place * far) - 1.0).abs() < 1e-10);
    let centre = low.midpoint(high) as f32;
    let variables = [(true, 0.0), (false, 0.0), (false, centre)].into_iter();
    let mut variables =
        variables.filter(
            |&(is_in_square, centre)| {
                if is_in_square { is_even } else { centre == 0.0 || !is_even }
            },
        );
    variables.find_map(|(is_in_square, centre)| {
        let variable = |u: f64| if is_in_square { u * u } else { u - f64::from(centre) };
        let point =
            |(&u, &value): (&f64, &f64)| Point { x: variable(u), value, weight: 1.0 / value };
        let points = Vec::from_iter(places.iter().zip(&values).map(point));
        let found = cheapest(&points, tolerance)?;
        let below = if found.below.len() > 1 { narrow(&found.below) } else { Vec::new() };
        let (error, roots) = (found.error(&points), narrow(&roots));
        Some(Approximation {
            order,
            roots,
            is_in_square,
            centre,
            above: narrow(&found.above),
            below,
            interval,
            error,
        })
    })
}

fn cheapest(points: &[Point], tolerance: f64) -> Option<Rational> {
    let start = |(above, below): (usize, usize)| {
        let mut pattern = Pattern { above: vec![None; above + 1], below: vec![None; below + 1] };
        pattern.below[0] = Some(1.0);
        Lawson::new(points, pattern)
    };
    let error = |degrees, rounds| {
        start(degrees).improve(rounds).map_or(f64::INFINITY, |found| found.error(points))
    };
    let polynomials = (0..=HIGHEST_DEGREE).map(|degree| (degree, 0));
    let rationals = (1..=HIGHEST_RATIONAL)
        .flat_map(|below| [below - 1, below, below + 1].map(|above| (above, below)));
    let mut degrees = Vec::from_iter(polynomials.chain(rationals));
    degrees.sort_by_key(|&(above, below)| above + below + DIVISION * below.min(1));
    // A single round is within a small factor of the best, and much quicker.
    let promising = degrees.into_iter().filter(|&degrees| error(degrees, 1) <= 4.0 * tolerance);
    promising.take(6).find_map(|degrees| {
        let found = start(degrees).rounded(18, to_f32)?;
        // Rounding the leading coefficient costs up to half an ULP, whatever the degree.
        let allowed = tolerance + f64::from(f32::EPSILON) / 8.0;
        (found.error(points) <= allowed && error_in_f32(&found, points) <= allowed + ROUNDING)
            .then_some(found)
    })
}

fn error_in_f32(rational: &Rational, points: &[Point]) -> f64 {
    let error = |point: &Point| {
        let horner = |side: &[f64]| {
            side.iter().rev().fold(0.0, |sum, next| to_f32(sum * to_f32(point.x) + next))
        };
        ((horner(&rational.above) / horner(&rational.below) - point.value) * point.weight).abs()
    };
    points.iter().map(error).fold(0.0, f64::max)
}
