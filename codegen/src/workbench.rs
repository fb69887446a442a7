//! What `actkern fit` needs of the generator: each op's problem, and the steps of a trial formula.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::exact::{Function, Term, read_op, read_rule};
use crate::formula::{Number, parse};
use crate::generator::Generator;
use crate::source::{File, Text};
use crate::spec::Specs;
use crate::spec::budget::Budget;
use crate::spec::op::Op;
use crate::spec::table::Table;
use crate::steps::{Instruction, sketch};

/// A folder's specs, read once.
pub struct Workbench(Specs);

/// An op with an `exact`.
pub struct Problem {
    /// `y`, and any further outputs.
    pub results: Vec<Term>,
    /// The names of the terms' variables: `x`, the further inputs, and the parameters.
    pub variables: Vec<String>,
    /// The parameters' defaults or examples.
    pub params: Vec<f32>,
    pub budget: Budget,
    pub dtypes: Vec<&'static str>,
    pub is_row_op: bool,
    pub has_formula: bool,
    /// With the domain's, it is the first half of the key `fitted`.
    pub digest: String,
    /// Whether that key is of another problem.
    pub is_stale: bool,
}

/// What an op's spec says of its inputs and parameters, in the variables of its problem.
pub struct Limits {
    pub domain: Option<[Term; 2]>,
    pub valid: Option<Term>,
}

/// A formula as the primitives of one ISA.
pub struct Listing {
    /// Without shortcuts. The last is the result.
    pub full: Vec<Instruction>,
    /// The primitives that a loop repeats while the shortcuts hold.
    pub repeated: Vec<&'static str>,
}

impl Workbench {
    pub fn open(generator: &Generator) -> std::result::Result<Self, Error> {
        generator.load().map(Self)
    }

    /// The names of the folder's ops.
    pub fn ops(&self) -> impl Iterator<Item = &str> {
        self.0.ops.iter().map(|op| op.name.value.as_str())
    }

    fn op(&self, name: &str) -> Result<&Op> {
        let found = self.0.ops.iter().find(|op| op.name.value == name);
        found.ok_or_else(|| {
            Error::new(format!("the folder has no op `{name}`"))
                .suggest(name, self.ops())
                .hint("each op is a file `ops/NAME.toml`")
        })
    }

    /// `None` if the op has no `exact`.
    pub fn problem(&self, name: &str) -> std::result::Result<Option<Problem>, Error> {
        let op = self.op(name)?;
        let Some(fit) = &op.fit else { return Ok(None) };
        let results = read_op(&op.block, &self.0.library)?;
        let is_fold = |term: &Term| term.function().is_some_and(Function::needs_a_row);
        Ok(Some(Problem {
            is_row_op: op.has_row_streams() || results.iter().any(|term| term.contains(&is_fold)),
            results,
            variables: op.block.args.iter().map(|arg| arg.value.clone()).collect(),
            params: op.params.iter().map(|param| param.example).collect(),
            budget: op.budget.unwrap_or_default(),
            dtypes: op.dtypes.iter().map(|dtype| dtype.name()).collect(),
            has_formula: op.block.formulas().next().is_some(),
            digest: fit.problem.clone(),
            is_stale: fit.stale_at().is_some(),
        }))
    }

    pub fn limits(&self, name: &str) -> std::result::Result<Limits, Error> {
        let op = self.op(name)?;
        let read = |rule| read_rule(rule, &op.block, &self.0.library);
        let domain = match op.rules.domain.as_deref() {
            Some([low, high]) => Some([read(low)?, read(high)?]),
            None => None,
        };
        Ok(Limits { domain, valid: op.valid.as_ref().map(read).transpose()? })
    }

    /// The steps that `formula`, which may read `tables`, would have as the element-wise op's own.
    pub fn compile<'a>(
        &self,
        op: &str,
        formula: &str,
        tables: impl IntoIterator<Item = (&'a str, &'a [f32])>,
        has_fma: bool,
    ) -> std::result::Result<Listing, Error> {
        let op = self.op(op)?;
        let origin = op.name.span.file.origin;
        let file =
            Rc::new(File { path: "the formula".to_owned(), text: formula.to_owned(), origin });
        let formula =
            parse(&Text { value: formula.to_owned(), span: file.span(0..formula.len()) })?;
        let table = |(name, values): (&str, &[f32])| {
            let values = values.iter().map(|&value| Number::float(value.into())).collect();
            Rc::new(Table { name: name.to_owned(), values, columns: Vec::new() })
        };
        let tables = Vec::from_iter(tables.into_iter().map(table));
        // Any ISA with FMA gives these results, and any without gives those.
        let name = if has_fma { "avx2" } else { "sse41" };
        let isa = self.0.isas.iter().find(|isa| isa.name == name);
        let isa = isa.ok_or_else(|| Error::new(format!("`isas/{name}.toml` is missing")))?;
        let (full, repeated) = sketch(&self.0.library, isa, op, &formula, &tables)?;
        Ok(Listing { full, repeated })
    }
}
