//! Each faulty spec gives a message, the file and line, the offending text and a hint.

use crate::checkout::{Checkout, MATH, OP, assert_has, op, op_with, with_reference};

/// The last of `files` is at fault. `«` and `»` enclose the text that the error must underline.
#[track_caller]
pub fn assert_refused(files: &[(&str, &str)], message: &str, hint: &str) {
    let checkout = Checkout::with(&[(OP, &op("x"))]);
    files.iter().for_each(|(path, text)| checkout.write(path, text.replace(['«', '»'], "")));
    let error = checkout.error();
    assert_has(error.lines().next().unwrap(), message);
    assert_has(error.split_once("= help: ").map_or(&error[..0], |(_, hints)| hints), hint);

    let (path, text) = files[files.len() - 1];
    let written = with_reference(text).filter(|_| path == OP);
    let text = written.as_deref().unwrap_or(text);
    let (number, line) = (1..).zip(text.lines()).find(|(_, line)| line.contains('«')).unwrap();
    let (before, rest) = line.split_once('«').unwrap();
    let (column, width) = (before.chars().count(), rest.find('»').unwrap().max(1));
    assert_has(&error, &format!("{}:{number}:{}\n", path.rsplit('/').next().unwrap(), column + 1));
    let mut shown =
        error.lines().skip_while(|shown| !shown.ends_with(&line.replace(['«', '»'], "")));
    let marks =
        shown.nth(1).and_then(|marks| marks.split_once("| ")).map_or("", |(_, marks)| marks);
    assert_eq!((marks.find('^'), marks.matches('^').count()), (Some(column), width), "\n{error}");
}

/// `name: op_text => message, hint;`
macro_rules! faulty_ops {
    ($($name:ident: $text:expr => $message:literal, $hint:literal;)+) => {$(
        #[test]
        fn $name() {
            $crate::errors::assert_refused(&[($crate::checkout::OP, &$text)], $message, $hint);
        }
    )+};
}
pub(crate) use faulty_ops;

fn list(lines: &str) -> String {
    op_with(&format!("[[kernels]]\n{lines}"))
}

