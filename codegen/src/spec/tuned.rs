//! `tuned.toml`: the kernels that dispatch picks, with the evidence for them.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::backend::Backend;
use super::isa::{self, Isa};
use crate::error::{Error, Result};
use crate::read::is_absent;
use crate::source::Keyed;
use crate::source::{File, Text};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Header {
    format: Spanned<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawFile {
    #[serde(rename = "format")]
    _format: u32,
    #[serde(default)]
    tuned: Vec<RawSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawSection {
    isa: Spanned<String>,
    arch: Option<Spanned<String>>,
    #[serde(rename = "cpu")]
    _cpu: String,
    #[serde(rename = "method")]
    _method: Method,
    picks: Keyed<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Method {
    Measured,
    Estimated,
}

pub struct Pick {
    pub kernel: Text,
    pub isa: usize,
    /// The only architecture that it holds for.
    pub arch: Option<String>,
}

impl Pick {
    pub fn holds_for(&self, level: usize, backend: &Backend) -> bool {
        level == self.isa && self.arch.as_ref().is_none_or(|arch| backend.runs_on(arch))
    }
}

pub fn load(path: &Path, isas: &[Isa]) -> Result<Vec<Pick>> {
    if is_absent(path) {
        return Ok(Vec::new());
    }
    let file = File::read(path)?;
    let Header { format } = file.parse()?;
    if *format.get_ref() != FORMAT {
        return Err(Error::at(
            &file.span(format.span()),
            format!("this generator reads only format {FORMAT}"),
        )
        .hint("upgrade actkern, or delete the file and run `actkern tune`"));
    }
    let mut picks = Vec::new();
    for section in file.parse::<RawFile>()?.tuned {
        let isa = isa::find(isas, &file.text(&section.isa))?;
        let arch = section.arch.map(|arch| file.text(&arch));
        let archs = isas[isa].backends.iter().flat_map(|backend| &backend.archs);
        if let Some(arch) =
            arch.as_ref().filter(|arch| !archs.clone().any(|known| *known == arch.value))
        {
            return Err(Error::unknown(&arch.span, "architecture", &arch.value, archs));
        }
        let arch = arch.map(|arch| arch.value);
        picks.extend(section.picks.keys().map(|name| Pick {
            kernel: file.text(name),
            isa,
            arch: arch.clone(),
        }));
    }
    Ok(picks)
}
