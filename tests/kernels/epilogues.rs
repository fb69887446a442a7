//! The epilogues that read or write more than plain floats: pairs, and codes with a scale for each block.

use actkern::{Activation, BinaryOp, ClampedSwiglu, Identity, Isa, Rows, Silu};
use actkern_harness::floats::Float;
use libtest_mimic::Trial;

use crate::failures::assert_refused;
use crate::per_isa::on_each_isa;
use crate::samples::{patterns, uniform, untouched};

pub fn trials() -> Vec<Trial> {
    let per_isa =
        on_each_isa![|isa| isa; codes_follow_the_f32_results, pairs_give_the_bits_of_two_slices];
    crate::trials![special_blocks_have_no_codes, ties_go_to_even, bad_blocks_are_refused]
        .into_iter()
        .chain(per_isa)
        .collect()
}

fn codes_follow_the_f32_results<T: Float>(isa: Isa) {
    // Short blocks, rows that are longer than a batch, and blocks that are longer than the stack holds.
    for (rows, cols, block, padding) in [
        (5, 96, 32, 0),
        (5, 96, 32, 3),
        (40, 49, 49, 2),
        (3, 7, 1, 0),
        (2, 1500, 100, 1),
        (2, 3000, 3000, 0),
        (2, 5000, 5000, 1),
    ] {
        let [gate, up] = [1, 2].map(|seed| uniform::<T>(seed, rows * cols, 6.0));
        let call = || Silu.on(&gate).bias(&up[..cols]).times(&up).with_isa(isa).unwrap();
        let (mut y, mut scales) = (untouched::<f32>(rows * cols), untouched(rows * cols / block));
        let mut codes = vec![-128; rows * (cols + padding)];
        call().write(&mut y).unwrap();
        let shape = Rows::new(rows, cols).with_strides(cols, cols + padding);
        call().rows(shape).quantize(&mut codes, &mut scales, block).unwrap();

        assert!(
            codes.chunks(cols + padding).all(|row| row[cols..].iter().all(|&code| code == -128))
        );
        let mut codes = codes.chunks(cols + padding).flat_map(|row| &row[..cols]);
        for (y, &scale) in y.chunks(block).zip(&scales) {
            assert_eq!(scale, y.iter().fold(0.0, |largest, y| y.abs().max(largest)) / 127.0);
            for (&y, &code) in y.iter().zip(&mut codes) {
                let exact = if scale == 0.0 { 0.0 } else { f64::from(y) / f64::from(scale) };
                assert!((f64::from(code) - exact).abs() <= 0.501, "{code} for {exact}");
            }
        }
    }
}

fn special_blocks_have_no_codes() {
    for block in [3, 40, 5000] {
        let mut x = vec![1e-37_f32; 5 * block];
        (x[2 * block - 1], x[2 * block], x[3 * block + 1], x[4 * block]) =
            (f32::NAN, -f32::INFINITY, f32::MAX, 2e-36);
        let (mut codes, mut scales) = (vec![1; x.len()], [1.0; 5]);
        Identity.on(&x).quantize(&mut codes, &mut scales, block).unwrap();
        assert!(scales[0] == 0.0 && scales[1].is_nan() && scales[2].is_nan());
        assert_eq!(scales[3..], [f32::MAX / 127.0, 2e-36 / 127.0]);
        assert!(codes[..3 * block].iter().all(|&code| code == 0));
        assert_eq!(
            (&codes[3 * block..][..3], &codes[4 * block..][..2]),
            (&[0, 127, 0][..], &[127, 6][..])
        );
    }
}

fn ties_go_to_even() {
    let mut codes = [0; 6];
    Identity
        .on(&[-254.0_f32, 1.0, 3.0, 5.0, -1.0, -3.0])
        .quantize(&mut codes, &mut [0.0], 6)
        .unwrap();
    assert_eq!(codes, [-127, 0, 2, 2, 0, -2]);
}

fn bad_blocks_are_refused() {
    let (x, mut codes) = ([1.0_f32; 12], [9; 12]);
    assert_refused("a block of at least 1", 3, |scales| {
        Silu.on(&x).quantize(&mut codes, scales, 0)
    });
    assert_refused("not a whole number", 2, |scales| Silu.on(&x).quantize(&mut codes, scales, 5));
    assert_refused("not a whole number", 3, |scales| {
        Silu.on(&x).bias(&x[..6]).quantize(&mut codes, scales, 4)
    });
    assert_refused("scales has 4", 4, |scales| Silu.on(&x).quantize(&mut codes, scales, 4));
    assert_refused("codes has 11", 3, |scales| Silu.on(&x).quantize(&mut codes[..11], scales, 4));
    assert_eq!(codes, [9; 12]);
    assert_eq!(Silu.on::<f32>(&[]).quantize(&mut [], &mut [], 32), Ok(()));
}

fn pairs_give_the_bits_of_two_slices<T: Float>(isa: Isa) {
    let glu = ClampedSwiglu { alpha: 1.702, limit: 7.0, offset: 1.0 };
    for len in [1, 7, 100] {
        let pairs = uniform::<T>(1, 2 * len, 9.0);
        let [gate, up] =
            [0, 1].map(|first| Vec::from_iter(pairs.iter().copied().skip(first).step_by(2)));
        let (mut apart, mut together, mut in_place) =
            (untouched::<T>(len), untouched::<T>(len), pairs.clone());
        glu.on(&gate, &up).with_isa(isa).unwrap().write(&mut apart).unwrap();
        glu.on_pairs(&pairs).with_isa(isa).unwrap().write(&mut together).unwrap();
        glu.on_pairs_mut(&mut in_place).with_isa(isa).unwrap().write_in_place().unwrap();
        assert_eq!(patterns(&together), patterns(&apart));
        assert_eq!(
            patterns(&in_place),
            patterns(&Vec::from_iter(apart.into_iter().zip(up).flat_map(<[T; 2]>::from)))
        );
    }
    assert_eq!(glu.eval(50.0_f32, -50.0), glu.eval(7.0, -7.0));
}
