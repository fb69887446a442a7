//! One pass as a routine: the search for a schedule that fits the registers, and its lines.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;

use serde::Serialize;

use super::emit::{Attempt, Emitter, Home, Width};
use super::fold::Accumulator;
use super::spill::Frame;
use super::task::{Access, Reloadable, Task};
use crate::error::{Error, Result};
use crate::plan::Kernel;
use crate::steps::{Id, Kind, Stage};

#[derive(Default, PartialEq, Serialize)]
pub struct Routine {
    vectors: u32,
    /// Runs once, and for each row.
    setup: Vec<String>,
    row_setup: Vec<String>,
    /// Whether it has the loops below. A choice has none.
    sweeps: bool,
    /// Computes all the copies of the unrolled loop, then one vector or what is left of one.
    block: Vec<String>,
    single: Vec<String>,
    /// Runs at the end of each row.
    row_finish: Vec<String>,
    pointers: Vec<Pointer>,
    /// The pointers that the caller expects back.
    saved: Vec<String>,
    /// For the values that it spills.
    frame_bytes: usize,
    /// 32-bit words: the tables as they lie before the pool, and one for each of its entries.
    tables: Vec<String>,
    pool: Vec<String>,
    #[serde(skip)]
    spare_registers: usize,
}

#[derive(PartialEq, Serialize)]
struct Pointer {
    register: String,
    element_bytes: u32,
}

#[derive(Clone, Copy)]
struct Schedule<'a> {
    /// How many copies advance step by step together.
    interleave: u32,
    /// Whether values that are uniform over a row stay in registers.
    hoists: bool,
    /// The constants and parameters that do.
    resident: &'a [Reloadable],
    spills: bool,
}

pub fn routine(kernel: &Kernel<'_>, stage: &Stage) -> Result<Routine> {
    let task = Task::new(&kernel.recipe, &kernel.program, stage)?;
    let (registers, reloadables) = (&task.backend.registers, &task.reloadables);
    let tables: Vec<u32> = task.tables.iter().rev().flat_map(|table| table.bits()).collect();
    // Every ISA can take this much off a pointer in one instruction.
    const MOST_TABLE_WORDS: usize = 512;
    if task.pool.len().saturating_sub(1) as u32 * registers.pool_entry_bytes > registers.pool_reach
        || tables.len() > MOST_TABLE_WORDS
    {
        return Err(too_large(kernel, "has more constants than its pool can hold"));
    }
    let attempt = |schedule: Schedule<'_>| emit(&task, kernel.vectors, schedule).ok();

    let lean = |hoists| {
        (1..=kernel.vectors).rev().map(move |interleave| Schedule {
            interleave,
            hoists,
            resident: &[],
            spills: false,
        })
    };
    let (lean, mut best) = lean(true)
        .chain(lean(false))
        .chain([Schedule { interleave: 1, hoists: false, resident: &[], spills: true }])
        .find_map(|schedule| Some((schedule, attempt(schedule)?)))
        .ok_or_else(|| too_large(kernel, "needs more registers than the ISA has"))?;
    // Each spare register surely holds one constant. Holding one may also save a temporary.
    let most = if best.sweeps { reloadables.len() } else { 0 };
    for count in best.spare_registers.min(most)..=most {
        let resident = &reloadables[..count];
        let Some(better) = attempt(Schedule { resident, spills: false, ..lean }) else {
            break;
        };
        best = better;
    }

    let word = |bits: u32| format!("{bits:#010x}");
    let pool_word = |&bits: &u32| word(if task.backend.is_16_bit { bits * 0x1_0001 } else { bits });
    let pointer = |access: &Access<'_>| Pointer {
        register: access.pointer.to_owned(),
        element_bytes: access.element_bytes,
    };
    Ok(Routine {
        vectors: kernel.vectors,
        pointers: task.accesses().map(pointer).collect(),
        saved: registers.pointers[..task.accesses().count()]
            .iter()
            .skip(registers.unsaved_pointers)
            .cloned()
            .collect(),
        tables: tables.into_iter().map(word).collect(),
        pool: task.pool.iter().map(pool_word).collect(),
        ..best
    })
}

