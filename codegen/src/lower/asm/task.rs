//! What one routine computes, and the syntax and constants that it needs.

use std::rc::Rc;

use crate::error::Result;
use crate::spec::backend::{Backend, Part};
use crate::spec::kinds::{DType, Fold};
use crate::spec::signature::{Shape, Stream};
use crate::spec::table::Table;
use crate::steps::{ADDEND, FoldSteps, Id, Kind, Program, RESIDUAL, Recipe, Stage};

/// A value that can be loaded again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reloadable {
    Constant(u32),
    Param(usize),
    /// The current row's value in this buffer.
    Row(usize),
}

/// One stream's loads or stores, through a register of their own.
pub struct Access<'a> {
    /// The step that is loaded or stored.
    pub id: Id,
    pub buffer: usize,
    pub pointer: &'a str,
    pub element_bytes: u32,
    /// Whether it takes the second of each pair.
    pub is_odd: bool,
    /// Moves a vector, and one element. A scalable ISA needs only the first.
    pub syntaxes: [&'a str; 2],
}

/// What a back end needs for one fold.
pub struct Folding<'a> {
    pub operand: Id,
    pub buffer: usize,
    pub steps: FoldSteps,
    pub across_lanes: &'a str,
    pub fill_dead_lanes: &'a str,
}

pub struct Task<'a> {
    pub program: &'a Program,
    pub backend: &'a Backend,
    pub lanes: u32,
    pub is_scalable: bool,
    /// The steps of the loop, in order.
    pub looped: Vec<Id>,
    pub loads: Vec<Access<'a>>,
    pub stores: Vec<Access<'a>>,
    /// The store to the residual, which comes before the loop's other steps.
    pub residual_sum: Option<Access<'a>>,
    /// The buffers that get one value for each row, and their steps.
    pub row_stores: Vec<(usize, Id)>,
    pub folds: Vec<Folding<'a>>,
    /// The most used come first.
    pub reloadables: Vec<Reloadable>,
    pub pool: Vec<u32>,
    /// They lie before the pool, the first nearest.
    pub tables: Vec<Rc<Table>>,
    pub constant: &'a str,
    pub param: &'a str,
    pub copy: &'a str,
    pub row_start: &'a str,
    /// Loads and stores one f32.
    pub row_moves: [&'a str; 2],
}

impl<'a> Task<'a> {
    pub fn new(recipe: &Recipe<'a>, program: &'a Program, stage: &Stage) -> Result<Self> {
        let (backend, steps) = (recipe.backend, &program.steps);
        let mut task = Self {
            program,
            backend,
            lanes: backend.lanes,
            is_scalable: recipe.isa.scalable,
            looped: Vec::new(),
            loads: Vec::new(),
            stores: Vec::new(),
            residual_sum: None,
            row_stores: Vec::new(),
            folds: Vec::new(),
            reloadables: Vec::new(),
            pool: Vec::new(),
            tables: Vec::new(),
            constant: backend.part(Part::Constant)?,
            param: backend.part(Part::Param)?,
            copy: backend.part(Part::Copy)?,
            row_start: backend.part(Part::RowStart)?,
            row_moves: [""; 2],
        };
        let mut taken = None;
        match stage {
            Stage::Choice { condition, .. } => {
                task.row_stores.push((program.choice_buffer(), *condition))
            }
            Stage::Pass(pass) => {
                if let Some(sum) = program.residual_sum.filter(|_| pass.adds_residual) {
                    task.add_access(sum, RESIDUAL, true)?;
                    task.residual_sum = task.stores.pop();
                }
                for &(buffer, id) in pass.stores.iter().chain(&pass.keeps.map(|kept| (1, kept.id)))
                {
                    match program.streams[buffer].shape {
                        Shape::Row => task.row_stores.push((buffer, id)),
                        _ => task.add_access(id, buffer, true)?,
                    }
                }
                pass.folds.iter().try_for_each(|&fold| task.add_fold(recipe, fold))?;
                taken = pass.takes.map(|kept| steps.behind_casts(kept.id));
            }
        }
        task.looped = steps.needed_by(task.results(), taken);
        let sum = task.residual_sum.as_ref().map(|sum| sum.id);
        for id in steps.needed_by(task.results().into_iter().chain(sum), taken) {
            match steps[id].kind {
                _ if Some(id) == taken => task.add_access(id, 1, false)?,
                Kind::Input(buffer) => task.add_access(id, buffer, false)?,
                _ => {}
            }
        }

        let needed = steps.needed_by(stage.roots(steps).into_iter().chain(sum), taken);
        (task.reloadables, task.tables) = (task.most_used_first(&needed), steps.tables(&needed));
        let constant = |value: &Reloadable| {
            if let Reloadable::Constant(bits) = value { Some(*bits) } else { None }
        };
        let neutrals = task.folds.iter().map(|folding| folding.steps.fold.neutral().to_bits());
        for bits in task.reloadables.iter().filter_map(constant).chain(neutrals) {
            if !task.pool.contains(&bits) {
                task.pool.push(bits);
            }
        }
        if task.varies_by_row() {
            let (_, memory) = backend.format_of(DType::F32)?;
            let moves = memory.load_one.as_deref().zip(memory.store_one.as_deref());
            task.row_moves = moves.ok_or_else(|| backend.incomplete("moves of one f32"))?.into();
        }
        Ok(task)
    }

