//! Input at each limit works, and input far beyond it is refused with a short message.
//!
//! Without its limit, each runaway case would overflow the stack or run for hours.

use crate::checkout::{Checkout, MATH, OP, assert_has, op, op_with};

#[track_caller]
fn assert_over_limit(files: &[(&str, &str)], limit: &str) {
    let error = Checkout::with(files).error();
    assert!(error.len() < 4000, "the message has {} bytes", error.len());
    assert_has(error.lines().next().unwrap(), limit);
    assert_has(&error, ".toml");
    assert_has(&error, "= help: ");
}

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// The blocks `f0` to `f{count}`. Each but the last is `body`, with `NEXT` for the one after it.
fn chain(count: usize, body: &str) -> String {
    joined(count + 1, "\n", |at| {
        let body =
            if at == count { "a".into() } else { body.replace("NEXT", &format!("f{}", at + 1)) };
        format!("blocks.f{at} = {{ args = ['a'], formula = '{body}' }}")
    })
}

#[test]
fn file_size() {
    let spec = op("x") + "exact = 'x'";
    let padded = |bytes: usize| spec.clone() + &"#".repeat(bytes - spec.len());
    Checkout::with(&[(OP, &padded(1 << 20))]).files();
    assert_over_limit(&[(OP, &padded((1 << 20) + 1))], "limit of 1048576 bytes");
}

#[test]
fn nesting_of_expressions() {
    let shapes = [("(", ")"), ("-", ""), ("abs(", ")"), ("", " + x"), ("fms(x, x, ", ")")];
    for (open, close) in shapes {
        let nested = |depth: usize| op(&(open.repeat(depth) + "x" + &close.repeat(depth)));
        Checkout::with(&[(OP, &nested(63))]).files();
        assert_over_limit(&[(OP, &nested(65))], "limit of 64");
        assert_over_limit(&[(OP, &nested(20_000))], "limit of 64");
    }
    assert_over_limit(&[(OP, &op(&"T[".repeat(20_000)))], "limit of 64");
}

#[test]
fn nesting_of_calls() {
    let call = op("f0(x)");
    Checkout::with(&[(OP, &call), (MATH, &chain(60, "NEXT(a) + 1"))]).files();
    assert_over_limit(&[(OP, &call), (MATH, &chain(1000, "NEXT(a)"))], "limit of 64");
    // Each formula is within the limit, and their depths add up.
    for (open, close) in
        [("abs(", ")"), ("-", ""), ("if_fused(", ", a)"), ("shortcut(a < 0, ", ", a)")]
    {
        let deep = open.repeat(60) + "NEXT(a)" + &close.repeat(60);
        assert_over_limit(&[(OP, &call), (MATH, &chain(60, &deep))], "limit of 64");
    }
}

#[test]
fn nesting_of_toml() {
    for (open, close) in [("[", "]"), ("{ a = ", "}")] {
        let fit = |depth: usize| {
            format!(
                "[tables.T]\nvalues = [1]\nfit = {}1{}",
                open.repeat(depth),
                close.repeat(depth)
            )
        };
        Checkout::with(&[(OP, &op("x")), (MATH, &fit(60))]).files();
        assert_over_limit(&[(MATH, &fit(50_000))], "limit");
    }
    let dotted = |parts: usize| "a.".repeat(parts) + "a";
    for faulty in [format!("{} = 1", dotted(50_000)), format!("[{}]", dotted(50_000))] {
        assert_over_limit(&[(MATH, &faulty)], "limit");
    }
    // The reader limits brackets and dots apart, and their depths multiply.
    let mixed = format!("{{ {} = ", dotted(70)).repeat(70) + "1" + &"}".repeat(70);
    assert_over_limit(&[(MATH, &format!("[tables.T]\nvalues = [1]\nfit = {mixed}"))], "limit");
}

#[test]
fn inlined_steps() {
    let lines = |count| {
        op(&format!(
            "a0 = x\n{}\na{count}",
            joined(count, "\n", |at| format!("a{} = a{at} * x", at + 1))
        ))
    };
    let checkout = Checkout::with(&[(OP, &lines(1990))]);
    let mut generator = checkout.generator();
    generator.arch = Some("riscv64".to_owned());
    crate::checkout::generate(&generator).unwrap();
    assert_over_limit(&[(OP, &lines(2010))], "limit of 2000 steps");

    // The first doubles the steps at each level. The second only doubles the work, as its steps merge.
    for body in ["NEXT(NEXT(a) + 1)", "NEXT(NEXT(a))"] {
        assert_over_limit(&[(OP, &op("f0(x)")), (MATH, &chain(40, body))], "limit of 2000 steps");
    }
}

#[test]
fn unroll() {
    let list = |isa, unroll| op_with(&format!("[[kernels]]\nisa = '{isa}'\nunroll = [{unroll}]"));
    assert_has(&Checkout::with(&[(OP, &list("avx2", 512_u32))]).files()["tests.rs"], "avx2_x512");
    assert_over_limit(&[(OP, &list("avx2", 520))], "limit of 64 vectors");
    assert_over_limit(&[(OP, &list("avx2", u32::MAX))], "limit of 64 vectors");
    assert_over_limit(&[(OP, &list("sve", 9))], "limit of 8 vectors");
}

#[test]
fn kernels_of_one_op() {
    let formulas = joined(200, "\n", |at| format!("formulas.v{at} = 'x'"));
    let variants = joined(200, ", ", |at| format!("'v{at}'"));
    let unrolls = joined(64, ", ", |at| (at + 1).to_string());
    let defaults = format!("variants.f32 = [{variants}]");
    let listed =
        format!("[[kernels]]\nisa = 'scalar'\nvariants = [{variants}]\nunroll = [{unrolls}]");
    for lists in [defaults, listed] {
        assert_over_limit(
            &[(OP, &op_with(&format!("{formulas}\n{lists}")))],
            "limit of 5000 kernels",
        );
    }
}

#[test]
fn entries_parameters_and_names() {
    let args = joined(50_000, ",", |at| format!("'a{at}'"));
    let block = format!("blocks.f = {{ formula = '1', args = [{args}] }}");
    assert_over_limit(&[(MATH, &block)], "limit of 1024 entries");
    let params = joined(5, "\n", |at| format!("params.p{at} = 1"));
    assert_over_limit(&[(OP, &op_with(&params))], "at most 4 parameters");

    let long = "a".repeat(500_000);
    assert_over_limit(&[(OP, &op(&long))], "limit of 64");
    assert_over_limit(&[(MATH, &format!("constants.{long} = 1"))], "cannot refer to this name");
    assert_over_limit(&[(OP, &op_with(&format!("{long} = 1")))], "unknown key");
    assert_over_limit(&[(OP, &op_with(&format!("ceiling = '{long}'")))], "invalid type");
}
