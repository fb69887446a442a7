//! Attention's softmax: caps, masks of any type, causal windows, sinks, and a tile at a time.

use actkern::{Activation, DType, Isa, Rows, Softcap, Softmax, SoftmaxState};
use actkern_harness::floats::{Float, Format};
use half::{bf16, f16};
use libtest_mimic::Trial;

use crate::failures::assert_refused;
use crate::per_isa::on_each_isa;
use crate::samples::{patterns, uniform, untouched};
use crate::softmax::{exact, is_within_bound};

const INF: f32 = f32::INFINITY;
const SCALE: f32 = 0.75;
const CAP: f32 = 5.0;
const HEADS: usize = 2;
const QUERIES: usize = 3;
const ROWS: usize = HEADS * QUERIES;
/// Longer than a composed call holds at once.
const LONG: usize = 4096 + 37;

pub fn trials() -> Vec<Trial> {
    let per_isa = on_each_isa![
        |isa| isa;
        every_mix_of_options_keeps_the_bounds,
        long_composed_rows_keep_their_edge_cases,
        a_sink_that_is_nan_or_infinite_spoils_its_head,
        tiles_keep_the_bounds,
        hidden_and_spoilt_tiles_have_their_states,
    ];
    crate::trials![split_keys_merge_to_the_whole, bad_options_are_refused]
        .into_iter()
        .chain(per_isa)
        .collect()
}

/// One mix of options, from the bits of a number, over `ROWS` rows.
struct Case {
    cols: usize,
    isa: Isa,
    is_capped: bool,
    /// Values that every type holds, and which of the types the call takes.
    mask: (Vec<f32>, Vec<f16>, Vec<bf16>),
    mask_type: usize,
    causal: Option<(usize, Option<usize>)>,
    sinks: Option<[f32; HEADS]>,
}

impl Case {
    const COUNT: usize = 2 * 4 * 3 * 2;

    fn new(number: usize, cols: usize, isa: Isa) -> Self {
        let mask_rows = [1, QUERIES, ROWS][number / 3 % 3];
        let mask: Vec<f32> =
            (0..mask_rows * cols).map(|at| [0.0, -INF, 1.5, -0.25, 2.0][at * at % 7 % 5]).collect();
        let position = cols.saturating_sub(QUERIES + 1);
        Self {
            cols,
            isa,
            is_capped: number % 2 == 1,
            mask: (mask.clone(), narrowed(&mask), narrowed(&mask)),
            mask_type: number / 2 % 4,
            causal: [None, Some((position, None)), Some((position, Some(cols / 2 + 1)))]
                [number / 8 % 3],
            sinks: (number >= 24).then_some([9.0, -1.5]),
        }
    }

    /// The call, without its sinks.
    fn call<T: Float>(&self) -> Softmax<'_, T> {
        let mut op = Softmax::new().with_isa(self.isa).unwrap().scale(SCALE).queries(QUERIES);
        op = if self.is_capped { op.softcap(CAP) } else { op };
        op = [op, op.mask(&self.mask.0), op.mask(&self.mask.1), op.mask(&self.mask.2)]
            [self.mask_type];
        let Some((position, window)) = self.causal else { return op };
        window.map_or(op, |keys| op.window(keys)).causal(position)
    }

    fn is_visible(&self, row: usize, col: usize) -> bool {
        self.causal.is_none_or(|(position, window)| {
            let own = position + row % QUERIES;
            col <= own && window.is_none_or(|keys| own - col < keys)
        })
    }

    /// The input, which is NaN wherever it is hidden, and its entries.
    fn input<T: Float>(&self) -> (Vec<T>, Vec<f32>) {
        let mut x = uniform::<T>(self.cols as u64, ROWS * self.cols, 12.0);
        let mut entries: Vec<f32> = x.iter().map(|x| x.widen() * SCALE).collect();
        if self.is_capped {
            Softcap { cap: CAP }.kernel_for(self.isa).unwrap().apply_in_place(&mut entries);
        }
        for (at, entry) in entries.iter_mut().enumerate() {
            *entry += if self.mask_type > 0 { self.mask.0[at % self.mask.0.len()] } else { 0.0 };
            if !self.is_visible(at / self.cols, at % self.cols) {
                (x[at], *entry) = (T::narrow(f32::NAN), -INF);
            }
        }
        (x, entries)
    }
}

fn narrowed<T: Float>(values: &[f32]) -> Vec<T> {
    values.iter().map(|&value| T::narrow(value)).collect()
}

/// Every case at short lengths in turn, and some at a long one.
fn cases(isa: Isa) -> impl Iterator<Item = Case> {
    let short = (0..Case::COUNT)
        .map(move |number| Case::new(number, [4, 21, 70, 200, 400][number % 5], isa));
    short.chain([1, 6, 11, 28, 39].map(|number| Case::new(number, LONG, isa)))
}

#[track_caller]
fn assert_row<T: Float>(results: &[T], entries: &[f32], is_log: bool) {
    for (col, (y, exact)) in results.iter().zip(exact(entries, is_log)).enumerate() {
        let y = y.to_double();
        assert!(
            is_within_bound(T::DTYPE, is_log, y, exact),
            "{y:e} for {exact:e} at {col} of {}",
            results.len()
        );
    }
}