    fn add_access(&mut self, id: Id, buffer: usize, is_store: bool) -> Result<()> {
        let (backend, streams) = (self.backend, &self.program.streams);
        let Stream { dtype, shape, .. } = &streams[if buffer < ADDEND { buffer } else { 0 }];
        let (_, memory) = backend.format_of(*dtype)?;
        let (vector, one) = match is_store {
            true => (&memory.store, &memory.store_one),
            false if shape.is_paired() => (&memory.load_alternate, &memory.load_one_alternate),
            false => (&memory.load, &memory.load_one),
        };
        let syntaxes = vector.as_deref().zip(one.as_deref().or(self.is_scalable.then_some("")));
        let pointer = backend.registers.pointers.get(self.accesses().count());
        let access = Access {
            id: self.program.steps.behind_casts(id),
            buffer,
            pointer: pointer
                .ok_or_else(|| backend.incomplete("a pointer register for each stream"))?,
            element_bytes: dtype.bytes() << u8::from(shape.is_paired()),
            is_odd: *shape == Shape::Odd,
            syntaxes: syntaxes.ok_or_else(|| backend.incomplete("a load or a store"))?.into(),
        };
        if is_store { &mut self.stores } else { &mut self.loads }.push(access);
        Ok(())
    }

    fn add_fold(&mut self, recipe: &Recipe<'_>, id: Id) -> Result<()> {
        let Kind::Fold(fold, operand) = self.program.steps[id].kind else { return Ok(()) };
        self.folds.push(Folding {
            operand: self.program.steps.behind_casts(operand),
            buffer: self.program.buffer_of(id),
            steps: FoldSteps::new(recipe, fold)?,
            across_lanes: self.backend.part(match fold {
                Fold::Max => Part::MaxOfLanes,
                Fold::Sum => Part::SumOfLanes,
            })?,
            fill_dead_lanes: self.backend.part(Part::FillDeadLanes)?,
        });
        Ok(())
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access<'a>> {
        self.residual_sum.iter().chain(&self.stores).chain(&self.loads)
    }

    /// The steps that the loop stores or folds.
    pub fn results(&self) -> Vec<Id> {
        self.stores
            .iter()
            .map(|store| store.id)
            .chain(self.folds.iter().map(|fold| fold.operand))
            .collect()
    }

    pub fn vector_bytes(&self) -> usize {
        self.lanes as usize * if self.backend.is_16_bit { 2 } else { 4 }
    }

    /// Whether the registers must be set up again for each row.
    pub fn varies_by_row(&self) -> bool {
        let reads_row = self.reloadables.iter().any(|value| matches!(value, Reloadable::Row(_)));
        reads_row || !self.folds.is_empty() || !self.row_stores.is_empty()
    }

    pub fn reloadable(&self, kind: &Kind, id: Id) -> Option<Reloadable> {
        match *kind {
            Kind::Constant(bits) => Some(Reloadable::Constant(bits)),
            Kind::Param(index) => Some(Reloadable::Param(index)),
            Kind::RowInput(buffer) => Some(Reloadable::Row(buffer)),
            Kind::Fold(..) => Some(Reloadable::Row(self.program.buffer_of(id))),
            _ => None,
        }
    }

    fn most_used_first(&self, needed: &[Id]) -> Vec<Reloadable> {
        let steps = &self.program.steps;
        let is_loaded = |id: Id| self.loads.iter().any(|load| load.id == id);
        let applied =
            needed.iter().filter(|&&id| matches!(steps[id].kind, Kind::Apply(_)) && !is_loaded(id));
        let uses = applied.flat_map(|&id| {
            steps[id].kind.operands().iter().map(move |&operand| (operand, !steps[id].is_uniform))
        });
        let results = self.results().into_iter().map(|id| (id, true));
        let mut counts: Vec<(Reloadable, usize)> = Vec::new();
        for (id, is_in_loop) in
            uses.chain(results).chain(self.row_stores.iter().map(|&(_, id)| (id, false)))
        {
            let id = steps.behind_casts(id);
            let Some(value) = self.reloadable(&steps[id].kind, id) else { continue };
            match counts.iter_mut().find(|(known, _)| *known == value) {
                Some((_, count)) => *count += usize::from(is_in_loop),
                None => counts.push((value, usize::from(is_in_loop))),
            }
        }
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts.into_iter().map(|(value, _)| value).collect()
    }
}
