//! Steps to Rust expressions.
//!
//! A formula becomes a macro in which each varying step is a tuple with one field per copy, so the
//! copies of an unrolled loop interleave step by step.

use serde::Serialize;

use super::{f32_literal, fill, fill_operands, operand_index};
use crate::error::Result;
use crate::spec::backend::{Backend, Part, Primitive};
use crate::steps::{Apply, Id, Kind, Program, Type};

#[derive(PartialEq, Serialize)]
pub struct Formula {
    /// What both paths need; all the steps, without a shortcut.
    pub common: Vec<Line>,
    pub shortcut: Option<Shortcut>,
    pub full: Path,
}

#[derive(PartialEq, Serialize)]
pub struct Shortcut {
    /// What one copy adds to the test: its mask, or the magnitude that the mask limits.
    guard: String,
    /// Merges that into `merged`.
    merge: String,
    /// Whether `merged` allows the shortcut.
    test: String,
    cheap: Path,
}

#[derive(PartialEq, Serialize)]
pub struct Path {
    pub lines: Vec<Line>,
    pub result: String,
    result_is_uniform: bool,
}

#[derive(PartialEq, Serialize)]
pub struct Line {
    name: String,
    value: String,
    is_uniform: bool,
}

struct Writer<'a> {
    program: &'a Program,
    backend: &'a Backend,
    /// The names of the inputs, and what selects one copy of a varying value.
    inputs: [&'a str; 2],
    copy: &'a str,
}

/// The body of a formula's macro.
pub fn unrolled(program: &Program, backend: &Backend) -> Result<Formula> {
    Writer { program, backend, inputs: ["$x", "$second"], copy: ".$i" }.formula()
}

/// The body of a function of one vector, `v`.
pub fn single(program: &Program, backend: &Backend) -> Result<Formula> {
    Writer { program, backend, inputs: ["v", "v"], copy: "" }.formula()
}

/// The body of a function of two vectors, `a` and `b`.
pub fn pair(program: &Program, backend: &Backend) -> Result<Formula> {
    Writer { program, backend, inputs: ["a", "b"], copy: "" }.formula()
}

impl Writer<'_> {
    fn formula(&self) -> Result<Formula> {
        let program = self.program;
        let Some(shortcut) = program.shortcut else {
            let everything = program.needed_by(program.result);
            return Ok(Formula {
                common: self.lines(|id| everything[id])?,
                shortcut: None,
                full: self.path(program.result, &everything)?,
            });
        };
        let (merged, merger, mask) = self.guard(shortcut.guard)?;
        let [guard, cheap, full] =
            [merged, shortcut.result, program.result].map(|root| program.needed_by(root));
        let common: Vec<bool> =
            (0..guard.len()).map(|id| guard[id] || (cheap[id] && full[id])).collect();
        let guard = self.value(merged)?;
        // A uniform mask names no copy, and the macro's repetition must.
        let guard =
            if program.steps[merged].is_uniform { format!("($x.$i, {guard}).1") } else { guard };
        let shortcut = Shortcut {
            merge: fill_operands(merger, &["merged", &guard]),
            guard,
            test: fill_operands(self.backend.part(Part::All)?, &[&mask]),
            cheap: self.path(shortcut.result, &common)?,
        };
        Ok(Formula {
            common: self.lines(|id| common[id])?,
            shortcut: Some(shortcut),
            full: self.path(program.result, &common)?,
        })
    }

    /// The step whose copies are merged, the spelling that merges two, and the mask from `merged`.
    fn guard(&self, mask: Id) -> Result<(Id, &str, String)> {
        if let Ok(larger) = self.backend.part(Part::LargerMagnitude)
            && let Kind::Apply(comparison) = &self.program.steps[mask].kind
            && let ("lt" | "le", &[value, limit]) = (comparison.primitive, &comparison.operands[..])
            && let Kind::Constant(_) = self.program.steps[limit].kind
            && self.program.is_magnitude(value)
        {
            let compare = comparison.spelling.fresh.as_deref().unwrap_or_default();
            return Ok((value, larger, fill_operands(compare, &["merged", &self.value(limit)?])));
        }
        let Some(Primitive::Spelled(and)) = self.backend.primitives.get("mask_and") else {
            return Err(self.backend.incomplete("a spelling of `mask_and`, which shortcuts need"));
        };
        Ok((mask, and.fresh.as_deref().unwrap_or_default(), "merged".to_owned()))
    }

    fn path(&self, result: Id, done: &[bool]) -> Result<Path> {
        let needed = self.program.needed_by(result);
        let lines = self.lines(|id| needed[id] && !done[id])?;
        Ok(Path {
            lines,
            result: self.value(result)?,
            result_is_uniform: self.program.steps[result].is_uniform,
        })
    }

    fn lines(&self, wanted: impl Fn(Id) -> bool) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        for (id, step) in self.program.steps.iter().enumerate().filter(|&(id, _)| wanted(id)) {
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
        Ok(fill(apply.spelling.fresh.as_deref().unwrap_or_default(), |key| match key {
            "n" => apply.count.map(|count| count.to_string()),
            "table" => apply.table.as_ref().map(|table| format!("tables::{}", table.name)),
            "mask" => apply.table.as_ref().map(|table| (table.values.len() - 1).to_string()),
            _ => operands.get(operand_index(key)?).cloned(),
        }))
    }

    /// An expression for one copy of a step. Constants and casts stand where they are used.
    fn value(&self, id: Id) -> Result<String> {
        let step = &self.program.steps[id];
        Ok(match step.kind {
            Kind::Input(index) => format!("{}{}", self.inputs[index], self.copy),
            Kind::Constant(bits) if step.ty == Type::Int => {
                fill_operands(self.backend.part(Part::SplatInt)?, &[&i32_literal(bits)])
            }
            Kind::Constant(bits) => fill_operands(
                self.backend.part(Part::Splat)?,
                &[&f32_literal(f32::from_bits(bits))],
            ),
            Kind::Cast(operand) => {
                let cast = if step.ty == Type::Int { "bits" } else { "from_bits" };
                let Some(Primitive::Spelled(spelling)) = self.backend.primitives.get(cast) else {
                    return Err(self.backend.incomplete(&format!("a spelling of `{cast}`")));
                };
                fill_operands(
                    spelling.fresh.as_deref().unwrap_or_default(),
                    &[&self.value(operand)?],
                )
            }
            _ if step.is_uniform => self.name(id),
            _ => self.name(id) + self.copy,
        })
    }

    /// The number keeps names apart, and clear of Rust's keywords.
    fn name(&self, id: Id) -> String {
        match self.program.steps[id].name.as_deref().map(|name| name.trim_matches('_')) {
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
