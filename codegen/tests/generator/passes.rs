//! Specs in `passes/`.

use crate::checkout::{Checkout, OP, assert_has, op, op_with};
use crate::errors::assert_refused;

const PASS: &str = "kernel-specs/passes/total.toml";

#[test]
fn a_pass_has_kernels_and_a_table_but_no_type() {
    let pass = op_with("pass = { fold = 'sum', store = false }");
    let files = Checkout::with(&[(OP, &op("x")), (PASS, &pass)]).files();
    assert_has(&files["dispatch.rs"], "F32_TOTAL:");
    assert_has(&files["tests.rs"], "f32_total_sve_asm");
    assert!(!files.contains_key("ops/total.rs") && !files["benches.rs"].contains("total"));
    assert_has(&files["asm/aarch64/demo_sve.S"], "st1w");
    assert!(!files["asm/aarch64/total_sve.S"].contains("st1w"));
}

#[test]
fn faulty_passes_are_refused() {
    for (lines, message, hint) in [
        ("pass = «{ store = false }»", "does nothing", "`fold`"),
        ("pass = { fold = «'mean'», store = true }", "unknown value `mean`", "`max`"),
        ("pass = «{ fold = 'sum', store = true, whole_rows = true }»", "whole rows", "`fold`"),
        (
            "pass = { store = true, whole_rows = true }\n[[kernels]]\nisa = '«sve»'",
            "no assembly kernels",
            "remove",
        ),
        (
            "pass = «{ fold = 'max', store = true }»\ndtypes = ['f16']",
            "only an f32 pass",
            "two passes",
        ),
        (
            "pass = { fold = 'max', store = false }\ndtypes = ['f16']\n[[kernels]]\nisa = '«neonfp16»'",
            "cannot fold",
            "f32",
        ),
    ] {
        assert_refused(&[(PASS, &op_with(lines))], message, hint);
    }
}

#[test]
fn the_folder_and_the_key_must_agree() {
    for (path, lines) in [(PASS, ""), (OP, "pass.store = true")] {
        assert_refused(&[(path, &format!("«»{}", op_with(lines)))], "wrong folder", "`passes/`");
    }
}
