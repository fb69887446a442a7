//! Each op's Rust type, with its rustdoc and definition.

use serde::Serialize;

use super::job::Job;
use super::plain_text::{code_span, doc_lines};
use super::reference::{self, RustReference};
use super::renderer::Renderer;
use crate::error::Result;
use crate::formula::Formula;
use crate::lower::expression::Scope;
use crate::lower::text::f32_literal;
use crate::plan::Kernel;
use crate::source::Origin;
use crate::spec::budget::Budget;
use crate::spec::kinds::{Family, Tier};
use crate::spec::op::Op;
use crate::spec::rules::Saturation;
use crate::spec::signature::{Declared, Shape};

/// The largest magnitude that tests give a row op whose spec has no `reach`.
const DEFAULT_REACH: f32 = 1e6;

#[derive(Serialize)]
struct Files<'a> {
    ops: Vec<OpFile<'a>>,
}

#[derive(Serialize)]
struct OpFile<'a> {
    name: &'a str,
    type_name: String,
    doc: Vec<String>,
    definition: Option<String>,
    pytorch: Option<String>,
    onnx: Option<String>,
    /// Those that `AnyActivation` parses.
    config_names: Vec<&'a str>,
    bounds: Vec<BoundRow>,
    ceiling: String,
    is_internal: bool,
    /// The runtime's trait for its calls.
    kind: &'static str,
    inputs: Vec<StreamField<'a>>,
    outputs: Vec<StreamField<'a>>,
    /// Each stream's name and type, for each accurate family.
    signatures: Vec<Vec<String>>,
    params: Vec<ParamField<'a>>,
    has_default: bool,
    valid: Option<String>,
    valid_text: Option<String>,
    domain_text: Option<String>,
    /// Whether the bounds come from a sweep of every input, as actkern's own do.
    is_measured: bool,
    is_light: bool,
    reference: RustReference<'a>,
    budget: Option<Budget>,
    /// Whether its `derivative` method has a type to give.
    has_derivative: bool,
    is_derivative: bool,
    rules: RuleFields,
}

#[derive(Serialize)]
struct BoundRow {
    kernels: String,
    with_fma: String,
    without_fma: String,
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
struct StreamField<'a> {
    name: &'a str,
    /// What it has a value for.
    unit: &'static str,
    is_optional: bool,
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
    row_relative: bool,
    absolute: String,
    unfused_absolute: String,
    reach: String,
    worst: Vec<String>,
}

pub fn render(job: &Job<'_>, renderer: &mut Renderer) -> Result<()> {
    let mut files = Files { ops: Vec::new() };
    for kernels in job.plan.kernels.chunk_by(|a, b| std::ptr::eq(a.recipe.op, b.recipe.op)) {
        let op = kernels[0].recipe.op;
        let scope = Scope { library: &job.specs.library, params: &op.params, has_x: false };
        let mut file = op_file(op, &scope, kernels)?;
        // A config's `swish` means SiLU.
        let is_taken =
            job.specs.ops.iter().any(|other| other.known_as.transformers.contains(&op.name.value));
        if file.has_default && !is_taken {
            file.config_names.insert(0, file.name);
        }
        if job.is_for_a_tool {
            file.reference.drop_function();
        }
        file.has_derivative = job.specs.ops.iter().any(|other| is_derivative_of(other, op));
        file.is_derivative = job.specs.ops.iter().any(|other| is_derivative_of(op, other));
        files.ops.push(file);
    }
    ["definitions.rs", "types.rs"]
        .into_iter()
        .chain(job.is_runtime.then_some("activations.rs"))
        .try_for_each(|file| renderer.write(file, file, &files))
}

/// `NAME_derivative` is that of `NAME`, if it has the same parameters.
fn is_derivative_of(derivative: &Op, op: &Op) -> bool {
    let names = |op: &Op| Vec::from_iter(op.params.iter().map(|param| param.name.value.clone()));
    derivative.name.value.strip_suffix("_derivative") == Some(&op.name.value)
        && names(derivative) == names(op)
}

/// Whether the op is about as quick as a copy, judged by a scalar kernel.
fn is_light(kernel: &Kernel<'_>) -> bool {
    const MOST_STEPS: usize = 6;
    let primitives = kernel.program.varying_primitives();
    primitives.len() <= MOST_STEPS && !primitives.contains(&"div") && !primitives.contains(&"sqrt")
}

