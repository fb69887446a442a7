//! A Markdown table whose columns also line up in a terminal.

use std::fmt::{self, Display};

pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new(corner: &str, headings: impl IntoIterator<Item: Display>) -> Self {
        let mut table = Self(Vec::new());
        table.push(corner, headings);
        table
    }

    pub fn push(&mut self, label: impl Display, cells: impl IntoIterator<Item: Display>) {
        let cells = cells.into_iter().map(|cell| cell.to_string());
        self.0.push([label.to_string()].into_iter().chain(cells).collect());
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.0.iter().map(|row| row[column].len()).max().unwrap_or(0);
        let rule = (0..self.0[0].len()).map(|column| "-".repeat(width(column))).collect();
        for row in [&self.0[0], &rule].into_iter().chain(&self.0[1..]) {
            for (column, cell) in row.iter().enumerate() {
                write!(f, "| {cell:0$} ", width(column))?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}
