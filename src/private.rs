//! What generated code, the test harness and the `actkern` command need from the runtime.
//!
//! None of this is public API. Those crates pin this one's exact version.

pub use crate::catalog::definition::{Budget, OpInfo, Reference, RowFunction, Rules, Saturation};
pub use crate::catalog::dispatch::{Choice, Table, cap_from_env};
pub use crate::catalog::generated::CATALOG;
pub use crate::catalog::info::{Facts, Family};
pub use crate::catalog::list::Catalog;
pub use crate::catalog::op::{Definition, Op};
pub use crate::kernel::bytes::ByteMap;
pub use crate::kernel::entry::{Arguments, Buffer, Entry, Function, Params, Routine, Scalars};
pub use crate::kernel::interleave::{LONGEST_INTERLEAVED, run_interleaved};
#[cfg(feature = "half")]
pub use crate::kernel::lanes::{bf16_bits, f16_bits, in_two_lanes};
pub use crate::kernel::lanes::{last_lanes, live_lanes, lookup_lanes, swap_lanes};
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
pub use crate::kernel::neon::{narrow_f16, widen_f16};
pub use crate::kernel::passes::{Stage, run_stages};
pub use crate::kernel::root::sqrt;
#[cfg(all(target_arch = "arm", actkern_asm))]
pub use crate::kernel::subnormal::{around_subnormals, rows_around_subnormals};
pub use crate::kernel::tail::{load_up_to, store_up_to};
pub use crate::{
    Activation, BinaryOp, DType, Fold, Isa, KernelInfo, RowOp, Shape, Signature, Stream, Tier,
};

/// What evaluates a spec's `exact`.
pub mod exact {
    pub use crate::catalog::exact::*;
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

/// Marks the branch that calls it as rarely taken.
#[cold]
#[inline(always)]
pub fn rare() {}

/// Makes the caller align its stack frame for the vector `V`.
///
/// The compiler does not do so for spills alone. One of those could then straddle two pages, which can triple a kernel's time.
#[inline(always)]
pub fn align_frame<V>() {
    if const { align_of::<V>() > 16 } {
        core::hint::black_box(&mut core::mem::MaybeUninit::<V>::uninit());
    }
}

/// Stops the build of code that another version of the generator wrote.
pub const fn require_version(generator: &str) {
    assert!(
        generator.as_bytes().eq_ignore_ascii_case(env!("CARGO_PKG_VERSION").as_bytes()),
        "actkern and actkern-codegen must have the same version"
    );
}
