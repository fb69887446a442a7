//! The vocabulary that ISA tables define. docs/spec-format.md gives each one's contract.
//!
//! A primitive that a table lacks takes its definition in `math/fallbacks.toml`. If it has none there,
//! a kernel that needs it is a spec error. `bits` and `from_bits` need code only in Rust. The
//! generator's tests fail if a table's entry is in no probe of `tests/primitives`.
//!
//! `reciprocal`, `min_magnitude`, `fraction`, `scale_floor` and a lookup in 32 entries are one
//! instruction only on AVX-512, and `pow2_fine` only on SVE. NEON reads up to 16 entries from
//! registers, and SVE 4.

use std::fmt;

use Type::{Float as F, Int as I, Mask as M};

use crate::error::{Error, Result};
use crate::source::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Float,
    Int,
    Mask,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float => "a float",
            Self::Int => "an integer",
            Self::Mask => "a mask",
        })
    }
}

pub struct Primitive {
    pub name: &'static str,
    /// ISA tables and fallbacks call them `a`, `b` and `c`.
    pub operands: &'static [Type],
    pub result: Type,
    /// Whether formulas call it by this name. The others stand behind operators and special forms.
    pub is_callable: bool,
}

impl Primitive {
    /// Whether it is the same in any float format of a lane's width.
    pub fn works_on_bits(&self) -> bool {
        const ON_FLOATS: [&str; 9] =
            ["and", "or", "xor", "andnot", "select", "zero_if", "keep_if", "if_negative", "bits"];
        ON_FLOATS.contains(&self.name)
            || self.name == "from_bits"
            || self.result != F && !self.operands.contains(&F)
    }
}

const fn call(name: &'static str, operands: &'static [Type], result: Type) -> Primitive {
    Primitive { name, operands, result, is_callable: true }
}

const fn behind(name: &'static str, operands: &'static [Type], result: Type) -> Primitive {
    Primitive { name, operands, result, is_callable: false }
}

const PRIMITIVES: &[Primitive] = &[
    // `add`, `and`, `lt` and their kin stand behind the operators on floats. Those on integers start
    // with `i`, and those on masks with `mask_`.
    behind("add", &[F, F], F),
    behind("sub", &[F, F], F),
    behind("mul", &[F, F], F),
    behind("div", &[F, F], F),
    behind("neg", &[F], F),
    call("fma", &[F, F, F], F),
    call("fms", &[F, F, F], F),
    call("fnma", &[F, F, F], F),
    call("min", &[F, F], F),
    call("max", &[F, F], F),
    call("abs", &[F], F),
    call("copysign", &[F, F], F),
    call("sqrt", &[F], F),
    call("lockstep", &[F], F),
    call("reciprocal", &[F], F),
    call("min_magnitude", &[F, F], F),
    call("fraction", &[F], F),
    call("pow2", &[F], F),
    call("pow2_fine", &[F], F),
    call("scale", &[F, F], F),
    call("scale_floor", &[F, F], F),
    behind("and", &[F, F], F),
    behind("or", &[F, F], F),
    behind("xor", &[F, F], F),
    call("andnot", &[F, F], F),
    behind("lt", &[F, F], M),
    behind("le", &[F, F], M),
    behind("eq", &[F, F], M),
    behind("ne", &[F, F], M),
    behind("mask_and", &[M, M], M),
    behind("mask_or", &[M, M], M),
    behind("mask_not", &[M], M),
    call("select", &[M, F, F], F),
    call("zero_if", &[M, F], F),
    call("keep_if", &[M, F], F),
    call("if_negative", &[F, F, F], F),
    call("bits", &[F], I),
    call("from_bits", &[I], F),
    call("to_float", &[I], F),
    behind("iadd", &[I, I], I),
    behind("isub", &[I, I], I),
    call("imin", &[I, I], I),
    call("imax", &[I, I], I),
    behind("iand", &[I, I], I),
    behind("ior", &[I, I], I),
    behind("ixor", &[I, I], I),
    behind("iandnot", &[I, I], I),
    behind("ilt", &[I, I], M),
    behind("ieq", &[I, I], M),
    // These take a constant count, `n`.
    behind("shl", &[I], I),
    behind("shr", &[I], I),
    behind("sar", &[I], I),
    // These take a `table`: lane by lane, with a gather, or from registers.
    behind("lookup", &[I], F),
    behind("lookup_gather", &[I], F),
    behind("lookup4_perm", &[I], F),
    behind("lookup8_perm", &[I], F),
    behind("lookup16_perm", &[I], F),
    behind("lookup32_perm", &[I], F),
];

/// Calls whose arguments are not all plain values.
const SPECIAL_FORMS: [&str; 10] = [
    "sar",
    "lookup",
    "poly",
    "piecewise",
    "if_fused",
    "shortcut",
    "row_sum",
    "row_max_of_numbers",
    "row_cols",
    "row_if",
];

pub fn find(name: &str) -> Option<&'static Primitive> {
    PRIMITIVES.iter().find(|primitive| primitive.name == name)
}

/// The name of every primitive.
pub fn names() -> impl Iterator<Item = &'static str> {
    PRIMITIVES.iter().map(|primitive| primitive.name)
}

pub fn named(name: &Text) -> Result<&'static Primitive> {
    find(&name.value).ok_or_else(|| Error::unknown(&name.span, "primitive", &name.value, names()))
}

pub fn callable_names() -> impl Iterator<Item = &'static str> {
    PRIMITIVES
        .iter()
        .filter(|primitive| primitive.is_callable)
        .map(|primitive| primitive.name)
        .chain(SPECIAL_FORMS)
}
