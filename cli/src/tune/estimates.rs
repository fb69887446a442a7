//! Saving the picks of `scripts/estimate-picks`, so that one editor serves `tuned.toml`.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use actkern::Isa;
use anyhow::{Context, Result};

use super::destination;
use super::file::{MEASURED, Pick, Slot};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    file: PathBuf,
    #[arg(long)]
    isa: String,
    #[arg(long)]
    arch: String,
    #[arg(long)]
    cpu: String,
}

/// Takes a JSON object of costs by kernel name from stdin. An empty one only checks the file.
pub fn run(args: &Args) -> Result<()> {
    let isa: Isa = args.isa.parse()?;
    let costs: BTreeMap<String, f64> = serde_json::from_reader(io::stdin().lock())?;
    let (edit, mut tuned) = destination::open(&args.file)?;
    for (name, &cost) in &costs {
        let split = name.rsplit_once(&format!("_{isa}_"));
        let (family, _) = split.with_context(|| format!("`{name}` is no kernel for {isa}"))?;
        let slot = Slot { family, isa, arch: &args.arch };
        if tuned.picks(slot).iter().all(|pick| pick.method != MEASURED) {
            tuned.set(slot, Pick { name, cost, cpu: &args.cpu, method: "estimated" })?;
        }
    }
    if costs.is_empty() { Ok(()) } else { destination::save(edit, &tuned) }
}
