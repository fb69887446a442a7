//! Whole runs on given timings, which a debug build may save.

use std::fs;
use std::path::Path;

use super::*;

const FILE: &str = "format = 1\n\n[[tuned]]\nisa = 'scalar'\ncpu = 'other'\nmethod = 'measured'\n\
                    picks = { f32_relu_scalar_x4 = 1.0, f32_leaky_relu_scalar_x2 = 1.0 }\n";
const RIVAL: &str = "f32_leaky_relu_scalar_x4";

/// Tunes where `RIVAL` costs `cost` and all others 1, and gives the file.
fn tune_with(file: &Path, cost: f64, meanwhile: impl FnOnce()) -> Result<String> {
    let patterns = vec!["f32_leaky_relu_scalar".to_owned()];
    let args = Args {
        patterns,
        folder: Default::default(),
        file: Some(file.to_owned()),
        millis: 0,
        dry_run: false,
        swept: None,
    };
    let timed = |kernel: &Kernel| Candidate {
        rounds: vec![if kernel.name() == RIVAL { cost } else { 1.0 }],
        ..untimed(kernel)
    };
    tune(&args, &Cpu { name: "this".to_owned(), mhz: None }, |contests| {
        meanwhile();
        Ok(contests.iter().map(|contest| contest.kernels.iter().map(timed).collect()).collect())
    })?;
    Ok(fs::read_to_string(file)?)
}

fn folder_with_file() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tuned.toml");
    fs::write(&file, FILE).unwrap();
    (folder, file)
}

#[test]
fn the_file_changes_only_for_a_clear_winner() {
    let (_folder, file) = folder_with_file();
    assert_eq!(tune_with(&file, 0.97, || ()).unwrap(), FILE);
    let tuned = tune_with(&file, 0.5, || ()).unwrap();
    assert!(tuned.contains("picks = { f32_relu_scalar_x4 = 1.0 }\n"), "{tuned}");
    assert!(tuned.ends_with(&format!("[tuned.picks]\n{RIVAL} = 0.5\n")), "{tuned}");
    assert_eq!(tune_with(&file, 1.03, || ()).unwrap(), tuned);
}

#[test]
fn picks_of_families_that_are_gone_are_dropped() {
    let (_folder, file) = folder_with_file();
    let head = "\n[[tuned]]\nisa = 'sve'\ncpu = 'model'\nmethod = 'estimated'\n\n[tuned.picks]\n";
    let gone = "f32_softmax_sum_sve_rr1_p5_asm_x2v = 0.3\n";
    let kept = "f32_relu_sve_asm_x4v = 0.1\nf16_softmax_rows_sve_asm_x1v = 0.2 # Mine.\n";
    fs::write(&file, format!("{FILE}{head}{gone}{kept}{head}{gone}")).unwrap();
    assert_eq!(tune_with(&file, 1.0, || ()).unwrap(), format!("{FILE}{head}{kept}"));
}

#[test]
fn a_missing_unroll_is_dropped_only_by_a_build_with_every_kernel() {
    let (_folder, file) = folder_with_file();
    for has_every_kernel in [false, true] {
        let text = FILE.replace("f32_relu_scalar_x4", "f32_relu_scalar_x999");
        let mut tuned = Tuned::parse(&text).unwrap();
        obsolete::drop_picks(&mut tuned, &file, has_every_kernel).unwrap();
        assert_eq!(tuned.names().count(), if has_every_kernel { 1 } else { 2 });
    }
}

#[test]
fn edits_made_meanwhile_stay() {
    let (_folder, file) = folder_with_file();
    let edited = format!("# Mine.\n{FILE}").replace("f32_relu_scalar_x4", "f32_relu_scalar_x1");
    let tuned = tune_with(&file, 0.5, || fs::write(&file, &edited).unwrap()).unwrap();
    assert!(["# Mine.", "f32_relu_scalar_x1", RIVAL].iter().all(|part| tuned.contains(part)));

    fs::write(&file, FILE).unwrap();
    let edited = FILE.replace("_x2", "_x1");
    assert_eq!(tune_with(&file, 0.5, || fs::write(&file, &edited).unwrap()).unwrap(), edited);
}

#[test]
fn a_file_for_other_specs_is_refused_before_any_timing() {
    let (folder, file) = folder_with_file();
    let refusal = || format!("{:#}", tune_with(&file, 0.5, || panic!("timed")).unwrap_err());
    fs::create_dir(folder.path().join("ops")).unwrap();
    fs::write(folder.path().join("ops/leaky_relu.toml"), "formula = 'x'").unwrap();
    assert!(refusal().contains("another crate's specs"));
    fs::create_dir(folder.path().join("isas")).unwrap();
    assert!(refusal().contains("ops/leaky_relu.toml beside it"));
    fs::write(&file, FILE.replace("f32_", "f32_my_")).unwrap();
    assert!(refusal().contains("its picks are another crate's"));
}

#[test]
fn every_candidate_is_timed_in_every_round() {
    let patterns = ["f32_leaky_relu_scalar".to_owned()];
    let entries = Entries::new(&patterns, None, &Tuned::parse("").unwrap(), "this").unwrap();
    let timed = time(&entries.contests, Duration::ZERO).unwrap();
    assert!(timed[0].len() >= 3);
    for candidate in &timed[0] {
        assert!(candidate.rounds.len() == ROUNDS as usize && candidate.cost() > 0.0);
    }
}
