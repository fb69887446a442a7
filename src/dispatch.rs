//! The choice of a kernel for this CPU.

use core::ptr;
use core::sync::atomic::{AtomicPtr, Ordering};

use crate::{Error, Isa, KernelInfo};

/// The picks for one op, form, dtype and tier, best ISA first.
pub struct Table {
    rows: &'static [&'static KernelInfo],
    chosen: AtomicPtr<KernelInfo>,
}

impl Table {
    /// A table whose last row is scalar, and so runs everywhere.
    pub const fn new(rows: &'static [&'static KernelInfo]) -> Self {
        assert!(matches!(rows[rows.len() - 1].isa(), Isa::Scalar));
        Self { rows, chosen: AtomicPtr::new(ptr::null_mut()) }
    }

    /// The picks for every ISA of this build.
    pub fn rows(&self) -> &'static [&'static KernelInfo] {
        self.rows
    }

    /// The best kernel that this CPU runs and `ACTKERN_MAX_ISA` allows.
    #[inline]
    pub fn chosen(&self) -> &'static KernelInfo {
        // Relaxed is enough: the pointee is immutable and static, and racing threads agree on it.
        // SAFETY: only `choose` stores to the pointer, and it stores a `&'static KernelInfo`.
        unsafe { self.chosen.load(Ordering::Relaxed).as_ref() }.unwrap_or_else(|| self.choose())
    }

    #[cold]
    fn choose(&self) -> &'static KernelInfo {
        let best = self.best_up_to(cap());
        self.chosen.store(ptr::from_ref(best).cast_mut(), Ordering::Relaxed);
        best
    }

    /// The best kernel that this CPU runs, among those for the levels below `isa`.
    pub(crate) fn best_below(&self, isa: Isa) -> &'static KernelInfo {
        self.best_up_to(Some(isa.parent().unwrap_or(Isa::Scalar)))
    }

    /// The best kernel that this CPU runs, among those for `cap` and the levels below it.
    pub fn best_up_to(&self, cap: Option<Isa>) -> &'static KernelInfo {
        let allowed = |isa: Isa| cap.is_none_or(|cap| cap.includes(isa)) && isa.is_supported();
        let scalar = self.rows[self.rows.len() - 1];
        self.rows.iter().copied().find(|row| allowed(row.isa())).unwrap_or(scalar)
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
            let cause = error.about_isa();
            let _ = writeln!(std::io::stderr(), "actkern: ignoring ACTKERN_MAX_ISA: {cause}");
            None
        })
    })
}

#[cfg(not(feature = "std"))]
fn cap() -> Option<Isa> {
    None
}
