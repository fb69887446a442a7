//! Gives steps registers, and writes their instructions.

use std::collections::HashMap;
use std::ops::Range;

use super::registers::{Bank, Exhausted, Register};
use super::spill::Frame;
use super::task::{Access, Reloadable, Task};
use crate::lower::text::{fill, operand_index};
use crate::spec::primitive::Type;
use crate::steps::{Apply, Id, Kind, Steps};

pub type Attempt<T> = Result<T, Exhausted>;

/// Where an operand is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Home {
    Reloadable(Reloadable),
    Hoisted(Id),
    Copy(Id, u32),
}

/// Which lanes hold elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Width {
    Whole,
    /// Those that a scalable ISA has been told of.
    Partial,
    /// As many as the assembler's `\lanes` says: all, or the first, which the others then repeat.
    WholeOrOne,
}

pub struct Emitter<'a> {
    pub task: &'a Task<'a>,
    /// The task's own, or for a while those of a fold.
    pub graph: &'a Steps,
    pub width: Width,
    pub bank: Bank,
    pub live: HashMap<Home, Register>,
    pub lines: Vec<String>,
    /// Set if values may go to the stack.
    pub frame: Option<Frame>,
}

impl<'a> Emitter<'a> {
    pub fn new(task: &'a Task<'a>) -> Self {
        let (graph, bank) = (&task.program.steps, Bank::new(&task.backend.registers));
        Self {
            task,
            graph,
            width: Width::Whole,
            bank,
            live: HashMap::new(),
            lines: Vec::new(),
            frame: None,
        }
    }

    /// Computes uniform steps, of which those that are `kept` stay in their registers.
    pub fn hoist(&mut self, steps: &[Id], kept: &[Id]) -> Attempt<()> {
        self.steps(steps, 0..1, kept)?;
        for &id in steps {
            if let Some(register) = self.live.remove(&Home::Copy(id, 0)) {
                self.live.insert(Home::Hoisted(id), register);
            }
        }
        Ok(())
    }

    pub fn hold(&mut self, value: Reloadable) -> Attempt<()> {
        let register = self.reload(value)?;
        self.live.insert(Home::Reloadable(value), register);
        Ok(())
    }

    /// For each step, for each copy. A value is freed at its last use unless it is `kept`.
    pub fn steps(&mut self, steps: &[Id], copies: Range<u32>, kept: &[Id]) -> Attempt<()> {
        let (task, graph) = (self.task, self.graph);
        let is_own = std::ptr::eq(graph, &task.program.steps);
        let load_of = |id: Id| task.loads.iter().find(|load| is_own && load.id == id);
        let operands_of = |id: Id| {
            let operands = graph[id].kind.operands().iter().filter(move |_| load_of(id).is_none());
            operands.map(|&operand| graph.behind_casts(operand))
        };
        let last_use: HashMap<Id, Id> = steps
            .iter()
            .flat_map(|&id| operands_of(id).map(move |operand| (operand, id)))
            .collect();
        let homes = |ids: &[Id]| {
            Vec::from_iter(
                ids.iter().flat_map(|&id| copies.clone().map(move |copy| Home::Copy(id, copy))),
            )
        };
        for (at, &id) in steps.iter().enumerate() {
            if is_own && self.frame.is_some() {
                let operands = Vec::from_iter(operands_of(id));
                // The result, a copy of an operand that it overwrites, and each constant.
                let spare =
                    2 + operands.iter().filter(|&&id| self.reloadable(id).is_some()).count();
                let is_read_by =
                    |value: Id, step: &Id| operands_of(*step).any(|read| read == value);
                let next_use =
                    |value| steps[at..].iter().take_while(|step| !is_read_by(value, step)).count();
                self.make_room(&homes(&operands), spare, next_use)?;
            }
            if let Some(load) = load_of(id) {
                self.load(load, copies.clone())?;
                continue;
            }
            let Kind::Apply(apply) = &graph[id].kind else { continue };
            let operands: Vec<Id> = operands_of(id).collect();
            let is_last_use = |operand: &Id| {
                last_use[operand] == id
                    && !kept.contains(operand)
                    && matches!(self.home(*operand, copies.start), Home::Copy(..))
            };
            let dying: Vec<Id> = operands.iter().copied().filter(is_last_use).collect();
            self.apply(id, apply, &operands, &dying, copies.clone())?;
        }
        if is_own { self.make_room(&homes(kept), 0, |_| 0) } else { Ok(()) }
    }

