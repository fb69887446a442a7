//! The sources that this command was built from, which a folder's kernels are built with.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Where actkern, this command and the harness were when it was built.
const BUILT_FROM: [&str; 3] =
    [env!("ACTKERN_ROOT"), env!("CARGO_MANIFEST_DIR"), actkern_harness::FOLDER];

pub struct Origin {
    /// The cache folder. Each installation of the command has its own.
    pub home: PathBuf,
    pub root: PathBuf,
    pub command: PathBuf,
    pub harness: PathBuf,
}

impl Origin {
    pub fn find() -> Result<Self> {
        let cache = std::env::var_os("ACTKERN_CACHE")
            .map(PathBuf::from)
            .or(dirs::cache_dir().map(|cache| cache.join("actkern")))
            .context("there is no cache folder; set ACTKERN_CACHE")?;
        let mut hasher = DefaultHasher::new();
        BUILT_FROM.hash(&mut hasher);
        let home = std::path::absolute(cache)?.join(format!("{:016x}", hasher.finish()));
        Self::kept_in(home, BUILT_FROM.map(Path::new))
    }

    fn kept_in(home: PathBuf, [root, command, harness]: [&Path; 3]) -> Result<Self> {
        let kept_root = kept(root, &home.join("actkern"))?;
        // In a repository, the other two are inside the first.
        let beside = |folder: &Path, name: &str| match folder.strip_prefix(root) {
            Ok(rest) => Ok(kept_root.join(rest)),
            Err(_) => kept(folder, &home.join(name)),
        };
        let (command, harness) = (beside(command, "cli")?, beside(harness, "harness")?);
        Ok(Self { home, root: kept_root, command, harness })
    }
}

/// Cargo deletes a download that it has not used for a month, so one is copied. A user's checkout is not.
fn kept(folder: &Path, copy: &Path) -> Result<PathBuf> {
    if copy.exists() {
        return Ok(copy.to_owned());
    }
    ensure!(
        folder.join("Cargo.toml").is_file(),
        "the sources that this command was built from are gone from {}; run `cargo install` again, with `--force`",
        folder.display()
    );
    if !folder.join(".cargo-ok").exists() {
        return Ok(folder.to_owned());
    }
    let home = copy.parent().context("the cache has no folder")?;
    let write = || {
        fs::create_dir_all(home)?;
        let part = tempfile::tempdir_in(home)?;
        dircpy::CopyBuilder::new(folder, part.path()).with_exclude_filter("/.git/").run()?;
        // Another run may have finished first.
        fs::rename(part.path(), copy)
            .or_else(|error| if copy.exists() { Ok(()) } else { Err(error) })
    };
    write().with_context(|| format!("cannot copy {} to {}", folder.display(), copy.display()))?;
    Ok(copy.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_outlives_cargos_cleaning_and_a_checkout_is_used_in_place() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("download");
        let (command, harness) = (root.join("cli"), scratch.path().join("checkout"));
        for folder in [&root, &command, &harness] {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join("Cargo.toml"), "").unwrap();
        }
        fs::write(root.join(".cargo-ok"), "").unwrap();
        let find = || Origin::kept_in(scratch.path().join("home"), [&root, &command, &harness]);
        find().unwrap();
        fs::remove_dir_all(&root).unwrap();
        let origin = find().unwrap();
        assert!(origin.command.join("Cargo.toml").is_file());
        assert_eq!(origin.harness, harness);

        fs::remove_dir_all(&harness).unwrap();
        assert!(find().err().unwrap().to_string().contains("checkout; run `cargo install`"));
    }
}
