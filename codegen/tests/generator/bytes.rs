//! The specs of byte kernels.

use std::fs;

use crate::checkout::{Checkout, OP, assert_has, op, real_root};

const AVX2: &str = "kernel-specs/bytes/avx2.toml";
const TUNED: &str = "kernel-specs/tuned.toml";

/// A checkout with the real scalar and AVX2 specs, where AVX2's lookup has this entry.
fn checkout(lut: &str) -> Checkout {
    let read = |path| fs::read_to_string(real_root().join(path)).unwrap();
    let (scalar, avx2) = ("kernel-specs/bytes/scalar.toml", read(AVX2));
    let listed = avx2.lines().find(|line| line.starts_with("lut ")).unwrap();
    let avx2 = avx2.replace(listed, &format!("lut = {lut}"));
    Checkout::with(&[(OP, &op("x")), (scalar, &read(scalar)), (AVX2, &avx2)])
}

fn tuned(picks: &str) -> String {
    format!("format = 1\n[[tuned]]\nisa = 'avx2'\ncpu = ''\nmethod = 'measured'\n{picks}")
}

/// The unrolls of AVX2's lookups in a generated file.
fn lookups(text: &str) -> Vec<u32> {
    let text = text.to_lowercase();
    let unroll = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    text.split("u8_lut_avx2_x").skip(1).filter_map(unroll).collect()
}

#[test]
fn the_default_set_is_the_pick_and_the_pins() {
    let checkout = checkout("{ unroll = [64, 32, 96, 160], pin = [96] }");
    let files = checkout.files();
    assert_eq!(lookups(&files["tables.rs"]), [64]);
    assert_eq!(lookups(&files["tests.rs"]), [64, 96]);
    assert_eq!(lookups(&files["benches.rs"]), [64, 96]);

    let swept = checkout.swept_files("u8_lut_*");
    assert_eq!(lookups(&swept["tests.rs"]), [64, 32, 96, 160]);
    assert_eq!(swept["tables.rs"], files["tables.rs"]);

    checkout.write(TUNED, tuned("picks.u8_lut_avx2_x160 = 0.1"));
    let files = checkout.files();
    assert_eq!(lookups(&files["tables.rs"]), [160]);
    assert_eq!(lookups(&files["tests.rs"]), [96, 160]);
}

#[test]
fn faulty_picks() {
    let checkout = checkout("{ unroll = [64, 32] }");
    checkout.write(TUNED, tuned("picks.u8_lut_avx2_x96 = 0.1"));
    assert_has(&checkout.warnings().concat(), "no spec lists `u8_lut_avx2_x96`");
    assert_eq!(lookups(&checkout.files()["tables.rs"]), [64]);
    checkout.write(TUNED, tuned("picks = { u8_lut_avx2_x32 = 0.1, u8_lut_avx2_x64 = 0.1 }"));
    assert_has(&checkout.error(), "duplicate pick");
}

#[test]
fn faulty_specs() {
    assert_has(&checkout("{ unroll = [48] }").error(), "multiple of the 32 lanes");
    assert_has(&checkout("{ unroll = [] }").error(), "the list is empty");
    assert_has(&checkout("{ unroll = [32], pin = [64] }").error(), "not listed");
    for (from, to, message) in [
        ("\nshuffle ", "\n# ", "`lut` needs the primitive `shuffle`"),
        ("\nshuffle ", "\nshufle ", "unknown primitive"),
        ("window = 16", "window = 32", "no lookup has this window"),
        ("[\"clamp\", ", "[\"lut\", ", "`lut` is the table"),
        ("\nrelu ", "\ngelu ", "gelu"),
    ] {
        let checkout = checkout("{ unroll = [32] }");
        let spec = fs::read_to_string(checkout.path(AVX2)).unwrap();
        checkout.write(AVX2, spec.replace(from, to));
        assert_has(&checkout.error(), message);
    }
}
