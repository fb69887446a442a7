//! Which byte kernel runs a table.

use crate::call::checked::Call;
use crate::call::operand::Operand;
use crate::call::threads::Threads;
use crate::catalog::dispatch::{Runnable, Table};
use crate::catalog::generated::tables as picks;
use crate::catalog::info::KernelInfo;
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::bytes::ByteMap;
use crate::kernel::element::DType;

/// In rows shorter than this, reading the table a byte at a time beats part of a vector.
const SHORT_ROW: usize = 16;

/// The arithmetic kernels, cheapest first, each with the ISAs whose lookup it beats.
const ARITHMETIC: [(&Table, &[Isa]); 3] = [
    (picks::U8_CLAMP, picks::U8_CLAMP_BEATS_TABLE_ON),
    (picks::U8_RELU, picks::U8_RELU_BEATS_TABLE_ON),
    (picks::U8_LEAKY_RELU, picks::U8_LEAKY_RELU_BEATS_TABLE_ON),
];

/// What the caller asked for.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    Dispatch,
    UpTo(Isa),
    Named(&'static KernelInfo),
}

/// A byte kernel with its map.
#[derive(Clone)]
pub(super) struct Prepared {
    map: ByteMap,
    kernel: Runnable,
}

impl Choice {
    /// A kernel that gives the table of `map`, which may bend at the signed code `knee`.
    #[inline]
    pub(super) fn prepare(self, map: ByteMap, knee: i8) -> Result<Prepared, Error> {
        match self {
            Self::Dispatch => Ok(quickest(map, knee, None)),
            Self::UpTo(isa) if !isa.is_supported() => Err(Error::UnsupportedIsa(isa)),
            Self::UpTo(isa) => Ok(quickest(map, knee, Some(isa))),
            Self::Named(kernel) if kernel.dtype() != DType::U8 => {
                Err(Error::WrongKernel { kernel: kernel.name(), needed: DType::U8.name() })
            }
            Self::Named(kernel) if kernel.op() == "lut" => {
                Ok(Prepared { map, kernel: Runnable::new(kernel)? })
            }
            Self::Named(kernel) => fitted(&map, knee, Runnable::new(kernel)?)
                .ok_or(Error::InexactKernel { kernel: kernel.name() }),
        }
    }
}

#[inline]
fn quickest(map: ByteMap, knee: i8, isa: Option<Isa>) -> Prepared {
    let lookup = picks::U8_LUT.pick_up_to(isa);
    let lookup_isa = lookup.info().isa();
    let quicker = ARITHMETIC.into_iter().filter(|(_, isas)| isas.contains(&lookup_isa));
    quicker
        .map(|(table, _)| table.pick_up_to(isa))
        // One ISA may have arithmetic kernels on only some of its architectures.
        .filter(|kernel| kernel.info().isa() != Isa::Scalar || lookup_isa == Isa::Scalar)
        .find_map(|kernel| fitted(&map, knee, kernel))
        .unwrap_or(Prepared { map, kernel: lookup })
}

/// Fits an arithmetic kernel, and tries it on every code.
fn fitted(map: &ByteMap, knee: i8, kernel: Runnable) -> Option<Prepared> {
    let ramp = match kernel.info().op() {
        "relu" => map.ramp.fit(&map.table, None)?,
        "leaky_relu" => map.ramp.fit(&map.table, Some(knee))?,
        _ => map.ramp,
    };
    let prepared = Prepared { map: ByteMap { ramp, ..*map }, kernel };
    let mut codes: [u8; 256] = core::array::from_fn(|byte| byte as u8);
    Call::<2>::of_slices(Operand::output("buffer", &mut codes), None)
        .run_bytes(kernel, &prepared.map);
    (codes == map.table).then_some(prepared)
}

impl Prepared {
    #[inline]
    pub(super) fn table(&self) -> &[u8; 256] {
        &self.map.table
    }

    pub(super) fn kernel(&self) -> &'static KernelInfo {
        self.kernel.info()
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(super) fn run(&self, threads: Threads, call: Call<'_, 2>) {
        if call.is_direct(threads) {
            return call.run_bytes(self.kernel, &self.map);
        }
        call.share_elements(threads, |part| {
            let is_short = part.rows() > 1 && part.cols() < SHORT_ROW;
            let kernel =
                if is_short { picks::U8_LUT.pick_up_to(Some(Isa::Scalar)) } else { self.kernel };
            part.run_bytes(kernel, &self.map);
        });
    }
}
