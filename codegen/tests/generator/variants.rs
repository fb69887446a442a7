//! The methods that the calls in a formula get, on top of the real specs.

use std::collections::BTreeSet;

use actkern_codegen::__private::Generator;

use crate::checkout::{Checkout, Files, MATH, OP, assert_has, generate, op, real_root};

const MISH: &str = "x * tanh(log(1 + exp(x)))";
const HALVES: &str = "dtypes = ['f32', 'f16']\nmax_ulp.f16 = 1\n";

fn generator(checkout: &Checkout, specs: &[(&str, &str)]) -> Generator {
    for (index, (formula, keys)) in specs.iter().enumerate() {
        let spec = format!("{}reference = 'crate::exact'\n{keys}\n", op(formula));
        checkout.write(&format!("user/ops/op{index}.toml"), spec);
    }
    let (specs, arch) = (Some(checkout.path("user")), Some("x86_64".to_owned()));
    Generator { specs, arch, ..Generator::new(real_root()) }
}

/// The files for ops `op0`, `op1` and so on, each a formula and further keys.
#[track_caller]
fn expand(specs: &[(&str, &str)]) -> Files {
    generate(&generator(&Checkout::with(&[]), specs)).unwrap_or_else(|error| panic!("{error}"))
}

/// The constants of the formula that a family's kernel runs. They tell one method from another.
fn constants(files: &Files, isa: &str, family: &str) -> BTreeSet<String> {
    let text = &files[&format!("kernels/{isa}/{}.rs", family.split('_').nth(1).unwrap())];
    let (_, kernel) = text.split_once(&format!("kernel!({family}_{isa}_")).unwrap();
    let (name, _) = kernel.split_once("::<").unwrap().1.split_once(',').unwrap();
    let (_, rest) = text.split_once(&format!("section!({name}<")).unwrap();
    let splats = rest.split_once("\n});\n").unwrap().0.split("splat(").skip(1);
    let constants =
        BTreeSet::from_iter(splats.map(|rest| rest.split(')').next().unwrap().to_owned()));
    assert!(constants.len() > 2, "{text}");
    constants
}

#[test]
fn a_call_alone_is_the_called_op_for_each_dtype_tier_and_isa() {
    let own = Generator { arch: Some("x86_64".to_owned()), ..Generator::new(real_root()) };
    let own = generate(&own).unwrap();
    let keys =
        "dtypes = ['f32', 'f16', 'bf16']\nmax_ulp.f16 = 1\nmax_ulp.bf16 = 1\nmax_ulp.f32_fast = 6";
    let names = ["tanh", "silu", "gelu", "selu"];
    let calls = names.map(|name| format!("{name}(x)"));
    let users = expand(&calls.each_ref().map(|call| (call.as_str(), keys)));
    for (index, name) in names.into_iter().enumerate() {
        let fast = if name == "selu" { "f32_OP" } else { "f32_OP_fast" };
        let families = ["f32_OP", "f16_OP", "bf16_OP"].map(|family| (family, family));
        for (mine, theirs) in families.into_iter().chain([("f32_OP_fast", fast)]) {
            for isa in ["sse2", "avx512f"] {
                assert_eq!(
                    constants(&users, isa, &mine.replace("OP", &format!("op{index}"))),
                    constants(&own, isa, &theirs.replace("OP", name)),
                    "{name}, {mine}, {isa}"
                );
            }
        }
    }
}

#[test]
fn a_16_bit_method_serves_only_a_final_result_within_the_declared_bound() {
    let tight = "dtypes = ['f32', 'f16']\nmax_ulp.f16 = 0.51";
    // exp's own f16 method clamps x to 12, and erf's is within 0.83 ULP.
    let files = expand(&[("exp(x) / (1 + exp(x))", HALVES), ("erf(x)", tight), ("erf(x)", HALVES)]);
    let of = |family| constants(&files, "avx2", family);
    assert_eq!(of("f16_op0"), of("f32_op0"));
    assert_eq!(of("f16_op1"), of("f32_op1"));
    assert_ne!(of("f16_op2"), of("f32_op2"));
}

#[test]
fn a_word_for_one_call_coarsens_no_other() {
    let cases = [
        (MISH, "rr2_p5"),
        ("tanh(exp_full(x))", "rr2_p5"),
        ("tanh(exp_full(x))", "rr2_p5_p6"),
        ("erf(x) * log(x)", "p9"),
        ("exp(x) * mish(x)", "rr2_p5"),
        ("exp_poly(x) * log(x)", "p5"),
        ("log(1 + exp(x))", "rr2_p5"),
        ("gelu(x) + log1p(x)", "split_p5_rat4x5"),
    ];
    let keys = cases.map(|(_, variant)| format!("{HALVES}variants.f32 = ['{variant}']"));
    let worded: Vec<_> = cases.iter().zip(&keys).map(|(case, keys)| (case.0, &**keys)).collect();
    let (worded, plain) = (expand(&worded), expand(&cases.map(|(formula, _)| (formula, ""))));
    for (index, (formula, variant)) in cases.into_iter().enumerate() {
        let accurate = constants(&plain, "sse2", &format!("f32_op{index}"));
        for dtype in ["f32", "f16"] {
            let found = constants(&worded, "sse2", &format!("{dtype}_op{index}"));
            assert_eq!(found, accurate, "{formula} with {variant}");
        }
        assert_has(&worded["tests.rs"], &format!("f32_op{index}_avx2_{variant}_x32"));
    }
    let parts = expand(&[("tanh(x)", ""), ("log(x)", ""), ("exp(x)", "")]);
    for part in ["f32_op0", "f32_op1", "f32_op2"] {
        assert!(constants(&parts, "sse2", part).is_subset(&constants(&worded, "sse2", "f32_op0")));
    }
}

