//! What a spec names and never uses gets a warning with its place.

use crate::checkout::{Checkout, MATH, OP, assert_has, op};

#[track_caller]
fn assert_warns(files: &[(&str, &str)], expected: &[&str]) {
    let warnings = Checkout::with(files).warnings();
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    warnings.iter().zip(expected).for_each(|(warning, part)| assert_has(warning, part));
}

#[test]
fn bindings() {
    assert_warns(
        &[(OP, &op("a = x\n  half = a / 2 # é\n(a + 1)"))],
        &["demo.toml:5:3: `half` is never"],
    );
    assert_warns(&[(OP, &op("a = x\n_half = a / 2\n_ = a\nif_fused(x, a)"))], &[]);
    let math = "[blocks.pair]\nargs = ['a']\nformula = 'a, -a'\nformulas.q = '''\nb = a\na, a'''";
    assert_warns(
        &[(OP, &op("a, b = pair(x)\na")), (MATH, math)],
        &["demo.toml:4:4: `b`", "extra.toml:5:1: `b`"],
    );
}

#[test]
fn inputs_and_parameters() {
    let keys = "second = 'up'\nparams.alpha = 1\nvalid = 'alpha > 0'";
    assert_warns(
        &[(OP, &(op("2") + keys))],
        &["demo.toml:3:11: no formula of `demo` uses `x`", "5:10: no formula", "6:8: no formula"],
    );
    assert_warns(&[(OP, &(op("_ = alpha\nx * up") + keys))], &[]);
}

#[test]
fn a_key_without_effect() {
    let spec = op("x") + "f16_params = true";
    assert_warns(&[(OP, &spec)], &["demo.toml:5:14: `f16_params` has no effect"]);
}

#[test]
fn a_user_hears_only_of_their_own_specs() {
    let mine = op("b = x\ndemo(x)") + "reference = 'crate::exact'";
    assert_warns(&[(OP, &op("a = x\nx")), ("user/ops/mine.toml", &mine)], &["mine.toml:4:1: `b`"]);
}

#[cfg(unix)]
#[test]
fn a_warning_is_one_line_whatever_the_path() {
    let math = "blocks.b = { args = ['a'], formula = '1' }";
    assert_warns(
        &[(OP, &op("x")), ("kernel-specs/math/a\ncargo::b.toml", math)],
        &["a cargo::b.toml:1:"],
    );
}
