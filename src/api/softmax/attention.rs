//! Cuts a call into runs of rows that share their visible keys, their sink and a part of the mask.

use core::ops::Range;

use super::{Softmax, SoftmaxState};
use crate::call::checked::Call;
use crate::call::operand::Floats;
use crate::call::rewired::Fill;
use crate::catalog::dispatch::{Table, find_form};
use crate::catalog::generated::tables::{LOG_SOFTMAX, SOFTMAX};
use crate::catalog::info::Tier;
use crate::error::Error;
use crate::kernel::element::Element;

/// A mask, from the first row and column of a part of a call on.
#[derive(Clone, Copy)]
pub(super) struct Mask<'a> {
    values: Floats<'a>,
    /// It is 0 if all rows share one.
    stride: usize,
}

impl<'a> Mask<'a> {
    pub(super) fn skip(self, rows: usize, cols: usize) -> Self {
        Self { values: self.values.skip(rows * self.stride + cols), ..self }
    }

    /// Makes it the next stream of the call.
    pub(super) fn join<const N: usize>(self, call: &mut Call<'a, N>) {
        let values = if self.stride == 0 { self.values.take(call.cols()) } else { self.values };
        call.push(values.operand("mask").strided(self.stride)).expect("its size was checked");
    }
}

/// The visible part of some rows.
pub(super) struct Run<'a> {
    pub(super) call: Call<'a, 4>,
    pub(super) mask: Option<Mask<'a>>,
    pub(super) sink: f32,
}

impl<T: Element> Softmax<'_, T> {
    /// Runs a checked call on whole rows.
    pub(super) fn attend(&self, call: Call<'_, 4>) -> Result<(), Error> {
        let (queries, keys) = (self.queries.unwrap_or(call.rows()), call.cols());
        if let Some(position) = self.causal.filter(|_| !call.is_empty())
            && position.saturating_add(queries) > keys.saturating_add(self.first_key.unwrap_or(0))
        {
            return Err(Error::TooFewKeys { position, queries, keys });
        }
        let forms = match self.is_log {
            true => const { &Table::forms(LOG_SOFTMAX, T::DTYPE, T::DTYPE, Tier::Accurate) },
            false => const { &Table::forms(SOFTMAX, T::DTYPE, T::DTYPE, Tier::Accurate) },
        };
        call.share_rows(self.threads, |first, rows| {
            self.for_each_run(rows, first, queries, |_, mut run| {
                let mut call = run.call.alone::<3>();
                run.mask.inspect(|mask| mask.join(&mut call));
                match find_form(forms, call.key()).filter(|_| self.cap.is_none()) {
                    Some(table) => call.run(
                        table.pick_up_to(self.isa),
                        &self.params(self.scale.unwrap_or(1.0), run.sink),
                    ),
                    None => self.run_composed(run),
                }
            });
        });
        Ok(())
    }

    /// Runs a checked call on a tile.
    pub(super) fn update_rows(&self, call: Call<'_, 4>, states: &mut [SoftmaxState]) {
        // A row with no visible key keeps its state, and what it has accumulated.
        states.iter_mut().for_each(SoftmaxState::keep);
        let queries = self.queries.unwrap_or(call.rows());
        self.for_each_run(call, 0, queries, |first, mut run| {
            let states = &mut states[first..first + run.call.rows()];
            match (run.mask, self.cap) {
                (None, None) => SoftmaxState::update::<T>(
                    states,
                    run.call.alone(),
                    self.scale.unwrap_or(1.0),
                    self.isa,
                ),
                _ => self.update_composed(&mut run, states),
            }
            for (row, state) in
                states.iter_mut().enumerate().filter(|(_, state)| state.sum().is_nan())
            {
                *state = SoftmaxState::with_sink(f32::NAN);
                run.call.slice(row..row + 1, 0..run.call.cols()).fill(Fill::Nan);
            }
        });
    }

    /// Fills what is hidden in these rows, which start at row `first` of a call, and gives `work`
    /// each run of the rest with its first row.
    fn for_each_run(
        &self,
        mut rows: Call<'_, 4>,
        first: usize,
        queries: usize,
        mut work: impl FnMut(usize, Run<'_>),
    ) {
        let (mut row, cols) = (first, rows.cols());
        let hidden = if self.is_log { Fill::NegativeInfinity } else { Fill::Zero };
        let mask = self
            .mask
            .map(|values| Mask { values, stride: if values.len() == cols { 0 } else { cols } });
        let mask_rows = self.mask.map_or(1, |mask| mask.len() / cols.max(1));
        let ends_with_head =
            self.causal.is_some() || self.sinks.is_some() || mask_rows == queries.max(2);
        while !rows.is_empty() {
            let (head, query) = (row / queries, row % queries);
            let visible = self.visible(query, cols);
            let most = if ends_with_head { rows.rows().min(queries - query) } else { rows.rows() };
            let unlike = self
                .causal
                .and_then(|_| (1..most).find(|&next| self.visible(query + next, cols) != visible));
            let count = unlike.unwrap_or(most);

            let mut run = rows.take_rows(count);
            for outside in
                [0..visible.start, visible.end..cols].into_iter().filter(|cols| !cols.is_empty())
            {
                run.slice(0..count, outside).fill(hidden);
            }
            if !visible.is_empty() {
                let mask = mask.map(|mask| mask.skip(row % mask_rows, visible.start));
                let sink = self.sinks.map_or(f32::NEG_INFINITY, |sinks| sinks.get(head));
                // Like a NaN, +inf spoils the row. Rounding to bf16 counts on a NaN's usual bits.
                let sink = if sink < f32::INFINITY { sink } else { f32::NAN };
                work(row, Run { call: run.slice(0..count, visible), mask, sink });
            }
            row += count;
        }
    }

    /// The columns that a query sees.
    fn visible(&self, query: usize, cols: usize) -> Range<usize> {
        let Some(position) = self.causal else { return 0..cols };
        let end = position.saturating_add(query + 1);
        let start = self.window.map_or(0, |keys| end.saturating_sub(keys));
        let column = |key: usize| key.saturating_sub(self.first_key.unwrap_or(0)).min(cols);
        column(start)..column(end)
    }
}
