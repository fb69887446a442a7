//! RMS, layer and group normalisation as a user calls them, on each ISA that the CPU has.

use std::mem::MaybeUninit;

use actkern::{Activation, DType, Elu, GroupNorm, Isa, LayerNorm, RmsNorm, Rows, Silu};
use actkern_harness::check::Effort;
use actkern_harness::floats::{Float, Format};
use half::{bf16, f16};
use libtest_mimic::Trial;

use crate::failures::assert_refused;
use crate::per_isa::on_each_isa;
use crate::samples::{patterns, uniform, untouched};
use crate::settings::SETTINGS;

pub fn trials() -> Vec<Trial> {
    let per_isa = on_each_isa![
        |isa| isa;
        hard_rows_keep_the_bounds,
        a_constant_row_gives_the_bias,
        a_nan_spoils_only_its_row,
        every_form_gives_the_same_bits,
        a_groups_activation_takes_f32,
    ];
    crate::trials![
        a_mean_that_dwarfs_the_spread_is_taken_off,
        weights_at_their_limits_keep_the_bound,
        bad_calls_are_refused
    ]
    .into_iter()
    .chain(per_isa)
    .collect()
}

/// Rows at both ends of the type's range, with outliers, and with a mean that dwarfs the spread.
fn hard_rows<T: Float>(cols: usize) -> Vec<T> {
    let (format, noise) = (Format::of(T::DTYPE), uniform::<f32>(cols as u64, cols, 1.0));
    let least = format.min_normal * format.epsilon;
    let sizes = [
        1.0,
        format.max / 4.0,
        format.max.sqrt(),
        format.min_normal.sqrt(),
        format.min_normal,
        40.0 * least,
    ];
    let shapes: [&dyn Fn(usize, f64) -> f64; 6] = [
        &|col, size| size * f64::from(noise[col]),
        &|col, size| size * (1.0 + f64::from(noise[col])),
        &|col, size| size * 1.3 + format.ulp(size) * f64::from((3.0 * noise[col]).round()),
        &|col, size| size * 1.7 + if col == cols / 2 { format.ulp(size * 1.7) } else { 0.0 },
        &|col, size| if col == 0 { size } else { size * 1e-4 * f64::from(noise[col]) },
        &|col, size| size * if col % 2 == 0 { 1.1 } else { -1.1 },
    ];
    let row = |(size, shape): (f64, &dyn Fn(usize, f64) -> f64)| {
        Vec::from_iter((0..cols).map(|col| T::nearest(shape(col, size))))
    };
    sizes.into_iter().flat_map(|size| shapes.map(|shape| (size, shape))).flat_map(row).collect()
}

/// Each value less the mean, over the deviation.
fn standardised<T: Float>(row: &[T], epsilon: f32) -> Vec<f64> {
    let (n, moved) = (row.len() as f64, row.iter().map(|x| x.to_double() - row[0].to_double()));
    let mean = moved.clone().sum::<f64>() / n;
    let deviation =
        (moved.clone().map(|x| (x - mean).powi(2)).sum::<f64>() / n + f64::from(epsilon)).sqrt();
    moved.map(|x| if deviation == 0.0 { 0.0 } else { (x - mean) / deviation }).collect()
}

/// `allowed` is the error of the f32 result, which a 16-bit type then rounds.
#[track_caller]
fn assert_within<T: Float>(y: T, exact: f64, allowed: f64, place: (usize, usize)) {
    let (y, format) = (y.to_double(), Format::of(T::DTYPE));
    let rounding = if T::DTYPE == DType::F32 { 0.0 } else { 0.5 * format.ulp(y) };
    let is_flushed =
        cfg!(target_arch = "arm") && y == 0.0 && exact.abs() < 1.001 * f64::from(f32::MIN_POSITIVE);
    assert!(
        (y - exact).abs() <= allowed + rounding || is_flushed,
        "{y:e} for {exact:e} at (row, columns) {place:?}"
    );
}

