//! What an edit to a spec changes in the output.

use crate::checkout::{Checkout, Files, MATH, OP, assert_has, op, op_with};

fn changed<'a>(before: &Files, after: &'a Files) -> Vec<&'a str> {
    assert!(before.keys().eq(after.keys()));
    after.iter().filter(|(path, text)| before[*path] != **text).map(|(path, _)| &**path).collect()
}

fn with_unrolls(unrolls: &str, more: &str) -> Checkout {
    let spec = op_with(&format!("[[kernels]]\nisa = 'avx2'\nunroll = [{unrolls}]\n{more}"));
    Checkout::with(&[(OP, &spec), ("kernel-specs/ops/other.toml", &op("x + 1"))])
}

#[test]
fn an_unroll_adds_its_kernel_test_and_bench_under_sweep_and_nothing_else() {
    let (before, after) = (with_unrolls("8, 32", ""), with_unrolls("8, 24, 32", ""));
    assert!(before.files() == after.files());

    let (before, after) = (before.swept_files("*"), after.swept_files("*"));
    let paths = changed(&before, &after);
    assert_eq!(paths, ["benches.rs", "catalog.rs", "kernels/avx2/demo.rs", "tests.rs"]);
    for path in paths {
        let mut old_lines = before[path].lines().peekable();
        let added: Vec<&str> =
            after[path].lines().filter(|line| old_lines.next_if_eq(line).is_none()).collect();
        assert_eq!(old_lines.next(), None, "{path} lost a line");
        assert_has(&added.concat().to_lowercase(), "f32_demo_avx2_x24");
    }
    assert_has(&after["kernels/avx2/demo.rs"], ", 3, F32, F32>");
    for list in ["tests.rs", "benches.rs"] {
        assert_eq!(after[list].lines().count(), before[list].lines().count() + 1);
    }
}

#[test]
fn a_pin_or_a_pattern_adds_one_kernel_and_leaves_dispatch_alone() {
    let plain = with_unrolls("8, 16, 32", "");
    let pinned = with_unrolls("8, 16, 32", "pin = [8]").files();
    assert_has(&pinned["tests.rs"], "f32_demo_avx2_x8");
    assert!(!pinned["tests.rs"].contains("f32_demo_avx2_x16"));
    assert!(pinned == plain.swept_files("*demo_avx2_x8"));
    assert!(pinned == plain.swept_files("f??_demo_avx2_x?"));
    assert_eq!(plain.swept_files("*")["tables.rs"], plain.files()["tables.rs"]);
}

#[test]
fn a_tuned_pick_replaces_the_default_one() {
    let checkout = with_unrolls("8, 32", "");
    assert_has(&checkout.files()["tables.rs"], "F32_DEMO_AVX2_X32");
    checkout.write(
        "kernel-specs/tuned.toml",
        "format = 1\n[[tuned]]\nisa = 'avx2'\ncpu = 'any'\nmethod = 'measured'\npicks.f32_demo_avx2_x8 = 1.0",
    );
    let dispatch = &checkout.files()["tables.rs"];
    assert_has(dispatch, "F32_DEMO_AVX2_X8");
    assert!(!dispatch.contains("F32_DEMO_AVX2_X32"));
}

#[test]
fn a_list_without_the_default_variant_leaves_dispatch_alone() {
    let default = op_with("formulas = { p = 'fma(x, x, 1)', q = 'x' }\nvariants.f32 = ['p']\n");
    let list = "[[kernels]]\nisa = ['scalar', 'avx2']\nvariants = ['q']";
    let listed = Checkout::with(&[(OP, &(default.clone() + list))]).swept_files("*");
    assert_has(&listed["tables.rs"], "F32_DEMO_AVX2_P_X32");
    assert_eq!(listed["tables.rs"], Checkout::with(&[(OP, &default)]).files()["tables.rs"]);
    assert_has(&listed["tests.rs"], "f32_demo_avx2_q_x32");
}

#[test]
fn a_formula_reaches_every_back_end() {
    let files = |formula| Checkout::with(&[(OP, &op(formula))]).files();
    let (before, after) = (files("x * 2"), files("x * 3"));
    let of_the_op: Vec<&String> = after.keys().filter(|path| path.contains("demo")).collect();
    let mut changed = changed(&before, &after);
    assert_eq!(changed.pop(), Some("types.rs"), "its rustdoc shows the formula");
    assert_eq!(changed, of_the_op);
    assert_has(&after["kernels/avx/demo.rs"], "splat(3.0)");
    for arch in ["aarch64/demo_sve", "arm/demo_neon", "riscv64/demo_rvv"] {
        assert_has(&after[&format!("asm/{arch}.S")], "0x40400000");
    }
}

#[test]
fn constants_fold_equal_steps_merge_and_unused_ones_go() {
    let kernel =
        |formula| Checkout::with(&[(OP, &op(formula))]).files()["kernels/avx/demo.rs"].clone();
    let text = kernel("unused = x / 7\n(x + 1 / 4) * (x + 0.25)");
    assert_eq!(text.matches("= add(").count(), 1, "{text}");
    assert!(!text.contains("div("), "{text}");
    assert_eq!(kernel("1 - x - 2 * x / 3"), kernel("(1 - x) - ((2 * x) / 3)"));
    assert_ne!(kernel("1 - x - 2"), kernel("1 - (x - 2)"));
}

#[test]
fn output_depends_on_neither_the_run_nor_the_folder() {
    let spec = op("fma(x, a, 0.3) * lookup(T, bits(x)) + lookup(U, bits(x)) * lookup(V, bits(b))")
        + "params = { a = 1, b = 2 }\ndtypes = ['f32', 'f16', 'bf16']\nmax_ulp.f16 = 1\nmax_ulp.bf16 = 1";
    let tables = ["T", "U", "V"].map(|name| format!("tables.{name}.values = [1.0, 2, 3, 4]\n"));
    let files = || Checkout::with(&[(OP, &spec), (MATH, &tables.concat())]).files();
    let first = files();
    assert!(first == files());
    assert!(first.values().all(|text| !text.contains('\r')));
}
