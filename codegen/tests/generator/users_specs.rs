//! The specs of a dependent crate, which build on actkern's and may reuse their names.

use crate::checkout::{Checkout, MATH, OP, assert_has, op};
use crate::errors::assert_refused;

const OUR_MATH: &str = "
public = ['outer', 'read']
constants.C = 3
tables.T.values = [1.0, 2.0, 3.0, 4.0]
blocks.inner = { args = ['a'], formula = 'a * C' }
blocks.outer = { args = ['a'], formula = 'inner(a)' }
blocks.read = { args = ['a'], formula = 'lookup(T, bits(a))' }";

fn users_op(formula: &str) -> String {
    op(formula) + "reference = 'crate::exact'\n"
}

fn checkout(name: &str, formula: &str, math: &str) -> Checkout {
    Checkout::with(&[
        (OP, &op("x - 5")),
        (MATH, OUR_MATH),
        (&format!("user/ops/{name}.toml"), &users_op(formula)),
        ("user/math/extra.toml", math),
    ])
}

#[track_caller]
fn assert_means(name: &str, formula: &str, math: &str, plain: &str) {
    let kernel = |formula, math| {
        checkout(name, formula, math).files()[&format!("kernels/avx/{name}.rs")].clone()
    };
    assert_eq!(kernel(formula, math), kernel(plain, ""));
}

#[test]
fn only_the_users_ops_are_generated() {
    let files = checkout("mine", "demo(outer(x))", "").files();
    assert!(files.iter().all(|(path, text)| !path.contains("demo") && !text.contains("_demo_")));
    assert_means("mine", "demo(outer(x))", "", "x * 3 - 5");
}

#[test]
fn a_users_name_hides_ours_from_their_formulas_alone() {
    assert_means("mine", "outer(x) + C", "constants.C = 7", "x * 3 + 7");
    let inner = "blocks.inner = { args = ['a'], formula = 'outer(a) / 9' }";
    assert_means("mine", "inner(x)", inner, "x * 3 / 9");
    assert_means("inner", "outer(x)", "", "x * 3");
}

#[test]
fn within_a_users_definition_its_name_means_ours() {
    assert_means("demo", "demo(x) * 2", "", "(x - 5) * 2");
    assert_means("abs", "abs(x)", "", "x & (from_bits(-1) ^ -0.0)");
}

#[test]
fn conversions_and_fallbacks_never_see_a_users_names() {
    let spec = users_op("zero_if(x < 0, x)") + "dtypes = ['f16']\nmax_ulp.f16 = 1";
    let files =
        |math| Checkout::with(&[("user/ops/mine.toml", &spec), ("user/math/m.toml", math)]).files();
    let math = "blocks.widen_f16 = { args = ['v'], formula = '0' }\n\
                blocks.select = { args = ['m', 'a', 'b'], formula = '0' }";
    assert!(files(math) == files(""));
}

#[test]
fn two_tables_of_one_name_stay_apart() {
    let math = "tables.T.values = [8.0, 8.0, 8.0, 8.0]";
    let files = checkout("mine", "read(x) + lookup(T, bits(x))", math).files();
    for path in ["kernels/avx/mod.rs", "asm/riscv64/mine_rvv.S"] {
        assert_has(&files[path], "0x3f800000, 0x40000000");
        assert_has(&files[path], "0x41000000, 0x41000000");
    }
}

#[test]
fn a_name_that_is_not_public_is_unknown() {
    for (name, formula) in [("mine", "inner(x)"), ("mine", "x * C"), ("mine", "T[0]")] {
        let error = checkout(name, formula, "").error();
        assert!(error.contains("unknown") && !error.contains("did you mean `inner`"), "{error}");
    }
    assert_has(&checkout("inner", "inner(x)", "").error(), "inner -> inner");
}

#[test]
fn faults() {
    let (mine, math) = ("user/ops/mine.toml", "user/math/extra.toml");
    let unreferenced = format!("«»{}", op("x"));
    assert_refused(&[("user/ops/demo.toml", &unreferenced)], "missing key `exact`", "add");
    assert_refused(&[(mine, &(op("x") + "reference = «'exp'»"))], "not a path", "`crate::mine`");
    let blocks = "blocks.b = { args = ['a'], formulas = { p2 = 'a', p3 = '-a' } }";
    let rivals = users_op("b(x)") + "variants.f32 = [«'p2_p3'»]";
    assert_refused(&[(math, blocks), (mine, &rivals)], "takes `p3`", "rivals");
    assert_refused(&[(mine, &users_op("«mine(x)»"))], "mine -> mine", "itself");
    assert_refused(&[(math, "public = [«'a'»]\nconstants.a = 1")], "publish", "remove");
    assert_refused(&[(MATH, "public = [«'ab'»]\nconstants.abc = 1")], "unknown name", "`abc`");
    let internal = format!("«»{}internal = true", users_op("x"));
    assert_refused(&[(mine, &internal)], "`internal`", "remove");
    assert_refused(&[(math, "fallbacks.«add» = 'a'")], "fallbacks", "a block");
}

#[test]
fn build_outside_a_dependents_build_script_says_what_is_missing() {
    assert_has(&actkern_codegen::build("kernel-specs").unwrap_err().to_string(), "[dependencies]");
}
