//! Dropping the picks whose kernels the specs no longer list.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use anyhow::Result;

use super::file::Tuned;
use crate::sources::Checkout;
use crate::{catalog, files, output};

/// Drops from `tuned`, which came from `path`, each pick that this build can tell is obsolete.
///
/// Any build has every family. Only one with `has_every_kernel` knows the variants and unrolls,
/// and only for its own target.
pub fn drop_picks(tuned: &mut Tuned, path: &Path, has_every_kernel: bool) -> Result<()> {
    let checkout = Checkout::read(files::folder_of(&files::destination(path)?))?;
    let unbuilt_ops = checkout.ops().filter(|op| catalog::current().op(op).is_none());
    let unbuilt_ops: Vec<String> = unbuilt_ops.map(|op| format!("_{op}_")).collect();
    let names = BTreeSet::from_iter(catalog::current().kernels().map(|kernel| kernel.name()));
    let families = BTreeSet::from_iter(catalog::current().kernels().map(catalog::family));
    let built = BTreeSet::from_iter(
        catalog::current().kernels().map(|k| (catalog::family(k), k.isa().name(), k.is_assembly())),
    );

    let is_obsolete = |name: &str, isa: &str, arch: Option<&str>| {
        let Some((family, _)) = name.rsplit_once(&format!("_{isa}_")) else { return false };
        if !families.contains(family) {
            // A folder's program has only the families that were asked for.
            return crate::folder::facts().is_none()
                && !unbuilt_ops.iter().any(|op| name.contains(op));
        }
        // 32-bit and 64-bit ARM share these ISAs' names but not their kernels.
        let is_own_target = arch.map_or(!isa.starts_with("neon"), |arch| arch == env::consts::ARCH);
        let knows_rivals = is_own_target && built.contains(&(family, isa, name.contains("_asm_")));
        has_every_kernel && knows_rivals && !names.contains(name)
    };
    for (name, is_dropped) in tuned.drop_picks(is_obsolete)? {
        let fate = if is_dropped { "is dropped" } else { "stays only for the sake of its comment" };
        output::note(format_args!("note: no kernel is named {name}, so that pick {fate}"));
    }
    Ok(())
}
