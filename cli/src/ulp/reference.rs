//! The exact results for a block of consecutive f32 inputs, from few evaluations.
//!
//! So short a stretch of a smooth function is a cubic, to far below an ULP. Where two further inputs
//! show that it is not, the block is split, and in the end each input is evaluated.

use std::ops::Range;

use actkern_harness::judge::Judge;

/// The relative error that the cubic may have at those inputs: about 1e-4 ULP.
const TOLERANCE: f64 = 1e-11;
/// The same in absolute terms, for results far below the least f32.
const NEGLIGIBLE: f64 = 1e-55;
/// Where the cubic is exact, and then where it is checked. Uneven places cannot fall into step with a period.
const NODES: [f64; 4] = [0.0, 0.29, 0.71, 1.0];
const CHECKS: [f64; 2] = [0.13, 0.53];
/// In ULP: how far the middle of a budget's window may be from the line between its ends.
const STRAIGHT: f64 = 0.004;
const SPLIT: usize = 8;
/// A stretch of fewer inputs is evaluated.
const SHORTEST: usize = 16;

/// What is known of the exact results of each input.
#[derive(Default)]
pub struct Reference {
    pub exact: Vec<f64>,
    stretches: Vec<(Range<usize>, Shape)>,
}

#[derive(Clone, Copy)]
enum Shape {
    Smooth(Cubic),
    /// Under a budget: it swings through at least this range near each input. `exact` is then only its middle.
    Swinging([f64; 2]),
    Evaluated,
}

/// In Newton's form.
#[derive(Clone, Copy)]
struct Cubic {
    nodes: [f64; 4],
    differences: [f64; 4],
}

impl Cubic {
    fn through(nodes: [f64; 4], mut differences: [f64; 4]) -> Self {
        for order in 1..4 {
            for at in (order..4).rev() {
                differences[at] =
                    (differences[at] - differences[at - 1]) / (nodes[at] - nodes[at - order]);
            }
        }
        Self { nodes, differences }
    }

    #[inline(always)]
    fn at(&self, x: f64) -> f64 {
        let ([x0, x1, x2, _], [d0, d1, d2, d3]) = (self.nodes, self.differences);
        d0 + (x - x0) * (d1 + (x - x1) * (d2 + (x - x2) * d3))
    }
}

impl Reference {
    /// Evaluates every input.
    pub fn evaluate(&mut self, x: &[f32], function: impl Fn(f64) -> f64) {
        self.exact.clear();
        self.exact.extend(x.iter().map(|&x| function(x.into())));
        self.stretches = vec![(0..x.len(), Shape::Evaluated)];
    }

    /// For finite inputs that rise. `radius` is the least that any kernel's budget gives the first.
    #[inline(always)]
    pub fn interpolate(&mut self, x: &[f32], radius: f64, function: impl Fn(f64) -> f64) {
        self.exact.resize(x.len(), 0.0);
        self.stretches.clear();
        let mut waiting = vec![Range { start: 0, end: x.len() }];
        while let Some(stretch) = waiting.pop() {
            let (inputs, is_whole) = (&x[stretch.clone()], stretch.len() == x.len());
            let shape = match inputs.len() {
                ..SHORTEST => Some(Shape::Evaluated),
                _ => (smooth(inputs, &function).map(Shape::Smooth)).or_else(|| {
                    swing(inputs, if is_whole { radius } else { 0.0 }, &function)
                        .map(Shape::Swinging)
                }),
            };
            let slots = self.exact[stretch.clone()].iter_mut().zip(inputs);
            match shape {
                Some(Shape::Smooth(cubic)) => {
                    slots.for_each(|(slot, &x)| *slot = cubic.at(x.into()))
                }
                Some(Shape::Swinging([low, high])) => {
                    slots.for_each(|(slot, _)| *slot = low.midpoint(high))
                }
                Some(Shape::Evaluated) => slots.for_each(|(slot, &x)| *slot = function(x.into())),
                None => {
                    let end = |part: usize| stretch.start + stretch.len() * part / SPLIT;
                    waiting.extend((0..SPLIT).map(|part| end(part)..end(part + 1)));
                }
            }
            self.stretches.extend(shape.map(|shape| (stretch, shape)));
        }
    }

    /// Whether `exact` has the exact result of every input.
    pub fn is_complete(&self) -> bool {
        !self.stretches.iter().any(|(_, shape)| matches!(shape, Shape::Swinging(_)))
    }

