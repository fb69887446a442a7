//! The first release's files, kept unchanged in `format1/`, still open whole.

use std::path::PathBuf;

use actkern_codegen::__private::Generator;

use crate::checkout::{Checkout, Files, assert_has, generate, picks, read_tree, real_root};

fn fixture(name: &str) -> PathBuf {
    real_root().join("codegen/tests/generator/format1").join(name)
}

#[track_caller]
fn expand_without_warnings(specs: PathBuf) -> Files {
    let generator = Generator { specs: Some(specs), ..Generator::new(real_root()) };
    assert_eq!(generator.generate().unwrap().warnings, [""; 0]);
    generate(&generator).unwrap()
}

#[test]
fn the_specs_of_its_example_crate() {
    let files = expand_without_warnings(fixture("example"));
    assert_has(&files["types.rs"], "impl rt::Activation for Exp ");
    assert_has(&files["types.rs"], "Self { cap: 30.0 }");
    for name in
        ["f32_softcap_avx2_rr1_p5_x", "f16_softcap_sse2_rr2_p5_x", "bf16_exp_sve_rr2_p6_asm"]
    {
        assert_has(&files["tests.rs"], name);
    }
}

#[test]
fn the_examples_of_its_manual() {
    let checkout = Checkout::with(&[]);
    for (path, text) in read_tree(&fixture("manual")) {
        // The manual shows this one as actkern's own, which needs no reference.
        let reference = if path == "ops/elu.toml" { "reference = 'crate::elu'\n" } else { "" };
        checkout.write(&format!("user/{path}"), reference.to_owned() + &text);
    }
    let files = expand_without_warnings(checkout.path("user"));
    assert!(picks(&files, "f32_elu").contains(&"f32_elu_avx2_rr1_p6_x32".to_owned()));
    assert_has(&files["tests.rs"], "bf16_tanh_exp_neonfma_rr2_p5_x");
}

#[test]
fn its_tuned_toml_loses_only_the_picks_of_methods_that_are_gone() {
    let (checkout, tuned) = (Checkout::with(&[]), &read_tree(&fixture(""))["tuned.toml"]);
    for (path, text) in read_tree(&real_root().join("kernel-specs")) {
        checkout.write(&format!("kernel-specs/{path}"), text);
    }
    checkout.write("kernel-specs/tuned.toml", tuned);
    let output = checkout.generator().generate().unwrap();
    let (_, tables) = output.files().find(|&(path, _)| path == "tables.rs").unwrap();

    let keys = tuned.lines().filter_map(|line| line.split(' ').next());
    let is_gone = |pick: &&str| {
        let is_16_bit_product =
            !pick.starts_with("f32") && pick.contains("_gated_") && pick.contains("_rr2_");
        is_16_bit_product
            || pick.contains("_softmax_")
            || pick.contains("rat4x5") && !pick.contains("_split_")
    };
    let (gone, kept): (Vec<_>, Vec<_>) = keys.filter(|key| key.contains("_x")).partition(is_gone);
    assert!(kept.len() > 400, "found only {} picks", kept.len());
    for pick in kept {
        assert!(
            tables.contains(&format!("::{},", pick.to_uppercase())),
            "{pick} is not picked; if its method was replaced, add it to `is_gone`"
        );
    }
    assert!(!output.warnings.is_empty());
    for warning in &output.warnings {
        let is_named = |pick: &&str| {
            ["no spec lists", "takes its default, not"]
                .iter()
                .any(|why| warning.contains(&format!("{why} `{pick}`")))
        };
        assert!(gone.iter().any(is_named), "{warning}");
    }
}
