//! No spec is passed over for a slip in its name or place.

use crate::checkout::{Checkout, OP, assert_has, op};

const TUNED: &str = "format = 1\n[[tuned]]\nisa = 'avx'\ncpu = ''\nmethod = 'measured'\npicks = {}";

fn users_op() -> String {
    op("x") + "reference = 'crate::exact'"
}

fn with(path: &str, text: &str) -> Checkout {
    Checkout::with(&[
        (OP, &op("x")),
        ("user/ops/mine.toml", &users_op()),
        (&format!("user/{path}"), text),
    ])
}

#[track_caller]
fn assert_unread(path: &str, text: &str, remedy: &str) {
    let error = with(path, text).error();
    assert_has(&error, "would not be read");
    assert_has(&error, path.rsplit('/').next_back().unwrap());
    assert_has(&error, remedy);
}

#[test]
fn near_misses_of_tuned_toml_are_refused() {
    let names = "Tuned.toml,TUNED.TOML,tuned.toml.txt,tuned.toml.toml,tune.toml,tuning.toml,tuned.tml,\
                 tuned.yaml,tuned .toml,tuned (1).toml,tnued.toml";
    for name in names.split(',') {
        assert_unread(name, "format = 1", "rename it to `tuned.toml`");
    }
    for name in ["tuned", "picks.toml"] {
        assert_unread(name, TUNED, "rename it to `tuned.toml`");
    }
    let own = Checkout::with(&[(OP, &op("x")), ("kernel-specs/Tuned.toml", TUNED)]);
    assert_has(&own.error(), "rename it to `tuned.toml`");
}

#[test]
fn near_misses_of_a_specs_name_or_place_are_refused() {
    for ending in [".tml", ".toml.txt", ".tmol", ".txt", ",toml", ""] {
        assert_unread(&format!("ops/other{ending}"), &users_op(), "rename it to `other.toml`");
    }
    assert_unread("math/shared.tom", "broken", "rename it to `shared.toml`");
    assert_unread("other.toml", &users_op(), "`ops/NAME.toml`");
    assert_unread("math.toml", "constants.C = 1", "`math/NAME.toml`");
    assert_unread("ops/new/deeper/other.toml", &users_op(), "move it to");
    assert_unread("op/other.toml", &users_op(), "belong in `ops`");
    assert_unread("maths/shared.toml", "constants.C = 1", "belong in `math`");
    assert_unread("passes/total.toml", &users_op(), "one formula in `ops`");
    let only = Checkout::with(&[("user/Ops/mine.toml", &users_op())]);
    assert_has(&only.error(), "belong in `ops`");
}

#[test]
fn what_may_be_put_aside_gets_a_warning() {
    for path in ["drafts/other.toml", "ops/mine.toml.txt", "isas/new.toml"] {
        let warnings = with(path, &users_op()).warnings();
        assert!(
            matches!(&warnings[..], [only] if only.contains("not read")),
            "{path}: {warnings:?}"
        );
    }
    assert_has(&with("ops/other.yaml", "formula: x").warnings().concat(), "a `.toml` file");
    let copy = with("tuned (1).toml", TUNED);
    copy.write("user/tuned.toml", TUNED);
    assert_has(&copy.warnings().concat(), "only `tuned.toml` is");

    let shouted = with("ops/other.TOML", &users_op());
    assert!(shouted.files().contains_key("kernels/scalar/other.rs"));
    assert_has(&shouted.warnings().concat(), "`other.toml`");
}

#[test]
fn litter_and_other_files_are_harmless() {
    let checkout = with("Cargo.toml", "[package]\nname = 'a'");
    let before = checkout.files();
    let copies = ".DS_Store ops/.mine.toml.swp ops/mine.toml~ ops/#mine.toml# ops/mine.toml.bak \
                  ops/other.toml.off ops/.drafts/a.toml tuned.toml.orig";
    copies.split(' ').for_each(|path| checkout.write(&format!("user/{path}"), users_op()));
    for path in
        ["README.md", "ops/README.md", "ops/notes.txt", "ops/Thumbs.db", "tune.py", "opt/a.toml"]
    {
        checkout.write(&format!("user/{path}"), "a = 1");
    }
    assert!(checkout.files() == before);
    assert_eq!(checkout.warnings(), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_no_absent_file() {
    for name in ["tuned.toml", "math"] {
        let checkout = with("README.md", "");
        std::os::unix::fs::symlink("gone", checkout.path(&format!("user/{name}"))).unwrap();
        assert_has(&checkout.error(), name);
    }
}
