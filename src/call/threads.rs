//! Splitting a call over rayon's current pool. Kernels own no threads.

use core::ops::Range;

use crate::catalog::op::Op;

/// Whether a call may use more than its caller's thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Threads {
    One,
    /// The current pool, for calls of at least this many elements.
    #[cfg(feature = "rayon")]
    Pool {
        least_elements: usize,
    },
}

#[cfg(feature = "rayon")]
impl Threads {
    // docs/performance.md has the measurements behind the sizes.
    /// For kernels that spend their time computing.
    pub(crate) const FOR_HEAVY_WORK: Self = Self::Pool { least_elements: 1 << 17 };
    /// For normalisations, which take about half as long.
    pub(crate) const FOR_LIGHT_ROWS: Self = Self::Pool { least_elements: 1 << 18 };
    /// For kernels that are about as quick as a copy.
    pub(crate) const FOR_LIGHT_WORK: Self = Self::Pool { least_elements: 1 << 21 };
}

impl Threads {
    #[cfg_attr(actkern_inline, inline(always))]
    #[cfg_attr(not(feature = "rayon"), allow(unused_variables))]
    pub(crate) fn of<A: Op>(op: &A) -> Self {
        #[cfg(feature = "rayon")]
        if A::PARALLEL {
            let is_light = crate::catalog::op::is_light(op);
            return if is_light { Self::FOR_LIGHT_WORK } else { Self::FOR_HEAVY_WORK };
        }
        Self::One
    }

    /// Whether a call of this many elements stays on the caller's thread.
    #[cfg_attr(actkern_inline, inline(always))]
    #[cfg_attr(not(feature = "rayon"), allow(unused_variables))]
    pub(crate) fn keeps(self, elements: usize) -> bool {
        match self {
            Self::One => true,
            #[cfg(feature = "rayon")]
            Self::Pool { least_elements } => cfg!(miri) || elements < least_elements,
        }
    }

    /// Calls `work` on disjoint ranges that cover `0..items`, where an item has `item_len` elements.
    #[inline]
    pub(crate) fn split(self, items: usize, item_len: usize, work: impl Fn(Range<usize>) + Sync) {
        match self {
            #[cfg(feature = "rayon")]
            // Miri rejects rayon's pool.
            _ if !self.keeps(items.saturating_mul(item_len)) => {
                share(items, item_len, &work);
            }
            _ if items == 0 || item_len == 0 => {}
            _ => work(0..items),
        }
    }
}

/// The caller works too, so it loses nothing while a sleeping worker wakes.
#[cfg(feature = "rayon")]
fn share(items: usize, item_len: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    use core::sync::atomic::{AtomicUsize, Ordering};

    use super::float_mode::FloatMode;

    /// Small enough for the threads to finish together, and large enough to hide the claim.
    const CHUNK_ELEMENTS: usize = 1 << 14;
    let chunk = CHUNK_ELEMENTS.div_ceil(item_len);
    let chunks = items.div_ceil(chunk);
    let run = |index: usize| work(index * chunk..items.min((index + 1) * chunk));
    let next = AtomicUsize::new(1);
    let claim_chunks = || loop {
        let claimed = next.fetch_add(1, Ordering::Relaxed);
        if claimed >= chunks {
            break;
        }
        run(claimed);
    };
    // If this call starts the global pool, its other users must not inherit the caller's mode.
    FloatMode::DEFAULT.apply_to(&|| _ = rayon::current_num_threads());
    let mode = FloatMode::current();
    rayon::in_place_scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(chunks) {
            scope.spawn(|_| mode.apply_to(&claim_chunks));
        }
        claim_chunks();
        // The workers finish meanwhile, so the caller seldom has to sleep and be woken.
        run(0);
    });
}
