//! Reads spec files and their folders, within the limits on input.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::error::{Error, Result};
use crate::limits;
use crate::source::{File, Origin, Span};

impl File {
    pub fn read(path: &Path) -> Result<Rc<Self>> {
        Self::read_from(path, Origin::Actkern)
    }

    pub fn read_from(path: &Path, origin: Origin) -> Result<Rc<Self>> {
        Ok(Rc::new(Self { path: path.display().to_string(), text: read_text(path)?, origin }))
    }

    pub fn parse<T: DeserializeOwned>(self: &Rc<Self>) -> Result<T> {
        let root = DeTable::parse(&self.text).map_err(|error| self.explain_syntax(&error))?;
        root.get_ref().values().try_for_each(|value| self.check_size(value, 1))?;
        T::deserialize(Deserializer::from(root)).map_err(|error| self.explain(&error))
    }

    fn check_size(self: &Rc<Self>, value: &Spanned<DeValue<'_>>, depth: usize) -> Result<()> {
        let entries: Vec<_> = match value.get_ref() {
            DeValue::Array(items) => items.iter().collect(),
            DeValue::Table(table) => table.values().collect(),
            _ => return Ok(()),
        };
        let span = self.span(value.span());
        if depth > limits::NESTING {
            return Err(too_deep(&span));
        }
        if entries.len() > limits::ENTRIES {
            let message = format!("this has more than the limit of {} entries", limits::ENTRIES);
            return Err(
                Error::at(&span, message).hint("list fewer, or spread them over several files")
            );
        }
        entries.into_iter().try_for_each(|entry| self.check_size(entry, depth + 1))
    }

    fn explain_syntax(self: &Rc<Self>, error: &toml::de::Error) -> Error {
        let at = self.text.floor_char_boundary(error.span().map_or(0, |span| span.start));
        let line_start = self.text[..at].rfind('\n').map_or(0, |end| end + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();
        match line.chars().find(|c| "\u{a0}\u{200b}\u{202f}‘’“”−".contains(*c)) {
            Some(pasted) => self.explain(error).hint(format!(
                "the line holds U+{:04X}, which TOML does not take for a space, a quote or a minus",
                u32::from(pasted)
            )),
            None if line.starts_with("```") => {
                self.explain(error).hint("remove this fence, which is Markdown")
            }
            None => self.explain(error),
        }
    }

    fn explain(self: &Rc<Self>, error: &toml::de::Error) -> Error {
        let span = self.span(error.span().unwrap_or(0..0));
        let message = error.message();
        // serde's wording: unknown field `name`, expected one of `a`, `b`
        let (fault, choices) = message.rsplit_once(", expected").unwrap_or((message, ""));
        let choices = choices.split('`').skip(1).step_by(2);
        let named = |kind: &str| fault.strip_prefix(kind)?.strip_prefix(" `")?.strip_suffix('`');
        if let Some(name) = named("unknown field") {
            Error::unknown(&span, "key", name, choices)
        } else if let Some(name) = named("unknown variant") {
            Error::unknown(&span, "value", name, choices)
        } else if let Some(name) = named("missing field") {
            Error::missing_key(&span, name)
        } else if message.starts_with("duplicate") {
            Error::at(&span, message).hint("keep one of them")
        } else if message.contains("recurs") {
            too_deep(&span)
        } else {
            Error::at(&span, message).hint("docs/spec-format.md describes each key")
        }
    }
}

fn too_deep(span: &Span) -> Error {
    Error::at(span, format!("the TOML nests deeper than the limit of {}", limits::NESTING))
        .hint("flatten it")
}

/// Reads a file without its byte-order mark, and with LF line ends.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::io("read", path, &error))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        let message =
            format!("{} is larger than the limit of {} bytes", path.display(), limits::FILE_BYTES);
        return Err(Error::new(message).hint("move shared parts to files in `math/`"));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let at = error.utf8_error().valid_up_to();
        let file =
            File::new(path.display().to_string(), String::from_utf8_lossy(error.as_bytes()).into());
        Error::at(&file.span(at..at + 3), "the file is not UTF-8")
            .hint("save it as UTF-8, as TOML requires")
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(&text).replace("\r\n", "\n"))
}

/// The paths in `folder`, sorted. It need not exist.
pub fn entries_of(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut paths = match listed {
        Err(_) if is_absent(folder) => Vec::new(),
        listed => listed.map_err(|error| Error::io("list", folder, &error))?,
    };
    paths.sort();
    Ok(paths)
}

/// Unlike for `Path::exists`, a broken link is there, so that reading it fails aloud.
pub fn is_absent(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// The stems and paths of the files in `folder` with this extension, sorted. It need not exist.
pub fn files_in(folder: &Path, extension: &str) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for path in entries_of(folder)? {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        // Editors and macOS leave hidden files beside the real ones.
        if path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
            && !stem.starts_with('.')
        {
            files.push((stem, path));
        }
    }
    files.sort();
    Ok(files)
}
