//! The whole computation of a kernel: conversions, the op, and what is fused with it.

use std::rc::Rc;

use super::graph::{Id, Kind, Snippet, Steps};
use super::inline::{Inliner, Operand, Value};
use super::passes::{Pass, Stage, folding_passes, keep_costliest, store_early};
use crate::error::{Error, Result};
use crate::formula::Number;
use crate::limits;
use crate::source::Text;
use crate::spec::backend::{Backend, Part};
use crate::spec::isa::Isa;
use crate::spec::kinds::{DType, Family, Fold};
use crate::spec::math::Library;
use crate::spec::op::Op;
use crate::spec::primitive::Type;
use crate::spec::signature::{Form, Role, Shape, Stream, Written};
use crate::spec::table::Table;

pub struct Program {
    pub streams: Vec<Stream>,
    pub steps: Steps,
    /// The type of a float in a lane, and so of the bits of constants.
    pub lane_type: DType,
    pub stages: Vec<Stage>,
    /// Only an element-wise op has one.
    pub shortcut: Option<Shortcut>,
    /// What assembly stores to the residual. Its inputs are the buffers [`ADDEND`] and [`RESIDUAL`].
    pub residual_sum: Option<Id>,
    /// Interleaved rows are summed in another order, so all of an op's forms have them or none.
    forms_can_interleave: bool,
}

/// Where assembly finds `x` and the residual, once the residual has taken the place of `x`. These
/// come after the most buffers that a kernel can have. The runtime's `run_stages` puts them there.
pub const ADDEND: usize = limits::STREAMS + 1 + limits::FOLDS;
pub const RESIDUAL: usize = ADDEND + 1;

#[derive(Clone, Copy, PartialEq)]
pub struct Shortcut {
    /// The mask that must hold in every lane.
    pub guard: Id,
    pub result: Id,
}

impl Program {
    /// Every fold, in the order of the passes.
    pub fn folds(&self) -> Vec<(Id, Fold)> {
        let mut folds = Vec::new();
        for stage in Stage::flatten(&self.stages) {
            let Stage::Pass(pass) = stage else { continue };
            for &id in &pass.folds {
                if let Kind::Fold(fold, _) = self.steps[id].kind
                    && !folds.contains(&(id, fold))
                {
                    folds.push((id, fold));
                }
            }
        }
        folds
    }

    /// The number of the buffer with each row's choice. It follows the streams but for a residual, so
    /// that the passes are those of the kernel without one.
    pub fn choice_buffer(&self) -> usize {
        self.streams.iter().filter(|stream| stream.role != Role::Residual).count()
    }

    /// The number of the buffer with a fold's value for each row. The streams and the choice come first.
    pub fn buffer_of(&self, fold: Id) -> usize {
        self.choice_buffer() + 1 + self.folds().iter().take_while(|&&(id, _)| id != fold).count()
    }

    /// How many buffers there are: the streams, the choice and the folds.
    pub fn buffers(&self) -> usize {
        self.choice_buffer() + 1 + self.folds().len()
    }

    /// Whether a result depends on more than its own element.
    pub fn depends_on_the_row(&self) -> bool {
        let is_length = |&id: &Id| self.steps[id].kind == Kind::Param(limits::PARAMS);
        Stage::flatten(&self.stages).len() > 1 || self.needed().iter().any(is_length)
    }

    /// Whether the shortest rows may run side by side, one in each lane.
    pub fn interleaves(&self) -> bool {
        self.depends_on_the_row()
            && self.stages.iter().all(|stage| matches!(stage, Stage::Pass(_)))
            && self.forms_can_interleave
    }

    /// The steps of every stage, without a shortcut.
    fn needed(&self) -> Vec<Id> {
        let stages = Stage::flatten(&self.stages).into_iter();
        self.steps.needed_by(stages.flat_map(|stage| stage.roots(&self.steps)), None)
    }

