//! One way to write an ISA's kernels: Rust intrinsics, or assembly for one architecture.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::kinds::DType;
use crate::error::{Error, Result};
use crate::formula::{Formula, parse};
use crate::source::Keyed;
use crate::source::{File, Span};
use crate::spec::primitive;

/// The table `rust` or `asm.ARCH` of an ISA.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawBackend {
    /// The `target_arch` values of `rust`.
    archs: Option<Vec<String>>,
    /// A further condition on the target.
    cfg: Option<String>,
    /// Added to the lower level's. Kernels are compiled with them, and detection asks for the same.
    features: Option<Vec<String>>,
    /// Rust items for the ISA's module.
    imports: Option<String>,
    /// The unroll that dispatch takes, if not the ISA's first.
    default_vectors: Option<u32>,
    /// Its arithmetic counts subnormals as zero, so the op's scalar kernel takes such inputs.
    flushes_subnormals: Option<bool>,
    /// For assembly.
    registers: Option<Registers>,
    /// In Rust, `count`, `all`, `larger_magnitude`, `div_once`, `sqrt_once`, `even_lanes`, `odd_lanes` and
    /// `prefetch` are optional, and 16-bit lanes need no `splat`. In assembly, `spill` and `unspill` are optional.
    #[serde(default)]
    syntax: BTreeMap<Part, String>,
    /// Without `memory.f16`, f16 moves as bf16 does and `math/convert.toml` converts it. `memory.i8`
    /// only stores. A format inherits the keys that it leaves out, unless it has a `raw` of its own.
    #[serde(default)]
    memory: BTreeMap<DType, Memory>,
    #[serde(default)]
    primitives: Keyed<Spanned<RawPrimitive>>,
}

/// The code of one primitive.
///
/// | Placeholder | Value |
/// |---|---|
/// | `{a}`, `{b}`, `{c}` | the operands |
/// | `{d}` | the destination register |
/// | `{d.lo}`, `{d.hi}` | the halves of a register on 32-bit ARM |
/// | `{n}` | the count of a shift |
/// | `{table}` | a table; in assembly, how many bytes before `{pool}` it starts |
/// | `{mask}` | the table's length less 1 |
/// | `{index_shift}` | in assembly, 32 less the bits of a table index |
/// | `{pool}` | in assembly, the label of the constants |
#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected code, `{ formula }`, `{ over_a, over_b, over_c }` or `false`"
)]
enum RawPrimitive {
    /// A Rust expression, as in `add = "vaddq_f32({a}, {b})"`, or an instruction, as in
    /// `add = "fadd v{d}.4s, v{a}.4s, v{b}.4s"`. `;` separates several instructions, and then `{d}`
    /// differs from every operand.
    Fresh(String),
    /// A definition for this back end, as in `fms = { formula = "a * b - c" }`.
    Defined { formula: String },
    /// Instructions in which `{d}` starts as that operand, as in
    /// `fma.over_c = "fmla v{d}.4s, v{a}.4s, v{b}.4s"`.
    Overwriting { over_a: Option<String>, over_b: Option<String>, over_c: Option<String> },
    /// `fms = false` drops the inherited syntax.
    Dropped(bool),
}

