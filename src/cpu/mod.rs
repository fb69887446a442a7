//! The detection hook: `has_features!("name", ..)`, for the features that an ISA table lists.
//!
//! Each platform's module gives `has_feature!`. A name that it does not know stops the build.

#[cfg_attr(
    all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse2"),
    path = "x86.rs"
)]
#[cfg_attr(all(target_arch = "aarch64", feature = "std"), path = "aarch64.rs")]
#[cfg_attr(
    all(
        any(target_os = "linux", target_os = "android"),
        any(
            target_arch = "arm",
            target_arch = "riscv64",
            all(target_arch = "aarch64", not(feature = "std"))
        )
    ),
    path = "linux.rs"
)]
pub(crate) mod platform;

macro_rules! has_features {
    ($($name:tt),*) => {
        true $(&& $crate::cpu::platform::has_feature!($name))*
    };
}

pub(crate) use has_features;