    /// The primitive of each step that the full formula repeats for each vector.
    pub fn varying_primitives(&self) -> Vec<&'static str> {
        self.steps.repeated(&self.needed()).map(|apply| apply.primitive).collect()
    }

    /// Whether all that it does is to take minima and maxima.
    pub fn only_clamps(&self) -> bool {
        self.needed().into_iter().all(|id| match &self.steps[id].kind {
            Kind::Apply(apply) => ["min", "max"].contains(&apply.primitive),
            _ => true,
        })
    }

    /// The tables that it reads on any path, each once.
    pub fn tables(&self) -> Vec<Rc<Table>> {
        let shortcut = self.shortcut.iter().flat_map(|shortcut| [shortcut.guard, shortcut.result]);
        self.steps.tables(&self.steps.needed_by(self.needed().into_iter().chain(shortcut), None))
    }

    /// Whether both are the same instructions.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.stages, self.shortcut, self.lane_type)
            == (&other.stages, other.shortcut, other.lane_type)
            && self
                .steps
                .iter()
                .map(|step| &step.kind)
                .eq(other.steps.iter().map(|step| &step.kind))
    }
}

/// The blocks between the floats of a memory format and those of the formula.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub widen: Option<&'static str>,
    pub narrow: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub library: &'a Library,
    pub op: &'a Op,
    pub family: Family,
    pub isa: &'a Isa,
    pub backend: &'a Backend,
    pub variant: &'a Text,
}

impl<'a> Recipe<'a> {
    pub fn conversion(&self, &Stream { dtype, role, .. }: &Stream) -> Conversion {
        let (form, streams) = (&self.op.forms[self.family.form], self.op.streams(self.family));
        let (widen, narrow) = match dtype {
            _ if self.backend.is_16_bit => return Conversion { widen: None, narrow: None },
            DType::F16 if !self.backend.memory.contains_key(&dtype) => {
                (Some("widen_f16"), "narrow_f16")
            }
            DType::Bf16 if role == Role::Residual => (None, "round_bf16"),
            DType::Bf16 if self.op.y == Written::Rounded => {
                return Conversion { widen: None, narrow: None };
            }
            DType::Bf16 => {
                let is_mixed = streams.iter().any(|stream| stream.dtype != dtype);
                // Where an op saturates to its input, the result is often a tie if that input is wider or
                // a sum with a bias. A gate or a row's weights scale it away from there.
                let is_rescaled = form.has(Role::Up) || self.op.has_row_streams();
                let meets_ties =
                    self.op.is_exact() || form.has(Role::Bias) || is_mixed && !is_rescaled;
                let block = match (is_mixed, meets_ties) {
                    (false, true) => "round_bf16",
                    (false, false) => "round_bf16_ties_away",
                    (true, true) => "round_any_to_bf16",
                    (true, false) => "round_any_to_bf16_ties_away",
                };
                (None, block)
            }
            _ => return Conversion { widen: None, narrow: None },
        };
        Conversion { widen, narrow: Some(narrow) }
    }

    /// The steps of one of a [`Conversion`]'s blocks, which intrinsics keep in shared functions.
    pub fn snippet(&self, block: Option<&str>) -> Result<Snippet> {
        let no_variant = Text { value: String::new(), span: self.backend.span.clone() };
        let mut inliner = Inliner::new(self.library, self.isa, self.backend, &no_variant);
        let value = Value::Step(inliner.push(Kind::Input(0), Type::Float));
        let converted =
            convert(&mut inliner, block, Operand { value, span: no_variant.span.clone() })?;
        let result = inliner.typed(&converted, Type::Float)?;
        Ok(Snippet { steps: inliner.steps, result })
    }

