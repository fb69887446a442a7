//! Steps to Rust statements.
//!
//! Each step is one call of a primitive on all `N` unrolled copies of its operands. So the copies
//! interleave step by step, and the compiler checks a formula once however many kernels unroll it.
//! A section is the part of a formula that one pass computes.

use serde::Serialize;

use crate::lower::text::f32_literal;
use crate::spec::backend::{Backend, Part};
use crate::spec::kinds::DType;
use crate::spec::primitive::Type;
use crate::steps::{Apply, Id, Kind, Program, Snippet, Steps};

/// What one pass, or one step between passes, computes of a formula.
#[derive(PartialEq, Serialize)]
pub struct Section {
    /// The vectors that it takes: streams, by their positions, and then any kept value.
    pub inputs: Vec<String>,
    /// What both paths need; all the steps, without a shortcut.
    common: Vec<String>,
    /// The test, and the path to take if it holds.
    shortcut: Option<(String, Path)>,
    full: Path,
}

#[derive(PartialEq, Serialize)]
pub struct Path {
    lines: Vec<String>,
    results: Vec<String>,
}

struct Writer<'a> {
    steps: &'a Steps,
    lane_type: DType,
    /// The expression for a step that is not computed here.
    given: &'a dyn Fn(Id) -> Option<String>,
    uses: Vec<usize>,
    /// The primitives that have a form for a value of the whole row, which may be used here.
    once: &'a [&'a str],
}

/// The name that loops and sections give a stream's vectors.
pub fn stream_name(position: usize) -> String {
    ["x", "y"].get(position).map_or_else(|| format!("stream{position}"), |&name| name.to_owned())
}

/// The section that gives `roots`. It takes the step `kept`, and those that are `hoisted`, rather
/// than computing them.
pub fn section(
    program: &Program,
    backend: &Backend,
    roots: &[Id],
    (kept, hoisted): (Option<Id>, &[Id]),
) -> Section {
    let steps = &program.steps;
    let of_row = |place: usize| Some(format!("[row[{place}]; N]"));
    let given = |id: Id| match (hoisted.iter().position(|&own| own == id), &steps[id].kind) {
        (Some(at), _) => of_row(program.buffers() + at),
        _ if Some(id) == kept => Some("kept".to_owned()),
        (_, &Kind::Input(stream)) => Some(stream_name(stream)),
        (_, &Kind::RowInput(stream)) => of_row(stream),
        (_, Kind::Fold(..)) => of_row(program.buffer_of(id)),
        _ => None,
    };
    let cheap = program.shortcut.iter().flat_map(|cheap| [cheap.guard, cheap.result]);
    // The test reads the guard's operands too.
    let tested = program.shortcut.iter().flat_map(|cheap| steps[cheap.guard].kind.operands());
    let uses = uses(steps, roots.iter().chain(tested).copied().chain(cheap));
    let has = |(name, part)| (!program.interleaves() && backend.part(part).is_ok()).then_some(name);
    let once = [("div", Part::DivOnce), ("sqrt", Part::SqrtOnce)].into_iter().filter_map(has);
    let once = Vec::from_iter(once);
    let writer = Writer { steps, lane_type: program.lane_type, given: &given, uses, once: &once };
    let taken = Vec::from_iter(hoisted.iter().copied().chain(kept));
    let mut common = steps.needed_up_to(roots.iter().copied(), &taken);
    let mut all = common.clone();
    let shortcut = program.shortcut.map(|cheap| {
        let (tested, test) = writer.test(cheap.guard, backend);
        let [for_test, for_cheap] = [tested, cheap.result].map(|id| steps.needed_by([id], None));
        common.retain(|id| for_cheap.contains(id));
        common = steps.needed_by(common.iter().copied().chain(for_test), None);
        all = steps.needed_by([roots[0], tested, cheap.result], None);
        (test, writer.path(&[cheap.result], &common, &[]))
    });
    let stream =
        |&id: &Id| if let Kind::Input(at) = steps[id].kind { Some(stream_name(at)) } else { None };
    Section {
        inputs: all.iter().filter_map(stream).chain(kept.map(|_| "kept".to_owned())).collect(),
        full: writer.path(roots, &common, &taken),
        common: writer.lines(&common),
        shortcut,
    }
}

/// The body of a function whose arguments have these names.
pub fn body(Snippet { steps, result }: &Snippet, arguments: &[&str]) -> Path {
    let given = |id: Id| {
        if let Kind::Input(at) = steps[id].kind { Some(arguments[at].to_owned()) } else { None }
    };
    let uses = uses(steps, [*result]);
    Writer { steps, lane_type: DType::F32, given: &given, uses, once: &[] }.path(
        &[*result],
        &[],
        &[],
    )
}

