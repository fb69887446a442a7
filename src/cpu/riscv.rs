//! Telling RISC-V's vector extension 1.0 from the incompatible draft 0.7.1.
//!
//! Vendors' kernels announce both as `V`. Many of them lack `hwprobe`, and reading `vcsr` traps on
//! the draft, so this asks the vector unit for a setting that only 1.0 has.

/// `e8, m1, ta, ma`. The bits of `ta` and `ma` are reserved in the draft.
const REQUEST: isize = 0b1100_0000;

/// Whether the vector unit is of version 1.0.
///
/// # Safety
///
/// The kernel must have enabled a vector unit, of either version, for this process.
#[cfg(target_arch = "riscv64")]
pub(super) unsafe fn is_version_1() -> bool {
    let vtype;
    // SAFETY: both versions encode these alike. They change only `vl` and `vtype`, which Rust
    // counts among the flags.
    unsafe {
        core::arch::asm!(
            // `vsetvli` and `csrr vtype`, in a form that assembles without the extension.
            ".insn i 0x57, 7, {vtype}, zero, {request}",
            "csrr {vtype}, 0xc21",
            vtype = out(reg) vtype,
            request = const REQUEST,
            options(nomem, nostack),
        );
    }
    grants_request(vtype)
}

/// A unit that refuses a setting leaves only `vill`, the sign bit, in `vtype`.
fn grants_request(vtype: isize) -> bool {
    vtype == REQUEST
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_version_1_keeps_the_agnostic_bits() {
        let (vill, vma, vta) = (isize::MIN, 1 << 7, 1 << 6);
        assert!(grants_request(vma | vta));
        assert!(!grants_request(vill) && !grants_request(vill | vma | vta));
        // A draft unit that ignores reserved bits.
        assert!(!grants_request(0));
    }
}
