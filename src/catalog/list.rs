//! The list of all kernels. Dispatch does not refer to it, so a program links it only on request.

use super::definition::OpInfo;
use super::dispatch::Table;
use super::info::KernelInfo;
use crate::error::{Error, Name};

/// Everything that one run of the generator made for this target.
pub struct Catalog {
    /// The ops, by name.
    pub ops: &'static [&'static OpInfo],
    /// The kernels, in one list per ISA and back end.
    pub kernels: &'static [&'static [&'static KernelInfo]],
    /// The dispatch tables, in one list per op.
    pub tables: &'static [&'static [&'static Table]],
}

impl Catalog {
    /// Every kernel, whether or not this CPU runs it.
    pub fn kernels(&self) -> impl Iterator<Item = &'static KernelInfo> + Clone + use<> {
        self.kernels.iter().flat_map(|group| group.iter().copied())
    }

    /// Every dispatch table.
    pub fn tables(&self) -> impl Iterator<Item = &'static Table> + Clone + use<> {
        self.tables.iter().flat_map(|group| group.iter().copied())
    }

    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Result<&'static KernelInfo, Error> {
        let found = self.kernels().find(|kernel| kernel.name() == name);
        found.ok_or_else(|| Error::UnknownKernel { name: Name::new(name) })
    }

    /// The op with this name.
    pub fn op(&self, name: &str) -> Option<&'static OpInfo> {
        self.ops.iter().copied().find(|op| op.name == name)
    }
}
