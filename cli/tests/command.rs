//! The command as a user runs it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use actkern::{Activation, Elu};
use serde_json::Value;

fn actkern(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_actkern"));
    command.args(args.split(' '));
    command
}

fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

fn json(args: &str) -> Value {
    serde_json::from_str(&stdout(actkern(args).arg("--json"))).unwrap()
}

fn refusal(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert_eq!((status.code(), stdout.len()), (Some(2), 0), "{command:?}");
    String::from_utf8(stderr).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn chosen(kernels: &Value) -> Vec<&Value> {
    items(kernels)
        .iter()
        .filter(|kernel| kernel["chosen"] == true)
        .map(|kernel| &kernel["name"])
        .collect()
}

#[test]
fn list_shows_one_op_and_marks_what_dispatch_runs() {
    let kernels = json("list f32_elu");
    assert!(items(&kernels).iter().all(|kernel| kernel["op"] == "elu"));
    assert!(chosen(&kernels).contains(&&Elu { alpha: 1.0 }.kernel::<f32>().info().name().into()));
    assert_eq!(items(&json("list")).len(), actkern::kernels().count());
}

#[test]
fn the_cap_moves_the_pick_and_a_bad_one_is_an_error() {
    let text = stdout(actkern("list f32_elu").env("ACTKERN_MAX_ISA", "scalar"));
    let marked: Vec<&str> = text.lines().filter(|line| line.contains("chosen")).collect();
    assert!(!marked.is_empty() && marked.iter().all(|line| line.contains("_scalar_")), "{text}");
    let error = refusal(actkern("list").env("ACTKERN_MAX_ISA", "avx3"));
    assert!(error.contains("ACTKERN_MAX_ISA") && error.contains("avx3"), "{error}");
}

#[test]
fn bad_input_names_its_cause() {
    for (args, cause) in [
        ("sweep leakyrelu", "near: leaky_relu"),
        ("list elu nonesuch", "--features sweep"),
        ("ulp gleu", "ACTKERN_SWEEP"),
        ("sweep elu --len 0", "--len"),
        ("sweep elu --svg no/such/folder.svg", "no folder"),
        ("ulp elu --stride 0", "--stride"),
        ("ulp elu --range 1..-1", "ends before it starts"),
        ("ulp elu --range 1", "A..B"),
        ("ulp expm1minus --range 1..2", "no input"),
        ("ulp elu --param beta=1", "it has alpha"),
        ("ulp softplus --param beta=0", "invalid"),
        ("ulp softmax", "no row op"),
        ("ulp f32_identity_to_f16", "mixed types"),
        ("sweep softmax --cols 0", "--cols"),
        ("record Cargo.toml --specs .", "not the output"),
    ] {
        let error = refusal(&mut actkern(args));
        assert!(error.contains(cause), "{args}: {error}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = actkern("list").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn sweep_times_every_runnable_kernel_of_every_type() {
    let report = json("sweep leaky_relu --millis 1 --len 100");
    let mut timed = 0;
    for family in items(&report["families"]) {
        assert_eq!(chosen(&family["kernels"]).len(), 1);
        let plain = family["plain_loop"]["elements_per_second"].as_f64().unwrap();
        let size = match family["name"].as_str().unwrap().split('_').next() {
            Some("f32") => 4.0,
            Some("u8") => 1.0,
            _ => 2.0,
        };
        for kernel in items(&family["kernels"]) {
            let [elements, bytes, speedup] = ["elements_per_second", "bytes_per_second", "speedup"]
                .map(|key| kernel[key].as_f64().unwrap());
            assert_eq!(bytes, elements * 2.0 * size);
            assert!((speedup * plain / elements - 1.0).abs() < 1e-9);
            timed += 1;
        }
    }
    let runnable = actkern::kernels()
        .filter(|kernel| kernel.op() == "leaky_relu" && kernel.isa().is_supported());
    assert_eq!(timed, runnable.count());
}

#[test]
fn list_and_sweep_take_every_form() {
    for (family, form, bytes_per_element) in [
        ("f32_gelu_gated", "gated", 12.0),
        ("f16_prelu", "binary", 6.0),
        ("f32_identity_to_f16", "to_f16", 6.0),
        ("f32_identity_scaled", "scaled", 8.125),
        ("bf16_log_softmax", "rows", 4.0),
        ("f32_softmax_mask", "mask", 12.0),
    ] {
        assert_eq!(json(&format!("list {family}_scalar"))[0]["form"], form);
        let report = json(&format!("sweep {family}_scalar --millis 1 --len 64 --cols 20"));
        let figure = |key: &str| report["families"][0]["kernels"][0][key].as_f64().unwrap();
        let ratio = figure("bytes_per_second") / figure("elements_per_second");
        assert!((ratio - bytes_per_element).abs() < 1e-9, "{family}: {ratio}");
    }
}

#[test]
fn ulp_measures_byte_kernels_in_codes() {
    let sweeps = json("ulp u8");
    let kernels = items(&sweeps).iter().flat_map(|sweep| items(&sweep["kernels"]));
    let runnable = actkern::kernels()
        .filter(|kernel| kernel.name().starts_with("u8_") && kernel.isa().is_supported());
    assert_eq!(kernels.clone().count(), runnable.count());
    for kernel in kernels {
        // Only a clamp has no rounding to do.
        let least = if kernel["name"].as_str().unwrap().contains("clamp") { 0.0 } else { 0.45 };
        assert!((least..=0.501).contains(&kernel["max_ulp"].as_f64().unwrap()), "{kernel}");
    }
    assert!(refusal(&mut actkern("ulp u8 --range 0..1")).contains("`--range`"));
}

#[test]
fn charts_name_their_kernels() {
    let folder = tempfile::tempdir().unwrap();
    for args in [
        "sweep f32_elu_scalar --millis 1",
        "ulp f32_elu_scalar --stride 1000003",
        "ulp f32_elu_scalar --range 1..1",
    ] {
        stdout(actkern(args).args(["--svg", "a chart.svg"]).current_dir(&folder));
        let svg = fs::read_to_string(folder.path().join("a chart.svg")).unwrap();
        assert!(svg.starts_with("<svg") && svg.contains("f32_elu_scalar_"), "{args}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn ulp_agrees_with_a_direct_measurement() {
    let op = Elu { alpha: 1.5 };
    // Every result is between -1 and -0.5.
    let error =
        |x: f32| (f64::from(op.eval(x)) - 1.5 * f64::from(x).exp_m1()).abs() * f64::from(1 << 24);
    let inputs =
        || (0.75_f32.to_bits()..=0.75_f32.to_bits() + 0x8000).map(|bits| -f32::from_bits(bits));
    let name = op.kernel::<f32>().info().name();
    let sweep = &json(&format!("ulp {name} --param alpha=1.5 --range -0x1.81p-1..-0.75"))[0];
    let figure = |key: &str| sweep["kernels"][0][key].as_f64().unwrap();

    assert_eq!(sweep["inputs"], 0x8001);
    let largest = inputs().map(error).fold(0.0, f64::max);
    assert!((figure("max_ulp") - largest).abs() < 1e-6);
    assert!((figure("max_absolute") * f64::from(1 << 24) - largest).abs() < 1e-6);
    assert!((figure("mean_ulp") - inputs().map(error).sum::<f64>() / 32769.0).abs() < 1e-6);
    let worst =
        hexf_parse::parse_hexf32(sweep["kernels"][0]["worst_input"].as_str().unwrap(), false)
            .unwrap();
    assert!((error(worst) - largest).abs() < 1e-6);
}

#[test]
fn ulp_depends_on_neither_the_threads_nor_the_other_kernels() {
    let sweep = |args: &str| json(&format!("ulp --stride 5003 {args}"));
    let (three, together) =
        (sweep("f32_sigmoid --picks --threads 3"), sweep("f32_sigmoid --picks --threads 1"));
    assert_eq!(three, together);
    let mut last = items(&together[0]["kernels"]).last().unwrap().clone();
    last["same_as"] = Value::Null;
    assert_eq!(sweep(last["name"].as_str().unwrap())[0]["kernels"][0], last);
}

#[test]
fn ulp_tells_which_kernels_give_the_same_results() {
    let firsts = |pattern: &str| {
        let sweeps = json(&format!("ulp {pattern} --stride 100003"));
        let kernels = items(&sweeps[0]["kernels"]);
        (kernels.iter().filter(|kernel| kernel["same_as"].is_null()).count(), kernels.len())
    };
    assert!(matches!(firsts("f32_leaky_relu_scalar"), (1, 3..)));
    assert_eq!(firsts("f32_expm1minus_scalar_rr2_p5 f32_expm1minus_scalar_rr2_p6").0, 2);
}

#[test]
fn ulp_sweeps_every_narrow_input_whatever_the_stride() {
    for sweep in items(&json("ulp f16_tanh_scalar bf16_tanh_scalar --stride 1000")) {
        assert_eq!(sweep["inputs"], 65536);
    }
}

const PAGE: &str = "Before.\n<!-- bounds -->\n| stale | 1 |\n<!-- end -->\nAfter.\n";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A copy of the specs, with a page and the results for `f16_elu` after `edit`.
fn folder_with_results(edit: impl Fn(&mut Value)) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for kind in ["ops", "math", "isas", "bytes"] {
        fs::create_dir(folder.path().join(kind)).unwrap();
        for file in root().join("kernel-specs").join(kind).read_dir().unwrap().flatten() {
            fs::copy(file.path(), folder.path().join(kind).join(file.file_name())).unwrap();
        }
    }
    fs::write(folder.path().join("page.md"), PAGE).unwrap();
    let mut results = json("ulp f16_elu --picks");
    let kernels = results[0]["kernels"].as_array_mut().unwrap();
    kernels.retain(|kernel| kernel["tier"] == "accurate");
    kernels.iter_mut().for_each(edit);
    fs::write(folder.path().join("results.json"), results.to_string()).unwrap();
    folder
}

#[test]
fn record_changes_only_what_was_measured() {
    let folder = folder_with_results(|kernel| kernel["max_ulp"] = 0.981.into());
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let spec = read("ops/elu.toml");
    stdout(actkern("record results.json --table page.md --specs .").current_dir(&folder));

    let page = read("page.md");
    assert!(
        page.starts_with("Before.\n") && page.ends_with("\nAfter.\n") && !page.contains("stale")
    );
    assert!(page.contains("| elu | 0.95 | 1.01 | 5.87 | 0.99 | 3.04 | 1.5 | 0.79 |"), "{page}");
    assert!(page.contains("| gelu | 7.12 | 8.14 | 1e-6 absolute | 0.55 |"), "{page}");
    let new_spec = read("ops/elu.toml");
    let changed: Vec<&str> = new_spec.lines().filter(|line| !spec.contains(line)).collect();
    assert!(
        !changed.is_empty()
            && changed.iter().all(|line| line.contains("f16") && line.contains("= 0.99"))
    );
}

#[test]
fn the_accuracy_page_has_the_specs_bounds() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("accuracy.md");
    fs::copy(root().join("docs/accuracy.md"), &page).unwrap();
    let said = stdout(actkern("record --specs kernel-specs --table").arg(page).current_dir(root()));
    assert!(
        said.contains("needs no change"),
        "run `actkern record --specs kernel-specs --table docs/accuracy.md`"
    );
}

#[test]
fn an_excused_error_is_not_shown_as_none() {
    let folder = tempfile::tempdir().unwrap();
    assert!(stdout(&mut actkern("list f32_gelu_fast_scalar")).contains("  1.0e-6 abs  "));
    let mut ulp = actkern("ulp f32_gelu_fast_scalar --picks --stride 100003 --svg a.svg");
    let text = stdout(ulp.current_dir(&folder));
    let row = text.lines().find(|line| line.starts_with("f32_gelu_fast")).unwrap();
    let cells = Vec::from_iter(row.split_whitespace());
    assert_eq!(cells[1..5], ["-", "1.0e-6", "abs", "-"]);
    assert!((1e-7..=1e-6).contains(&cells[6].parse::<f64>().unwrap()), "{row}");
    let svg = fs::read_to_string(folder.path().join("a.svg")).unwrap();
    assert!(svg.contains("absolute error") && !svg.contains("ULP"));
}

#[test]
fn record_refuses_an_error_above_the_ceiling() {
    let folder = folder_with_results(|kernel| kernel["max_ulp"] = 1.0.into());
    let error = record_refusal(&folder, "--table page.md --specs .");
    assert!(error.contains("above its ceiling"), "{error}");
}

#[test]
fn record_refuses_results_at_another_second_input() {
    let folder = folder_with_results(|_| ());
    let measure = |options: &str| {
        let results = json(&format!("ulp f16_prelu --picks{options}"));
        fs::write(folder.path().join("results.json"), results.to_string()).unwrap();
    };
    measure(" --second 1");
    assert!(record_refusal(&folder, "--specs .").contains("without `--second`"));
    measure("");
    stdout(actkern("record results.json --specs .").current_dir(&folder));
}

/// Runs `record` with these options, which must write nothing, and gives its error.
fn record_refusal(folder: &tempfile::TempDir, options: &str) -> String {
    let read =
        || ["page.md", "ops/elu.toml"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let before = read();
    let error = refusal(actkern(&format!("record results.json {options}")).current_dir(folder));
    assert_eq!(read(), before);
    error
}

fn edit(path: &Path, change: impl FnOnce(String) -> String) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}

fn edit_results(folder: &tempfile::TempDir, change: impl FnOnce(&mut Value)) {
    edit(&folder.path().join("results.json"), |text| {
        let mut results: Value = serde_json::from_str(&text).unwrap();
        change(&mut results[0]);
        results.to_string()
    });
}

#[test]
fn record_refuses_results_from_before_the_spec_changed() {
    let folder = folder_with_results(|kernel| kernel["max_ulp"] = 0.981.into());
    let spec = folder.path().join("ops/elu.toml");
    // Neither a comment nor what `record` writes is a change.
    for _ in 0..2 {
        edit(&spec, |text| format!("# A note.\n{text}"));
        stdout(actkern("record results.json --specs .").current_dir(&folder));
    }
    edit(&spec, |text| text.replace("alpha * ", "alpha * 1.001 * "));
    let error = record_refusal(&folder, "--table page.md --specs .");
    assert!(error.contains("stale") && error.contains("ops/elu.toml changed"), "{error}");
}

#[test]
fn record_refuses_results_of_another_build() {
    let folder = folder_with_results(|_| ());
    edit_results(&folder, |sweep| {
        assert!(sweep["sources"]["math/expm1.toml"].take().is_string());
        sweep["sources"]["math/expm1.toml"] = "0".into();
    });
    assert!(record_refusal(&folder, "--specs .").contains("math/expm1.toml changed"));
    edit_results(&folder, |sweep| _ = sweep.as_object_mut().unwrap().remove("sources"));
    assert!(record_refusal(&folder, "--specs .").contains("run `actkern ulp elu` again"));
}

#[test]
fn record_gives_a_variant_that_is_worse_its_own_key() {
    let folder = folder_with_results(|_| ());
    let mut results = json("ulp f32_expm1minus_scalar_rr2_lut8_p4 --stride 1000003");
    results[0]["stride"] = 1.into();
    fs::write(folder.path().join("results.json"), results.to_string()).unwrap();
    edit_results(&folder, |sweep| sweep["kernels"][0]["max_ulp"] = 1.455.into());
    let spec = folder.path().join("ops/expm1minus.toml");
    edit(&spec, |text| text.replace("f32_rr2_lut8_p4 ", "# "));
    let before = fs::read_to_string(&spec).unwrap();
    stdout(actkern("record results.json --specs .").current_dir(&folder));
    let after = fs::read_to_string(&spec).unwrap();
    let new = after.lines().filter(|line| line.starts_with("f32") && !before.contains(line));
    assert_eq!(
        Vec::from_iter(new.flat_map(str::split_whitespace)),
        ["f32_rr2_lut8_p4", "=", "1.46"]
    );
}

#[test]
#[cfg(debug_assertions)]
fn a_debug_build_records_no_timing() {
    let folder = tempfile::tempdir().unwrap();
    let error = refusal(actkern("tune --file tuned.toml").current_dir(&folder));
    assert!(error.contains("debug build") && error.contains("--release"), "{error}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
#[cfg(not(feature = "sweep"))]
fn tune_asks_for_the_sweep_build() {
    assert!(refusal(&mut actkern("tune --dry-run")).contains("lacks the candidates"));
}

#[test]
#[cfg(feature = "sweep")]
fn tune_finds_one_eligible_pick_for_each_family() {
    let pattern =
        option_env!("ACTKERN_SWEEP").filter(|globs| !globs.is_empty()).unwrap_or("f32_elu");
    let table = stdout(actkern("tune --millis 0 --dry-run").args(pattern.split(',')));
    let mut families = std::collections::HashSet::new();
    for name in table.lines().skip(3).filter_map(|line| line.split(' ').next()) {
        let kernel = actkern::kernels().find(|kernel| kernel.name() == name).unwrap();
        assert!(kernel.facts().eligible);
        assert!(families.insert((
            kernel.op(),
            kernel.dtype(),
            kernel.signature().form,
            kernel.tier()
        )));
    }
    assert!(!families.is_empty());
}

#[test]
fn estimates_keep_comments_and_measured_picks() {
    let folder = tempfile::tempdir().unwrap();
    let (file, costs) = (folder.path().join("tuned.toml"), folder.path().join("costs.json"));
    let text = "format = 1\n\n# Timed.\n[[tuned]]\nisa = 'sve'\ncpu = 'real'\nmethod = 'measured'\n\
                picks = { f32_elu_sve_x1v = 1.0 }\n\n\
                [[tuned]]\nisa = 'sve'\ncpu = 'model'\nmethod = 'estimated'\n\n\
                [tuned.picks]\n# Above.\nf32_relu_sve_x1v = 2.0 # After.\n";
    fs::write(&file, text).unwrap();
    fs::write(&costs, r#"{"f32_elu_sve_x2v": 0.5, "f32_relu_sve_x2v": 0.25}"#).unwrap();
    let mut command =
        actkern("save-estimates --file tuned.toml --isa sve --arch aarch64 --cpu model");
    stdout(command.current_dir(&folder).stdin(fs::File::open(costs).unwrap()));
    assert_eq!(fs::read_to_string(file).unwrap(), text.replace("x1v = 2.0", "x2v = 0.25"));
}
