//! Softmax as a user calls it, on each ISA that the CPU has.

use actkern::{DType, Error, Isa, Kernel, Rows, Softmax, log_softmax, softmax};
use actkern_harness::check::Effort;
use actkern_harness::floats::{Float, Format};
use actkern_harness::random::Random;
use libtest_mimic::Trial;

use crate::failures::panic_message;
use crate::per_isa::on_each_isa;
use crate::samples::patterns;
use crate::settings::SETTINGS;

const INF: f32 = f32::INFINITY;
/// The longest rows whose values a kernel may keep on the stack between its passes.
const LONGEST_KEPT: usize = 4096;
const LONG: usize = LONGEST_KEPT + 1;
/// Partial vectors, whole ones, and several blocks.
const WIDTHS: [usize; 8] = [1, 2, 7, 16, 49, 65, 200, LONG];

pub fn trials() -> Vec<Trial> {
    let per_isa = on_each_isa![
        |isa| Softmax::new().with_isa(isa).unwrap();
        random_rows_keep_the_bounds,
        every_length_keeps_the_bounds_with_and_without_a_mask,
        long_rows_keep_the_bounds,
        a_logarithm_near_zero_keeps_its_digits,
        the_tail_is_kept_and_then_exactly_zero,
        equal_entries_share_exactly,
        nan_and_infinity_spoil_only_their_row,
        a_fully_masked_row_gives_nan_or_zeros,
        the_scale_comes_before_the_mask,
        a_mask_of_zeros_changes_no_bit,
        a_subnormal_input_counts,
        every_form_gives_the_same_bits,
    ];
    let unwinding = crate::trials![a_length_mismatch_panics_before_any_write];
    crate::trials![
        the_functions_are_the_plain_builder,
        bad_shapes_are_refused_before_any_write,
        row_kernels_have_no_handles
    ]
    .into_iter()
    .chain(unwinding.into_iter().map(|trial| trial.with_ignored_flag(!cfg!(panic = "unwind"))))
    .chain(per_isa)
    .collect()
}

fn narrow<T: Float>(values: &[f32]) -> Vec<T> {
    values.iter().map(|&value| T::narrow(value)).collect()
}

fn widen<T: Float>(values: &[T]) -> Vec<f32> {
    values.iter().map(|value| value.widen()).collect()
}

fn draw<T: Float>(len: usize, reach: f64, random: &mut Random) -> Vec<T> {
    (0..len).map(|_| T::nearest(random.within(reach))).collect()
}

fn results<T: Float>(op: Softmax<'_, T>, x: &[T], cols: usize) -> Vec<T> {
    let mut y = vec![T::narrow(-7.0); x.len()];
    op.apply(x, &mut y, cols).unwrap();
    y
}

/// The definition in `Softmax`'s documentation, in f64.
pub fn exact(entries: &[f32], is_log: bool) -> Vec<f64> {
    let largest = entries.iter().copied().fold(-INF, f32::max);
    let differences = entries.iter().map(|entry| f64::from(entry - largest));
    // The term of one largest entry is 1. Left out, it cannot swamp the others.
    let top = entries.iter().position(|&entry| entry == largest);
    let others = differences.clone().enumerate().filter(|&(col, _)| Some(col) != top);
    let rest: f64 = others.map(|(_, d)| d.exp()).sum();
    differences.map(|d| if is_log { d - rest.ln_1p() } else { d.exp() / (1.0 + rest) }).collect()
}

/// Whether one result keeps the bound that `Softmax` documents.
pub fn is_within_bound(dtype: DType, is_log: bool, y: f64, exact: f64) -> bool {
    let format = Format::of(dtype);
    let may_flush = cfg!(target_arch = "arm") && dtype != DType::F16;
    let is_flushed = may_flush && y == 0.0 && exact.abs() < 1.001 * format.min_normal;
    let ulp = (y - exact).abs() / format.ulp(exact);
    let is_close = if dtype == DType::F32 { ulp <= 16.0 } else { ulp < 1.0 };
    let is_in_range = if is_log { y <= 0.0 } else { (0.0..=1.0).contains(&y) };
    (is_close || is_flushed || y == format.round(exact)) && is_in_range
}

