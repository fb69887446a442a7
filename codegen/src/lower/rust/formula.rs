//! Steps to Rust expressions.
//!
//! A formula becomes a macro with an arm for each pass. In it each varying step is a tuple with one
//! field per copy, so the copies of an unrolled loop interleave step by step.

use serde::Serialize;

use crate::error::Result;
use crate::lower::text::{f32_literal, fill, fill_operands, operand_index};
use crate::spec::backend::{Backend, Part, Primitive};
use crate::spec::primitive::Type;
use crate::steps::{Apply, Id, Kind, Program, Snippet, Steps};

#[derive(PartialEq, Serialize)]
pub struct Arm {
    pub name: String,
    /// The vectors that it takes: streams, by their positions, and then any kept value.
    pub inputs: Vec<String>,
    /// What both paths need; all the steps, without a shortcut.
    common: Vec<Line>,
    shortcut: Option<Shortcut>,
    full: Path,
}

/// The body of a function.
#[derive(Serialize)]
pub struct Body {
    lines: Vec<Line>,
    pub result: String,
}

#[derive(PartialEq, Serialize)]
struct Shortcut {
    /// What one copy adds to the test: its mask, or the magnitude that the mask limits.
    guard: String,
    /// Merges that into `merged`.
    merge: String,
    /// Whether `merged` allows the shortcut.
    test: String,
    cheap: Path,
}

#[derive(PartialEq, Serialize)]
struct Path {
    lines: Vec<Line>,
    /// Each is one copy of a result.
    results: Vec<String>,
}

#[derive(PartialEq, Serialize)]
struct Line {
    name: String,
    value: String,
    is_uniform: bool,
}

struct Writer<'a> {
    steps: &'a Steps,
    backend: &'a Backend,
    /// The expression for a step that is not computed here.
    given: &'a dyn Fn(Id) -> Option<String>,
    /// What selects one copy of a varying value.
    copy: &'a str,
}

/// The name that loops and arms give a stream's vectors.
pub fn stream_name(position: usize) -> String {
    ["x", "y"].get(position).map_or_else(|| format!("stream{position}"), |&name| name.to_owned())
}

/// The arm that gives `roots`. It takes the step `kept`, and those that are `hoisted`, rather than
/// computing them.
pub fn arm(
    name: String,
    program: &Program,
    backend: &Backend,
    roots: &[Id],
    (kept, hoisted): (Option<Id>, &[Id]),
) -> Result<Arm> {
    let steps = &program.steps;
    let first_hoisted = program.buffers();
    let given = |id: Id| match steps[id].kind {
        _ if hoisted.contains(&id) => hoisted
            .iter()
            .position(|&own| own == id)
            .map(|at| format!("$row[{}]", first_hoisted + at)),
        _ if Some(id) == kept => Some("$kept[$i]".to_owned()),
        Kind::Input(stream) => Some(format!("${}[$i]", stream_name(stream))),
        Kind::RowInput(stream) => Some(format!("$row[{stream}]")),
        Kind::Fold(..) => Some(format!("$row[{}]", program.buffer_of(id))),
        _ => None,
    };
    let writer = Writer { steps, backend, given: &given, copy: ".$i" };
    let taken = Vec::from_iter(hoisted.iter().copied().chain(kept));
    let mut common = steps.needed_up_to(roots.iter().copied(), &taken);
    let mut all = common.clone();
    let mut shortcut = None;
    if let Some(cheap) = program.shortcut {
        let (merged, merger, mask) = writer.guard(cheap.guard)?;
        let [for_guard, for_cheap] =
            [merged, cheap.result].map(|root| steps.needed_by([root], None));
        common.retain(|id| for_cheap.contains(id));
        common = steps.needed_by(common.into_iter().chain(for_guard), None);
        all = steps.needed_by([roots[0], merged, cheap.result], None);
        let guard = writer.copy_of(merged)?;
        shortcut = Some(Shortcut {
            merge: fill_operands(merger, &["merged", &guard]),
            guard,
            test: fill_operands(backend.part(Part::All)?, &[&mask]),
            cheap: writer.path(&[cheap.result], &common, &[])?,
        });
    }
    let stream =
        |&id: &Id| if let Kind::Input(at) = steps[id].kind { Some(stream_name(at)) } else { None };
    let inputs = all.iter().filter_map(stream).chain(kept.map(|_| "kept".to_owned())).collect();
    Ok(Arm {
        name,
        inputs,
        full: writer.path(roots, &common, &taken)?,
        common: writer.lines(&common)?,
        shortcut,
    })
}

/// The body of a function whose arguments, all vectors, have these names.
pub fn body(snippet: &Snippet, backend: &Backend, arguments: &[&str]) -> Result<Body> {
    let Snippet { steps, result } = snippet;
    let given = |id: Id| {
        if let Kind::Input(at) = steps[id].kind { Some(arguments[at].to_owned()) } else { None }
    };
    let writer = Writer { steps, backend, given: &given, copy: "" };
    Ok(Body {
        lines: writer.lines(&steps.needed_by([*result], None))?,
        result: writer.value(*result)?,
    })
}