/// What a back end defines besides primitives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Rust: the types of a vector of floats, of one of integers, and of a comparison's result.
    Vector,
    Integers,
    Mask,
    /// Rust: the type of a shift's `{n}`, if not `i32`.
    Count,
    /// Rust: a vector of the `f32` `{a}`.
    Splat,
    /// Rust: a vector of the `i32`, or in 16-bit lanes the `i16`, `{a}`.
    SplatInt,
    /// Rust: whether every lane of the mask `{a}` is set. Without it shortcuts are ignored.
    All,
    /// Rust: the larger of the floats `{a}` and `{b}`, whose sign bits are clear, or NaN if either is.
    /// With it, a shortcut that limits a magnitude compares once a block.
    LargerMagnitude,
    /// Rust: `div` and `sqrt` of vectors whose lanes are all equal, where one lane is quicker than all.
    DivOnce,
    SqrtOnce,
    /// Rust: the even lanes of `{a}` and then of `{b}`; or the odd ones.
    EvenLanes,
    OddLanes,
    /// Rust: starts to fetch the cache line at the `*const i8` `{a}`, in long element-wise calls.
    Prefetch,
    /// Assembly: loads the pool's entry at `{offset}`.
    Constant,
    /// Assembly: loads the parameter at `{offset}`.
    Param,
    /// Assembly: copies a register.
    Copy,
    /// Assembly: stores a register at `{offset}` in the routine's frame; and loads it again.
    Spill,
    Unspill,
    /// Assembly: points `{base}` at the current row of the buffer numbered `{buffer}`.
    RowStart,
    /// Assembly: the fold of the lanes of `{a}`, in the first lane.
    MaxOfLanes,
    SumOfLanes,
    /// Assembly: `{a}` in the lanes that hold elements, and `{b}` in the rest. Then all are in use.
    FillDeadLanes,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registers {
    /// Those that the allocator may use. Primitives may use the rest as scratch.
    pub vector: Vec<u8>,
    /// Empty where masks live in vector registers.
    #[serde(default)]
    pub mask: Vec<u8>,
    /// Those that may point into streams: one for each that a pass loads or stores.
    pub pointers: Vec<String>,
    /// How many of the first `pointers` a routine need not save.
    pub unsaved_pointers: usize,
    /// Points at a stream's value for the current row.
    pub row_pointer: String,
    /// The size of a constant in the pool.
    pub pool_entry_bytes: u32,
    /// The largest offset that `constant` can reach.
    pub pool_reach: u32,
}

/// How one vector of a dtype moves between memory and a register. A `bf16` store truncates, and an `i8`
/// store takes the lowest byte of each lane.
///
/// In assembly, `load` and `store` move the vector at `{base}` plus `{offset}` bytes, or plus `{index}`
/// vectors.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    /// Rust: the type whose bytes are the vector as it lies in memory.
    pub raw: Option<String>,
    /// In Rust, turns the raw `{a}` into floats.
    pub load: Option<String>,
    /// In Rust, turns the floats `{a}` into the raw type.
    pub store: Option<String>,
    /// Assembly: loads one element into every lane, or stores the first lane. A scalable ISA needs
    /// them only for f32.
    pub load_one: Option<String>,
    pub store_one: Option<String>,
    /// Assembly: like `load` and `load_one`, for value `{odd}` of each pair.
    pub load_alternate: Option<String>,
    pub load_one_alternate: Option<String>,
    /// Rust, optional: masked moves of `count` raw elements at `x` or `y`.
    pub load_masked: Option<String>,
    pub store_masked: Option<String>,
    /// Rust, optional: moves two vectors of a whole block at once, in whatever order of elements is cheapest.
    pub pair: Option<Pair>,
}

