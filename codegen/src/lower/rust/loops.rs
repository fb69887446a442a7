//! The loops of a kernel, as data for the one template that writes them.
//!
//! They name no op, type or ISA, so kernels whose signatures and passes are alike share them.
//!
//! In a row op:
//!
//! - The last vector overlaps the one before, and is loaded before any store, so a call in place is safe.
//! - The first pass over a row of up to 512 runs before the row above is written, which hides the wait
//!   for its folds.
//! - Rows of up to four elements run side by side, one in each lane, unless the op has a `row_if`, a
//!   residual or a stream with a value for each row.

use std::collections::BTreeSet;

use serde::Serialize;

use super::formula::{Section, section, stream_name};
use crate::spec::backend::Backend;
use crate::spec::kinds::Fold;
use crate::spec::primitive::Type;
use crate::spec::signature::{Role, Shape};
use crate::steps::{Id, Kind, Pass, Program, Recipe, Stage};

#[derive(PartialEq, Serialize)]
pub struct Loops {
    streams: Vec<String>,
    /// The position of the stream that gains `x`, and then stands for it.
    residual: Option<usize>,
    /// The positions of the inputs with a value for each row.
    row_inputs: Vec<usize>,
    /// The names of the others.
    swept_inputs: Vec<String>,
    /// Each kind that it has.
    folds: BTreeSet<Fold>,
    /// The streams, the choice, the folds and what is hoisted.
    row_values: usize,
    /// Whether a result depends on its whole row, so that the order of the lanes matters.
    has_rows: bool,
    /// Whether very short rows run side by side, one in each lane.
    interleaves: bool,
    has_stack_block: bool,
    /// The inputs of each section of the formula, and how many results it has.
    sections: Vec<(Vec<String>, usize)>,
    /// Whether a row of exactly one block is so common that it gets a copy with no inner loops.
    expects_one_block: bool,
    /// The first pass and what follows from its folds, if that can run a row ahead of the other events.
    ahead: Vec<Event>,
    events: Vec<Event>,
}

#[derive(PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Event {
    Sweep(Sweep),
    /// The section gives values that the next sweeps need for the whole row, for these places after the folds.
    Hoist {
        section: usize,
        places: Vec<usize>,
    },
    /// The section gives one value for the row, for the stream.
    StoreRow {
        section: usize,
        stream: String,
    },
    If {
        section: usize,
    },
    Else,
    End,
}

#[derive(PartialEq, Serialize)]
struct Sweep {
    section: usize,
    results: Vec<Use>,
    /// Where the kept value is, if it has one: `output` or `stack`.
    kept_in: Option<&'static str>,
    /// `whole`, or for a pass that takes its value from the stack, `start` and then `rest`.
    part: &'static str,
    fetches_next_row: bool,
    adds_residual: bool,
}

/// What a sweep does with one of its section's results.
#[derive(PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Use {
    Store { stream: String },
    Fold { fold: Fold, buffer: usize },
    Keep,
}

struct Builder<'a> {
    program: &'a Program,
    backend: &'a Backend,
    sections: Vec<(Section, usize)>,
    events: Vec<Event>,
    /// The places in use for a row's values.
    row_values: usize,
}

/// The loops of `program`, and the sections of the formula that they run.
pub fn of(program: &Program, &Recipe { op, backend, .. }: &Recipe<'_>) -> (Loops, Vec<Section>) {
    let (sections, events, row_values) = (Vec::new(), Vec::new(), program.buffers());
    let mut builder = Builder { program, backend, sections, events, row_values };
    builder.stages(&program.stages);
    let Builder { sections, mut events, row_values, .. } = builder;

    let streams = &program.streams;
    let per_row = |&at: &usize| streams[at].shape == Shape::Row;
    let has_rows = program.depends_on_the_row();
    let loops = Loops {
        streams: (0..streams.len()).map(stream_name).collect(),
        residual: streams.iter().position(|stream| stream.role == Role::Residual),
        row_inputs: (0..streams.len())
            .filter(|at| per_row(at) && !streams[*at].is_output())
            .collect(),
        swept_inputs: (0..streams.len())
            .filter(|at| !per_row(at) && !streams[*at].is_output())
            .map(stream_name)
            .collect(),
        folds: program.folds().into_iter().map(|(_, fold)| fold).collect(),
        row_values,
        has_rows,
        interleaves: program.interleaves(),
        sections: sections.iter().map(|(own, results)| (own.inputs.clone(), *results)).collect(),
        has_stack_block: events
            .iter()
            .any(|event| matches!(event, Event::Sweep(Sweep { part: "start", .. }))),
        expects_one_block: op.expects_one_block,
        ahead: take_ahead(&mut events),
        events,
    };
    (loops, sections.into_iter().map(|(section, _)| section).collect())
}

