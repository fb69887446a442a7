//! Each op's Rust type, with its rustdoc and definition.

use serde::Serialize;

use super::plain_text::{code_span, doc_lines};
use super::{Job, Renderer};
use crate::error::Result;
use crate::formula::Formula;
use crate::lower::expression::Scope;
use crate::lower::f32_literal;
use crate::source::Origin;
use crate::spec::kinds::{DType, Family, Form, Tier};
use crate::spec::op::Op;
use crate::spec::rules::Saturation;

#[derive(Serialize)]
struct OpFile<'a> {
    name: &'a str,
    type_name: String,
    doc: Vec<String>,
    definition: Option<String>,
    pytorch: Option<String>,
    onnx: Option<String>,
    bounds: Vec<BoundRow>,
    ceiling: String,
    has_second: bool,
    params: Vec<ParamField<'a>>,
    has_default: bool,
    valid: Option<String>,
    valid_text: Option<String>,
    domain_text: Option<String>,
    /// Whether the bounds come from a sweep of every input, as actkern's own do.
    is_measured: bool,
    is_light: bool,
    reference: &'a str,
    dtypes: Vec<String>,
    tables: Vec<TableArm>,
    rules: RuleFields,
}

#[derive(Serialize)]
struct BoundRow {
    kernels: String,
    fused: String,
    unfused: String,
}

#[derive(Serialize)]
struct ParamField<'a> {
    name: &'a str,
    doc: Vec<String>,
    example: String,
    is_default: bool,
    may_be_infinite: bool,
}

#[derive(Serialize)]
struct TableArm {
    pattern: String,
    name: String,
    is_half: bool,
}

#[derive(Serialize)]
struct RuleFields {
    has_domain: bool,
    domain: [String; 2],
    when: Option<String>,
    inner: Option<String>,
    range: [String; 2],
    saturates_below: Option<[String; 2]>,
    saturates_above: Option<[String; 2]>,
    monotonic: bool,
    step_back: Option<String>,
    keeps_zero_sign: bool,
    shrinks: bool,
    vanishing_tail: bool,
    unfused_absolute: String,
    worst: Vec<String>,
}

pub fn render(job: &Job<'_>, renderer: &mut Renderer) -> Result<()> {
    for op in job.specs.ops.iter().filter(|op| op.pass.is_none()) {
        let scope = Scope { library: &job.specs.library, params: &op.params, has_x: false };
        let file = op_file(op, &scope, is_light(op, job))?;
        renderer.write(&format!("ops/{}.rs", op.name.value), "op.rs", &file)?;
    }
    Ok(())
}

/// Whether the op is about as quick as a copy, judged by its first scalar kernel.
fn is_light(op: &Op, job: &Job<'_>) -> bool {
    const MOST_STEPS: usize = 6;
    let kernel = job.plan.kernels.iter().find(|kernel| std::ptr::eq(kernel.recipe.op, op));
    kernel.is_some_and(|kernel| {
        let primitives = kernel.program.varying_primitives();
        primitives.len() <= MOST_STEPS && !primitives.contains(&"div")
    })
}

