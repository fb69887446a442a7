//! Faults planted around sound kernels of row ops, conversions, fused forms and bytes.

use actkern::__private::{Buffer, Facts, Function, Scalars};
use libtest_mimic::Trial;

use super::{assert_fails, checker, leak, scalar_pick};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_row_op_keeps_its_declared_bound,
        a_padded_lane_in_a_fold_is_caught,
        a_drifting_sum_is_caught,
        a_lost_nan_in_a_row_is_caught,
        a_dropped_mask_is_caught,
        a_wrong_residual_is_caught,
        a_row_that_depends_on_its_place_is_caught,
        a_wrong_stride_is_caught,
        a_write_between_rows_is_caught,
        a_truncating_conversion_is_caught,
        swapped_row_values_are_caught,
        a_wrong_code_is_caught,
        a_byte_kernel_of_one_row_is_caught,
    ]
}

/// Checks `$body` as the kernel whose name starts with `$start`, which it may call as `$sound`.
macro_rules! planted {
    ($start:literal, |$sound:ident, $cols:ident, $buffers:ident, $rows:ident| $body:expr) => {{
        unsafe fn run($cols: usize, buffers: *const Buffer, scalars: Scalars, $rows: usize) {
            static KERNEL: std::sync::LazyLock<&actkern::KernelInfo> =
                std::sync::LazyLock::new(|| scalar_pick($start));
            // SAFETY: only the harness calls it, with buffers that have room for the planted fault.
            unsafe {
                let $buffers =
                    std::slice::from_raw_parts(buffers, KERNEL.signature().streams.len());
                let $sound = |buffers: &[Buffer], rows| {
                    KERNEL.facts().run.call($cols, buffers.as_ptr(), scalars, rows)
                };
                $body;
            }
        }
        checker(Vec::new())
            .check(leak(Facts { run: Function::Rows(run), ..*scalar_pick($start).facts() }))
    }};
}

/// # Safety
///
/// The buffer must have that many rows and columns of f32.
unsafe fn change(y: Buffer, rows: usize, cols: usize, new: impl Fn(usize, f32) -> f32) {
    for (row, col) in (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col))) {
        // SAFETY: the caller vouches for it.
        let value = unsafe { &mut *y.row(row).cast::<f32>().add(col) };
        *value = new(row, *value);
    }
}

fn a_row_op_keeps_its_declared_bound() {
    assert_eq!(
        planted!("f32_softmax_scalar", |sound, cols, buffers, rows| sound(buffers, rows)),
        Ok(())
    );
    let boastful = Facts { max_ulp: 0.6, ..*scalar_pick("f32_softmax_scalar").facts() };
    assert_fails(checker(Vec::new()).check(leak(boastful)), "rows", "with 0.6 allowed");
}

fn a_padded_lane_in_a_fold_is_caught() {
    // A zero beside entries near -200 would be the largest, and take all the probability.
    let outcome =
        planted!("f32_softmax_scalar", |sound, cols, buffers, rows| {
            let is_low: Vec<bool> =
                (0..rows).map(|row| *buffers[0].row(row).cast::<f32>() < -150.0).collect();
            sound(buffers, rows);
            change(buffers[1], rows, cols, |row, y| {
                if is_low[row] && !cols.is_multiple_of(4) { 0.0 } else { y }
            })
        });
    assert_fails(outcome, "rows", "gives 0e0");
}

fn a_drifting_sum_is_caught() {
    let outcome = planted!("f32_softmax_scalar", |sound, cols, buffers, rows| {
        sound(buffers, rows);
        change(buffers[1], rows, cols, |_, y| y * (1.0 - cols as f32 * 1e-9))
    });
    assert_fails(outcome, "rows", "cols: 4133");
}

fn a_lost_nan_in_a_row_is_caught() {
    let outcome = planted!("f32_softmax_scalar", |sound, cols, buffers, rows| {
        sound(buffers, rows);
        change(buffers[1], rows, cols, |_, y| y.max(0.0))
    });
    assert_fails(outcome, "rows", "for NaN");
}

fn a_dropped_mask_is_caught() {
    let outcome = planted!("f32_log_softmax_mask_scalar", |sound, cols, buffers, rows| {
        let mut zeros = vec![0.0_f32; cols];
        sound(
            &[buffers[0], buffers[1], Buffer { start: zeros.as_mut_ptr().cast(), stride: 0 }],
            rows,
        )
    });
    assert_fails(outcome, "rows", "the bound rule");
}

fn a_wrong_residual_is_caught() {
    let outcome = planted!("f32_rms_norm_residual_scalar", |sound, cols, buffers, rows| {
        sound(buffers, rows);
        change(buffers[3], rows, cols, |_, sum| sum.next_up())
    });
    assert_fails(outcome, "rows", "of `residual`");
}

fn a_row_that_depends_on_its_place_is_caught() {
    let outcome = planted!("f32_softmax_scalar", |sound, cols, buffers, rows| {
        sound(buffers, rows);
        change(
            buffers[1],
            rows,
            cols,
            |row, y| if row == 70 && y > 0.0 { y.next_down() } else { y },
        )
    });
    assert_fails(outcome, "rows", "in a call of its own");
}

fn a_wrong_stride_is_caught() {
    let outcome = planted!("f32_relu_gated_scalar", |sound, cols, buffers, rows| {
        sound(&[buffers[0], buffers[1], Buffer { stride: 0, ..buffers[2] }], rows)
    });
    assert_fails(outcome, "rows", "in row");
}

fn a_write_between_rows_is_caught() {
    let outcome = planted!("f32_softmax_scalar", |sound, cols, buffers, rows| {
        sound(buffers, rows);
        if rows > 1 && buffers[1].stride > 4 * cols {
            *buffers[1].start.add(4 * cols) = 0;
        }
    });
    assert_fails(outcome, "rows", "past the end of row 0");
}

fn a_truncating_conversion_is_caught() {
    let outcome = planted!("f32_identity_to_bf16_scalar", |_sound, cols, buffers, rows| {
        for (row, col) in (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col))) {
            let bits = *buffers[0].row(row).cast::<u32>().add(col);
            *buffers[1].row(row).cast::<u16>().add(col) = (bits >> 16) as u16;
        }
    });
    assert_fails(outcome, "rows", "the bound rule");
}

fn swapped_row_values_are_caught() {
    let outcome = planted!("f32_identity_scaled_scalar", |sound, cols, buffers, rows| {
        sound(&[buffers[0], buffers[1], buffers[3], buffers[2]], rows)
    });
    assert_fails(outcome, "rows", "the bound rule");
}

fn a_wrong_code_is_caught() {
    let outcome = planted!("u8_lut_scalar", |sound, cols, buffers, rows| {
        let at = (0..cols).find(|&at| *buffers[0].start.add(at) == 201);
        sound(buffers, rows);
        at.inspect(|&at| *buffers[1].start.add(at) ^= 1)
    });
    assert_fails(outcome, "accuracy", "code 201");
}

fn a_byte_kernel_of_one_row_is_caught() {
    let outcome = planted!("u8_lut_scalar", |sound, cols, buffers, _rows| sound(buffers, 1));
    assert_fails(outcome, "rows", "gives");
}