/// Removes a first pass that only folds, and the steps for the row that follow it, if another pass is left.
fn take_ahead(events: &mut Vec<Event>) -> Vec<Event> {
    let only_folds =
        |sweep: &Sweep| sweep.results.iter().all(|result| matches!(result, Use::Fold { .. }));
    let [Event::Sweep(first), rest @ ..] = &events[..] else { return Vec::new() };
    if !only_folds(first) || !rest.iter().any(|event| matches!(event, Event::Sweep(_))) {
        return Vec::new();
    }
    let of_row = rest
        .iter()
        .take_while(|event| matches!(event, Event::Hoist { .. } | Event::StoreRow { .. }));
    let mut ahead: Vec<Event> = events.drain(..=of_row.count()).collect();
    if let Some(Event::Sweep(next)) =
        events.iter_mut().find(|event| matches!(event, Event::Sweep(_)))
    {
        next.fetches_next_row = true;
    }
    // The first branch is taken to be the usual one. Its values do no harm in the other.
    if let [Event::If { .. }, Event::Hoist { .. }, ..] = events[..] {
        ahead.push(events.remove(1));
    }
    ahead
}

impl Builder<'_> {
    fn stages(&mut self, stages: &[Stage]) {
        for stage in stages {
            match stage {
                Stage::Pass(pass) => self.pass(pass),
                Stage::Choice { condition, then, otherwise } => {
                    let section = self.section(&[*condition], (None, &[]));
                    self.events.push(Event::If { section });
                    self.stages(then);
                    self.events.push(Event::Else);
                    self.stages(otherwise);
                    self.events.push(Event::End);
                }
            }
        }
    }

    fn pass(&mut self, pass: &Pass) {
        let (program, mut swept) = (self.program, pass.clone());
        for (at, id) in
            swept.stores.extract_if(.., |&mut (at, _)| program.streams[at].shape == Shape::Row)
        {
            let section = self.section(&[id], (None, &[]));
            self.events.push(Event::StoreRow { section, stream: stream_name(at) });
        }
        if swept.roots(&program.steps).is_empty() {
            return;
        }
        let hoisted = self.hoist(&swept);
        match pass.takes {
            Some(kept) if !kept.is_in_output => {
                self.sweep(&swept, &hoisted, "start");
                self.sweep(&Pass { takes: None, ..swept }, &hoisted, "rest")
            }
            _ => self.sweep(&swept, &hoisted, "whole"),
        }
    }

    /// Computes once what a pass makes of the row's folds, which each of its loops would repeat.
    fn hoist(&mut self, pass: &Pass) -> Vec<Id> {
        let (steps, first) = (&self.program.steps, self.program.buffers());
        let needed = steps.needed_by(pass.roots(steps), None);
        let read_in_loop =
            |id: &Id| steps.repeated(&needed).any(|apply| apply.operands.contains(id));
        let is_derived = |&id: &Id| {
            let step = &steps[id];
            step.is_uniform
                && step.ty == Type::Float
                && matches!(step.kind, Kind::Apply(_))
                && steps.reads_data(id)
        };
        let hoisted: Vec<Id> =
            needed.iter().copied().filter(is_derived).filter(read_in_loop).collect();
        if !hoisted.is_empty() {
            let section = self.section(&hoisted, (None, &[]));
            self.events
                .push(Event::Hoist { section, places: (first..).take(hoisted.len()).collect() });
            self.row_values = self.row_values.max(first + hoisted.len());
        }
        hoisted
    }

    fn sweep(&mut self, pass: &Pass, hoisted: &[Id], part: &'static str) {
        let (program, kept) = (self.program, pass.takes.map(|kept| kept.id));
        let section = self.section(&pass.roots(&program.steps), (kept, hoisted));
        let stores = pass.stores.iter().map(|&(at, _)| Use::Store { stream: stream_name(at) });
        let folds = pass.folds.iter().filter_map(|&id| match program.steps[id].kind {
            Kind::Fold(fold, _) => Some(Use::Fold { fold, buffer: program.buffer_of(id) }),
            _ => None,
        });
        let results = stores.chain(folds).chain(pass.keeps.map(|_| Use::Keep)).collect();
        let kept_in = pass
            .keeps
            .or(pass.takes)
            .map(|kept| if kept.is_in_output { "output" } else { "stack" });
        self.events.push(Event::Sweep(Sweep {
            section,
            results,
            kept_in,
            part,
            fetches_next_row: false,
            adds_residual: pass.adds_residual,
        }));
    }

    /// Adds a section, and gives its position.
    fn section(&mut self, roots: &[Id], taken: (Option<Id>, &[Id])) -> usize {
        self.sections.push((section(self.program, self.backend, roots, taken), roots.len()));
        self.sections.len() - 1
    }
}
