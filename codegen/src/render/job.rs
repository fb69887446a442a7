//! What to render.

use crate::plan::bytes::ByteKernel;
use crate::plan::{Kernel, Plan};
use crate::spec::Specs;

pub struct Job<'a> {
    pub specs: &'a Specs,
    pub plan: &'a Plan<'a>,
    pub is_wanted: &'a dyn Fn(&Kernel<'_>) -> bool,
    /// Those that are wanted.
    pub byte_kernels: Vec<&'a ByteKernel<'a>>,
    pub symbol_prefix: &'a str,
    /// Whether this is actkern itself, which also needs the `Isa` enum.
    pub is_runtime: bool,
    /// Whether a tool compiles the output, and so lacks the functions that specs name as `reference`.
    pub is_for_a_tool: bool,
}