fn emit(task: &Task<'_>, vectors: u32, schedule: Schedule<'_>) -> Attempt<Routine> {
    let (steps, mut emitter, mut routine) =
        (&task.program.steps, Emitter::new(task), Routine::default());
    emitter.frame = schedule.spills.then(Frame::default);
    let is_computed = |&id: &Id| matches!(steps[id].kind, Kind::Input(_) | Kind::Apply(_));
    for &(buffer, id) in &task.row_stores {
        let id = steps.behind_casts(id);
        emitter.steps(
            &Vec::from_iter(steps.needed_by([id], None).into_iter().filter(is_computed)),
            0..1,
            &[id],
        )?;
        let home = emitter.home(id, 0);
        let value = emitter.writable(home, &[home])?;
        emitter.store_row(buffer, value);
    }

    let computed = task.looped.iter().copied().filter(is_computed);
    let (hoisted, looped): (Vec<Id>, Vec<Id>) =
        computed.partition(|&id| schedule.hoists && steps[id].is_uniform);
    let read_in_loop =
        looped.iter().flat_map(|&id| steps[id].kind.operands()).copied().chain(task.results());
    emitter.hoist(&hoisted, &Vec::from_iter(read_in_loop.map(|id| steps.behind_casts(id))))?;
    schedule.resident.iter().try_for_each(|&value| emitter.hold(value))?;
    let accumulators: Vec<_> =
        task.folds.iter().map(|folding| emitter.start_fold(folding)).collect::<Attempt<_>>()?;
    if !task.varies_by_row() {
        routine.setup = mem::take(&mut emitter.lines);
    }
    task.accesses().for_each(|access| emitter.start_row(access.pointer, access.buffer));
    routine.row_setup = mem::take(&mut emitter.lines);

    routine.sweeps = !task.results().is_empty();
    let has_block = task.is_scalable || vectors > 1;
    for first in (0..vectors).step_by(schedule.interleave as usize).filter(|_| has_block) {
        let copies = first..vectors.min(first + schedule.interleave);
        routine.block.extend(group(&mut emitter, &looped, copies, &accumulators)?);
    }
    emitter.width = if task.is_scalable { Width::Partial } else { Width::WholeOrOne };
    routine.single = group(&mut emitter, &looped, 0..1, &accumulators)?;
    accumulators.into_iter().try_for_each(|accumulator| emitter.finish_fold(accumulator))?;
    Ok(Routine {
        frame_bytes: emitter.frame.map_or(0, |frame| frame.slots() * task.vector_bytes()),
        spare_registers: emitter.bank.least_free,
        row_finish: emitter.lines,
        ..routine
    })
}

/// The lines that compute these copies, and store or fold them.
fn group<'a>(
    emitter: &mut Emitter<'a>,
    looped: &[Id],
    copies: Range<u32>,
    accumulators: &[Accumulator<'a>],
) -> Attempt<Vec<String>> {
    let (task, results) = (emitter.task, emitter.task.results());
    if let Some(sum) = &task.residual_sum {
        emitter.steps(&task.program.steps.needed_by([sum.id], None), copies.clone(), &[sum.id])?;
        for (copy, home) in copies.clone().map(|copy| (copy, Home::Copy(sum.id, copy))) {
            emitter.transfer(sum, copy, emitter.live[&home]);
            emitter.release(home);
        }
    }
    emitter.steps(looped, copies.clone(), &results)?;
    let borrowed = emitter.reload_missing(&results)?;
    for store in &task.stores {
        copies.clone().for_each(|copy| {
            emitter.transfer(store, copy, emitter.live[&emitter.home(store.id, copy)])
        });
    }
    for (at, (&accumulator, folding)) in accumulators.iter().zip(&task.folds).enumerate() {
        let is_last_use = task.folds[at + 1..].iter().all(|later| later.operand != folding.operand);
        let mut values = VecDeque::new();
        for copy in copies.clone() {
            let dying = is_last_use.then_some(Home::Copy(folding.operand, copy));
            let value = emitter.writable(emitter.home(folding.operand, copy), dying.as_slice())?;
            values.push_back(emitter.without_dead_lanes(accumulator, value)?);
        }
        emitter.accumulate(accumulator, values)?;
    }
    let homes = results.iter().flat_map(|&id| copies.clone().map(move |copy| Home::Copy(id, copy)));
    homes.chain(borrowed).for_each(|home| emitter.release(home));
    Ok(mem::take(&mut emitter.lines))
}

fn too_large(kernel: &Kernel<'_>, reason: &str) -> Error {
    Error::at(&kernel.span, format!("`{}` {reason}", kernel.name))
        .hint("shorten the formula, or bind each value nearer to its use")
}
