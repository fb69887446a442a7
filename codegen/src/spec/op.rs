//! The spec of one op.

use std::path::Path;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::budget::{Budget, digest_of_problem};
use super::definition::{Fit, Keys, Reference};
use super::isa::Isa;
use super::kernel_list::{KernelList, RawList, distinct, read_variants};
use super::kinds::{DType, Family, Tier};
use super::lanes::Lanes;
use super::math::{Block, Item, Library};
use super::names::{check_rust_name, check_snake_case, upper_camel_case};
use super::params::{self, Param, RawParam};
use super::rules::{RawRules, Rules};
use super::selector::{Level, Selector, select};
use super::signature::{Declared, Form, Role, Shape, Stream, Written};
use super::table::{RawTable, Table};
use super::variants::{GATED, Variants};
use crate::error::{Error, Result};
use crate::exact::Definition;
use crate::formula::{Dialect, Formula, parse, parse_in};
use crate::limits;
use crate::source::Keyed;
use crate::source::{File, Origin, Span, Text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawOp {
    doc: Spanned<String>,
    definition: Option<Spanned<String>>,
    exact: Option<Spanned<String>>,
    budget: Option<Spanned<Budget>>,
    fitted: Option<Spanned<String>>,
    #[serde(default)]
    known_as: KnownAs,
    /// The op gets no Rust type, as only the runtime calls it. It is for actkern's own specs.
    #[serde(default)]
    internal: bool,
    /// What an `internal` op writes.
    y: Option<Spanned<Written>>,
    /// Rows are most often exactly as long as the unroll, so intrinsics get a copy with no inner loops.
    #[serde(default)]
    one_block: bool,
    second: Option<Spanned<String>>,
    #[serde(default)]
    columns: Vec<Spanned<String>>,
    #[serde(default)]
    rows: Vec<Spanned<String>>,
    #[serde(default)]
    optional: Vec<Spanned<String>>,
    #[serde(default)]
    outputs: Vec<Spanned<String>>,
    #[serde(default)]
    row_outputs: Vec<Spanned<String>>,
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
    forms: Option<Spanned<Vec<Spanned<String>>>>,
    #[serde(default)]
    variants: Keyed<Spanned<Vec<Spanned<String>>>>,
    max_ulp: Option<Spanned<Keyed<Spanned<f64>>>>,
    ceiling: Option<Spanned<f64>>,
    #[serde(default)]
    rules: RawRules,
    #[serde(default)]
    kernels: Vec<RawList>,
    #[serde(default)]
    tables: Keyed<RawTable>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KnownAs {
    pub pytorch: Option<String>,
    pub onnx: Option<String>,
    /// Its other names in a Hugging Face config.
    #[serde(default)]
    pub transformers: Vec<String>,
}

pub struct Op {
    pub name: Text,
    pub doc: String,
    pub definition: String,
    pub known_as: KnownAs,
    /// Whether only the runtime calls it, so that it needs no type.
    pub is_internal: bool,
    pub y: Written,
    /// Whether its rows are most often exactly as long as a kernel's unroll.
    pub expects_one_block: bool,
    /// Those besides `x`, and those besides `y`.
    pub inputs: Vec<Declared>,
    pub outputs: Vec<Declared>,
    pub params: Vec<Param>,
    pub valid: Option<Formula>,
    /// Takes `x`, the further inputs and the parameters.
    pub block: Rc<Block>,
    pub reference: Reference,
    pub budget: Option<Budget>,
    /// Set if it has an `exact`.
    pub fit: Option<Fit>,
    /// Those that its own file defines.
    pub tables: Vec<(Text, Rc<Table>)>,
    pub dtypes: Vec<DType>,
    /// The op alone comes first.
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
        let (inputs, outputs) = raw.streams(file)?;
        args.extend(inputs.iter().map(|input| input.name.clone()));
        args.extend(params.iter().map(|param| param.name.clone()));
        let has_formula = raw.formula.is_some() || !raw.formulas.is_empty();
        let block = if has_formula || raw.exact.is_none() {
            Block::read(name.clone(), &args, raw.formula.as_ref(), &raw.formulas, file)?
        } else {
            Block::without_formula(name.clone(), &args)?
        };
        if has_formula && raw.max_ulp.is_none() {
            return Err(Error::missing_key(&name.span, "max_ulp"));
        }
        let keys = Keys {
            exact: raw.exact.as_ref(),
            reference: raw.reference.as_ref(),
            definition: raw.definition.as_ref(),
        };
        let reference = Reference::read(&keys, &name, file)?;
        let budget = raw.budget.as_ref().map(|budget| Budget::read(budget, file)).transpose()?;
        let budget = budget.or((!has_formula).then(Budget::default));
        let (mut exact, mut fit) = (None, None);
        if let Reference::Exact(text) = &reference {
            let defaults = params.iter().map(|param| param.is_default.then_some(param.example));
            let defaults = std::iter::repeat_n(None, 1 + inputs.len()).chain(defaults).collect();
            exact = Some(Definition { formula: parse_in(Dialect::Exact, text)?, defaults });
            let stamp = raw.fitted.as_ref().map(|stamp| file.text(stamp));
            let problem = digest_of_problem(&text.value, &params, budget.unwrap_or_default());
            fit = Some(Fit { problem, domain: raw.rules.domain(), stamp });
        }
        let table = |(name, table)| {
            let name = file.text(name);
            Table::read(&name, table, file).map(|table| (name, Rc::new(table)))
        };
        let rules = Rules::read(&raw.rules, file)?;

        let dtypes = raw
            .dtypes
            .as_ref()
            .map_or(Ok(vec![DType::F32]), |list| distinct(list, file, "dtype"))?;
        if let Some(list) = raw.dtypes.as_ref().filter(|_| dtypes.contains(&DType::I8)) {
            return Err(Error::at(&file.span(list.span()), "`i8` is not a float type")
                .hint("`Quantized` runs any activation on codes"));
        }
        if let Some(y) = raw.y.as_ref().filter(|_| !raw.internal) {
            return Err(Error::at(&file.span(y.span()), "only an `internal` op has the key `y`")
                .hint("remove it"));
        }
        let forms = raw.forms(&inputs, &outputs, &dtypes, file)?;
        let mut lists = Vec::new();
        for list in &raw.kernels {
            lists.extend(list.read(file, isas, &dtypes, &forms)?);
        }
        let listed = raw.variants(file, isas)?;
        let in_lists = lists.iter().filter_map(|list| list.variants.as_ref());
        let named = listed.iter().map(|(_, variants)| variants).chain(in_lists).flatten();
        let max_ulp = raw.bounds(file, isas, &Vec::from_iter(named))?;
        let plain_f32 = Selector::of(DType::F32, Tier::Accurate, "", true);
        let ceiling = match &raw.ceiling {
            Some(ceiling) => read_bound(ceiling, file)?.ulp,
            None => (budget.map(|budget| budget.ulp as f32))
                .or(select(&max_ulp, &plain_f32).map(|bound| bound.ulp))
                .unwrap_or(1.0),
        };
        let variants = Rc::new(Variants {
            listed,
            unnamed: Text { value: String::new(), span: name.span.clone() },
            bounds: max_ulp.iter().map(|(key, bound)| (key.clone(), bound.ulp)).collect(),
        });
        Ok(Self {
            is_internal: raw.internal,
            y: raw.written(),
            expects_one_block: raw.one_block,
            inputs,
            outputs,
            valid: raw.valid.as_ref().map(|text| parse(&file.text(text))).transpose()?,
            reference,
            budget,
            fit,
            tables: raw.tables.iter().map(table).collect::<Result<_>>()?,
            block: Rc::new(Block {
                variants: Some(Rc::clone(&variants)),
                domain: rules.domain.clone(),
                exact,
                ..block
            }),
            variants,
            rules,
            f16_params: raw.f16_params.as_ref().map(|value| file.span(value.span())),
            max_ulp_span: file.span(raw.max_ulp.as_ref().map_or(0..0, Spanned::span)),
            definition: (raw.definition.or(raw.exact).or(raw.formula))
                .map(Spanned::into_inner)
                .unwrap_or_default(),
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

    /// Lets formulas name the op and its tables.
    pub fn define_in(&self, library: &mut Library) -> Result<()> {
        library.define(&self.name, Item::Block(self.block.clone()))?;
        let mut tables = self.tables.iter();
        tables.try_for_each(|(name, table)| library.define(name, Item::Table(table.clone())))
    }

    /// Refuses an op whose formula is missing, or was fitted to other mathematics.
    pub fn check_is_fitted(&self) -> Result<()> {
        let name = &self.name.value;
        let folder =
            Path::new(&self.name.span.file.path).ancestors().nth(2).unwrap_or(Path::new("."));
        let command = format!("run `actkern fit {name} --specs {}`", folder.display());
        if self.block.formulas().next().is_none() {
            return Err(
                Error::at(&self.name.span, format!("`{name}` has no formula yet")).hint(command)
            );
        }
        match self.fit.as_ref().and_then(Fit::stale_at) {
            Some(span) => Err(Error::at(
                span,
                "the mathematics, the domain or the budget has changed since the formula was fitted",
            )
            .hint(command)
            .hint("to keep the formula as your own, remove `fitted`")),
            None => Ok(()),
        }
    }

    pub fn type_name(&self) -> String {
        upper_camel_case(&self.name.value)
    }

    /// Whether results are correctly rounded, as only the piecewise-linear ops' are.
    pub fn is_exact(&self) -> bool {
        self.ceiling <= 0.5
    }

    /// Whether it has streams that only a row op's call can give.
    pub fn has_row_streams(&self) -> bool {
        let is_beyond_second =
            |input: &Declared| input.shape != Shape::Element || input.is_optional;
        !self.outputs.is_empty() || self.inputs.iter().any(is_beyond_second)
    }

    pub fn families(&self) -> Vec<Family> {
        let mut families = Vec::new();
        for (form, listed) in self.forms.iter().enumerate() {
            for &dtype in self.dtypes.iter().filter(|&&dtype| listed.serves(dtype)) {
                let family = Family { dtype, form, tier: Tier::Accurate };
                families.push(family);
                let is_f32 = self.streams(family)[..2].iter().all(|end| end.dtype == DType::F32);
                if (is_f32 || !listed.needs_f32()) && self.variants.has_fast_tier(dtype) {
                    families.push(Family { tier: Tier::Fast, ..family });
                }
            }
        }
        families
    }

    /// The start of its kernels' names.
    pub fn family_name(&self, family: Family) -> String {
        let words = [family.dtype.name(), &self.name.value, &self.forms[family.form].name];
        words.join("_").trim_end_matches('_').to_owned() + family.tier.suffix()
    }

    /// The streams of the family's signature.
    pub fn streams(&self, family: Family) -> Vec<Stream> {
        self.forms[family.form].streams(family.dtype)
    }

    /// The family whose `[[kernels]]` entries and picks this one takes, so that both sum a row in the same order.
    ///
    /// Of those that differ only by a residual or optional inputs in the type of `x`, it has the fewest streams.
    pub fn base_of(&self, family: Family) -> Option<Family> {
        let is_required = |stream: &Stream| match stream.role {
            Role::Input(at) if self.inputs[at].is_optional => {
                stream.dtype != family.dtype && stream.shape != Shape::Row
            }
            role => role != Role::Residual,
        };
        let own = self.streams(family);
        if own.iter().all(is_required) {
            return None;
        }
        let required = |family| self.streams(family).into_iter().filter(is_required);
        let served = (0..self.forms.len()).filter(|&form| self.forms[form].serves(family.dtype));
        let all = served.map(|form| Family { form, ..family });
        let alike = all.filter(|&other| required(other).eq(required(family)));
        alike.min_by_key(|&other| self.streams(other).len()).filter(|&base| base != family)
    }

    /// The type whose variants and bounds apply.
    pub fn arithmetic_dtype(&self, family: Family) -> DType {
        if self.forms[family.form].needs_f32() { DType::F32 } else { family.dtype }
    }

    /// The variants of a family that lists none of its own. Dispatch prefers the first.
    pub fn default_variants(&self, family: Family, level: impl Into<Level>) -> Vec<&Text> {
        let (form, level) = (&self.forms[family.form], level.into());
        let level = if form.reads_pairs() { level.widening() } else { level };
        let result = form.has(Role::Up).then(|| self.streams(family)[1].dtype);
        result.and_then(|dtype| self.variants.for_gated(dtype, level)).unwrap_or_else(|| {
            self.variants.defaults(self.arithmetic_dtype(family), family.tier, level)
        })
    }

    /// The lanes that `variant` asks for.
    pub fn lanes(&self, family: Family, variant: &Text) -> Lanes {
        Lanes::of(&variant.value, self.arithmetic_dtype(family))
    }

    /// The declared bound of the op's own arithmetic in a kernel.
    pub fn bound(&self, family: Family, variant: &str, isa: &Isa) -> Result<&Bound> {
        let dtype = self.arithmetic_dtype(family);
        select(&self.max_ulp, &Selector::of(dtype, family.tier, variant, isa)).ok_or_else(|| {
            let key = format!("{}{}", dtype.name(), family.tier.suffix());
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
    fn written(&self) -> Written {
        self.y.as_ref().map_or(Written::Floats, |y| *y.get_ref())
    }

    /// The further inputs and outputs.
    fn streams(&self, file: &Rc<File>) -> Result<(Vec<Declared>, Vec<Declared>)> {
        let declare = |lists: &[(&[Spanned<String>], Shape)]| -> Vec<Declared> {
            let names = lists
                .iter()
                .flat_map(|&(names, shape)| names.iter().map(move |name| (name, shape)));
            let is_optional = |name| self.optional.contains(name);
            names
                .map(|(name, shape)| Declared {
                    name: file.text(name),
                    shape,
                    is_optional: is_optional(name),
                })
                .collect()
        };
        let inputs = declare(&[
            (self.second.as_slice(), Shape::Element),
            (&self.columns, Shape::Column),
            (&self.rows, Shape::Row),
        ]);
        let outputs = declare(&[(&self.outputs, Shape::Element), (&self.row_outputs, Shape::Row)]);
        let known = || inputs.iter().map(|input| &input.name.value);
        if let Some(name) =
            self.optional.iter().find(|name| known().all(|own| own != name.get_ref()))
        {
            return Err(Error::unknown(&file.span(name.span()), "input", name.get_ref(), known()));
        }
        for (at, Declared { name, .. }) in outputs.iter().enumerate() {
            check_snake_case(name, "an output")?;
            let earlier =
                inputs.iter().chain(&outputs[..at]).map(|other| other.name.value.as_str());
            if earlier.chain(["x", "y"]).any(|other| other == name.value) {
                return Err(Error::at(&name.span, format!("duplicate name `{}`", name.value))
                    .hint("each stream needs a name of its own"));
            }
        }
        Ok((inputs, outputs))
    }

    fn forms(
        &self,
        inputs: &[Declared],
        outputs: &[Declared],
        dtypes: &[DType],
        file: &Rc<File>,
    ) -> Result<Vec<Form>> {
        let alone = Text { value: String::new(), span: file.span(0..0) };
        let y = self.written();
        let mut forms = vec![Form::read(alone, y, inputs, outputs)?];
        self.forms.as_ref().map(|list| distinct(list, file, "form")).transpose()?;
        for written in self.forms.iter().flat_map(Spanned::get_ref) {
            let form = Form::read(file.text(written), y, inputs, outputs)?;
            let served = || dtypes.iter().copied().filter(|&dtype| form.serves(dtype));
            let repeats = |other: &Form| {
                served()
                    .any(|dtype| other.serves(dtype) && other.streams(dtype) == form.streams(dtype))
            };
            let fault = match () {
                () if forms.len() > limits::FORMS => {
                    format!("is past the limit of {} forms", limits::FORMS)
                }
                () if forms.iter().any(repeats) => "has the signature of another".to_owned(),
                () if served().next().is_none() => "has no kernel in the op's `dtypes`".to_owned(),
                () => {
                    forms.push(form);
                    continue;
                }
            };
            return Err(
                Error::at(&form.written.span, format!("this form {fault}")).hint("remove it")
            );
        }
        let is_in_no_form =
            |&(at, _): &(usize, _)| forms.iter().all(|form| !form.has(Role::Input(at)));
        if let Some((_, Declared { name, .. })) = inputs.iter().enumerate().find(is_in_no_form) {
            let message = format!("no form has the optional input `{}`", name.value);
            return Err(Error::at(&name.span, message)
                .hint(format!("add \"{}\" to `forms`, so that a call can give it", name.value)));
        }
        Ok(forms)
    }

    fn variants(&self, file: &Rc<File>, isas: &[Isa]) -> Result<Vec<(Selector, Vec<Text>)>> {
        let read = |(key, list)| {
            let key = file.text(key);
            let selector = Selector::read(&key, isas, &[])?;
            let is_for_gated = selector.variant == GATED
                && selector.dtype.is_half()
                && selector.tier == Tier::Accurate;
            if !selector.variant.is_empty() && !is_for_gated {
                let word = &selector.variant;
                let words =
                    isas.iter().map(|isa| isa.name.as_str()).chain(["fast", GATED, "unfused"]);
                let error = if words.clone().any(|known| word.split('_').next() == Some(known)) {
                    Error::at(&key.span, format!("`{word}` is out of place in this key"))
                } else {
                    Error::unknown(&key.span, "selector word", word, words)
                };
                return Err(error.hint(
                    "a key of `variants` is `<dtype>[_fast][_<isa>][_unfused]`, `f16_gated` or `bf16_gated`",
                ));
            }
            let variants = read_variants(list, file)?;
            let misfit = variants.iter().find(|variant| {
                let lanes = Lanes::of(&variant.value, selector.dtype);
                !lanes.hold(selector.dtype) || is_for_gated && lanes != Lanes::F32
            });
            if let Some(variant) = misfit {
                return Err(Error::at(
                    &variant.span,
                    format!("`{}` cannot use these lanes", key.value),
                )
                .hint(
                    "`native` is for f16 and `i16` for both 16-bit types, and neither is for a gated form",
                ));
            }
            Ok((selector, variants))
        };
        self.variants.iter().map(read).collect()
    }

    fn bounds(
        &self,
        file: &Rc<File>,
        isas: &[Isa],
        variants: &[&Text],
    ) -> Result<Vec<(Selector, Bound)>> {
        let read = |(key, ulp)| {
            let key = file.text(key);
            let selector = Selector::read(&key, isas, variants)?;
            Ok((selector, Bound { span: key.span, ..read_bound(ulp, file)? }))
        };
        self.max_ulp.iter().flat_map(Spanned::get_ref).map(read).collect()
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
