//! An assembly routine must leave the callee-saved registers as it found them.
//!
//! The routine is called with a distinct value in each. Those that the compiler reserves cannot be
//! operands, so the assembly saves them itself and passes their values through scratch registers.

use actkern::__private::{Buffer, ByteMap, Routine, Scalars};
use actkern::{DType, KernelInfo};

use super::outcome::Outcome;
use super::{crash, width};

struct Call {
    routine: Routine,
    cols: usize,
    buffers: *const Buffer,
    scalars: Scalars,
}

/// Checks each routine of a kernel that this CPU runs, on one row.
pub fn check(kernel: &'static KernelInfo) -> Outcome {
    let Some(routines) = kernel.facts().assembly else { return Ok(()) };
    let (block, map, params) =
        (width::block_len(kernel), ByteMap::new(&[7; 256], 0), [0.75_f32; 5]);
    let scalars =
        if kernel.dtype() == DType::U8 { (&raw const map).cast() } else { params.as_ptr().cast() };
    // One element, single vectors, a whole block, and blocks followed by single vectors.
    let lengths = [1, (block - 1).max(1), block, 3 * block - 1];
    for (&routine, len) in routines.iter().flat_map(|routine| lengths.map(|len| (routine, len))) {
        // There are more than any kernel's streams and folds.
        let mut values = vec![vec![0xbf40_bf40_u32; 2 * len]; 32];
        let buffer =
            |values: &mut Vec<u32>| Buffer { start: values.as_mut_ptr().cast(), stride: 0 };
        let buffers: Vec<Buffer> = values.iter_mut().map(buffer).collect();
        let call = Call { routine, cols: len, buffers: buffers.as_ptr(), scalars };

        let before: [u64; 32] =
            std::array::from_fn(|index| 0x1357_9bdf_0246_8ace_u64.wrapping_mul(index as u64 + 1));
        let mut after = before;
        let mut names: &[&str] = &[];
        // SAFETY: the CPU runs the kernel, and each buffer has `len` pairs of the widest dtype.
        crash::blaming(kernel.name(), || names = unsafe { call_with(&call, &mut after) });
        if names.is_empty() {
            return Err(
                "the harness does not know this architecture's callee-saved registers".into()
            );
        }
        let changed = names.iter().enumerate().filter(|&(index, _)| before[index] != after[index]);
        let changed: Vec<&str> = changed.map(|(_, name)| *name).collect();
        if !changed.is_empty() {
            return Err(format!("changed {} at length {len}", changed.join(", ")));
        }
    }
    Ok(())
}

/// Makes the call with `values` in the registers, and reads them back. Returns their names.
///
/// # Safety
///
/// The call's arguments must meet the routine's obligations.
#[cfg(target_arch = "x86_64")]
unsafe fn call_with(call: &Call, values: &mut [u64; 32]) -> &'static [&'static str] {
    // SAFETY: the caller vouches for the call. Two pushes keep the stack aligned.
    unsafe {
        std::arch::asm!(
            "push rbx", "push rbp",
            "mov rbx, r10", "mov rbp, r11",
            "call rax",
            "mov r10, rbx", "mov r11, rbp",
            "pop rbp", "pop rbx",
            in("rax") call.routine,
            in("rdi") call.cols, in("rsi") call.buffers, in("rdx") call.scalars, in("rcx") 1_usize,
            inout("r10") values[0], inout("r11") values[1], inout("r12") values[2],
            inout("r13") values[3], inout("r14") values[4], inout("r15") values[5],
            clobber_abi("sysv64"),
        );
    }
    &["rbx", "rbp", "r12", "r13", "r14", "r15"]
}

#[cfg(target_arch = "aarch64")]
unsafe fn call_with(call: &Call, values: &mut [u64; 32]) -> &'static [&'static str] {
    // SAFETY: the caller vouches for the call. x18 is set only on Linux: elsewhere the OS owns it.
    unsafe {
        std::arch::asm!(
            "stp x19, x29, [sp, #-16]!",
            "mov x19, x9", "mov x29, x10",
            "blr x8",
            "mov x9, x19", "mov x10, x29",
            "ldp x19, x29, [sp], #16",
            in("x8") call.routine,
            in("x0") call.cols, in("x1") call.buffers, in("x2") call.scalars, in("x3") 1_usize,
            inout("x9") values[0], inout("x20") values[1], inout("x21") values[2],
            inout("x22") values[3], inout("x23") values[4], inout("x24") values[5],
            inout("x25") values[6], inout("x26") values[7], inout("x27") values[8],
            inout("x28") values[9], inout("x10") values[10],
            inout("d8") values[11], inout("d9") values[12], inout("d10") values[13],
            inout("d11") values[14], inout("d12") values[15], inout("d13") values[16],
            inout("d14") values[17], inout("d15") values[18],
            #[cfg(all(target_os = "linux", not(target_env = "ohos")))]
            inout("x18") values[19],
            clobber_abi("C"),
        );
    }
    &[
        "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "d8", "d9",
        "d10", "d11", "d12", "d13", "d14", "d15", "x18",
    ]
}

