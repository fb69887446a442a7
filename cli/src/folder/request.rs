//! Which of a folder's kernels a command needs.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use actkern::Isa;
use actkern_codegen::__private::{Part, Workbench};
use anyhow::{Context, Result};

use super::Args;
use super::program::{Program, generator};
use crate::pattern::{self, Pattern};

pub struct Request {
    folder: PathBuf,
    patterns: Vec<String>,
    has_every_kernel: bool,
    has_every_isa: bool,
}

impl Args {
    pub fn request(&self, patterns: &[String]) -> Option<Request> {
        let (folder, patterns) = (self.specs.clone()?, patterns.to_vec());
        Some(Request { folder, patterns, has_every_kernel: self.all, has_every_isa: false })
    }
}

impl Request {
    /// Also those that this CPU does not run.
    pub fn on_every_isa(self) -> Self {
        Self { has_every_isa: true, ..self }
    }

    pub fn with_every_kernel(self) -> Self {
        Self { has_every_kernel: true, ..self }
    }

    fn part(&self) -> Result<Part> {
        let workbench = Workbench::open(&generator(&self.folder, Part::default())?)?;
        let ops = Vec::from_iter(workbench.ops().map(str::to_owned));
        let names = BTreeSet::from_iter(ops.iter().map(String::as_str));
        let named = |text| Pattern::new(text, &names).sole_op().map(str::to_owned);
        let named: Option<Vec<String>> = self.patterns.iter().map(|text| named(text)).collect();
        let is_wanted = |isa: &Isa| {
            self.has_every_isa
                || isa.is_supported()
                || self.patterns.iter().any(|text| pattern::names_isa(text, *isa))
        };
        let isas = Isa::all().filter(is_wanted).map(|isa| isa.name().to_owned()).collect();
        let patterns = self.patterns.clone();
        let wants = move |kernel: &str, op: &str| {
            let names = BTreeSet::from_iter(ops.iter().map(String::as_str));
            patterns.is_empty()
                || patterns.iter().any(|text| Pattern::new(text, &names).matches(kernel, op))
        };
        Ok(Part {
            ops: named.unwrap_or_default(),
            isas,
            wants: Some(Box::new(wants)),
            ..Part::default()
        })
    }
}

/// Runs this command line on the kernels that it asks for.
pub fn delegate(request: &Request) -> Result<ExitCode> {
    let program = Program::build(&request.folder, request.part()?, request.has_every_kernel)?;
    let status = program.command().args(env::args_os().skip(1)).status()?;
    let code =
        status.code().with_context(|| format!("the kernels' program ended with {status}"))?;
    Ok(ExitCode::from(code as u8))
}
