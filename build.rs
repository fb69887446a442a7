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
    let sources: &[&str] =
        if cfg!(feature = "codegen") { &["kernel-specs", "templates"] } else { &["generated"] };
    for folder in sources {
        println!("cargo::rerun-if-changed={}", root.join(folder).display());
    }

    let generated = generated_folder(&root)?;
    println!("cargo::rustc-env=ACTKERN_GENERATED={}", generated.display());

    println!("cargo::rustc-check-cfg=cfg(actkern_half, actkern_asm, actkern_global_asm)");
    println!("cargo::rustc-check-cfg=cfg(actkern_on_use, actkern_unoptimised, actkern_stream)");
    if cfg!(feature = "half") {
        enable("half");
    }
    println!("cargo::rustc-check-cfg=cfg(actkern_no_f16_intrinsics)");
    if version_check::is_min_version("1.94.0") == Some(false) {
        enable("no_f16_intrinsics");
    }
    // A debug build compiles the kernels here, once, and at this package's own `opt-level`.
    let is_on_use =
        env::var("PROFILE")? == "release" && !cfg!(any(feature = "precompile", feature = "sweep"));
    if is_on_use {
        enable("on_use");
    }
    // A call's checks cost least when they are inlined whole, but that is slow to compile.
    println!("cargo::rustc-check-cfg=cfg(actkern_inline)");
    if is_on_use && env::var("OPT_LEVEL")? != "0" || env::var("OPT_LEVEL")? == "3" {
        println!("cargo::rustc-cfg=actkern_inline");
    }
    if env::var("OPT_LEVEL")? == "0" {
        println!("cargo::rustc-cfg=actkern_unoptimised");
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

/// Sets a `cfg` of the generated code, here and in dependents with specs of their own.
fn enable(part: &str) {
    println!("cargo::rustc-cfg=actkern_{part}");
    println!("cargo::metadata={part}=1");
}

#[cfg(not(feature = "codegen"))]
fn generated_folder(root: &Path) -> Result<PathBuf> {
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
    use std::fs;

    use super::{Path, PathBuf, Result, allows_assembly, enable, env, target};

    pub fn build(generated: &Path) -> Result<()> {
        let (list, folder) = (
            fs::read_to_string(generated.join("asm/files.txt"))?,
            format!("asm/{}/", target("ARCH")),
        );
        let files: Vec<&str> = list.lines().filter(|file| file.starts_with(&folder)).collect();
        if files.is_empty() || !allows_assembly() || !applies() {
            return Ok(());
        }
        enable("asm");

        let (format, closing) = object_format();
        let mut text = fs::read_to_string(generated.join(format!("asm/{format}.S")))?;
        for file in files {
            text += &fs::read_to_string(generated.join(file))?;
        }
        let source = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo did not run this")?)
            .join("kernels.S");
        fs::write(&source, text + &closing)?;
        // rustc's own assembler takes the same files, wherever there is no C compiler or it is too old.
        if target("ENV") == "msvc"
            || cc::Build::new()
                .file(source)
                .cargo_warnings(false)
                .try_compile("actkern_asm")
                .is_err()
        {
            println!("cargo::rustc-cfg=actkern_global_asm");
        }
        Ok(())
    }

    /// Its name, and the directives that describe an object file with nothing else in it.
    fn object_format() -> (&'static str, String) {
        // One object without this note would turn CET or BTI off for the whole program.
        let protection = |kind| {
            format!(
                ".section .note.gnu.property, \"a\", %note\n.p2align 3\n.long 4, 16, 5\n.asciz \"GNU\"\n.long {kind}, 4, 3, 0\n"
            )
        };
        let stack = ".section .note.GNU-stack, \"\", %progbits\n".to_owned();
        match (target("VENDOR").as_str(), target("OS").as_str(), target("ARCH").as_str()) {
            ("apple", ..) => ("macho", ".subsections_via_symbols\n".to_owned()),
            (_, "windows" | "cygwin", _) => ("coff", String::new()),
            (.., "x86_64") => ("elf", stack + &protection("0xc0000002")),
            (.., "aarch64") => ("elf", stack + &protection("0xc0000000")),
            _ => ("elf", stack),
        }
    }

    /// Whether the target has the calling conventions that the templates assume.
    fn applies() -> bool {
        let is_linux = ["linux", "android"].contains(&target("OS").as_str());
        let is_hosted = !["none", "uefi"].contains(&target("OS").as_str());
        target("ENDIAN") == "little"
            && match target("ARCH").as_str() {
                // Only Linux says whether these have their vector units.
                "arm" | "riscv64" => is_linux,
                _ => is_hosted && target("POINTER_WIDTH") == "64",
            }
    }
}