/// Judges `op` and its logarithm on `x`, which its options turn into `entries`.
#[track_caller]
fn assert_bounds<T: Float>(op: Softmax<'_, T>, x: &[T], entries: &[f32], cols: usize) {
    for (op, is_log) in [(op, false), (op.log(), true)] {
        for (entries, results) in entries.chunks(cols).zip(results(op, x, cols).chunks(cols)) {
            let largest = entries.iter().copied().fold(-INF, f32::max);
            for (col, exact) in exact(entries, is_log).into_iter().enumerate() {
                let (y, d) = (results[col].to_double(), entries[col] - largest);
                assert!(
                    is_within_bound(T::DTYPE, is_log, y, exact)
                        && (is_log || d >= -104.0 || y == 0.0),
                    "{y:e} for {exact:e} in column {col} of {cols}, at d = {d} and is_log = {is_log}"
                );
            }
        }
    }
}

#[track_caller]
fn assert_plain_bounds<T: Float>(op: Softmax<'_, T>, x: &[T], cols: usize) {
    assert_bounds(op, x, &widen(x), cols);
}

fn is_emulated() -> bool {
    SETTINGS.effort == Effort::Emulated
}

fn random_rows_keep_the_bounds<T: Float>(op: Softmax<'_, T>) {
    let random = &mut Random::new(11);
    let (rows, widths) = if is_emulated() {
        (2, WIDTHS.to_vec())
    } else {
        (5, (1..=200).chain([LONGEST_KEPT, LONG]).collect())
    };
    for cols in widths {
        for reach in [0.01, 5.0, 55.0, 6e4, Format::of(T::DTYPE).max] {
            assert_plain_bounds(op, &draw::<T>(rows * cols, reach, random), cols);
        }
    }
}

fn every_length_keeps_the_bounds_with_and_without_a_mask<T: Float>(op: Softmax<'_, T>) {
    let random = &mut Random::new(19);
    for cols in (1..=70).chain(4090..=4100).step_by(if is_emulated() { 3 } else { 1 }) {
        // The shortest rows run side by side, so there are more of them than fill a batch.
        let rows = if cols <= 8 { 301 } else { 3 };
        let x = draw::<T>(rows * cols, 9.0, random);
        assert_plain_bounds(op, &x, cols);
        for mask_rows in [1, rows] {
            let mut mask = draw::<T>(mask_rows * cols, 3.0, random);
            for row in mask.chunks_mut(cols).filter(|_| cols > 1) {
                row[random.index(cols)] = T::narrow(-INF);
            }
            let masked = x.iter().zip(mask.iter().cycle()).map(|(x, m)| x.widen() + m.widen());
            assert_bounds(op.mask(&mask), &x, &masked.collect::<Vec<_>>(), cols);
        }
    }
}

fn a_logarithm_near_zero_keeps_its_digits<T: Float>(op: Softmax<'_, T>) {
    for cols in WIDTHS.map(|cols| cols + 1) {
        let mut x = vec![T::narrow(-INF); cols];
        (x[0], x[cols - 1]) = (T::narrow(16.942_385), T::narrow(0.0));
        assert_plain_bounds(op, &x, cols);
        if T::DTYPE == DType::F32 {
            let first = results(op.log(), &x, cols)[0].widen();
            assert!((first + 4.385e-8).abs() < 1e-11, "{first:e} in a row of {cols}");
        }
    }
}

fn long_rows_keep_the_bounds<T: Float>(op: Softmax<'_, T>) {
    let cols = if is_emulated() { 8191 } else { 1 << 18 };
    assert_plain_bounds(op, &draw::<T>(cols, 12.0, &mut Random::new(12)), cols);
    // Equal terms round the same way at each step, and small ones vanish beside the largest.
    for others in [-0.1, -16.7, -19.5] {
        for (cols, largest_at) in [(cols, 0), (LONGEST_KEPT, 0), (LONGEST_KEPT, LONGEST_KEPT - 1)] {
            let mut x = vec![T::narrow(others); cols];
            x[largest_at] = T::narrow(0.0);
            assert_plain_bounds(op, &x, cols);
        }
    }
}

