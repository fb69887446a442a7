//! The measurements as Markdown tables: in full for the terminal, and in brief for docs/performance.md.

mod chart;
pub mod full;
mod groups;
mod page;
mod summary;

use actkern::{Activation, Exp};
use comfy_table::presets::ASCII_MARKDOWN;
use comfy_table::{Row, Table};
pub use page::write_page;
use raw_cpuid::CpuId;

use crate::case::Case;
use crate::compare::Comparison;
use crate::inputs::Input;
use crate::peer::Peer;

pub fn machine() -> String {
    let cpu = CpuId::new();
    let brand = cpu.get_processor_brand_string();
    let design = cpu.get_feature_info();
    format!(
        "{}{}, one thread, `{}` kernels.",
        brand.as_ref().map_or("An unknown CPU", |brand| brand.as_str()),
        design.map_or(String::new(), |design| {
            format!(" (family {}, model {})", design.family_id(), design.model_id())
        }),
        Exp.kernel::<f32>().info().isa().name()
    )
}

fn table(headings: impl Into<Row>, rows: impl IntoIterator<Item: Into<Row>>) -> Table {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN).set_header(headings).add_rows(rows);
    table
}

/// The comparison on uniform input.
fn find(all: &[Comparison], case: Case, len: usize) -> Option<&Comparison> {
    all.iter().find(|row| row.case == case && row.len == len && row.input == Input::Uniform)
}

fn label(case: Case, tier: Peer) -> String {
    format!("{case}{}", if tier == Peer::ActkernFast { " fast" } else { "" })
}

fn ulp(error: f64) -> String {
    match error {
        ..10.0 => format!("{error:.1}"),
        ..1000.0 => format!("{error:.0}"),
        _ => format!("{error:.0e}"),
    }
}
