//! Writing to the terminal and to files.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::{fs, process};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

/// Prints a line. A closed pipe is no error, so files still get written and the exit code still counts.
pub fn print(text: impl Display) -> Result<()> {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the output")
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Prints a line to stderr, whose failure there is nowhere to report.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// A bar on stderr, if that is a terminal.
pub fn progress(len: u64) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg:24} {wide_bar} {percent:>3}%, {eta} left")?;
    Ok(ProgressBar::new(len).with_style(style).with_finish(ProgressFinish::AndClear))
}

pub fn read_file(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Refuses a path that cannot become a file, before long work depends on it.
pub fn check_destination(path: &Path) -> Result<()> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(
        folder.is_dir(),
        "cannot write {}: there is no folder {}",
        path.display(),
        folder.display()
    );
    ensure!(
        !path.exists() || path.is_file(),
        "cannot write {}: it is not a regular file",
        path.display()
    );
    Ok(())
}

/// Replaces the file whole, or leaves it as it was.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    check_destination(path)?;
    // A rename would replace a symbolic link rather than its target.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let draft = target.with_added_extension(format!("{}.tmp", process::id()));
    let written = fs::write(&draft, text).and_then(|()| fs::rename(&draft, &target));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Aligned columns. A heading that starts with `>` aligns its column to the right.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut lines = vec![headings.map(|heading| heading.trim_start_matches('>').to_owned())];
    lines.extend(rows);
    let widths: [usize; N] =
        std::array::from_fn(|i| lines.iter().map(|line| line[i].len()).max().unwrap_or(0));
    let layout = |line: &[String; N]| {
        let cells: [String; N] = std::array::from_fn(|i| {
            let (cell, width) = (&line[i], widths[i]);
            if headings[i].starts_with('>') {
                format!("{cell:>width$}")
            } else {
                format!("{cell:width$}")
            }
        });
        cells.join("  ").trim_end().to_owned()
    };
    lines.iter().map(layout).collect::<Vec<_>>().join("\n")
}
