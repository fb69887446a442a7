//! The generated passes of softmax, and the order in which they run over a long row.
//!
//! A row's *term* is e^(entry - largest) times a constant. An f32 row keeps its terms in the output
//! and then scales them. A 16-bit row would lose their precision there, so it computes them twice.

use super::Options;
use crate::dispatch::Table;
use crate::entry::Params;
use crate::generated::dispatch as tables;
use crate::{DType, Element, KernelInfo};

/// That constant, in the passes that a logarithm takes its sum from.
const TERM_FACTOR: f32 = (1_u64 << 32) as f32;

/// Where one row lies. Without a mask, `mask` is `x`.
#[derive(Clone, Copy)]
pub(super) struct Row<T> {
    pub(super) x: *const T,
    pub(super) mask: *const T,
    pub(super) y: *mut T,
}

/// The kernels and the settings of one call.
pub(super) struct Passes {
    max: &'static KernelInfo,
    sum: &'static KernelInfo,
    finish: &'static KernelInfo,
    options: Options,
    has_mask: bool,
    cols: usize,
}

impl Passes {
    /// The passes for rows of `cols` elements of `T`.
    #[inline]
    pub(super) fn new<T: Element>(options: Options, has_mask: bool, cols: usize) -> Self {
        let is_log = options.is_log;
        let either = |is_first, first, second| if is_first { first } else { second };
        let [max, sum, finish]: [&Table; 3] = match T::DTYPE {
            DType::F32 => [
                either(
                    is_adjusted(options, has_mask),
                    &tables::F32_SOFTMAX_LOGITS,
                    &tables::F32_SOFTMAX_MAX,
                ),
                either(is_log, &tables::F32_SOFTMAX_SUM, &tables::F32_SOFTMAX_TERMS),
                either(is_log, &tables::F32_SOFTMAX_LOG, &tables::F32_SOFTMAX_FINISH),
            ],
            #[cfg(feature = "half")]
            DType::F16 => [
                &tables::F16_SOFTMAX_NARROW_MAX,
                &tables::F16_SOFTMAX_NARROW_SUM,
                either(is_log, &tables::F16_SOFTMAX_NARROW_LOG, &tables::F16_SOFTMAX_NARROW_FINISH),
            ],
            #[cfg(feature = "half")]
            DType::Bf16 => [
                &tables::BF16_SOFTMAX_NARROW_MAX,
                &tables::BF16_SOFTMAX_NARROW_SUM,
                either(
                    is_log,
                    &tables::BF16_SOFTMAX_NARROW_LOG,
                    &tables::BF16_SOFTMAX_NARROW_FINISH,
                ),
            ],
            #[allow(unreachable_patterns)]
            other => unreachable!("no element type is {other}"),
        };
        let [max, sum, finish] = [max, sum, finish].map(|table| options.pick(table));
        Self { max, sum, finish, options, has_mask, cols }
    }

    /// Writes all of a row.
    ///
    /// # Safety
    ///
    /// `T` must be the type given to `new`. `x` and `mask` must be readable and `y` writable for
    /// `cols` elements, and `y` must be `x` or overlap neither.
    #[inline]
    pub(super) unsafe fn run<T: Element>(&self, row: Row<T>) {
        let Options { is_log, scale, .. } = self.options;
        let (is_f32, has_mask) = (T::DTYPE == DType::F32, f32::from(self.has_mask));
        let has_stored_entries = is_f32 && is_adjusted(self.options, self.has_mask);
        let stored = |is_stored| if is_stored { Row { x: row.y, ..row } } else { row };

        // SAFETY: the caller vouches for the row.
        let found = unsafe { self.call(self.max, row, [scale, has_mask, 0.0, 0.0]) };
        // The maximum may miss a NaN. The sum does not, and is zero only for a row of -inf.
        let largest = if found == f32::NEG_INFINITY { 0.0 } else { found };

        let params =
            if is_f32 { [largest, 0.0, 0.0, 0.0] } else { [scale, has_mask, largest, 0.0] };
        // SAFETY: likewise, and the output is read only if the pass before has written it.
        let sum = unsafe { self.call(self.sum, stored(has_stored_entries), params) };
        if sum.is_nan() || sum == 0.0 {
            let wide = [if sum == 0.0 { self.options.masked() } else { f32::NAN }];
            let value = T::narrowed(&wide, &mut [T::NOT_A_NUMBER])[0];
            // SAFETY: the caller vouches for `cols` elements at `y`.
            return (0..self.cols).for_each(|i| unsafe { row.y.add(i).write(value) });
        }

        let log_sum = || libm::logf(sum / TERM_FACTOR);
        let (params, is_stored) = match (is_f32, is_log) {
            (true, false) => ([1.0 / sum, 0.0, 0.0, 0.0], true),
            (true, true) => ([largest, log_sum(), 0.0, 0.0], has_stored_entries),
            (false, false) => ([scale, has_mask, largest, 1.0 / sum], false),
            (false, true) => ([scale, has_mask, largest, log_sum()], false),
        };
        let Row { x, mask, y } = stored(is_stored);
        // SAFETY: as for the sum.
        unsafe { (self.finish.row().run)(self.cols, x.cast(), y.cast(), &params, mask.cast()) };
    }

    /// # Safety
    ///
    /// `kernel` must be one of this call's, and `row` as for [`run`](Self::run).
    #[inline]
    unsafe fn call<T>(&self, kernel: &KernelInfo, row: Row<T>, params: Params) -> f32 {
        let fold = kernel.row().fold.expect("the specs of the first two passes have a fold");
        // SAFETY: the kernel is for `T` and this CPU, and the caller vouches for the row.
        unsafe { fold(self.cols, row.x.cast(), row.y.cast(), &params, row.mask.cast()) }
    }
}

/// Whether a row's entries differ from its input.
fn is_adjusted(options: Options, has_mask: bool) -> bool {
    has_mask || options.scale != 1.0
}