    fn load(&mut self, load: &Access<'_>, copies: Range<u32>) -> Attempt<()> {
        for copy in copies {
            let register = self.bank.take(Type::Float)?;
            self.transfer(load, copy, register);
            self.live.insert(Home::Copy(load.id, copy), register);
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
        let cost = |operand: Id| (!dying.contains(&operand), self.reloadable(operand).is_none());
        let forms = apply.syntax.overwriting.iter().zip(operands).enumerate();
        let forms = forms.filter_map(|(position, (form, &operand))| {
            Some((cost(operand), position, form.as_deref()?))
        });
        let (overwritten, syntax) = match forms.min() {
            Some((_, position, form)) => (Some(position), form),
            None => (None, apply.syntax.fresh.as_deref().unwrap_or_default()),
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
                    if !syntax.contains(';') {
                        dying.iter().for_each(|&home| self.release(home));
                    }
                    self.bank.take(self.graph[id].ty)?
                }
            };
            let tables = &self.task.tables;
            self.write(syntax, destination, &sources, |key| match key {
                "n" => apply.count.map(|count| count.to_string()),
                "table" => apply.table.as_ref().map(|own| {
                    let nearer = tables.iter().take_while(|table| table.name != own.name);
                    (4 * nearer.chain([own]).map(|table| table.values.len()).sum::<usize>())
                        .to_string()
                }),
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
    pub fn writable(&mut self, home: Home, dying: &[Home]) -> Attempt<Register> {
        if dying.contains(&home)
            && let Some(register) = self.live.remove(&home)
        {
            return Ok(register);
        }
        match (home, self.live.get(&home).copied()) {
            (Home::Reloadable(value), None) => self.reload(value),
            (_, source) => {
                let register = self.bank.take(Type::Float)?;
                self.write(self.task.copy, register, &[source], |_| None);
                Ok(register)
            }
        }
    }

    pub fn home(&self, id: Id, copy: u32) -> Home {
        match self.reloadable(id) {
            Some(value) => Home::Reloadable(value),
            None if self.live.contains_key(&Home::Hoisted(id)) => Home::Hoisted(id),
            None => Home::Copy(id, copy),
        }
    }

    /// Loads those of `operands` that are not in registers, and returns them for release.
    pub fn reload_missing(&mut self, operands: &[Id]) -> Attempt<Vec<Home>> {
        let mut borrowed = Vec::new();
        for &operand in operands {
            let Some(value) = self.reloadable(operand) else { continue };
            let home = Home::Reloadable(value);
            if !self.live.contains_key(&home) {
                let register = self.reload(value)?;
                self.live.insert(home, register);
                borrowed.push(home);
            }
        }
        Ok(borrowed)
    }

    pub fn reload(&mut self, value: Reloadable) -> Attempt<Register> {
        let (task, register) = (self.task, self.bank.take(Type::Float)?);
        let (syntax, offset) = match value {
            Reloadable::Param(index) => (task.param, index * size_of::<f32>()),
            Reloadable::Constant(bits) => {
                let entry = task.pool.iter().take_while(|&&entry| entry != bits).count();
                (task.constant, entry * task.backend.registers.pool_entry_bytes as usize)
            }
            Reloadable::Row(buffer) => {
                self.move_row(task.row_moves[0], buffer, register);
                return Ok(register);
            }
        };
        self.write(syntax, register, &[], |key| (key == "offset").then(|| offset.to_string()));
        Ok(register)
    }

    /// Stores the first lane as the current row's value, and frees the register.
    pub fn store_row(&mut self, buffer: usize, register: Register) {
        self.move_row(self.task.row_moves[1], buffer, register);
        self.bank.release(register);
    }

    fn move_row(&mut self, syntax: &str, buffer: usize, register: Register) {
        let pointer = &self.task.backend.registers.row_pointer;
        self.start_row(pointer, buffer);
        self.write(syntax, register, &[Some(register)], |key| {
            (key == "base").then(|| pointer.clone())
        });
    }

    pub fn start_row(&mut self, pointer: &str, buffer: usize) {
        self.add_lines(&fill(self.task.row_start, |key| match key {
            "base" => Some(pointer.to_owned()),
            "buffer" => Some(buffer.to_string()),
            _ => None,
        }));
    }

    pub fn release(&mut self, home: Home) {
        if let Some(register) = self.live.remove(&home) {
            self.bank.release(register);
        }
    }

    /// Loads or stores one copy.
    pub fn transfer(&mut self, access: &Access<'_>, copy: u32, register: Register) {
        let offset = copy * self.task.lanes * access.element_bytes;
        let [vector, one] = access.syntaxes;
        let either = format!(r".if \lanes > 1; {vector}; .else; {one}; .endif");
        let syntax = if self.width == Width::WholeOrOne { &either } else { vector };
        self.write(syntax, register, &[Some(register)], |key| match key {
            "base" => Some(access.pointer.to_owned()),
            "index" => Some(copy.to_string()),
            "double_index" => Some((2 * copy).to_string()),
            "offset" => Some(offset.to_string()),
            "odd" => Some(u8::from(access.is_odd).to_string()),
            _ => None,
        });
    }

    pub fn write(
        &mut self,
        syntax: &str,
        destination: Register,
        sources: &[Option<Register>],
        other: impl Fn(&str) -> Option<String>,
    ) {
        let filled = fill(syntax, |key| {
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
                _ if key == "pool" => Some(r"\routine\()_pool".to_owned()),
                _ => other(key),
            }
        });
        self.add_lines(&filled);
    }

    fn add_lines(&mut self, instructions: &str) {
        let lines = instructions.split(';').map(str::trim).filter(|line| !line.is_empty());
        self.lines.extend(lines.map(str::to_owned));
    }

    fn reloadable(&self, id: Id) -> Option<Reloadable> {
        let id = self.graph.behind_casts(id);
        self.task.reloadable(&self.graph[id].kind, id)
    }
}
