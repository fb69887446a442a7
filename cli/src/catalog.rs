//! Views of the library's list of kernels.

use actkern::__private::{CATALOG, OpInfo};
use actkern::{Form, Isa, KernelInfo, Tier};
use anyhow::{Context, Result};

pub type Kernel = &'static KernelInfo;

/// Every kernel of this build, in the order that reports use.
pub fn all() -> Vec<Kernel> {
    let mut kernels: Vec<Kernel> = actkern::kernels().collect();
    kernels.sort_by_key(|kernel| {
        let family = (kernel.op(), kernel.dtype() as u8, kernel.form() as u8, kernel.tier() as u8);
        let level = Isa::all().position(|isa| isa == kernel.isa());
        (family, level, kernel.variant(), kernel.is_assembly(), kernel.unroll())
    });
    kernels
}

pub fn op_of(kernel: Kernel) -> Result<&'static OpInfo> {
    CATALOG
        .op(kernel.op())
        .with_context(|| format!("`{}` has no element-wise definition", kernel.name()))
}

/// The start of the names of all the kernels that compute the same thing, such as `f32_gelu_fast`.
pub fn family(kernel: Kernel) -> &'static str {
    let name = kernel.name();
    name.rfind(&format!("_{}_", kernel.isa())).map_or(name, |end| &name[..end])
}

/// Whether dispatch runs it here.
pub fn is_chosen(kernel: Kernel) -> bool {
    CATALOG.tables.iter().any(|table| std::ptr::eq(table.chosen(), kernel))
}

/// Whether dispatch runs it on some CPU.
pub fn is_pick(kernel: Kernel) -> bool {
    CATALOG.tables.iter().flat_map(|table| table.rows()).any(|row| std::ptr::eq(*row, kernel))
}

pub fn tier_name(tier: Tier) -> String {
    format!("{tier:?}").to_lowercase()
}

pub fn form_name(form: Form) -> String {
    format!("{form:?}").to_lowercase()
}
