//! The runtime's `Isa` enum and its feature checks.

use serde::Serialize;

use super::module::{join, target_cfg};
use super::plain_text;
use super::renderer::Renderer;
use crate::error::Result;
use crate::spec::isa::Isa;
use crate::spec::names::upper_camel_case;

#[derive(Serialize)]
struct File<'a> {
    isas: Vec<Variant<'a>>,
}

#[derive(Serialize)]
struct Variant<'a> {
    name: &'a str,
    variant: String,
    doc: Vec<String>,
    parent: Option<String>,
    has_fma: bool,
    is_scalable: bool,
    /// Holds on the targets that have it; `None` for all.
    cfg: Option<String>,
    checks: Vec<Check<'a>>,
}

#[derive(Serialize)]
struct Check<'a> {
    cfg: Option<String>,
    features: &'a [String],
}

pub fn render(isas: &[Isa], renderer: &mut Renderer) -> Result<()> {
    let variant = |index: usize| {
        let isa = &isas[index];
        let primary = isa.backends.iter().filter(|backend| isa.is_primary(backend));
        let checks: Vec<Check<'_>> = primary
            .map(|backend| Check { cfg: target_cfg(backend), features: &backend.features })
            .collect();
        Variant {
            name: &isa.name,
            variant: upper_camel_case(&isa.name),
            doc: plain_text::doc_lines(&isa.doc),
            parent: isa.parent.map(|parent| upper_camel_case(&isas[parent].name)),
            has_fma: isa.has_fma,
            is_scalable: isa.scalable,
            cfg: join("any", checks.iter().filter_map(|check| check.cfg.clone()).collect()),
            checks,
        }
    };
    renderer.write("isa.rs", "isa.rs", &File { isas: (0..isas.len()).map(variant).collect() })
}
