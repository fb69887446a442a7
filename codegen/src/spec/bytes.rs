//! `bytes/ISA.toml`: an ISA's byte kernels, and how it writes what they need.
//!
//! On `u8` and `i8` codes every op is a table of 256 results, so ops have no byte specs. The kernels'
//! target features and `cfg` come from `isas/ISA.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::isa::{self, Isa};
use super::kernel_list::{Unroll, UnrollRule};
use super::tuned::Pick;
use crate::error::{Error, Result};
use crate::limits;
use crate::read::files_in;
use crate::source::Keyed;
use crate::source::{File, Span, Text};

/// How the name of every byte kernel starts.
pub const PREFIX: &str = "u8_";

/// The architectures with an assembly template.
const ASM_ARCHS: [&str; 3] = ["aarch64", "arm", "riscv64"];

/// Each primitive, with its number of operands. A file defines them as Rust expressions over `{a}`, `{b}`
/// and `{c}`, and the generator names any that a listed kernel lacks.
///
/// | Primitive | Result |
/// |---|---|
/// | `splat`, `and`, `xor`, `add`, `min`, `max` | on signed bytes; `add` wraps |
/// | `if_negative(a, b, c)` | `b` where `a` is negative, else `c` |
/// | `piece(a)` | the window of the table at pointer `a` |
/// | `lookup(a, b)` | entry `b` of piece `a`. Outside the window it is whatever `lookup_over` can replace. |
/// | `lookup_over(a, b, c)` | entry `b` of piece `a` inside the window, else `c` |
/// | `shuffle(a, b)` | entry `b` modulo 16 of piece `a`, or 0 where `b` is negative |
/// | `load_up_to(a, b)`, `store_up_to(a, b, c)` | optional masked moves of at most `b` bytes at pointer `a` |
/// | `widen_low(a)`, `widen_high(a)` | half of the codes, in the form that `scale` takes |
/// | `scale(a, b)` | `floor(a * b / 256)` in 16 bits, for a widened code `a` |
/// | `wide_splat`, `wide_add`, `wide_max`, `wide_shift` | on signed 16-bit lanes; `wide_add` saturates, and `wide_shift` goes right by a `u8` |
/// | `narrow(a, b)` | the two halves as bytes, saturating |
const PRIMITIVES: [(&str, usize); 21] = [
    ("splat", 1),
    ("and", 2),
    ("xor", 2),
    ("add", 2),
    ("min", 2),
    ("max", 2),
    ("if_negative", 3),
    ("piece", 1),
    ("shuffle", 2),
    ("lookup", 2),
    ("lookup_over", 3),
    ("load_up_to", 2),
    ("store_up_to", 3),
    ("wide_splat", 1),
    ("widen_low", 1),
    ("widen_high", 1),
    ("narrow", 2),
    ("scale", 2),
    ("wide_add", 2),
    ("wide_max", 2),
    ("wide_shift", 2),
];

/// What a byte kernel computes. `Quantized` fits the arithmetic ones to the table, whichever op made it,
/// and takes one only after it has given all 256 entries.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ByteOp {
    /// The table's entry.
    Lut,
    /// The code, clamped.
    Clamp,
    /// A straight line in 16-bit fixed point, clamped.
    Relu,
    /// The higher of two such lines, clamped.
    LeakyRelu,
}

