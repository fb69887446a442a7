//! A plan, through the Tera templates, to files.

mod assembly;
mod bytes;
mod folds;
mod intrinsics;
mod isas;
mod module;
mod ops;
mod plain_text;
mod tables;

use std::path::Path;

use serde::Serialize;
use tera::{Context, Tera};

use self::module::Module;
use crate::error::{Error, Result};
use crate::output::Output;
use crate::plan::bytes::ByteKernel;
use crate::plan::{Kernel, Plan};
use crate::source::{files_in, read_text};
use crate::spec::Specs;

pub struct Job<'a> {
    pub specs: &'a Specs,
    pub plan: &'a Plan<'a>,
    pub is_wanted: &'a dyn Fn(&Kernel<'_>) -> bool,
    /// Those that are wanted.
    pub byte_kernels: Vec<&'a ByteKernel<'a>>,
    pub symbol_prefix: &'a str,
    /// Whether this is actkern itself, which also needs the `Isa` enum.
    pub is_runtime: bool,
}

pub struct Renderer {
    tera: Tera,
    output: Output,
}

pub fn render(job: &Job<'_>, templates: &Path) -> Result<Output> {
    let mut renderer = Renderer::load(templates)?;
    let modules = Module::all(job);
    for module in &modules {
        if module.backend.is_asm {
            assembly::render(module, job.symbol_prefix, &mut renderer)?;
        } else {
            intrinsics::render(module, &mut renderer)?;
        }
    }
    renderer.write("asm/header.h", "asm_header.h", &Version::default())?;
    if job.is_runtime {
        isas::render(&job.specs.isas, &mut renderer)?;
    }
    ops::render(job, &mut renderer)?;
    let bytes = bytes::render(job, &mut renderer)?;
    tables::render(job, &modules, bytes, &mut renderer)?;
    Ok(renderer.output)
}

#[derive(Serialize)]
struct Version {
    version: &'static str,
}

impl Default for Version {
    fn default() -> Self {
        Self { version: env!("CARGO_PKG_VERSION") }
    }
}

impl Renderer {
    fn load(folder: &Path) -> Result<Self> {
        let mut sources = Vec::new();
        for (name, path) in files_in(folder, "tera")? {
            sources.push((name, read_text(&path)?));
        }
        let mut tera = Tera::new();
        tera.add_raw_templates(sources)
            .map_err(|error| template_error(&folder.display().to_string(), &error))?;
        Ok(Self { tera, output: Output::default() })
    }

    fn write(&mut self, path: &str, template: &str, context: &impl Serialize) -> Result<()> {
        let text = Context::from_serialize(context)
            .and_then(|context| self.tera.render(template, &context));
        self.output
            .add(path, &text.map_err(|error| template_error(&format!("{template}.tera"), &error))?);
        Ok(())
    }
}

fn template_error(place: &str, error: &tera::Error) -> Error {
    Error::new(format!("cannot expand {place}")).hint(error.to_string())
}
