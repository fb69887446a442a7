//! The key `exact`.

use actkern_codegen::__private::{Names, Workbench, read_alone};

use crate::checkout::{Checkout, OP, assert_has, op_with};
use crate::errors::faulty_ops;

fn shown(text: &str) -> String {
    Names(&["x".to_owned()]).show(&read_alone(text, &["x"]).unwrap())
}

fn exact(text: &str) -> String {
    op_with(&format!("exact = '{text}'\n"))
}

#[test]
fn it_is_read_as_mathematics_is() {
    for (written, meant) in [
        ("-x^2", "-(x ** 2)"),
        ("e^-x^2", "exp(-(x^2))"),
        ("2^x^2", "2^(x^2)"),
        ("x^2 / 2", "(x^2) / 2"),
        ("x / (1 + |x|)", "x / (1 + abs(x))"),
        ("x if x > 0 else -x", "select(0 < x, x, -x)"),
        ("x < 0 ? 1 : x < 1 ? 2 : 3", "where(x < 0, 1, if(x < 1, 2, 3))"),
        ("-1 < x <= 1 ? x : 0", "(-1 < x) & (x <= 1) ? x : 0"),
        ("not x < 0 or x < -1 && x > -2 ? x : 0", "!(x < 0) | ((x < -1) & (x > -2)) ? x : 0"),
        ("π · x − 1", "pi * x - 1"),
        ("a = x + 1 # Once.\r\nlog(a) * a", "ln(x + 1) * (x + 1)"),
    ] {
        assert_eq!(shown(written), shown(meant), "{written}");
    }
}

#[test]
fn a_derivative_is_0_at_a_kink_with_a_flat_side() {
    for relu in ["max(x, 0)", "max(0, x)", "x > 0 ? x : 0"] {
        assert_eq!(shown(&format!("derivative({relu})")), "select(0 < x, 1, 0)");
    }
    assert_eq!(shown("derivative(sin(3 * x))"), "cos(3 * x) * 3");
}

#[test]
fn kinks_that_cancel_take_the_same_side() {
    for (function, slope) in [
        ("max(x, 0) + min(0, x)", "select(0 < x, 1, 0) + -select(0 < x, 0, -1)"),
        ("2 * max(x, 0) - |x|", "2 * select(0 < x, 1, 0) - select(0 < x, 1, -1)"),
        ("min(max(x, 0), 6)", "select(max(x, 0) < 6, select(0 < x, 1, 0), 0)"),
        ("sqrt(max(x, 0))", "select(0 < x, 0.5 / sqrt(max(x, 0)), 0)"),
    ] {
        assert_eq!(shown(&format!("derivative({function})")), slope);
    }
}

#[test]
fn a_call_may_leave_out_defaults_and_a_derivative_gets_its_method() {
    let scaled =
        "doc = 'A.'\nexact = 'k * x^2'\nformula = 'k * x ** 2'\nparams.k = 3\nmax_ulp.f32 = 1";
    let slope = "doc = 'A.'\nexact = 'derivative(bowl)'\nformula = '2 * k * x'\nparams.k = 3\nmax_ulp.f32 = 1";
    let files = [
        (OP, &*exact("bowl(x + 1)")),
        ("kernel-specs/ops/bowl.toml", scaled),
        ("kernel-specs/ops/bowl_derivative.toml", slope),
    ];
    let files = Checkout::with(&files).files();
    assert_has(&files["definitions.rs"], "R::from(3.0).mul(x.add(R::from(1.0)).pow(R::from(2.0)))");
    assert_has(&files["definitions.rs"], "R::from(f64::from(p[0])).mul(R::from(2.0).mul(x))");
    assert_has(&files["types.rs"], "BowlDerivative { k: self.k, }");
}

#[test]
fn a_build_needs_a_formula_that_was_fitted_to_this_exact() {
    assert_has(
        &Checkout::with(&[(OP, "doc = 'A.'\nexact = 'x'")]).error(),
        "run `actkern fit demo --specs ",
    );
    let stale = exact("x") + "fitted = '00000000-00000000'";
    assert_has(
        &Checkout::with(&[(OP, &stale)]).error(),
        "has changed since the formula was fitted",
    );
}

#[test]
fn a_fit_is_stale_once_an_op_that_it_calls_has_changed() {
    let digest = |callee: &str| {
        let files = [(OP, &*exact("2 * bowl(x)")), ("kernel-specs/ops/bowl.toml", &exact(callee))];
        let workbench = Workbench::open(&Checkout::with(&files).generator()).unwrap();
        workbench.problem("demo").unwrap().unwrap().digest
    };
    assert_eq!(digest("x^2"), digest("x ^ 2 # The same."));
    assert_ne!(digest("x^2"), digest("x^4"));
}

#[test]
fn input_past_the_limits_is_refused() {
    let doubling = String::from_iter((1..40).map(|n| format!("a{n} = a{} * a{0}\n", n - 1)));
    for (text, message) in [
        (format!("{}x{}", "(".repeat(99), ")".repeat(99)), "nests deeper"),
        (format!("{}x", "x^".repeat(99)), "nests deeper"),
        (format!("{}x", "x < 0 ? x : ".repeat(99)), "nests deeper"),
        (format!("a0 = x\n{doubling}a39"), "limit of 2000 steps"),
        (
            format!("{}x / sin(x){}", "derivative(".repeat(30), ")".repeat(30)),
            "limit of 2000 steps",
        ),
    ] {
        assert_has(&read_alone(&text, &["x"]).unwrap_err().to_string(), message);
    }
}

faulty_ops! {
    product_without_its_sign: exact("«2x» + 1") => "not a number", "needs its `*`";
    product_of_parentheses: exact("«x»(x + 1)") => "is a value", "needs its `*`";
    call_without_parentheses: exact("x / sqrt «2»") => "expected an operator", "its parentheses";
    undeclared_parameter: exact("«beta» * x") => "unknown name", "params";
    unknown_function: exact("«tanhh»(x)") => "unknown function", "`tanh`";
    number_as_a_condition: exact("«x» ? 1 : 0") => "expected a condition", "x < 0";
    choice_without_its_other_side: exact("(x < 0 ? 1«)»") => "expected `:`", "";
    op_that_calls_itself: exact("«demo(x)» + 1") => "depends on itself", "cannot call itself";
    latex: exact("«\\»sigma(x)") => "unexpected", "LaTeX";
    two_references: exact("x") + "reference = «'crate::f'»" => "the reference already", "remove";
    negative_budget: exact("x") + "budget = «{ ulp = -1 }»" => "out of range", "none is below 0";
}