/// How often each step is read on the way to `roots`. Each of those counts as read twice.
fn uses(steps: &Steps, roots: impl IntoIterator<Item = Id>) -> Vec<usize> {
    let (roots, mut uses) = (Vec::from_iter(roots), vec![0; steps.len()]);
    let needed = steps.needed_by(roots.iter().copied(), None);
    let read = needed.iter().flat_map(|&id| steps[id].kind.operands());
    read.chain(&roots).chain(&roots).for_each(|&id| uses[id] += 1);
    uses
}

impl Writer<'_> {
    /// Whether `mask` holds in every lane of every copy, and the step that this reads.
    fn test(&self, mask: Id, backend: &Backend) -> (Id, String) {
        if backend.part(Part::LargerMagnitude).is_ok()
            && let Kind::Apply(Apply { primitive, operands, .. }) = &self.steps[mask].kind
            && let ("lt" | "le", &[value, limit]) = (*primitive, &operands[..])
            && let Kind::Constant(_) = self.steps[limit].kind
            && self.steps.is_magnitude(value)
        {
            let [magnitude, limit] = [value, limit].map(|id| self.value(id));
            return (value, format!("all({primitive}(largest::<N>({magnitude}), {limit}))"));
        }
        (mask, format!("all::<N>({})", self.value(mask)))
    }

    fn path(&self, results: &[Id], done: &[Id], taken: &[Id]) -> Path {
        let mut needed = self.steps.needed_up_to(results.iter().copied(), taken);
        needed.retain(|id| !done.contains(id));
        let results = results.iter().map(|&id| self.value(id)).collect();
        Path { lines: self.lines(&needed), results }
    }

    /// A step that has no name, and that only the next one reads, is written inside that.
    fn lines(&self, ids: &[Id]) -> Vec<String> {
        const LONGEST_NESTED: usize = 72;
        let mut lines: Vec<(Id, String)> = Vec::new();
        for &id in ids.iter().filter(|&&id| (self.given)(id).is_none()) {
            let value = match &self.steps[id].kind {
                Kind::Param(index) if self.lane_type.is_half() => {
                    format!(
                        "from_bits(splat_int(rt::{}_bits(params[{index}])))",
                        self.lane_type.name()
                    )
                }
                Kind::Param(index) => format!("splat(params[{index}])"),
                Kind::Apply(apply) => {
                    let nested = lines.pop_if(|(last, text)| {
                        apply.operands.contains(last)
                            && self.uses[*last] == 1
                            && self.steps[*last].name.is_none()
                            && text.len() <= LONGEST_NESTED
                    });
                    self.call(id, apply, nested)
                }
                _ => continue,
            };
            lines.push((id, value));
        }
        lines.into_iter().map(|(id, value)| format!("let {} = {value};", self.name(id))).collect()
    }

    fn call(&self, id: Id, apply: &Apply, mut nested: Option<(Id, String)>) -> String {
        let table = apply.table.iter().map(|table| format!("tables::{}", table.name));
        let operand = |&id: &Id| {
            nested
                .take_if(|(inner, _)| *inner == id)
                .map_or_else(|| self.value(id), |(_, text)| text)
        };
        let arguments = Vec::from_iter(table.chain(apply.operands.iter().map(operand)));
        let count = apply.count.map(|count| format!("::<{count}, _>")).unwrap_or_default();
        let is_once = self.steps[id].is_uniform
            && self.steps.reads_data(id)
            && self.once.contains(&apply.primitive);
        let suffix = if is_once { "_once" } else { "" };
        format!("{}{suffix}{count}({})", apply.primitive, arguments.join(", "))
    }

    /// An expression for a step. Constants and casts stand where they are used.
    fn value(&self, id: Id) -> String {
        let is_integer = self.steps[id].ty == Type::Int;
        (self.given)(id).unwrap_or_else(|| match self.steps[id].kind {
            Kind::Constant(bits) if self.lane_type.is_half() => {
                let integers = format!("splat_int({bits:#06x}_u16 as i16)");
                if is_integer { integers } else { format!("from_bits({integers})") }
            }
            Kind::Constant(bits) if is_integer => format!("splat_int({})", i32_literal(bits)),
            Kind::Constant(bits) => format!("splat({})", f32_literal(f32::from_bits(bits))),
            Kind::Cast(operand) if is_integer => format!("bits({})", self.value(operand)),
            Kind::Cast(operand) => format!("from_bits({})", self.value(operand)),
            _ => self.name(id),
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