faulty_ops! {
    unknown_key: op_with("«dtpyes» = ['f32']") => "unknown key `dtpyes`", "did you mean `dtypes`?";
    unknown_key_with_backticks: op_with("«'a`b'» = 1") => "unknown key `a`b`", "`doc`";
    unknown_key_in_a_list: list("isa = 'avx2'\n«unrol» = [8]") => "unknown key `unrol`", "`unroll`?";
    unknown_key_in_a_parameter: op_with("params.a = { «defualt» = 1 }") => "unknown key", "`default`?";
    unknown_op: op("1 + «deom»(x)") => "unknown op, block or primitive `deom`", "`demo`?";
    unknown_isa: list("isa = '«avx3»'") => "unknown ISA `avx3`", "did you mean `avx";
    unknown_isa_among_others: list("isa = ['sse41', '«sse4»']") => "unknown ISA `sse4`", "did you mean";
    unknown_dtype: op_with("dtypes = [«'f64'»]") => "unknown value `f64`", "`f32`";
    unknown_variant: op_with("formulas.poly5 = 'x'\nvariants.f32 = [«'poly6'»]")
        => "unknown variant `poly6`", "`poly5`?";
    unknown_variant_in_a_bound: op_with("formulas.p5 = 'x'\nvariants.f32 = ['p5']\nmax_ulp.«f32_p6» = 1")
        => "unknown variant `p6`", "`p5`";
    unknown_name: op("half = x / 2\nx + «hlaf»") => "unknown name `hlaf`", "`half`?";
    unknown_name_in_a_rule: op_with("params.alpha = 1\nrules.range = ['-«alpah»', 'inf']")
        => "unknown name `alpah`", "`alpha`?";
    unknown_name_after_other_scripts: op("# é 漢\nx + «y»") => "unknown name `y`", "`x`";

    unroll_off_the_lanes: list("isa = 'avx2'\nunroll = [8, «12»]") => "multiple of the 8 lanes", "8 or 16";
    unroll_of_zero: list("isa = 'sse2'\nunroll = [«0»]") => "positive multiple", "4 or 8";
    negative_unroll: list("isa = 'sse2'\nunroll = [«-4»]") => "-4", "spec-format.md";
    pin_that_is_not_listed: list("isa = 'avx2'\nunroll = [8]\npin = [«16»]") => "not listed", "`unroll`";
    assembly_without_a_back_end: list("isa = '«sse2»'\nasm = true") => "no assembly", "remove";

    duplicate_key: op_with("«doc» = 'Again.'") => "duplicate key", "keep one";
    duplicate_unroll: list("isa = 'avx2'\nunroll = [8, 16, «8»]") => "duplicate unroll", "once";
    duplicate_isa: list("isa = «['avx', 'avx']»") => "duplicate ISA `avx`", "once";
    duplicate_dtype: op_with("dtypes = ['f32', «'f32'»]") => "duplicate dtype", "once";
    duplicate_kernel: list("isa = 'avx2'\nunroll = [8]\n[[kernels]]\nisa = 'avx2'\nunroll = [«8»]")
        => "duplicate kernel `f32_demo_avx2_x8`", "once";
    duplicate_binding: op("a = x\n«a» = a + 1\na") => "duplicate binding of `a`", "bound once";
    parameter_named_x: op_with("params.«x» = 1") => "duplicate name `x`", "of its own";

    mask_as_a_result: op("«x < 0»") => "expected a float, found a mask", "select";
    float_as_a_mask: op("select(«x», 1, 2)") => "expected a mask, found a float", "comparison";
    integer_as_a_float: op("x + «bits(x)»") => "expected a float, found an integer", "to_float";
    fraction_as_an_integer: op("from_bits(bits(x) + «0.5»)") => "found the number 0.5", "whole";
    float_as_a_condition: op_with("params.a = 1\nvalid = '«a»'") => "expected a mask", "comparisons";
    too_few_arguments: op("«fma(x, x)»") => "takes 3 arguments, not 2", "spec-format.md";
    shift_out_of_range: op("from_bits(bits(x) << «32»)") => "constant in range", "0 to 31";
    number_too_large: op("x * «1e39»") => "no f32 holds", "`inf`";
    limit_too_large: op_with("rules.range = ['0', '«1e39»']") => "no f32 holds", "`inf`";
    constant_nan: op("x + («0 / 0»)") => "no f32 holds", "`inf`";

    op_that_calls_itself: op("1 + «demo(x)»") => "cycle among formulas: demo -> demo", "itself";
    binding_that_uses_itself: op("a = «a» + x\na") => "unknown name `a`", "depend on itself";
    primitive_that_the_isa_lacks: op("«to_float(bits(x))»") + "[[kernels]]\nisa = 'sse'"
        => "`sse` lacks the primitive `to_float`", "isas/sse.toml";
    fallback_that_the_isa_lacks: op("«scale(x, 2)»") + "[[kernels]]\nisa = 'sse'"
        => "`sse` lacks the primitive", "isas/sse.toml";

    missing_operand: op("x * «)»") => "expected a value", "expression";
    missing_operator: op("2 «x»") => "expected an operator", "expression";
    ternary: op("x < 0 «?» 0 : x") => "unexpected '?'", "select(mask, a, b)";
    unknown_operator: op("x «%» 1") => "unexpected '%'", "operators";
    malformed_number: op("x * «1.5f»") => "not a number", "0x1.8p23";
    two_results: op("«x»\nx + 1") => "only the last line", "parentheses";
    empty_doc: op("x").replace("'A demo.'", "«' '»") => "`doc` is empty", "a sentence";
    missing_key: "«»doc = 'A demo.'\nformula = 'x'" => "missing key `max_ulp`", "max_ulp = ";
    bound_above_the_ceiling: op_with("ceiling = 0.9").replace("f32", "«f32»") => "above the ceiling", "`ceiling`";
    keyword_as_a_parameter: op_with("params.«type» = 1") => "Rust keyword", "another name";
    code_as_a_reference: op_with("reference = «'panic!()'»") => "not the path", "crate::exact";
    keyword_in_a_reference: op_with("reference = «'crate::type'»") => "`type` is a Rust keyword", "r#type";
    keyword_as_a_module: op_with("reference = «'crate::fn::f'»") => "`fn` is a Rust keyword", "rename";
    keyword_as_a_reference: op_with("reference = «'loop'»") => "Rust keyword", "rename";
    crate_within_a_reference: op_with("reference = «'a::crate::f'»") => "not the path", "crate::exact";
    underscore_in_a_reference: op_with("reference = «'crate::_'»") => "not the path", "crate::exact";
    self_type_in_a_reference: op_with("reference = «'Self::f'»") => "not the path", "crate::exact";
    relative_reference: op_with("reference = «'super::f'»") => "generated module", "`crate::`";

    default_that_is_not_valid: op_with("params.a = 0\nvalid = '«a != 0»'") => "false at a = 0", "NaN";
    example_that_is_not_valid: op_with("params = { a.example = 2, b = 1 }\nvalid = '«a < b & a > 0»'")
        => "false at a = 2, b = 1", "`example`";
    default_that_rounds_to_invalid: op_with("params.a = 1e-60\nvalid = '«a > 0»'") => "a = 0", "NaN";
    never_valid: op_with("valid = '«1 < 0»'") => "`valid` is false", "NaN";
    default_of_nan: op_with("params.«a» = nan") => "not a finite f32", "infinite";
    backwards_range: op_with("rules.range = ['«1»', '0']") => "`range` holds no number", "lower limit first";
    backwards_range_of_numbers: op_with("rules.range = [«1», -1.5]") => "1 to -1.5", "lower limit first";
    backwards_at_the_default: op_with("params.a = 2\nrules.range = ['«a»', '-a']") => "at a = 2", "first";
    backwards_whatever_the_condition: op_with("params.a = 2\nrules = { when = 'a < 0', range = ['«1»', '0'] }")
        => "1 to 0", "first";
    backwards_domain: op_with("rules.domain = ['«0»', '-inf']") => "`domain` holds no number", "first";
    limit_of_nan: op_with("rules.domain = ['0', '«inf - inf»']") => "this is NaN", "`inf`";
    saturation_outside_the_range: op_with("rules = { range = [0, 1], saturates = [{ above = 3, to = '«x»' }] }")
        => "outside the `range`", "correct";
    saturations_that_cross: op_with("rules.saturates = [{ below = «9», to = -1 }, { above = -9, to = 1 }]")
        => "past `above`", "up to it";
    negative_tolerance: op_with("rules.unfused_absolute = '«-1e-6»'") => "not below 0", "0x1p-23";
}

