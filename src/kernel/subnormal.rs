//! Subnormal inputs on 32-bit NEON, whose arithmetic would count them as zero.
//!
//! Their results may well be normal, as a logarithm's is. They are rare, so a scan finds them and
//! the scalar kernel, which runs on the VFP unit, takes just those elements.

use super::element::DType;
use super::entry::{Arguments, Buffer, Function, Params, Routine, Scalars};
use super::passes::{Stage, run_stages};
use super::signature::{MOST_STREAMS, Shape, Stream};

/// Elements that are scanned, and then still in the nearest cache for the kernel.
const CHUNK: usize = 1024;

/// Runs `vector` on the elements whose inputs are all normal, and `scalar` on the rest.
///
/// # Safety
///
/// As for [`Entry`](super::entry::Entry). The CPU must have NEON, and both kernels these streams and no fold.
pub unsafe fn around_subnormals(
    (vector, scalar): (Routine, Function),
    streams: &[Stream],
    (cols, buffers, scalars, rows): Arguments,
) {
    // SAFETY: the caller vouches for the call, and each run is a part of one of its rows.
    unsafe {
        if (*scalars.cast::<Params>()).iter().any(|param| param.is_subnormal()) {
            return scalar.call(cols, buffers, scalars, rows);
        }
        let mut run = [Buffer::UNUSED; MOST_STREAMS];
        for row in 0..rows {
            let mut done = 0;
            while done < cols {
                let mut normal = CHUNK.min(cols - done);
                for (index, stream) in streams.iter().enumerate() {
                    run[index] = (*buffers.add(index)).skip(row, done * stream.step());
                    normal = normal_run(stream, run[index].start, normal);
                }
                match normal {
                    0 => one_element((vector, scalar), streams[1].dtype, run, scalars),
                    _ => vector(normal, run.as_ptr(), scalars, 1),
                }
                done += normal.max(1);
            }
        }
    }
}

/// For a row op: runs `stages` on the rows whose inputs are all normal, and `scalar` on the rest.
///
/// # Safety
///
/// As for [`run_stages`]. The CPU must have NEON, and both kernels these streams.
pub unsafe fn rows_around_subnormals(
    (stages, scalar): (&[Stage], Function),
    streams: &[Stream],
    (cols, buffers, scalars, rows): Arguments,
) {
    // SAFETY: the caller vouches for the call, and each run is some of its rows.
    unsafe {
        let buffers = core::slice::from_raw_parts(buffers, streams.len());
        let has_normal_params =
            !(*scalars.cast::<Params>()).iter().any(|param| param.is_subnormal());
        let is_normal = |&row: &usize| {
            let mut inputs = streams.iter().zip(buffers);
            has_normal_params
                && inputs.all(|(stream, buffer)| normal_run(stream, buffer.row(row), cols) == cols)
        };
        let (mut run, mut first) = ([Buffer::UNUSED; MOST_STREAMS], 0);
        while first < rows {
            run.iter_mut().zip(buffers).for_each(|(moved, buffer)| *moved = buffer.skip(first, 0));
            let normal = (first..rows).take(CHUNK.div_ceil(cols)).take_while(is_normal).count();
            match normal {
                0 => scalar.call(cols, run.as_ptr(), scalars, 1),
                _ => run_stages(stages, streams, (cols, run.as_ptr(), scalars, normal)),
            }
            first += normal.max(1);
        }
    }
}

/// Runs the scalar kernel, but a result that NEON flushes stays zero, like those of the normal
/// inputs beside it. Otherwise a monotonic op would step back.
///
/// # Safety
///
/// As for [`around_subnormals`], with buffers of one element.
unsafe fn one_element(
    (vector, scalar): (Routine, Function),
    output: DType,
    mut buffers: [Buffer; MOST_STREAMS],
    scalars: Scalars,
) {
    // Either type's bits end up as those of an f32, on this little-endian target.
    let (y, size, mut flushed, mut kept) = (buffers[1].start, output.size(), 0.0_f32, 0.0_f32);
    // SAFETY: the caller vouches for the call, and each local has room for a result.
    unsafe {
        let [to_flushed, to_kept] =
            [&raw mut flushed, &raw mut kept].map(|to| to.cast::<u8>().add(4 - size));
        buffers[1].start = to_flushed;
        vector(1, buffers.as_ptr(), scalars, 1);
        buffers[1].start = to_kept;
        scalar.call(1, buffers.as_ptr(), scalars, 1);
        let is_flushed = output != DType::F16 && kept.is_subnormal() && flushed == 0.0;
        y.copy_from_nonoverlapping(if is_flushed { to_flushed } else { to_kept }, size);
    }
}

/// How many of `count` elements come before the first for which this stream brings a subnormal.
///
/// # Safety
///
/// The CPU must have NEON, and an input's values for those elements must be readable at `start`.
unsafe fn normal_run(stream: &Stream, start: *const u8, count: usize) -> usize {
    let width = stream.shape.width();
    // SAFETY: each read is within the caller's values.
    unsafe {
        match (stream.shape, stream.dtype) {
            // No f16 is subnormal as an f32.
            _ if stream.is_output && !stream.is_residual || stream.dtype == DType::F16 => count,
            (Shape::Row, _) => count * usize::from(!start.cast::<f32>().read().is_subnormal()),
            (_, DType::F32) => scan(start.cast::<u32>(), count * width, f32::from_bits) / width,
            _ => {
                scan(start.cast::<u16>(), count * width, |bits| {
                    f32::from_bits(u32::from(bits) << 16)
                }) / width
            }
        }
    }
}

/// # Safety
///
/// As for [`normal_run`].
unsafe fn scan<T>(start: *const T, count: usize, value: impl Fn(T) -> f32) -> usize {
    let group = 128 / size_of::<T>();
    let mut at = 0;
    // SAFETY: each read is within the caller's elements.
    unsafe {
        while count - at >= group && !has_subnormal(start.add(at)) {
            at += group;
        }
        (at..count).find(|&at| value(start.add(at).read()).is_subnormal()).unwrap_or(count)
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
