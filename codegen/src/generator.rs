//! One run of the generator.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{panic, thread};

use wildmatch::WildMatch;

use crate::bounds::OpBounds;
use crate::error::{Error, Result};
use crate::limits;
use crate::output::Output;
use crate::plan::{Kernel, Plan};
use crate::render::{Job, render};
use crate::source::Origin;
use crate::spec::Specs;
use crate::spec::backend::Backend;
use crate::spec::kinds::{Family, Tier};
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
    /// Set by a tool that compiles only some of the folder `specs`.
    pub part: Option<Part>,
}

/// The kernels that a tool wants. Its folder may also be a copy of actkern's own, with `isas/`.
#[derive(Default)]
pub struct Part {
    /// With none, every op. The others need no formula.
    pub ops: Vec<String>,
    /// With none, every ISA.
    pub isas: Vec<String>,
    /// A test of a kernel's name and its op's. A family is left out unless one of its kernels passes.
    pub wants: Option<Box<NameTest>>,
    /// Texts to read in place of ops' files, by the op's name.
    pub drafts: BTreeMap<String, String>,
}

pub type NameTest = dyn Fn(&str, &str) -> bool + Send + Sync;

impl Generator {
    /// A generator of actkern's default kernel set for every architecture.
    pub fn new(root: impl AsRef<Path>) -> Self {
        let symbol_prefix = symbol_prefix("actkern", env!("CARGO_PKG_VERSION"));
        Self {
            root: root.as_ref().to_owned(),
            specs: None,
            arch: None,
            sweep: None,
            symbol_prefix,
            part: None,
        }
    }

    /// Reads, checks and expands the specs. Nothing is written yet.
    pub fn generate(&self) -> Result<Output> {
        with_a_deep_stack(|| self.expand())
    }

    /// The bounds of each element-wise op, and its kernels on every architecture.
    pub fn bounds(&self) -> Result<Vec<OpBounds>> {
        with_a_deep_stack(|| {
            let specs = self.load_part()?;
            Ok(OpBounds::all(&specs, &Plan::new(&specs)?))
        })
    }

    pub(crate) fn load(&self) -> Result<Specs> {
        let (own_specs, no_drafts) = (self.root.join("kernel-specs"), BTreeMap::new());
        let drafts = self.part.as_ref().map_or(&no_drafts, |part| &part.drafts);
        let base = (self.origin() == Origin::User).then_some(own_specs.as_path());
        Specs::load(self.specs.as_ref().unwrap_or(&own_specs), base, drafts)
    }

    fn origin(&self) -> Origin {
        let is_own =
            |folder: &PathBuf| self.part.is_some() && folder.join("isas/scalar.toml").is_file();
        if self.specs.as_ref().is_none_or(is_own) { Origin::Actkern } else { Origin::User }
    }

    fn load_part(&self) -> Result<Specs> {
        let mut specs = self.load()?;
        if let Some(part) = &self.part {
            part.narrow_specs(&mut specs);
        }
        Ok(specs)
    }

    fn expand(&self) -> Result<Output> {
        let specs = self.load_part()?;
        let mut plan = Plan::new(&specs)?;
        let patterns = self.sweep_patterns(&plan)?;
        if let Some(part) = &self.part {
            part.narrow_plan(&mut plan);
        }
        let wants = |name: &str, backend: &Backend, in_default_set: bool| {
            self.arch.as_ref().is_none_or(|arch| backend.runs_on(arch))
                && (in_default_set || patterns.iter().any(|pattern| pattern.matches(name)))
        };
        let is_wanted = |kernel: &Kernel<'_>| {
            wants(&kernel.name, kernel.recipe.backend, kernel.in_default_set)
                && self.part.as_ref().is_none_or(|part| part.has(kernel, &plan))
        };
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
            is_for_a_tool: self.part.is_some(),
        };
        let mut output = render(&job, &self.root.join("templates"))?;
        let warnings = specs
            .warnings
            .iter()
            .chain(&plan.warnings)
            .cloned()
            .chain(unused::warnings(&specs, &plan, self.origin()));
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

impl Part {
    fn narrow_specs(&self, specs: &mut Specs) {
        specs.bytes = Default::default();
        if !self.ops.is_empty() {
            let all = Vec::from_iter(specs.ops.iter().map(|op| op.name.value.clone()));
            specs.tuned.retain(|pick| {
                let named = all.iter().filter(|op| pick.kernel.value.contains(&format!("_{op}_")));
                named.max_by_key(|op| op.len()).is_some_and(|op| self.ops.contains(op))
            });
            specs.ops.retain(|op| self.ops.contains(&op.name.value));
        }
    }

    fn narrow_plan(&self, plan: &mut Plan<'_>) {
        let Some(wants) = &self.wants else { return };
        let wanted =
            plan.kernels.iter().filter(|kernel| wants(&kernel.name, &kernel.recipe.op.name.value));
        let wanted = Vec::from_iter(wanted.map(|kernel| kernel.recipe));
        // The fast tier's tables borrow accurate kernels. With no match, the tool says what is near.
        plan.tables.retain(|table| {
            wanted.is_empty()
                || wanted.iter().any(|recipe| {
                    let tier = if table.family.tier == Tier::Accurate {
                        Tier::Accurate
                    } else {
                        recipe.family.tier
                    };
                    std::ptr::eq(recipe.op, table.op)
                        && table.family == Family { tier, ..recipe.family }
                })
        });
    }

    fn has(&self, kernel: &Kernel<'_>, plan: &Plan<'_>) -> bool {
        let recipe = &kernel.recipe;
        (self.isas.is_empty() || self.isas.contains(&recipe.isa.name))
            && plan
                .tables
                .iter()
                .any(|table| std::ptr::eq(table.op, recipe.op) && table.family == recipe.family)
    }
}

fn with_a_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let running = (thread::Builder::new().stack_size(limits::STACK_BYTES))
            .spawn_scoped(scope, work)
            .map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        running.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

pub(crate) fn symbol_prefix(package: &str, version: &str) -> String {
    format!("{package}_{version}").replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
