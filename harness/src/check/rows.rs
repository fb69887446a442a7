//! The checks of a kernel that does a whole softmax of each short row.

use std::ptr;

use actkern::__private::{LONGEST_ROW, RowOptions};
use actkern::KernelInfo;

use super::call::{Fences, Layout, Output, Place, between_fences};
use super::inputs::{Bits, Input};
use super::{Effort, Outcome, width};
use crate::floats::{decode, encode};
use crate::random::Random;
use crate::rows::{exact, is_within_bound};

pub fn check(kernel: &'static KernelInfo, effort: Effort) -> Outcome {
    if !kernel.isa().is_supported() {
        return Err(format!("this CPU does not run `{}`", kernel.isa()));
    }
    let random = &mut Random::new(9);
    for cols in (1..=2 * width::block_len(kernel) + 17).chain([LONGEST_ROW - 1, LONGEST_ROW]) {
        let misaligned = Place::Offsets([(); 3].map(|()| 1 + random.index(15)));
        let places = [Place::BeforeFence, Place::AfterFence, misaligned];
        for (turn, place) in places.into_iter().cycle().take(effort.choose(12, 2)).enumerate() {
            let layout = Layout { place, output: random.pick(&[Output::Apart, Output::OverInput]) };
            let options = RowOptions {
                scale: random.pick(&[1.0, 0.9]),
                cols,
                is_log: random.index(2) == 0,
                masked: random.pick(&[0.0, f32::NEG_INFINITY, f32::NAN]),
            };
            let inputs = inputs(kernel, cols, random.pick(&[0.3, 5.0, 60.0]), random);
            judge(kernel, layout, options, turn % 2 == 0, &inputs)?;
        }
    }
    Ok(())
}

/// A row of -inf, an ordinary one, one with a NaN, and a shorter one.
///
/// The entries are negative, so that a padding of zeros would change the largest and the sum.
fn inputs(kernel: &KernelInfo, cols: usize, reach: f64, random: &mut Random) -> Vec<Input> {
    let (len, nan_at) = (3 * cols + random.index(cols), 2 * cols + random.index(cols));
    let input = |at: usize| {
        let x = match at {
            _ if at < cols => f64::NEG_INFINITY,
            _ if at == nan_at => f64::NAN,
            _ => random.within(reach) - reach - 200.0,
        };
        let [x, second] = [x, random.within(2.0)].map(|value| encode(kernel.dtype(), value));
        Input { x, second }
    };
    (0..len).map(input).collect()
}

fn judge(
    kernel: &'static KernelInfo,
    layout: Layout,
    options: RowOptions,
    has_mask: bool,
    inputs: &[Input],
) -> Outcome {
    let (dtype, RowOptions { scale, cols, is_log, masked }) = (kernel.dtype(), options);
    let fences = Fences { kernel, has_second: true, stores: true, layout };
    let call = |x, y, mask| {
        let mask = if has_mask { mask } else { ptr::null() };
        // SAFETY: the CPU runs the kernel, each slice has this length, and the mask may be null.
        unsafe { (kernel.row().run)(inputs.len(), x, y, &options.pack(), mask) }
    };
    let stored = between_fences(fences, inputs, |_| Bits::of(dtype).all() / 3, call)?;

    let value = |bits| decode(dtype, bits) as f32;
    let entry =
        |input: &Input| value(input.x) * scale + if has_mask { value(input.second) } else { 0.0 };
    for (row, (inputs, stored)) in inputs.chunks(cols).zip(stored.chunks(cols)).enumerate() {
        let expected = match row {
            0 => vec![masked.into(); cols],
            2 => vec![f64::NAN; cols],
            _ => exact(&inputs.iter().map(entry).collect::<Vec<_>>(), is_log),
        };
        for (col, (&y, exact)) in stored.iter().zip(expected).enumerate() {
            let y = decode(dtype, y);
            let is_right = match exact {
                _ if exact.is_nan() => y.is_nan(),
                _ if row == 0 => y == exact,
                _ => is_within_bound(dtype, is_log, y, exact),
            };
            if !is_right {
                return Err(format!(
                    "row {row}, column {col} gives {y:e} for {exact:e}, \
                     with {options:?}, {layout:?} and has_mask = {has_mask}"
                ));
            }
        }
    }
    Ok(())
}
