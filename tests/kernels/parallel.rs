//! The `rayon` feature: the same bits for any number of threads.

use actkern::{
    Activation, AnyActivation, Gelu, GroupNorm, LayerNorm, Layout, Mish, Prelu, QuantParams,
    Quantized, RmsNorm, Rows, Silu, Softmax,
};
use libtest_mimic::Trial;
use rayon::ThreadPoolBuilder;

use crate::samples::{patterns, uniform, untouched};

/// No multiple of a chunk or a vector. Heavy work is split at this size, and light at four times it.
const ROWS: usize = 1801;
const CHANNELS: usize = 3 * 101;
const LEN: usize = ROWS * CHANNELS;

pub fn trials() -> Vec<Trial> {
    crate::trials![slices, rows, fused_forms, prelu, softmax, codes, norms, block_codes]
}

/// Runs each call on a fresh output: `serial` once, and `parallel` in pools of several sizes.
pub fn assert_same<T: Clone + Send + Sync + PartialEq>(
    blank: &[T],
    serial: impl Fn(&mut [T]),
    parallel: impl Fn(&mut [T]) + Sync,
) {
    let mut expected = blank.to_vec();
    serial(&mut expected);
    assert!(expected != blank);
    for threads in [1, 2, 5] {
        let mut found = blank.to_vec();
        ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| parallel(&mut found));
        assert!(found == expected, "the results differ with {threads} threads");
    }
}

/// Compares `$call` with `$op` bound to a serial op and to its parallel form.
macro_rules! compare {
    ($op:ident = $serial:expr, $blank:expr, |$y:ident| $call:expr) => {{
        let (serial, parallel) = ($serial, $serial.parallel());
        assert_same(
            $blank,
            |$y| {
                let $op = &serial;
                $call
            },
            |$y| {
                let $op = &parallel;
                $call
            },
        );
    }};
}

fn slices() {
    let x = uniform::<f32>(1, LEN, 9.0);
    compare!(op = Gelu, &untouched(LEN), |y| op.apply(&x, y));
    compare!(op = Gelu.fast(), &x, |y| op.kernel().apply_in_place(y));
    assert_eq!(
        Gelu.parallel().fast().kernel::<f32>().info().name(),
        Gelu.fast().kernel::<f32>().info().name()
    );

    let (mut serial, mut parallel) = (x[..1000].to_vec(), x[..1000].to_vec());
    Gelu.apply_in_place(&mut serial);
    Gelu.parallel().apply_in_place(&mut parallel);
    assert_eq!(patterns(&serial), patterns(&parallel));
}

fn codes() {
    let q = QuantParams { scale: 0.05, zero_point: 120 };
    let mish = Quantized::<u8>::new(Mish, q, q).unwrap();
    let x: Vec<u8> = (0..4 * LEN).map(|at| (at % 251) as u8).collect();
    compare!(op = mish.clone(), &x, |y| op.apply_in_place(y));
    let shape = Rows::new(4 * ROWS, CHANNELS - 5).with_strides(CHANNELS, CHANNELS - 2);
    compare!(op = mish.clone(), &x, |y| op.apply_rows(&x, y, shape).unwrap());
}

fn rows() {
    let x = uniform::<half::f16>(2, LEN, 9.0);
    let shape = Rows::new(ROWS, CHANNELS - 5).with_strides(CHANNELS, CHANNELS - 2);
    compare!(op = Gelu, &untouched(LEN), |y| op.apply_rows(&x, y, shape).unwrap());
}

fn fused_forms() {
    let (x, up) = (uniform::<f32>(3, 2 * LEN, 9.0), uniform::<f32>(4, LEN, 9.0));
    compare!(op = Silu, &untouched(LEN), |y| op.gated(&x[..LEN], &up, y));
    compare!(op = Mish, &x[..LEN], |y| op.gated_in_place(y, &up));
    compare!(op = Silu, &untouched(LEN), |y| op.gated_halves(&x, y, CHANNELS).unwrap());
    compare!(op = Silu, &x, |y| op.gated_halves_in_place(y, CHANNELS).unwrap());
    compare!(op = Gelu, &x, |y| op.biased_in_place(y, &up[..3]).unwrap());
}

fn prelu() {
    let (x, slopes) = (uniform::<f32>(5, 4 * LEN, 9.0), uniform::<f32>(6, ROWS, 2.0));
    for (channels, layout) in [
        (3, Layout::ChannelsLast { channels: 3 }),
        (ROWS, Layout::ChannelsFirst { channels: ROWS, positions: 3 }),
        (ROWS, Layout::ChannelsFirst { channels: ROWS, positions: 101 }),
        (10, Layout::Blocked { channels: 10, positions: 101, block: 4 }),
    ] {
        compare!(op = Prelu::new(&slopes[..channels], layout).unwrap(), &x, |y| op
            .apply_in_place(y)
            .unwrap());
    }
}

fn softmax() {
    // A thread's share of the rows starts within the mask.
    let (x, mask) = (uniform::<f32>(7, LEN, 9.0), uniform::<f32>(8, 3 * ROWS, 2.0));
    compare!(op = Softmax::new(), &untouched(LEN), |y| op.apply(&x, y, CHANNELS).unwrap());
    compare!(op = Softmax::new().queries(ROWS).mask(&mask).log(), &x, |y| op
        .apply_in_place(y, 3)
        .unwrap());
    // And within a head.
    let attention =
        Softmax::new().queries(3).causal(97).window(60).softcap(5.0).sinks(&mask[..ROWS / 3 * 3]);
    compare!(op = attention, &x[..ROWS / 3 * 3 * 300], |y| op.apply_in_place(y, 100).unwrap());
}

fn norms() {
    let (x, weight) = (uniform::<f32>(9, LEN, 9.0), uniform::<f32>(10, CHANNELS, 2.0));
    compare!(op = LayerNorm::new(&weight, 1e-5), &x, |y| op.apply_in_place(y).unwrap());
    compare!(op = RmsNorm::new(&weight, 1e-6), &x, |y| op
        .add_apply_in_place(y, &mut x.clone())
        .unwrap());
    compare!(op = GroupNorm::new(&weight, 101, 1e-5).activation(Silu), &x, |y| op
        .apply_in_place(y, ROWS)
        .unwrap());
}

fn block_codes() {
    let x = uniform::<f32>(11, LEN, 9.0);
    for block in [3, 101, CHANNELS] {
        compare!(op = AnyActivation::from(Silu), &vec![(0, 0.0); LEN], |y| {
            let (mut codes, mut scales) = (vec![0; LEN], vec![0.0; LEN / block]);
            op.on(&x).bias(&x[..CHANNELS]).quantize(&mut codes, &mut scales, block).unwrap();
            y.iter_mut().enumerate().for_each(|(at, y)| *y = (codes[at], scales[at / block]));
        });
    }
}
