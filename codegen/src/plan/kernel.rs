//! One kernel of the plan, and a table of them.

use std::rc::Rc;

use crate::error::Error;
use crate::source::Span;
use crate::spec::kinds::Family;
use crate::spec::op::Op;
use crate::steps::{Program, Recipe};

pub struct Kernel<'a> {
    pub name: String,
    pub recipe: Recipe<'a>,
    pub program: Rc<Program>,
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
    pub picks: Vec<usize>,
}

impl Kernel<'_> {
    /// Whether its op is called on whole rows, rather than element by element.
    pub fn is_row_op(&self) -> bool {
        self.recipe.op.has_row_streams() || self.program.depends_on_the_row()
    }

    /// The family whose picks its own follows, if any.
    pub fn base(&self) -> Option<Family> {
        self.recipe.op.base_of(self.recipe.family)
    }
}

pub fn duplicate(kernel: &Kernel<'_>, first: &Kernel<'_>) -> Error {
    Error::at(&kernel.span, format!("duplicate kernel `{}`", kernel.name))
        .also(&first.span, "first listed here")
        .hint("list each kernel once")
}

/// A variant without the words that only say how a table is read.
pub fn arithmetic(variant: &str) -> impl Iterator<Item = &str> {
    variant.split('_').filter(|word| !["", "perm", "gather"].contains(word))
}
