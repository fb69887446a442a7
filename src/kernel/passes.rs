//! The passes of a row op in assembly, where each is a routine of its own.
//!
//! Each routine takes a batch of rows before the next starts, so that short rows do not wait on
//! their folds. The folds travel between routines as further streams, with a value for each row.

use super::entry::{Arguments, Buffer, Params, Routine, Scalars};
use super::signature::{MOST_STREAMS, Stream};

/// The most folds of one kernel.
const MOST_FOLDS: usize = 8;
const BATCH_ROWS: usize = 32;
/// A batch stays in the nearest cache from one pass to the next.
const BATCH_ELEMENTS: usize = 2048;

/// One step of a kernel.
pub enum Stage {
    /// A sweep over the rows.
    Pass(Routine),
    /// A routine that sweeps nothing and stores, for each row, 1 to take the first stages or 0 to
    /// take the second.
    Choice(Routine, &'static [Stage], &'static [Stage]),
}

/// The kernel's streams, then the choice, then the folds. A residual takes the place of `x`, and the
/// pass that adds them finds the two at the very end.
type Buffers = [Buffer; ADDEND + 2];
const ADDEND: usize = MOST_STREAMS + 1 + MOST_FOLDS;

/// Runs a kernel with these streams. Its routines find the length of a row after the parameters.
///
/// # Safety
///
/// As for [`Entry`](super::entry::Entry). The stages must be those of one kernel.
pub unsafe fn run_stages(
    stages: &[Stage],
    streams: &[Stream],
    (cols, buffers, scalars, rows): Arguments,
) {
    // SAFETY: the caller vouches for the parameters, and for a buffer for each stream.
    let ([a, b, c, d], buffers) =
        unsafe { (*scalars.cast::<Params>(), core::slice::from_raw_parts(buffers, streams.len())) };
    let (own, residual) =
        buffers.split_at(streams.iter().take_while(|stream| !stream.is_residual).count());
    let scalars = [a, b, c, d, cols as f32];
    let mut per_row = [[0.0_f32; BATCH_ROWS]; 1 + MOST_FOLDS];
    let mut all: Buffers = [Buffer::UNUSED; _];
    for (buffer, values) in all[own.len()..].iter_mut().zip(&mut per_row) {
        *buffer = Buffer { start: values.as_mut_ptr().cast(), stride: size_of::<f32>() };
    }

    let batch = (BATCH_ELEMENTS / cols).clamp(1, BATCH_ROWS);
    for first in (0..rows).step_by(batch) {
        all.iter_mut().zip(own).for_each(|(moved, buffer)| *moved = buffer.skip(first, 0));
        if let [residual] = residual {
            let residual = residual.skip(first, 0);
            (all[ADDEND], all[ADDEND + 1], all[0]) = (all[0], residual, residual);
        }
        let call = (cols, &all, scalars.as_ptr().cast(), batch.min(rows - first));
        // SAFETY: these rows are some of the caller's, and `per_row` has room for as many.
        unsafe { run_batch(stages, own.len(), call) };
    }
}

/// # Safety
///
/// As for [`run_stages`], with its buffers and scalars.
unsafe fn run_batch(
    stages: &[Stage],
    streams: usize,
    (cols, buffers, scalars, rows): (usize, &Buffers, Scalars, usize),
) {
    for stage in stages {
        // SAFETY: the caller vouches for the rows. A later choice writes only its own rows' values.
        unsafe {
            match *stage {
                Stage::Pass(routine) => routine(cols, buffers.as_ptr(), scalars, rows),
                Stage::Choice(routine, then, otherwise) => {
                    routine(0, buffers.as_ptr(), scalars, rows);
                    let holds = |row| buffers[streams].row(row).cast::<f32>().read() != 0.0;
                    let mut first = 0;
                    while first < rows {
                        let alike = (first..rows).take_while(|&row| holds(row) == holds(first));
                        let (count, rest) = (alike.count(), buffers.map(|all| all.skip(first, 0)));
                        let chosen = if holds(first) { then } else { otherwise };
                        run_batch(chosen, streams, (cols, &rest, scalars, count));
                        first += count;
                    }
                }
            }
        }
    }
}