fn hard_rows_keep_the_bounds<T: Float>(isa: Isa) {
    let is_whole = SETTINGS.effort == Effort::Native && T::DTYPE == DType::F32;
    for (cols, epsilon) in [
        (2, 0.0),
        (12, 1e-5),
        (100, 0.0),
        (300, 1e-12),
        (if is_whole { 262_144 } else { 600 }, 0.0),
    ] {
        let (x, mut y) = (hard_rows::<T>(cols), untouched::<T>(36 * cols));
        let [weight, bias] = [1, 2].map(|seed| uniform::<f32>(seed, cols, 1.0));
        let rows = || x.chunks(cols).enumerate();

        for offset in [0.0, 1.0] {
            let norm = RmsNorm::new(&weight, epsilon).with_isa(isa).unwrap();
            if offset == 1.0 { norm.one_plus_weight() } else { norm }.apply(&x, &mut y).unwrap();
            for (row, x) in rows() {
                let square = x.iter().map(|x| x.to_double().powi(2)).sum::<f64>() / cols as f64;
                for col in (0..cols).filter(|_| square > 0.0) {
                    let exact = x[col].to_double() / (square + f64::from(epsilon)).sqrt()
                        * (f64::from(weight[col]) + offset);
                    let ulp = if isa.has_fma() { 4.0 } else { 6.0 };
                    assert_within(
                        y[row * cols + col],
                        exact,
                        ulp * Format::of(DType::F32).ulp(exact),
                        (row, cols),
                    );
                }
            }
        }

        let mut grouped = untouched::<T>(x.len());
        LayerNorm::new(&weight, epsilon)
            .bias(&bias)
            .with_isa(isa)
            .unwrap()
            .apply(&x, &mut y)
            .unwrap();
        let groups =
            GroupNorm::new(&weight[..2], 1, epsilon).bias(&bias[..2]).with_isa(isa).unwrap();
        groups.apply(&x, &mut grouped, cols / 2).unwrap();
        for (row, x) in rows() {
            for (col, value) in standardised(x, epsilon).into_iter().enumerate() {
                for (y, at) in [(&y, col), (&grouped, 2 * col / cols)] {
                    let exact = value * f64::from(weight[at]) + f64::from(bias[at]);
                    assert_within(
                        y[row * cols + col],
                        exact,
                        2e-6 * exact.abs().max(1.0),
                        (row, cols),
                    );
                }
            }
        }
    }
}

fn a_mean_that_dwarfs_the_spread_is_taken_off() {
    let mut row = [40000.0_f32, 40001.0, 40002.0, 40003.0];
    LayerNorm::new(&[1.0_f32; 4], 1e-5).apply_in_place(&mut row).unwrap();
    assert_eq!(row.map(|y| (y * 1e4).round()), [-13416.0, -4472.0, 4472.0, 13416.0]);
}

fn weights_at_their_limits_keep_the_bound() {
    for (size, weight) in [1e-30_f32, 3e-14, 1e18, 2e18, 1e38]
        .into_iter()
        .flat_map(|size| [(size, 1e-20_f32), (size, 1e13)])
    {
        let mut row = vec![0.0; 1 << 18];
        row[7] = size;
        RmsNorm::new(&vec![weight; row.len()], 0.0).apply_in_place(&mut row).unwrap();
        let exact = 512.0 * f64::from(weight);
        assert_within(row[7], exact, 4.0 * Format::of(DType::F32).ulp(exact), (0, row.len()));
    }
}

fn a_constant_row_gives_the_bias<T: Float>(isa: Isa) {
    let format = Format::of(T::DTYPE);
    let (weight, mut bias) = (uniform::<T>(1, 51, 2.0), uniform::<T>(2, 51, 2.0));
    bias[0] = T::narrow(0.0);
    for value in [
        0.0,
        0.1,
        -7777.7,
        format.max,
        format.min_normal * format.epsilon,
        format.min_normal.sqrt() * 1.1,
    ] {
        for epsilon in [0.0, 1e-5] {
            let (mut layer, mut group) = ([T::nearest(value); 51], [T::nearest(value); 51]);
            LayerNorm::new(&weight, epsilon)
                .bias(&bias)
                .with_isa(isa)
                .unwrap()
                .apply_in_place(&mut layer)
                .unwrap();
            GroupNorm::new(&weight, 1, epsilon)
                .bias(&bias)
                .with_isa(isa)
                .unwrap()
                .apply_in_place(&mut group, 1)
                .unwrap();
            for y in [layer, group] {
                assert!(
                    y.iter().zip(&bias).all(|(y, bias)| y.widen() == bias.widen()),
                    "{value:e}"
                );
            }
        }
    }
}

