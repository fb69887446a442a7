//! The accumulators of a kernel that folds its results.

use std::collections::{HashMap, VecDeque};
use std::mem;

use super::emit::{Attempt, Emitter, Home, Width};
use super::registers::Register;
use super::task::{Folding, Reloadable};
use crate::spec::kinds::Fold;
use crate::spec::primitive::Type;
use crate::steps::{FoldSteps, Id, Kind, Snippet};

/// The registers that a fold holds from the setup to the end.
#[derive(Clone, Copy)]
pub struct Accumulator<'a> {
    folding: &'a Folding<'a>,
    total: Register,
    /// By how much a sum's `total` is too large. With that taken off the next addend, as Kahan
    /// does, the error does not grow with the length.
    excess: Option<Register>,
}

/// An operand, and whether its register outlives the step.
#[derive(Clone, Copy)]
enum Use {
    Last(Register),
    Again(Register),
}

impl<'a> Emitter<'a> {
    pub fn start_fold(&mut self, folding: &'a Folding<'a>) -> Attempt<Accumulator<'a>> {
        let fold = folding.steps.fold;
        let mut neutral = || self.reload(Reloadable::Constant(fold.neutral().to_bits()));
        Ok(Accumulator {
            folding,
            total: neutral()?,
            excess: (fold == Fold::Sum).then(&mut neutral).transpose()?,
        })
    }

    /// Joins `values` pairwise, then to the total, and frees their registers.
    pub fn accumulate(
        &mut self,
        accumulator: Accumulator<'a>,
        mut values: VecDeque<Register>,
    ) -> Attempt<()> {
        let Accumulator { folding, total, excess, .. } = accumulator;
        let FoldSteps { join, subtract, if_finite, .. } = &folding.steps;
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
        let too_much = self.combine(if_finite, Use::Again(sum), Use::Last(too_much))?;
        self.move_to(total, sum);
        self.move_to(excess, too_much);
        Ok(())
    }

    /// Makes the lanes of `value` that lie past the end of the slice neutral.
    pub fn without_dead_lanes(
        &mut self,
        accumulator: Accumulator<'a>,
        value: Register,
    ) -> Attempt<Register> {
        if self.width == Width::Whole {
            return Ok(value);
        }
        let folding = accumulator.folding;
        let neutral = self.reload(Reloadable::Constant(folding.steps.fold.neutral().to_bits()))?;
        let sources = [Some(value), Some(neutral)];
        let mut filled = value;
        if self.width == Width::WholeOrOne {
            let syntax = format!(r".if \lanes == 1; {}; .endif", folding.fill_dead_lanes);
            self.write(&syntax, value, &sources, |_| None);
        } else {
            filled = self.bank.take(Type::Float)?;
            self.write(folding.fill_dead_lanes, filled, &sources, |_| None);
            self.bank.release(value);
        }
        self.bank.release(neutral);
        Ok(filled)
    }

    /// Stores the row's fold.
    pub fn finish_fold(&mut self, accumulator: Accumulator<'a>) -> Attempt<()> {
        let Accumulator { folding, mut total, excess, .. } = accumulator;
        if let Some(excess) = excess {
            total = self.combine(&folding.steps.subtract, Use::Last(total), Use::Last(excess))?;
        }
        self.write(folding.across_lanes, total, &[Some(total)], |_| None);
        self.store_row(folding.buffer, total);
        Ok(())
    }

    /// Emits a snippet of two inputs, and gives the register of its result.
    fn combine(&mut self, snippet: &'a Snippet, a: Use, b: Use) -> Attempt<Register> {
        let result = snippet.steps.behind_casts(snippet.result);
        let (mut live, mut kept) = (HashMap::new(), vec![result]);
        for (id, operand) in [a, b].into_iter().enumerate() {
            let (Use::Last(register) | Use::Again(register)) = operand;
            live.insert(Home::Copy(id, 0), register);
            kept.extend(matches!(operand, Use::Again(_)).then_some(id));
        }
        let is_applied = |&id: &Id| matches!(snippet.steps[id].kind, Kind::Apply(_));
        let applied: Vec<Id> = (0..snippet.steps.len()).filter(is_applied).collect();

        let outer =
            (mem::replace(&mut self.graph, &snippet.steps), mem::replace(&mut self.live, live));
        self.steps(&applied, 0..1, &kept)?;
        let register = self.live[&Home::Copy(result, 0)];
        (self.graph, self.live) = outer;
        Ok(register)
    }

    fn move_to(&mut self, destination: Register, source: Register) {
        self.write(self.task.copy, destination, &[Some(source)], |_| None);
        self.bank.release(source);
    }
}