fn the_tail_is_kept_and_then_exactly_zero<T: Float>(op: Softmax<'_, T>) {
    let steps = if is_emulated() { 100 } else { 20_000 };
    let tail = (0..steps).map(|step| -80.0 - 35.0 * step as f32 / steps as f32);
    let x: Vec<f32> = [0.0, -104.000_01, -1e4, -INF].into_iter().chain(tail).collect();
    assert_plain_bounds(op, &narrow::<T>(&x), x.len());
    for part in x.chunks(LONGEST_KEPT - 1) {
        assert_plain_bounds(op, &narrow::<T>(&[part, &[0.0]].concat()), part.len() + 1);
    }

    for cols in WIDTHS.map(|cols| 2 * cols) {
        let mut x = draw::<T>(cols, 5.0, &mut Random::new(13));
        x[cols / 2..].fill(T::narrow(-INF));
        assert_plain_bounds(op, &x, cols);
    }
}

fn equal_entries_share_exactly<T: Float>(op: Softmax<'_, T>) {
    for (cols, value) in [(1, -3.0), (2, 6e4), (64, -6e4), (4096, 0.0)] {
        let y = results(op, &vec![T::narrow(value); cols], cols);
        assert_eq!(widen(&y), vec![1.0 / cols as f32; cols]);
    }
    assert_eq!(widen(&results(op.log(), &narrow::<T>(&[-3.0, 8.0]), 1)), [0.0; 2]);
}

fn nan_and_infinity_spoil_only_their_row<T: Float>(op: Softmax<'_, T>) {
    let all_ones = T::from_pattern(u32::MAX);
    let ops = [op, op.log().zero_masked_rows(), op.scale(0.5)];
    for (op, cols) in ops.into_iter().cycle().zip([7, 49, 70, LONG, LONG, LONG]) {
        let x = draw::<T>(3 * cols, 5.0, &mut Random::new(14));
        let clean = patterns(&results(op, &x, cols));
        for col in (0..cols).step_by(if is_emulated() { 3 + cols / 80 * 20 } else { 1 + cols / 80 })
        {
            for (bad, is_hidden) in [(T::narrow(INF), false), (all_ones, false), (all_ones, true)] {
                let mut x = x.clone();
                if is_hidden {
                    x[cols..2 * cols].fill(T::narrow(-INF));
                }
                x[cols + col] = bad;
                let y = results(op, &x, cols);
                assert!(y[cols..2 * cols].iter().all(|y| y.widen().is_nan()), "{col} of {cols}");
                assert_eq!(patterns(&y[..cols]), clean[..cols]);
                assert_eq!(patterns(&y[2 * cols..]), clean[2 * cols..]);
            }
        }
    }
}

fn a_fully_masked_row_gives_nan_or_zeros<T: Float>(op: Softmax<'_, T>) {
    for cols in WIDTHS {
        let finite = draw::<T>(2 * cols, 5.0, &mut Random::new(15));
        let hidden = |mut values: Vec<T>| {
            values[..cols].fill(T::narrow(-INF));
            values
        };
        let (x, mask) = (hidden(finite.clone()), hidden(vec![T::default(); 2 * cols]));
        for (op, nothing) in [(op, 0.0), (op.log(), -INF)] {
            let visible = patterns(&results(op, &finite[cols..], cols));
            let nans = results(op, &x, cols);
            assert!(nans[..cols].iter().all(|y| y.widen().is_nan()));
            assert_eq!(patterns(&nans[cols..]), visible);
            for (op, x) in [(op.zero_masked_rows(), &x), (op.mask(&mask), &finite)] {
                let y = results(op, x, cols);
                assert_eq!(patterns(&y[..cols]), vec![T::narrow(nothing).pattern(); cols]);
                assert_eq!(patterns(&y[cols..]), visible);
            }
        }
    }
}

