//! Compiling a draft, and measuring its kernels on every input.

use std::path::Path;
use std::process::Stdio;

use actkern::Isa;
use actkern_codegen::__private::Part;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::folder::{Program, generator};
use crate::ulp::report::Sweep;

/// The kernels of one draft.
pub struct Kernels(Program);

#[derive(Deserialize)]
struct Listed {
    name: String,
    dtype: String,
    form: String,
    isa: String,
    pick: bool,
}

impl Kernels {
    pub fn build(folder: &Path, op: &str, text: &str) -> Result<Self> {
        let part = || Part {
            ops: vec![op.to_owned()],
            drafts: [(op.to_owned(), text.to_owned())].into(),
            ..Part::default()
        };
        // The kernels of other architectures must fit their registers too.
        generator(folder, part())?.generate()?;
        let isas =
            Isa::all().filter(|isa| isa.is_supported()).map(|isa| isa.name().to_owned()).collect();
        Program::build(folder, Part { isas, ..part() }, false).map(Self)
    }

    /// What it prints. An exit code of 1 only says that a kernel has failed.
    fn run(&self, args: &[&str]) -> Result<String> {
        let output = self
            .0
            .command()
            .args(args)
            .env_remove("ACTKERN_MAX_ISA")
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(
            matches!(output.status.code(), Some(0 | 1)),
            "`{}` on the draft's kernels ended with {}",
            args[0],
            output.status
        );
        Ok(String::from_utf8(output.stdout)?)
    }

    fn json<T: DeserializeOwned>(&self, args: &[&str]) -> Result<T> {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat())?)
            .context("the draft's program printed no JSON")
    }

    /// The first failure of the checks that a crate's own test makes.
    pub fn check(&self) -> Result<Option<String>> {
        Ok(self.run(&["check"])?.lines().next().map(str::to_owned))
    }

    /// Sweeps each 16-bit kernel, or else the quickest f32 kernels with FMA and without. Others have their bits.
    pub fn sweep(&self, is_f32: bool) -> Result<Vec<Sweep>> {
        let mut listed: Vec<Listed> = self.json(&["list"])?;
        listed.retain(|kernel| {
            kernel.pick
                && ["plain", "binary"].contains(&kernel.form.as_str())
                && (kernel.dtype == "f32") == is_f32
        });
        let has_fma = |kernel: &Listed| kernel.isa.parse().is_ok_and(Isa::has_fma);
        let best =
            [false, true].map(|wanted| listed.iter().rposition(|kernel| has_fma(kernel) == wanted));
        let swept =
            listed.iter().enumerate().filter(|(at, _)| !is_f32 || best.contains(&Some(*at)));
        let names = Vec::from_iter(swept.map(|(_, kernel)| kernel.name.as_str()));
        if names.is_empty() { Ok(Vec::new()) } else { self.json(&[&["ulp"], &names[..]].concat()) }
    }
}