impl Memory {
    fn over(self, inherited: Self) -> Self {
        if self.raw.is_some() {
            return self;
        }
        Self {
            raw: inherited.raw,
            load: self.load.or(inherited.load),
            store: self.store.or(inherited.store),
            load_one: self.load_one.or(inherited.load_one),
            store_one: self.store_one.or(inherited.store_one),
            load_alternate: self.load_alternate.or(inherited.load_alternate),
            load_one_alternate: self.load_one_alternate.or(inherited.load_one_alternate),
            load_masked: self.load_masked.or(inherited.load_masked),
            store_masked: self.store_masked.or(inherited.store_masked),
            pair: self.pair.or(inherited.pair),
        }
    }
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pair {
    /// The type whose bytes are both vectors as they lie in memory.
    pub raw: String,
    /// Each turns the raw `{a}` into one vector of floats.
    pub load: [String; 2],
    /// Turns the floats `{a}` and `{b}` into the raw type.
    pub store: String,
}

#[derive(PartialEq)]
pub struct Syntax {
    /// The form that writes to a register of its own.
    pub fresh: Option<String>,
    /// The forms that overwrite the first, second or third operand.
    pub overwriting: [Option<String>; 3],
}

#[derive(Clone)]
pub enum Primitive {
    Native(Rc<Syntax>),
    Defined(Rc<Formula>),
}

#[derive(Clone)]
pub struct Backend {
    /// `rust`, or the architecture of the assembly.
    pub key: String,
    pub is_asm: bool,
    /// Per vector; the least number on a scalable ISA.
    pub lanes: u32,
    /// Whether a lane has 16 bits rather than 32.
    pub is_16_bit: bool,
    /// Empty for all.
    pub archs: Vec<String>,
    /// A further condition on the target.
    pub cfg: Option<String>,
    /// What kernels are compiled with and what detection asks for, the lower levels' included.
    pub features: Vec<String>,
    pub imports: String,
    /// The unroll that dispatch takes, where it is not the ISA's first.
    pub default_vectors: Option<u32>,
    /// Whether its arithmetic counts subnormals as zero.
    pub flushes_subnormals: bool,
    pub registers: Registers,
    syntax: BTreeMap<Part, String>,
    pub memory: BTreeMap<DType, Memory>,
    pub primitives: BTreeMap<String, Primitive>,
    pub span: Span,
}

impl Backend {
    pub fn runs_on(&self, arch: &str) -> bool {
        self.archs.is_empty() || self.archs.iter().any(|own| own == arch)
    }

    pub fn computes_in_f16(&self) -> bool {
        self.is_16_bit && self.primitives.contains_key("add")
    }

    /// The start of a table for 16-bit lanes on the same target: that of the level below, or an empty one.
    pub fn in_16_bit_lanes(&self, inherited: Option<&Self>) -> Self {
        let unsized_syntax = || if self.is_asm { self.syntax.clone() } else { BTreeMap::new() };
        Self {
            is_16_bit: true,
            flushes_subnormals: false,
            default_vectors: None,
            imports: inherited.unwrap_or(self).imports.clone(),
            registers: inherited.unwrap_or(self).registers.clone(),
            syntax: inherited.map_or_else(unsized_syntax, |base| base.syntax.clone()),
            memory: inherited.map(|base| base.memory.clone()).unwrap_or_default(),
            primitives: inherited.map(|base| base.primitives.clone()).unwrap_or_default(),
            ..self.clone()
        }
    }

    pub fn part(&self, part: Part) -> Result<&str> {
        self.syntax
            .get(&part)
            .map(String::as_str)
            .ok_or_else(|| self.incomplete(&format!("the syntax of {part:?}")))
    }

    pub fn parts(&self) -> impl Iterator<Item = (Part, &str)> {
        self.syntax.iter().map(|(&part, code)| (part, code.as_str()))
    }

    pub fn incomplete(&self, missing: &str) -> Error {
        Error::at(&self.span, format!("the `{}` back end lacks {missing}", self.key))
            .hint("docs/extending.md describes ISA tables")
    }