fn a_subnormal_input_counts<T: Float>(op: Softmax<'_, T>) {
    let (tiny, scale) = (Format::of(T::DTYPE).min_normal / 2.0, 2.0_f32.powi(127));
    let x = [0.0, 0.0, tiny, 0.0, 0.0, 0.0].map(T::nearest);
    assert_bounds(op.scale(scale), &x, &x.map(|x| x.widen() * scale), 2);
}

fn a_mask_of_zeros_changes_no_bit<T: Float>(op: Softmax<'_, T>) {
    let random = &mut Random::new(7);
    for cols in WIDTHS {
        let (x, zeros) = (draw::<T>(20 * cols, 3.0, random), vec![T::default(); 20 * cols]);
        for op in [op, op.log()] {
            let [masked, plain] = [op.mask(&zeros), op].map(|op| results(op, &x, cols));
            assert_eq!(patterns(&masked), patterns(&plain), "rows of {cols}");
        }
    }
}

fn the_scale_comes_before_the_mask<T: Float>(op: Softmax<'_, T>) {
    let random = &mut Random::new(16);
    for (cols, rows, mask_rows) in [(7, 21, 3), (49, 2, 1), (200, 2, 2), (LONG, 4, 2)] {
        let x = draw::<T>(rows * cols, 40.0, random);
        let mut mask = draw::<T>(mask_rows * cols, 9.0, random);
        mask.iter_mut().step_by(3).for_each(|value| *value = T::narrow(-INF));
        for scale in [1.0, 0.088_388, -1.7, 0.0] {
            let scaled: Vec<f32> = x.iter().map(|x| x.widen() * scale).collect();
            assert_bounds(op.scale(scale), &x, &scaled, cols);
            let masked = scaled.iter().zip(mask.iter().cycle()).map(|(x, mask)| x + mask.widen());
            assert_bounds(
                op.scale(scale).queries(mask_rows).mask(&mask),
                &x,
                &masked.collect::<Vec<_>>(),
                cols,
            );
        }
    }
    for scale in [f32::NAN, INF, -INF] {
        let y =
            results(op.scale(scale).zero_masked_rows(), &narrow::<T>(&[-1.0, -2.0, 1.0, 2.0]), 2);
        assert!(y.iter().all(|y| y.widen().is_nan()), "at a scale of {scale}");
    }
}

fn every_form_gives_the_same_bits<T: Float>(op: Softmax<'_, T>) {
    let (random, padding) = (&mut Random::new(17), T::narrow(f32::NAN));
    for (cols, rows) in [(7, 35), (65, 3), (LONG, 3)] {
        let (x, mask) = (draw::<T>(rows * cols, 9.0, random), draw::<T>(cols, 3.0, random));
        let padded = |values: &[T], stride: usize| {
            let rows: Vec<&[T]> = values.chunks(cols).collect();
            rows.join(&vec![padding; stride - cols][..])
        };
        for op in [op, op.log(), op.scale(0.3), op.mask(&mask).log()] {
            let alone: Vec<T> = x.chunks(cols).flat_map(|row| results(op, row, cols)).collect();
            assert_eq!(patterns(&results(op, &x, cols)), patterns(&alone));

            let mut values = x.clone();
            op.apply_in_place(&mut values, cols).unwrap();
            assert_eq!(patterns(&values), patterns(&alone));

            let mut room = Vec::with_capacity(x.len());
            let written = op.apply_uninit(&x, &mut room.spare_capacity_mut()[..x.len()], cols);
            assert_eq!(patterns(written.unwrap()), patterns(&alone));

            let (shape, expected) = (Rows::new(rows, cols), padded(&alone, cols + 3));
            let mut y = vec![padding; expected.len()];
            let strided = shape.with_strides(cols + 1, cols + 3);
            op.apply_rows(&padded(&x, cols + 1), &mut y, strided).unwrap();
            assert_eq!(patterns(&y), patterns(&expected));

            let mut values = padded(&x, cols + 3);
            op.apply_rows_in_place(&mut values, shape.with_strides(cols + 3, cols + 3)).unwrap();
            assert_eq!(patterns(&values), patterns(&expected));
        }
    }
}

