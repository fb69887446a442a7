//! A second input that repeats: a bias for each column, or a slope for each channel.

use core::mem::MaybeUninit;

use crate::buffers::Buffers;

/// Elements in the tile that makes a short period long.
pub(crate) const TILE: usize = 512;

/// Calls `work` on consecutive parts of `buffers`, each with as many elements of `period` repeated.
///
/// A short period is first repeated into a tile, so that the parts fill whole vectors.
pub(crate) fn for_each_run<T: Copy>(
    mut buffers: Buffers<'_, T>,
    period: &[T],
    work: impl Fn(Buffers<'_, T>, &[T]),
) {
    let mut tile = [MaybeUninit::uninit(); TILE];
    let copies = copies_per_tile(period.len()).min(buffers.len() / period.len());
    let second =
        if copies > 1 { repeat(period, &mut tile[..copies * period.len()]) } else { period };
    while buffers.len() > 0 {
        let run = buffers.take_front(second.len());
        let len = run.len();
        work(run, &second[..len]);
    }
}

/// As many as fit, and if possible a number that ends on a whole block of the widest kernels.
fn copies_per_tile(period: usize) -> usize {
    const BLOCK: usize = 64;
    let most = TILE / period;
    let for_whole_blocks = BLOCK >> period.trailing_zeros().min(BLOCK.ilog2());
    if most >= for_whole_blocks { most - most % for_whole_blocks } else { most }
}

fn repeat<'t, T: Copy>(period: &[T], tile: &'t mut [MaybeUninit<T>]) -> &'t [T] {
    tile[..period.len()].write_copy_of_slice(period);
    let mut filled = period.len();
    while filled < tile.len() {
        let more = filled.min(tile.len() - filled);
        tile.copy_within(..more, filled);
        filled += more;
    }
    // SAFETY: the loop has filled the whole tile.
    unsafe { tile.assume_init_ref() }
}
