//! CPU features on Windows on ARM, where the standard library does not report FP16.

macro_rules! has_feature {
    ($name:tt) => {
        $crate::cpu::platform::has(const { $crate::cpu::platform::feature($name) })
    };
}

pub(crate) use has_feature;

const PF_ARM_NEON_INSTRUCTIONS_AVAILABLE: u32 = 19;
const PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE: u32 = 43;
const PF_ARM_SVE_INSTRUCTIONS_AVAILABLE: u32 = 46;
const PF_ARM_V82_FP16_INSTRUCTIONS_AVAILABLE: u32 = 67;

/// The flags that announce the feature `name`. Any one of them is enough.
pub(crate) const fn feature(name: &str) -> &'static [u32] {
    match name.as_bytes() {
        b"neon" => &[PF_ARM_NEON_INSTRUCTIONS_AVAILABLE],
        // Older versions of Windows deny the FP16 flag, which they do not know. Every core that
        // they run on has FP16 if it has the dot product.
        b"fp16" => &[PF_ARM_V82_FP16_INSTRUCTIONS_AVAILABLE, PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE],
        b"sve" => &[PF_ARM_SVE_INSTRUCTIONS_AVAILABLE],
        _ => panic!("an ISA table lists a feature that has no Windows flag here"),
    }
}

#[cfg(windows)]
pub(crate) fn has(feature: &[u32]) -> bool {
    // SAFETY: this is the Windows API's signature, and the function takes any value.
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn IsProcessorFeaturePresent(flag: u32) -> i32;
    }

    is_announced(feature, |flag| IsProcessorFeaturePresent(flag) != 0)
}

fn is_announced(feature: &[u32], is_present: impl Fn(u32) -> bool) -> bool {
    feature.iter().copied().any(is_present)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// NEON, FP16 and SVE, where Windows affirms these flags of `winnt.h`.
    fn detected(flags: &[u32]) -> [bool; 3] {
        ["neon", "fp16", "sve"].map(|name| is_announced(feature(name), |f| flags.contains(&f)))
    }

    #[test]
    fn finds_fp16_with_or_without_its_own_flag() {
        assert_eq!(detected(&[19, 67]), [true, true, false]);
        assert_eq!(detected(&[19, 34, 43]), [true, true, false]);
        assert_eq!(detected(&[19, 34, 43, 46, 67]), [true, true, true]);
    }

    #[test]
    fn finds_only_neon_on_armv8_0() {
        // With the cryptography and CRC extensions.
        assert_eq!(detected(&[19, 29, 30, 31]), [true, false, false]);
    }
}
