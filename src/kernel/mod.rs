//! What generated code needs: the calling convention, signatures, and helpers for its loops.

pub mod bytes;
pub mod element;
pub mod entry;
pub mod interleave;
pub mod lanes;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
pub mod neon;
pub mod passes;
pub mod root;
pub mod signature;
#[cfg(all(target_arch = "arm", actkern_asm))]
pub mod subnormal;
pub mod tail;