#[test]
fn a_word_that_is_for_one_call_reaches_it() {
    let files = expand(&[
        ("log(x) * tanh(x)", "variants.f32 = ['p4']"),
        ("log(x)", "variants.f32 = ['p4']"),
        ("log(x)", ""),
        ("tanh(x)", ""),
    ]);
    let of = |family| constants(&files, "avx2", family);
    assert_eq!(of("f32_op0"), &of("f32_op1") | &of("f32_op3"));
    assert_ne!(of("f32_op1"), of("f32_op2"));
}

#[test]
fn a_word_that_no_call_may_take_gets_a_warning() {
    let keys = "variants.f32 = ['rr2_p5']";
    let specs = [("log(1 + exp(x))", keys), (MISH, keys), ("tanh(exp_full(x))", keys)];
    let warnings = generator(&Checkout::with(&[]), &specs).generate().unwrap().warnings;
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_has(&warnings[0], "op0.toml:6:17: no call takes `p5`");
}

#[test]
fn public_blocks_are_accurate_by_default() {
    let formula = "s, t = exp_split(x, 1.0, 0.0)\ns * exp_poly(t) + exp_full(x) + log1p_unit(x)";
    let files = expand(&[(formula, ""), (formula, "variants.f32 = ['rr2_p6_log9']")]);
    assert_eq!(constants(&files, "avx2", "f32_op0"), constants(&files, "avx2", "f32_op1"));
}

#[test]
fn each_promised_call_needs_no_variant() {
    let lines = include_str!("promised-calls.tsv").lines().filter_map(|line| line.split_once('\t'));
    let formulas: Vec<String> = lines.map(|(formula, _)| formula.replace("; ", "\n")).collect();
    let files = expand(&formulas.iter().map(|formula| (&**formula, HALVES)).collect::<Vec<_>>());
    assert_has(&files["tests.rs"], &format!("f16_op{}_avx2_x32", formulas.len() - 1));
}

/// The `variants` lines that the hints of an error ask for.
fn hinted_lines(error: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (_, hint) in error.lines().filter_map(|line| line.split_once("= help: ")) {
        let quoted = hint.split('`').skip(1).step_by(2);
        match hint.split(' ').take(2).collect::<Vec<_>>()[..] {
            ["did", "you"] | ["the", "formula"] => {
                lines.extend(quoted.map(|name| format!("variants.f32 = ['{name}']")));
            }
            ["add", "the"] => lines.extend(quoted.map(str::to_owned)),
            ["`if_fused`", _] => lines.extend(quoted.skip(1).map(str::to_owned)),
            ["add", _] => lines.extend(quoted.take(1).map(|entry| format!("variants.{entry}"))),
            ["with", "no"] => lines.push(String::new()),
            ["it", "repeats"] => {}
            _ => panic!("no way to follow this hint:\n{error}"),
        }
    }
    assert!(!lines.is_empty(), "{error}");
    lines
}

#[test]
fn following_each_hint_works() {
    let math = "blocks.near = { args = ['a'], formulas = { p2 = 'a', p3 = '-a' } }\n\
                blocks.far = { args = ['a'], formulas = { low = 'a', high = 'a * a' } }";
    let faulty = [
        ("tanh(x)", "variants.f32 = ['rr2_p6']"),
        ("log(x)", "variants.f32 = ['rr2_p6']"),
        ("exp(x)", "variants.f32 = ['rr1_rr2_p6']"),
        ("x * 2", "variants.f32 = ['rr2_p6']"),
        ("sigmoid(x)", "variants.f32 = ['rr2_p5_perm']"),
        (MISH, "variants.f32 = ['rr3_p7']"),
        ("near(x)", ""),
        ("near(x)", "variants.f16 = ['p2']"),
        ("near(x) + far(x)", "variants.f32 = ['p4']"),
        ("near(x) + if_fused(x, far(x))", "variants.f32 = ['p4']"),
        ("near(tanh(far(x)))", ""),
    ];
    let mut mended = Vec::new();
    for (formula, keys) in faulty {
        let checkout = Checkout::with(&[("user/math/m.toml", math)]);
        let error = generate(&generator(&checkout, &[(formula, keys)])).unwrap_err();
        mended.extend(hinted_lines(&error).into_iter().map(|line| (formula, line)));
    }
    let specs: Vec<_> = mended.iter().map(|(formula, line)| (*formula, line.as_str())).collect();
    let checkout = Checkout::with(&[("user/math/m.toml", math)]);
    assert_eq!(generator(&checkout, &specs).generate().unwrap().warnings, [""; 0]);
}

#[test]
fn a_way_of_reading_tables_that_an_isa_lacks_can_be_removed() {
    let spec = op("lookup(T, bits(x))") + "variants.f32 = ['perm']";
    let checkout = Checkout::with(&[(OP, &spec), (MATH, "tables.T.values = [1.0, 2.0, 3.0, 4.0]")]);
    assert_has(&checkout.error(), "remove `perm`");
    checkout.write(OP, spec.replace("perm", ""));
    assert_has(&checkout.files()["tests.rs"], "f32_demo_scalar_x2");
}

#[test]
fn a_variant_named_like_a_tier_keeps_its_own_formula() {
    let keys = "formulas.fast = 'x * 3'\nvariants = { f32 = ['fast'], f32_fast = [''] }\nmax_ulp.f32_fast = 1";
    let text = &Checkout::with(&[(OP, &(op("x * 2") + keys))]).files()["kernels/avx/demo.rs"];
    let formulas = BTreeSet::from_iter(text.lines().filter(|line| line.starts_with("enum ")));
    assert_eq!(formulas.len(), 2, "{text}");
}
