//! Which kernels exist, and which of them dispatch picks.

pub mod bytes;
mod candidates;
mod examples;
mod picks;

use std::collections::HashMap;
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::source::Span;
use crate::spec::Specs;
use crate::spec::kinds::Family;
use crate::spec::op::Op;
use crate::steps::{Program, Recipe};

pub struct Kernel<'a> {
    pub name: String,
    pub recipe: Recipe<'a>,
    pub program: Rc<Program>,
    /// The position of its ISA in the specs.
    pub level: usize,
    /// The variant as the name shows it.
    pub shown_variant: String,
    pub vectors: u32,
    pub max_ulp: f32,
    /// Whether it meets its tier's contract.
    pub is_eligible: bool,
    /// Pinned or picked.
    pub in_default_set: bool,
    /// What asked for it.
    pub span: Span,
}

pub struct DispatchTable<'a> {
    pub op: &'a Op,
    pub family: Family,
    /// Positions in the plan's kernels, best ISA first.
    pub rows: Vec<usize>,
}

pub struct Plan<'a> {
    /// Every kernel that the specs list, for every architecture.
    pub kernels: Vec<Kernel<'a>>,
    pub tables: Vec<DispatchTable<'a>>,
    pub byte_kernels: Vec<bytes::ByteKernel<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(specs: &'a Specs) -> Result<Self> {
        check_families_differ(&specs.ops)?;
        let mut kernels = Vec::new();
        for op in &specs.ops {
            examples::check(op, &specs.library)?;
            kernels.extend(candidates::of(op, specs)?);
        }
        check_names_differ(&kernels)?;
        let tables = picks::tables(specs, &kernels)?;
        for &row in tables.iter().flat_map(|table| &table.rows) {
            kernels[row].in_default_set = true;
        }
        Ok(Self { kernels, tables, byte_kernels: bytes::kernels(specs)? })
    }

    /// The name of every kernel.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let bytes = self.byte_kernels.iter().map(|kernel| &kernel.name);
        self.kernels.iter().map(|kernel| &kernel.name).chain(bytes)
    }
}

/// Names of different ops can meet: `elu` in the fast tier, and an op called `elu_fast`.
fn check_families_differ(ops: &[Op]) -> Result<()> {
    let mut seen = HashMap::new();
    for op in ops {
        for name in op.families().into_iter().map(|family| family.name(&op.name.value)) {
            if let Some(first) = seen.insert(name.clone(), op) {
                return Err(Error::at(&op.name.span, format!("duplicate kernel family `{name}`"))
                    .also(&first.name.span, "this op has it too")
                    .hint("rename one of the files"));
            }
        }
    }
    Ok(())
}

/// A variant's words can also spell the end of another op's name.
fn check_names_differ(kernels: &[Kernel<'_>]) -> Result<()> {
    let mut seen = HashMap::new();
    for kernel in kernels {
        if let Some(first) = seen.insert((&kernel.name, &kernel.recipe.backend.key), kernel) {
            return Err(duplicate(kernel, first));
        }
    }
    Ok(())
}

fn duplicate(kernel: &Kernel<'_>, first: &Kernel<'_>) -> Error {
    Error::at(&kernel.span, format!("duplicate kernel `{}`", kernel.name))
        .also(&first.span, "first listed here")
        .hint("list each kernel once")
}

/// A variant without the words that only say how a table is read.
fn arithmetic(variant: &str) -> impl Iterator<Item = &str> {
    variant.split('_').filter(|word| !["", "perm", "gather"].contains(word))
}
