//! Variants in 16-bit lanes, and the fast tier of the 16-bit types.

use crate::checkout::{Checkout, Files, OP, assert_has, op, picks};
use crate::errors::faulty_ops;

fn spec(keys: &str) -> String {
    op("max(x, 0)").replace("f32 = 1", "f32 = 0.5")
        + "dtypes = ['f32', 'f16', 'bf16']\nmax_ulp.f16 = 0.5\nmax_ulp.bf16 = 0.5\n"
        + keys
}

fn files(keys: &str) -> Files {
    Checkout::with(&[(OP, &spec(keys))]).files()
}

fn picks_with(files: &Files, family: &str, word: &str) -> Vec<String> {
    let isa = |pick: String| pick[family.len() + 1..].split('_').next().unwrap().to_owned();
    picks(files, family).into_iter().filter(|pick| pick.contains(word)).map(isa).collect()
}

const INTEGERS: &str = "formulas.i16 = 'keep_if(bits(x) > bits(-inf), x)'\n";

#[test]
fn each_isa_takes_the_first_variant_that_it_has_the_lanes_for() {
    let files =
        files(&format!("{INTEGERS}variants = {{ f16 = ['native', 'i16'], bf16 = ['i16'] }}"));
    assert_eq!(picks_with(&files, "f16_demo", "_native_"), ["avx512fp16", "sve", "neonfp16"]);
    let integers = ["wasmsimd", "avx512skx", "avx2", "sse2", "rvv", "sve", "neon", "neon"];
    assert_eq!(picks_with(&files, "bf16_demo", "_i16_"), integers);
    assert_has(&files["tables.rs"], "scalar::BF16_DEMO_SCALAR_X2");
}

#[test]
fn a_constant_has_the_bits_of_the_kernels_type() {
    let files = files(&format!("{INTEGERS}variants = {{ f16 = ['i16'], bf16 = ['i16'] }}"));
    for minus_infinity in ["0xfc00_u16", "0xff80_u16"] {
        assert_has(&files["kernels/avx2_lanes16/demo.rs"], minus_infinity);
    }
    assert_has(&files["asm/riscv64/demo_rvv_lanes16.S"], "0xff80ff80");
}

#[test]
fn an_unroll_counts_elements() {
    let files = files(&format!(
        "{INTEGERS}[[kernels]]\nisa = 'avx2'\nvariants = ['i16']\nunroll = [48]\npin = [48]"
    ));
    assert_has(&files["kernels/avx2_lanes16/demo.rs"], "<bf16_demo_avx2_i16_x48, 3, ");
}

#[test]
fn a_native_fast_tier_leaves_other_isas_their_accurate_kernels() {
    let files = files("ceiling = 1\nvariants.f16_fast = ['native']\nmax_ulp.f16_fast = 6");
    assert_eq!(files["tests.rs"].matches("_fast_").count(), 3);
    assert!(picks(&files, "f16_demo_fast").contains(&"f16_demo_avx2_x32".to_owned()));
    assert!(!files["families.rs"].contains("F32_DEMO_FAST"));
}

const FAST: &str = "ceiling = 1\nvariants.f16_fast = ['native']\nmax_ulp.f16_fast = 6\n";

#[test]
fn an_entry_for_an_isa_of_16_bit_lanes_takes_the_native_formula() {
    let entry = "[[kernels]]\nisa = 'neonfp16'\nfast = true\nunroll = [16]";
    let files = files(&format!("{FAST}formulas.native = 'x * 3'\n{entry}"));
    assert_has(&files["kernels/neonfp16/demo.rs"], "kernel!(f16_demo_fast_neonfp16_native_x16 ");
}

#[test]
fn a_called_op_takes_its_method_for_the_same_lanes() {
    let callee = spec(&format!("{FAST}formulas.native = 'x * 3'"));
    let caller = spec(&format!("{FAST}formulas.native = 'inner(x) + x'"));
    let files = Checkout::with(&[(OP, &caller), ("kernel-specs/ops/inner.toml", &callee)]).files();
    assert_has(&files["kernels/neonfp16/demo.rs"], "0x4200_u16");
}

#[test]
fn arithmetic_on_parameters_alone_counts_as_rounding_them() {
    let rounds = |formula| {
        let keys = format!(
            "params = {{ a = 1, b = 2 }}\nvariants.f16 = ['native']\nformulas.native = '{formula}'"
        );
        files(&keys)["kernels/neonfp16/demo.rs"].trim_end().ends_with("true);")
    };
    assert_eq!(["min(max(x, a), b)", "min(x, b - a)"].map(rounds), [false, true]);
}

#[test]
fn a_bound_for_half_precision_leaves_integer_lanes_alone() {
    let files = files(&format!("{INTEGERS}variants.f16 = ['i16']\nmax_ulp.f16_native = 2"));
    assert!(picks_with(&files, "f16_demo", "_i16_").contains(&"sve".to_owned()));
}

faulty_ops! {
    constant_that_overflows: spec(&format!("{FAST}formulas.native = 'x + «0x1p23»'")) => "overflows f16", "`inf`";
    call_for_32_bits: spec(&format!("{FAST}formulas.native = '«fraction(x)»'")) => "lacks the primitive `fraction`", "variant";
    native_bf16: spec("variants.bf16 = [«'native'»]") => "cannot use these lanes", "`native` is for f16";
    native_in_the_accurate_tier: spec("ceiling = 1\nvariants.f16 = [«'native'»]") => "same bits on every ISA", "`_fast`";
    arithmetic_on_integers: spec("variants.bf16 = ['i16']\nformulas.i16 = '«x + 1»'")
        => "`i16` variant cannot use `add`", "bit operations";
    literal_of_32_bits: spec("variants.f16 = ['i16']\nformulas.i16 = 'x & «0x7fffffff»'")
        => "expected an integer", "fit in a lane";
    shift_of_32_bits: spec("variants.f16 = ['i16']\nformulas.i16 = 'from_bits(bits(x) << «23»)'")
        => "constant in range", "from 0 to 15";
    isa_without_the_lanes: spec("[[kernels]]\nisa = '«avx2»'\nvariants = ['native']")
        => "does not have the lanes", "half-precision";
    two_widths_in_an_entry: spec(&format!("{INTEGERS}[[kernels]]\nisa = 'avx2'\nvariants = ['', «'i16'»]"))
        => "other lanes", "entry of its own";
    fast_f16_past_its_ceiling: spec("ceiling = 1\nvariants.f16_fast = ['native']\nmax_ulp.«f16_fast» = 6.1")
        => "ceiling of 6", "more accurate";
    fast_bf16_past_its_ceiling: spec("ceiling = 1\nvariants.bf16_fast = ['']\nmax_ulp.«bf16_fast» = 1.1")
        => "ceiling of 1", "within 1 ULP";
}
