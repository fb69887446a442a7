//! Users' specs that every release must accept, on top of the real ones.

use actkern_codegen::__private::Generator;

use crate::checkout::{Checkout, generate, op, real_root};

#[test]
fn each_promised_call_takes_its_variants() {
    let lines = include_str!("promised-calls.tsv").lines().filter(|line| !line.starts_with('#'));
    let (checkout, mut names) = (Checkout::with(&[]), Vec::new());
    for (index, line) in lines.enumerate() {
        let (formula, variants) = line.split_once('\t').unwrap();
        for variant in variants.split(' ') {
            let mut spec = op(&formula.replace("; ", "\n")) + "reference = 'crate::exact'\n";
            if variant != "-" {
                spec += &format!("variants.f32 = ['{variant}']");
            }
            let name = format!("line{index}_call{}", names.len());
            checkout.write(&format!("user/ops/{name}.toml"), spec);
            names.push(name);
        }
    }
    let generator = Generator { specs: Some(checkout.path("user")), ..Generator::new(real_root()) };
    let files = generate(&generator).unwrap_or_else(|error| panic!("{error}"));
    assert!(names.len() > 100);
    assert!(names.iter().all(|name| files.contains_key(&format!("kernels/scalar/{name}.rs"))));
}
