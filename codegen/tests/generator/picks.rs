//! A pick in `tuned.toml` is a hint: one that cannot be followed gets a warning, and the default.

use crate::checkout::{Checkout, OP, assert_has, op_with, picks};

const SPEC: &str = "formulas = { a = 'fma(x, x, 1)', b = 'x * x' }\nvariants.f32 = ['a', 'b']\n\
                    [[kernels]]\nisa = 'avx2'\nunroll = [16, 32]";

/// The picks start on line 7.
fn tuned(isa: &str, picks: &str) -> Checkout {
    let head = format!("format = 1\n[[tuned]]\nisa = '{isa}'\ncpu = ''\nmethod = 'measured'");
    let tuned = format!("{head}\n[tuned.picks]\n{picks}");
    Checkout::with(&[(OP, &op_with(SPEC)), ("kernel-specs/tuned.toml", &tuned)])
}

#[track_caller]
fn assert_passed_over(isa: &str, pick: &str, parts: &[&str]) {
    let checkout = tuned(isa, &format!("{pick} = 1.0"));
    let warnings = checkout.warnings();
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    for part in parts.iter().chain(&["tuned.toml:7:1: ", pick, "takes its default"]) {
        assert_has(&warnings[0], part);
    }
    assert!(checkout.files() == tuned(isa, "").files());
}

#[test]
fn an_unknown_pick_gets_the_nearest_name() {
    assert_passed_over("avx2", "f32_demo_avx2_a_x33", &["the nearest is `f32_demo_avx2_a_x32`"]);
    assert_passed_over("avx2", "f32_gone_avx2_x8", &["no spec lists"]);
}

#[test]
fn a_pick_under_another_isa_is_unknown() {
    assert_passed_over("sse2", "f32_demo_avx2_a_x16", &["for this ISA", "`f32_demo_sse2_a_"]);
}

#[test]
fn a_pick_that_would_change_the_bits_is_not_taken() {
    assert_passed_over("avx2", "f32_demo_avx2_b_x16", &["the first of `variants`"]);
}

#[test]
fn a_stale_pick_leaves_the_others_in_force() {
    let checkout = tuned("avx2", "f32_demo_avx2_a_x8 = 1.0\nf32_demo_avx2_a_x16 = 1.0");
    assert!(picks(&checkout.files(), "f32_demo").contains(&"f32_demo_avx2_a_x16".to_owned()));
    assert_eq!(checkout.warnings().len(), 1);
}

#[test]
fn two_picks_for_one_place_are_refused() {
    let checkout = tuned("avx2", "f32_demo_avx2_a_x16 = 1.0\nf32_demo_avx2_a_x32 = 1.0");
    assert_has(&checkout.error(), "duplicate pick");
}