    pub fn program(&self) -> Result<Program> {
        let mut inliner = Inliner::new(self.library, self.isa, self.backend, self.variant);
        inliner.variant.serve(self.op, self.family);
        if self.backend.is_16_bit {
            inliner.lane_type = self.family.dtype;
        }
        inliner.guards = Some(Vec::new());
        let cheap = self.results(&mut inliner)?;
        let guards = inliner.guards.take().unwrap_or_default();
        let full = if guards.is_empty() { cheap.clone() } else { self.results(&mut inliner)? };
        let mut stages = self.stages(&mut inliner, full, Vec::new())?;
        let residual_sum = self.add_residual(&mut inliner, &mut stages[0])?;
        inliner.variant.check_all_taken()?;

        let mut shortcut = None;
        if self.backend.part(Part::All).is_ok()
            && let ([(_, result)], Some((first, others))) = (&cheap[..], guards.split_first())
            && !inliner.steps.iter().any(|step| matches!(step.kind, Kind::Fold(..)))
            && matches!(stages[..], [Stage::Pass(_)])
        {
            let mut guard = first.clone();
            for other in others {
                if inliner.typed(&guard, Type::Mask)? != inliner.typed(other, Type::Mask)? {
                    guard.value = inliner.binary("&", guard.clone(), other.clone(), &other.span)?;
                }
            }
            let guard = inliner.typed(&guard, Type::Mask)?;
            let steps = &inliner.steps;
            let cost = |roots: Vec<Id>| steps.cost(&steps.needed_by(roots, None));
            // Where one instruction does the hard part, the full formula is the shorter.
            shortcut = (cost(vec![guard, *result]) <= cost(stages[0].roots(steps)))
                .then_some(Shortcut { guard, result: *result });
        }
        let program = Program {
            streams: self.op.streams(self.family),
            lane_type: inliner.lane_type,
            steps: inliner.steps,
            stages,
            shortcut,
            residual_sum,
            forms_can_interleave: self.op.forms.iter().all(Form::can_interleave),
        };
        if program.folds().len() > limits::FOLDS {
            let message = format!("the formula has more than the limit of {} folds", limits::FOLDS);
            return Err(Error::at(&self.op.name.span, message).hint("split the op in two"));
        }
        Ok(program)
    }

    /// Has the first stage add to the form's residual, if it has one. Gives the sum, for assembly.
    fn add_residual(&self, inliner: &mut Inliner<'a>, first: &mut Stage) -> Result<Option<Id>> {
        let (streams, span) =
            (self.op.streams(self.family), &self.op.forms[self.family.form].written.span);
        let Some(residual) = streams.last().filter(|last| last.role == Role::Residual) else {
            return Ok(None);
        };
        match first {
            Stage::Pass(pass) if !pass.folds.is_empty() => pass.adds_residual = true,
            _ => {
                return Err(Error::at(span, "a residual is added in a row's first fold")
                    .hint("without one that every row takes, use `second` and `outputs`"));
            }
        }
        if !self.backend.is_asm {
            return Ok(None);
        }
        let Conversion { widen, narrow } = self.conversion(residual);
        let operand = |value| Operand { value, span: span.clone() };
        let [addend, before] = [ADDEND, RESIDUAL].map(|buffer| {
            let loaded = Value::Step(inliner.push(Kind::Input(buffer), Type::Float));
            convert(inliner, widen, operand(loaded))
        });
        let sum = inliner.binary("+", addend?, before?, span)?;
        let stored = convert(inliner, narrow, operand(sum))?;
        inliner.typed(&stored, Type::Float).map(Some)
    }

    fn folds_per_pass(&self) -> usize {
        /// A sum holds two throughout its pass, and its unrolled addends need the others.
        const REGISTERS_PER_FOLD: usize = 5;
        let room = self.backend.registers.vector.len() / REGISTERS_PER_FOLD;
        if self.backend.is_asm { room.max(1) } else { limits::FOLDS }
    }

    /// What is left of a row once the folds in `done` are known. `stores` are the inliner's latest
    /// [results](Self::results).
    fn stages(
        &self,
        inliner: &mut Inliner<'a>,
        stores: Vec<(usize, Id)>,
        mut done: Vec<Id>,
    ) -> Result<Vec<Stage>> {
        let Some(undecided) = inliner.undecided.take() else {
            let mut last = Pass { stores, ..Pass::default() };
            let mut stages = folding_passes(
                &inliner.steps,
                &last.roots(&inliner.steps),
                self.folds_per_pass(),
                &mut done,
            );
            // The pass that adds a residual has no pointer register to spare for `y`.
            let is_crowded = self.backend.is_asm
                && self.op.forms[self.family.form].has(Role::Residual)
                && (stages.len(), inliner.decided.len()) == (1, 0);
            if let Some(Stage::Pass(earlier)) = stages.last_mut().filter(|_| !is_crowded) {
                let streams = self.op.streams(self.family);
                let is_swept = |at: usize| streams[at].shape != Shape::Row;
                store_early(&inliner.steps, (earlier, &mut last), is_swept);
                let room = (streams[1].dtype == DType::F32, !self.backend.is_asm);
                keep_costliest(&inliner.steps, (earlier, &mut last), room);
            }
            stages.push(Stage::Pass(last));
            return Ok(stages);
        };

        let (mask, span) = (inliner.typed(&undecided, Type::Mask)?, undecided.span.clone());
        if inliner.decided.len() == limits::ROW_CONDITIONS {
            let message =
                format!("a row meets more than the limit of {} conditions", limits::ROW_CONDITIONS);
            return Err(Error::at(&span, message).hint("choose between values with `select`"));
        }
        let one = Operand { value: Value::Number(Number::float(1.0)), span: span.clone() };
        let value = inliner.apply("keep_if", &[undecided, one], &span)?;
        let condition = inliner.typed(&Operand { value, span }, Type::Float)?;
        let mut stages =
            folding_passes(&inliner.steps, &[condition], self.folds_per_pass(), &mut done);
        let mut branch = |holds| {
            inliner.decided.push((mask, holds));
            let stages =
                self.results(inliner).and_then(|stores| self.stages(inliner, stores, done.clone()));
            inliner.decided.pop();
            stages
        };
        stages.push(Stage::Choice { condition, then: branch(true)?, otherwise: branch(false)? });
        Ok(stages)
    }

