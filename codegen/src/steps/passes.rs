//! Cuts a formula into passes over a row, one for each level of its folds.
//!
//! - Folds that do not depend on each other share a pass; in assembly, as many as its registers hold.
//! - One value is kept for the last pass, if that spares it enough steps. It waits in `y` if that is
//!   f32 and the last pass does not need `x`. Otherwise intrinsics keep up to 4,096 elements on the
//!   stack and recompute the rest, and assembly recomputes it all.
//! - A `y` that needs none of the last folds is stored in their pass.
//! - The first pass adds `x` to any residual, which from then on stands for `x`.
//! - At a `row_if`, the folds behind the condition come first. Each branch then has passes of its own.

use super::graph::{Id, Kind, Steps};
use crate::spec::primitive::Type;

/// A value is kept for the last pass if that spares it this many steps.
const WORTH_KEEPING: usize = 6;

#[derive(PartialEq)]
pub enum Stage {
    Pass(Pass),
    /// The first stages for a row where `condition`, which is 1 or 0, is 1. Otherwise the second.
    Choice {
        condition: Id,
        then: Vec<Stage>,
        otherwise: Vec<Stage>,
    },
}

/// One sweep over a row. Only the last that sweeps stores results, so a call in place keeps its input until then.
#[derive(Clone, Default, PartialEq)]
pub struct Pass {
    /// Whether it adds each vector of `x` to the residual before it reads that.
    pub adds_residual: bool,
    /// The position of each output in the signature, and its step.
    pub stores: Vec<(usize, Id)>,
    /// The [`Kind::Fold`] steps that it gives.
    pub folds: Vec<Id>,
    /// A value that it saves for the last pass.
    pub keeps: Option<Kept>,
    /// The same, in that pass.
    pub takes: Option<Kept>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Kept {
    pub id: Id,
    /// Whether it waits in `y`. Otherwise the start of a row waits on the stack, and the rest is
    /// computed again.
    pub is_in_output: bool,
}

impl Pass {
    /// The steps whose values it stores, folds or keeps.
    pub fn roots(&self, steps: &Steps) -> Vec<Id> {
        let stored = self.stores.iter().map(|&(_, id)| id);
        let folded = self.folds.iter().map(|&fold| operand_of(steps, fold));
        stored.chain(folded).chain(self.keeps.map(|kept| kept.id)).collect()
    }
}

impl Stage {
    /// The passes and the choices of `stages`, each choice before its branches.
    pub fn flatten(stages: &[Self]) -> Vec<&Self> {
        let with_branches = |stage| match stage {
            &Self::Pass(_) => vec![stage],
            Self::Choice { then, otherwise, .. } => {
                [vec![stage], Self::flatten(then), Self::flatten(otherwise)].concat()
            }
        };
        stages.iter().flat_map(with_branches).collect()
    }

    pub fn roots(&self, steps: &Steps) -> Vec<Id> {
        match self {
            Self::Pass(pass) => pass.roots(steps),
            Self::Choice { condition, .. } => vec![*condition],
        }
    }
}

fn operand_of(steps: &Steps, fold: Id) -> Id {
    if let Kind::Fold(_, operand) = steps[fold].kind { operand } else { fold }
}

/// The passes that give every fold behind `roots`, but for those that are `done`. It adds them there.
/// A pass has at most `room` folds.
pub fn folding_passes(steps: &Steps, roots: &[Id], room: usize, done: &mut Vec<Id>) -> Vec<Stage> {
    let folds_in = |roots: Vec<Id>| {
        let needed = steps.needed_by(roots, None).into_iter();
        needed.filter(|&id| matches!(steps[id].kind, Kind::Fold(..))).collect::<Vec<_>>()
    };
    let mut passes = Vec::new();
    loop {
        let (mut ready, mut waiting, mut seen) =
            (Vec::new(), folds_in(roots.to_vec()), done.clone());
        while let Some(fold) = waiting.pop() {
            if !seen.contains(&fold) {
                seen.push(fold);
                let before = folds_in(vec![operand_of(steps, fold)]);
                ready.extend(before.iter().all(|other| done.contains(other)).then_some(fold));
                waiting.extend(before);
            }
        }
        if ready.is_empty() {
            return passes;
        }
        ready.sort_unstable();
        ready.truncate(room);
        done.extend(&ready);
        passes.push(Stage::Pass(Pass { folds: ready, ..Pass::default() }));
    }
}

/// Moves the stores of elements to `earlier` if they need none of its folds. `last` then sweeps nothing.
pub fn store_early(
    steps: &Steps,
    (earlier, last): (&mut Pass, &mut Pass),
    is_swept: impl Fn(usize) -> bool,
) {
    let swept = last.stores.iter().filter(|&&(at, _)| is_swept(at)).map(|&(_, id)| id);
    if steps.needed_by(swept, None).iter().all(|id| !earlier.folds.contains(id)) {
        earlier.stores.extend(last.stores.extract_if(.., |&mut (at, _)| is_swept(at)));
    }
}

/// Has `earlier` keep the value that spares `last` the most, if there is room for it.
pub fn keep_costliest(
    steps: &Steps,
    (earlier, last): (&mut Pass, &mut Pass),
    (has_f32_output, has_stack): (bool, bool),
) {
    let needed = |given| steps.needed_by(last.roots(steps), given);
    let (whole, computed) = (needed(None), steps.needed_by(earlier.roots(steps), None));
    let cost = |ids: &[Id]| steps.repeated(ids).count();
    let shared = whole.iter().copied().filter(|id| computed.contains(id));
    let candidates = shared.filter(|&id| steps[id].ty == Type::Float && !steps[id].is_uniform);
    let Some((left, id)) = candidates.map(|id| (cost(&needed(Some(id))), id)).min() else { return };
    // In a call in place, the kept value overwrites `x`.
    let reads_x = needed(Some(id)).iter().any(|&id| steps[id].kind == Kind::Input(0));
    let is_in_output = has_f32_output && !reads_x;
    if cost(&whole) - left >= WORTH_KEEPING && (is_in_output || has_stack) {
        earlier.keeps = Some(Kept { id, is_in_output });
        last.takes = earlier.keeps;
    }
}
