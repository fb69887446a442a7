//! Typed steps, and what depends on what.

use std::ops::Deref;
use std::rc::Rc;

use crate::spec::backend::Syntax;
use crate::spec::kinds::Fold;
use crate::spec::primitive::Type;
use crate::spec::table::Table;

/// The position of a step.
pub type Id = usize;

/// In the order in which the formula gives them. Each comes after its operands.
pub struct Steps(pub Vec<Step>);

/// Steps with one result, such as a conversion.
pub struct Snippet {
    pub steps: Steps,
    pub result: Id,
}

pub struct Step {
    pub kind: Kind,
    pub ty: Type,
    /// The same for every element of a row.
    pub is_uniform: bool,
    /// What the formula calls it.
    pub name: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    /// The element or column of the stream at this position in the signature.
    Input(usize),
    /// Likewise, for a stream with a value for each row.
    RowInput(usize),
    /// A parameter or, after the last that there can be, the length of a row.
    Param(usize),
    /// The bits of a lane.
    Constant(u32),
    /// The same bits as another type, which costs no instruction.
    Cast(Id),
    Apply(Apply),
    /// The fold of a step over the row. An earlier pass gives it, so here it has no operand.
    Fold(Fold, Id),
}

#[derive(Clone)]
pub struct Apply {
    pub primitive: &'static str,
    pub syntax: Rc<Syntax>,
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
            && self.syntax == other.syntax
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

impl Deref for Steps {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0
    }
}

impl Steps {
    /// The steps that one pass needs for `roots`, in order. It looks no further than a `given` one.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Id>, given: Option<Id>) -> Vec<Id> {
        self.needed_up_to(roots, given.as_slice())
    }

    /// The same, with any number of `given` steps.
    pub fn needed_up_to(&self, roots: impl IntoIterator<Item = Id>, given: &[Id]) -> Vec<Id> {
        let mut needed = vec![false; self.len()];
        roots.into_iter().for_each(|root| needed[root] = true);
        for (id, step) in self.iter().enumerate().rev() {
            if needed[id] && !given.contains(&id) {
                step.kind.operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        (0..self.len()).filter(|&id| needed[id]).collect()
    }

    /// Those of `ids` that a loop repeats for each vector.
    pub fn repeated<'a>(&'a self, ids: &'a [Id]) -> impl Iterator<Item = &'a Apply> {
        ids.iter().filter_map(|&id| match &self[id].kind {
            Kind::Apply(apply) if !self[id].is_uniform => Some(apply),
            _ => None,
        })
    }

    /// How many of those take an instruction.
    pub fn cost(&self, ids: &[Id]) -> usize {
        self.repeated(ids).filter(|apply| apply.primitive != "lockstep").count()
    }

    /// The tables that `ids` read, each once.
    pub fn tables(&self, ids: &[Id]) -> Vec<Rc<Table>> {
        let mut tables: Vec<Rc<Table>> = Vec::new();
        for &id in ids {
            if let Kind::Apply(Apply { table: Some(table), .. }) = &self[id].kind
                && !tables.iter().any(|known| Rc::ptr_eq(known, table))
            {
                tables.push(Rc::clone(table));
            }
        }
        tables
    }

    /// Whether a step depends on a stream, and so may be NaN where constants and parameters are not.
    pub fn reads_data(&self, id: Id) -> bool {
        let is_row_value = |&id: &Id| matches!(self[id].kind, Kind::RowInput(_) | Kind::Fold(..));
        !self[id].is_uniform || self.needed_by([id], None).iter().any(is_row_value)
    }

    /// The step that holds the bits of `id`.
    pub fn behind_casts(&self, id: Id) -> Id {
        if let Kind::Cast(operand) = self[id].kind { operand } else { id }
    }

    /// Whether a step is an absolute value, as the primitive or as its fallback.
    pub fn is_magnitude(&self, id: Id) -> bool {
        let Kind::Apply(apply) = &self[id].kind else { return false };
        let clears_sign = |&operand: &Id| self[operand].kind == Kind::Constant(0x7fff_ffff);
        apply.primitive == "abs"
            || apply.primitive == "and" && apply.operands.iter().any(clears_sign)
    }
}
