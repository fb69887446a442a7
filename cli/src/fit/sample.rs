//! Inputs with the results that a budget allows for them, on which candidates are tried.

use actkern::DType;
use actkern_harness::floats::Format;
use actkern_harness::random::Random;
use actkern_harness::window;

use super::exact::Exact;
use super::interval::Interval;

/// A sample misses the worst inputs, so it allows only this part of the budget's `input_ulp`.
const INPUT_MARGIN: f64 = 0.75;

/// The errors that pass.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub ulp: f64,
    pub absolute: f64,
    /// Whether `ulp` doubles without FMA, as `input_ulp` always does.
    pub doubles: bool,
}

/// What the variables after `x` are for some of the inputs.
#[derive(Clone)]
pub struct Setting {
    pub others: Vec<f32>,
    /// How many of those may move as `x` may.
    pub movable: usize,
    /// The absolute error that passes is multiplied by this.
    pub gain: f64,
}

#[derive(Clone, Default)]
pub struct Sample {
    /// A column for each variable.
    pub variables: Vec<Vec<f32>>,
    /// With FMA and without.
    allowed: Vec<[Interval; 2]>,
    gains: Vec<f64>,
}

/// Inputs of every size, most of them where activations bend, with the neighbourhoods of `landmarks`.
pub fn inputs(density: u32, landmarks: &[f64], domain: Interval) -> Vec<f32> {
    let random = &mut Random::new(density.into());
    let mut xs = vec![0.0, f64::INFINITY, f32::MAX.into(), f32::MIN_POSITIVE.into(), 1e-45, 1.0];
    let mut spread = |count: u32, Interval(low, high), shape: fn(f64) -> f64| {
        let count = count * density;
        let place = |at| (f64::from(at) + random.within(1.0).abs()) / f64::from(count);
        xs.extend((0..count).map(place).map(|place| shape(low + (high - low) * place)));
    };
    spread(140, Interval(-149.0, 128.0), f64::exp2);
    spread(200, Interval(-12.0, 28.0), f64::exp2);
    [(250, 6.0), (100, 24.0), (100, 128.0)]
        .into_iter()
        .for_each(|(count, top)| spread(count, Interval(0.0, top), |x| x));
    let mut xs = Vec::from_iter(xs.into_iter().flat_map(|x| [x as f32, -x as f32]));
    for &landmark in landmarks.iter().chain(&[domain.0, domain.1]).filter(|place| place.is_finite())
    {
        let ulp = Format::of(DType::F32).ulp(landmark);
        let offsets = (0..20 * density).map(|at| random.within((f64::from(at % 20) + 3.0).exp2()));
        xs.extend(
            (-2..=2).map(f64::from).chain(offsets).map(|steps| (landmark + steps * ulp) as f32),
        );
    }
    xs.retain(|&x| domain.contains(x.into()));
    xs.extend([f32::NAN, -f32::NAN]);
    xs
}

impl Sample {
    pub fn add(&mut self, exact: &Exact, xs: &[f32], setting: &Setting, input_ulp: f64) {
        let (format, others) = (
            Format::of(DType::F32),
            Vec::from_iter(setting.others.iter().map(|&value| f64::from(value))),
        );
        self.variables.resize(1 + others.len(), Vec::new());
        self.variables[0].extend(xs);
        for (column, &value) in self.variables[1..].iter_mut().zip(&setting.others) {
            column.extend(xs.iter().map(|_| value));
        }
        for x in xs.iter().map(|&x| f64::from(x)) {
            let centre = exact.at(x, &others);
            let ulps = if x == 0.0 || !x.is_finite() || centre.is_nan() {
                0.0
            } else {
                INPUT_MARGIN * input_ulp
            };
            let change = |place: usize| {
                let mut moved = others.clone();
                moved[place] = setting.others[place].next_up().into();
                Some((exact.at(x, &moved) - centre).abs()).filter(|change| change.is_finite())
            };
            let slack: f64 = (0..setting.movable).filter_map(change).sum();
            let allowed = |ulps: f64| {
                let (around, resolution) = ((x, ulps * format.ulp(x)), 0.01 * format.ulp(centre));
                let [low, high] = window::range(
                    |x| exact.at(x, &others),
                    around,
                    (centre, resolution),
                    |_| false,
                );
                Interval(low - ulps * slack, high + ulps * slack)
            };
            self.allowed.push(if ulps == 0.0 {
                [Interval(centre, centre); 2]
            } else {
                [ulps, 2.0 * ulps].map(allowed)
            });
            self.gains.push(setting.gain);
        }
    }

    pub fn len(&self) -> usize {
        self.gains.len()
    }

    /// The error of the result `y` for input `at`, as a part of what is allowed. A broken rule is infinite.
    pub fn error(&self, at: usize, y: f32, has_fma: bool, allowance: &Allowance) -> f64 {
        let Interval(low, high) = self.allowed[at][usize::from(!has_fma)];
        let verdict = |passes: bool| if passes { 0.0 } else { f64::INFINITY };
        let has_zero = || self.variables[1..].iter().any(|column| column[at] == 0.0);
        if y.is_nan() && self.variables[0][at].is_infinite() && has_zero() {
            return 0.0;
        }
        if y.is_nan() || low.is_nan() {
            return verdict(y.is_nan() == low.is_nan());
        }
        let nearest = f64::from(y).max(low).min(high);
        let is_limit =
            self.variables[0][at].is_infinite() && (nearest == 0.0 || self.variables.len() == 1);
        if is_limit || y.is_infinite() || (nearest as f32).is_infinite() {
            return verdict(y == nearest as f32);
        }
        let distance = (f64::from(y) - nearest).abs();
        let ulps = if allowance.doubles && !has_fma { 2.0 * allowance.ulp } else { allowance.ulp };
        let excused = 0.5 * allowance.absolute * self.gains[at];
        if distance <= excused {
            0.0
        } else {
            distance / (ulps * Format::of(DType::F32).ulp(nearest))
        }
    }
}
