//! What an op's exact results are, and whether its formula was made for them.

use std::rc::Rc;

use toml::Spanned;

use super::budget::{Budget, digest_of_problem};
use super::names::rust_path;
use super::params::Param;
use crate::error::{Error, Result};
use crate::exact::Function;
use crate::source::{File, Origin, Span, Text};

pub enum Reference {
    /// The text of `exact`.
    Exact(Text),
    /// The path of a Rust function.
    Function(String),
}

/// The keys that may say so.
pub struct Keys<'a> {
    pub exact: Option<&'a Spanned<String>>,
    pub reference: Option<&'a Spanned<String>>,
    pub definition: Option<&'a Spanned<String>>,
}

impl Reference {
    pub fn read(keys: &Keys<'_>, name: &Text, file: &Rc<File>) -> Result<Self> {
        let hint = || {
            format!(
                "write the op's mathematics, as in `exact = \"x / (1 + e^-x)\"`, or set `reference` to \
                 the path of an f64 function, such as `crate::{}`",
                name.value
            )
        };
        let path = keys.reference.map(|path| file.text(path));
        let written = path.as_ref().map(rust_path).transpose()?.unwrap_or_default();
        match (keys.exact, path) {
            (Some(_), Some(path)) => Err(Error::at(&path.span, "`exact` is the reference already")
                .hint("remove `reference`")),
            (Some(exact), None) => Ok(Self::Exact(file.text(exact))),
            (None, Some(path)) if path.value.contains("::") => Ok(Self::Function(written)),
            (None, Some(path)) if file.origin == Origin::User => {
                Err(Error::at(&path.span, "this reference is not a path").hint(hint()))
            }
            (None, _) => Self::of_format_1(keys, name, file)
                .filter(|_| file.origin == Origin::Actkern)
                .ok_or_else(|| Error::missing_key(&name.span, "exact").hint(hint())),
        }
    }

    /// In format 1, actkern's own specs state their mathematics only in their names and `definition`.
    fn of_format_1(keys: &Keys<'_>, name: &Text, file: &Rc<File>) -> Option<Self> {
        let function = name.value.trim_end_matches("minus");
        let is_function =
            Function::ALL.iter().any(|known| known.is_callable() && known.name() == function);
        let call =
            is_function.then(|| Text { value: format!("{function}(x)"), span: name.span.clone() });
        call.or(keys.definition.map(|text| file.text(text))).map(Self::Exact)
    }
}

/// Where an op's formula stands with `actkern fit`.
#[derive(Clone)]
pub struct Fit {
    /// The digest of what a formula must be fitted to.
    pub problem: String,
    /// The key `fitted`: that digest as it was, and then the digest of what `fit` wrote.
    pub stamp: Option<Text>,
}

impl Fit {
    pub fn new(exact: &Text, params: &[Param], budget: Budget, stamp: Option<Text>) -> Self {
        Self { problem: digest_of_problem(&exact.value, params, budget), stamp }
    }

    /// The stamp's place, if the problem has changed since.
    pub fn stale_at(&self) -> Option<&Span> {
        let stamp = self.stamp.as_ref()?;
        (stamp.value.split('-').next() != Some(&self.problem)).then_some(&stamp.span)
    }
}
