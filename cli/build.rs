//! Notes what this build's kernels are made from, and whether it is optimised.

#[path = "src/sources/fingerprint.rs"]
mod fingerprint;

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;

use self::fingerprint::{CODE_FOLDERS, Checkout};

fn main() -> Result<()> {
    let root = PathBuf::from(env::var("DEP_ACTKERN_0_1_ROOT")?);
    println!("cargo::rustc-env=ACTKERN_ROOT={}", root.display());
    println!("cargo::rustc-env=ACTKERN_TARGET={}", env::var("TARGET")?);
    println!("cargo::rustc-env=ACTKERN_OPT_LEVEL={}", env::var("OPT_LEVEL")?);
    let destination = PathBuf::from(env::var("OUT_DIR")?).join("sources.rs");
    if !cfg!(feature = "generator") {
        // Such a build runs a folder's kernels, and must stay fresh while the specs are edited.
        println!("cargo::rerun-if-changed=build.rs");
        return Ok(fs::write(destination, "&[]")?);
    }

    let specs = root.join("kernel-specs");
    let code = CODE_FOLDERS.iter().map(|folder| root.join(folder));
    for folder in code.chain([specs.clone()]).filter(|folder| folder.exists()) {
        println!("cargo::rerun-if-changed={}", folder.display());
    }
    let checkout = Checkout::read(&specs)?;
    let ops = checkout.ops().map(|op| {
        let fingerprints = Vec::from_iter(checkout.fingerprints(op));
        format!("({op:?}, {}, &{fingerprints:?}),\n", checkout.states_ceiling(op))
    });
    let table = format!("&[{}]", String::from_iter(ops));
    Ok(fs::write(destination, table)?)
}
