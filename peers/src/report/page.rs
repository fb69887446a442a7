//! Rewrites the measured parts of docs/performance.md.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::{chart, machine, summary};
use crate::cliffs::Cliffs;
use crate::compare::Comparison;
use crate::engine::Row;

const END: &str = "<!-- end -->";

pub fn write_page(all: &[Comparison], cliffs: &[Cliffs], engine: &[Row]) -> Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/performance.md");
    let mut page = fs::read_to_string(&path).context("cannot read docs/performance.md")?;
    let parts = [
        ("machine", machine()),
        ("times", summary::times(all).to_string()),
        ("xnnpack", summary::against_xnnpack(all).to_string()),
        ("others", summary::against_the_others(all).to_string()),
        ("losses", summary::losses(all).to_string()),
        ("cliffs", summary::cliffs(cliffs).to_string()),
        ("engine", summary::engine(engine).to_string()),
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
    Some(format!("{before}{start}\n\n{text}\n\n{END}{after}"))
}
