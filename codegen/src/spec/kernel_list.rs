//! An op's `[[kernels]]` entries.

use std::rc::Rc;

use serde::Deserialize;
use toml::Spanned;

use super::isa::{self, Isa};
use super::kinds::{DType, Tier};
use super::lanes::Lanes;
use super::names::check_snake_case;
use super::signature::Form;
use crate::error::{Error, Result};
use crate::limits;
use crate::source::{File, Span, Text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawList {
    isa: Spanned<OneOrMore>,
    dtypes: Option<Spanned<Vec<Spanned<DType>>>>,
    form: Option<Spanned<String>>,
    #[serde(default)]
    fast: bool,
    #[serde(default)]
    asm: bool,
    variants: Option<Spanned<Vec<Spanned<String>>>>,
    #[serde(default)]
    unnamed: bool,
    unroll: Option<Spanned<Vec<Spanned<u32>>>>,
    #[serde(default)]
    pin: Vec<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the name of an ISA, or a list of them")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

/// One entry, for one of its ISAs.
pub struct KernelList {
    /// The ISA's name in the entry.
    pub span: Span,
    pub isa: usize,
    pub dtypes: Vec<DType>,
    /// A position in the op's forms.
    pub form: usize,
    pub tier: Tier,
    pub asm: bool,
    pub variants: Option<Vec<Text>>,
    pub unnamed: bool,
    pub unrolls: Vec<Unroll>,
}

#[derive(Clone)]
pub struct Unroll {
    pub vectors: u32,
    pub pinned: bool,
    pub span: Span,
}

impl Unroll {
    /// Those that `isa` has where a spec lists none.
    pub fn defaults(isa: &Isa, span: &Span) -> Vec<Self> {
        let unroll = |&vectors| Self { vectors, pinned: false, span: span.clone() };
        isa.default_vectors.iter().map(unroll).collect()
    }
}

impl RawList {
    pub fn read(
        &self,
        file: &Rc<File>,
        isas: &[Isa],
        op_dtypes: &[DType],
        op_forms: &[Form],
    ) -> Result<Vec<KernelList>> {
        let variants = self.variants.as_ref().map(|list| read_variants(list, file)).transpose()?;
        let entry = file.span(self.isa.span());
        if self.unnamed && variants.as_ref().is_none_or(|variants| variants.len() != 1) {
            return Err(Error::at(&entry, "`unnamed` needs exactly one variant")
                .hint("list it in this entry's `variants`"));
        }
        let form = self.form.as_ref().map_or(Ok(0), |form| {
            op_forms.iter().position(|own| own.written.value == *form.get_ref()).ok_or_else(|| {
                Error::at(&file.span(form.span()), "the op does not have this form")
                    .hint("write it as the op's `forms` do, or add it there")
            })
        })?;
        let served = op_dtypes.iter().copied().filter(|&dtype| op_forms[form].serves(dtype));
        let served = Vec::from_iter(served);
        let lanes = match served.iter().copied().find(|dtype| dtype.is_half()) {
            Some(dtype) if !op_forms[form].needs_f32() => lanes_of(variants.as_deref(), dtype)?,
            _ => Lanes::F32,
        };
        let served = Vec::from_iter(served.into_iter().filter(|&dtype| lanes.hold(dtype)));
        let names = match self.isa.get_ref() {
            OneOrMore::One(name) => std::slice::from_ref(name),
            OneOrMore::More(names) => non_empty(names, &entry)?,
        };
        let read_one = |name: &String| {
            let quoted = Text { value: name.clone(), span: entry.clone() };
            let name = Text { span: quoted.locator()(0..name.len()), value: name.clone() };
            let index = isa::find(isas, &name)?;
            Ok(KernelList {
                isa: index,
                dtypes: self.dtypes(file, (&isas[index], lanes), &served, &name.span)?,
                form,
                tier: if self.fast { Tier::Fast } else { Tier::Accurate },
                asm: self.asm,
                variants: variants.clone(),
                unnamed: self.unnamed,
                unrolls: self.unrolls(file, (&isas[index], lanes), &name.span)?,
                span: name.span,
            })
        };
        if let Some(again) = (0..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Err(Error::at(&entry, format!("duplicate ISA `{}`", names[again]))
                .hint("list each once"));
        }
        names.iter().map(read_one).collect()
    }

    fn dtypes(
        &self,
        file: &Rc<File>,
        (isa, lanes): (&Isa, Lanes),
        op_dtypes: &[DType],
        entry: &Span,
    ) -> Result<Vec<DType>> {
        let possible = |dtype: &DType| op_dtypes.contains(dtype) && isa.computes(*dtype);
        let impossible = |span: &Span, what: &str| {
            Error::at(span, format!("this entry cannot have {what} kernels")).hint(
                "the op's `dtypes`, the form, the variants and the ISA must all have the type",
            )
        };
        let Some(listed) = &self.dtypes else {
            let is_f32_alone = self.fast && lanes == Lanes::F32 && isa.element == DType::F32;
            let implied = if is_f32_alone { &[DType::F32][..] } else { &DType::ALL };
            let dtypes: Vec<DType> = implied.iter().copied().filter(possible).collect();
            return if dtypes.is_empty() { Err(impossible(entry, "any")) } else { Ok(dtypes) };
        };
        match listed.get_ref().iter().find(|dtype| !possible(dtype.get_ref())) {
            Some(dtype) => Err(impossible(&file.span(dtype.span()), dtype.get_ref().name())),
            None => distinct(listed, file, "dtype"),
        }
    }

    fn unrolls(
        &self,
        file: &Rc<File>,
        (isa, lanes): (&Isa, Lanes),
        entry: &Span,
    ) -> Result<Vec<Unroll>> {
        let mut backends = isa.backends.iter().filter(|own| own.is_asm || !self.asm);
        let table = backends.next().map(|backend| isa.table_for(backend, lanes));
        let unit = match table {
            Some(Some(table)) => isa.unroll_unit(table),
            Some(None) => {
                return Err(Error::at(
                    entry,
                    format!("`{}` does not have the lanes of these variants", isa.name),
                )
                .hint(
                    "`native` needs half-precision arithmetic, and `i16` a table for 16-bit lanes",
                ));
            }
            None => {
                return Err(Error::at(entry, format!("`{}` has no assembly back end", isa.name))
                    .hint("remove `asm = true`"));
            }
        };
        let rule = UnrollRule { isa: &isa.name, unit, max_vectors: isa.max_vectors };
        let unrolls = match &self.unroll {
            None => Unroll::defaults(isa, entry),
            Some(listed) => rule.listed(listed, file)?,
        };
        rule.pinned(unrolls, &self.pin, file)
    }
}

/// The lanes of an entry's variants. They decide what its unrolls count, so all have the same.
fn lanes_of(variants: Option<&[Text]>, dtype: DType) -> Result<Lanes> {
    let Some([first, others @ ..]) = variants else { return Ok(Lanes::F32) };
    let lanes = Lanes::of(&first.value, dtype);
    match others.iter().find(|other| Lanes::of(&other.value, dtype) != lanes) {
        Some(other) => {
            Err(Error::at(&other.span, "this variant has other lanes than the entry's first")
                .hint("give it an entry of its own"))
        }
        None => Ok(lanes),
    }
}

/// The unrolls that an ISA allows.
pub struct UnrollRule<'a> {
    pub isa: &'a str,
    /// What a written unroll counts per vector.
    pub unit: u32,
    pub max_vectors: u32,
}

impl UnrollRule<'_> {
    pub fn listed(
        &self,
        list: &Spanned<Vec<Spanned<u32>>>,
        file: &Rc<File>,
    ) -> Result<Vec<Unroll>> {
        distinct(list, file, "unroll")?;
        list.get_ref().iter().map(|unroll| self.read(unroll, file)).collect()
    }

    pub fn pinned(
        &self,
        mut unrolls: Vec<Unroll>,
        pins: &[Spanned<u32>],
        file: &Rc<File>,
    ) -> Result<Vec<Unroll>> {
        for pin in pins {
            let Unroll { vectors, span, .. } = self.read(pin, file)?;
            let listed = unrolls.iter_mut().find(|unroll| unroll.vectors == vectors);
            let missing = || {
                Error::at(&span, "a pinned unroll is not listed")
                    .hint("add it to this entry's `unroll`")
            };
            listed.ok_or_else(missing)?.pinned = true;
        }
        Ok(unrolls)
    }

    fn read(&self, written: &Spanned<u32>, file: &Rc<File>) -> Result<Unroll> {
        let (unroll, span, lanes) = (*written.get_ref(), file.span(written.span()), self.unit);
        let most = self.max_vectors.min(limits::UNROLL_VECTORS);
        if unroll > most * lanes {
            return Err(Error::at(
                &span,
                format!("unroll {unroll} is above the limit of {most} vectors on `{}`", self.isa),
            )
            .hint(format!("the largest is {}", most * lanes)));
        }
        if unroll == 0 || unroll % lanes != 0 {
            let below = (unroll / lanes).max(1) * lanes;
            let message = format!(
                "unroll {unroll} is not a positive multiple of the {lanes} lanes of `{}`",
                self.isa
            );
            return Err(Error::at(&span, message).hint(format!("try {below} or {}", below + lanes)));
        }
        Ok(Unroll { vectors: unroll / lanes, pinned: false, span })
    }
}