#[test]
fn references_that_rust_takes_are_kept() {
    let paths = ["crate::r#type", "super::super::f", "f64::tanh", "crate::types::f"];
    for (path, written) in
        paths.map(|path| (path, path)).into_iter().chain([("a::gen", "a::r#gen")])
    {
        let files = Checkout::with(&[(OP, &op_with(&format!("reference = '{path}'")))]).files();
        assert_has(&files["definitions.rs"], &format!(" {written}(x)"));
    }
}

#[test]
fn a_range_need_not_hold_where_its_condition_is_false() {
    let spec = op_with("params.a = -1\nrules = { when = 'a > 0', range = ['-a', 'a'] }");
    assert_has(&Checkout::with(&[(OP, &spec)]).files()["definitions.rs"], "[-p[0], p[0]]");
}

#[test]
fn faulty_defaults_of_blocks() {
    let block = |keys: &str| format!("blocks.b = {{ args = ['a'], formulas.p5 = 'a', {keys} }}");
    assert_refused(&[(MATH, &block("default = «'p6'»"))], "unknown formula `p6`", "`p5`");
    assert_refused(&[(MATH, &block("formula = 'a', default = «'p5'»"))], "already", "keep one");
}

#[test]
fn cycle_through_blocks() {
    let blocks =
        "[blocks.f]\nargs = ['a']\nformula = 'g(a)'\n[blocks.g]\nargs = ['a']\nformula = '«f(a)»'";
    assert_refused(&[(OP, &op("f(x)")), (MATH, blocks)], "f -> g -> f", "itself");
}

