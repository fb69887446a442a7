//! `actkern fit`, up to where it would compile. scripts/test-first-op goes on from there.

use std::fs;
use std::path::Path;
use std::process::Command;

/// The exit code, and all that it printed.
fn fit(folder: &Path, args: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_actkern"));
    let output = command.arg("fit").arg("--specs").arg(folder).args(args).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap(),
    )
}

/// Fits an op with these keys, whose file must stay as it was.
fn fit_unchanged(keys: &str, args: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let (path, spec) = (folder.path().join("ops/demo.toml"), format!("doc = 'A demo.'\n{keys}\n"));
    fs::create_dir(path.parent().unwrap()).unwrap();
    fs::write(&path, &spec).unwrap();
    let outcome = fit(folder.path(), args);
    assert_eq!(fs::read_to_string(path).unwrap(), spec);
    outcome
}

#[test]
fn what_cannot_be_fitted_gets_its_cause() {
    for (keys, cause) in [
        (
            "exact = 'x / (1 + e^-x)'\nbudget = { ulp = 0.1, input_ulp = 0 }",
            "no formula meets the budget of 0.1 ULP",
        ),
        ("exact = '1 / (x - 3)^2'", "a pole at x = 3"),
        ("exact = '1 / (x^2 - 2 * x + 1)'", "a pole at x = 1"),
        ("exact = '1 / (1 + e^-x)'\ntables.DEMO_EXP.values = [1]", "`DEMO_EXP` would be lost"),
        ("exact = '1 / (x^2 - 0.2 * x + 0.01)'", "a pole at x = 0.1"),
        ("exact = 'tan(x)'", "a pole at x = "),
        ("exact = 'sqrt(x^2 - 1)'", "undefined between x = -1 and 1"),
        ("exact = 'sqrt(-1 - x^2)'", "undefined for every x"),
        ("exact = 'x * (1 + '", "expected a value"),
        ("exact = 'x'\nformula = 'x'\nmax_ulp.f32 = 0", "by hand, and would be lost"),
        ("reference = 'crate::f'\nformula = 'x'\nmax_ulp.f32 = 0", "it has no `exact`"),
    ] {
        let (code, printed) = fit_unchanged(keys, &["demo"]);
        assert!(code == 2 && printed.contains(cause), "{keys}: {printed}");
    }
}

#[test]
fn each_method_serves_where_it_must() {
    for (keys, method) in [
        ("exact = '0.5 * x * (1 + erf(x / sqrt(2)))'", "poly(DEMO_Q, w)"),
        ("exact = 'ln(1 + e^x)'", "f(x) - f(-x) is 1.0 x"),
        ("exact = 'x > 0 ? x : e^x - 1'", "s - 1.0"),
        ("exact = 'sin(x) / x'", "patch = "),
        ("exact = 'ln(x - 1)'", "domain = [\"1.0\", \"inf\"]"),
        ("exact = 'sqrt(x)'\nrules = { monotonic = true }", "\"inf\"] # From `actkern fit`."),
        ("exact = 'x / sqrt(1 + a * x^2)'\nparams.a = 1", "could overflow on the way"),
        ("exact = 'x / (1 + e^-x) * up'\nsecond = 'up'", "At a clamp"),
    ] {
        let (code, printed) = fit_unchanged(keys, &["--dry-run"]);
        assert!(code == 0 && printed.contains(method), "{keys}: {printed}");
    }
}

#[test]
fn the_built_in_tables_are_as_good_as_their_refits() {
    let (code, printed) = fit(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("../kernel-specs"),
        &["--tables", "--dry-run"],
    );
    assert!(code == 0 && printed.lines().count() > 80, "{printed}");
    for row in printed.lines().skip(1) {
        let [standing, refitted] =
            [1, 2].map(|at| row.split_whitespace().nth(at).unwrap().parse::<f64>().unwrap());
        assert!(refitted <= 1.5 * standing, "{row}");
    }
}

#[test]
fn a_poor_table_is_replaced_and_its_comments_stay() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("math/line.toml");
    let record = "# A line.\n[tables.T]\nfit = { function = '2 + x / 2', interval = ['0', '1'], degree = 1 }\n";
    fs::create_dir(path.parent().unwrap()).unwrap();
    fs::write(&path, format!("{record}values = [0] # Lowest first.\n")).unwrap();
    assert_eq!(
        [&["--tables", "--dry-run"][..], &["--tables"]].map(|args| fit(folder.path(), args).0),
        [1, 0]
    );
    let values = "values = [\"0x1p+1\", \"0x1p-1\"] # Lowest first.\n";
    assert_eq!(fs::read_to_string(path).unwrap(), format!("{record}{values}"));
}
