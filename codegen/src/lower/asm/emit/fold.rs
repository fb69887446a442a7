//! The accumulators of a kernel that folds its results.

use std::collections::{HashMap, VecDeque};
use std::mem;

use super::{Attempt, Emitter, Home};
use crate::error::Result;
use crate::lower::asm::{Reloadable, behind_casts};
use crate::lower::registers::Register;
use crate::spec::backend::Part;
use crate::spec::pass::Fold;
use crate::steps::{FoldSteps, Id, Kind, Program, Recipe, Type};

/// What a back end needs for one fold.
pub struct Folding<'a> {
    steps: FoldSteps,
    across_lanes: &'a str,
    /// On a scalable ISA, whose last vector may be partial.
    fill_dead_lanes: Option<&'a str>,
}

impl<'a> Folding<'a> {
    pub fn of(recipe: &Recipe<'a>) -> Result<Option<Self>> {
        let Some(steps) = FoldSteps::of(recipe)? else { return Ok(None) };
        let backend = recipe.backend;
        Ok(Some(Self {
            across_lanes: backend.part(match steps.fold {
                Fold::Max => Part::MaxOfLanes,
                Fold::Sum => Part::SumOfLanes,
            })?,
            fill_dead_lanes: recipe
                .isa
                .scalable
                .then(|| backend.part(Part::FillDeadLanes))
                .transpose()?,
            steps,
        }))
    }
}

/// The registers that a fold holds from the setup to the end.
#[derive(Clone, Copy)]
pub struct Accumulator<'a> {
    folding: &'a Folding<'a>,
    total: Register,
    /// By how much a sum's `total` is too large. With that taken off the next addend, as Kahan
    /// does, the error does not grow with the length.
    excess: Option<Register>,
    /// The value for dead lanes, and the spelling that puts it there.
    filler: Option<(Register, &'a str)>,
}

/// An operand, and whether its register outlives the step.
#[derive(Clone, Copy)]
enum Use {
    Last(Register),
    Again(Register),
}

impl<'a> Emitter<'a> {
    pub(super) fn start_fold(&mut self, folding: &'a Folding<'a>) -> Attempt<Accumulator<'a>> {
        let fold = folding.steps.fold;
        let mut neutral = || self.reload(Reloadable::Constant(fold.neutral().to_bits()));
        Ok(Accumulator {
            folding,
            total: neutral()?,
            excess: (fold == Fold::Sum).then(&mut neutral).transpose()?,
            filler: folding.fill_dead_lanes.map(|fill| Ok((neutral()?, fill))).transpose()?,
        })
    }

    /// Joins `values` pairwise, then to the total, and frees their registers.
    pub(super) fn accumulate(
        &mut self,
        accumulator: Accumulator<'a>,
        mut values: VecDeque<Register>,
    ) -> Attempt<()> {
        let Accumulator { folding, total, excess, .. } = accumulator;
        let FoldSteps { join, subtract, .. } = &folding.steps;
        let Some(mut value) = values.pop_front() else { return Ok(()) };
        while let Some(other) = values.pop_front() {
            values.push_back(self.combine(join, Use::Last(value), Use::Last(other))?);
            value = values.pop_front().unwrap_or(value);
        }
        let Some(excess) = excess else {
            let joined = self.combine(join, Use::Last(value), Use::Again(total))?;
            self.move_to(total, joined);
            return Ok(());
        };
        let addend = self.combine(subtract, Use::Last(value), Use::Again(excess))?;
        let sum = self.combine(join, Use::Again(total), Use::Again(addend))?;
        let added = self.combine(subtract, Use::Again(sum), Use::Again(total))?;
        let too_much = self.combine(subtract, Use::Last(added), Use::Last(addend))?;
        self.move_to(total, sum);
        self.move_to(excess, too_much);
        Ok(())
    }

    /// Makes the lanes of `value` that lie past the end of the slice neutral.
    pub(super) fn without_dead_lanes(
        &mut self,
        accumulator: Accumulator<'a>,
        value: Register,
    ) -> Attempt<Register> {
        let Some((neutral, fill)) = accumulator.filler else { return Ok(value) };
        let filled = self.bank.take(Type::Float)?;
        self.write(fill, filled, &[Some(value), Some(neutral)], |_| None);
        self.bank.release(value);
        Ok(filled)
    }

    /// Leaves the routine's result in its return register.
    pub(super) fn finish_fold(&mut self, accumulator: Accumulator<'a>) -> Attempt<()> {
        let Accumulator { folding, mut total, excess, .. } = accumulator;
        if let Some(excess) = excess {
            total = self.combine(&folding.steps.subtract, Use::Last(total), Use::Last(excess))?;
        }
        self.write(folding.across_lanes, total, &[Some(total)], |_| None);
        Ok(())
    }

    /// Emits a program of two inputs, and gives the register of its result.
    fn combine(&mut self, program: &'a Program, a: Use, b: Use) -> Attempt<Register> {
        let result = behind_casts(program, program.result);
        let (mut live, mut kept) = (HashMap::new(), vec![result]);
        for (id, operand) in [a, b].into_iter().enumerate() {
            let (Use::Last(register) | Use::Again(register)) = operand;
            live.insert(Home::Copy(id, 0), register);
            kept.extend(matches!(operand, Use::Again(_)).then_some(id));
        }
        let is_applied = |&id: &Id| matches!(program.steps[id].kind, Kind::Apply(_));
        let applied: Vec<Id> = (0..program.steps.len()).filter(is_applied).collect();

        let outer = (mem::replace(&mut self.program, program), mem::replace(&mut self.live, live));
        self.steps(&applied, 0..1, &kept)?;
        let register = self.live[&Home::Copy(result, 0)];
        (self.program, self.live) = outer;
        Ok(register)
    }

    fn move_to(&mut self, destination: Register, source: Register) {
        self.write(self.spellings.copy, destination, &[Some(source)], |_| None);
        self.bank.release(source);
    }
}