impl ByteOp {
    pub const ALL: [Self; 4] = [Self::Lut, Self::Clamp, Self::Relu, Self::LeakyRelu];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lut => "lut",
            Self::Clamp => "clamp",
            Self::Relu => "relu",
            Self::LeakyRelu => "leaky_relu",
        }
    }

    /// How many straight lines it evaluates.
    pub fn lines(self) -> u32 {
        match self {
            Self::Lut | Self::Clamp => 0,
            Self::Relu => 1,
            Self::LeakyRelu => 2,
        }
    }

    fn primitives(self, lookup: Lookup) -> Vec<&'static str> {
        let clamp = ["splat", "xor", "min", "max"];
        let line =
            ["wide_splat", "widen_low", "widen_high", "narrow", "scale", "wide_add", "wide_shift"];
        match (self, lookup.method, lookup.window) {
            (Self::Lut, Method::Windows, 256) => vec!["piece", "lookup"],
            (Self::Lut, Method::Windows, _) => {
                vec!["piece", "lookup", "lookup_over", "splat", "add"]
            }
            (Self::Lut, Method::Differences, _) => {
                vec!["piece", "shuffle", "splat", "and", "xor", "add", "if_negative"]
            }
            (Self::Clamp, ..) => clamp.to_vec(),
            (Self::Relu, ..) => [&clamp[..], &line].concat(),
            (Self::LeakyRelu, ..) => [&clamp[..], &line, &["wide_max"]].concat(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// Looks each code up in every piece of the table.
    Windows,
    /// XORs shuffles of four pieces, then chooses among the table's quarters.
    Differences,
}

/// How intrinsics read the table.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    method: Method,
    /// The entries that one instruction reaches, which make one piece.
    window: u32,
    /// Loads the pieces once for each call, not once for each block.
    #[serde(default)]
    in_registers: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawFile {
    /// The arithmetic kernels that are quicker than this ISA's `lut`. They may be a lower level's.
    #[serde(default)]
    instead_of_table: Vec<Spanned<ByteOp>>,
    rust: Option<RawRust>,
    /// By architecture: a `lut` in assembly, from `templates/bytes_ARCH.S.tera`.
    #[serde(default)]
    asm: Keyed<RawAsm>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawRust {
    /// Bytes per vector.
    lanes: Spanned<u32>,
    /// The Rust type of a vector.
    vector: String,
    lookup: Spanned<Lookup>,
    kernels: BTreeMap<ByteOp, RawUnrolls>,
    primitives: Keyed<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawAsm {
    /// Bytes per vector; left out on a scalable ISA.
    lanes: Option<Spanned<u32>>,
    /// The most vectors in a block.
    max_vectors: u32,
    kernels: RawAsmKernels,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawAsmKernels {
    lut: RawUnrolls,
}

/// As in an op's kernel list. Dispatch takes the first unroll unless `tuned.toml` says otherwise.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawUnrolls {
    unroll: Spanned<Vec<Spanned<u32>>>,
    #[serde(default)]
    pin: Vec<Spanned<u32>>,
}

#[derive(Default)]
pub struct Bytes {
    /// In the order of the ISAs.
    pub backends: Vec<ByteBackend>,
    /// Each level, with an arithmetic op that is quicker than its lookup.
    pub instead_of_table: Vec<(usize, ByteOp)>,
    pub tuned: Vec<Pick>,
}

/// The byte kernels of one ISA and back end.
pub struct ByteBackend {
    /// The positions of the ISA in the specs, and of the back end in the ISA.
    pub level: usize,
    pub backend: usize,
    /// What the number in a kernel's name counts per vector.
    pub unroll_unit: u32,
    /// Dispatch takes each op's first unless `tuned.toml` says otherwise.
    pub unrolls: BTreeMap<ByteOp, Vec<Unroll>>,
    /// `None` for assembly.
    pub intrinsics: Option<Intrinsics>,
}

pub struct Intrinsics {
    pub vector: String,
    pub lookup: Lookup,
    pub primitives: Vec<Primitive>,
}

pub struct Primitive {
    pub name: &'static str,
    pub operands: usize,
    pub syntax: String,
}

/// Reads `folder`, and takes the picks of byte kernels out of `tuned`.
pub fn load(folder: &Path, isas: &[Isa], tuned: &mut Vec<Pick>) -> Result<Bytes> {
    let (mut backends, mut instead_of_table) = (Vec::new(), Vec::new());
    for (name, path) in files_in(folder, "toml")? {
        let file = File::read(&path)?;
        let level = isa::find(isas, &Text { value: name, span: file.span(0..0) })?;
        let raw: RawFile = file.parse()?;
        for op in raw.instead_of_table {
            if *op.get_ref() == ByteOp::Lut {
                return Err(Error::at(&file.span(op.span()), "`lut` is the table")
                    .hint("name an arithmetic kernel"));
            }
            instead_of_table.push((level, op.into_inner()));
        }
        if let Some(rust) = raw.rust {
            backends.push(rust.read(&file, level, &isas[level])?);
        }
        for (arch, asm) in raw.asm {
            backends.push(asm.read(&file.text(&arch), level, &isas[level])?);
        }
    }
    backends.sort_by_key(|bytes| (bytes.level, bytes.backend));
    let is_complete = |first: &ByteBackend| {
        first.level == 0 && ByteOp::ALL.iter().all(|op| first.unrolls.contains_key(op))
    };
    if !backends.first().is_none_or(is_complete) {
        let scalar = folder.join("scalar.toml");
        return Err(Error::new(format!("{} must list every byte kernel", scalar.display()))
            .hint("each dispatch table ends with a scalar kernel"));
    }
    let tuned = tuned.extract_if(.., |pick| pick.kernel.value.starts_with(PREFIX)).collect();
    Ok(Bytes { backends, instead_of_table, tuned })
}

impl RawRust {
    fn read(self, file: &Rc<File>, level: usize, isa: &Isa) -> Result<ByteBackend> {
        let lookup = *self.lookup.get_ref();
        let is_shuffle = lookup.method == Method::Differences;
        if !lookup.window.is_power_of_two()
            || lookup.window > 256
            || (is_shuffle && lookup.window != 16)
        {
            return Err(Error::at(&file.span(self.lookup.span()), "no lookup has this window")
                .hint("it is a power of two up to 256, and 16 for `differences`"));
        }
        let primitives = read_primitives(self.primitives, file)?;
        let unit = read_lanes(&self.lanes, file)?;
        let rule = UnrollRule { isa: &isa.name, unit, max_vectors: limits::UNROLL_VECTORS };
        let mut unrolls = BTreeMap::new();
        for (op, raw) in &self.kernels {
            let is_missing = |name: &&str| primitives.iter().all(|known| known.name != *name);
            if let Some(missing) = op.primitives(lookup).into_iter().find(is_missing) {
                let message = format!("`{}` needs the primitive `{missing}`", op.name());
                return Err(Error::at(&file.span(raw.unroll.span()), message)
                    .hint("define it in `rust.primitives`"));
            }
            unrolls.insert(*op, raw.read(file, &rule)?);
        }
        Ok(ByteBackend {
            level,
            backend: find_backend(isa, "rust", &file.span(0..0))?,
            unroll_unit: unit,
            unrolls,
            intrinsics: Some(Intrinsics { vector: self.vector, lookup, primitives }),
        })
    }
}

impl RawAsm {
    fn read(self, arch: &Text, level: usize, isa: &Isa) -> Result<ByteBackend> {
        if !ASM_ARCHS.contains(&arch.value.as_str()) {
            return Err(Error::unknown(&arch.span, "architecture", &arch.value, ASM_ARCHS));
        }
        let file = &arch.span.file;
        let unit = match (&self.lanes, isa.scalable) {
            (None, true) => 1,
            (Some(lanes), false) => read_lanes(lanes, file)?,
            _ => {
                return Err(Error::at(&arch.span, "`lanes` does not fit the ISA")
                    .hint("a fixed-width ISA has the key, and a scalable one does not"));
            }
        };
        let rule = UnrollRule { isa: &isa.name, unit, max_vectors: self.max_vectors };
        Ok(ByteBackend {
            level,
            backend: find_backend(isa, &arch.value, &arch.span)?,
            unroll_unit: unit,
            unrolls: [(ByteOp::Lut, self.kernels.lut.read(file, &rule)?)].into(),
            intrinsics: None,
        })
    }
}

impl RawUnrolls {
    fn read(&self, file: &Rc<File>, rule: &UnrollRule<'_>) -> Result<Vec<Unroll>> {
        rule.pinned(rule.listed(&self.unroll, file)?, &self.pin, file)
    }
}

fn read_primitives(raw: Keyed<String>, file: &Rc<File>) -> Result<Vec<Primitive>> {
    let read = |(key, syntax)| {
        let Text { value, span } = file.text(&key);
        let known = PRIMITIVES.into_iter().find(|(name, _)| *name == value);
        let (name, operands) = known.ok_or_else(|| {
            Error::unknown(&span, "primitive", &value, PRIMITIVES.map(|(name, _)| name))
        })?;
        Ok(Primitive { name, operands, syntax })
    };
    raw.into_iter().map(read).collect()
}

fn read_lanes(lanes: &Spanned<u32>, file: &Rc<File>) -> Result<u32> {
    Some(*lanes.get_ref()).filter(|lanes| lanes.is_power_of_two() && *lanes <= 64).ok_or_else(
        || {
            Error::at(&file.span(lanes.span()), "`lanes` must be a power of two, up to 64")
                .hint("give the bytes in one vector")
        },
    )
}

fn find_backend(isa: &Isa, key: &str, span: &Span) -> Result<usize> {
    isa.backends.iter().position(|backend| backend.key == key).ok_or_else(|| {
        Error::at(span, format!("`{}` has no `{key}` back end", isa.name))
            .hint(format!("add it to `isas/{}.toml`, which gives its features", isa.name))
    })
}
