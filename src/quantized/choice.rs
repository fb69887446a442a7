//! Which byte kernel runs a table.

use super::{ByteMap, Code};
use crate::buffers::Buffers;
use crate::dispatch::Table;
use crate::generated::dispatch as picks;
use crate::{DType, Error, Isa, KernelInfo};

/// In a row shorter than this, reading the table a byte at a time beats a call to a kernel.
const SHORT_ROW: usize = 16;

/// The arithmetic kernels, cheapest first, each with the ISAs whose lookup it beats.
static ARITHMETIC: [(&Table, &[Isa]); 3] = [
    (&picks::U8_CLAMP, picks::U8_CLAMP_BEATS_TABLE_ON),
    (&picks::U8_RELU, picks::U8_RELU_BEATS_TABLE_ON),
    (&picks::U8_LEAKY_RELU, picks::U8_LEAKY_RELU_BEATS_TABLE_ON),
];

/// What the caller asked for.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    Dispatch,
    UpTo(Isa),
    Named(&'static KernelInfo),
}

/// A byte kernel that this CPU runs, with its map.
#[derive(Clone)]
pub(super) struct Prepared {
    map: ByteMap,
    kernel: &'static KernelInfo,
}

impl Choice {
    /// A kernel that gives the table of `map`, which may bend at the signed code `knee`.
    pub(super) fn prepare(self, map: ByteMap, knee: i8) -> Result<Prepared, Error> {
        match self {
            Self::Dispatch => Ok(quickest(map, knee, Table::chosen)),
            Self::UpTo(isa) if !isa.is_supported() => Err(Error::UnsupportedIsa(isa)),
            Self::UpTo(isa) => Ok(quickest(map, knee, |table| table.best_up_to(Some(isa)))),
            Self::Named(kernel) if kernel.dtype() != DType::U8 => {
                Err(Error::wrong_kernel(kernel, DType::U8.name()))
            }
            Self::Named(kernel) if !kernel.isa().is_supported() => {
                Err(Error::UnsupportedIsa(kernel.isa()))
            }
            Self::Named(kernel) if kernel.op() == "lut" => Ok(Prepared { map, kernel }),
            Self::Named(kernel) => {
                fitted(&map, knee, kernel).ok_or(Error::InexactKernel { kernel: kernel.name() })
            }
        }
    }
}

/// `pick` must give a kernel that this CPU runs.
fn quickest(map: ByteMap, knee: i8, pick: impl Fn(&Table) -> &'static KernelInfo) -> Prepared {
    let lookup = pick(&picks::U8_LUT);
    let quicker = ARITHMETIC.iter().filter(|(_, isas)| isas.contains(&lookup.isa()));
    quicker
        .map(|(table, _)| pick(table))
        // One ISA may have arithmetic kernels on only some of its architectures.
        .filter(|kernel| kernel.isa() != Isa::Scalar || lookup.isa() == Isa::Scalar)
        .find_map(|kernel| fitted(&map, knee, kernel))
        .unwrap_or(Prepared { map, kernel: lookup })
}

/// Fits an arithmetic kernel that this CPU runs, and tries it on every code.
fn fitted(map: &ByteMap, knee: i8, kernel: &'static KernelInfo) -> Option<Prepared> {
    let ramp = match kernel.op() {
        "relu" => map.ramp.fit(&map.table, None)?,
        "leaky_relu" => map.ramp.fit(&map.table, Some(knee))?,
        _ => map.ramp,
    };
    let prepared = Prepared { map: ByteMap { ramp, ..*map }, kernel };
    let mut codes: [u8; 256] = core::array::from_fn(|byte| byte as u8);
    prepared.run(Buffers::in_place(&mut codes));
    (codes == map.table).then_some(prepared)
}

impl Prepared {
    #[inline]
    pub(super) fn table(&self) -> &[u8; 256] {
        &self.map.table
    }

    pub(super) fn kernel(&self) -> &'static KernelInfo {
        self.kernel
    }

    /// Like [`run`](Self::run), for one of many rows that may be short.
    #[inline]
    pub(super) fn run_row<T: Code>(&self, row: Buffers<'_, T>) {
        if row.len() >= SHORT_ROW {
            return self.run(row);
        }
        let (len, x, y) = row.into_raw();
        let look_up = |code: T| T::from_byte(self.map.table[usize::from(code.to_byte())]);
        // SAFETY: `Buffers` vouches for `len` elements, and each is read before it is written.
        (0..len).for_each(|at| unsafe { y.add(at).write(look_up(x.add(at).read())) });
    }

    #[inline]
    pub(super) fn run<T: Code>(&self, buffers: Buffers<'_, T>) {
        let (len, x, y) = buffers.into_raw();
        let map = (&raw const self.map).cast();
        // SAFETY: this module stores only byte kernels that the CPU runs, a `Code` is any one byte,
        // and `Buffers` vouches for the pointers.
        unsafe { (self.kernel.row().run)(len, x.cast(), y.cast(), &[0.0; 4], map) }
    }
}
