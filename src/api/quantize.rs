//! The results of an element-wise call as i8 codes, with a scale for each block.

use super::elementwise::Work;
use crate::call::checked::Call;
use crate::call::operand::Operand;
use crate::call::rewired::{Fill, Room};
use crate::call::rows::{exact_len, whole_rows};
use crate::catalog::dispatch::Runnable;
use crate::catalog::generated::tables::QUANTIZE;
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::signature::Shape;

/// The `y` of `call` is the codes, and `work` gives its results as f32.
pub(super) fn quantize<const N: usize>(
    work: Work,
    call: Call<'_, N>,
    scales: &mut [f32],
    block: usize,
    isa: Option<Isa>,
) -> Result<(), Error> {
    if call.is_empty() {
        return Ok(());
    }
    if block == 0 {
        return Err(Error::InvalidOption { option: "quantize", needs: "a block of at least 1" });
    }
    exact_len("scales", scales.len(), call.rows() * whole_rows(call.cols(), Some(block))?)?;
    let (threads, steps) = (work.threads, (work.as_step(), const { QUANTIZE[0] }.pick_up_to(isa)));
    call.flattened().share_blocks(threads, (block, Room::BATCH), scales, |room, part, scales| {
        match block {
            ..=Room::LEN => short_blocks(steps, room, part, scales, 0.0),
            _ => scales[0] = long_block(steps, room, part),
        }
    });
    Ok(())
}

fn short_blocks<const N: usize>(
    (work, kernel): (Work, Runnable),
    room: &mut Room,
    mut call: Call<'_, N>,
    scales: &mut [f32],
    least_scale: f32,
) {
    let results = work.run_to(&call, room);
    let mut blocks = call.reading_from::<3>(results).reshaped(results.len() / scales.len());
    blocks.push(Operand::output("scales", scales).shaped(Shape::Row)).expect("one for each block");
    blocks.run(kernel, &[least_scale, 0.0, 0.0, 0.0]);
}

/// Takes one block in parts, and gives its scale. Only the parts before the one with the largest
/// result are computed twice.
fn long_block<const N: usize>(
    steps: (Work, Runnable),
    room: &mut Room,
    mut call: Call<'_, N>,
) -> f32 {
    let cols = call.cols();
    let mut run = |first: usize, least_scale| {
        let (part, mut scale) = (call.slice(0..1, first..cols.min(first + Room::BATCH)), [0.0]);
        short_blocks(steps, room, part, &mut scale, least_scale);
        scale[0]
    };
    let (mut scale, mut settled_from) = (0.0, 0);
    for first in (0..cols).step_by(Room::BATCH) {
        let raised = run(first, scale);
        if raised.is_nan() {
            call.fill(Fill::Zero);
            return raised;
        }
        if raised > scale {
            (scale, settled_from) = (raised, first);
        }
    }
    (0..settled_from).step_by(Room::BATCH).for_each(|first| _ = run(first, scale));
    scale
}