impl Writer<'_> {
    /// The step whose copies are merged, the syntax that merges two, and the mask from `merged`.
    fn guard(&self, mask: Id) -> Result<(Id, &str, String)> {
        if let Ok(larger) = self.backend.part(Part::LargerMagnitude)
            && let Kind::Apply(comparison) = &self.steps[mask].kind
            && let ("lt" | "le", &[value, limit]) = (comparison.primitive, &comparison.operands[..])
            && let Kind::Constant(_) = self.steps[limit].kind
            && self.steps.is_magnitude(value)
        {
            let compare = comparison.syntax.fresh.as_deref().unwrap_or_default();
            return Ok((value, larger, fill_operands(compare, &["merged", &self.value(limit)?])));
        }
        let Some(Primitive::Native(and)) = self.backend.primitives.get("mask_and") else {
            return Err(self.backend.incomplete("the syntax of `mask_and`, which shortcuts need"));
        };
        Ok((mask, and.fresh.as_deref().unwrap_or_default(), "merged".to_owned()))
    }

    /// A uniform value names no copy, and the macro's repetition must.
    fn copy_of(&self, id: Id) -> Result<String> {
        let value = self.value(id)?;
        Ok(if self.steps[id].is_uniform { format!("($i, {value}).1") } else { value })
    }

    fn path(&self, results: &[Id], done: &[Id], taken: &[Id]) -> Result<Path> {
        let mut needed = self.steps.needed_up_to(results.iter().copied(), taken);
        needed.retain(|id| !done.contains(id));
        let results = results.iter().map(|&id| self.copy_of(id)).collect::<Result<_>>()?;
        Ok(Path { lines: self.lines(&needed)?, results })
    }

    fn lines(&self, ids: &[Id]) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        for &id in ids.iter().filter(|&&id| (self.given)(id).is_none()) {
            let step = &self.steps[id];
            let value = match &step.kind {
                Kind::Param(index) => {
                    fill_operands(self.backend.part(Part::Splat)?, &[&format!("$params[{index}]")])
                }
                Kind::Apply(apply) => self.apply(apply)?,
                _ => continue,
            };
            lines.push(Line { name: self.name(id), value, is_uniform: step.is_uniform });
        }
        Ok(lines)
    }

    fn apply(&self, apply: &Apply) -> Result<String> {
        let operands = apply
            .operands
            .iter()
            .map(|&operand| self.value(operand))
            .collect::<Result<Vec<_>>>()?;
        Ok(fill(apply.syntax.fresh.as_deref().unwrap_or_default(), |key| match key {
            "n" => apply.count.map(|count| count.to_string()),
            "table" => apply.table.as_ref().map(|table| format!("tables::{}", table.name)),
            "mask" => apply.table.as_ref().map(|table| (table.values.len() - 1).to_string()),
            _ => operands.get(operand_index(key)?).cloned(),
        }))
    }

    /// An expression for one copy of a step. Constants and casts stand where they are used.
    fn value(&self, id: Id) -> Result<String> {
        let step = &self.steps[id];
        if let Some(given) = (self.given)(id) {
            return Ok(given);
        }
        Ok(match step.kind {
            Kind::Constant(bits) if step.ty == Type::Int => {
                fill_operands(self.backend.part(Part::SplatInt)?, &[&i32_literal(bits)])
            }
            Kind::Constant(bits) => fill_operands(
                self.backend.part(Part::Splat)?,
                &[&f32_literal(f32::from_bits(bits))],
            ),
            Kind::Cast(operand) => {
                let cast = if step.ty == Type::Int { "bits" } else { "from_bits" };
                let Some(Primitive::Native(syntax)) = self.backend.primitives.get(cast) else {
                    return Err(self.backend.incomplete(&format!("the syntax of `{cast}`")));
                };
                fill_operands(syntax.fresh.as_deref().unwrap_or_default(), &[&self.value(operand)?])
            }
            _ if step.is_uniform => self.name(id),
            _ => self.name(id) + self.copy,
        })
    }

    /// The number keeps names apart, and clear of Rust's keywords.
    fn name(&self, id: Id) -> String {
        match self.steps[id].name.as_deref().map(|name| name.trim_matches('_')) {
            None | Some("") => format!("v{id}"),
            Some(name) if name.starts_with(|c: char| c.is_ascii_digit()) => format!("v{id}"),
            Some(name) => format!("{}_{id}", name.to_lowercase()),
        }
    }
}

fn i32_literal(bits: u32) -> String {
    match bits.cast_signed() {
        small @ -255..=255 => small.to_string(),
        positive @ 0.. => format!("{positive:#x}"),
        negative => format!("-{:#x}", negative.unsigned_abs()),
    }
}
