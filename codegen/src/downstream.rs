//! The build script of a crate with specs of its own.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::generator::{Generator, symbol_prefix};

/// How Cargo names the metadata of actkern's build script, after its `links` key.
const METADATA: &str = "DEP_ACTKERN_0_1";

/// Expands the specs in the folder `specs` for `actkern::include_ops!`. Call it from `build.rs`.
///
/// The folder holds `ops/NAME.toml` for each op, and may hold `math/*.toml` and `tuned.toml`.
/// Formulas may call actkern's ops and public blocks. The crate must depend on `actkern`, whose
/// features `half`, `asm` and `sweep` it follows. A likely slip, such as an unused binding, becomes
/// a Cargo warning.
///
/// # Errors
///
/// If a spec is faulty, or the output cannot be written.
pub fn build(specs: impl AsRef<Path>) -> std::result::Result<(), Error> {
    let specs = specs.as_ref();
    println!("cargo::rerun-if-changed={}", specs.display());
    let root = env::var_os(format!("{METADATA}_ROOT")).ok_or_else(|| {
        Error::new("cannot find actkern's ISA tables").hint(format!(
            "call this from `build.rs`, with `actkern = \"={}\"` in `[dependencies]`",
            env!("CARGO_PKG_VERSION")
        ))
    })?;
    for folder in ["kernel-specs", "templates"] {
        println!("cargo::rerun-if-changed={}", Path::new(&root).join(folder).display());
    }
    let has = |feature: &str| env::var_os(format!("{METADATA}_{feature}")).is_some();
    let generator = Generator {
        root: root.into(),
        specs: Some(specs.to_owned()),
        arch: Some(cargo_variable("CARGO_CFG_TARGET_ARCH")?),
        sweep: has("SWEEP").then(|| "*".to_owned()),
        symbol_prefix: symbol_prefix(
            &format!("actkern_{}", cargo_variable("CARGO_PKG_NAME")?),
            &cargo_variable("CARGO_PKG_VERSION")?,
        ),
        part: None,
    };
    let output = generator.generate()?;
    output.warnings.iter().for_each(|warning| println!("cargo::warning={warning}"));
    let folder = PathBuf::from(cargo_variable("OUT_DIR")?).join("actkern");
    output.write_to(&folder)?;
    println!("cargo::rustc-env=ACTKERN_GENERATED={}", folder.display());

    println!("cargo::rustc-check-cfg=cfg(actkern_half, actkern_asm, actkern_global_asm)");
    println!("cargo::rustc-check-cfg=cfg(actkern_on_use, actkern_unoptimised)");
    println!("cargo::rustc-check-cfg=cfg(actkern_no_f16_intrinsics)");
    let cfgs = [
        ("half", has("HALF")),
        ("asm", has("ASM")),
        ("global_asm", has("ASM")),
        ("on_use", has("ON_USE")),
        ("no_f16_intrinsics", has("NO_F16_INTRINSICS")),
        ("unoptimised", cargo_variable("OPT_LEVEL")? == "0"),
    ];
    cfgs.iter()
        .filter(|(_, holds)| *holds)
        .for_each(|(name, _)| println!("cargo::rustc-cfg=actkern_{name}"));
    Ok(())
}

fn cargo_variable(name: &str) -> Result<String> {
    env::var(name).map_err(|error| {
        Error::new(format!("cannot read {name}: {error}")).hint("call this from `build.rs`")
    })
}