fn op_file<'a>(op: &'a Op, scope: &Scope<'_>, is_light: bool) -> Result<OpFile<'a>> {
    let params = op.params.iter().map(|param| ParamField {
        name: &param.name.value,
        doc: param.doc.as_deref().map(doc_lines).unwrap_or_default(),
        example: f32_literal(param.example),
        is_default: param.is_default,
        may_be_infinite: param.may_be_infinite,
    });
    let written = |formula: &Formula| {
        let span = &formula.results[0].span;
        code_span(span.file.text.get(span.range.clone()).unwrap_or_default())
    };
    Ok(OpFile {
        name: &op.name.value,
        type_name: op.type_name(),
        doc: doc_lines(&op.doc),
        definition: Some(&op.definition)
            .filter(|text| !text.trim().is_empty())
            .map(|text| code_span(text)),
        pytorch: op.known_as.pytorch.as_deref().map(code_span),
        onnx: op.known_as.onnx.as_deref().map(code_span),
        bounds: bounds(op)?,
        ceiling: f32_literal(op.ceiling),
        has_second: op.forms[0] == Form::Binary,
        params: params.collect(),
        has_default: op.params.iter().all(|param| param.is_default),
        valid: op.valid.as_ref().map(|valid| scope.condition(valid)).transpose()?,
        valid_text: op.valid.as_ref().map(written),
        domain_text: op
            .rules
            .domain
            .as_deref()
            .map(|[low, high]| format!("{} to {}", written(low), written(high))),
        is_measured: op.name.span.file.origin == Origin::Actkern,
        is_light,
        reference: &op.reference,
        dtypes: op.dtypes.iter().map(|dtype| format!("{dtype:?}")).collect(),
        tables: table_arms(op),
        rules: rules(op, scope)?,
    })
}

fn bounds(op: &Op) -> Result<Vec<BoundRow>> {
    let row = |family: Family| {
        let bound = |fused| {
            op.bound(family, &op.usual_variants(family, fused)[0].value, fused)
                .map(|bound| bound.ulp.to_string())
        };
        let tier = match family.tier {
            Tier::Fast if op.rules.vanishing_tail => ", fast tier, for errors above 1e-6 absolute",
            Tier::Fast => ", fast tier",
            Tier::Accurate => "",
        };
        Ok(BoundRow {
            kernels: format!("{}{tier}", family.dtype.name()),
            fused: bound(true)?,
            unfused: bound(false)?,
        })
    };
    op.families().into_iter().filter(|family| family.form == op.forms[0]).map(row).collect()
}

/// The fast tier's arms come first, so that the accurate ones can take any tier.
fn table_arms(op: &Op) -> Vec<TableArm> {
    let mut families = op.families();
    families.sort_by_key(|family| (family.form, family.dtype, family.tier != Tier::Fast));
    let arm = |family: Family| TableArm {
        pattern: format!(
            "rt::Form::{:?}, rt::DType::{:?}, {}",
            family.form,
            family.dtype,
            if family.tier == Tier::Fast { "rt::Tier::Fast" } else { "_" }
        ),
        name: family.name(&op.name.value).to_uppercase(),
        is_half: family.dtype != DType::F32,
    };
    families.into_iter().map(arm).collect()
}

fn rules(op: &Op, scope: &Scope<'_>) -> Result<RuleFields> {
    let rules = &op.rules;
    let limits = |pair: Option<&[Formula; 2]>| match pair {
        Some([low, high]) => Ok([scope.number(low)?, scope.number(high)?]),
        None => Ok([f32::NEG_INFINITY, f32::INFINITY].map(f32_literal)),
    };
    let with_x = Scope { has_x: true, ..*scope };
    let saturation = |side: &Option<Saturation>| {
        side.as_ref()
            .map(|side| Ok([scope.number(&side.from)?, with_x.number(&side.to)?]))
            .transpose()
    };
    Ok(RuleFields {
        has_domain: rules.domain.is_some(),
        domain: limits(rules.domain.as_deref())?,
        when: rules.when.as_ref().map(|when| scope.condition(when)).transpose()?,
        inner: rules.inner.as_ref().map(|inner| with_x.number(inner)).transpose()?,
        range: limits(rules.range.as_ref())?,
        saturates_below: saturation(&rules.saturates_below)?,
        saturates_above: saturation(&rules.saturates_above)?,
        monotonic: rules.monotonic,
        step_back: rules.step_back.map(f32_literal),
        keeps_zero_sign: rules.keeps_zero_sign,
        shrinks: rules.shrinks,
        vanishing_tail: rules.vanishing_tail,
        unfused_absolute: rules
            .unfused_absolute
            .as_ref()
            .map_or(Ok(f32_literal(0.0)), |limit| scope.number(limit))?,
        worst: rules.worst.iter().copied().map(f32_literal).collect(),
    })
}
