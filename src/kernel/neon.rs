//! NEON's conversions of f16. Before Rust 1.94 they have no intrinsics, and so are inline assembly.
#![allow(clippy::incompatible_msrv, reason = "the build script looks at the compiler's version")]
#![allow(clippy::missing_safety_doc, reason = "they are safe wherever NEON is enabled")]

use core::arch::aarch64::*;

/// Four f16 values, given as their bits.
#[inline]
#[target_feature(enable = "neon")]
pub fn widen_f16(bits: uint16x4_t) -> float32x4_t {
    #[cfg(not(actkern_no_f16_intrinsics))]
    return vcvt_f32_f16(vreinterpret_f16_u16(bits));
    #[cfg(actkern_no_f16_intrinsics)]
    // SAFETY: NEON has this instruction, which touches only its two registers.
    unsafe {
        let values;
        core::arch::asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) values, in(vreg) bits, options(pure, nomem, nostack));
        values
    }
}

/// The bits of four values, rounded to f16.
#[inline]
#[target_feature(enable = "neon")]
pub fn narrow_f16(values: float32x4_t) -> uint16x4_t {
    #[cfg(not(actkern_no_f16_intrinsics))]
    return vreinterpret_u16_f16(vcvt_f16_f32(values));
    #[cfg(actkern_no_f16_intrinsics)]
    // SAFETY: NEON has this instruction, which touches only its two registers.
    unsafe {
        let bits;
        core::arch::asm!("fcvtn {:v}.4h, {:v}.4s", lateout(vreg) bits, in(vreg) values, options(pure, nomem, nostack));
        bits
    }
}
