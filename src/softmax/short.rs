//! Short rows, for which one generated kernel does the whole softmax.

use core::ptr;

use super::Options;
use crate::entry::Params;
use crate::generated::dispatch as tables;
use crate::{DType, Element, Isa, KernelInfo};

/// The most elements in a short row. A kernel keeps as many f32 on its stack.
pub const LONGEST_ROW: usize = 1024;

/// The parameters of a kernel for whole rows. Its second input is the mask, or null.
#[derive(Clone, Copy, Debug)]
pub struct RowOptions {
    /// What the input is multiplied by.
    pub scale: f32,
    /// The length of each row but the last, which takes what is left.
    pub cols: usize,
    /// Whether the results are logarithms.
    pub is_log: bool,
    /// The result throughout a row of -inf.
    pub masked: f32,
}

impl RowOptions {
    /// The integers travel as bits.
    #[inline]
    pub fn pack(self) -> Params {
        let [cols, is_log] = [self.cols as u32, self.is_log.into()].map(f32::from_bits);
        [self.scale, cols, is_log, self.masked]
    }

    /// `cols` is from 1 to [`LONGEST_ROW`] for any parameters, which keeps the kernel sound.
    #[inline(always)]
    pub fn unpack(params: &Params) -> Self {
        // One wide load of these fresh, narrow stores would wait until the call before has ended.
        // SAFETY: each pointer is a reference.
        let read = |index: usize| unsafe { ptr::from_ref(&params[index]).read_volatile() };
        let cols = (read(1).to_bits() as usize).wrapping_sub(1) % LONGEST_ROW + 1;
        Self { scale: read(0), cols, is_log: read(2).to_bits() != 0, masked: read(3) }
    }
}

/// The kernel and its parameters, if the rows are short and the ISA has such a kernel.
#[inline(always)]
pub(super) fn kernel<T: Element>(
    options: Options,
    cols: usize,
) -> Option<(&'static KernelInfo, Params)> {
    let Options { scale, is_log, .. } = options;
    let kernel = options.pick(match T::DTYPE {
        _ if cols > LONGEST_ROW => return None,
        DType::F32 => &tables::F32_SOFTMAX_ROWS,
        #[cfg(feature = "half")]
        DType::F16 => &tables::F16_SOFTMAX_ROWS,
        #[cfg(feature = "half")]
        DType::Bf16 => &tables::BF16_SOFTMAX_ROWS,
        _ => return None,
    });
    // An ISA that only assembly reaches has none, and its passes beat scalar code.
    if kernel.isa() == Isa::Scalar && options.pick(&tables::F32_SOFTMAX_MAX).isa() != Isa::Scalar {
        return None;
    }
    Some((kernel, RowOptions { scale, cols, is_log, masked: options.masked() }.pack()))
}

/// The natural logarithm, for generated code.
#[inline(never)]
pub fn ln(x: f32) -> f32 {
    libm::logf(x)
}
