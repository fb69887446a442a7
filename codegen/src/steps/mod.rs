//! Formulas to steps: inlined, typed, and reduced to the primitives that one back end spells.

mod bitwise;
mod calls;
mod claims;
mod domain;
mod fold;
mod inline;
mod kernel;
mod operators;
pub mod primitive;
mod variant;
mod variant_hints;

use std::rc::Rc;

pub use fold::FoldSteps;
pub use kernel::{Recipe, narrowing, widening};
pub use primitive::Type;
pub use variant::Variant;

use crate::spec::backend::Spelling;
use crate::spec::math::Table;

/// The position of a step in its program.
pub type Id = usize;

/// Steps in the order in which the formula gives them. Each comes after its operands.
pub struct Program {
    pub steps: Vec<Step>,
    pub result: Id,
    pub shortcut: Option<Shortcut>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Shortcut {
    /// The mask that must hold in every lane.
    pub guard: Id,
    pub result: Id,
}

pub struct Step {
    pub kind: Kind,
    pub ty: Type,
    /// The same in every lane and iteration.
    pub is_uniform: bool,
    /// What the formula calls it.
    pub name: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    /// `x` is 0 and the second input is 1.
    Input(usize),
    Param(usize),
    /// The bits of an `f32` or an `i32`.
    Constant(u32),
    /// The same bits as another type, which costs no instruction.
    Cast(Id),
    Apply(Apply),
}

#[derive(Clone)]
pub struct Apply {
    pub primitive: &'static str,
    pub spelling: Rc<Spelling>,
    pub operands: Vec<Id>,
    /// The count of a shift.
    pub count: Option<u32>,
    pub table: Option<Rc<Table>>,
}

impl PartialEq for Apply {
    fn eq(&self, other: &Self) -> bool {
        (&self.operands, self.primitive, self.count)
            == (&other.operands, other.primitive, other.count)
            && self.table.as_ref().map(|table| &table.name)
                == other.table.as_ref().map(|table| &table.name)
            && self.spelling == other.spelling
    }
}

impl Kind {
    pub fn operands(&self) -> &[Id] {
        match self {
            Self::Cast(operand) => std::slice::from_ref(operand),
            Self::Apply(apply) => &apply.operands,
            _ => &[],
        }
    }
}

impl Program {
    /// For each step, whether `root` depends on it.
    pub fn needed_by(&self, root: Id) -> Vec<bool> {
        let mut needed = vec![false; self.steps.len()];
        needed[root] = true;
        for (id, step) in self.steps.iter().enumerate().rev() {
            if needed[id] {
                step.kind.operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        needed
    }

    /// The primitive of each step that the full formula repeats for each vector.
    pub fn varying_primitives(&self) -> Vec<&'static str> {
        let steps = self.steps.iter().zip(self.needed_by(self.result));
        let primitive = |(step, is_needed): (&Step, bool)| match &step.kind {
            Kind::Apply(apply) if is_needed && !step.is_uniform => Some(apply.primitive),
            _ => None,
        };
        steps.filter_map(primitive).collect()
    }

    /// Whether a step is an absolute value, as the primitive or as its fallback.
    pub fn is_magnitude(&self, id: Id) -> bool {
        let Kind::Apply(apply) = &self.steps[id].kind else { return false };
        let clears_sign = |&operand: &Id| self.steps[operand].kind == Kind::Constant(0x7fff_ffff);
        apply.primitive == "abs"
            || apply.primitive == "and" && apply.operands.iter().any(clears_sign)
    }

    /// The tables that it reads on either path, each once.
    pub fn tables(&self) -> Vec<Rc<Table>> {
        let roots =
            [Some(self.result), self.shortcut.map(|s| s.result), self.shortcut.map(|s| s.guard)];
        let needed: Vec<Vec<bool>> =
            roots.into_iter().flatten().map(|root| self.needed_by(root)).collect();
        let mut tables: Vec<Rc<Table>> = Vec::new();
        for (id, step) in self.steps.iter().enumerate() {
            if let Kind::Apply(Apply { table: Some(table), .. }) = &step.kind
                && needed.iter().any(|needed| needed[id])
                && !tables.iter().any(|known| Rc::ptr_eq(known, table))
            {
                tables.push(Rc::clone(table));
            }
        }
        tables
    }

    /// Whether both are the same instructions.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.result, self.shortcut) == (other.result, other.shortcut)
            && self
                .steps
                .iter()
                .map(|step| &step.kind)
                .eq(other.steps.iter().map(|step| &step.kind))
    }
}
