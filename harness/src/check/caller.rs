//! Calls of an element-wise kernel on one row.

use actkern::__private::{Catalog, OpInfo, Params};
use actkern::KernelInfo;

use super::call::{Extent, Layout, Scalars, run_fenced};
use super::inputs::Input;
use super::outcome::Outcome;
use super::width;
use crate::form::Form;
use crate::judge::Subject;

/// A kernel that this CPU runs.
pub struct Caller {
    pub kernel: &'static KernelInfo,
    pub op: &'static OpInfo,
    pub form: Form,
    /// The elements that one pass of the main loop takes.
    pub block: usize,
}

pub fn op_of(catalog: &Catalog, kernel: &KernelInfo) -> Outcome<&'static OpInfo> {
    catalog.op(kernel.op()).ok_or_else(|| format!("the catalog has no op `{}`", kernel.op()))
}

impl Caller {
    pub fn new(catalog: &Catalog, kernel: &'static KernelInfo) -> Outcome<Self> {
        if !kernel.isa().is_supported() {
            return Err(format!("this CPU does not run `{}`", kernel.isa()));
        }
        let form =
            Form::of(kernel).ok_or_else(|| format!("{} is judged only on rows", kernel.name()))?;
        Ok(Self { kernel, op: op_of(catalog, kernel)?, form, block: width::block_len(kernel) })
    }

    pub fn has_second(&self) -> bool {
        self.form != Form::Plain
    }

    /// The results' bits, for the nearest parameters that the kernel serves.
    pub fn run(&self, params: Params, inputs: &[Input]) -> Outcome<Vec<u32>> {
        self.run_in(Layout::ALIGNED, params, inputs, |_| 0x5a5a_5a5a)
    }

    /// Like `run`. An output of its own holds `junk(index)` beforehand.
    pub fn run_in(
        &self,
        layout: Layout,
        params: Params,
        inputs: &[Input],
        junk: impl Fn(usize) -> u32,
    ) -> Outcome<Vec<u32>> {
        let params = Scalars::Params(Subject::from(self.kernel).nearest_params(params));
        let mut streams = vec![
            inputs.iter().map(|input| input.x).collect(),
            (0..inputs.len()).map(junk).collect(),
        ];
        streams
            .extend(self.has_second().then(|| inputs.iter().map(|input| input.second).collect()));
        Ok(run_fenced(self.kernel, layout, &params, Extent::row(inputs.len()), &streams)?
            .swap_remove(1))
    }
}
