//! One run of the generator.

use std::path::{Path, PathBuf};
use std::{panic, thread};

use wildmatch::WildMatch;

use crate::error::{Error, Result};
use crate::limits;
use crate::output::Output;
use crate::plan::{Kernel, Plan};
use crate::render::{Job, render};
use crate::source::Origin;
use crate::spec::Specs;
use crate::spec::backend::Backend;
use crate::unused;

/// What to generate.
pub struct Generator {
    /// The folder with actkern's `kernel-specs` and `templates`.
    pub root: PathBuf,
    /// Specs to expand in place of actkern's own, whose blocks and ops they may call.
    pub specs: Option<PathBuf>,
    /// The only architecture to write kernels for.
    pub arch: Option<String>,
    /// Comma-separated patterns, with `*` and `?` as wildcards, of kernels to add to the default set.
    pub sweep: Option<String>,
    /// Keeps the assembly's symbols apart from those of other crates and versions.
    pub symbol_prefix: String,
}

impl Generator {
    /// A generator of actkern's default kernel set for every architecture.
    pub fn new(root: impl AsRef<Path>) -> Self {
        let symbol_prefix = symbol_prefix("actkern", env!("CARGO_PKG_VERSION"));
        Self { root: root.as_ref().to_owned(), specs: None, arch: None, sweep: None, symbol_prefix }
    }

    /// Reads, checks and expands the specs. Nothing is written yet.
    pub fn generate(&self) -> Result<Output> {
        thread::scope(|scope| {
            let roomy = thread::Builder::new().stack_size(limits::STACK_BYTES);
            let running = roomy
                .spawn_scoped(scope, || self.expand())
                .map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
            running.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }

    fn expand(&self) -> Result<Output> {
        let own_specs = self.root.join("kernel-specs");
        let specs = match &self.specs {
            Some(folder) => Specs::load(folder, Some(&own_specs))?,
            None => Specs::load(&own_specs, None)?,
        };
        let plan = Plan::new(&specs)?;
        let patterns = self.sweep_patterns(&plan)?;
        let wants = |name: &str, backend: &Backend, in_default_set: bool| {
            self.arch.as_ref().is_none_or(|arch| backend.runs_on(arch))
                && (in_default_set || patterns.iter().any(|pattern| pattern.matches(name)))
        };
        let is_wanted =
            |kernel: &Kernel<'_>| wants(&kernel.name, kernel.recipe.backend, kernel.in_default_set);
        let byte_kernels = plan.byte_kernels.iter().filter(|kernel| {
            wants(&kernel.name, kernel.backend, kernel.is_pinned || kernel.is_picked)
        });
        let job = Job {
            specs: &specs,
            plan: &plan,
            is_wanted: &is_wanted,
            byte_kernels: byte_kernels.collect(),
            symbol_prefix: &self.symbol_prefix,
            is_runtime: self.specs.is_none(),
        };
        let mut output = render(&job, &self.root.join("templates"))?;
        let origin = if self.specs.is_some() { Origin::User } else { Origin::Actkern };
        let warnings = specs
            .warnings
            .iter()
            .chain(&plan.warnings)
            .cloned()
            .chain(unused::warnings(&specs, &plan, origin));
        output.warnings = warnings.take(limits::WARNINGS).map(|warning| warning.0).collect();
        Ok(output)
    }

    fn sweep_patterns(&self, plan: &Plan<'_>) -> Result<Vec<WildMatch>> {
        let patterns = self.sweep.iter().flat_map(|list| list.split(',')).map(str::trim);
        let patterns: Vec<WildMatch> =
            patterns.filter(|pattern| !pattern.is_empty()).map(WildMatch::new).collect();
        match patterns.iter().find(|pattern| !plan.names().any(|name| pattern.matches(name))) {
            None => Ok(patterns),
            Some(pattern) => {
                let families =
                    plan.tables.iter().map(|table| table.op.family_name(table.family) + "_*");
                Err(Error::new(format!(
                    "the sweep pattern `{pattern}` matches no kernel that the specs list"
                ))
                .suggest(&pattern.to_string(), families)
                .hint("a pattern covers the whole name, with `*` for any text and `?` for any character"))
            }
        }
    }
}

pub(crate) fn symbol_prefix(package: &str, version: &str) -> String {
    format!("{package}_{version}").replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
