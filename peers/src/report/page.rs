//! Rewrites the measured parts of docs/performance.md.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::{by_size, chart, machine, side_by_side, targets};
use crate::CACHED;
use crate::cliffs::Cliffs;
use crate::compare::Comparison;
use crate::engine::Row;
use crate::inputs::Input;

const END: &str = "<!-- end -->";

pub fn write_page(all: &[Comparison], cliffs: &[Cliffs], engine: &[Row]) -> Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/performance.md");
    let mut page = fs::read_to_string(&path).context("cannot read docs/performance.md")?;
    let parts = [
        ("machine", machine() + "\n"),
        ("targets", targets(all, cliffs).to_string()),
        ("uniform", side_by_side(all, CACHED, Input::Uniform).to_string()),
        ("outliers", side_by_side(all, CACHED, Input::Outliers).to_string()),
        ("sizes", by_size(all, Input::Uniform).to_string()),
        ("cliffs", super::cliffs(cliffs).to_string()),
        ("engine", super::engine(engine).to_string()),
    ];
    for (name, text) in parts {
        page = with_part(&page, name, &text)
            .with_context(|| format!("docs/performance.md has no `<!-- {name} -->` ... `{END}`"))?;
    }
    fs::write(path.with_extension("svg"), chart::svg(all)?).context("cannot write the chart")?;
    fs::write(path, page).context("cannot write docs/performance.md")
}

fn with_part(page: &str, name: &str, text: &str) -> Option<String> {
    let start = format!("<!-- {name} -->");
    let (before, rest) = page.split_once(&start)?;
    let (_, after) = rest.split_once(END)?;
    Some(format!("{before}{start}\n\n{text}\n{END}{after}"))
}
