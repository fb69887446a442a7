//! CPU features from Linux's `AT_HWCAP`, which names only those that the kernel has enabled.

#[cfg(target_arch = "riscv64")]
mod riscv;

use core::ffi::c_ulong;

macro_rules! has_feature {
    ($name:tt) => {
        $crate::cpu::platform::has(const { $crate::cpu::platform::feature($name) })
    };
}

pub(crate) use has_feature;

const AT_HWCAP: c_ulong = 16;

// SAFETY: this is libc's signature, and the function takes any value.
unsafe extern "C" {
    safe fn getauxval(kind: c_ulong) -> c_ulong;
}

/// The bits that announce the feature `name`.
pub(crate) const fn feature(name: &str) -> c_ulong {
    match name.as_bytes() {
        #[cfg(target_arch = "arm")]
        b"neon" => 1 << 12,
        #[cfg(target_arch = "arm")]
        b"vfp4" => 1 << 16,
        #[cfg(target_arch = "aarch64")]
        b"neon" => 1 << 1,
        // Scalar and vector half precision.
        #[cfg(target_arch = "aarch64")]
        b"fp16" => 1 << 9 | 1 << 10,
        #[cfg(target_arch = "aarch64")]
        b"sve" => 1 << 22,
        #[cfg(target_arch = "riscv64")]
        b"v" => 1 << (b'v' - b'a'),
        _ => panic!("an ISA table lists a feature that has no AT_HWCAP bit here"),
    }
}

pub(crate) fn has(feature: c_ulong) -> bool {
    let is_enabled = getauxval(AT_HWCAP) & feature == feature;
    #[cfg(target_arch = "riscv64")]
    if is_enabled && feature == self::feature("v") {
        // SAFETY: Linux clears the bit for a process that starts with its vector unit off, by
        // `prctl` or `sysctl`, and refuses to turn it off in a running one.
        return unsafe { riscv::is_version_1() };
    }
    is_enabled
}
