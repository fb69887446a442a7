//! The last resort for a formula with more live values than registers: the stack.

use super::emit::{Attempt, Emitter, Home};
use super::registers::Exhausted;
use crate::spec::backend::Part;
use crate::spec::primitive::Type;
use crate::steps::Id;

/// As many as one instruction can address.
const MOST_SLOTS: usize = 63;

/// What is in each slot of a routine's frame.
#[derive(Default)]
pub struct Frame(Vec<Option<Home>>);

impl Frame {
    pub fn slots(&self) -> usize {
        self.0.len()
    }
}

impl Emitter<'_> {
    /// Brings `needed` into registers and leaves `spare` others free. The values that go to the stack
    /// for that are those whose `next_use` is furthest off.
    pub fn make_room(
        &mut self,
        needed: &[Home],
        spare: usize,
        next_use: impl Fn(Id) -> usize,
    ) -> Attempt<()> {
        let Some(Frame(mut slots)) = self.frame.take() else { return Ok(()) };
        let is_needed = |slot: &Option<Home>| slot.is_some_and(|home| needed.contains(&home));
        while self.bank.free() < spare + slots.iter().filter(|slot| is_needed(slot)).count() {
            let idle = self.live.keys().filter(|home| !needed.contains(home));
            let idle = idle.filter_map(|&home| match home {
                Home::Copy(id, copy) => Some((next_use(id), id, copy)),
                _ => None,
            });
            let Some((_, id, copy)) = idle.max() else { break };
            let (home, slot) = (Home::Copy(id, copy), slots.iter().position(Option::is_none));
            let slot = slot.unwrap_or(slots.len());
            if slot == MOST_SLOTS {
                return Err(Exhausted);
            }
            slots.resize(slots.len().max(slot + 1), None);
            slots[slot] = Some(home);
            self.move_slot(Part::Spill, slot, home)?;
            self.release(home);
        }
        for (slot, held) in slots.iter_mut().enumerate() {
            if let Some(home) = held.take_if(|home| needed.contains(home)) {
                self.live.insert(home, self.bank.take(Type::Float)?);
                self.move_slot(Part::Unspill, slot, home)?;
            }
        }
        self.frame = Some(Frame(slots));
        Ok(())
    }

    fn move_slot(&mut self, part: Part, slot: usize, home: Home) -> Attempt<()> {
        let (task, register) = (self.task, self.live[&home]);
        let syntax = task.backend.part(part).map_err(|_| Exhausted)?;
        let offset = slot * task.vector_bytes();
        self.write(syntax, register, &[Some(register)], |key| {
            (key == "offset").then(|| offset.to_string())
        });
        Ok(())
    }
}
