//! The steps of a formula that no spec has yet, for a tool to run.

use std::rc::Rc;

use super::graph::{Id, Kind};
use super::inline::{Inliner, Scope, Value, only};
use crate::error::Result;
use crate::formula::Formula;
use crate::spec::isa::Isa;
use crate::spec::math::Library;
use crate::spec::op::Op;
use crate::spec::primitive::Type;
use crate::spec::table::Table;

/// One step on 32-bit lanes.
pub struct Instruction {
    /// A primitive's name, or `variable`, `constant` or `cast`.
    pub primitive: &'static str,
    /// The positions of earlier instructions.
    pub operands: Vec<usize>,
    /// A variable's position, a constant's bits or a shift's count.
    pub immediate: u32,
}

/// The instructions of the full formula, and the primitives that a loop repeats where shortcuts hold.
pub fn sketch(
    library: &Library,
    isa: &Isa,
    op: &Op,
    formula: &Formula,
    tables: &[Rc<Table>],
) -> Result<(Vec<Instruction>, Vec<&'static str>)> {
    let backend = isa.backends.iter().find(|backend| !backend.is_asm).unwrap_or(&isa.backends[0]);
    let mut inliner = Inliner::new(library, isa, backend, &op.variants.unnamed);
    let mut scope = Scope::new();
    for (at, arg) in op.block.args.iter().enumerate() {
        let kind = if at <= op.inputs.len() { Kind::Input(at) } else { Kind::Param(at) };
        scope.insert(&arg.value, Value::Step(inliner.push(kind, Type::Float)));
    }
    scope.extend(tables.iter().map(|table| (table.name.as_str(), Value::Table(Rc::clone(table)))));
    let mut roots: [Vec<Id>; 2] = Default::default();
    for (roots, guards) in roots.iter_mut().zip([None, Some(Vec::new())]) {
        inliner.guards = guards;
        let result = only(inliner.formula(formula, scope.clone())?, &op.name.span)?;
        roots.push(inliner.typed(&result, Type::Float)?);
        roots.extend(inliner.guards.iter().flatten().filter_map(|guard| guard.value.step()));
    }
    let steps = &inliner.steps;
    let [full, cheap] = roots.map(|roots| steps.needed_by(roots, None));
    let instruction = |&id: &Id| {
        let (primitive, immediate) = match &steps[id].kind {
            &(Kind::Input(at) | Kind::Param(at)) => ("variable", at as u32),
            &Kind::Constant(bits) => ("constant", bits),
            Kind::Apply(apply) => (apply.primitive, apply.count.unwrap_or(0)),
            _ => ("cast", 0),
        };
        let operands = steps[id].kind.operands().iter();
        let operands = operands.map(|operand| full.partition_point(|earlier| earlier < operand));
        Instruction { primitive, operands: operands.collect(), immediate }
    };
    let repeated = steps.repeated(&cheap).map(|apply| apply.primitive).collect();
    Ok((full.iter().map(instruction).collect(), repeated))
}