#[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
unsafe fn call_with(call: &Call, values: &mut [u64; 32]) -> &'static [&'static str] {
    // There are too few scratch registers, so r4 to r11 and the routine go through memory.
    let mut frame: [usize; 9] = std::array::from_fn(|index| values[index] as usize);
    frame[8] = call.routine as usize;
    // SAFETY: the caller vouches for the call. Ten words keep the stack aligned.
    unsafe {
        std::arch::asm!(
            "push {{r4-r12, lr}}",
            "ldr lr, [r12, #32]", "ldm r12, {{r4-r11}}",
            "blx lr",
            "ldr r12, [sp, #32]", "stm r12, {{r4-r11}}",
            "pop {{r4-r12, lr}}",
            in("r12") frame.as_mut_ptr(),
            in("r0") call.cols, in("r1") call.buffers, in("r2") call.scalars, in("r3") 1_usize,
            inout("d8") values[8], inout("d9") values[9], inout("d10") values[10],
            inout("d11") values[11], inout("d12") values[12], inout("d13") values[13],
            inout("d14") values[14], inout("d15") values[15],
            clobber_abi("C"),
        );
    }
    for (value, low_half) in values.iter_mut().zip(&frame[..8]) {
        *value = *value >> 32 << 32 | *low_half as u64;
    }
    &[
        "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "d8", "d9", "d10", "d11", "d12", "d13",
        "d14", "d15",
    ]
}

#[cfg(target_arch = "riscv64")]
unsafe fn call_with(call: &Call, values: &mut [u64; 32]) -> &'static [&'static str] {
    let mut floats: [f64; 12] = std::array::from_fn(|index| f64::from_bits(values[12 + index]));
    // SAFETY: the caller vouches for the call. Two words keep the stack aligned.
    unsafe {
        std::arch::asm!(
            "addi sp, sp, -16", "sd s0, 0(sp)", "sd s1, 8(sp)",
            "mv s0, t3", "mv s1, t4",
            "jalr a5",
            "mv t3, s0", "mv t4, s1",
            "ld s0, 0(sp)", "ld s1, 8(sp)", "addi sp, sp, 16",
            in("a5") call.routine,
            in("a0") call.cols, in("a1") call.buffers, in("a2") call.scalars, in("a3") 1_usize,
            inout("t3") values[0], inout("t4") values[1], inout("s2") values[2],
            inout("s3") values[3], inout("s4") values[4], inout("s5") values[5],
            inout("s6") values[6], inout("s7") values[7], inout("s8") values[8],
            inout("s9") values[9], inout("s10") values[10], inout("s11") values[11],
            inout("fs0") floats[0], inout("fs1") floats[1], inout("fs2") floats[2],
            inout("fs3") floats[3], inout("fs4") floats[4], inout("fs5") floats[5],
            inout("fs6") floats[6], inout("fs7") floats[7], inout("fs8") floats[8],
            inout("fs9") floats[9], inout("fs10") floats[10], inout("fs11") floats[11],
            clobber_abi("C"),
        );
    }
    values[12..24].copy_from_slice(&floats.map(f64::to_bits));
    &[
        "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "fs0", "fs1",
        "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11",
    ]
}

#[cfg(not(any(
    target_arch = "x86_64",
    target_arch = "aarch64",
    all(target_arch = "arm", target_abi = "eabihf"),
    target_arch = "riscv64"
)))]
unsafe fn call_with(call: &Call, _: &mut [u64; 32]) -> &'static [&'static str] {
    // SAFETY: the caller vouches for the call.
    unsafe { (call.routine)(call.cols, call.buffers, call.scalars, 1) };
    &[]
}
