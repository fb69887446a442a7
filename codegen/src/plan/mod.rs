//! Which kernels exist, and which of them dispatch picks.

mod accuracy;
pub mod bytes;
mod candidates;
mod examples;
mod kernel;
mod picks;

use std::collections::HashMap;

pub use self::accuracy::{FAST_CEILING, selector};
use self::kernel::duplicate;
pub use self::kernel::{DispatchTable, Kernel, arithmetic};
use crate::error::{Error, Result, Warning};
use crate::spec::Specs;
use crate::spec::op::Op;

pub struct Plan<'a> {
    /// Every kernel that the specs list, for every architecture.
    pub kernels: Vec<Kernel<'a>>,
    pub tables: Vec<DispatchTable<'a>>,
    pub byte_kernels: Vec<bytes::ByteKernel<'a>>,
    /// About the picks of `tuned.toml` that dispatch does not take.
    pub warnings: Vec<Warning>,
}

impl<'a> Plan<'a> {
    pub fn new(specs: &'a Specs) -> Result<Self> {
        check_families_differ(&specs.ops)?;
        let mut kernels = Vec::new();
        for op in &specs.ops {
            op.check_is_fitted()?;
            examples::check(op, &specs.library)?;
            kernels.extend(candidates::of(op, specs)?);
        }
        check_names_differ(&kernels)?;
        let mut warnings = Vec::new();
        let tables = picks::tables(specs, &kernels, &mut warnings)?;
        for &row in tables.iter().flat_map(|table| &table.picks) {
            kernels[row].in_default_set = true;
        }
        let byte_kernels = bytes::kernels(specs, &mut warnings)?;
        Ok(Self { kernels, tables, byte_kernels, warnings })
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
        for name in op.families().into_iter().map(|family| op.family_name(family)) {
            if let Some(first) = seen.insert(name.clone(), op) {
                return Err(Error::at(&op.name.span, format!("duplicate kernel family `{name}`"))
                    .also(&first.name.span, "this op has it too")
                    .hint("rename one of the files"));
            }
        }
    }
    Ok(())
}

/// A variant's words can also be the end of another op's name.
fn check_names_differ(kernels: &[Kernel<'_>]) -> Result<()> {
    let mut seen = HashMap::new();
    for kernel in kernels {
        if let Some(first) = seen.insert((&kernel.name, &kernel.recipe.backend.key), kernel) {
            return Err(duplicate(kernel, first));
        }
    }
    Ok(())
}
