//! The templates, and the files that they have given so far.

use std::path::Path;

use serde::Serialize;
use tera::{Context, Tera};

use crate::error::{Error, Result};
use crate::output::Output;
use crate::read::{files_in, read_text};

pub struct Renderer {
    tera: Tera,
    pub output: Output,
}

impl Renderer {
    pub fn load(folder: &Path) -> Result<Self> {
        let mut sources = Vec::new();
        for (name, path) in files_in(folder, "tera")? {
            sources.push((name, read_text(&path)?));
        }
        let mut tera = Tera::new();
        tera.add_raw_templates(sources)
            .map_err(|error| template_error(&folder.display().to_string(), &error))?;
        Ok(Self { tera, output: Output::default() })
    }

    pub fn expand(&self, template: &str, context: &impl Serialize) -> Result<String> {
        Context::from_serialize(context)
            .and_then(|context| self.tera.render(template, &context))
            .map_err(|error| template_error(&format!("{template}.tera"), &error))
    }

    pub fn write(&mut self, path: &str, template: &str, context: &impl Serialize) -> Result<()> {
        let text = self.expand(template, context)?;
        self.output.add(path, &text);
        Ok(())
    }
}

fn template_error(place: &str, error: &tera::Error) -> Error {
    Error::new(format!("cannot expand {place}")).hint(error.to_string())
}
