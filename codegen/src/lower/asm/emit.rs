//! One attempt to give a kernel's steps registers.

mod fold;

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::ops::Range;

use self::fold::{Accumulator, Folding};
use super::{Reloadable, behind_casts, reloadable, table_label};
use crate::lower::registers::{Bank, Exhausted, Register};
use crate::lower::{fill, operand_index};
use crate::spec::backend::{Part, Registers};
use crate::steps::{Apply, Id, Kind, Program, Recipe, Type};

type Attempt<T> = Result<T, Exhausted>;

#[derive(Clone, Copy)]
pub struct Schedule<'a> {
    /// How many copies advance step by step together.
    pub interleave: u32,
    /// Whether values computed from the parameters stay in registers.
    pub hoists: bool,
    /// The constants and parameters that do.
    pub resident: &'a [Reloadable],
}

pub struct Emitted {
    pub setup: Vec<String>,
    pub block: Vec<String>,
    pub single: Vec<String>,
    pub finish: Vec<String>,
    pub spare_registers: usize,
}

/// What every kernel of a back end and dtype needs besides primitives.
pub struct Spellings<'a> {
    registers: &'a Registers,
    constant: &'a str,
    param: &'a str,
    copy: &'a str,
    load: &'a str,
    /// `None` in a kernel that only folds.
    store: Option<&'a str>,
    folding: Option<Folding<'a>>,
    inputs: [&'a str; 2],
    output: &'a str,
    vector_bytes: u32,
}

impl<'a> Spellings<'a> {
    pub fn of(recipe: &Recipe<'a>) -> crate::error::Result<Self> {
        let (backend, dtype) = (recipe.backend, recipe.family.dtype);
        let (_, memory) = backend.format_of(dtype)?;
        let moves = memory.load.as_deref().zip(memory.store.as_deref());
        let (load, store) = moves.ok_or_else(|| backend.incomplete("a `load` or a `store`"))?;
        Ok(Self {
            registers: &backend.registers,
            constant: backend.part(Part::Constant)?,
            param: backend.part(Part::Param)?,
            copy: backend.part(Part::Copy)?,
            load,
            store: recipe.op.stores().then_some(store),
            folding: Folding::of(recipe)?,
            inputs: [backend.part(Part::X)?, backend.part(Part::Second)?],
            output: backend.part(Part::Y)?,
            vector_bytes: recipe.isa.lanes * dtype.bytes(),
        })
    }
}

/// Where an operand is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Home {
    Reloadable(Reloadable),
    Hoisted(Id),
    Copy(Id, u32),
}