fn stream_field(stream: &Declared) -> StreamField<'_> {
    let unit = match stream.shape {
        Shape::Element | Shape::Even | Shape::Odd => "element",
        Shape::Column => "column",
        Shape::Row => "row",
    };
    StreamField { name: &stream.name.value, unit, is_optional: stream.is_optional }
}

fn op_file<'a>(op: &'a Op, scope: &Scope<'_>, kernels: &[Kernel<'_>]) -> Result<OpFile<'a>> {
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
        config_names: op.known_as.transformers.iter().map(String::as_str).collect(),
        bounds: bounds(op, kernels),
        ceiling: f32_literal(op.ceiling),
        is_internal: op.is_internal,
        kind: match op.inputs.len() {
            _ if kernels[0].is_row_op() => "RowOp",
            0 => "Activation",
            _ => "BinaryOp",
        },
        signatures: op
            .families()
            .into_iter()
            .filter(|family| family.tier == Tier::Accurate)
            .map(|family| {
                op.streams(family)
                    .iter()
                    .map(|stream| format!("{}: {}", stream.name, stream.dtype.name()))
                    .collect()
            })
            .collect(),
        inputs: op.inputs.iter().map(stream_field).collect(),
        outputs: op.outputs.iter().map(stream_field).collect(),
        params: params.collect(),
        has_default: op.params.iter().all(|param| param.is_default),
        valid: op.valid.as_ref().map(|valid| scope.condition(valid)).transpose()?,
        valid_text: op.valid.as_ref().map(written),
        domain_text: op
            .rules
            .domain
            .as_deref()
            .map(|[low, high]| format!("{} to {}", written(low), written(high))),
        is_measured: op.name.span.file.origin == Origin::Actkern
            || op.fit.as_ref().is_some_and(|fit| fit.stamp.is_some()) && !kernels[0].is_row_op(),
        is_light: is_light(&kernels[0]),
        reference: reference::of(op, kernels[0].is_row_op(), scope.library)?,
        budget: op.budget,
        has_derivative: false,
        is_derivative: false,
        rules: rules(op, scope)?,
    })
}

/// The largest bound among the kernels that are built by default and that dispatch may pick.
fn bounds(op: &Op, kernels: &[Kernel<'_>]) -> Vec<BoundRow> {
    let row = |family: Family| {
        let bound = |has_fma| {
            let own = kernels.iter().filter(|kernel| {
                (kernel.recipe.family, kernel.recipe.isa.has_fma) == (family, has_fma)
            });
            let bounds = own
                .filter(|kernel| kernel.is_eligible && kernel.in_default_set)
                .map(|kernel| kernel.max_ulp);
            bounds.reduce(f32::max).map_or("none".to_owned(), |bound| bound.to_string())
        };
        let tier = match family.tier {
            Tier::Fast if op.rules.vanishing_tail && !family.dtype.is_half() => {
                ", fast tier, for errors above 1e-6 absolute"
            }
            Tier::Fast => ", fast tier",
            Tier::Accurate => "",
        };
        BoundRow {
            kernels: format!("{}{tier}", family.dtype.name()),
            with_fma: bound(true),
            without_fma: bound(false),
        }
    };
    op.families().into_iter().filter(|family| family.form == 0).map(row).collect()
}

fn rules(op: &Op, scope: &Scope<'_>) -> Result<RuleFields> {
    let rules = &op.rules;
    let limits = |pair: Option<&[Formula; 2]>| match pair {
        Some([low, high]) => Ok([scope.number(low)?, scope.number(high)?]),
        None => Ok([f32::NEG_INFINITY, f32::INFINITY].map(f32_literal)),
    };
    let number_or = |formula: &Option<Formula>, default| {
        formula.as_ref().map_or(Ok(f32_literal(default)), |formula| scope.number(formula))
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
        row_relative: rules.row_relative,
        absolute: number_or(&rules.absolute, 0.0)?,
        unfused_absolute: number_or(&rules.unfused_absolute, 0.0)?,
        reach: number_or(&rules.reach, DEFAULT_REACH)?,
        worst: rules.worst.iter().copied().map(f32_literal).collect(),
    })
}
