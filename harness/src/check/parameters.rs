//! Seeded parameters: negative, zero, huge, tiny and ordinary.

use actkern::__private::{OpInfo, Params};

use crate::random::Random;

/// The first few are the ones that even a short run must have.
const NOTABLE: [f32; 16] = [
    0.0,
    -1.5,
    1e30,
    1e-30,
    2.75,
    -1e30,
    -1e-30,
    f32::INFINITY,
    f32::NEG_INFINITY,
    -0.0,
    f32::MAX,
    f32::MIN,
    f32::MIN_POSITIVE,
    1e-42,
    -1e-42,
    1.0,
];

/// The first `places` of `example`, with each in turn halved and doubled. A budget holds for these.
pub fn nearby(example: Params, places: usize) -> Vec<Params> {
    let moved = |place: usize, factor: f32| {
        let mut params = example;
        params[place] = if example[place] == 0.0 { factor - 1.0 } else { factor * example[place] };
        params
    };
    (0..places).flat_map(|place| [0.5, 2.0].map(|factor| moved(place, factor))).collect()
}

/// Valid parameters of `op`. Unless it has a budget, they are each of the first `count` notable values in each place, and then
/// `count` random sets, less those that are invalid.
pub fn unusual(op: &OpInfo, count: usize, random: &mut Random) -> Vec<Params> {
    let places = op.param_names.len();
    let (mut sets, count) = match op.budget {
        Some(_) => (nearby(op.example, places), 0),
        None => (Vec::new(), count),
    };
    for place in 0..places {
        sets.extend(NOTABLE.iter().take(count).map(|&value| {
            let mut params = op.example;
            params[place] = value;
            params
        }));
    }
    for _ in 0..count {
        let mut params = op.example;
        params[..places].fill_with(|| match random.index(4) {
            0 => random.pick(&NOTABLE),
            1 => f32::from_bits(random.bits()),
            _ => random.within(4.0) as f32,
        });
        sets.push(params);
    }
    sets.retain(|params| *params != op.example && (op.is_valid)(params));
    sets
}
