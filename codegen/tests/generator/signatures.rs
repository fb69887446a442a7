//! The streams that a spec declares, and its forms.

use crate::checkout::{Checkout, Files, OP, assert_has, line_of, op, op_with};
use crate::errors::faulty_ops;

const ALL_DTYPES: &str = "dtypes = ['f32', 'f16', 'bf16']\nmax_ulp.f16 = 1\nmax_ulp.bf16 = 1\n";

/// Each stream of a family, as its name, type and shape, and whether it is an output.
#[track_caller]
fn streams(files: &Files, family: &str) -> Vec<String> {
    let line = line_of(&files["families.rs"], &format!("family!({}:", family.to_uppercase()));
    let (list, _) = line.split_once("[new(").unwrap().1.split_once(")]").unwrap();
    list.split(") new(").map(|stream| stream.replace(['"', ','], "")).collect()
}

fn files(spec: &str) -> Files {
    Checkout::with(&[(OP, spec)]).files()
}

#[test]
fn a_form_adds_its_streams_in_one_order() {
    let files = files(&op_with("forms = ['gated_f16_bias_scaled_to_bf16']"));
    assert_eq!(
        streams(&files, "f32_demo_gated_f16_bias_scaled_to_bf16"),
        [
            "x F32 Element false",
            "y Bf16 Element true",
            "row_scale F32 Row false",
            "row_bias F32 Row false",
            "bias F32 Column false",
            "up F16 Element false",
        ]
    );
}

#[test]
fn a_form_has_kernels_only_for_the_types_that_it_serves() {
    let files = files(&op_with(&format!("{ALL_DTYPES}forms = ['to_f16', 'bf16_gated']")));
    let groups = files["benches.rs"].lines().filter_map(|line| line.strip_prefix("(\""));
    assert_eq!(
        Vec::from_iter(groups.map(|rest| rest.split('"').next().unwrap())),
        [
            "bf16_demo",
            "bf16_demo_gated",
            "bf16_demo_to_f16",
            "f16_demo",
            "f32_demo",
            "f32_demo_to_f16"
        ]
    );
    assert_has(&files["tests.rs"], "bf16_demo_gated_rvv_asm");
}

#[test]
fn declared_streams_have_their_shapes_and_an_optional_one_its_form() {
    let keys = "second = 'b'\ncolumns = ['w']\nrows = ['g']\noptional = ['b']\nforms = ['b']\n\
                outputs = ['sum']\nrow_outputs = ['total']\ndtypes = ['f16']\nmax_ulp.f16 = 1";
    let files = files(&(op("x * w * g, x + b, row_sum(x)") + keys));
    let mut expected = vec![
        "x F16 Element false",
        "y F16 Element true",
        "b F16 Element false",
        "w F16 Column false",
        "g F32 Row false",
        "sum F16 Element true",
        "total F32 Row true",
    ];
    assert_eq!(streams(&files, "f16_demo_b"), expected);
    expected.remove(2);
    assert_eq!(streams(&files, "f16_demo"), expected);
}

#[test]
fn the_streams_and_the_formula_decide_the_trait() {
    for (formula, keys, kind) in [
        ("x", "", "Activation"),
        ("x * b", "second = 'b'", "BinaryOp"),
        ("x * w", "columns = ['w']", "RowOp"),
        ("x / row_sum(x)", "", "RowOp"),
        ("x / row_cols()", "", "RowOp"),
    ] {
        let types = &files(&(op(formula) + keys))["types.rs"];
        assert_has(types, &format!("impl rt::{kind} for Demo"));
    }
    assert!(!files(&op_with("internal = true"))["types.rs"].contains("Demo"));
}

#[test]
fn an_entry_names_its_form_as_the_op_does() {
    let entry = "forms = ['f16_gated', 'bf16_gated']\n\
                 [[kernels]]\nisa = 'avx2'\nform = 'bf16_gated'\nunroll = [24]";
    let tests = &files(&op_with(&format!("{ALL_DTYPES}{entry}")))["tests.rs"];
    assert_has(tests, "\"bf16_demo_gated_avx2_x24");
    assert_eq!(tests.matches("_x24").count(), 1);
}

