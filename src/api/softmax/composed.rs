//! The calls that have no kernel of their own: those with a cap, with a rarer type of mask, or with a
//! mask on a tile.
//!
//! Their entries go to the stack as f32, and the f32 kernels take them from there.

use super::attention::Run;
use super::{Softmax, SoftmaxState};
use crate::api::generated::{Identity, Softcap};
use crate::api::steps::{convert, in_place, line, moments, plus, scaled};
use crate::call::parts::{Part, parts};
use crate::call::rewired::Room;
use crate::kernel::element::{DType, Element};

/// Parts that fit the room: batches of short rows, or pieces of one long row.
const SIZES: [usize; 2] = [Room::BATCH, Room::LEN];

impl<T: Element> Softmax<'_, T> {
    #[inline(never)]
    pub(super) fn run_composed(&self, mut run: Run<'_>) {
        let room = &mut { Room::EMPTY };
        let (rows, cols) = (run.call.rows(), run.call.cols());
        if cols > Room::LEN {
            return (0..rows).for_each(|row| self.run_long_row(&mut run, row, room));
        }
        parts(0..rows, cols, SIZES).for_each(|part| self.run_part(&mut run, part, room));
    }

    /// Takes a part's rows as whole ones.
    fn run_part(&self, run: &mut Run<'_>, part: Part, room: &mut Room) {
        let values = self.entries(run, part.clone(), room);
        in_place::<2>(values, part.1.len())
            .run(self.plain_kernel::<f32>(), &self.params(1.0, run.sink));
        convert::<T>(run.call.slice(part.0, part.1).reading_from(values), self.isa);
    }

    /// Finds the row's largest entry and its sum, piece by piece, and then computes each piece again.
    fn run_long_row(&self, run: &mut Run<'_>, row: usize, room: &mut Room) {
        let cols = run.call.cols();
        let pieces = || parts(row..row + 1, cols, SIZES);
        // The sum is 1, for one largest entry, plus `rest`. Apart, a small `rest` keeps its digits.
        let (mut max, mut rest) = (run.sink, 0.0_f64);
        for piece in pieces() {
            let (own_max, own_rest) = self.measure(self.entries(run, piece, room));
            let ratio = libm::exp(-(f64::from(max) - f64::from(own_max)).abs());
            if own_max > max {
                (max, rest) = (own_max, own_rest + (1.0 + rest) * ratio);
            } else if own_max != f32::NEG_INFINITY {
                rest += (1.0 + own_rest) * ratio;
            }
        }
        if max == f32::NEG_INFINITY && !rest.is_nan() {
            return pieces().for_each(|piece| self.run_part(run, piece, room));
        }
        for piece in pieces() {
            let (values, len) = (self.entries(run, piece.clone(), room), piece.1.len());
            let (scale, bias) = if self.is_log {
                line::<f32>(in_place(values, len), 1.0, -max, self.isa);
                (1.0, -libm::log1p(rest))
            } else {
                SoftmaxState::update::<f32>(
                    &mut [SoftmaxState::with_sink(max)],
                    in_place(values, len),
                    1.0,
                    self.isa,
                );
                (1.0 / (1.0 + rest), 0.0)
            };
            let mut part = run.call.slice(piece.0, piece.1);
            line::<T>(part.reading_from(values), scale as f32, bias as f32, self.isa);
        }
    }

    /// The largest of the entries, and the sum of the others' terms. Both are NaN if that sum is.
    fn measure(&self, entries: &mut [f32]) -> (f32, f64) {
        let (mut state, mut own_term) = ([SoftmaxState::EMPTY], 1.0);
        if self.is_log {
            // The logarithm of a sum near 1 needs the digits that the largest entry's term would swamp.
            let top =
                entries.iter_mut().max_by(|a, b| a.total_cmp(b)).expect("a piece has entries");
            (state, own_term) =
                ([SoftmaxState::new(core::mem::replace(top, f32::NEG_INFINITY), 0.0)], 0.0);
        }
        let len = entries.len();
        SoftmaxState::update::<f32>(&mut state, in_place(entries, len), 1.0, self.isa);
        let [state] = state;
        (
            if state.sum().is_nan() { f32::NAN } else { state.max() },
            f64::from(state.sum()) - own_term,
        )
    }

    #[inline(never)]
    pub(super) fn update_composed(&self, run: &mut Run<'_>, states: &mut [SoftmaxState]) {
        let room = &mut { Room::EMPTY };
        let cols = run.call.cols();
        if cols > Room::LEN || T::DTYPE != DType::F32 {
            return (0..)
                .zip(states)
                .for_each(|(row, state)| self.update_row(run, row, state, room));
        }
        for part in parts(0..states.len(), cols, SIZES) {
            let values = self.entries(run, part.clone(), room);
            SoftmaxState::update::<f32>(
                &mut states[part.0.clone()],
                in_place(values, cols),
                1.0,
                self.isa,
            );
            convert::<T>(run.call.slice(part.0, part.1).reading_from(values), self.isa);
        }
    }

    /// Updates one row that is long, or whose terms are rounded before they are summed.
    fn update_row(&self, run: &mut Run<'_>, row: usize, state: &mut SoftmaxState, room: &mut Room) {
        let cols = run.call.cols();
        let pieces = || parts(row..row + 1, cols, SIZES);
        // The first piece raises it further as it is stored.
        let mut max = state.max();
        for piece in pieces().skip(1) {
            max = max.max(self.measure(self.entries(run, piece, room)).0);
        }
        let mut sum = 0.0_f64;
        for piece in pieces() {
            let (values, len) = (self.entries(run, piece.clone(), room), piece.1.len());
            let mut own = [SoftmaxState::new(max, 0.0)];
            SoftmaxState::update::<f32>(&mut own, in_place(values, len), 1.0, self.isa);
            max = own[0].max();
            let mut part = run.call.slice(piece.0, piece.1);
            convert::<T>(part.reading_from(values), self.isa);
            // A tile is updated in place, so its `x` is now the terms.
            sum += f64::from(moments::<T, _>(&part, [1.0, 0.0], self.isa)[0]) * len as f64;
        }
        state.merge(SoftmaxState::new(max, sum as f32));
    }

    /// The entries of a part, in dense rows.
    fn entries<'r>(
        &self,
        run: &mut Run<'_>,
        (rows, cols): Part,
        room: &'r mut Room,
    ) -> &'r mut [f32] {
        let mask = run.mask.map(|mask| mask.skip(rows.start, cols.start));
        let (scale, mut part) = ([self.scale.unwrap_or(1.0)], run.call.slice(rows, cols));
        let work = match self.cap {
            Some(cap) => scaled::<T, f32>(&Softcap { cap }, &mut part, [&scale, &[-0.0]], self.isa),
            None => scaled::<T, f32>(&Identity, &mut part, [&scale, &[-0.0]], self.isa),
        };
        let values = work.run_to(&part, room);
        if let Some(mask) = mask {
            let mut sum = in_place(values, part.cols());
            mask.join(&mut sum);
            plus(sum, self.isa);
        }
        values
    }
}