    /// The step of each output, with its position in the signature.
    fn results(&self, inliner: &mut Inliner<'a>) -> Result<Vec<(usize, Id)>> {
        inliner.undecided = None;
        let (span, streams) = (&self.op.name.span, self.op.streams(self.family));
        let operand = |value| Operand { value, span: span.clone() };
        let conversion =
            |stream: &Stream| Some(self.conversion(stream)).filter(|_| self.backend.is_asm);
        let input = |inliner: &mut Inliner<'a>, role| {
            let Some(at) = streams.iter().position(|stream| stream.role == role) else {
                return Ok(operand(Value::Absent));
            };
            let kind = if streams[at].shape == Shape::Row { Kind::RowInput } else { Kind::Input };
            let loaded = operand(Value::Step(inliner.push(kind(at), Type::Float)));
            convert(inliner, conversion(&streams[at]).and_then(|both| both.widen), loaded)
        };

        let mut x = input(inliner, Role::X)?;
        if self.op.forms[self.family.form].has(Role::RowScale) {
            let line = [x, input(inliner, Role::RowScale)?, input(inliner, Role::RowBias)?];
            x = operand(inliner.apply("fma", &line, span)?);
        }
        let bias = input(inliner, Role::Bias)?;
        let mut args = vec![inliner.binary("+", x, bias, span)?];
        for index in 0..self.op.inputs.len() {
            args.push(input(inliner, Role::Input(index))?.value);
        }
        for (index, param) in self.op.params.iter().enumerate() {
            let id = inliner.push(Kind::Param(index), Type::Float);
            inliner.steps.0[id].name = Some(param.name.value.clone());
            args.push(Value::Step(id));
        }

        let results = inliner.block(&self.op.block, args, span)?;
        let is_result = |(_, stream): &(_, &Stream)| matches!(stream.role, Role::Result(_));
        let outputs: Vec<_> = streams.iter().enumerate().filter(is_result).collect();
        if results.len() != outputs.len() {
            let message =
                format!("this gives {} values for {} outputs", results.len(), outputs.len());
            return Err(Error::at(&results[0].span, message)
                .hint("the last line has `y`, then each of `outputs` and `row_outputs`"));
        }
        let store = |(mut result, (at, stream)): (Operand, (usize, &Stream))| {
            let id = inliner.typed(&result, Type::Float)?;
            if stream.shape == Shape::Row && !inliner.steps[id].is_uniform {
                return Err(Error::at(
                    &result.span,
                    format!("`{}` differs within a row", stream.name),
                )
                .hint("list it in `outputs`, or fold it"));
            }
            let up = input(inliner, Role::Up)?;
            result.value = Value::Step(id);
            result.value = inliner.binary("*", result.clone(), up, span)?;
            let stored = convert(inliner, conversion(stream).and_then(|both| both.narrow), result)?;
            Ok((at, inliner.typed(&stored, Type::Float)?))
        };
        results.into_iter().zip(outputs).map(store).collect()
    }
}

fn convert(inliner: &mut Inliner<'_>, block: Option<&str>, input: Operand) -> Result<Operand> {
    match block {
        Some(name) => inliner.call_own(name, vec![input]),
        None => Ok(input),
    }
}