#[test]
fn duplicate_definition() {
    let first = ("kernel-specs/math/a.toml", "constants.C = 1");
    assert_refused(&[first, (MATH, "constants.«C» = 2")], "duplicate definition of `C`", "rename");
}

#[test]
fn ops_whose_generated_names_meet() {
    let tiered = op_with("max_ulp.f32_fast = 1\nformulas.p = 'x'\nvariants.f32_fast = ['p']");
    let other = format!("«»{}", op("x"));
    let files = [(OP, &*tiered), ("kernel-specs/ops/demo_fast.toml", &other)];
    assert_refused(&files, "duplicate kernel family `f32_demo_fast`", "rename");
    let files = [("kernel-specs/ops/a1.toml", &*op("x")), ("kernel-specs/ops/a_1.toml", &other)];
    assert_refused(&files, "the type `A1`", "rename");
}

#[test]
fn faulty_tables() {
    assert_refused(&[(MATH, "tables.«pool».values = [1]")], "upper case", "EXP_P5");
    assert_refused(&[(MATH, "tables.T.values = [1, «1e39»]")], "no f32 holds", "`inf`");
    let table = (MATH, "tables.T.values = [1.0, 2.0, 3.0]");
    assert_refused(&[table, (OP, &op("lookup(«T», bits(x))"))], "3 entries", "4, 8, 16 or 32");
    assert_refused(&[table, (OP, &op("x * T[«3»]"))], "constant in range", "0 to 2");
}

#[test]
fn faulty_tuning() {
    const TUNED: &str = "kernel-specs/tuned.toml";
    assert_refused(&[(TUNED, "format = «2»")], "only format 1", "upgrade");
}

#[test]
fn faulty_isa_tables() {
    const ISA: &str = "kernel-specs/isas/new.toml";
    let table = |lines: &str| format!("doc = 'New.'\ndtypes = []\n{lines}");
    assert_refused(&[(ISA, &table("extends = «'avx3'»"))], "unknown ISA", "did you mean");
    assert_refused(&[(ISA, &table("extends = «'new'»"))], "does not lead down", "cycle");
    let misspelt = table("extends = 'avx2'\nrust.primitives.«mull» = ''");
    assert_refused(&[(ISA, &misspelt)], "unknown primitive", "`mul`?");
    // In the order of their names, this one would outrank AVX-512.
    let rival = "«d»oc = 'New.'\ndtypes = []\nextends = 'avx'\nrust = {}";
    assert_refused(&[(ISA, rival)], "`avx2` and `new` have the same level below", "the better one");
    let everywhere = ("kernel-specs/isas/z.toml", &*rival.replace("avx", "scalar"));
    assert_refused(&[everywhere], "and `z` have the same level below", "the better one");
}

/// Most such specs are faulty, and the rest must generate.
#[test]
fn no_truncation_or_dropped_line_panics() {
    let spec = op("a, b = pair(x)\nselect(a < 0x1p-3, -b, T[1]) # é")
        + "params.p = { default = 1 }\n[[kernels]]\nisa = ['sve']\nunroll = [1]\n";
    let math = "tables.T.values = [1, 2.0]\nblocks.pair = { args = ['v'], formula = 'v, v * 2' }";
    let checkout = Checkout::with(&[(OP, &spec), (MATH, math)]);
    checkout.files();
    let (start, end) = (spec.find("a, b").unwrap(), spec.rfind("'''").unwrap());
    let cut_formulas =
        (start..end).filter_map(|at| Some(spec.get(..at)?.to_owned() + &spec[end..]));
    for faulty in cut_formulas.chain(spec.lines().map(|line| spec.replacen(line, "", 1))) {
        checkout.write(OP, &faulty);
        if let Err(error) = crate::checkout::generate(&checkout.generator()) {
            assert_has(&error, "demo.toml:");
            assert_has(&error, "= help: ");
        }
    }
}
