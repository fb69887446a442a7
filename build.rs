//! Finds or generates the kernels' source, and assembles those in assembly.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<()> {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or("Cargo did not run this")?);
    // For `actkern_codegen::build` in a dependent's build script.
    println!("cargo::metadata=root={}", root.display());
    // Cargo keeps this script's output, with its absolute paths, when a project's folder is moved
    // or copied. Watching absolute paths makes it run the script again there.
    for folder in ["kernel-specs", "templates"] {
        println!("cargo::rerun-if-changed={}", root.join(folder).display());
    }

    let generated = generated_folder(&root)?;
    println!("cargo::rustc-env=ACTKERN_GENERATED={}", generated.display());

    println!("cargo::rustc-check-cfg=cfg(actkern_half, actkern_asm, actkern_stream)");
    if cfg!(feature = "half") {
        enable("half");
    }
    let has_sse2 = target("FEATURE").split(',').any(|feature| feature == "sse2");
    if target("ARCH") == "x86_64" && has_sse2 && allows_assembly() {
        // The intrinsics for streaming stores are inline assembly.
        println!("cargo::rustc-cfg=actkern_stream");
    }
    #[cfg(feature = "asm")]
    assembly::build(&generated)?;
    Ok(())
}

/// The value of the `cfg` named `target_KEY`.
fn target(key: &str) -> String {
    env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default()
}

/// Miri cannot run it. In an SGX enclave it would lack the compiler's hardening of loads.
fn allows_assembly() -> bool {
    env::var_os("CARGO_CFG_MIRI").is_none() && target("ENV") != "sgx"
}

/// Turns on a part of the generated code, here and in dependents with specs of their own.
fn enable(part: &str) {
    println!("cargo::rustc-cfg=actkern_{part}");
    println!("cargo::metadata={part}=1");
}

#[cfg(not(feature = "codegen"))]
fn generated_folder(root: &Path) -> Result<PathBuf> {
    println!("cargo::rerun-if-changed=generated");
    Ok(root.join("generated"))
}

#[cfg(feature = "codegen")]
fn generated_folder(root: &Path) -> Result<PathBuf> {
    let mut generator = actkern_codegen::__private::Generator::new(root);
    generator.arch = Some(env::var("CARGO_CFG_TARGET_ARCH")?);
    if cfg!(feature = "sweep") {
        println!("cargo::metadata=sweep=1");
        println!("cargo::rerun-if-env-changed=ACTKERN_SWEEP");
        let patterns = env::var("ACTKERN_SWEEP").ok().filter(|patterns| !patterns.is_empty());
        generator.sweep = Some(patterns.unwrap_or_else(|| "*".to_owned()));
    }
    let folder =
        PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo did not run this")?).join("generated");
    let output = generator.generate()?;
    output.warnings.iter().for_each(|warning| println!("cargo::warning={warning}"));
    output.write_to(&folder)?;
    Ok(folder)
}

#[cfg(feature = "asm")]
mod assembly {
    use super::{Path, Result, allows_assembly, enable, env, target};

    pub fn build(generated: &Path) -> Result<()> {
        println!("cargo::rerun-if-env-changed=ACTKERN_REQUIRE_ASM");
        let folder = generated.join("asm").join(target("ARCH"));
        if !folder.is_dir() || !allows_assembly() || !applies() {
            return Ok(());
        }
        let mut files =
            folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.sort();

        let is_required = env::var_os("ACTKERN_REQUIRE_ASM")
            .is_some_and(|value| !value.is_empty() && value != "0");
        match cc::Build::new().files(files).cargo_warnings(is_required).try_compile("actkern_asm") {
            Ok(()) => enable("asm"),
            Err(error) if is_required => {
                return Err(format!(
                    "error: ACTKERN_REQUIRE_ASM is set, and assembly failed: {error}"
                )
                .into());
            }
            Err(error) => {
                let cause = error.to_string().replace('\n', " ");
                println!(
                    "cargo::warning=building without the assembly kernels, which need a C compiler: {cause}"
                );
            }
        }
        Ok(())
    }

    /// Whether the target takes the GNU dialect and the calling conventions that the templates assume.
    fn applies() -> bool {
        let is_linux = ["linux", "android"].contains(&target("OS").as_str());
        let is_hosted = !["none", "uefi"].contains(&target("OS").as_str());
        target("ENV") != "msvc"
            && target("ENDIAN") == "little"
            && match target("ARCH").as_str() {
                // Only Linux says whether these have their vector units.
                "arm" | "riscv64" => is_linux,
                _ => is_hosted && target("POINTER_WIDTH") == "64",
            }
    }
}
