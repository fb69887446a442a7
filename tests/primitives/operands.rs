//! The operands that probes run on, as the bits of their dtype.

use actkern::DType;
use half::{bf16, f16};

/// Values of `c` and `d`. The factors make ties of both 16-bit types, also among subnormals and at overflow.
pub const PARAMETERS: [[f32; 2]; 8] = [
    [1.5, -0.0],
    [-1.234_567_9, 0.765_432_1],
    [0.0, 1e-40],
    [-0.0, -0.0],
    [0.5, f32::INFINITY],
    [65_520.0 / 65_504.0, -3.0],
    [511.0 / 510.0, 6e-8],
    [f32::NEG_INFINITY, f32::MAX],
];

/// Every pair of edge values, then scattered pairs.
pub fn pairs(dtype: DType) -> Vec<[u32; 2]> {
    let (width, one, least_normal, infinity): (u32, u32, u32, u32) = match dtype {
        DType::F16 => (16, 0x3c00, 0x400, 0x7c00),
        DType::Bf16 => (16, 0x3f80, 0x80, 0x7f80),
        _ => (32, 0x3f80_0000, 0x80_0000, 0x7f80_0000),
    };
    let (sign, half_way) = (1 << (width - 1), least_normal / 2);
    let small = [0, 1, 3, least_normal - 1, least_normal, least_normal + 1];
    let middling =
        [one - least_normal, one - 1, one, one + 1, one + half_way, one + 7 * least_normal];
    // The last three are NaNs: signalling, quiet, and with a full payload.
    let large = [infinity - 1, infinity, infinity + 1, infinity + half_way, sign - 1];
    let magnitudes = [&small[..], &middling, &large].concat();
    let edges: Vec<u32> = magnitudes.iter().flat_map(|&bits| [bits, bits | sign]).collect();
    let mut pairs: Vec<_> =
        edges.iter().flat_map(|&b| edges.iter().map(move |&a| [a, b])).collect();

    let any = |seed: u32| scatter(seed) >> (32 - width);
    // Sums and products of these cancel, which shows whether a multiply-add rounds twice.
    let near_one =
        |seed| (any(seed) & sign) | (one - 2 * least_normal + any(seed) % (4 * least_normal));
    pairs.extend((0..256).map(|seed| [near_one(seed), near_one(!seed)]));
    pairs.extend((256..768).map(|seed| [any(seed), any(!seed)]));
    // One lane of a block that must not take a shortcut.
    for lone in [infinity, infinity + half_way, sign | (sign - 1)] {
        pairs.extend((0..256).map(|seed| [if seed % 37 == 0 { lone } else { near_one(seed) }, 0]));
    }
    if dtype == DType::F32 {
        // Each exponent that `scale` takes, and integers that `to_float` must round to even.
        pairs.extend((-254..=254).map(|n: i32| [near_one(n as u32), (n as f32).to_bits()]));
        pairs.extend((0..8).map(|at| [(1 << 24) + at, at]));
        // The Gaussian of this is subnormal.
        pairs.push([9.5_f32.to_bits(), 0]);
    }
    pairs
}

/// Every 16-bit value.
pub fn all_halves() -> Vec<[u32; 2]> {
    (0..1 << 16).map(|bits| [bits, 0]).collect()
}

fn scatter(seed: u32) -> u32 {
    (0..3).fold(seed, |bits, _| (bits ^ (bits >> 15)).wrapping_mul(0x9e37_79b1).wrapping_add(1))
}

pub fn widen(dtype: DType, bits: u32) -> f32 {
    match dtype {
        DType::F16 => f16::from_bits(bits as u16).to_f32_const(),
        DType::Bf16 => bf16::from_bits(bits as u16).to_f32_const(),
        _ => f32::from_bits(bits),
    }
}
