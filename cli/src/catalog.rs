//! Views of the library's list of kernels.

use std::sync::OnceLock;

use actkern::__private::{Catalog, OpInfo};
use actkern::{Isa, KernelInfo, Tier};
use actkern_harness::form::Form;
use actkern_harness::workload::Workload;
use anyhow::{Context, Result};

use crate::folder;

pub type Kernel = &'static KernelInfo;

static CURRENT: OnceLock<&'static Catalog> = OnceLock::new();

pub fn set(catalog: &'static Catalog) {
    CURRENT.get_or_init(|| catalog);
}

/// The kernels that the command runs on: a folder's, or actkern's own.
pub fn current() -> &'static Catalog {
    CURRENT.get().unwrap_or(&actkern::__private::CATALOG)
}

pub fn workload(model: Kernel, len: usize, cols: usize) -> Workload {
    // A user's op may have the name of one of ours, and must not be timed against that one's plain loop.
    let is_users = folder::facts().is_some_and(|facts| !facts.is_own);
    let op = current().op(model.op());
    let op =
        op.map(|op| if is_users { Box::leak(Box::new(OpInfo { name: "", ..*op })) } else { op });
    Workload::of_op(op, model, len, cols)
}

/// Every kernel of this build, in the order that reports use.
pub fn all() -> Vec<Kernel> {
    let mut kernels: Vec<Kernel> = current().kernels().collect();
    kernels.sort_by_key(|kernel| {
        let form = kernel.signature().form;
        let family = (kernel.op(), kernel.dtype() as u8, form, kernel.tier() as u8);
        let level = Isa::all().position(|isa| isa == kernel.isa());
        (family, level, kernel.variant(), kernel.is_assembly(), kernel.unroll())
    });
    kernels
}

pub fn op_of(kernel: Kernel) -> Result<&'static OpInfo> {
    current().op(kernel.op()).with_context(|| format!("`{}` has no definition", kernel.name()))
}

/// The start of the names of all the kernels that compute the same thing, such as `f32_gelu_fast`.
pub fn family(kernel: Kernel) -> &'static str {
    let name = kernel.name();
    name.rfind(&format!("_{}_", kernel.isa())).map_or(name, |end| &name[..end])
}

/// Whether dispatch runs it here.
pub fn is_chosen(kernel: Kernel) -> bool {
    current().tables().any(|table| table.chosen().name() == kernel.name())
}

/// Whether dispatch runs it on some CPU.
pub fn is_pick(kernel: Kernel) -> bool {
    current().tables().flat_map(|table| table.picks()).any(|pick| pick.name() == kernel.name())
}

pub fn tier_name(tier: Tier) -> String {
    format!("{tier:?}").to_lowercase()
}

/// Whether it is an element-wise op alone, on one float type. Other forms' bounds follow from those.
pub fn is_basic(kernel: Kernel) -> bool {
    matches!(Form::of(kernel), Some(Form::Plain | Form::Binary))
}

/// The signature's form, or a word for the op alone.
pub fn form_name(kernel: Kernel) -> &'static str {
    match kernel.signature().form {
        "" if kernel.facts().family.is_row_op => "rows",
        "" if kernel.signature().streams.len() > 2 => "binary",
        "" => "plain",
        form => form,
    }
}
