//! Reading an output folder, and changing its files one by one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process;

use super::stamp::BANNER;
use crate::error::{Error, Result};

/// Starts the name of the hidden subfolder in which a run writes its files before it moves them.
const DRAFTS: &str = ".actkern-codegen-drafts-";

pub enum Entry {
    Folder,
    Link,
    /// A file that starts with the banner, with LF line ends whatever the checkout did to them.
    Bannered(String),
    Other,
}

/// Visits all but the hidden entries under `folder`, by their paths within it. No link is followed.
pub fn walk(folder: &Path, mut visit: impl FnMut(String, Entry) -> Result<()>) -> Result<()> {
    let mut waiting = if folder.exists() { vec![String::new()] } else { Vec::new() };
    while let Some(prefix) = waiting.pop() {
        let listed = folder.join(&prefix);
        let mut entries: Vec<_> = fs::read_dir(&listed)
            .and_then(Iterator::collect::<io::Result<_>>)
            .map_err(|error| Error::io("list", &listed, &error))?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for found in entries {
            let name = found.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') {
                continue;
            }
            let entry = read(&found).map_err(|error| Error::io("read", &found.path(), &error))?;
            if matches!(entry, Entry::Folder) {
                waiting.push(format!("{prefix}{name}/"));
            }
            visit(format!("{prefix}{name}"), entry)?;
        }
    }
    Ok(())
}

fn read(found: &fs::DirEntry) -> io::Result<Entry> {
    match found.file_type()? {
        kind if kind.is_dir() => return Ok(Entry::Folder),
        kind if kind.is_symlink() => return Ok(Entry::Link),
        kind if !kind.is_file() => return Ok(Entry::Other),
        _ => {}
    }
    // Someone else's file may be of any size.
    let (mut file, mut bytes, banner) = (File::open(found.path())?, Vec::new(), BANNER.trim_end());
    file.by_ref().take(banner.len() as u64).read_to_end(&mut bytes)?;
    if bytes != banner.as_bytes() {
        return Ok(Entry::Other);
    }
    file.read_to_end(&mut bytes)?;
    Ok(Entry::Bannered(String::from_utf8_lossy(&bytes).replace("\r\n", "\n")))
}

/// Removes the `obsolete` files and writes the `changed` ones. A full disk changes none, and an
/// interruption leaves each file whole.
pub fn update(
    folder: &Path,
    changed: &BTreeMap<String, String>,
    obsolete: &[String],
) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    remove_drafts(folder)?;
    if changed.is_empty() && obsolete.is_empty() {
        return Ok(());
    }
    let drafts = folder.join(format!("{DRAFTS}{}", process::id()));
    fs::create_dir(&drafts)?;
    let updated = update_through(&drafts, folder, changed, obsolete);
    updated.and(fs::remove_dir_all(&drafts))
}

fn update_through(
    drafts: &Path,
    folder: &Path,
    changed: &BTreeMap<String, String>,
    obsolete: &[String],
) -> io::Result<()> {
    let draft = |index: usize| drafts.join(index.to_string());
    for (index, (path, text)) in changed.iter().enumerate() {
        fs::write(draft(index), text)?;
        if let Ok(replaced) = fs::metadata(folder.join(path)) {
            fs::set_permissions(draft(index), replaced.permissions())?;
        }
    }
    for (index, path) in changed.keys().enumerate() {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::rename(draft(index), path)?;
    }
    for path in obsolete {
        fs::remove_file(folder.join(path))?;
        // `remove_dir` fails on a folder that still holds something.
        for (end, _) in path.rmatch_indices('/') {
            let _ = fs::remove_dir(folder.join(&path[..end]));
        }
    }
    Ok(())
}

/// Removes what interrupted runs left.
fn remove_drafts(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(DRAFTS) {
            fs::remove_dir_all(entry.path())?;
        }
    }
    Ok(())
}
