//! The detection hook: `has_features!("name", ..)`, for the features that an ISA table lists.
//!
//! Each platform's module gives `has_feature!`. A name that it does not know stops the build.

// The kernels round to an integer by adding a large constant, which x87's wider registers undo.
// No `cfg` names soft floats, which are right: UEFI has them, and so does bare metal without x87.
#[cfg(all(
    target_arch = "x86",
    not(target_feature = "sse2"),
    not(target_os = "uefi"),
    any(not(target_os = "none"), target_feature = "x87")
))]
compile_error!(
    "actkern needs SSE2 on 32-bit x86, because x87 arithmetic would give wrong results. \
     Use an i686 target, or build with `-C target-feature=+sse2`. \
     A custom target with soft floats needs `-x87` in its features and `none` as its OS."
);

#[cfg(not(miri))]
// `cpuid` is illegal in an SGX enclave.
#[cfg_attr(
    all(
        any(target_arch = "x86", target_arch = "x86_64"),
        target_feature = "sse2",
        not(target_env = "sgx")
    ),
    path = "x86.rs"
)]
#[cfg_attr(all(target_arch = "aarch64", windows), path = "windows.rs")]
#[cfg_attr(all(target_arch = "aarch64", not(windows), feature = "std"), path = "aarch64.rs")]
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

#[cfg(miri)]
#[path = "miri.rs"]
pub(crate) mod platform;

macro_rules! has_features {
    ($($name:tt),*) => {
        true $(&& $crate::cpu::platform::has_feature!($name))*
    };
}

// After the macro, which it uses.
pub(crate) mod isa;

/// Compiles the other platforms' decisions too, so that any host tests them.
#[cfg(test)]
#[path = "."]
#[allow(unused, clippy::duplicate_mod)]
mod foreign {
    mod macos;
    mod riscv;
    mod windows;
}
