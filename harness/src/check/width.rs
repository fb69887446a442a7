//! How many elements a kernel's main loop takes at a time.

use actkern::KernelInfo;

/// The elements of one unrolled block on this CPU, which must run the kernel.
///
/// It is twice too large for a scalable kernel that widens as it loads, which only tests more.
pub fn block_len(kernel: &KernelInfo) -> usize {
    if kernel.isa().is_scalable() {
        kernel.unroll() * scalable_vector_bytes(kernel) / kernel.dtype().size()
    } else {
        kernel.unroll()
    }
}

#[cfg(any(target_arch = "aarch64", target_arch = "riscv64"))]
fn scalable_vector_bytes(kernel: &KernelInfo) -> usize {
    assert!(kernel.isa().is_supported());
    let bytes;
    // SAFETY: the CPU runs a scalable kernel, so it has the instruction, which only reads a length.
    unsafe {
        // `rdvl x0, #1`, in a form that needs no assembler support.
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(".inst 0x04bf5020", out("x0") bytes, options(nomem, nostack));
        // The register is `vlenb`.
        #[cfg(target_arch = "riscv64")]
        std::arch::asm!("csrr {}, 0xc22", out(reg) bytes, options(nomem, nostack));
    }
    bytes
}

#[cfg(not(any(target_arch = "aarch64", target_arch = "riscv64")))]
fn scalable_vector_bytes(kernel: &KernelInfo) -> usize {
    panic!("{} counts vectors, whose length is unknown on this architecture", kernel.name())
}
