//! What the generator tells the runtime about an op's type.

use super::definition::OpInfo;
use super::dispatch::Table;
use super::info::Tier;
use super::list::Catalog;
use crate::kernel::entry::Params;

/// The generated half of the traits of ops.
///
/// Read its constants in `const` blocks, so that only the part in use reaches the program.
pub trait Op: Copy + Send + Sync + 'static {
    /// The tier whose kernels calls use.
    #[doc(hidden)]
    const TIER: Tier = Tier::Accurate;
    /// Whether large calls use rayon's pool.
    #[doc(hidden)]
    const PARALLEL: bool = false;
    #[doc(hidden)]
    const INFO: &'static OpInfo;
    /// One for each signature and tier.
    #[doc(hidden)]
    const TABLES: &'static [&'static Table];
    /// Every kernel that was generated along with this op.
    #[doc(hidden)]
    const CATALOG: &'static Catalog;

    /// The parameters, or `None` if they are invalid. The prefix keeps it clear of users' methods.
    #[doc(hidden)]
    fn __params(&self) -> Option<Params>;
}
