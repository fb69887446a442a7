//! The detection hook: `has_feature!("name")`, for each feature that an ISA table lists.

#[cfg(all(
    any(target_arch = "arm", target_arch = "riscv64", all(target_arch = "aarch64", not(feature = "std"))),
    any(target_os = "linux", target_os = "android")
))]
pub(crate) mod linux;
#[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse2"))]
pub(crate) mod x86;

macro_rules! has_feature {
    ($name:tt) => {{
        #[allow(unused_mut, unexpected_cfgs)]
        let mut found = cfg!(target_feature = $name);
        #[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse2"))]
        {
            found |= $crate::cpu::x86::has(const { $crate::cpu::x86::feature($name) });
        }
        #[cfg(all(target_arch = "aarch64", feature = "std"))]
        {
            found |= std::arch::is_aarch64_feature_detected!($name);
        }
        #[cfg(all(
            any(target_arch = "arm", target_arch = "riscv64", all(target_arch = "aarch64", not(feature = "std"))),
            any(target_os = "linux", target_os = "android")
        ))]
        {
            found |= $crate::cpu::linux::has(const { $crate::cpu::linux::feature($name) });
        }
        found
    }};
}

pub(crate) use has_feature;
