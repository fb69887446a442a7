//! Building a folder's kernels into a program, in a crate that is kept between runs.

use std::env;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use actkern_codegen::__private::{Generator, Part, Workbench};
use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use toml_edit::Value;

use super::{FACTS_VARIABLE, Facts};
use crate::output;
use crate::sources::Checkout;

/// Where the sources of actkern and of this command were when it was built.
const ROOT: &str = env!("ACTKERN_ROOT");
const COMMAND_FOLDER: &str = env!("CARGO_MANIFEST_DIR");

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
    ensure!(
        Path::new(ROOT).join("templates").is_dir()
            && Path::new(COMMAND_FOLDER).join("src").is_dir(),
        "the sources that this command was built from are gone from {ROOT}; install it again"
    );
    // A checkout's specs go with its own templates.
    let beside =
        Some(folder.join("..")).filter(|up| is_own(folder) && up.join("templates").is_dir());
    let generator = Generator::new(beside.unwrap_or(ROOT.into()));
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

        let home = home()?;
        let lock = File::create(home.join("lock"))?;
        lock.lock().with_context(|| format!("cannot lock {}", home.display()))?;
        generated.write_to(&home.join("generated"))?;
        write_crate(&home).with_context(|| format!("cannot write to {}", home.display()))?;
        let name = format!("kernels{}", env::consts::EXE_SUFFIX);
        let built = home.join("target/release").join(&name);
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
        cargo.arg("--target-dir").arg(home.join("target")).env_remove("CARGO_BUILD_TARGET");
        let outcome = cargo.output().context("cannot run `cargo`")?;
        ensure!(
            outcome.status.success(),
            "the kernels do not build:\n{}",
            String::from_utf8_lossy(&outcome.stderr)
        );

        // A copy lets the next build start while this one runs.
        let own = tempfile::tempdir_in(&home)?;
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

/// The crate's folder. Each installation of the command has its own.
fn home() -> Result<PathBuf> {
    let cache = env::var_os("ACTKERN_CACHE")
        .map(PathBuf::from)
        .or(dirs::cache_dir().map(|cache| cache.join("actkern")));
    let mut hasher = DefaultHasher::new();
    (ROOT, COMMAND_FOLDER).hash(&mut hasher);
    let home = cache
        .context("there is no cache folder; set ACTKERN_CACHE")?
        .join(format!("{:016x}", hasher.finish()));
    fs::create_dir_all(home.join("src"))
        .with_context(|| format!("cannot create {}", home.display()))?;
    Ok(std::path::absolute(home)?)
}

fn write_crate(home: &Path) -> Result<()> {
    let [root, command, harness] = [ROOT, COMMAND_FOLDER, actkern_harness::FOLDER].map(Value::from);
    let manifest = format!(
        r#"[package]
name = "kernels"
edition = "2024"

[workspace]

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
    let locks = [COMMAND_FOLDER, ROOT].map(|folder| Path::new(folder).join("Cargo.lock"));
    if let Some(lock) = locks.iter().find(|lock| lock.exists() && !home.join("Cargo.lock").exists())
    {
        fs::write(home.join("Cargo.lock"), fs::read(lock)?)?;
    }
    Ok(())
}