fn the_functions_are_the_plain_builder() {
    fn shared<T: Copy + Send + Sync>(value: T) -> T {
        value
    }
    let (x, mut y) = (draw::<f32>(30, 5.0, &mut Random::new(18)), [0.0; 30]);
    softmax(&x, &mut y, 10).unwrap();
    assert_eq!(results(shared(Softmax::default()), &x, 10), y);
    log_softmax(&x, &mut y, 10).unwrap();
    assert_eq!(results(Softmax::new().log(), &x, 10), y);
    assert_plain_bounds(Softmax::new(), &x, 10);
    assert_eq!(softmax::<f32>(&[], &mut [], 3), Ok(()));

    let foreign = Isa::all().find(|isa| !isa.is_supported()).unwrap();
    assert_eq!(Softmax::<f32>::new().with_isa(foreign).err(), Some(Error::UnsupportedIsa(foreign)));
}

fn bad_shapes_are_refused_before_any_write() {
    let (op, x, y) = (Softmax::new(), &[1.0_f32; 6], &mut [9.0; 6]);
    let two = Rows::new(2, 3);
    let refusals = [
        (op.apply(x, y, 0), "no columns"),
        (op.apply(x, y, 4), "6 elements are not a whole number of rows"),
        (op.apply_in_place(y, 7), "6 elements are not a whole number of rows"),
        (op.mask(&x[..4]).apply(x, y, 3), "a mask of 4 elements"),
        (op.mask(&x[..4]).apply_in_place(y, 2), "does not fit 3 rows of 2"),
        (op.mask(&x[..2]).apply_in_place(y, 1), "as `queries` states"),
        (op.queries(3).mask(&x[..2]).apply_in_place(y, 1), "a mask of 2 elements"),
        (op.queries(4).apply_in_place(y, 1), "6 rows are not a whole number of heads of 4"),
        (op.queries(0).apply_in_place(y, 1), "heads of 0"),
        (op.mask(x).log().mask(x).apply_in_place(y, 3), "`mask` was given twice"),
        (op.queries(2).queries(1).apply_in_place(y, 3), "`queries` was given twice"),
        (op.queries(2).queries(2).mask(x).apply_in_place(y, 3), "`queries` was given twice"),
        (op.scale(0.5).scale(2.0).apply_in_place(y, 3), "`scale` was given twice"),
        (op.mask::<f32>(&[]).apply(x, y, 3), "a mask of 0 elements"),
        (op.apply_rows(x, y, two.with_strides(4, 3)), "the input has 6 elements"),
        (op.apply_rows(x, y, two.with_strides(3, 4)), "the output has 6 elements"),
        (op.apply_rows(x, y, two.with_strides(3, 2)), "the output stride is 2"),
        (op.apply_rows(x, y, two.with_strides(usize::MAX, 3)), "overflows"),
        (op.apply_rows_in_place(y, two.with_strides(3, 4)), "equal strides"),
    ];
    for (outcome, cause) in refusals {
        let message = outcome.expect_err(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(*y, [9.0; 6]);
}

fn a_length_mismatch_panics_before_any_write() {
    let mut y = [9.0_f32; 4];
    let message = panic_message(|| _ = softmax(&[1.0; 6], &mut y, 2));
    assert_eq!(message, "the input has 6 elements but the output has 4");
    assert_eq!(y, [9.0; 4]);
}

fn row_kernels_have_no_handles() {
    let kernel = actkern::kernels().find(|kernel| kernel.name().starts_with("f32_softmax_scalar"));
    let error = Kernel::<f32>::named(kernel.unwrap().name()).unwrap_err();
    assert!(error.to_string().ends_with("needs a kernel for an activation"), "{error}");
}
