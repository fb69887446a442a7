//! An ISA's primitives, as data for the functions that formulas call.

use serde::Serialize;

use crate::lower::text::{fill, operand_index};
use crate::spec::backend::{Backend, Primitive};
use crate::spec::primitive::{self, Type};

#[derive(Serialize)]
pub struct Function {
    name: &'static str,
    /// Each with its type.
    operands: Vec<(&'static str, &'static str)>,
    result: &'static str,
    takes_count: bool,
    takes_table: bool,
    code: String,
}

/// One for each primitive that the back end has an intrinsic for.
pub fn of(backend: &Backend) -> Vec<Function> {
    let type_name = |ty| match ty {
        Type::Float => "Vector",
        Type::Int => "Integers",
        Type::Mask => "Mask",
    };
    let function = |(name, definition): (&String, &Primitive)| {
        let (own, Primitive::Native(syntax)) = (primitive::find(name)?, definition) else {
            return None;
        };
        let code = fill(syntax.fresh.as_deref()?, |key| match key {
            "n" => Some("COUNT".to_owned()),
            "mask" => Some("LEN as i32 - 1".to_owned()),
            _ => (key == "table" || operand_index(key).is_some()).then(|| key.to_owned()),
        });
        let types = own.operands.iter().copied().map(type_name);
        Some(Function {
            name: own.name,
            operands: ["a", "b", "c"].into_iter().zip(types).collect(),
            result: type_name(own.result),
            takes_count: ["shl", "shr", "sar"].contains(&own.name),
            takes_table: own.name.starts_with("lookup"),
            code,
        })
    };
    backend.primitives.iter().filter_map(function).collect()
}
