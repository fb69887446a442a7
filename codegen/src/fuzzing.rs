//! The generator's stages, from memory and with actkern's own specs read once, for `fuzz/`.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::exact::read_op;
use crate::lower::{asm, rust};
use crate::plan::Plan;
use crate::render::{Job, render};
use crate::source::{File, Origin, Text};
use crate::spec::Specs;
use crate::spec::math::Library;
use crate::spec::op::Op;
use crate::steps::Stage;

/// Expands one op at a time, as a dependent's build script would.
pub struct Expander {
    specs: Specs,
    own_library: Library,
    templates: PathBuf,
}

impl Expander {
    /// `root` holds `kernel-specs` and `templates`.
    pub fn new(root: &Path) -> Result<Self> {
        let mut specs = Specs::load(&root.join("kernel-specs"), None, &Default::default())?;
        (specs.tuned, specs.bytes) = Default::default();
        // The seeds are actkern's own ops, which also call what is closed to users.
        let span = File::new(String::new(), String::new()).span(0..0);
        let names = Vec::from_iter(specs.library.names_where(&span, |_| true).map(str::to_owned));
        for value in names {
            specs.library.publish(&Text { value, span: span.clone() })?;
        }
        Ok(Self { own_library: specs.library.clone(), specs, templates: root.join("templates") })
    }

    /// Takes the texts of an op and of a math file through every stage, the templates if `renders`.
    /// An error comes with the name of its stage.
    pub fn expand(
        &mut self,
        op: &str,
        math: &str,
        renders: bool,
    ) -> std::result::Result<(), (&'static str, Error)> {
        self.parse(op, math).map_err(|error| ("parsing", error))?;
        if self.specs.ops[0].fit.is_some() {
            let read = read_op(&self.specs.ops[0].block, &self.specs.library);
            read.map_err(|error| ("reading `exact`", error))?
                .iter()
                .for_each(|term| drop(term.derivative()));
        }
        let plan = Plan::new(&self.specs).map_err(|error| ("inlining", error))?;
        if renders { self.render(&plan) } else { lower(&plan) }.map_err(|error| ("lowering", error))
    }

    fn parse(&mut self, op: &str, math: &str) -> Result<()> {
        let file = |path: &str, text: &str| {
            Rc::new(File { path: path.to_owned(), text: text.to_owned(), origin: Origin::User })
        };
        let Specs { isas, library, ops, .. } = &mut self.specs;
        library.clone_from(&self.own_library);
        library.add_file(&file("math/demo.toml", math))?;
        let op = Op::read("demo".to_owned(), &file("ops/demo.toml", op), isas)?;
        op.define_in(library)?;
        *ops = vec![op];
        Ok(())
    }

    fn render(&self, plan: &Plan<'_>) -> Result<()> {
        let job = Job {
            specs: &self.specs,
            plan,
            is_wanted: &|kernel| kernel.in_default_set,
            byte_kernels: Vec::new(),
            symbol_prefix: "demo",
            is_runtime: false,
            is_for_a_tool: false,
        };
        render(&job, &self.templates).map(drop)
    }
}

fn lower(plan: &Plan<'_>) -> Result<()> {
    plan.kernels.iter().filter(|kernel| kernel.in_default_set).try_for_each(|kernel| {
        if kernel.recipe.backend.is_asm {
            let mut stages = Stage::flatten(&kernel.program.stages).into_iter();
            stages.try_for_each(|stage| asm::routine(kernel, stage).map(drop))
        } else {
            rust::loops::of(&kernel.program, &kernel.recipe);
            Ok(())
        }
    })
}
