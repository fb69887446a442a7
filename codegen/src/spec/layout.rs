//! Files and folders among the specs that look meant to be read, and that no loader would read.

use std::path::{Path, PathBuf};

use toml::de::DeTable;

use crate::error::{Error, Result, Warning};
use crate::read::{entries_of, read_text};
use crate::source::Origin;

const TUNED: &str = "tuned.toml";
const USERS_FOLDERS: [&str; 2] = ["ops", "math"];
const OWN_FOLDERS: [&str; 2] = ["isas", "bytes"];
/// What an editor appends unasked. Any other ending after `.toml` marks a backup or a draft.
const APPENDED: [&str; 4] = ["txt", "text", "rtf", "toml"];
const OTHER_FORMATS: [&str; 5] = ["yaml", "yml", "json", "ini", "cfg"];

/// Refuses a near miss of a name. What may have been put aside on purpose gets a warning.
pub fn check(folder: &Path, origin: Origin) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    let entries = visible_entries(folder)?;
    let has_tuned = entries.iter().any(|(name, _)| name == TUNED);
    for (name, path) in &entries {
        let is_own = OWN_FOLDERS.contains(&name.as_str());
        if USERS_FOLDERS.contains(&name.as_str()) || is_own && origin == Origin::Actkern {
            check_spec_folder(path, &mut warnings)?;
        } else if is_own && !toml_files(path).is_empty() {
            warnings
                .push(Warning::about(path, "this is not read: only actkern's own specs have it"));
        } else if path.is_dir() {
            check_other_folder(name, path, &mut warnings)?;
        } else if name != TUNED && !is_litter(name) {
            match home_of(path).or_else(|| resembles_tuned(name).then_some(TUNED)) {
                Some(TUNED) if has_tuned => {
                    warnings.push(Warning::about(path, "this is not read: only `tuned.toml` is"));
                }
                Some(TUNED) => return Err(unread(path, format!("rename it to `{TUNED}`"))),
                Some(home) => return Err(unread(path, format!("move it to `{home}/NAME.toml`"))),
                None => {}
            }
        }
    }
    Ok(warnings)
}

fn check_spec_folder(folder: &Path, warnings: &mut Vec<Warning>) -> Result<()> {
    let entries = visible_entries(folder)?;
    for (name, path) in entries.iter().filter(|(name, _)| !is_litter(name)) {
        let (stem, ending) = split(name);
        let proper = format!("{stem}.toml");
        if path.is_dir() {
            if let Some(nested) = first_spec_under(path, 4) {
                return Err(unread(&nested, format!("move it to {}", folder.display())));
            }
        } else if path.extension().is_some_and(|found| found.eq_ignore_ascii_case("toml")) {
            if !name.ends_with(".toml") {
                warnings.push(Warning::about(path, format!("other tools expect `{proper}`")));
            }
        } else if resembles_toml(&ending) || home_of(path).is_some() {
            if !entries.iter().any(|(other, _)| *other == proper) {
                return Err(unread(path, format!("rename it to `{proper}`")));
            }
            warnings.push(Warning::about(path, format!("this is not read: only `{proper}` is")));
        } else if OTHER_FORMATS.contains(&ending.as_str()) {
            warnings.push(Warning::about(path, "this is not read: a spec is a `.toml` file"));
        }
    }
    Ok(())
}

fn check_other_folder(name: &str, folder: &Path, warnings: &mut Vec<Warning>) -> Result<()> {
    let files = toml_files(folder);
    if name == "passes" && !files.is_empty() {
        let remedy = "write a row op as one formula in `ops`: it is cut into passes at each `row_sum` or `row_max`";
        return Err(unread(folder, remedy.to_owned()));
    }
    let mut known = USERS_FOLDERS.into_iter().chain(OWN_FOLDERS);
    let near = known.find(|known| is_near(&name.trim().to_lowercase(), known));
    match (near, files.iter().find_map(|file| home_of(file))) {
        (Some(near), home)
            if home.is_some() || !files.is_empty() && name.eq_ignore_ascii_case(near) =>
        {
            return Err(unread(folder, format!("its files belong in `{near}`")));
        }
        (_, Some(home)) => {
            warnings.push(Warning::about(
                folder,
                format!("this is not read: its specs belong in `{home}`"),
            ));
        }
        _ => {}
    }
    Ok(())
}

fn unread(path: &Path, remedy: String) -> Error {
    Error::new(format!("{} would not be read", path.display()))
        .hint(remedy)
        .hint("to put it aside, start its name with `.`")
}

/// Where a file belongs, if its keys are those of a spec.
fn home_of(path: &Path) -> Option<&'static str> {
    let text = read_text(Some(path).filter(|path| path.is_file())?).ok()?;
    let table = DeTable::parse(&text).ok()?;
    table.get_ref().keys().find_map(|key| match key.get_ref().as_ref() {
        "formula" | "formulas" | "max_ulp" => Some("ops"),
        "blocks" | "constants" | "tables" => Some("math"),
        "tuned" => Some(TUNED),
        _ => None,
    })
}

fn first_spec_under(folder: &Path, levels: u32) -> Option<PathBuf> {
    let deeper = |(_, path): (String, PathBuf)| first_spec_under(&path, levels.checked_sub(1)?);
    toml_files(folder).into_iter().next().or_else(|| {
        visible_entries(folder).ok()?.into_iter().filter(|(_, path)| path.is_dir()).find_map(deeper)
    })
}

/// A folder that is not the generator's need not be readable.
fn toml_files(folder: &Path) -> Vec<PathBuf> {
    let entries = visible_entries(folder).unwrap_or_default().into_iter();
    let is_toml = |name: &str| !is_litter(name) && resembles_toml(&split(name).1);
    entries.filter(|(name, _)| is_toml(name)).map(|(_, path)| path).collect()
}

fn visible_entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let named = |path: PathBuf| Some((path.file_name()?.to_string_lossy().into_owned(), path));
    let entries = entries_of(folder)?.into_iter().filter_map(named);
    Ok(entries.filter(|(name, _)| !name.starts_with('.')).collect())
}

/// A name's stem, and in lower case all that follows its first dot.
fn split(name: &str) -> (&str, String) {
    let (stem, ending) = name.split_once(['.', ',']).unwrap_or((name, ""));
    (stem.trim(), ending.trim_matches(['.', ' ']).to_lowercase())
}

fn is_litter(name: &str) -> bool {
    let ending = split(name).1;
    let after_toml = ending.strip_prefix("toml").filter(|rest| rest.len() > 1);
    name.ends_with(['~', '#'])
        || ["bak", "orig", "old", "tmp", "swp", "md"].contains(&ending.as_str())
        || after_toml.and_then(|rest| rest.get(1..)).is_some_and(|rest| !APPENDED.contains(&rest))
}

fn resembles_toml(ending: &str) -> bool {
    ending.split('.').any(|part| is_near(part, "toml"))
}

fn resembles_tuned(name: &str) -> bool {
    let (stem, ending) = split(name);
    let stem = stem.to_lowercase();
    let is_data = resembles_toml(&ending) || OTHER_FORMATS.contains(&ending.as_str());
    is_data && (stem.starts_with("tun") || is_near(&stem, "tuned"))
}

fn is_near(name: &str, known: &str) -> bool {
    strsim::damerau_levenshtein(name, known) <= 1
}
