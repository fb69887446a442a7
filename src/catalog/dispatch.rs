//! The choice of a kernel for this CPU.

use core::ptr;
use core::sync::atomic::{AtomicPtr, Ordering};

use super::info::{Family, KernelInfo, Tier};
use super::params::are_exact_in_f16;
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::DType;
use crate::kernel::entry::Params;
use crate::kernel::signature::{Key, Stream};

/// A kernel that this CPU runs.
#[derive(Clone, Copy)]
pub(crate) struct Runnable(&'static KernelInfo);

impl Runnable {
    pub(crate) fn new(kernel: &'static KernelInfo) -> Result<Self, Error> {
        supported(kernel.isa()).map(|_| Self(kernel))
    }

    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn info(self) -> &'static KernelInfo {
        self.0
    }

    /// This kernel, unless it would round these parameters. Then the pick for a lower level.
    #[cfg_attr(actkern_inline, inline(always))]
    pub(crate) fn serving(self, [a, b, c, d]: Params, table: &Table) -> Self {
        if self.0.facts().rounds_params { self.unless_inexact(a, b, c, d, table) } else { self }
    }

    /// As an array, the parameters would be stored before every call, not only before this one.
    #[cold]
    #[inline(never)]
    fn unless_inexact(self, a: f32, b: f32, c: f32, d: f32, table: &Table) -> Self {
        if are_exact_in_f16(&[a, b, c, d]) {
            return self;
        }
        let lower = table.best_up_to(Some(self.0.isa().parent().unwrap_or(Isa::Scalar)));
        Self(lower).serving([a, b, c, d], table)
    }
}

/// An ISA that a caller asks for in place of dispatch's choice, if this CPU runs it.
#[inline]
pub(crate) fn supported(isa: Isa) -> Result<Option<Isa>, Error> {
    if isa.is_supported() { Ok(Some(isa)) } else { Err(Error::UnsupportedIsa(isa)) }
}

/// Where a table keeps its choice, as a constant cannot.
pub struct Choice(AtomicPtr<KernelInfo>);

impl Choice {
    /// None has been made.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }
}

/// An op's tables between two types, and then `None`s. A spec lists at most 16 forms besides the op alone.
pub(crate) type Forms = [Option<&'static Table>; 17];

/// The one of these that has this signature.
#[cfg_attr(actkern_inline, inline(always))]
pub(crate) fn find_form(forms: &Forms, key: Key) -> Option<&'static Table> {
    forms.iter().map_while(|table| *table).find(|table| table.key() == key)
}

/// The picks of one family, best ISA first.
pub struct Table {
    family: &'static Family,
    picks: &'static [&'static KernelInfo],
    choice: &'static Choice,
}