fn a_nan_spoils_only_its_row<T: Float>(isa: Isa) {
    let weight = uniform::<T>(1, 20, 1.0);
    type Call<'a, T> = &'a dyn Fn(&mut [T]);
    let calls: [Call<'_, T>; 3] = [
        &|x| RmsNorm::new(&weight, 1e-6).with_isa(isa).unwrap().apply_in_place(x).unwrap(),
        &|x| LayerNorm::new(&weight, 1e-6).with_isa(isa).unwrap().apply_in_place(x).unwrap(),
        &|x| {
            GroupNorm::new(&weight[..6], 3, 1e-6)
                .with_isa(isa)
                .unwrap()
                .apply_in_place(x, 10)
                .unwrap()
        },
    ];
    for (call, special) in
        calls.into_iter().flat_map(|call| [(call, f32::NAN), (call, f32::NEG_INFINITY)])
    {
        let (mut clean, mut spoilt) = (uniform::<T>(2, 60, 5.0), uniform::<T>(2, 60, 5.0));
        spoilt[39] = T::narrow(special);
        [&mut clean, &mut spoilt].into_iter().for_each(|x| call(x));
        assert!(spoilt.drain(20..40).all(|y| y.widen().is_nan()));
        clean.drain(20..40);
        assert_eq!(patterns(&spoilt), patterns(&clean));
    }
}

fn every_form_gives_the_same_bits<T: Float>(isa: Isa) {
    macro_rules! check {
        ($norm:expr, $rows:expr, $cols:expr) => {{
            let (norm, rows, cols) = ($norm.with_isa(isa).unwrap(), $rows, $cols);
            let [x, residual] = [3, 4].map(|seed| uniform::<T>(seed, rows * cols, 5.0));
            let sums = Vec::from_iter(
                x.iter().zip(&residual).map(|(a, b)| T::narrow(a.widen() + b.widen())),
            );
            let mut expected = untouched(x.len());
            norm.apply(&sums, &mut expected).unwrap();
            let is_expected = |y: &[T]| patterns(y) == patterns(&expected);
            assert!(is_expected(
                norm.apply_uninit(&sums, &mut vec![MaybeUninit::uninit(); x.len()]).unwrap()
            ));

            let (mut y, mut stored) = (untouched(x.len()), residual.clone());
            norm.add_apply(&x, &mut stored, &mut y).unwrap();
            assert!(is_expected(&y) && patterns(&stored) == patterns(&sums));
            let (mut y, mut stored) = (x.clone(), residual.clone());
            norm.add_apply_in_place(&mut y, &mut stored).unwrap();
            assert!(is_expected(&y) && patterns(&stored) == patterns(&sums));
            norm.apply_in_place(&mut stored).unwrap();
            assert!(is_expected(&stored));

            let padded = |dense: &[T], by| {
                Vec::from_iter(dense.chunks(cols).flat_map(|row| [row, &untouched(by)].concat()))
            };
            let shape = Rows::new(rows, cols).with_strides(cols + 3, cols + 1);
            let (mut y, mut stored) = (untouched(rows * (cols + 1)), padded(&residual, 3));
            norm.add_apply_rows(&padded(&x, 3), &mut stored, &mut y, shape).unwrap();
            assert_eq!(
                (patterns(&y), patterns(&stored)),
                (patterns(&padded(&expected, 1)), patterns(&padded(&sums, 3)))
            );
            let (mut over, mut sums) = (padded(&x, 3), padded(&residual, 3));
            norm.add_apply_rows_in_place(
                &mut over,
                &mut sums,
                shape.with_strides(cols + 3, cols + 3),
            )
            .unwrap();
            assert_eq!(
                (patterns(&over), patterns(&sums)),
                (patterns(&padded(&expected, 3)), patterns(&stored))
            );
            y.fill(untouched(1)[0]);
            norm.apply_rows(&stored, &mut y, shape).unwrap();
            norm.apply_rows_in_place(&mut stored, shape.with_strides(cols + 3, cols + 3)).unwrap();
            assert_eq!(
                (patterns(&y), patterns(&stored)),
                (patterns(&padded(&expected, 1)), patterns(&padded(&expected, 3)))
            );
        }};
    }
    for (rows, cols) in [(9, 3), (40, 70), (2, 1100)] {
        let weight = uniform::<T>(1, cols, 1.0);
        check!(RmsNorm::new(&weight, 1e-6), rows, cols);
        check!(LayerNorm::new(&weight, 1e-5).bias(&weight), rows, cols);
    }
}

