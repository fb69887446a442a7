//! The `actkern-codegen` command, and what it does to the output folder.

use std::fs;
use std::process::Command;

use crate::checkout::{Checkout, OP, assert_has, op, read_tree};

/// The exit status and stderr.
fn run(checkout: &Checkout, args: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_actkern-codegen"));
    command.current_dir(checkout.path("")).arg("--root").arg(checkout.path("")).args(args);
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn generated_checkout() -> Checkout {
    let checkout = Checkout::with(&[(OP, &op("x * 2"))]);
    assert_eq!(run(&checkout, &[]).0, 0);
    checkout
}

#[test]
fn a_failed_run_changes_nothing() {
    let checkout = generated_checkout();
    checkout.write(OP, op("x * 3"));
    let faults = [
        ("kernel-specs/ops/zeta.toml", op("x +")),
        ("kernel-specs/ops/zeta.toml", op("x < 0")),
        // These two are found after other files have been rendered.
        ("kernel-specs/ops/zeta.toml", op("x") + "valid = 'nothing > 0'"),
        ("templates/benches.rs.tera", "{{ nothing }}".to_owned()),
    ];
    for (path, text) in faults {
        checkout.write("kernel-specs/ops/zeta.toml", op("x"));
        checkout.write(path, &text);
        let before = read_tree(&checkout.path(""));
        let (status, error) = run(&checkout, &[]);
        assert_eq!(status, 1, "{text}");
        assert_has(&error, path.rsplit('/').next().unwrap());
        assert!(read_tree(&checkout.path("")) == before, "{text}");
    }
}

#[test]
fn check_finds_each_kind_of_drift_and_a_run_mends_it() {
    let checkout = generated_checkout();
    let fresh = read_tree(&checkout.path(""));
    let drifts: [&dyn Fn(); 3] = [
        &|| checkout.write("generated/dispatch.rs", "// edited"),
        &|| checkout.write("generated/ops/gone.rs", &fresh["generated/ops/demo.rs"]),
        &|| fs::remove_file(checkout.path("generated/tests.rs")).unwrap(),
    ];
    for drift in drifts {
        assert_eq!(run(&checkout, &["--check"]).0, 0);
        drift();
        let (status, error) = run(&checkout, &["--check"]);
        assert_eq!(status, 1);
        assert_has(&error, "stale");
        assert_eq!(run(&checkout, &[]).0, 0);
        assert!(read_tree(&checkout.path("")) == fresh);
    }
}

#[test]
fn a_crlf_checkout_is_not_stale() {
    let checkout = generated_checkout();
    for (path, text) in read_tree(&checkout.path("")) {
        checkout.write(&path, text.replace('\n', "\r\n"));
    }
    assert_eq!(run(&checkout, &["--check"]), (0, String::new()));
}

#[test]
fn files_that_it_did_not_write_are_never_deleted() {
    let checkout = generated_checkout();
    checkout.write("generated/notes.txt", "mine");
    checkout.write("src/mod.rs", "mine, under a name that the generator also uses");
    let before = read_tree(&checkout.path(""));
    for folder in ["generated", "src", "."] {
        let (status, error) = run(&checkout, &["--out", folder]);
        assert_eq!(status, 1);
        assert_has(&error, "is not a generated file");
    }
    assert!(read_tree(&checkout.path("")) == before);
}

#[test]
fn bad_arguments_are_named() {
    let checkout = Checkout::with(&[(OP, &op("x"))]);
    let cases: [(&[&str], i32, &str); 7] = [
        (&["--chek"], 2, "unknown argument `--chek`"),
        (&["--out"], 2, "--out needs a value"),
        (&["--out", ""], 2, "--out needs a value"),
        (&["--sweep", "*"], 2, "need --out"),
        (&["--sweep", "f32_dem_*", "--out", "out"], 1, "did you mean `f32_demo_*`?"),
        (&["--specs", "nowhere", "--out", "out"], 1, "holds no spec"),
        (&["--root", "nowhere"], 1, "nowhere"),
    ];
    for (args, status, message) in cases {
        let (found, error) = run(&checkout, args);
        assert_eq!(found, status, "{args:?}");
        assert_has(&error, message);
    }
    assert!(!checkout.path("generated").exists() && !checkout.path("out").exists());
}
