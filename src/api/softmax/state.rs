//! What a softmax that comes a tile at a time knows of one row.

use crate::call::checked::Call;
use crate::call::operand::Operand;
use crate::catalog::dispatch::Table;
use crate::catalog::generated::tables::SOFTMAX_UPDATE;
use crate::catalog::info::Tier;
use crate::cpu::isa::Isa;
use crate::kernel::element::Element;
use crate::kernel::signature::{MOST_STREAMS, Shape};

/// The state of one row between the calls of [`Softmax::update`](crate::Softmax::update).
///
/// While every entry so far is -inf, the sum is 0. Once one is NaN or +inf, all three values are NaN,
/// and so are the terms of its visible keys in that tile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SoftmaxState {
    max: f32,
    sum: f32,
    rescale: f32,
}

impl Default for SoftmaxState {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl SoftmaxState {
    /// Before the first tile.
    pub const EMPTY: Self = Self::new(f32::NEG_INFINITY, 0.0);

    pub(super) const fn new(max: f32, sum: f32) -> Self {
        Self { max, sum, rescale: 1.0 }
    }

    /// Before the first tile of a row that has a [sink](crate::Softmax::sinks). With split keys, only
    /// one of a row's states starts so.
    pub const fn with_sink(sink: f32) -> Self {
        match sink {
            f32::NEG_INFINITY => Self::EMPTY,
            _ if sink.is_finite() => Self::new(sink, 1.0),
            _ => Self { max: f32::NAN, sum: f32::NAN, rescale: f32::NAN },
        }
    }

    /// The largest entry so far.
    pub const fn max(&self) -> f32 {
        self.max
    }

    /// The sum of `e^(entry - max)` so far, of the terms as they were stored.
    pub const fn sum(&self) -> f32 {
        self.sum
    }

    /// `e^(old max - new max)` of the last step: the factor for what was accumulated before it.
    /// It is finite even where both are -inf.
    pub const fn rescale(&self) -> f32 {
        self.rescale
    }

    /// Takes in the state of the same row's other keys. Returns the factor for what was accumulated
    /// under `other`; that for this state's own is then [`rescale`](Self::rescale).
    ///
    /// ```
    /// use actkern::SoftmaxState;
    ///
    /// let mut state = SoftmaxState::with_sink(-200.0);
    /// let others_factor = state.merge(SoftmaxState::with_sink(3.0));
    /// assert_eq!((state.max(), state.sum(), state.rescale(), others_factor), (3.0, 1.0, 0.0, 1.0));
    /// ```
    pub fn merge(&mut self, other: Self) -> f32 {
        let max = self.max.max(other.max);
        let [own, others] = [self.max, other.max].map(|old| libm::expf(old - max.max(f32::MIN)));
        *self = Self { max, sum: self.sum * own + other.sum * others, rescale: own };
        if self.sum.is_nan() {
            *self = Self::with_sink(f32::NAN);
            return f32::NAN;
        }
        others
    }

    /// The step for a tile with nothing in it.
    pub(super) fn keep(&mut self) {
        self.rescale = if self.sum.is_nan() { f32::NAN } else { 1.0 };
    }

    /// The step for a call with a state for each row.
    pub(super) fn update<T: Element>(
        states: &mut [Self],
        mut call: Call<'_, MOST_STREAMS>,
        scale: f32,
        isa: Option<Isa>,
    ) {
        /// The kernel takes each value in an array of its own.
        const ROWS: usize = 32;
        let table = const { Table::forms(SOFTMAX_UPDATE, T::DTYPE, T::DTYPE, Tier::Accurate)[0] };
        let kernel = table.expect("the spec lists every type").pick_up_to(isa);
        for states in states.chunks_mut(ROWS) {
            let (mut old, mut new) = ([[0.0; ROWS]; 2], [[0.0; ROWS]; 3]);
            for (row, state) in states.iter().enumerate() {
                (old[0][row], old[1][row]) = (state.max, state.sum);
            }
            let mut rows = call.take_rows(states.len());
            let inputs =
                old.iter().map(|values| Operand::input::<f32>("", &values[..states.len()]));
            let outputs = new
                .iter_mut()
                .map(|values| Operand::output::<f32>("", &mut values[..states.len()]));
            inputs.chain(outputs).for_each(|operand| {
                rows.push(operand.shaped(Shape::Row)).expect("one for each row")
            });
            rows.run(kernel, &[scale, 0.0, 0.0, 0.0]);
            for (row, state) in states.iter_mut().enumerate() {
                *state = Self { max: new[0][row], sum: new[1][row], rescale: new[2][row] };
            }
        }
    }
}
