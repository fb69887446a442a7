//! How a row op's formula is cut into passes, and what a row op cannot have.

use crate::checkout::{Checkout, OP, assert_has, line_of, op, picks};
use crate::errors::faulty_ops;

/// The folds of the signature, and how many routines the RVV kernel has: one for each pass and choice.
#[track_caller]
fn folds_and_routines(formula: &str) -> (String, usize) {
    let files = Checkout::with(&[(OP, &op(formula))]).files();
    let (_, folds) = line_of(&files["families.rs"], "family!(F32_DEMO:").rsplit_once('[').unwrap();
    (
        folds.replace(['"', ']', ')', ';'], "").trim_end_matches([',', ' ']).into(),
        files["asm/riscv64/demo_rvv.S"].matches("ACTKERN_BEGIN").count(),
    )
}

#[test]
fn folds_share_a_pass_unless_one_needs_another() {
    for (formula, folds, routines) in [
        ("x / row_sum(x)", "Sum", 2),
        ("x / row_sum(x) + row_sum(x)", "Sum", 2),
        ("x * row_sum(x) / row_sum(x * x)", "Sum, Sum", 2),
        ("d = x - row_mean(x)\nd * rsqrt(row_mean(d * d))", "Sum, Sum", 3),
        // The sum finds a NaN.
        ("x - row_max(x)", "Max, Sum", 2),
        ("s = row_sum(x)\nrow_if(s > 1, x / s, x / row_sum(x * x))", "Sum, Sum", 5),
    ] {
        assert_eq!(folds_and_routines(formula), (folds.to_owned(), routines), "{formula}");
    }
}

#[test]
fn a_residual_costs_no_pass_and_shares_the_later_ones() {
    let files = Checkout::with(&[(OP, &(op("x / row_sum(x)") + "forms = ['residual']"))]).files();
    let kernel = line_of(&files["kernels/rvv_riscv64/mod.rs"], "kernel!(f32_demo_residual");
    assert_has(kernel, "[f32_demo_residual_rvv_asm_x2v_stage0 f32_demo_rvv_asm_x2v_stage1]");
}

#[test]
fn a_residual_at_the_limit_of_streams_builds_for_every_isa() {
    let spec = op("u = x * a + b\nt = ((u * u + 1) * u + 2) * u + 3\nt / row_sum(t)")
        + "columns = ['a', 'b']\nforms = ['residual']";
    assert_has(&Checkout::with(&[(OP, &spec)]).files()["tests.rs"], "f32_demo_residual_neon_asm");
}

#[test]
fn a_form_that_only_adds_a_stream_has_the_kernels_and_picks_of_its_base() {
    let spec = op("(x + mask) / row_sum(x)")
        + "second = 'mask'\noptional = ['mask']\nforms = ['mask', 'residual', 'mask_residual']\n\
           [[kernels]]\nisa = 'avx2'\nunroll = [32, 40, 48]";
    let tuned = "format = 1\n[[tuned]]\nisa = 'avx2'\ncpu = ''\nmethod = 'measured'\n\
                 picks = { f32_demo_avx2_x48 = 1.0, f32_demo_mask_avx2_x40 = 1.0 }";
    let checkout = Checkout::with(&[(OP, &spec), ("kernel-specs/tuned.toml", tuned)]);
    let files = checkout.files();
    let alone = picks(&files, "f32_demo").join(" ");
    assert_has(&alone, "f32_demo_avx2_x48");
    for family in ["f32_demo_mask", "f32_demo_residual", "f32_demo_mask_residual"] {
        assert_eq!(picks(&files, family).join(" "), alone.replace("f32_demo", family));
    }
    let [warning] = &checkout.warnings()[..] else { panic!("expected one warning") };
    assert_has(warning, "follows the pick for `f32_demo`, not `f32_demo_mask_avx2_x40`");
}

#[test]
fn the_base_is_the_shortest_form_that_is_listed() {
    let spec = op("(x + mask) * w / row_sum(x)")
        + "second = 'mask'\noptional = ['mask']\ncolumns = ['w']\n\
           forms = ['mask_w_f16_residual', 'mask_w_f16']\n\
           [[kernels]]\nisa = 'avx2'\nform = 'mask_w_f16'\nunroll = [40]";
    let files = Checkout::with(&[(OP, &spec)]).files();
    assert_has(&picks(&files, "f32_demo_mask_w_f16_residual").join(" "), "_avx2_x40");
}

