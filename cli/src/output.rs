//! Writing to the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};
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

pub fn error(error: &anyhow::Error) {
    // The generator's reports have a label of their own.
    let unlabelled = |text: String| text.strip_prefix("error: ").unwrap_or(&text).to_owned();
    let causes = Vec::from_iter(error.chain().map(|cause| unlabelled(cause.to_string())));
    note(format_args!("error: {}", causes.join(": ")));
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
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(headings.map(|heading| heading.trim_start_matches('>')));
    for (column, heading) in table.add_rows(rows).column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// A bound in ULP, which holds only where the absolute error is above `excused`.
pub fn bound(ulp: f64, excused: f64) -> String {
    match (ulp, excused) {
        (_, 0.0) => format!("{ulp:.2}"),
        (0.0, _) => format!("{excused:.1e} abs"),
        _ => format!("{ulp:.2} or {excused:.1e} abs"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_on_their_side() {
        let rows = [["relu", "0.5", "x"], ["", "", ""], ["a", "12.25", ""]];
        let text = table(["op", ">ULP", ""], rows.map(|row| row.map(str::to_owned)));
        assert_eq!(text, "op      ULP\nrelu    0.5  x\n\na     12.25");
    }
}
