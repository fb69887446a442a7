//! ISA tables, and the levels that they form.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use serde::Deserialize;
use toml::Spanned;

use super::backend::{Backend, RawBackend};
use super::kinds::DType;
use super::lanes::Lanes;
use super::names::check_rust_name;
use crate::error::{Error, Result};
use crate::limits;
use crate::read::files_in;
use crate::source::{File, Text};

/// `isas/NAME.toml`. A key that is left out takes its value from the table that this one `extends`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawIsa {
    /// The rustdoc of its `Isa` variant.
    doc: String,
    /// The level below, whose table this one starts from. Every ISA but `scalar` has this or `follows`.
    extends: Option<Spanned<String>>,
    /// The level below, where this table starts afresh but for `archs`, `cfg`, `features` and `imports`.
    follows: Option<Spanned<String>>,
    /// `f16` if it has only 16-bit lanes; it then extends the lower level's table for those. By default `f32`.
    element: Option<DType>,
    /// Elements per vector; the least number if `scalable`. Required.
    lanes: Option<u32>,
    /// Whether the CPU sets the vector length.
    scalable: Option<bool>,
    /// Whether it has FMA, so that `fma` always rounds once.
    fused: Option<bool>,
    /// The types in which every op gets kernels, unless they would equal those of the level below. A
    /// level that lists none, such as `avx512skx`, has kernels where a key of `variants` names it.
    dtypes: Vec<DType>,
    /// The default unrolls, in vectors, of which dispatch takes the first. Required.
    unroll: Option<Vec<u32>>,
    /// The largest unroll; by default 64.
    max_vectors: Option<u32>,
    /// The back end for intrinsics.
    rust: Option<RawBackend>,
    /// The back ends for assembly, by architecture. Dispatch uses them where there are no intrinsics,
    /// or where `tuned.toml` picks them.
    #[serde(default)]
    asm: BTreeMap<String, RawBackend>,
    /// The back ends' `syntax`, `memory.f16` and `primitives` for 16-bit lanes. With the primitive
    /// `add`, they compute in f16.
    #[serde(default)]
    lanes16: RawLanes16,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct RawLanes16 {
    rust: Option<RawBackend>,
    #[serde(default)]
    asm: BTreeMap<String, RawBackend>,
}

pub struct Isa {
    pub name: String,
    /// Its position among the ISAs.
    pub level: usize,
    pub doc: String,
    pub parent: Option<usize>,
    /// The type that its arithmetic is in.
    pub element: DType,
    /// Per vector; the least number on a scalable ISA.
    pub lanes: u32,
    pub scalable: bool,
    pub has_fma: bool,
    /// The types in which every op gets kernels without listing them.
    pub default_dtypes: Vec<DType>,
    /// In vectors. Dispatch takes the first unless `tuned.toml` says otherwise.
    pub default_vectors: Vec<u32>,
    pub max_vectors: u32,
    /// Intrinsics come first.
    pub backends: Vec<Backend>,
    /// Their tables for 16-bit lanes, where its own have 32.
    pub lanes16: Vec<Backend>,
}

impl Isa {
    /// What the number in a kernel's name counts per vector.
    pub fn unroll_unit(&self, backend: &Backend) -> u32 {
        if self.scalable { 1 } else { backend.lanes }
    }

    /// The table with which one of its back ends writes a kernel in these lanes.
    pub fn table_for<'a>(&'a self, backend: &'a Backend, lanes: Lanes) -> Option<&'a Backend> {
        let mut tables =
            self.lanes16.iter().chain([backend]).filter(|table| table.key == backend.key);
        match lanes {
            Lanes::F32 => Some(backend),
            Lanes::I16 => tables.find(|table| table.is_16_bit),
            Lanes::F16 => tables.find(|table| table.computes_in_f16()),
        }
    }

    fn table_of_16_bits(&self, key: &str) -> Option<&Backend> {
        self.table_for(self.backends.iter().find(|backend| backend.key == key)?, Lanes::I16)
    }

    fn runs_on(&self, arch: &str) -> bool {
        self.backends.iter().any(|backend| backend.runs_on(arch))
    }

    pub fn computes(&self, dtype: DType) -> bool {
        let formats = if self.element == DType::F32 && dtype == DType::F16 {
            &[dtype, DType::Bf16][..]
        } else {
            &[dtype]
        };
        self.backends
            .iter()
            .all(|backend| formats.iter().any(|format| backend.memory.contains_key(format)))
    }

    /// Whether `backend` is the first choice on its architectures: assembly is only without intrinsics.
    pub fn is_primary(&self, backend: &Backend) -> bool {
        let has_intrinsics =
            |arch| self.backends.iter().any(|other| !other.is_asm && other.runs_on(arch));
        !backend.is_asm || !has_intrinsics(&backend.key)
    }
}

pub fn find(isas: &[Isa], name: &Text) -> Result<usize> {
    let found = isas.iter().position(|isa| isa.name == name.value);
    found.ok_or_else(|| {
        Error::unknown(&name.span, "ISA", &name.value, isas.iter().map(|isa| &isa.name))
    })
}

