//! The spec of one op.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::isa::Isa;
use super::kernel_list::{KernelList, RawList, distinct, read_variants};
use super::kinds::{DType, Family, Form, Tier};
use super::math::{Block, Keyed};
use super::names::{check_rust_name, rust_path, upper_camel_case};
use super::params::{self, Param, RawParam};
use super::pass::{Fold, Pass, RawPass};
use super::rules::{RawRules, Rules};
use super::selector::{Selector, select};
use super::variants::Variants;
use crate::error::{Error, Result};
use crate::formula::{Formula, parse};
use crate::source::{File, Origin, Span, Text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawOp {
    doc: Spanned<String>,
    definition: Option<String>,
    #[serde(default)]
    known_as: KnownAs,
    pass: Option<Spanned<RawPass>>,
    second: Option<Spanned<String>>,
    #[serde(default)]
    params: Keyed<RawParam>,
    valid: Option<Spanned<String>>,
    /// Format 1 has this key. Parameters are always f32.
    f16_params: Option<Spanned<bool>>,
    formula: Option<Spanned<String>>,
    #[serde(default)]
    formulas: Keyed<Spanned<String>>,
    reference: Option<Spanned<String>>,
    dtypes: Option<Spanned<Vec<Spanned<DType>>>>,
    forms: Option<Spanned<Vec<Spanned<Form>>>>,
    #[serde(default)]
    variants: Keyed<Spanned<Vec<Spanned<String>>>>,
    max_ulp: Spanned<Keyed<Spanned<f64>>>,
    ceiling: Option<Spanned<f64>>,
    #[serde(default)]
    rules: RawRules,
    #[serde(default)]
    kernels: Vec<RawList>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KnownAs {
    pub pytorch: Option<String>,
    pub onnx: Option<String>,
}

pub struct Op {
    pub name: Text,
    pub doc: String,
    pub definition: String,
    pub known_as: KnownAs,
    /// Set if this is no activation, but a part of a row op.
    pub pass: Option<Pass>,
    pub params: Vec<Param>,
    pub valid: Option<Formula>,
    /// Takes `x`, the second input if there is one, and the parameters.
    pub block: Rc<Block>,
    /// The path of a Rust function.
    pub reference: String,
    pub dtypes: Vec<DType>,
    /// The op's own form comes first.
    pub forms: Vec<Form>,
    pub variants: Rc<Variants>,
    pub max_ulp: Vec<(Selector, Bound)>,
    max_ulp_span: Span,
    pub ceiling: f32,
    pub rules: Rules,
    pub lists: Vec<KernelList>,
    /// Where the spec sets `f16_params`, which has no effect.
    pub f16_params: Option<Span>,
}

pub struct Bound {
    pub ulp: f32,
    pub span: Span,
}

impl Op {
    pub fn read(name: String, file: &Rc<File>, isas: &[Isa]) -> Result<Self> {
        let name = Text { value: name, span: file.span(0..0) };
        check_rust_name(&name, "an op's file")?;
        let raw: RawOp = file.parse()?;
        if raw.doc.get_ref().trim().is_empty() {
            return Err(Error::at(&file.span(raw.doc.span()), "`doc` is empty")
                .hint("say in a sentence what the op is; that starts its rustdoc"));
        }
        let params = params::read(&raw.params, file)?;

        let formula = raw.formula.as_ref().map_or(0..0, Spanned::span);
        let mut args = vec![Text { value: "x".to_owned(), span: file.span(formula) }];
        args.extend(raw.second.iter().map(|second| file.text(second)));
        args.extend(params.iter().map(|param| param.name.clone()));
        let block = Block::read(name.clone(), &args, raw.formula.as_ref(), &raw.formulas, file)?;
        let rules = Rules::read(&raw.rules, file)?;

        let dtypes = raw
            .dtypes
            .as_ref()
            .map_or(Ok(vec![DType::F32]), |list| distinct(list, file, "dtype"))?;
        let forms = raw.forms(file)?;
        let max_ulp = raw.bounds(file)?;
        let plain_f32 = Selector::of(DType::F32, Tier::Accurate, "", true);
        let ceiling = match &raw.ceiling {
            Some(ceiling) => read_bound(ceiling, file)?.ulp,
            None => select(&max_ulp, &plain_f32).map_or(1.0, |bound| bound.ulp),
        };
        let mut lists = Vec::new();
        for list in &raw.kernels {
            lists.extend(list.read(file, isas, &dtypes, &forms)?);
        }
        let pass = raw.pass.as_ref().map(|pass| Pass::read(pass, &dtypes, args.len(), file));
        let variants = Rc::new(Variants {
            listed: raw.variants(file)?,
            unnamed: Text { value: String::new(), span: name.span.clone() },
            bounds: max_ulp.iter().map(|(key, bound)| (key.clone(), bound.ulp)).collect(),
        });
        Ok(Self {
            pass: pass.transpose()?,
            valid: raw.valid.as_ref().map(|text| parse(&file.text(text))).transpose()?,
            reference: raw.reference(&name, file)?,
            block: Rc::new(Block {
                variants: Some(Rc::clone(&variants)),
                domain: rules.domain.clone(),
                ..block
            }),
            variants,
            rules,
            f16_params: raw.f16_params.as_ref().map(|value| file.span(value.span())),
            max_ulp_span: file.span(raw.max_ulp.span()),
            definition: raw.definition.or(raw.formula.map(Spanned::into_inner)).unwrap_or_default(),
            doc: raw.doc.into_inner(),
            known_as: raw.known_as,
            name,
            params,
            dtypes,
            forms,
            max_ulp,
            ceiling,
            lists,
        })
    }

    pub fn type_name(&self) -> String {
        upper_camel_case(&self.name.value)
    }

    /// Whether results are correctly rounded, as only the piecewise-linear ops' are.
    pub fn is_exact(&self) -> bool {
        self.ceiling <= 0.5
    }

    pub fn fold(&self) -> Option<Fold> {
        self.pass.and_then(|pass| pass.fold)
    }

    pub fn has_whole_rows(&self) -> bool {
        self.pass.is_some_and(|pass| pass.has_whole_rows)
    }

    /// Whether its kernels write their results.
    pub fn stores(&self) -> bool {
        self.pass.is_none_or(|pass| pass.stores)
    }

    pub fn has_fast_tier(&self) -> bool {
        self.variants.has_fast_tier()
    }

    pub fn families(&self) -> Vec<Family> {
        let mut families = Vec::new();
        for &form in &self.forms {
            for &dtype in &self.dtypes {
                families.push(Family { dtype, form, tier: Tier::Accurate });
                if dtype == DType::F32 && self.has_fast_tier() {
                    families.push(Family { dtype, form, tier: Tier::Fast });
                }
            }
        }
        families
    }

    /// The variants of a family that lists none of its own. Dispatch prefers the first.
    pub fn usual_variants(&self, family: Family, fused: bool) -> &[Text] {
        self.variants.usual(family.arithmetic_dtype(), family.tier, fused)
    }

    /// The declared bound of the op's own arithmetic in a kernel.
    pub fn bound(&self, family: Family, variant: &str, fused: bool) -> Result<&Bound> {
        let wanted = Selector::of(family.arithmetic_dtype(), family.tier, variant, fused);
        select(&self.max_ulp, &wanted).ok_or_else(|| {
            let key = format!("{}{}", family.arithmetic_dtype().name(), family.tier.suffix());
            let check = match self.name.span.file.origin {
                Origin::User => "the crate's test".to_owned(),
                Origin::Actkern => format!("`actkern ulp {}`", self.name.value),
            };
            Error::at(&self.max_ulp_span, format!("`max_ulp` has no bound for `{key}`"))
                .hint(format!("add `{key} = ...`, then check it with {check}"))
        })
    }
}

impl RawOp {
    fn forms(&self, file: &Rc<File>) -> Result<Vec<Form>> {
        match (&self.second, &self.forms) {
            (None, None) => Ok(vec![Form::Plain]),
            (None, Some(list)) => Ok([vec![Form::Plain], distinct(list, file, "form")?].concat()),
            (Some(_), None) => Ok(vec![Form::Binary]),
            (Some(_), Some(list)) => {
                Err(Error::at(&file.span(list.span()), "an op with two inputs has no fused forms")
                    .hint("remove `forms` or `second`"))
            }
        }
    }

    fn reference(&self, name: &Text, file: &Rc<File>) -> Result<String> {
        let users_hint =
            || format!("name your f64 function by a path, such as `crate::{}`", name.value);
        // A user's op may share its name with one of ours, and must not borrow that one's results.
        if self.reference.is_none() && file.origin == Origin::User {
            return Err(Error::missing_key(&name.span, "reference").hint(users_hint()));
        }
        let path = self.reference.as_ref().map_or_else(|| name.clone(), |path| file.text(path));
        let written = rust_path(&path)?;
        if file.origin == Origin::User && !path.value.contains("::") {
            return Err(Error::at(&path.span, "this reference is not a path").hint(users_hint()));
        }
        Ok(if path.value.contains("::") { written } else { format!("rt::reference::{written}") })
    }

    fn variants(&self, file: &Rc<File>) -> Result<Vec<(Selector, Vec<Text>)>> {
        let read = |(key, list)| {
            let key = file.text(key);
            let selector = Selector::read(&key)?;
            if !selector.variant.is_empty() {
                return Err(Error::unknown(
                    &key.span,
                    "selector word",
                    &selector.variant,
                    ["fast", "unfused"],
                ));
            }
            Ok((selector, read_variants(list, file)?))
        };
        self.variants.iter().map(read).collect()
    }

    fn bounds(&self, file: &Rc<File>) -> Result<Vec<(Selector, Bound)>> {
        let read = |(key, ulp)| {
            let key = file.text(key);
            Ok((Selector::read(&key)?, Bound { span: key.span, ..read_bound(ulp, file)? }))
        };
        self.max_ulp.get_ref().iter().map(read).collect()
    }
}

fn read_bound(written: &Spanned<f64>, file: &Rc<File>) -> Result<Bound> {
    let (ulp, span) = (*written.get_ref() as f32, file.span(written.span()));
    if !(ulp.is_finite() && ulp >= 0.0) {
        return Err(Error::at(&span, "a bound is a finite number of ULP, not below 0")
            .hint("0.5 is correct rounding"));
    }
    Ok(Bound { ulp, span })
}