    /// The memory format that carries `dtype`. Without its own, f16 travels in the upper halves of
    /// the lanes as bf16 does, and a formula converts it. 16-bit lanes move bf16 as they do f16.
    pub fn format_of(&self, dtype: DType) -> Result<(DType, &Memory)> {
        let format = match dtype {
            DType::Bf16 if self.is_16_bit => DType::F16,
            DType::F16 if !self.memory.contains_key(&dtype) => DType::Bf16,
            _ => dtype,
        };
        let memory = self
            .memory
            .get(&format)
            .ok_or_else(|| self.incomplete(&format!("`memory.{}`", format.name())))?;
        Ok((format, memory))
    }
}

impl RawBackend {
    /// Where this table runs, from its `siblings` and the level `below`. If it `extends` that, it starts as its table.
    pub fn start(
        &self,
        (key, lanes): (String, u32),
        file: &Rc<File>,
        siblings: &[Backend],
        below: &[Backend],
        extends: bool,
    ) -> Result<Backend> {
        let is_asm = key != "rust";
        let lower = below.iter().find(|backend| backend.key == key);
        let base = lower.filter(|_| extends);
        let intrinsics = siblings.iter().find(|sibling| !sibling.is_asm && sibling.runs_on(&key));

        let mut features =
            intrinsics.or(lower).map(|backend| backend.features.clone()).unwrap_or_default();
        if intrinsics.is_some() && self.features.is_some() {
            return Err(Error::at(
                &file.span(0..0),
                format!("`asm.{key}` cannot have features of its own"),
            )
            .hint("it takes those of `rust`, which runs on the same architecture"));
        }
        features.extend(self.features.clone().unwrap_or_default());

        Ok(Backend {
            archs: if is_asm {
                vec![key.clone()]
            } else {
                self.archs.clone().or(lower.map(|b| b.archs.clone())).unwrap_or_default()
            },
            cfg: self.cfg.clone().or(intrinsics.or(lower).and_then(|backend| backend.cfg.clone())),
            imports: lower.map(|backend| backend.imports.clone()).unwrap_or_default(),
            registers: base.map(|base| base.registers.clone()).unwrap_or_default(),
            syntax: base.map(|base| base.syntax.clone()).unwrap_or_default(),
            memory: base.map(|base| base.memory.clone()).unwrap_or_default(),
            primitives: base.map(|base| base.primitives.clone()).unwrap_or_default(),
            default_vectors: base.and_then(|base| base.default_vectors),
            flushes_subnormals: base.is_some_and(|base| base.flushes_subnormals),
            span: file.span(0..0),
            is_16_bit: false,
            key,
            lanes,
            is_asm,
            features,
        })
    }

    /// Adds what this table defines.
    pub fn complete(self, mut backend: Backend, file: &Rc<File>) -> Result<Backend> {
        backend.imports = self.imports.unwrap_or(backend.imports);
        backend.registers = self.registers.unwrap_or(backend.registers);
        backend.default_vectors = self.default_vectors.or(backend.default_vectors);
        backend.flushes_subnormals = self.flushes_subnormals.unwrap_or(backend.flushes_subnormals);
        backend.syntax.extend(self.syntax);
        for (dtype, own) in self.memory {
            let inherited = backend.memory.remove(&dtype).unwrap_or_default();
            backend.memory.insert(dtype, own.over(inherited));
        }
        for (name, raw) in self.primitives {
            let name = primitive::named(&file.text(&name))?.name.to_owned();
            match read_primitive(raw, file, backend.is_asm)? {
                Some(primitive) => backend.primitives.insert(name, primitive),
                None => backend.primitives.remove(&name),
            };
        }
        Ok(backend)
    }
}

fn read_primitive(
    raw: Spanned<RawPrimitive>,
    file: &Rc<File>,
    is_asm: bool,
) -> Result<Option<Primitive>> {
    let span = file.span(raw.span());
    let native =
        |fresh, overwriting| Some(Primitive::Native(Rc::new(Syntax { fresh, overwriting })));
    Ok(match raw.into_inner() {
        RawPrimitive::Fresh(text) => native(Some(text), [None, None, None]),
        RawPrimitive::Defined { formula } => {
            Some(Primitive::Defined(Rc::new(parse(&crate::source::Text { value: formula, span })?)))
        }
        RawPrimitive::Overwriting { over_a, over_b, over_c }
            if is_asm && (over_a.is_some() || over_b.is_some() || over_c.is_some()) =>
        {
            native(None, [over_a, over_b, over_c])
        }
        RawPrimitive::Dropped(false) => None,
        _ => {
            return Err(Error::at(&span, "this back end cannot use this syntax")
                .hint("docs/extending.md describes ISA tables"));
        }
    })
}
