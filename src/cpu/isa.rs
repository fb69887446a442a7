//! Instruction sets. The enum and its feature checks are generated from the ISA tables.

use core::fmt;

include!(concat!(env!("ACTKERN_GENERATED"), "/isa.rs"));

impl Isa {
    /// Every ISA, of any architecture. Each comes after the levels that it includes.
    pub fn all() -> impl Iterator<Item = Isa> + Clone {
        ALL.iter().copied()
    }

    /// Whether `other` is this level or one below it.
    pub(crate) fn includes(self, other: Isa) -> bool {
        core::iter::successors(Some(self), |isa| isa.parent()).any(|isa| isa == other)
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
