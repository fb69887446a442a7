//! Keys of `variants` and `max_ulp` that name an ISA.

use crate::checkout::{Checkout, Files, OP, assert_has, op, op_with, picks};
use crate::errors::faulty_ops;

const FORMULAS: &str = "formulas = { p = 'fma(x, x, 1)', q = 'x * x' }\n";

fn spec(keys: &str) -> String {
    op("fma(x, x, 2)") + FORMULAS + keys
}

fn files(keys: &str) -> Files {
    Checkout::with(&[(OP, &spec(keys))]).files()
}

/// The bound of the first kernel in an ISA's file.
fn bound(files: &Files, isa: &str) -> String {
    let (_, kernel) = files[&format!("kernels/{isa}/demo.rs")].split_once("\nkernel!(").unwrap();
    kernel.split_once(");").unwrap().0.rsplit(", ").nth(2).unwrap().to_owned()
}

#[test]
fn a_bound_for_an_isa_holds_there_alone_and_beats_any_other() {
    let files = files("variants.f32 = ['p']\nmax_ulp.f32_p = 0.75\nmax_ulp.f32_avx2 = 0.625");
    assert_eq!(["avx", "avx2", "avx512f"].map(|isa| bound(&files, isa)), ["0.75", "0.625", "0.75"]);
}

#[test]
fn a_variant_named_like_an_isa_keeps_its_bound() {
    let keys =
        "formulas.scalar = 'fma(x, x, 1)'\nvariants.f32 = ['scalar']\nmax_ulp.f32_scalar = 0.75";
    let files = Checkout::with(&[(OP, &op_with(keys))]).files();
    assert_eq!(["scalar", "avx2"].map(|isa| bound(&files, isa)), ["0.75", "0.75"]);
}

#[test]
fn the_fast_tier_may_have_a_method_for_each_isa() {
    let files =
        files("variants = { f32_fast = ['p'], f32_fast_avx2 = ['q'] }\nmax_ulp.f32_fast = 3");
    for pick in picks(&files, "f32_demo_fast") {
        assert_has(&pick, if pick.contains("_avx2_") { "_q_" } else { "_p_" });
    }
    assert_has(&files["tables.rs"], "F32_DEMO_FAST_AVX2_Q_X32");
}

#[test]
fn with_a_fast_tier_on_one_isa_the_others_keep_their_accurate_kernels() {
    let files = files("variants.f32_fast_avx2 = ['q']\nmax_ulp.f32_fast_avx2 = 3");
    let accurate = picks(&files, "f32_demo");
    let expected = accurate.iter().map(|pick| pick.replace("demo_avx2", "demo_fast_avx2_q"));
    assert_eq!(picks(&files, "f32_demo_fast"), Vec::from_iter(expected));
    assert_eq!(files["tests.rs"].matches("_fast_").count(), 1);
}

#[test]
fn a_row_op_may_differ_between_isas_in_the_accurate_tier() {
    let keys = "formulas.p = 'x * (1 / row_sum(x))'\nvariants.f32_avx2 = ['p']";
    let files = Checkout::with(&[(OP, &(op("x / row_sum(x)") + keys))]).files();
    let picks = picks(&files, "f32_demo");
    assert_eq!(
        Vec::from_iter(picks.iter().filter(|pick| pick.contains("_p_"))),
        ["f32_demo_avx2_p_x32"]
    );
}

#[test]
fn a_level_with_no_types_has_the_kernels_that_a_key_gives_it() {
    let files =
        files("variants = { f32_fast = ['p'], f32_fast_avx512skx = ['q'] }\nmax_ulp.f32_fast = 3");
    assert!(picks(&files, "f32_demo_fast").contains(&"f32_demo_fast_avx512skx_q_x64".to_owned()));
    assert_eq!(files["tests.rs"].matches("_avx512skx_").count(), 1);
}

#[test]
fn a_16_bit_product_may_have_its_own_method() {
    let files = files(
        "dtypes = ['f32', 'f16']\nforms = ['gated', 'bias', 'f32_gated_to_f16']\nmax_ulp.f16 = 1\n\
         variants = { f32 = ['p'], f16_avx2 = ['p'], f16_gated = ['q'] }",
    );
    let families =
        ["f32_demo_gated", "f16_demo", "f16_demo_bias", "f16_demo_gated", "f32_demo_gated_to_f16"];
    let takes_q =
        families.map(|family| picks(&files, family).iter().all(|pick| pick.contains("_q_")));
    assert_eq!(takes_q, [false, false, false, true, true]);
}

faulty_ops! {
    accurate_method_of_one_isa: spec("variants.f32_avx2 = [«'q'»]") => "same bits on every ISA", "`_fast`";
    unknown_isa_in_variants: spec("variants.«f32_fast_avx3» = ['q']") => "selector word `avx3`", "`avx";
    unknown_isa_in_a_bound: op_with("max_ulp.«f32_avx3» = 1") => "`avx3`", "avx";
    isa_before_the_tier: spec("variants.«f32_avx2_fast» = ['q']") => "`fast` is out of place", "_fast][_<isa>";
    gated_key_of_f32: spec("variants.«f32_gated» = ['q']") => "`gated` is out of place", "`f16_gated`";
    fast_tier_without_a_bound: op_with("variants.f32_fast = ['']")
        .replace("max_ulp.f32 = 1", "max_ulp = «{ f32 = 1, f32_fast_avx2 = 2 }»")
        => "no bound for `f32_fast`", "add `f32_fast";
}