pub fn read_variants(list: &Spanned<Vec<Spanned<String>>>, file: &Rc<File>) -> Result<Vec<Text>> {
    distinct(list, file, "variant")?;
    let read = |name| {
        let name = file.text(name);
        if name.value.is_empty() {
            Ok(name)
        } else {
            check_snake_case(&name, "a variant").map(|()| name)
        }
    };
    list.get_ref().iter().map(read).collect()
}

/// The items of a list that must have some, and none twice.
pub fn distinct<T: Clone + Ord>(
    list: &Spanned<Vec<Spanned<T>>>,
    file: &Rc<File>,
    kind: &str,
) -> Result<Vec<T>> {
    let items = non_empty(list.get_ref(), &file.span(list.span()))?;
    let mut seen = std::collections::BTreeSet::new();
    match items.iter().find(|item| !seen.insert(item.get_ref())) {
        Some(again) => {
            Err(Error::at(&file.span(again.span()), format!("duplicate {kind}"))
                .hint("list each once"))
        }
        None => Ok(items.iter().map(|item| item.get_ref().clone()).collect()),
    }
}

fn non_empty<'a, T>(items: &'a [T], span: &Span) -> Result<&'a [T]> {
    match items {
        [] => {
            Err(Error::at(span, "the list is empty").hint("list something, or leave the key out"))
        }
        _ => Ok(items),
    }
}