impl Table {
    /// A table whose last pick is scalar, and so runs everywhere.
    pub const fn new(
        family: &'static Family,
        picks: &'static [&'static KernelInfo],
        choice: &'static Choice,
    ) -> Self {
        assert!(matches!(picks[picks.len() - 1].isa(), Isa::Scalar));
        Self { family, picks, choice }
    }

    /// Among an op's tables, the one for these streams: in `tier` if there is one, else accurate.
    pub const fn find(
        mut tables: &[&'static Table],
        streams: &[Stream],
        tier: Tier,
    ) -> Option<&'static Table> {
        let mut found = None;
        while let [table, rest @ ..] = tables {
            if table.key().is(Key::of(streams)) {
                match table.family.tier {
                    own if own as u8 == tier as u8 => return Some(*table),
                    Tier::Accurate => found = Some(*table),
                    _ => {}
                }
            }
            tables = rest;
        }
        found
    }

    /// Among an op's tables, those from `x` to `y`: in `tier` where there is one, else accurate.
    pub(crate) const fn forms(all: &[&'static Table], x: DType, y: DType, tier: Tier) -> Forms {
        let (mut found, mut count, mut tables): (Forms, _, _) = ([None; _], 0, all);
        while let [table, rest @ ..] = tables {
            let streams = table.family.signature.streams;
            let is_wanted = streams[0].dtype as u8 == x as u8 && streams[1].dtype as u8 == y as u8;
            if is_wanted && matches!(table.family.tier, Tier::Accurate) {
                found[count] = Some(table.in_tier(all, tier));
                count += 1;
            }
            tables = rest;
        }
        found
    }

    /// Among an op's tables, the one of the same form and type in `tier`, or else this one.
    const fn in_tier(&'static self, mut tables: &[&'static Table], tier: Tier) -> &'static Table {
        while let [table, rest @ ..] = tables {
            let [own, other] = [self.family.signature.form, table.family.signature.form];
            if table.family.tier as u8 == tier as u8
                && table.key().is(self.key())
                && own.eq_ignore_ascii_case(other)
            {
                return table;
            }
            tables = rest;
        }
        self
    }

    /// What its kernels compute.
    pub const fn family(&self) -> &'static Family {
        self.family
    }

    #[inline]
    pub(crate) const fn key(&self) -> Key {
        self.scalar().key
    }

    /// The picks for every ISA of this build.
    pub const fn picks(&self) -> &'static [&'static KernelInfo] {
        self.picks
    }

    /// The pick that runs everywhere.
    #[inline]
    pub const fn scalar(&self) -> &'static KernelInfo {
        self.picks[self.picks.len() - 1]
    }

    /// The best kernel that this CPU runs and `ACTKERN_MAX_ISA` allows.
    #[inline]
    pub fn chosen(&self) -> &'static KernelInfo {
        self.known_pick().map_or_else(|| self.choose(), Runnable::info)
    }

    #[inline]
    pub(crate) fn known_pick(&self) -> Option<Runnable> {
        // Relaxed is enough: the pointee is immutable and static, and racing threads agree on it.
        // SAFETY: only `choose` stores to the pointer, and it stores a `&'static KernelInfo`.
        unsafe { self.choice.0.load(Ordering::Relaxed).as_ref() }.map(Runnable)
    }

    #[cold]
    fn choose(&self) -> &'static KernelInfo {
        let best = self.best_up_to(cap());
        self.choice.0.store(ptr::from_ref(best).cast_mut(), Ordering::Relaxed);
        best
    }

    /// The best kernel that this CPU runs, among those for `cap` and the levels below it.
    pub fn best_up_to(&self, cap: Option<Isa>) -> &'static KernelInfo {
        let allowed = |isa: Isa| cap.is_none_or(|cap| cap.includes(isa)) && isa.is_supported();
        self.picks.iter().copied().find(|pick| allowed(pick.isa())).unwrap_or(self.scalar())
    }

    /// The pick for `isa`, or without one dispatch's own choice.
    #[inline]
    pub(crate) fn pick_up_to(&self, isa: Option<Isa>) -> Runnable {
        Runnable(if isa.is_some() { self.best_up_to(isa) } else { self.chosen() })
    }

    #[inline]
    pub(crate) fn pick(&self) -> Runnable {
        Runnable(self.chosen())
    }
}

/// The ISA that `ACTKERN_MAX_ISA` names, unless that is unset or empty.
pub fn cap_from_env() -> Result<Option<Isa>, Error> {
    #[cfg(feature = "std")]
    if let Some(name) = std::env::var_os("ACTKERN_MAX_ISA").filter(|name| !name.is_empty()) {
        let isa: Isa = name.to_string_lossy().trim_ascii().parse()?;
        return if isa.is_for_this_target() {
            Ok(Some(isa))
        } else {
            Err(Error::UnsupportedIsa(isa))
        };
    }
    Ok(None)
}

#[cfg(feature = "std")]
fn cap() -> Option<Isa> {
    use std::io::Write;

    static CAP: std::sync::OnceLock<Option<Isa>> = std::sync::OnceLock::new();
    *CAP.get_or_init(|| {
        cap_from_env().unwrap_or_else(|error| {
            // A mistyped setting should not stop an engine, and neither should a closed stderr.
            let cause = crate::error::AboutIsa(&error);
            let _ = writeln!(std::io::stderr(), "actkern: ignoring ACTKERN_MAX_ISA: {cause}");
            None
        })
    })
}

#[cfg(not(feature = "std"))]
fn cap() -> Option<Isa> {
    None
}
