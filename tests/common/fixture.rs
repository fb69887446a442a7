//! Reading the tables in `tests/fixtures`. They are compiled in, for an emulator may have no files.

/// The cells of each line after the header. A line that starts with `#` is a comment.
pub fn rows<const COLUMNS: usize>(text: &str) -> impl Iterator<Item = [&str; COLUMNS]> {
    text.lines().filter(|line| !line.starts_with('#')).skip(1).map(|line| {
        let cells: Vec<&str> = line.split('\t').collect();
        cells.try_into().unwrap_or_else(|_| panic!("`{line}` does not have {COLUMNS} columns"))
    })
}

pub fn number(cell: &str) -> f64 {
    cell.parse().unwrap_or_else(|_| panic!("`{cell}` is not a number"))
}
