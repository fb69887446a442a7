//! The `actkern-codegen` command, and what it does to the output folder.

use std::fs;
use std::process::Command;

use crate::checkout::{Checkout, OP, assert_has, op, read_tree};

/// The exit status and stderr.
fn run(checkout: &Checkout, args: &[&str]) -> (i32, String) {
    run_in(checkout, "", args)
}

fn run_in(checkout: &Checkout, folder: &str, args: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_actkern-codegen"));
    command.current_dir(checkout.path(folder)).arg("--root").arg(checkout.path("")).args(args);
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
    let generate_with = |path: &str, spec: String| {
        checkout.write(path, spec);
        assert_eq!(run(&checkout, &[]).0, 0);
        fs::remove_file(checkout.path(path)).unwrap();
        checkout.write(OP, &fresh[OP]);
    };
    let drifts: [&dyn Fn(); 3] = [
        &|| generate_with(OP, op("x * 3")),
        &|| generate_with("kernel-specs/ops/gone.toml", op("x")),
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

    checkout.write(OP, op("x * 3"));
    assert_eq!(run(&checkout, &[]).0, 0);
    assert_eq!(run(&checkout, &["--check"]).0, 0);
    let files = read_tree(&checkout.path("generated"));
    assert!(files["isa.rs"].contains('\r'), "an unchanged file was rewritten");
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

/// Runs the command, which must change nothing and give this cause.
#[track_caller]
fn assert_refused(checkout: &Checkout, args: &[&str], cause: &str) {
    let before = read_tree(&checkout.path(""));
    let (status, error) = run(checkout, args);
    assert_eq!(status, 1);
    assert_has(&error, cause);
    assert!(read_tree(&checkout.path("")) == before);
}

#[test]
fn an_earlier_output_in_a_subfolder_is_not_its_own() {
    let checkout = Checkout::with(&[(OP, &op("x"))]);
    assert_eq!(run(&checkout, &["--out", "c/gen"]).0, 0);
    assert_refused(&checkout, &["--out", "c"], "edited or moved");
    checkout.write("c/mod.rs", "mod gen;");
    assert_refused(&checkout, &["--out", "c"], "mod.rs is not a generated file");
}

#[test]
fn an_edited_or_copied_file_is_the_users() {
    let checkout = generated_checkout();
    let original = &read_tree(&checkout.path("generated"))["types.rs"];
    let edited = format!("{original}// Mine.\n");
    for (path, text, cause) in [
        ("generated/types.rs", edited.as_str(), "types.rs was edited"),
        ("generated/types.rs", "// Mine.", "types.rs is not a generated file"),
        ("generated/kernels/mine.rs", &edited, "mine.rs was edited"),
        ("generated/kernels/mine.rs", original, "mine.rs was edited or moved"),
    ] {
        checkout.write(path, text);
        assert_refused(&checkout, &[], cause);
        assert_refused(&checkout, &["--check"], "stale");
        fs::remove_file(checkout.path(path)).unwrap();
    }
}

#[test]
fn a_merged_or_half_updated_folder_is_completed() {
    let checkout = generated_checkout();
    let theirs = read_tree(&checkout.path("generated"));
    checkout.write(OP, op("x * 3"));
    checkout.write("generated/.gitattributes", "* -diff");
    assert_eq!(run(&checkout, &[]).0, 0);
    let fresh = read_tree(&checkout.path("generated"));

    let path = "kernels/scalar/demo.rs";
    assert_ne!(theirs[path], fresh[path]);
    checkout.write(&format!("generated/{path}"), &theirs[path]);
    checkout.write("generated/.actkern-codegen-drafts-1/0", "// @gen");
    assert_eq!(run(&checkout, &[]).0, 0);
    assert!(read_tree(&checkout.path("generated")) == fresh);
    assert_eq!(fresh[".gitattributes"], "* -diff");
}

#[test]
fn output_without_checksums_is_replaced_only_where_no_edit_can_be_lost() {
    let checkout = generated_checkout();
    let folder = checkout.path("generated");
    let remove_checksums = || {
        for (path, text) in read_tree(&folder) {
            let lines = text.split_inclusive('\n').filter(|line| !line.starts_with("// checksum"));
            checkout.write(&format!("generated/{path}"), lines.collect::<String>());
        }
    };
    remove_checksums();
    assert_eq!(run(&checkout, &[]).0, 0);
    assert_eq!(run(&checkout, &["--check"]).0, 0);

    remove_checksums();
    checkout.write(OP, op("x * 3"));
    assert_refused(&checkout, &[], "has no checksum");
    // As a build script does.
    checkout.generator().generate().unwrap().write_to(&folder).unwrap();
    assert_eq!(run(&checkout, &["--check"]).0, 0);
}

#[test]
#[cfg(unix)]
fn a_link_in_the_folder_is_the_users() {
    let checkout = generated_checkout();
    checkout.write(OP, op("x * 3"));
    for name in ["generated/kernels/scalar/demo.rs", "generated/kernels"] {
        let (link, moved) = (checkout.path(name), checkout.path("moved"));
        fs::rename(&link, &moved).unwrap();
        std::os::unix::fs::symlink(&moved, &link).unwrap();
        assert_refused(&checkout, &[], "symbolic link");
        fs::remove_file(&link).unwrap();
        fs::rename(&moved, &link).unwrap();
    }
}

#[test]
#[cfg(unix)]
fn the_folder_a_link_to_it_and_permissions_all_stay() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    let checkout = generated_checkout();
    let (folder, link) = (checkout.path("generated"), checkout.path("link"));
    let (file, inode) = (folder.join("kernels/scalar/demo.rs"), folder.metadata().unwrap().ino());
    symlink(&folder, &link).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    for (formula, current, out) in [("x * 3", "generated", "."), ("x * 4", "", "link")] {
        checkout.write(OP, op(formula));
        assert_eq!(run_in(&checkout, current, &["--out", out]).0, 0);
        assert_eq!(run(&checkout, &["--check"]).0, 0);
        assert_eq!(folder.metadata().unwrap().ino(), inode);
        assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o640);
        assert!(link.is_symlink());
    }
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
