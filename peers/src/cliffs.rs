//! What unusual inputs, and working in place, cost actkern.

use std::time::Duration;

use actkern::Element;
use actkern_harness::aligned::Aligned;
use half::f16;

use crate::case::{Case, Type, Value};
use crate::inputs::Input;
use crate::peer::{Peer, ours};
use crate::timing::fastest;

/// Long enough that the branch predictor cannot easily learn where the rare values are.
pub const LEN: usize = 65_536;
const UNUSUAL: [Input; 6] = [
    Input::Outliers,
    Input::SomeInf,
    Input::AllInf,
    Input::SomeNan,
    Input::AllNan,
    Input::Subnormal,
];

pub struct Cliffs {
    pub case: Case,
    pub tier: Peer,
    /// For uniform input out of place, then in place, then for each of [`UNUSUAL`].
    times: Vec<f64>,
}

impl Cliffs {
    /// Keeps the quicker of each time.
    pub fn improve(&mut self, again: &Self) {
        self.times.iter_mut().zip(&again.times).for_each(|(best, &again)| *best = best.min(again));
    }

    /// What each of the [`ratios`](Self::ratios) is of.
    pub fn names() -> impl Iterator<Item = &'static str> {
        ["in place"].into_iter().chain(UNUSUAL.map(Input::name))
    }

    /// Times relative to that of uniform input, out of place.
    pub fn ratios(&self) -> impl Iterator<Item = f64> {
        self.times[1..].iter().map(|time| time / self.times[0])
    }
}

/// One row for each tier. bf16 takes f32's paths, and a u8 table has no unusual inputs.
pub fn measure(case: Case, budget: Duration) -> Vec<Cliffs> {
    match case.dtype {
        Type::F32 => tiers::<f32>(case, budget),
        Type::F16 => tiers::<f16>(case, budget),
        Type::Bf16 | Type::U8 => Vec::new(),
    }
}

fn tiers<T: Value + Element>(case: Case, budget: Duration) -> Vec<Cliffs> {
    let uniform = Input::Uniform.values::<T>(case, LEN);
    let unusual = UNUSUAL.map(|input| input.values::<T>(case, LEN));
    // Every input is copied here first, so that all start in the same cache.
    let (mut x, mut y) = (Aligned::in_page_quarter(LEN, 1), Aligned::new(LEN));
    let measure = |mut tier: ours::Tier<T>| {
        let times = fastest(2 + unusual.len(), budget, |index| {
            x.copy_from_slice(
                &index.checked_sub(2).map_or(&uniform, |index| &unusual[index])[..LEN],
            );
            if index == 1 { &mut tier.in_place } else { &mut tier.copying }.sample(&x, &mut y)
        });
        Cliffs { case, tier: tier.peer, times }
    };
    ours::tiers(case, LEN).into_iter().map(measure).collect()
}
