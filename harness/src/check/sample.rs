//! The inputs that a family of kernels is judged on, with their exact results.

use actkern::__private::Params;

use super::caller::Caller;
use super::inputs::{Bits, Input};
use super::outcome::Effort;
use super::{parameters, turns};
use crate::floats::{decode, encode};
use crate::form::Form;
use crate::judge::{Judge, Subject};
use crate::random::Random;

/// Where some op changes its formula, saturates, underflows or overflows.
const LANDMARKS: [f64; 12] = [
    0.5,
    1.0,
    2.0,
    3.0,
    6.0,
    9.0,
    17.328_68,
    87.336_54,
    88.722_84,
    103.972_08,
    1.844_674_4e19,
    1e38,
];

pub struct Sample {
    /// As a user gives them.
    pub params: Params,
    /// In order of `x`, so that whole blocks are ordinary. Pairs of special values follow.
    pub inputs: Vec<Input>,
    /// For each input: `x`, `second` and the exact result.
    pub values: Vec<[f64; 3]>,
}

/// A large sample at the default parameters, then a small one at each of many others.
pub struct Samples(Vec<Sample>);

impl Samples {
    /// With `is_exhaustive`, a 16-bit type's first sample has every input.
    pub fn new(caller: &Caller, effort: Effort, is_exhaustive: bool) -> Self {
        let (op, bits) = (caller.op, Bits::of(caller.kernel.dtype()));
        let random = &mut Random::new(1);

        let mut xs = bits.cover(effort.choose(1 << 16, 1 << 12), random);
        if bits.dtype.size() == 2 && !is_exhaustive {
            xs = [bits.spread(1 << 11, random), bits.dense(1 << 11, random)].concat();
        }
        if bits.dtype.size() > 2 {
            xs.extend(landmarks(caller).flat_map(|value| bits.around(value, 8)));
            xs.extend((-149..128).flat_map(|power| bits.around(libm::exp2(power.into()), 1)));
            // Runs of neighbours show any step back.
            let starts = bits.dense(effort.choose(512, 16), random).into_iter();
            xs.extend(starts.flat_map(|start| bits.around(decode(bits.dtype, start), 8)));
        }
        let mut samples = vec![Sample::new(caller, op.example, xs, random)];

        let count = effort.choose(512, 64);
        let mut unusual = parameters::unusual(op, effort.choose(16, 5), random);
        // Rounded to f16, a parameter may become infinite. No call gives a kernel such a one.
        unusual
            .retain(|&params| (op.is_valid)(&Subject::from(caller.kernel).nearest_params(params)));
        for params in unusual {
            let mut xs = [bits.spread(count, random), bits.dense(count, random)].concat();
            let places = &params[..op.param_names.len()];
            xs.extend(
                moved_landmarks(places, count, random).into_iter().flat_map(|x| bits.around(x, 1)),
            );
            samples.push(Sample::new(caller, params, xs, random));
        }
        Self(samples)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Sample> {
        self.0.iter()
    }
}

impl Sample {
    fn new(caller: &Caller, params: Params, mut xs: Vec<u32>, random: &mut Random) -> Self {
        let bits = Bits::of(caller.kernel.dtype());
        let specials = bits.specials();
        xs.extend(&specials);
        // A second input that leaves the op's own turns where they are.
        let second = if caller.form == Form::Bias { 0.0 } else { 0.75 };
        let judge = Judge::new(caller.kernel, caller.op, params);
        let is_whole = xs.len() > bits.all() as usize;
        let coarse: Vec<u32> = xs.iter().copied().step_by(xs.len().div_ceil(1 << 13)).collect();
        let starts = if is_whole { &[][..] } else { &coarse };
        let turns = turns::turning_points(bits, starts, |x| judge.exact(x, second));
        let near_turns = || turns.iter().flat_map(|&turn| bits.around(decode(bits.dtype, turn), 8));
        xs.extend(near_turns());

        let mut inputs = bits.sorted_pairs(xs, caller.has_second(), random);
        if caller.has_second() {
            inputs.extend(near_turns().map(|x| Input { x, second: encode(bits.dtype, second) }));
            inputs.extend(
                specials
                    .iter()
                    .flat_map(|&x| specials.iter().map(move |&second| Input { x, second })),
            );
        }
        Self::of_inputs(caller, params, inputs)
    }

    pub fn of_inputs(caller: &Caller, params: Params, inputs: Vec<Input>) -> Self {
        let (dtype, judge) = (caller.kernel.dtype(), Judge::new(caller.kernel, caller.op, params));
        let values = inputs.iter().map(|input| {
            let [x, second] = [input.x, input.second].map(|pattern| decode(dtype, pattern));
            [x, second, judge.exact(x, second)]
        });
        Self { params, values: values.collect(), inputs }
    }
}

/// The inputs that the op's spec singles out, and those that matter to many ops.
fn landmarks(caller: &Caller) -> impl Iterator<Item = f64> {
    let rules = (caller.op.rules)(&caller.op.example);
    let saturations = [rules.saturates_below, rules.saturates_above].into_iter().flatten();
    let own = saturations.map(|limit| limit.from).chain(rules.domain).chain(caller.op.example);
    own.chain(caller.op.worst.iter().copied()).map(f64::from).chain(LANDMARKS)
}

/// Where the function bends once its input is compared with, scaled by or divided by a parameter.
fn moved_landmarks(params: &[f32], count: u32, random: &mut Random) -> Vec<f64> {
    let mut found = Vec::new();
    for param in params.iter().copied().map(f64::from) {
        found.push(param);
        // The ends of a line's rise from 0 to 1, when the other parameter is its offset.
        found.extend(
            params
                .iter()
                .flat_map(|&other| [other.into(), 1.0 - f64::from(other)].map(|y| y / param)),
        );
        for limit in [2.0, 20.0, 200.0].into_iter().cycle().take(count as usize / 8) {
            found.extend([random.within(limit) * param, random.within(limit) / param]);
        }
    }
    found.retain(|value| !value.is_nan());
    found
}
