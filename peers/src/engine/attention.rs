//! Attention's softmax, against the plain one.

use actkern::{Rows, Softmax, SoftmaxState};
use anyhow::Result;

use super::side::{FITS, Output, input};
use super::{Job, Race, Row};
use crate::case::exact_softmax;

pub fn jobs() -> Vec<Job> {
    vec![
        Job::new("softmax update, 64 x 256", update),
        Job::new("causal softmax, 2048 x 2048", causal),
    ]
}

fn update(race: &Race) -> Result<Vec<Row>> {
    const ROWS: usize = 64;
    const COLS: usize = 256;
    let (x, y) = (input::<f32>(ROWS * COLS, 1), Output::new(ROWS * COLS));
    let plain: Vec<f64> = x.chunks(COLS).flat_map(exact_softmax).collect();
    let powers = plain.chunks(COLS).flat_map(|row| {
        let max = row.iter().copied().fold(0.0, f64::max);
        row.iter().map(move |y| y / max)
    });
    // The states run on from call to call, as they do along a row of tiles.
    let mut states = [SoftmaxState::EMPTY; ROWS];
    let ours = y.in_place(&x, &powers.collect::<Vec<_>>(), move |tile| {
        Softmax::new().update(tile, Rows::new(ROWS, COLS), &mut states).expect(FITS);
    });
    let theirs = y.in_place(&x, &plain, |y| Softmax::new().apply_in_place(y, COLS).expect(FITS));
    race.run(ours, [("softmax in place", theirs)])
}

fn causal(race: &Race) -> Result<Vec<Row>> {
    const KEYS: usize = 2048;
    let (x, y) = (input::<f32>(KEYS * KEYS, 1), Output::new(KEYS * KEYS));
    let side = |softmax: Softmax<'static, f32>, seen: fn(usize) -> usize| {
        let (x, mut exact) = (&x, Vec::new());
        for (query, row) in x.chunks(KEYS).enumerate() {
            exact.extend(exact_softmax(&row[..seen(query)]));
            exact.resize((query + 1) * KEYS, 0.0);
        }
        y.side(&exact, move |y| softmax.apply(x, y, KEYS).expect(FITS))
    };
    let ours = side(Softmax::new().causal(0), |query| query + 1);
    race.run(ours, [("unmasked", side(Softmax::new(), |_| KEYS))])
}
