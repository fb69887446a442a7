//! A plan, through the Tera templates, to files.

mod assembly;
mod bytes;
mod catalog;
mod facts;
mod intrinsics;
mod isas;
mod job;
mod module;
mod ops;
mod plain_text;
mod reference;
mod renderer;

use std::path::Path;

pub use self::job::Job;
use self::module::Module;
use self::renderer::Renderer;
use crate::error::Result;
use crate::output::Output;

pub fn render(job: &Job<'_>, templates: &Path) -> Result<Output> {
    let mut renderer = Renderer::load(templates)?;
    let (mut listings, mut loops) = (Vec::new(), Vec::new());
    for module in Module::all(job) {
        listings.push(if module.backend.is_asm {
            assembly::render(&module, job, &mut renderer)?
        } else {
            intrinsics::render(&module, &mut loops, &mut renderer)?
        });
    }
    intrinsics::render_loops(&loops, &mut renderer)?;
    listings.extend(bytes::render(job, &mut renderer)?);
    assembly::render_lists(&listings, &mut renderer)?;
    if job.is_runtime {
        isas::render(&job.specs.isas, &mut renderer)?;
    }
    ops::render(job, &mut renderer)?;
    catalog::render(job, &listings, &mut renderer)?;
    Ok(renderer.output)
}
