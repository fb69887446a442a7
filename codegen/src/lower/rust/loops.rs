//! The loops of a kernel, as data for the one template that writes them.
//!
//! They name no op and no type, so kernels whose signatures and passes are alike share them.

use serde::Serialize;

use super::formula::{Arm, arm, stream_name};
use crate::error::Result;
use crate::spec::backend::Backend;
use crate::spec::kinds::Fold;
use crate::spec::primitive::Type;
use crate::spec::signature::Shape;
use crate::steps::{Id, Kind, Pass, Program, Stage};

#[derive(PartialEq, Serialize)]
pub struct Loops {
    streams: Vec<String>,
    /// The positions of the inputs with a value for each row.
    row_inputs: Vec<usize>,
    /// The names of the others.
    swept_inputs: Vec<String>,
    /// Whether it leaves the loop over rows to the runtime, which makes a short call quicker.
    takes_one_row: bool,
    /// The streams, the choice, the folds and what is hoisted.
    row_values: usize,
    /// Whether a result depends on its whole row, so that the order of the lanes matters.
    has_rows: bool,
    /// Whether very short rows run side by side, one in each lane.
    pub interleaves: bool,
    /// Whether whole blocks move two vectors at once.
    moves_pairs: bool,
    has_stack_block: bool,
    events: Vec<Event>,
}

#[derive(PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Event {
    Sweep(Sweep),
    /// The arm gives values that the next sweeps need for the whole row, for these places after the folds.
    Hoist {
        arm: String,
        places: Vec<usize>,
    },
    /// The arm gives one value for the row, for the stream.
    StoreRow {
        arm: String,
        stream: String,
    },
    If {
        arm: String,
    },
    Else,
    End,
}

#[derive(PartialEq, Serialize)]
struct Sweep {
    arm: String,
    inputs: Vec<String>,
    results: Vec<Use>,
    /// Where the kept value is, if it has one: `output` or `stack`.
    kept_in: Option<&'static str>,
    /// `whole`, or for a pass that takes its value from the stack, `start` and then `rest`.
    part: &'static str,
}

/// What a sweep does with one of its arm's results.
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
    arms: Vec<Arm>,
    events: Vec<Event>,
    /// The places in use for a row's values.
    row_values: usize,
}

/// The loops of `program`, and the arms of the formula that they call.
pub fn of(program: &Program, backend: &Backend, lanes: u32) -> Result<(Loops, Vec<Arm>)> {
    let mut builder = Builder {
        program,
        backend,
        arms: Vec::new(),
        events: Vec::new(),
        row_values: program.buffers(),
    };
    builder.stages(&program.stages)?;
    let Builder { arms, events, row_values, .. } = builder;

    let streams = &program.streams;
    let per_row = |&at: &usize| streams[at].shape == Shape::Row;
    let is_one_type =
        (0..streams.len()).all(|at| per_row(&at) || streams[at].dtype == streams[0].dtype);
    let has_rows = program.depends_on_the_row();
    let is_sweep = |event: &Event| matches!(event, Event::Sweep(_) | Event::Hoist { .. });
    let loops = Loops {
        streams: (0..streams.len()).map(stream_name).collect(),
        row_inputs: (0..streams.len())
            .filter(|at| per_row(at) && !streams[*at].is_output())
            .collect(),
        swept_inputs: (0..streams.len())
            .filter(|at| !per_row(at) && !streams[*at].is_output())
            .map(stream_name)
            .collect(),
        takes_one_row: !has_rows && streams.len() == 2,
        row_values,
        has_rows,
        interleaves: has_rows
            && lanes > 1
            && events.iter().all(is_sweep)
            && !(0..streams.len()).any(|at| per_row(&at)),
        moves_pairs: is_one_type && backend.format_of(streams[0].dtype)?.1.pair.is_some(),
        has_stack_block: events
            .iter()
            .any(|event| matches!(event, Event::Sweep(Sweep { part: "start", .. }))),
        events,
    };
    Ok((loops, arms))
}

impl Builder<'_> {
    fn stages(&mut self, stages: &[Stage]) -> Result<()> {
        for stage in stages {
            match stage {
                Stage::Pass(pass) => self.pass(pass)?,
                Stage::Choice { condition, then, otherwise } => {
                    let (arm, _) = self.arm("choice", &[*condition], (None, &[]))?;
                    self.events.push(Event::If { arm });
                    self.stages(then)?;
                    self.events.push(Event::Else);
                    self.stages(otherwise)?;
                    self.events.push(Event::End);
                }
            }
        }
        Ok(())
    }

    fn pass(&mut self, pass: &Pass) -> Result<()> {
        let (program, mut swept) = (self.program, pass.clone());
        for (at, id) in
            swept.stores.extract_if(.., |&mut (at, _)| program.streams[at].shape == Shape::Row)
        {
            let (arm, _) = self.arm("value", &[id], (None, &[]))?;
            self.events.push(Event::StoreRow { arm, stream: stream_name(at) });
        }
        let hoisted = self.hoist(&swept)?;
        match pass.takes {
            Some(kept) if !kept.is_in_output => {
                self.sweep(&swept, &hoisted, "start")?;
                self.sweep(&Pass { takes: None, ..swept }, &hoisted, "rest")
            }
            _ => self.sweep(&swept, &hoisted, "whole"),
        }
    }

    /// Computes once what a pass makes of the row's folds, which each of its loops would repeat.
    fn hoist(&mut self, pass: &Pass) -> Result<Vec<Id>> {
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
            let (arm, _) = self.arm("values", &hoisted, (None, &[]))?;
            self.events.push(Event::Hoist { arm, places: (first..).take(hoisted.len()).collect() });
            self.row_values = self.row_values.max(first + hoisted.len());
        }
        Ok(hoisted)
    }

    fn sweep(&mut self, pass: &Pass, hoisted: &[Id], part: &'static str) -> Result<()> {
        let (program, kept) = (self.program, pass.takes.map(|kept| kept.id));
        let (arm, inputs) = self.arm("pass", &pass.roots(&program.steps), (kept, hoisted))?;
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
        self.events.push(Event::Sweep(Sweep { arm, inputs, results, kept_in, part }));
        Ok(())
    }

    /// Adds an arm, and gives its name and inputs.
    fn arm(
        &mut self,
        kind: &str,
        roots: &[Id],
        taken: (Option<Id>, &[Id]),
    ) -> Result<(String, Vec<String>)> {
        let arm =
            arm(format!("{kind}{}", self.arms.len()), self.program, self.backend, roots, taken)?;
        let call = (arm.name.clone(), arm.inputs.clone());
        self.arms.push(arm);
        Ok(call)
    }
}
