//! Steps to assembly, through a last-use register allocator that never spills.
//!
//! When registers run short it first reloads constants from a pool, then interleaves fewer copies,
//! and last recomputes uniform values in the loop.

mod emit;

use std::rc::Rc;

use serde::Serialize;

use self::emit::{Emitter, Schedule, Spellings};
use crate::error::{Error, Result};
use crate::plan::Kernel;
use crate::spec::kinds::DType;
use crate::spec::math::Table;
use crate::steps::{Id, Kind, Program};

#[derive(Serialize)]
pub struct Routine {
    /// Runs once.
    setup: Vec<String>,
    /// Computes all the copies of the unrolled loop.
    block: Vec<String>,
    /// Computes one vector.
    single: Vec<String>,
    /// Runs once, at the end.
    finish: Vec<String>,
    /// One 32-bit word for each entry.
    pool: Vec<String>,
    tables: Vec<LabelledTable>,
}

#[derive(Serialize)]
struct LabelledTable {
    label: String,
    words: Vec<String>,
}

/// A value that one instruction can load again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reloadable {
    Constant(u32),
    Param(usize),
}

/// `label` keeps the kernel's local labels apart from the others in its file.
pub fn routine(kernel: &Kernel<'_>, label: &str) -> Result<Routine> {
    let (program, backend) = (&*kernel.program, kernel.recipe.backend);
    let needed = program.needed_by(program.result);
    let steps: Vec<Id> = (0..needed.len()).filter(|&id| needed[id]).collect();
    let reloadables = most_used_first(program, &steps);
    let mut pool: Vec<u32> = reloadables
        .iter()
        .filter_map(|value| if let Reloadable::Constant(bits) = value { Some(*bits) } else { None })
        .collect();
    let neutral = kernel.recipe.op.fold().map(|fold| fold.neutral().to_bits());
    pool.extend(neutral.filter(|bits| !pool.contains(bits)));
    if pool.len().saturating_sub(1) as u32 * backend.registers.pool_entry_bytes
        > backend.registers.pool_reach
    {
        return Err(too_large(kernel, "has more constants than its pool can hold"));
    }
    let spellings = Spellings::of(&kernel.recipe)?;
    let attempt = |schedule: Schedule<'_>| {
        Emitter::new(program, &spellings, &pool, label).run(&steps, kernel.vectors, schedule).ok()
    };

    let (lean, mut best) = [true, false]
        .into_iter()
        .flat_map(|hoists| {
            (1..=kernel.vectors).rev().map(move |interleave| Schedule {
                interleave,
                hoists,
                resident: &[],
            })
        })
        .find_map(|schedule| Some((schedule, attempt(schedule)?)))
        .ok_or_else(|| too_large(kernel, "needs more registers than the ISA has"))?;
    // Each spare register surely holds one constant. Holding one may also save a temporary.
    for count in best.spare_registers.min(reloadables.len())..=reloadables.len() {
        let Some(better) = attempt(Schedule { resident: &reloadables[..count], ..lean }) else {
            break;
        };
        best = better;
    }

    let word = |bits: u32| format!("{bits:#010x}");
    let pool_word = |&bits: &u32| match kernel.recipe.isa.element {
        DType::F32 => word(bits),
        _ => word(u32::from(half::f16::from_f32_const(f32::from_bits(bits)).to_bits()) * 0x1_0001),
    };
    let labelled = |table: Rc<Table>| LabelledTable {
        label: table_label(label, &table),
        words: table.bits().into_iter().map(word).collect(),
    };
    Ok(Routine {
        setup: best.setup,
        block: best.block,
        single: best.single,
        finish: best.finish,
        pool: pool.iter().map(pool_word).collect(),
        tables: program.tables().into_iter().map(labelled).collect(),
    })
}

fn table_label(label: &str, table: &Table) -> String {
    format!("L({label}_{})", table.name)
}

/// The step that holds the bits of `id`.
fn behind_casts(program: &Program, id: Id) -> Id {
    if let Kind::Cast(operand) = program.steps[id].kind { operand } else { id }
}

fn reloadable(program: &Program, id: Id) -> Option<Reloadable> {
    match program.steps[behind_casts(program, id)].kind {
        Kind::Constant(bits) => Some(Reloadable::Constant(bits)),
        Kind::Param(index) => Some(Reloadable::Param(index)),
        _ => None,
    }
}

fn most_used_first(program: &Program, steps: &[Id]) -> Vec<Reloadable> {
    let applied = steps
        .iter()
        .map(|&id| &program.steps[id])
        .filter(|step| matches!(step.kind, Kind::Apply(_)));
    let uses = applied
        .flat_map(|step| step.kind.operands().iter().map(|&operand| (operand, !step.is_uniform)));
    let mut counts: Vec<(Reloadable, usize)> = Vec::new();
    for (id, is_in_loop) in uses.chain([(program.result, true)]) {
        let Some(value) = reloadable(program, id) else { continue };
        match counts.iter_mut().find(|(known, _)| *known == value) {
            Some((_, count)) => *count += usize::from(is_in_loop),
            None => counts.push((value, usize::from(is_in_loop))),
        }
    }
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts.into_iter().map(|(value, _)| value).collect()
}

fn too_large(kernel: &Kernel<'_>, reason: &str) -> Error {
    Error::at(&kernel.span, format!("`{}` {reason}", kernel.name))
        .hint("shorten the formula, or bind each value nearer to its use")
}
