//! Opening a `tuned.toml` that this build's picks belong in.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::file::Tuned;
use crate::files::{self, Edit};
use crate::sources::{self, Checkout};
use crate::{catalog, output};

const OWN_OPS_ONLY: &str = "without `--specs DIR` this command tunes only actkern's own ops";

/// Reads the file, or starts a new one.
pub fn open(path: &Path) -> Result<(Edit, Tuned)> {
    let edit = Edit::open_or_new(path)?;
    let tuned = Tuned::parse(&edit.text).and_then(|tuned| check_owner(path, &tuned).and(Ok(tuned)));
    Ok((edit, tuned.with_context(|| format!("cannot update {}", path.display()))?))
}

/// Writes `tuned`, which came from `edit`.
pub fn save(mut edit: Edit, tuned: &Tuned) -> Result<()> {
    edit.text = tuned.text();
    let (path, is_changed) = (edit.path.display().to_string(), edit.is_changed());
    files::save(&[edit])?;
    output::note(match is_changed {
        true => format!("wrote {path}; the next build uses it"),
        false => format!("{path} needs no change"),
    });
    Ok(())
}

fn check_owner(path: &Path, tuned: &Tuned) -> Result<()> {
    if crate::folder::facts().is_some() {
        return Ok(());
    }
    for file in [std::path::absolute(path)?, files::destination(path)?] {
        let folder = files::folder_of(&file);
        let is_a_dependents = folder.join("ops").is_dir() && !folder.join("isas").is_dir();
        ensure!(!is_a_dependents, "it is beside another crate's specs, and {OWN_OPS_ONLY}");
    }
    let is_ours = |name: &str| {
        let mut kernels = catalog::current().kernels();
        kernels.any(|kernel| name.starts_with(&format!("{}_", catalog::family(kernel))))
    };
    ensure!(
        tuned.names().next().is_none() || tuned.names().any(is_ours),
        "its picks are another crate's, and {OWN_OPS_ONLY}"
    );
    Ok(())
}

/// Refuses specs beside the file that describe other kernels for these ops than this build has.
pub fn check_specs<'a>(path: &Path, ops: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let checkout = Checkout::read(files::folder_of(&files::destination(path)?))?;
    for op in ops {
        let (built, now) = (sources::built(op), checkout.fingerprints(op));
        let changed = sources::changes(&built, &now).into_iter().find(|at| !sources::is_code(at));
        if let Some(changed) = changed.filter(|_| !built.is_empty()) {
            bail!(
                "cannot update {}: {changed} beside it is not what this build was made from; rebuild",
                path.display()
            );
        }
    }
    Ok(())
}