fn every_mix_of_options_keeps_the_bounds<T: Float>(isa: Isa) {
    for (case, is_log) in cases(isa).zip([false, false, true].into_iter().cycle()) {
        let ((x, entries), cols) = (case.input::<T>(), case.cols);
        let op = case.sinks.as_ref().map_or(case.call(), |sinks| case.call().sinks(sinks));
        let op = if is_log { op.log() } else { op };
        let (mut y, mut in_place) = (untouched(x.len()), x.clone());
        op.apply(&x, &mut y, cols).unwrap();
        op.apply_in_place(&mut in_place, cols).unwrap();
        assert_eq!(patterns(&y), patterns(&in_place));
        for (row, (y, entries)) in y.chunks(cols).zip(entries.chunks(cols)).enumerate() {
            let entries =
                [entries, &[case.sinks.map_or(-INF, |sinks| sinks[row / QUERIES])]].concat();
            if entries.iter().all(|&entry| entry == -INF) {
                assert!(y.iter().all(|y| y.widen() == if is_log { -INF } else { 0.0 }));
            } else {
                assert_row(y, &entries, is_log);
            }
        }
    }
}

fn long_composed_rows_keep_their_edge_cases<T: Float>(isa: Isa) {
    // A cap this large changes no value, and makes the call a composed one.
    let op = Softmax::<T>::new().with_isa(isa).unwrap().softcap(1e30);
    let mut mask = vec![-INF; 2 * LONG];
    mask[LONG + 1..].iter_mut().step_by(1024).for_each(|hidden| *hidden = 0.0);
    let mut x = vec![0.0; 2 * LONG];
    x[LONG + 4097] = 19.0;
    for is_log in [false, true] {
        let (op, mut y) = (if is_log { op.log() } else { op }, narrowed::<T>(&x));
        op.mask(&mask).apply_in_place(&mut y, LONG).unwrap();
        assert!(y[..LONG].iter().all(|y| y.widen() == if is_log { -INF } else { 0.0 }));
        let entries: Vec<f32> = (LONG..2 * LONG).map(|at| x[at] + mask[at]).collect();
        assert_row(&y[LONG..], &entries, is_log);
        for at in [0, LONG - 1] {
            y.fill(T::narrow(1.0));
            y[at] = T::narrow(f32::NAN);
            op.apply_in_place(&mut y, LONG).unwrap();
            assert!(y[..LONG].iter().all(|y| y.widen().is_nan()));
            assert_row(&y[LONG..], &[1.0; LONG], is_log);
        }
    }
}

fn a_sink_that_is_nan_or_infinite_spoils_its_head<T: Float>(isa: Isa) {
    let sinks = [f32::from_bits(0x7fff_ffff), INF, -INF];
    let op = Softmax::new().with_isa(isa).unwrap().queries(1).sinks(&sinks);
    for (op, cols) in
        [(op, 2), (op.log(), 40), (op.softcap(CAP), LONG), (op.softcap(CAP).log(), LONG)]
    {
        let mut y = vec![T::narrow(0.0); 3 * cols];
        op.apply_in_place(&mut y, cols).unwrap();
        assert!(y.iter().enumerate().all(|(at, y)| y.widen().is_nan() == (at < 2 * cols)));
    }
}

#[track_caller]
fn assert_near(found: f32, exact: f64) {
    assert!(
        (f64::from(found) - exact).abs() <= 16.0 * Format::of(DType::F32).ulp(exact),
        "{found:e} for {exact:e}"
    );
}

fn tiles_keep_the_bounds<T: Float>(isa: Isa) {
    for case in cases(isa) {
        let ((mut x, entries), cols) = (case.input::<T>(), case.cols);
        let sink = |row: usize| case.sinks.map_or(-INF, |sinks| sinks[row / QUERIES]);
        let mut states: [_; ROWS] = std::array::from_fn(|row| SoftmaxState::with_sink(sink(row)));
        for keys in [0..3, 3..cols.min(3 + cols / 300), cols.min(3 + cols / 300)..cols]
            .into_iter()
            .filter(|keys| !keys.is_empty())
        {
            let mask: Vec<f32> =
                case.mask.0.chunks(cols).flat_map(|row| &row[keys.clone()]).copied().collect();
            let tile = Case { mask: (mask.clone(), narrowed(&mask), narrowed(&mask)), ..case };
            let (shape, before) = (Rows::new(ROWS, keys.len()).with_strides(cols, cols), states);
            tile.call()
                .first_key(keys.start)
                .update(&mut x[keys.start..], shape, &mut states)
                .unwrap();

            for (row, (old, new)) in before.into_iter().zip(states).enumerate() {
                let (entries, terms) =
                    (&entries[row * cols..][keys.clone()], &x[row * cols..][keys.clone()]);
                assert_eq!(new.max(), entries.iter().copied().fold(old.max(), f32::max));
                let term = |entry: f32| f64::from(entry - new.max().max(f32::MIN)).exp();
                for (y, &entry) in terms.iter().zip(entries) {
                    assert!(
                        is_within_bound(T::DTYPE, false, y.to_double(), term(entry)),
                        "{} at {entry}",
                        y.widen()
                    );
                }
                assert!(new.rescale().is_finite());
                if new.max() > -INF {
                    assert_near(new.rescale(), term(old.max()));
                }
                let stored: f64 = terms.iter().map(|y| y.to_double()).sum();
                assert_near(new.sum(), f64::from(old.sum()) * f64::from(new.rescale()) + stored);
            }
        }
    }
}