/// The ISAs in `folder`, depth first, so that each follows its parent.
pub fn load(folder: &Path) -> Result<Vec<Isa>> {
    let mut waiting = Vec::new();
    for (name, path) in files_in(folder, "toml")? {
        let file = File::read(&path)?;
        check_rust_name(&Text { value: name.clone(), span: file.span(0..0) }, "an ISA's file")?;
        let raw: RawIsa = file.parse()?;
        waiting.push((name, file, raw));
    }
    let names: Vec<String> = waiting.iter().map(|(name, ..)| name.clone()).collect();
    let mut isas = Vec::new();
    add_children(None, &mut waiting, &mut isas)?;
    if let Some((parent, file)) =
        waiting.iter().find_map(|(_, file, raw)| Some((raw.parent()?, file)))
    {
        let parent = file.text(parent);
        if !names.contains(&parent.value) {
            return Err(Error::unknown(&parent.span, "ISA", &parent.value, names));
        }
        return Err(Error::at(&parent.span, "this level does not lead down to `scalar`")
            .hint("look for a cycle among the levels"));
    }
    let roots: Vec<&str> =
        isas.iter().filter(|isa| isa.parent.is_none()).map(|isa| isa.name.as_str()).collect();
    if roots != ["scalar"] {
        return Err(Error::new(format!(
            "{} needs `scalar.toml` as its only lowest level",
            folder.display()
        ))
        .hint("every other table names the level below it in `extends` or `follows`"));
    }
    Ok(isas)
}

fn add_children(
    parent: Option<usize>,
    waiting: &mut Vec<(String, Rc<File>, RawIsa)>,
    isas: &mut Vec<Isa>,
) -> Result<()> {
    let parent_name = parent.map(|parent| isas[parent].name.clone());
    while let Some(child) = waiting
        .iter()
        .position(|(.., raw)| raw.parent().map(Spanned::get_ref) == parent_name.as_ref())
    {
        let (name, file, raw) = waiting.remove(child);
        let isa = raw.resolve(name, &file, parent, isas)?;
        check_has_no_rival(&isa, &file, isas)?;
        isas.push(isa);
        add_children(Some(isas.len() - 1), waiting, isas)?;
    }
    Ok(())
}

/// Dispatch takes the highest level, so those of one architecture must form one chain.
fn check_has_no_rival(isa: &Isa, file: &Rc<File>, isas: &[Isa]) -> Result<()> {
    let overlap = |a: &Isa, b: &Isa| {
        let mut archs = a.backends.iter().chain(&b.backends).flat_map(|backend| &backend.archs);
        archs.any(|arch| a.runs_on(arch) && b.runs_on(arch))
    };
    let mut siblings = isas.iter().filter(|other| other.parent == isa.parent);
    let Some(rival) = siblings.find(|other| overlap(isa, other)) else { return Ok(()) };
    let message = format!("`{}` and `{}` have the same level below them", rival.name, isa.name);
    Err(Error::at(&file.span(0..0), message)
        .hint("have the better one name the other in `extends` or `follows`"))
}

impl RawIsa {
    fn parent(&self) -> Option<&Spanned<String>> {
        self.extends.as_ref().or(self.follows.as_ref())
    }

    fn resolve(
        self,
        name: String,
        file: &Rc<File>,
        parent: Option<usize>,
        isas: &[Isa],
    ) -> Result<Isa> {
        let below = parent.map(|parent| &isas[parent]);
        let base = below.filter(|_| self.extends.is_some());
        let refuse = |message: &str| {
            Error::at(&file.span(0..0), message).hint("docs/extending.md describes ISA tables")
        };
        if self.extends.is_some() && self.follows.is_some() {
            return Err(refuse("a table has `extends` or `follows`, not both"));
        }
        let lanes = self
            .lanes
            .or(base.map(|base| base.lanes))
            .filter(|lanes| lanes.is_power_of_two() && *lanes <= 64)
            .ok_or_else(|| refuse("`lanes` must be a power of two, up to 64"))?;
        let element = self.element.or(base.map(|base| base.element)).unwrap_or_default();
        let (mut backends, mut lanes16) = (Vec::new(), Vec::new());
        let mut raw16: BTreeMap<_, _> = by_key(self.lanes16.rust, self.lanes16.asm).collect();
        for (key, raw) in by_key(self.rust, self.asm) {
            let lower = below.map_or(&[][..], |below| &below.backends);
            let (inherited, own16) =
                (base.and_then(|base| base.table_of_16_bits(&key)), raw16.remove(&key));
            let start = raw.start((key, lanes), file, &backends, lower, base.is_some())?;
            let is_16_bit = element != DType::F32;
            let backend = raw
                .complete(if is_16_bit { start.in_16_bit_lanes(inherited) } else { start }, file)?;
            if !is_16_bit && (inherited.is_some() || own16.is_some()) {
                let mut start = backend.in_16_bit_lanes(inherited);
                start.lanes *= 2;
                lanes16.push(own16.unwrap_or_default().complete(start, file)?);
            }
            backends.push(backend);
        }
        if let Some(key) = raw16.keys().next() {
            return Err(refuse(&format!(
                "`lanes16` has the back end `{key}`, and the ISA does not"
            )));
        }
        let default_vectors =
            self.unroll.or(base.map(|base| base.default_vectors.clone())).filter(|list| {
                !list.is_empty()
                    && list.iter().all(|vectors| (1..=limits::UNROLL_VECTORS).contains(vectors))
            });
        Ok(Isa {
            name,
            level: isas.len(),
            doc: self.doc,
            parent,
            element,
            lanes,
            scalable: self.scalable.or(base.map(|base| base.scalable)).unwrap_or(false),
            has_fma: self.fused.or(base.map(|base| base.has_fma)).unwrap_or(false),
            default_dtypes: self.dtypes,
            default_vectors: default_vectors
                .ok_or_else(|| refuse("`unroll` must list the default numbers of vectors"))?,
            max_vectors: self
                .max_vectors
                .or(base.map(|base| base.max_vectors))
                .unwrap_or(limits::UNROLL_VECTORS),
            backends,
            lanes16,
        })
    }
}

/// Intrinsics come first.
fn by_key(
    rust: Option<RawBackend>,
    asm: BTreeMap<String, RawBackend>,
) -> impl Iterator<Item = (String, RawBackend)> {
    rust.into_iter().map(|raw| ("rust".to_owned(), raw)).chain(asm)
}