/// Forms that differ only in their types.
fn many_forms(count: usize) -> String {
    let types = ["", "_f16", "_bf16"];
    let inputs = types.iter().flat_map(|bias| types.map(|up| format!("bias{bias}_gated{up}")));
    let forms = inputs.flat_map(|inputs| [format!("'{inputs}_to_f16'"), format!("'{inputs}'")]);
    Vec::from_iter(forms.take(count)).join(",\n")
}

#[test]
fn streams_and_forms_at_their_limits_work() {
    let keys = "columns = ['a', 'b', 'c', 'd']\nrows = ['f', 'g']";
    assert_eq!(streams(&files(&(op("x * a + b * c + d * f + g") + keys)), "f32_demo").len(), 8);
    let files = files(&op_with(&format!("forms = [{}]", many_forms(16))));
    assert_eq!(files["families.rs"].matches("family!(F32_DEMO").count(), 17);
}

faulty_ops! {
    unknown_form: op_with("forms = [«'gatd'»]") => "unknown form `gatd`", "`gated`?";
    unknown_word_in_a_form: op_with("forms = [«'bias_gatd'»]") => "unknown form `gatd`", "`gated`?";
    form_in_capitals: op_with("forms = [«'Gated'»]") => "name of a form", "lower-case";
    repeated_word: op_with("forms = [«'gated_gated'»]") => "`gated` is repeated", "`bias_gated`";
    output_without_a_type: op_with("forms = [«'gated_to'»]") => "lacks its type", "`gated_to_bf16`";
    duplicate_form: op_with("forms = ['bias', «'bias'»]") => "duplicate form", "once";
    reordered_form: op_with("forms = ['bias_gated', «'gated_bias'»]") => "signature of another", "remove";
    form_for_an_absent_type: op_with("forms = [«'f16_gated'»]") => "no kernel", "remove";
    typed_row_stream: op_with("forms = [«'scaled_f16'»]") => "always f32", "remove its type";
    required_input_as_a_form: op("x * b") + "second = 'b'\nforms = [«'b'»]"
        => "every form has `b`", "`optional`";
    too_many_forms: op_with(&format!("forms = [{},\n«'bias'»]", many_forms(16))) => "16 forms", "remove";
    entry_for_an_absent_form: op_with("[[kernels]]\nisa = 'avx2'\nform = «'gated'»")
        => "does not have this form", "`forms`";
    entry_for_a_type_that_its_form_lacks: op_with(&format!(
        "{ALL_DTYPES}forms = ['to_f16']\n[[kernels]]\nisa = 'avx2'\nform = 'to_f16'\ndtypes = [«'f16'»]"
    )) => "cannot have f16 kernels", "the form";

    unknown_optional_input: op("x * w") + "columns = ['weight']\noptional = [«'wieght'»]"
        => "unknown input `wieght`", "`weight`?";
    optional_input_in_no_form: op("x * w") + "columns = [«'w'»]\noptional = ['w']"
        => "no form has the optional input `w`", "add \"w\" to `forms`";
    absent_input_in_a_call: op("max(x, «w»)") + "columns = ['w']\noptional = ['w']\nforms = ['w']"
        => "absent in one form", "drops out";
    absent_input_as_a_minuend: op("«w» - x") + "columns = ['w']\noptional = ['w']\nforms = ['w']"
        => "absent in one form", "drops out";
    input_named_twice: op_with("columns = ['w']\nrows = [«'w'»]") => "duplicate name `w`", "of its own";
    output_named_y: op("x, x") + "outputs = [«'y'»]" => "duplicate name `y`", "of its own";
    output_named_like_an_input: op("x, b") + "second = 'b'\noutputs = [«'b'»]" => "duplicate name", "own";
    output_without_a_value: op("«x»") + "outputs = ['other']" => "1 values for 2 outputs", "last line";
    value_without_an_output: op("«x», x") => "2 values for 1 outputs", "`outputs`";
    row_output_that_varies: op("x, «-x»") + "row_outputs = ['r']" => "`r` differs within a row", "fold it";
    too_many_swept_streams: format!("«»{}columns = ['a', 'b', 'c', 'd', 'f']", op("x"))
        => "6 of them", "split";
    too_many_streams: format!("«»{}rows = ['a', 'b', 'c', 'd', 'f', 'g', 'h']", op("x"))
        => "at most 8 streams", "split";
}
