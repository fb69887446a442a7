//! Building a folder's kernels into a program, in a crate that is kept between runs.

use std::env;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use actkern_codegen::__private::{Generator, Part, Workbench};
use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use toml_edit::Value;

use super::origin::Origin;
use super::{FACTS_VARIABLE, Facts};
use crate::output;
use crate::sources::Checkout;

/// Named, so that a `build.target` in the user's settings does not move the program or make it foreign.
const TARGET: &str = env!("ACTKERN_TARGET");

const MAIN: &str = r#"#![allow(warnings)]
mod generated {
    include!("../generated/catalog.rs");
}

fn main() -> std::process::ExitCode {
    actkern::main(generated::CATALOG)
}
"#;

/// Takes the `cfg`s that actkern's own build script has chosen.
const BUILD_SCRIPT: &str = r#"fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for (key, cfg) in [("HALF", "half"), ("ASM", "asm"), ("ASM", "global_asm"), ("NO_F16_INTRINSICS", "no_f16_intrinsics")] {
        if std::env::var_os(format!("DEP_ACTKERN_0_1_{key}")).is_some() {
            println!("cargo::rustc-cfg=actkern_{cfg}");
        }
    }
}
"#;

/// A generator of a part of `folder`, for every architecture.
pub fn generator(folder: &Path, part: Part) -> Result<Generator> {
    ensure!(
        folder.is_dir(),
        "there is no folder {}; `--specs` names the one that holds `ops/`",
        folder.display()
    );
    // A checkout's specs go with its own templates.
    let beside =
        Some(folder.join("..")).filter(|up| is_own(folder) && up.join("templates").is_dir());
    let generator = Generator::new(beside.unwrap_or(Origin::find()?.root));
    Ok(Generator {
        specs: Some(folder.to_owned()),
        part: Some(part),
        symbol_prefix: "actkern_folder".to_owned(),
        ..generator
    })
}

fn is_own(folder: &Path) -> bool {
    folder.join("isas/scalar.toml").is_file()
}

/// This command, with a folder's kernels in place of actkern's own.
pub struct Program(TempDir);

impl Program {
    pub fn build(folder: &Path, part: Part, has_every_kernel: bool) -> Result<Self> {
        // These come first, so that an edit during the build makes its results stale.
        let facts = facts(folder, has_every_kernel)?;
        let (arch, sweep) =
            (Some(env::consts::ARCH.to_owned()), has_every_kernel.then(|| "*".to_owned()));
        let generated = Generator { arch, sweep, ..generator(folder, part)? }.generate()?;
        generated
            .warnings
            .iter()
            .for_each(|warning| output::note(format_args!("warning: {warning}")));

        let origin = Origin::find()?;
        let home = &origin.home;
        fs::create_dir_all(home.join("src"))
            .with_context(|| format!("cannot create {}", home.display()))?;
        let lock = File::create(home.join("lock"))?;
        lock.lock().with_context(|| format!("cannot lock {}", home.display()))?;
        generated.write_to(&home.join("generated"))?;
        write_crate(&origin).with_context(|| format!("cannot write to {}", home.display()))?;
        let name = format!("kernels{}", env::consts::EXE_SUFFIX);
        let built = home.join("target").join(TARGET).join("release").join(&name);
        if !built.exists() {
            output::note(format_args!(
                "Building in {}. This takes a minute or two, once.",
                home.display()
            ));
        }
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        // From here Cargo finds the user's own toolchain and registry settings.
        cargo
            .args(["build", "--release", "--quiet", "--manifest-path"])
            .arg(home.join("Cargo.toml"));
        cargo.arg("--target-dir").arg(home.join("target")).args(["--target", TARGET]);
        let outcome = cargo.output().context("cannot run `cargo`")?;
        ensure!(
            outcome.status.success(),
            "the kernels do not build:\n{}",
            String::from_utf8_lossy(&outcome.stderr)
        );

        // A copy lets the next build start while this one runs.
        let own = tempfile::tempdir_in(home)?;
        fs::copy(&built, own.path().join(name))
            .with_context(|| format!("cannot copy {}", built.display()))?;
        fs::write(own.path().join("facts.json"), serde_json::to_vec(&facts)?)?;
        Ok(Self(own))
    }

    pub fn command(&self) -> Command {
        let mut command =
            Command::new(self.0.path().join(format!("kernels{}", env::consts::EXE_SUFFIX)));
        command.env(FACTS_VARIABLE, self.0.path().join("facts.json"));
        command
    }
}

fn facts(folder: &Path, has_every_kernel: bool) -> Result<Facts> {
    let (workbench, checkout) =
        (Workbench::open(&generator(folder, Part::default())?)?, Checkout::read(folder)?);
    let sources =
        |op: &str| (op.to_owned(), (checkout.states_ceiling(op), checkout.fingerprints(op)));
    let lacks_exact = |op: &&str| workbench.problem(op).is_ok_and(|problem| problem.is_none());
    Ok(Facts {
        sources: checkout.ops().map(sources).collect(),
        without_exact: workbench.ops().filter(lacks_exact).map(str::to_owned).collect(),
        is_own: is_own(folder),
        has_every_kernel,
    })
}

fn write_crate(origin: &Origin) -> Result<()> {
    let home = &origin.home;
    let [root, command, harness] = [&origin.root, &origin.command, &origin.harness]
        .map(|folder| Value::from(&*folder.to_string_lossy()));
    let manifest = format!(
        r#"[package]
name = "kernels"
edition = "2024"

[workspace]
exclude = ["actkern", "cli", "harness"]

[dependencies]
actkern = {{ package = "actkern-cli", path = {command}, default-features = false }}
runtime = {{ package = "actkern", path = {root}, default-features = false }}

[patch.crates-io]
actkern.path = {root}
actkern-harness.path = {harness}

# Only the kernels, the references and the judge need speed.
[profile.release]
package."*".opt-level = 0
package.actkern.opt-level = 2
package.actkern-cli.opt-level = 3
package.actkern-harness.opt-level = 3
package.half.opt-level = 3
package.libm.opt-level = 3
"#
    );
    for (name, text) in
        [("Cargo.toml", &*manifest), ("build.rs", BUILD_SCRIPT), ("src/main.rs", MAIN)]
    {
        // Cargo would rebuild after a write of the same text.
        if !fs::read_to_string(home.join(name)).is_ok_and(|old| old == text) {
            fs::write(home.join(name), text)?;
        }
    }
    // The versions that this command was built with are downloaded already.
    let locks = [&origin.command, &origin.root].map(|folder| folder.join("Cargo.lock"));
    if let Some(lock) = locks.iter().find(|lock| lock.exists() && !home.join("Cargo.lock").exists())
    {
        fs::write(home.join("Cargo.lock"), fs::read(lock)?)?;
    }
    Ok(())
}
