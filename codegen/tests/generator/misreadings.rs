//! Formulas that mathematics reads one way and the language another are refused.

use crate::checkout::{Checkout, MATH, OP, assert_has, op, op_with};
use crate::errors::assert_refused;

const SHARED: &str = "
constants = { SIGN = 0x80000000, QUOTED = '0x80000000', LOW = 0x1, TWO = 2 }
blocks.flip = { args = ['y', 'sign'], formula = 'y ^ sign' }
blocks.odd = { args = ['a'], formula = '(a * a) | (a & 0x80000000)' }";

fn checkout(formula: &str) -> Checkout {
    let spec = op(formula) + "second = 'b'\nparams.alpha = 2";
    Checkout::with(&[(OP, &spec), (MATH, SHARED)])
}

#[test]
fn a_caret_that_may_be_a_power_is_refused() {
    let powers = "x^2; x ^ 2; x^2.0; x^0.5; 2^x; 2.0^-x; x^alpha; alpha^x; x^b; x^x; (x+1)^3; x^-1; \
        -x^2; x^TWO; x^(1/3); x^(1+2); 3*x^2 + 1; x * 2^-3; x * (2 ^ 3); x * (10^3); 100000^x; \
        abs(x)^alpha; max(x, 0)^2; (x & 0x7fffffff)^2; odd(x)^alpha; 2^odd(x); flip(x, 2); \
        select(x^2 < 1, x, 0); select(x < 2 ^ 3, x, 0); select(0 < x^2 < 1, x, 0); \
        from_bits(bits(x) + 2^23); y = x + 1\ny^y";
    for power in powers.split("; ") {
        let error = checkout(power).error();
        assert!(error.starts_with("error: `^` is XOR, not a power"), "{power}: {error}");
        assert_has(&error, "`x ** 2`");
    }
    assert_refused(&[(OP, &op("«x^2»"))], "XOR", "hex");
    for rule in ["valid = '«a^2» < 4'", "rules.range = ['0', '«a^2»']", "rules.when = '«2^a > 1»'"]
    {
        assert_refused(
            &[(OP, &op_with(&format!("params.a = 1\n{rule}")))],
            "not a power",
            "`x ** 2`",
        );
    }
}

#[test]
fn other_spellings_of_a_power_get_the_same_hint() {
    for power in ["e^x", "1 / (1 + e^-x)", "x²", "pow(x, 2)"] {
        assert_has(&checkout(power).error(), "for a power write `x ** 2`, or `exp(x)` for e^x");
    }
}

#[test]
fn xor_of_patterns_integers_and_masks_is_kept() {
    let xors = "x ^ 0x80000000; x^0x2; 0x80000000 ^ x; x ^ SIGN; x ^ QUOTED; x ^ LOW; x ^ (1 << 31); \
        x ^ 2147483648; x ^ -0.0; from_bits(bits(x) ^ 2); from_bits(bits(x)^bits(b)); \
        sign = x & 0x80000000\n(b * 2) ^ sign; (x & SIGN) ^ 1.0; 1.0 ^ (x & -0.0); alpha ^ x & SIGN; \
        b ^ (x ^ abs(x)); x ^ (x | SIGN); flip(b, x & SIGN); x ^ keep_if(b < 0, -0.0); \
        b ^ copysign(0, x); x ^ from_bits(bits(b) << 31); x ^ andnot(0x7fffffff, b); \
        select(x > 1 ^ b > 1, 1, 0)";
    for xor in xors.split("; ") {
        let files = checkout(xor).files();
        // XOR of masks is built from the other operators.
        let instruction = if xor.starts_with("select") { "= or(" } else { "= xor(" };
        assert!(files["kernels/sse2/demo.rs"].contains(instruction), "{xor}");
    }
    let spec = op_with("params.a = 1\nvalid = 'a > 0 ^ a > 2'");
    assert_has(
        &Checkout::with(&[(OP, &spec)]).files()["definitions.rs"],
        "(p[0] > 0.0) ^ (p[0] > 2.0)",
    );
}

#[test]
fn a_small_decimal_among_the_bits_of_floats_is_ambiguous() {
    for (formula, hint) in
        [("(x & 0x80000000) | «1»", "`1.0` for the bits"), ("«2» | x", "`2.0` for the bits")]
    {
        assert_refused(&[(OP, &op(formula))], "a float or a bit pattern", hint);
    }
    assert_has(&checkout("x | 0x1").files()["kernels/sse2/demo.rs"], "= or(");
}

#[test]
fn comparisons_do_not_chain() {
    assert_refused(&[(OP, &op("select(0 < x «<» 1, x, 0)"))], "do not chain", "0 < x & x < 1");
    assert_refused(
        &[(OP, &op_with("params.a = 1\nvalid = '0 < a «<=» 1'"))],
        "do not chain",
        "`&`",
    );
    assert_refused(&[(OP, &op("select(0 < x &«&» x < 1, x, 0)"))], "expected a value", "join");
}

#[test]
fn a_broken_line_never_loses_a_term() {
    for formula in [
        "y = x * 2\n«-» 0.5 * x",
        "y = x * 2\n\n  # the rest\n  «-»0.5 * x",
        "a = x + 1\ny = a * 2\n«-» a",
        "_y = x * 2\n«-»(x)",
    ] {
        assert_refused(&[(OP, &op(formula))], "y` is lost", "parentheses");
    }
    for formula in ["y = x * 2\n+ x", "y = x + 2\n* x", "y = x * 2 -\nx", "x *\n2"] {
        assert_has(&checkout(formula).error(), "to continue a line");
    }
    for formula in ["y = x * 2\n«- x»\ny", "«x * 2»\n- x"] {
        assert_refused(&[(OP, &op(formula))], "only the last line", "parentheses");
    }
    let kernel = |formula| checkout(formula).files()["kernels/avx/demo.rs"].clone();
    assert_eq!(kernel("(x * 2\n- 0.5 * x)"), kernel("x * 2 - 0.5 * x"));
    assert_has(&kernel("y = x * 2\n-y"), "= mul(");
}
