//! What generated code, the test harness and the `actkern` command need from the runtime.
//!
//! None of this is public API. Those crates pin this one's exact version.

pub use crate::catalog::Catalog;
pub use crate::dispatch::{Table, cap_from_env};
pub use crate::entry::{AsmEntry, Entry, FoldEntry, In, Out, Params};
pub use crate::fold::{Fold, fold_padded, live_lanes, swap_lanes};
pub use crate::generated::CATALOG;
pub use crate::info::Row;
pub use crate::lanes::lookup_lanes;
pub use crate::op::{Op, OpInfo};
pub use crate::quantized::ByteMap;
pub use crate::rules::{Rules, Saturation};
pub use crate::softmax::short::{LONGEST_ROW, RowOptions, ln};
#[cfg(all(target_arch = "arm", actkern_asm))]
pub use crate::subnormal::around_subnormals;
pub use crate::tail::{load_up_to, run_padded, store_up_to};
pub use crate::{Activation, DType, Form, Isa, KernelInfo, Tier};

/// The f64 definition of each op.
pub mod reference {
    pub use crate::reference::*;
}

#[cfg(target_arch = "x86")]
pub use core::arch::x86 as arch;
#[cfg(target_arch = "x86_64")]
pub use core::arch::x86_64 as arch;

/// An op's parameters, padded with zeros.
#[inline]
pub const fn padded<const N: usize>(values: [f32; N]) -> Params {
    let mut params = [0.0; 4];
    params.split_at_mut(N).0.copy_from_slice(&values);
    params
}

/// Marks the branch that calls it as the unusual one.
#[cold]
#[inline(always)]
pub fn unusual() {}

/// Stops the build of code that another version of the generator wrote.
pub const fn require_version(generator: &str) {
    assert!(
        generator.as_bytes().eq_ignore_ascii_case(env!("CARGO_PKG_VERSION").as_bytes()),
        "actkern and actkern-codegen must have the same version"
    );
}
