//! What an op's exact results are, and whether its formula was made for them.

use std::collections::BTreeMap;
use std::rc::Rc;

use toml::Spanned;

use super::budget::{Budget, digest, digest_of_problem, digest_within};
use super::math::{Item, Library};
use super::names::rust_path;
use super::op::Op;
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
    /// The digest of what a formula must be fitted to, but for the domain, which `fit` may add.
    pub problem: String,
    pub domain: Vec<String>,
    /// The key `fitted`: that digest as it was, and then the digest of what `fit` wrote.
    pub stamp: Option<Text>,
}

impl Fit {
    /// The stamp's place, if the problem has changed since.
    pub fn stale_at(&self) -> Option<&Span> {
        let stamp = self.stamp.as_ref()?;
        (stamp.value.split('-').next() != Some(&digest_within(&self.problem, &self.domain)))
            .then_some(&stamp.span)
    }
}

/// Adds to each op's problem the folder's other ops and constants that its `exact` names, however indirectly.
pub fn add_dependencies(ops: &mut [Op], library: &Library) {
    let exact = |op: &Op| {
        if let Reference::Exact(text) = &op.reference { Some(text.clone()) } else { None }
    };
    for at in 0..ops.len() {
        let (mut waiting, mut found) = (Vec::from_iter(exact(&ops[at])), BTreeMap::new());
        while let Some(text) = waiting.pop() {
            let code = text.value.lines().flat_map(|line| line.split('#').next());
            for word in
                code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
            {
                if found.contains_key(word) || word == ops[at].name.value || word == "pi" {
                    continue;
                }
                let callee = ops.iter().find(|op| op.name.value == word);
                if let Some((op, own)) = callee.and_then(|op| Some((op, exact(op)?))) {
                    found.insert(
                        word.to_owned(),
                        digest_of_problem(&own.value, &op.params, Budget::default()),
                    );
                    waiting.push(own);
                } else if let Some(Item::Constant(number)) = library.seen_from(&text.span, word) {
                    found.insert(word.to_owned(), format!("{:x}", number.value.to_bits()));
                }
            }
        }
        if let Some(fit) = ops[at].fit.as_mut().filter(|_| !found.is_empty()) {
            fit.problem = digest(&(fit.problem.clone() + &String::from_iter(found.into_values())));
        }
    }
}
