//! Generated files, and which files on disk they may replace.

mod folder;
mod stamp;

use std::collections::BTreeMap;
use std::path::Path;

use self::folder::Entry;
pub use self::stamp::fnv;
use self::stamp::{BANNER, stamp, unstamp};
use crate::error::{Error, Result};

/// The files of one run, by their paths within the output folder.
#[derive(Default)]
pub struct Output {
    /// Likely slips in the specs, one line each, for the caller to show.
    pub warnings: Vec<String>,
    files: BTreeMap<String, String>,
}

/// Who else writes in an output folder.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Cargo,
    User,
}

impl Output {
    pub(crate) fn add(&mut self, path: &str, text: &str) {
        let text = format!("{BANNER}\n{}\n", text.trim());
        self.files.insert(path.to_owned(), text.replace("\r\n", "\n"));
    }

    /// Each file's path and text, without the checksum that it gets on disk.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// The paths at which `folder` differs from this output.
    pub fn differences(&self, folder: &Path) -> Result<Vec<String>> {
        let mut differing = self.stamped();
        folder::walk(folder, |path, entry| {
            match entry {
                Entry::Folder => {}
                Entry::Bannered(text) if differing.get(&path) == Some(&text) => {
                    differing.remove(&path);
                }
                _ => _ = differing.entry(path).or_default(),
            }
            Ok(())
        })?;
        Ok(differing.into_keys().collect())
    }

    fn stamped(&self) -> BTreeMap<String, String> {
        self.files().map(|(path, text)| (path.to_owned(), stamp(path, text))).collect()
    }

    /// Makes a user's `folder` hold this output. It changes nothing if the folder holds anything
    /// but hidden files and what the generator wrote there.
    pub fn update(&self, folder: &Path) -> Result<()> {
        self.write(folder, Owner::User)
    }

    /// Like [`update`](Self::update), for a folder in a build script's `OUT_DIR`. There a file with
    /// the banner but no checksum is an earlier build's, and is replaced.
    pub fn write_to(&self, folder: &Path) -> Result<()> {
        self.write(folder, Owner::Cargo)
    }

    fn write(&self, folder: &Path, owner: Owner) -> Result<()> {
        let mut changed = self.stamped();
        let mut obsolete = Vec::new();
        folder::walk(folder, |path, entry| {
            if let Some(objection) = self.objection(&path, &entry, owner) {
                return Err(Error::new(format!("{} {objection}", folder.join(path).display()))
                    .hint("nothing was written: the generator replaces only what it wrote in this folder, unedited")
                    .hint(format!(
                        "move that away, or choose another folder; if {} holds nothing of yours, empty it",
                        folder.display()
                    )));
            }
            match (entry, changed.get(&path)) {
                (Entry::Bannered(_), None) => obsolete.push(path),
                (Entry::Bannered(old), Some(new)) if old == *new => _ = changed.remove(&path),
                _ => {}
            }
            Ok(())
        })?;
        folder::update(folder, &changed, &obsolete)
            .map_err(|error| Error::io("write", folder, &error))
    }

    /// Why the entry at `path` may be someone's work.
    fn objection(&self, path: &str, entry: &Entry, owner: Owner) -> Option<&'static str> {
        let new = self.files.get(path);
        let text = match entry {
            Entry::Bannered(text) => text,
            Entry::Folder if new.is_none() => return None,
            Entry::Link => return Some("is not a generated file, but a symbolic link"),
            Entry::Folder | Entry::Other => return Some("is not a generated file"),
        };
        match unstamp(text) {
            Some(original) if *text == stamp(path, &original) => None,
            Some(_) => Some("was edited or moved after it was generated"),
            None if owner == Owner::Cargo || new == Some(text) => None,
            None => Some("has no checksum to show that it is unedited"),
        }
    }
}
