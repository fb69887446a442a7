//! CPU features from `cpuid`, which needs no standard library.

#[cfg(target_vendor = "apple")]
mod macos;

#[cfg(target_arch = "x86")]
use core::arch::x86::{__cpuid_count, _xgetbv};
#[cfg(target_arch = "x86_64")]
use core::arch::x86_64::{__cpuid_count, _xgetbv};
use core::sync::atomic::{AtomicU32, Ordering};

macro_rules! has_feature {
    ($name:tt) => {
        $crate::cpu::platform::has(const { $crate::cpu::platform::feature($name) })
    };
}

pub(crate) use has_feature;

/// The registers that announce features.
#[derive(Clone, Copy)]
enum Word {
    Leaf1Ecx,
    Leaf1Edx,
    Leaf7Ebx,
    Leaf7Ecx,
    Leaf7Edx,
}

/// The bits of XCR0 that say the operating system saves these registers.
const YMM_STATE: u32 = 0b0000_0110;
const ZMM_STATE: u32 = 0b1110_0110;

/// Each feature's name, its `cpuid` bit and the register state that it needs.
const FEATURES: [(&str, Word, u32, u32); 16] = [
    ("sse", Word::Leaf1Edx, 25, 0),
    ("sse2", Word::Leaf1Edx, 26, 0),
    ("sse3", Word::Leaf1Ecx, 0, 0),
    ("ssse3", Word::Leaf1Ecx, 9, 0),
    ("sse4.1", Word::Leaf1Ecx, 19, 0),
    ("sse4.2", Word::Leaf1Ecx, 20, 0),
    ("avx", Word::Leaf1Ecx, 28, YMM_STATE),
    ("fma", Word::Leaf1Ecx, 12, YMM_STATE),
    ("f16c", Word::Leaf1Ecx, 29, YMM_STATE),
    ("avx2", Word::Leaf7Ebx, 5, YMM_STATE),
    ("avx512f", Word::Leaf7Ebx, 16, ZMM_STATE),
    ("avx512dq", Word::Leaf7Ebx, 17, ZMM_STATE),
    ("avx512bw", Word::Leaf7Ebx, 30, ZMM_STATE),
    ("avx512vl", Word::Leaf7Ebx, 31, ZMM_STATE),
    ("avx512vbmi", Word::Leaf7Ecx, 1, ZMM_STATE),
    ("avx512fp16", Word::Leaf7Edx, 23, ZMM_STATE),
];

/// The bit that stands for the feature `name` in [`has`].
pub(crate) const fn feature(name: &str) -> u32 {
    let mut index = 0;
    while index < FEATURES.len() {
        if FEATURES[index].0.as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
            return 1 << index;
        }
        index += 1;
    }
    panic!("an ISA table lists a feature that has no cpuid bit here")
}

#[inline(never)]
pub(crate) fn has(feature: u32) -> bool {
    // A hypervisor traps `cpuid`, so it runs once. No CPU that gets here has no features.
    static FOUND: AtomicU32 = AtomicU32::new(0);
    let mut found = FOUND.load(Ordering::Relaxed);
    if found == 0 {
        found = detect();
        FOUND.store(found, Ordering::Relaxed);
    }
    found & feature != 0
}

#[cold]
fn detect() -> u32 {
    const OSXSAVE: u32 = 1 << 27;
    #[allow(unused_unsafe, reason = "older compilers need it")]
    // SAFETY: every CPU with SSE has `cpuid`, and this is not built for an SGX enclave.
    let leaf = |number| unsafe { __cpuid_count(number, 0) };
    let leaf1 = leaf(1);
    let mut words = [leaf1.ecx, leaf1.edx, 0, 0, 0];
    if leaf(0).eax >= 7 {
        let leaf7 = leaf(7);
        words[2..].copy_from_slice(&[leaf7.ebx, leaf7.ecx, leaf7.edx]);
    }
    // SAFETY: OSXSAVE says that the CPU has `xgetbv` and that the operating system enabled it.
    let saved_state = if leaf1.ecx & OSXSAVE != 0 { unsafe { _xgetbv(0) as u32 } } else { 0 };
    #[cfg(target_vendor = "apple")]
    let saved_state = with_zmm_state(saved_state, macos::saves_zmm_state(macos::sysctl));
    usable(words, saved_state)
}

/// Replaces what XCR0 says of the AVX-512 registers.
#[cfg(any(target_vendor = "apple", test))]
fn with_zmm_state(saved_state: u32, is_saved: bool) -> u32 {
    let avx512_only = ZMM_STATE & !YMM_STATE;
    if is_saved { saved_state | avx512_only } else { saved_state & !avx512_only }
}

fn usable(words: [u32; 5], saved_state: u32) -> u32 {
    FEATURES.iter().enumerate().fold(0, |found, (index, &(_, word, bit, state))| {
        let is_usable = words[word as usize] >> bit & 1 == 1 && saved_state & state == state;
        found | u32::from(is_usable) << index
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_registers_need_the_operating_system() {
        let has = |saved_state, name| usable([!0; 5], saved_state) & feature(name) != 0;
        assert!(has(0, "sse4.1") && !has(0, "avx") && !has(0b11, "fma"));
        assert!(has(0b111, "avx2") && !has(0b111, "avx512f") && !has(0b111, "avx512fp16"));
        assert!(has(0b1110_0111, "avx512vbmi"));
    }

    #[test]
    fn macos_overrules_xcr0_on_avx512_alone() {
        let levels = |xcr0, is_saved| {
            let found = usable([!0; 5], with_zmm_state(xcr0, is_saved));
            ["avx2", "avx512f"].map(|name| found & feature(name) != 0)
        };
        assert_eq!(levels(0b111, true), [true, true]);
        assert_eq!(levels(0b1110_0111, false), [true, false]);
        assert_eq!(levels(0b11, true), [false, false]);
    }

    #[test]
    fn agrees_with_the_standard_library() {
        macro_rules! compare {
            ($($name:tt)+) => {
                $(assert_eq!(has(feature($name)), std::is_x86_feature_detected!($name), $name);)+
            };
        }
        compare!("sse" "sse2" "sse3" "ssse3" "sse4.1" "sse4.2" "avx" "fma" "f16c" "avx2");
        // On macOS it goes by XCR0, and so misses these.
        #[cfg(not(target_vendor = "apple"))]
        compare!("avx512f" "avx512dq" "avx512bw" "avx512vl" "avx512vbmi" "avx512fp16");
    }
}