fn a_groups_activation_takes_f32<T: Float>(isa: Isa) {
    fn check<T: Float>(
        op: impl Activation,
        isa: Isa,
        [channels, groups, positions]: [usize; 3],
        mean: f32,
    ) {
        let [weight, bias] = [1, 2].map(|seed| uniform::<T>(seed, channels, 1.0));
        let x = Vec::from_iter(
            uniform::<f32>(3, 2 * channels * positions, 3.0).iter().map(|x| T::narrow(x + mean)),
        );
        let mut y = x.clone();
        let norm =
            GroupNorm::new(&weight, groups, 1e-5).bias(&bias).activation(op).with_isa(isa).unwrap();
        norm.apply_in_place(&mut y, positions).unwrap();
        let values =
            x.chunks(channels / groups * positions).flat_map(|group| standardised(group, 1e-5));
        for (at, value) in values.enumerate() {
            let channel = at / positions % channels;
            let exact =
                op.eval((value * weight[channel].to_double() + bias[channel].to_double()) as f32);
            assert_within(
                y[at],
                exact.into(),
                3e-6 * f64::from(exact.abs().max(1.0)),
                (at, positions),
            );
        }
    }
    for (shape, mean) in
        [([6, 3, 49], 0.0), ([140, 2, 3], 0.0), ([140, 2, 20], 100.0), ([2, 1, 1100], 100.0)]
    {
        check::<T>(Silu, isa, shape, mean);
        check::<T>(Elu::default(), isa, shape, mean);
    }
}

fn bad_calls_are_refused() {
    let (x, weight) = ([1.0_f32; 12], [1.0_f32; 4]);
    let (rms, layer) = (RmsNorm::new(&weight, 1e-6), LayerNorm::new(&weight, 1e-5));
    assert_refused("11 elements are not a whole number", 11, |y| rms.apply_in_place(y));
    assert_refused("output has 8", 8, |y| rms.apply(&x, y));
    assert_refused("residual has 8", 8, |residual| rms.add_apply(&x, residual, &mut [0.0; 12]));
    assert_refused("output has 16", 12, |residual| rms.add_apply(&x, residual, &mut [0.0; 16]));
    assert_refused("residual has 11", 11, |residual| {
        rms.add_apply_rows(&x, residual, &mut [0.0; 12], Rows::new(3, 4))
    });
    assert_refused("weight has 4 elements but must have 3", 12, |y| {
        rms.apply_rows(&x, y, Rows::new(4, 3))
    });
    assert_refused("no columns", 12, |y| RmsNorm::<f32>::new(&[], 0.0).apply(&x, y));
    assert_refused("bias has 3", 12, |y| layer.bias(&weight[..3]).apply(&x, y));
    assert_refused("`bias` was given twice", 12, |y| {
        layer.bias(&weight).bias(&weight).apply(&x, y)
    });
    for epsilon in [-1e-9, f32::NAN, f32::INFINITY] {
        assert_refused("not defined", 12, |y| RmsNorm::new(&weight, epsilon).apply(&x, y));
        assert_refused("not defined", 12, |y| GroupNorm::new(&weight, 2, epsilon).apply(&x, y, 3));
    }
    let mixed = RmsNorm::new(&[f16::ONE], 0.0).apply_in_place(&mut [bf16::ONE]).unwrap_err();
    assert!(mixed.to_string().contains("`weight`"));

    let groups = |count| GroupNorm::new(&weight, count, 1e-5);
    assert_refused("to divide the channels", 12, |y| groups(3).apply(&x, y, 3));
    assert_refused("to divide the channels", 12, |y| groups(0).apply(&x, y, 3));
    assert_refused("not a whole number", 12, |y| groups(2).apply(&x, y, 2));
    assert_refused("no columns", 12, |y| groups(2).apply(&x, y, 0));
    assert_refused("overflows", 12, |y| groups(2).apply(&x, y, usize::MAX));
    assert_refused("bias has 3", 12, |y| groups(2).bias(&weight[..3]).apply(&x, y, 3));
    assert_refused("`elu` is not defined", 12, |y| {
        groups(2).activation(Elu { alpha: f32::NAN }).apply(&x, y, 3)
    });

    assert_eq!(rms.apply::<f32>(&[], &mut []), Ok(()));
    assert_eq!(RmsNorm::<f32>::new(&[], 0.0).add_apply::<f32>(&[], &mut [], &mut []), Ok(()));
    assert_eq!(
        [0, 3, usize::MAX / 4].map(|positions| groups(2).apply::<f32>(&[], &mut [], positions)),
        [Ok(()), Ok(()), Ok(())]
    );
}
