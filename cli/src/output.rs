//! Writing to the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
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
