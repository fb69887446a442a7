//! Subnormal inputs on 32-bit NEON, whose arithmetic would count them as zero.
//!
//! Their results may well be normal, as a logarithm's is. They are rare, so a scan finds them and
//! the scalar kernel, which runs on the VFP unit, takes just those elements.

use crate::dispatch::Table;
use crate::entry::{In, Out, Params};

/// Elements that are scanned, and then still in the nearest cache for the kernel.
const CHUNK: usize = 1024;

/// The bits of an f32 or a bf16.
pub trait Bits: Copy + Default {
    /// Its value.
    fn widened(self) -> f32;

    /// Whether it is subnormal.
    #[inline]
    fn is_tiny(self) -> bool {
        self.widened().is_subnormal()
    }
}

impl Bits for f32 {
    #[inline]
    fn widened(self) -> f32 {
        self
    }
}

impl Bits for u16 {
    #[inline]
    fn widened(self) -> f32 {
        f32::from_bits(u32::from(self) << 16)
    }
}

/// Runs `vector` on the elements whose inputs are all normal, and the table's scalar kernel on the rest.
///
/// # Safety
///
/// As for [`Entry`](crate::entry::Entry), with `second` null if the kernels have no such input.
/// The CPU must have NEON, and `T` and `table` must be those of `vector`.
#[inline(always)]
pub unsafe fn around_subnormals<T: Bits>(
    vector: impl Fn(usize, In, Out, In),
    table: &Table,
    (len, x, y, params, second): (usize, In, Out, &Params, In),
) {
    let scalar = table.rows()[table.rows().len() - 1].row().run;
    if params.iter().any(|param| param.is_tiny()) {
        // SAFETY: the scalar kernel has the same obligations.
        return unsafe { scalar(len, x, y, params, second) };
    }
    let inputs = [Some(x), Some(second).filter(|second| !second.is_null())];
    let mut done = 0;
    while done < len {
        let count = CHUNK.min(len - done);
        // SAFETY: the caller vouches for the CPU and for `len` elements, of which these are a part.
        unsafe {
            let [x, second] = inputs.map(|input| input.map(|start| start.cast::<T>().add(done)));
            let y = y.cast::<T>().add(done);
            let before = |input: Option<*const T>| input.map_or(count, |at| normal_run(at, count));
            let normal = before(x).min(before(second));
            let [x, second] = [x, second].map(|input| input.unwrap_or(core::ptr::null()).cast());
            if normal > 0 {
                vector(normal, x, y.cast(), second);
            } else {
                // A result that NEON flushes stays zero, like those of the normal inputs beside
                // it. Otherwise a monotonic op would step back.
                let mut flushed = T::default();
                vector(1, x, (&raw mut flushed).cast(), second);
                scalar(1, x, y.cast(), params, second);
                if y.read().is_tiny() && flushed.widened() == 0.0 {
                    y.write(flushed);
                }
            }
            done += normal.max(1);
        }
    }
}

/// How many of the `count` elements at `start` come before the first subnormal one.
///
/// # Safety
///
/// The CPU must have NEON, and the elements must be readable.
unsafe fn normal_run<T: Bits>(start: *const T, count: usize) -> usize {
    let group = 128 / size_of::<T>();
    let mut at = 0;
    // SAFETY: each read is within the caller's elements.
    unsafe {
        while count - at >= group && !has_subnormal(start.add(at)) {
            at += group;
        }
        (at..count).find(|&at| start.add(at).read().is_tiny()).unwrap_or(count)
    }
}

/// # Safety
///
/// The CPU must have NEON, and 128 bytes at `group` must be readable.
#[inline(always)]
unsafe fn has_subnormal<T>(group: *const T) -> bool {
    // Doubling drops the sign. Less 1, a zero wraps round, so only subnormals are below 2^24 - 1.
    macro_rules! least_doubled_less_one {
        ($bits:literal) => {{
            let least: u32;
            core::arch::asm!(
                ".fpu neon",
                "vmov.i8 q0, #255",
                "vmov q1, q0",
                ".rept 8",
                concat!("vld1.", $bits, " {{q2}}, [{group}]!"),
                concat!("vadd.i", $bits, " q2, q2, q2"),
                concat!("vadd.i", $bits, " q2, q2, q1"),
                concat!("vmin.u", $bits, " q0, q0, q2"),
                ".endr",
                concat!("vmin.u", $bits, " d0, d0, d1"),
                concat!("vpmin.u", $bits, " d0, d0, d0"),
                concat!("vpmin.u", $bits, " d0, d0, d0"),
                "vmov {least}, s0",
                group = inout(reg) group => _,
                least = lateout(reg) least,
                out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
                options(pure, readonly, nostack, preserves_flags),
            );
            least
        }};
    }
    // SAFETY: the caller vouches for the CPU and the bytes. A bf16's lane ends up in both halves.
    let least = unsafe {
        if size_of::<T>() == 4 { least_doubled_less_one!(32) } else { least_doubled_less_one!(16) }
    };
    least < if size_of::<T>() == 4 { 0x00ff_ffff } else { 0x00ff_00ff }
}
