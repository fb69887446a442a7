//! Whether macOS saves the AVX-512 registers.
//!
//! It enables them in XCR0 only when a thread first uses them, so the kernel has to be asked.

use core::ffi::CStr;

/// Darwin's release in macOS 12.2. Before it, a signal could corrupt the mask registers.
const FIRST_SOUND_RELEASE: (u32, u32) = (21, 3);

/// `sysctl` fills a buffer with the named value, and says whether it could.
pub(super) fn saves_zmm_state(sysctl: impl Fn(&CStr, &mut [u8]) -> bool) -> bool {
    let (mut has_avx512, mut release) = ([0; 4], [0; 64]);
    sysctl(c"hw.optional.avx512f", &mut has_avx512)
        && i32::from_ne_bytes(has_avx512) != 0
        && sysctl(c"kern.osrelease", &mut release)
        && major_and_minor(&release).is_some_and(|release| release >= FIRST_SOUND_RELEASE)
}

fn major_and_minor(release: &[u8]) -> Option<(u32, u32)> {
    let mut numbers = CStr::from_bytes_until_nul(release).ok()?.to_str().ok()?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

#[cfg(target_vendor = "apple")]
pub(super) fn sysctl(name: &CStr, value: &mut [u8]) -> bool {
    use core::ffi::{c_char, c_int, c_void};

    unsafe extern "C" {
        fn sysctlbyname(
            name: *const c_char,
            old: *mut c_void,
            old_len: *mut usize,
            new: *mut c_void,
            new_len: usize,
        ) -> c_int;
    }

    let (mut len, no_new_value) = (value.len(), core::ptr::null_mut());
    // SAFETY: this is libc's signature. `name` ends in a NUL, and `value` has room for `len` bytes.
    unsafe {
        sysctlbyname(name.as_ptr(), value.as_mut_ptr().cast(), &mut len, no_new_value, 0) == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` stands for a name that the kernel does not know.
    fn saves(has_avx512: Option<i32>, release: Option<&str>) -> bool {
        let has_avx512 = has_avx512.map(i32::to_ne_bytes);
        saves_zmm_state(|name, buffer| {
            let value = match name.to_bytes() {
                b"hw.optional.avx512f" => has_avx512.as_ref().map(|bytes| &bytes[..]),
                b"kern.osrelease" => release.map(str::as_bytes),
                _ => None,
            };
            value.map(|value| buffer[..value.len()].copy_from_slice(value)).is_some()
        })
    }

    #[test]
    fn the_kernel_must_announce_avx512() {
        assert!(saves(Some(1), Some("23.6.0")));
        assert!(!saves(Some(0), Some("23.6.0")) && !saves(None, Some("23.6.0")));
    }

    #[test]
    fn the_kernel_must_keep_the_mask_registers() {
        for release in ["21.3.0", "21.10.0", "22.0.0", "100.1"] {
            assert!(saves(Some(1), Some(release)), "{release}");
        }
        for release in [Some("21.2.0"), Some("19.6.0"), Some("9.8.0"), Some("22"), Some(""), None] {
            assert!(!saves(Some(1), release), "{release:?}");
        }
    }
}