fn hidden_and_spoilt_tiles_have_their_states<T: Float>(isa: Isa) {
    let op = Softmax::<T>::new().with_isa(isa).unwrap();
    for op in [op, op.mask(&[0.0_f32; 2])] {
        let (mut tile, mut states) = (
            narrowed::<T>(&[-INF, -INF, 1.0, f32::NAN, INF, 0.0, 2.0, 2.0]),
            [SoftmaxState::EMPTY; 4],
        );
        op.update(&mut tile, Rows::new(4, 2), &mut states).unwrap();
        let tile: Vec<f32> = tile.iter().map(|y| y.widen()).collect();
        assert_eq!((&tile[..2], &tile[6..]), (&[0.0; 2][..], &[1.0; 2][..]));
        assert!(tile[2..6].iter().all(|y| y.is_nan()));
        assert_eq!(
            [0, 3].map(|row| (states[row].max(), states[row].sum())),
            [(-INF, 0.0), (2.0, 2.0)]
        );
        assert!(states[0].rescale().is_finite());

        // A spoilt row stays so.
        op.update(&mut narrowed::<T>(&[0.0; 8]), Rows::new(4, 2), &mut states).unwrap();
        assert_eq!(
            states.map(|state| state.sum().is_nan() && state.max().is_nan()),
            [false, true, true, false]
        );
    }
}

fn split_keys_merge_to_the_whole() {
    let x = uniform::<f32>(1, 50, 20.0);
    let (mut terms, mut states) = (x.clone(), [SoftmaxState::with_sink(3.0), SoftmaxState::EMPTY]);
    Softmax::new().update(&mut terms, Rows::new(2, 25), &mut states).unwrap();
    let [mut state, other] = states;
    let others_factor = state.merge(other);
    let factors = [state.rescale(), others_factor];
    for (at, exact) in exact(&[&x[..], &[3.0]].concat(), false).into_iter().take(50).enumerate() {
        assert!((f64::from(terms[at] * factors[at / 25] / state.sum()) / exact - 1.0).abs() < 1e-5);
    }

    let mut empty = SoftmaxState::EMPTY;
    assert_eq!((empty.merge(SoftmaxState::EMPTY), empty.sum(), empty.rescale()), (0.0, 0.0, 0.0));
    assert_eq!((empty.merge(state), empty.max(), empty.sum()), (1.0, state.max(), state.sum()));
    assert!(empty.merge(SoftmaxState::with_sink(INF)).is_nan() && empty.max().is_nan());
}

fn bad_options_are_refused() {
    let (op, x) = (Softmax::<f32>::new(), [1.0; 12]);
    for (op, cause) in [
        (op.causal(0), "4 causal queries from position 0 reach past the 3 keys"),
        (op.queries(2).causal(2), "from position 2"),
        (op.queries(2).causal(usize::MAX), "reach past"),
        (op.queries(2).causal(0).causal(0), "`causal` was given twice"),
        (op.scale(1.0).scale(2.0), "`scale` was given twice"),
        (op.window(2), "`window` needs `causal`"),
        (op.queries(2).causal(0).window(0), "at least 1 key"),
        (op.softcap(0.0), "`softcap` needs"),
        (op.softcap(INF), "`softcap` needs"),
        (op.softcap(f32::NAN), "`softcap` needs"),
        (op.sinks(&[0.0_f32; 2]), "has 2 elements but must have 1"),
        (op.queries(2).sinks(&[f16::ZERO; 1]), "has 1 elements but must have 2"),
        (op.queries(0).causal(0), "heads of 0 queries"),
    ] {
        assert_refused(cause, 12, |y| op.apply(&x, y, 3));
    }
    assert_eq!(op.queries(2).causal(1).window(usize::MAX).apply(&x, &mut [0.0; 12], 3), Ok(()));

    let mut states = [SoftmaxState::EMPTY; 4];
    let shape = Rows::new(4, 3);
    assert_refused("`log` needs whole rows", 12, |y| op.log().update(y, shape, &mut states));
    assert_refused("`sinks` needs whole rows", 12, |y| {
        op.sinks(&[0.0_f32]).update(y, shape, &mut states)
    });
    assert_refused("states has 3", 12, |y| op.update(y, shape, &mut states[..3]));
    assert_refused("tile has 11", 11, |y| op.update(y, shape, &mut states));
    assert_eq!(states, [SoftmaxState::EMPTY; 4]);
}
