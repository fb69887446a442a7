//! The free registers of one kernel.

use crate::spec::backend::Registers;
use crate::spec::primitive::Type;

/// The schedule needs more registers than there are. A leaner one is tried.
pub struct Exhausted;

#[derive(Clone, Copy, PartialEq)]
pub struct Register {
    pub number: u8,
    is_mask: bool,
}

#[derive(Clone)]
pub struct Bank {
    vectors: Vec<u8>,
    masks: Vec<u8>,
    has_mask_registers: bool,
    /// The fewest vector registers that have been free at once.
    pub least_free: usize,
}

impl Bank {
    pub fn new(registers: &Registers) -> Self {
        let first_on_top = |numbers: &[u8]| numbers.iter().rev().copied().collect();
        Self {
            vectors: first_on_top(&registers.vector),
            masks: first_on_top(&registers.mask),
            has_mask_registers: !registers.mask.is_empty(),
            least_free: registers.vector.len(),
        }
    }

    pub fn take(&mut self, ty: Type) -> Result<Register, Exhausted> {
        let is_mask = ty == Type::Mask && self.has_mask_registers;
        let number = self.free_list(is_mask).pop().ok_or(Exhausted)?;
        self.least_free = self.least_free.min(self.vectors.len());
        Ok(Register { number, is_mask })
    }

    /// How many vector registers are free.
    pub fn free(&self) -> usize {
        self.vectors.len()
    }

    pub fn release(&mut self, register: Register) {
        self.free_list(register.is_mask).push(register.number);
    }

    fn free_list(&mut self, is_mask: bool) -> &mut Vec<u8> {
        if is_mask { &mut self.masks } else { &mut self.vectors }
    }
}
