//! The real `generated/`.

use actkern_codegen::__private::Generator;

use crate::checkout::real_root;

#[test]
fn generated_is_fresh_and_small() {
    let output = Generator::new(real_root()).generate().unwrap();
    let bytes: usize = output.files().map(|(_, text)| text.len()).sum();
    // Every dependent downloads it.
    assert!(bytes < 8_000_000, "generated/ would hold {bytes} bytes; pin or pick less assembly");

    assert_eq!(output.warnings, [""; 0]);

    let stale = output.differences(&real_root().join("generated")).unwrap();
    assert!(stale.is_empty(), "run `cargo run -p actkern-codegen` to refresh {stale:?}");
}
