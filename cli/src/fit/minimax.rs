//! The polynomial or rational function with the least weighted error, by Lawson's reweighted least squares.

use std::f64::consts::PI;

use nalgebra::{DMatrix, DVector};

use super::interval::Interval;

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub value: f64,
    /// What an error there is multiplied by.
    pub weight: f64,
}

/// Coefficients, lowest first. A polynomial's denominator is 1.
#[derive(Clone, Debug, Default)]
pub struct Rational {
    pub above: Vec<f64>,
    pub below: Vec<f64>,
}

/// The coefficients of each side that are given, and `None` for those to be found.
#[derive(Clone)]
pub struct Pattern {
    pub above: Vec<Option<f64>>,
    pub below: Vec<Option<f64>>,
}

/// Chebyshev's points. They miss the ends and the middle, where 0/0 is common.
pub fn nodes(Interval(low, high): Interval, count: u32) -> impl Iterator<Item = f64> {
    let place = move |at: u32| (1.0 - (PI * (f64::from(at) + 0.5) / f64::from(count)).cos()) / 2.0;
    (0..count).map(move |at| low + (high - low) * place(at))
}

fn horner(coefficients: &[f64], x: f64) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

impl Rational {
    fn error_at(&self, point: &Point) -> f64 {
        ((horner(&self.above, point.x) / horner(&self.below, point.x) - point.value) * point.weight)
            .abs()
    }

    /// The largest weighted error. It is infinite if the denominator changes sign.
    pub fn error(&self, points: &[Point]) -> f64 {
        let sign = |point: &Point| horner(&self.below, point.x).signum();
        let error = |point| {
            Some(self.error_at(point))
                .filter(|error| !error.is_nan() && sign(point) == sign(&points[0]))
        };
        points.iter().map(|point| error(point).unwrap_or(f64::INFINITY)).fold(0.0, f64::max)
    }
}

/// One fit as it goes on.
pub struct Lawson<'a> {
    points: &'a [Point],
    pattern: Pattern,
    emphasis: Vec<f64>,
    latest: Rational,
}

impl<'a> Lawson<'a> {
    pub fn new(points: &'a [Point], pattern: Pattern) -> Self {
        let latest = Rational { above: Vec::new(), below: vec![1.0] };
        Self { points, pattern, emphasis: vec![1.0; points.len()], latest }
    }

    /// The best of so many further rounds.
    pub fn improve(&mut self, rounds: usize) -> Option<Rational> {
        // The errors mean little until the denominator has settled.
        let settling =
            if self.latest.above.is_empty() && self.pattern.below.len() > 1 { 3 } else { 0 };
        let mut best: Option<(f64, Rational)> = None;
        for round in 0..rounds + settling {
            self.latest = self.least_squares()?;
            let error = self.latest.error(self.points);
            if best.as_ref().is_none_or(|(least, _)| error < *least) {
                best = Some((error, self.latest.clone()));
            }
            if round >= settling {
                self.emphasis
                    .iter_mut()
                    .zip(self.points)
                    .for_each(|(weight, point)| *weight *= self.latest.error_at(point));
                let most = self.emphasis.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
                self.emphasis.iter_mut().for_each(|weight| *weight = *weight / most + 1e-10);
            }
        }
        best.map(|(_, rational)| rational)
    }

    /// Rounds the coefficients one at a time, lowest first, so that the rest make up for each rounding.
    pub fn rounded(mut self, rounds: usize, round: fn(f64) -> f64) -> Option<Rational> {
        let mut found = self.improve(rounds)?;
        for power in 0..self.pattern.above.len().max(self.pattern.below.len()) {
            for is_above in [true, false] {
                let (slots, values) = match is_above {
                    true => (&mut self.pattern.above, &found.above),
                    false => (&mut self.pattern.below, &found.below),
                };
                if let Some(slot @ None) = slots.get_mut(power) {
                    *slot = Some(round(values[power]));
                    found = self.improve(rounds / 6)?;
                }
            }
        }
        Some(found)
    }

    /// Makes `above - value * below` small, in proportion to the last denominator.
    fn least_squares(&self) -> Option<Rational> {
        let Pattern { above, below } = &self.pattern;
        let slots = Vec::from_iter(above.iter().chain(below).copied());
        let free = Vec::from_iter((0..slots.len()).filter(|&slot| slots[slot].is_none()));
        let scale = |(point, emphasis): (&Point, &f64)| {
            emphasis.sqrt() * point.weight / horner(&self.latest.below, point.x)
        };
        let scales = Vec::from_iter(self.points.iter().zip(&self.emphasis).map(scale));
        let entry = |row: usize, slot: usize| {
            let Point { x, value, .. } = self.points[row];
            scales[row]
                * slot
                    .checked_sub(above.len())
                    .map_or_else(|| x.powi(slot as i32), |power| -value * x.powi(power as i32))
        };
        let mut found = Vec::from_iter(slots.iter().map(|slot| slot.unwrap_or(0.0)));
        if !free.is_empty() {
            let given = |row| {
                (0..slots.len()).filter_map(|slot| Some(-slots[slot]? * entry(row, slot))).sum()
            };
            let mut right = DVector::from_fn(self.points.len(), |row, _| given(row));
            let factors = DMatrix::from_fn(self.points.len(), free.len(), |row, column| {
                entry(row, free[column])
            })
            .qr();
            factors.q_tr_mul(&mut right);
            let solution = factors.r().solve_upper_triangular(&right.rows(0, free.len()))?;
            free.iter().zip(&solution).for_each(|(&slot, value)| found[slot] = *value);
        }
        let is_finite = found.iter().all(|value| value.is_finite());
        let below = found.split_off(above.len());
        is_finite.then_some(Rational { above: found, below })
    }
}

pub fn to_f32(value: f64) -> f64 {
    f64::from(value as f32)
}