pub struct Emitter<'a> {
    program: &'a Program,
    spellings: &'a Spellings<'a>,
    pool: &'a [u32],
    label: &'a str,
    bank: Bank,
    live: HashMap<Home, Register>,
    accumulator: Option<Accumulator<'a>>,
    lines: Vec<String>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        program: &'a Program,
        spellings: &'a Spellings<'a>,
        pool: &'a [u32],
        label: &'a str,
    ) -> Self {
        Self {
            program,
            spellings,
            pool,
            label,
            bank: Bank::new(spellings.registers),
            live: HashMap::new(),
            accumulator: None,
            lines: Vec::new(),
        }
    }

    pub fn run(mut self, steps: &[Id], vectors: u32, schedule: Schedule<'_>) -> Attempt<Emitted> {
        let program = self.program;
        let computed = steps
            .iter()
            .copied()
            .filter(|&id| matches!(program.steps[id].kind, Kind::Input(_) | Kind::Apply(_)));
        let (hoisted, looped): (Vec<Id>, Vec<Id>) =
            computed.partition(|&id| schedule.hoists && program.steps[id].is_uniform);

        let read_in_loop = looped
            .iter()
            .flat_map(|&id| program.steps[id].kind.operands())
            .chain([&program.result]);
        let kept: Vec<Id> = read_in_loop.map(|&id| behind_casts(program, id)).collect();
        self.steps(&hoisted, 0..1, &kept)?;
        for &id in &hoisted {
            if let Some(register) = self.live.remove(&Home::Copy(id, 0)) {
                self.live.insert(Home::Hoisted(id), register);
            }
        }
        for &value in schedule.resident {
            let register = self.reload(value)?;
            self.live.insert(Home::Reloadable(value), register);
        }
        if let Some(folding) = &self.spellings.folding {
            self.accumulator = Some(self.start_fold(folding)?);
        }
        let setup = mem::take(&mut self.lines);

        for first in (0..vectors).step_by(schedule.interleave as usize) {
            self.group(&looped, first..vectors.min(first + schedule.interleave), false)?;
        }
        let block = mem::take(&mut self.lines);
        self.group(&looped, 0..1, true)?;
        let single = mem::take(&mut self.lines);
        if let Some(accumulator) = self.accumulator {
            self.finish_fold(accumulator)?;
        }
        let spare_registers = self.bank.least_free;
        Ok(Emitted { setup, block, single, finish: self.lines, spare_registers })
    }

    /// Computes these copies, and stores or folds them.
    fn group(&mut self, steps: &[Id], copies: Range<u32>, may_be_partial: bool) -> Attempt<()> {
        let result = behind_casts(self.program, self.program.result);
        self.steps(steps, copies.clone(), &[result])?;
        let borrowed = self.reload_missing(&[result])?;
        let mut values = VecDeque::new();
        for copy in copies {
            let home = self.home(result, copy);
            if let Some(store) = self.spellings.store {
                self.transfer(store, self.spellings.output, copy, self.live[&home]);
            }
            if let Some(accumulator) = self.accumulator {
                let mut value = self.writable(home, &[Home::Copy(result, copy)])?;
                if may_be_partial {
                    value = self.without_dead_lanes(accumulator, value)?;
                }
                values.push_back(value);
            }
            self.release(Home::Copy(result, copy));
        }
        borrowed.into_iter().for_each(|home| self.release(home));
        self.accumulator.map_or(Ok(()), |accumulator| self.accumulate(accumulator, values))
    }

    /// For each step, for each copy. A value is freed at its last use unless it is `kept`.
    fn steps(&mut self, steps: &[Id], copies: Range<u32>, kept: &[Id]) -> Attempt<()> {
        let program = self.program;
        let operands_of = |id: Id| {
            program.steps[id].kind.operands().iter().map(|&operand| behind_casts(program, operand))
        };
        let last_use: HashMap<Id, Id> = steps
            .iter()
            .flat_map(|&id| operands_of(id).map(move |operand| (operand, id)))
            .collect();
        for &id in steps {
            let Kind::Apply(apply) = &program.steps[id].kind else {
                self.input(id, copies.clone())?;
                continue;
            };
            let operands: Vec<Id> = operands_of(id).collect();
            let is_last_use = |operand: &Id| {
                last_use[operand] == id
                    && !kept.contains(operand)
                    && matches!(self.home(*operand, copies.start), Home::Copy(..))
            };
            let dying: Vec<Id> = operands.iter().copied().filter(is_last_use).collect();
            self.apply(id, apply, &operands, &dying, copies.clone())?;
        }
        Ok(())
    }

    fn input(&mut self, id: Id, copies: Range<u32>) -> Attempt<()> {
        let is_second = self.program.steps[id].kind == Kind::Input(1);
        for copy in copies {
            let register = self.bank.take(Type::Float)?;
            self.transfer(
                self.spellings.load,
                self.spellings.inputs[usize::from(is_second)],
                copy,
                register,
            );
            self.live.insert(Home::Copy(id, copy), register);
        }
        Ok(())
    }

    fn apply(
        &mut self,
        id: Id,
        apply: &Apply,
        operands: &[Id],
        dying: &[Id],
        copies: Range<u32>,
    ) -> Attempt<()> {
        // Best is to overwrite a value that dies here, then a constant that is loaded anyway.
        let cost =
            |operand: Id| (!dying.contains(&operand), reloadable(self.program, operand).is_none());
        let forms = apply.spelling.overwriting.iter().zip(operands).enumerate();
        let forms = forms.filter_map(|(position, (form, &operand))| {
            Some((cost(operand), position, form.as_deref()?))
        });
        let (overwritten, spelling) = match forms.min() {
            Some((_, position, form)) => (Some(position), form),
            None => (None, apply.spelling.fresh.as_deref().unwrap_or_default()),
        };
        let read: Vec<Id> = (0..operands.len())
            .filter(|&position| Some(position) != overwritten)
            .map(|position| operands[position])
            .collect();
        let borrowed = self.reload_missing(&read)?;

        for copy in copies {
            let homes: Vec<Home> =
                operands.iter().map(|&operand| self.home(operand, copy)).collect();
            let mut sources: Vec<Option<Register>> =
                homes.iter().map(|home| self.live.get(home).copied()).collect();
            let dying: Vec<Home> = dying.iter().map(|&operand| Home::Copy(operand, copy)).collect();
            let destination = match overwritten {
                Some(position) => {
                    *sources[position].insert(self.writable(homes[position], &dying)?)
                }
                None => {
                    // A sequence may write its destination before it has read every source.
                    if !spelling.contains(';') {
                        dying.iter().for_each(|&home| self.release(home));
                    }
                    self.bank.take(self.program.steps[id].ty)?
                }
            };
            let label = self.label;
            self.write(spelling, destination, &sources, |key| match key {
                "n" => apply.count.map(|count| count.to_string()),
                "table" => apply.table.as_ref().map(|table| table_label(label, table)),
                "pool" => Some(format!("L({label}_pool)")),
                "mask" => apply.table.as_ref().map(|table| (table.values.len() - 1).to_string()),
                "index_shift" => {
                    apply.table.as_ref().map(|table| (32 - table.values.len().ilog2()).to_string())
                }
                _ => None,
            });
            dying.iter().for_each(|&home| self.release(home));
            self.live.insert(Home::Copy(id, copy), destination);
        }
        borrowed.into_iter().for_each(|home| self.release(home));
        Ok(())
    }

    /// A register with the value at `home` that nothing will read again.
    fn writable(&mut self, home: Home, dying: &[Home]) -> Attempt<Register> {
        if dying.contains(&home)
            && let Some(register) = self.live.remove(&home)
        {
            return Ok(register);
        }
        match (home, self.live.get(&home).copied()) {
            (Home::Reloadable(value), None) => self.reload(value),
            (_, source) => {
                let register = self.bank.take(Type::Float)?;
                self.write(self.spellings.copy, register, &[source], |_| None);
                Ok(register)
            }
        }
    }

    fn home(&self, id: Id, copy: u32) -> Home {
        match reloadable(self.program, id) {
            Some(value) => Home::Reloadable(value),
            None if self.live.contains_key(&Home::Hoisted(id)) => Home::Hoisted(id),
            None => Home::Copy(id, copy),
        }
    }

    /// Loads those of `operands` that are not in registers, and returns them for release.
    fn reload_missing(&mut self, operands: &[Id]) -> Attempt<Vec<Home>> {
        let mut borrowed = Vec::new();
        for value in operands.iter().filter_map(|&operand| reloadable(self.program, operand)) {
            let home = Home::Reloadable(value);
            if !self.live.contains_key(&home) {
                let register = self.reload(value)?;
                self.live.insert(home, register);
                borrowed.push(home);
            }
        }
        Ok(borrowed)
    }

    fn reload(&mut self, value: Reloadable) -> Attempt<Register> {
        let (spelling, offset) = match value {
            Reloadable::Param(index) => (self.spellings.param, index * size_of::<f32>()),
            Reloadable::Constant(bits) => {
                let entry = self.pool.iter().take_while(|&&entry| entry != bits).count();
                (
                    self.spellings.constant,
                    entry * self.spellings.registers.pool_entry_bytes as usize,
                )
            }
        };
        let register = self.bank.take(Type::Float)?;
        self.write(spelling, register, &[], |key| (key == "offset").then(|| offset.to_string()));
        Ok(register)
    }

    fn release(&mut self, home: Home) {
        if let Some(register) = self.live.remove(&home) {
            self.bank.release(register);
        }
    }

    /// Loads or stores one copy.
    fn transfer(&mut self, spelling: &str, base: &str, copy: u32, register: Register) {
        let offset = copy * self.spellings.vector_bytes;
        self.write(spelling, register, &[Some(register)], |key| match key {
            "base" => Some(base.to_owned()),
            "index" => Some(copy.to_string()),
            "offset" => Some(offset.to_string()),
            _ => None,
        });
    }

    fn write(
        &mut self,
        spelling: &str,
        destination: Register,
        sources: &[Option<Register>],
        other: impl Fn(&str) -> Option<String>,
    ) {
        let filled = fill(spelling, |key| {
            let (name, half) = key.split_once('.').unwrap_or((key, ""));
            let register = if name == "d" {
                Some(destination)
            } else {
                operand_index(name).and_then(|index| *sources.get(index)?)
            };
            match (register.map(|register| u32::from(register.number)), half) {
                (Some(number), "") => Some(number.to_string()),
                // 32-bit ARM names the halves of q3 d6 and d7.
                (Some(number), "lo") => Some((2 * number).to_string()),
                (Some(number), "hi") => Some((2 * number + 1).to_string()),
                _ => other(key),
            }
        });
        self.lines.extend(
            filled.split(';').map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned),
        );
    }
}