#[test]
fn short_rows_interleave_in_all_forms_or_in_none() {
    let interleaves = |keys: &str| {
        let files = Checkout::with(&[(OP, &(op("x / row_sum(x)") + keys))]).files();
        files.values().any(|text| text.contains("return L::run_interleaved"))
    };
    assert!(interleaves("") && !interleaves("forms = ['residual']"));
}

fn sums(count: usize) -> String {
    (0..count).map(|at| format!("row_sum(x + {at}) + ")).collect::<String>() + "x"
}

/// `last` within `count` conditions.
fn conditions(count: usize, last: &str) -> String {
    let outer = (0..count).map(|at| format!("row_if(s > {at}, -x, "));
    format!("s = row_sum(x)\n{}{last}{}", outer.collect::<String>(), ")".repeat(count))
}

#[test]
fn folds_and_conditions_at_their_limits_work() {
    // 32-bit ARM has too few registers for so many in one pass.
    let in_f16 = op(&sums(8)) + "dtypes = ['f16']\nmax_ulp.f16 = 1";
    assert_has(&Checkout::with(&[(OP, &in_f16)]).files()["tests.rs"], "f16_demo_neon_asm");
    assert_eq!(folds_and_routines(&sums(8)).0.matches("Sum").count(), 8);
    // The three branches that give `-x` share a routine.
    assert_eq!(folds_and_routines(&conditions(3, "x")).1, 1 + 3 + 2);
}

#[test]
fn a_users_block_hides_a_call_that_came_after_it() {
    let math = "blocks.row_sum = { args = ['a'], formula = 'a + 1' }\n\
                blocks.row_if = { args = ['a'], formula = '-a' }\n\
                blocks.sqrt = { args = ['a'], formula = 'a * a' }";
    let spec = op("sqrt(row_if(row_sum(x)))") + "reference = 'crate::exact'";
    let files =
        Checkout::with(&[("user/ops/mine.toml", &spec), ("user/math/m.toml", math)]).files();
    assert_has(&files["types.rs"], "impl rt::Activation for Mine");
    assert!(!files["kernels/avx/mine.rs"].contains("sqrt_ps"));
}

faulty_ops! {
    too_many_folds: format!("«»{}", op(&sums(9))) => "limit of 8 folds", "split";
    too_many_conditions: op(&conditions(3, "row_if(«s < -1», x, s)")) => "limit of 3 conditions", "`select`";
    condition_that_varies: op("row_if(«x > 0», x, -x)") => "differs within a row", "`select`";
    condition_that_is_no_mask: op("row_if(«row_sum(x)», x, -x)") => "expected a mask", "comparison";
    choice_without_a_branch: op("«row_if(row_sum(x) > 0, x)»") => "takes 3 arguments", "spec-format.md";
    fold_of_two_values: op("«row_sum(x, x)»") => "takes 1 arguments", "spec-format.md";
    fold_of_a_mask: op("x / row_sum(«x > 0»)") => "found a mask", "select";
    length_of_something: op("x / «row_cols(x)»") => "takes 0 arguments", "spec-format.md";
    row_op_with_a_gate: op("x / row_sum(x)") + "forms = [«'gated'»]" => "no such form", "`optional`";
    residual_without_a_fold: op("x * x") + "forms = [«'residual'»]" => "first fold", "`second`";
    residual_among_too_many: op("x / row_sum(a + b + c)") + "columns = ['a', 'b', 'c']\nforms = [«'residual'»]"
        => "counts twice", "split";
    entry_for_a_residual: op("x / row_sum(x)") + "forms = ['residual']\n[[kernels]]\nisa = '«sse2»'\nform = 'residual'"
        => "the entries of `f32_demo`", "alone";
    residual_of_another_type: op("x / row_sum(x)") + "forms = [«'residual_f16'»]" => "type of `x`", "remove";
    row_op_with_a_domain: op("x / row_sum(x)") + "rules.domain = ['«0»', '1']" => "no `domain`", "`reach`";
    row_op_in_half_precision: op("x / row_sum(x)")
        + "dtypes = ['f16']\nmax_ulp.f16 = 1\n[[kernels]]\nisa = '«neonfp16»'" => "cannot run a row op", "f32";
    row_op_in_one_variant: op("x") + "formulas.p = 'x / row_sum(x)'\nvariants.f32 = ['', «'p'»]"
        => "only some", "every formula";
}