    /// Puts in `nearest` the exact result that the judge's budget allows and that is nearest to each `y`.
    /// It is NaN where only the judge can tell.
    #[inline(always)]
    pub fn nearest(
        &self,
        judge: &Judge,
        (x, y): (&[f32], &[f32]),
        per_ulp: &[f64],
        nearest: &mut [f64],
    ) {
        for (stretch, shape) in &self.stretches {
            let stretch = stretch.start.min(y.len())..stretch.end.min(y.len());
            let (x, y, nearest) =
                (&x[stretch.clone()], &y[stretch.clone()], &mut nearest[stretch.clone()]);
            let (exact, per_ulp) = (&self.exact[stretch.clone()], &per_ulp[stretch]);
            let (Some(&first), Some(&last)) = (x.first(), x.last()) else { continue };
            let radius = judge.radius(first.into()).min(judge.radius(last.into()));
            let is_rounded = |i: usize| (f64::from(y[i]) - exact[i]).abs() * per_ulp[i] <= 0.5;
            match *shape {
                Shape::Smooth(cubic) => {
                    for i in 0..y.len() {
                        let (a, b) = (
                            cubic.at(f64::from(x[i]) - radius),
                            cubic.at(f64::from(x[i]) + radius),
                        );
                        let (low, high) = if a < b { (a, b) } else { (b, a) };
                        let y = f64::from(y[i]);
                        let within = if y < low {
                            low
                        } else if y > high {
                            high
                        } else {
                            y
                        };
                        // Where the window bends, a peak inside it may pass both ends.
                        let bends = (a + b - 2.0 * exact[i]).abs() * per_ulp[i] > STRAIGHT;
                        let within = if bends & (within != y) { f64::NAN } else { within };
                        nearest[i] = if is_rounded(i) { exact[i] } else { within };
                    }
                }
                Shape::Swinging([low, high]) => {
                    for (nearest, y) in nearest.iter_mut().zip(y.iter().map(|&y| f64::from(y))) {
                        *nearest = if (y >= low) & (y <= high) { y } else { f64::NAN };
                    }
                }
                Shape::Evaluated => {
                    // The inputs on either side are within the radius, and so are all results between theirs.
                    let reaches = |i: usize, other: usize| {
                        let (y, ends) = (f64::from(y[i]), [exact[i], exact[other]]);
                        f64::from((x[other] - x[i]).abs()) <= radius
                            && (y - ends[0]) * (y - ends[1]) <= 0.0
                    };
                    for i in 0..y.len() {
                        let is_allowed = || {
                            reaches(i, i.saturating_sub(1)) || reaches(i, (i + 1).min(y.len() - 1))
                        };
                        nearest[i] = match () {
                            () if is_rounded(i) => exact[i],
                            () if is_allowed() => y[i].into(),
                            () => f64::NAN,
                        };
                    }
                }
            }
        }
    }
}

fn smooth(x: &[f32], function: &impl Fn(f64) -> f64) -> Option<Cubic> {
    let input = |place: f64| f64::from(x[(place * (x.len() - 1) as f64) as usize]);
    let nodes = NODES.map(input);
    let (values, checked) = (nodes.map(function), CHECKS.map(input).map(|x| (x, function(x))));
    let all = || values.into_iter().chain(checked.map(|(_, value)| value));
    // Beyond the range of f32, only the sign matters.
    let overflows = |sign: f64| all().all(|value| value * sign > 2.0 * f64::from(f32::MAX));
    if overflows(1.0) || overflows(-1.0) || all().all(f64::is_nan) {
        return Some(Cubic { nodes, differences: [values[0] * f64::INFINITY, 0.0, 0.0, 0.0] });
    }
    let cubic = Cubic::through(nodes, values);
    let least = all().map(f64::abs).fold(f64::MAX, f64::min);
    // At a root, the cubic's own rounding would be many ULP.
    let is_clear_of_roots = all().all(|value| (value - values[0]).abs() <= least + NEGLIGIBLE);
    let fits =
        |&(x, value): &(f64, f64)| (cubic.at(x) - value).abs() <= TOLERANCE * least + NEGLIGIBLE;
    (is_clear_of_roots && checked.iter().all(fits)).then_some(cubic)
}

/// A range that the function covers near each of the inputs, if it has many periods within the radius.
fn swing(x: &[f32], radius: f64, function: &impl Fn(f64) -> f64) -> Option<[f64; 2]> {
    const PROBES: usize = 32;
    const FEWEST_TURNS: usize = 8;
    let mut common = Some([f64::NEG_INFINITY, f64::INFINITY]).filter(|_| radius > 0.0)?;
    for centre in [x[0], x[x.len() / 2], x[x.len() - 1]] {
        let offset = |probe: usize| (probe as f64 / PROBES as f64).powf(1.1) * 2.0 - 1.0;
        let values: [f64; PROBES] =
            std::array::from_fn(|probe| function(f64::from(centre) + radius * offset(probe)));
        let turns =
            values.windows(3).filter(|three| (three[1] - three[0]) * (three[2] - three[1]) < 0.0);
        if turns.count() < FEWEST_TURNS {
            return None;
        }
        common[0] = common[0].max(values.into_iter().fold(f64::INFINITY, f64::min));
        common[1] = common[1].min(values.into_iter().fold(f64::NEG_INFINITY, f64::max));
    }
    Some(common)
        .filter(|[low, high]| low < high && (*low as f32).is_finite() && (*high as f32).is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpolation_is_far_below_an_ulp_off_even_at_kinks_roots_and_jumps() {
        let functions: [fn(f64) -> f64; 4] =
            [f64::exp, f64::sin, |x| (x - 3.0001).abs(), |x| if x > 3.000_1 { x } else { 0.5 }];
        let (mut reference, mut smooth_stretches) = (Reference::default(), 0);
        for first in [1e-30_f32, 3.0, std::f32::consts::PI - 1e-4, 80.0, 5000.0] {
            let x = Vec::from_iter((0..1025).map(|i| f32::from_bits(first.to_bits() + i)));
            for function in functions {
                reference.interpolate(&x, 0.0, function);
                smooth_stretches +=
                    reference.stretches.iter().filter(|s| matches!(s.1, Shape::Smooth(_))).count();
                for (&x, &found) in x.iter().zip(&reference.exact) {
                    let exact = function(x.into());
                    assert!(
                        found == exact || (found - exact).abs() <= 1e-10 * exact.abs(),
                        "{found} at {x}"
                    );
                }
            }
        }
        assert!(smooth_stretches >= 20);
    }

    #[test]
    fn a_root_is_exactly_zero_wherever_it_lies_in_a_block() {
        let mut reference = Reference::default();
        for place in 0..1025 {
            let first = 1.0_f32.to_bits() - place;
            let x = Vec::from_iter((0..1025).map(|i| f32::from_bits(first + i)));
            reference.interpolate(&x, 0.0, f64::ln);
            assert_eq!(reference.exact[place as usize], 0.0, "at place {place}");
        }
    }
}
