//! The list of all kernels. Dispatch does not refer to it, so a program links it only on request.

use crate::dispatch::Table;
use crate::error::Name;
use crate::op::OpInfo;
use crate::{Error, KernelInfo};

/// Everything that one run of the generator made for this target.
pub struct Catalog {
    /// The ops, by name.
    pub ops: &'static [&'static OpInfo],
    /// The kernels, in one list per ISA and back end.
    pub kernels: &'static [&'static [&'static KernelInfo]],
    /// Every dispatch table.
    pub tables: &'static [&'static Table],
}

impl Catalog {
    /// Every kernel, whether or not this CPU runs it.
    pub fn kernels(&self) -> impl Iterator<Item = &'static KernelInfo> + Clone + use<> {
        self.kernels.iter().flat_map(|group| group.iter().copied())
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

/// Every kernel in this build, whether or not this CPU runs it.
///
/// ```
/// let runnable = actkern::kernels().filter(|kernel| kernel.isa().is_supported());
/// assert!(runnable.map(|kernel| kernel.op()).any(|op| op == "relu"));
/// ```
pub fn kernels() -> impl Iterator<Item = &'static KernelInfo> + Clone {
    crate::generated::CATALOG.kernels()
}
