//! What a key of `max_ulp` selects kernels by, and which of those an op has.

use std::collections::BTreeSet;

use actkern::{Isa, Tier};
use toml_edit::{DocumentMut, Item};

use crate::catalog::{self, Kernel};
use crate::ulp::report::{Measured, Sweep};

/// `max_ulp` bounds all arithmetic in half precision under this word.
pub const NATIVE: &str = "native";

/// Kernels that give the same results. A variant sorts before those that it starts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arithmetic {
    pub dtype: String,
    pub fast: bool,
    /// The ISA, where a key of the spec sets it apart from the others.
    pub isa: Option<&'static str>,
    pub variant: String,
    /// Whether the ISA lacks FMA.
    pub unfused: bool,
}

impl Arithmetic {
    pub fn of_key(key: &str) -> Self {
        let mut words: Vec<&str> = key.split('_').collect();
        let dtype = words.remove(0).to_owned();
        let unfused = words.pop_if(|word| *word == "unfused").is_some();
        let fast = words.first() == Some(&"fast");
        let words = &words[usize::from(fast)..];
        let isa = words.first().and_then(|word| isa_named(word)).map(Isa::name);
        Self { dtype, fast, isa, variant: words[usize::from(isa.is_some())..].join("_"), unfused }
    }

    pub fn of_result(sweep: &Sweep, kernel: &Measured, keys: &[String]) -> Self {
        let (dtype, fast) = (sweep.dtype.clone(), kernel.tier == "fast");
        let isa = isa_named(&kernel.isa).map(Isa::name);
        let own = Self { dtype, fast, isa, variant: kernel.variant.clone(), unfused: !kernel.fma };
        let native = Self { variant: NATIVE.to_owned(), ..own.clone() }.simplified(keys);
        // Dispatch picks such a kernel only where its bits are the others', and a key would end that.
        let is_apart = !kernel.pick
            || native.closest(keys).is_some_and(|key| Self::of_key(key).variant == NATIVE);
        if is_native(&kernel.isa) && is_apart { native } else { own.simplified(keys) }
    }

    fn of_kernel(kernel: Kernel) -> Self {
        Self {
            dtype: kernel.dtype().to_string(),
            fast: kernel.tier() == Tier::Fast,
            isa: Some(kernel.isa().name()),
            variant: kernel.variant().to_owned(),
            unfused: !kernel.isa().has_fma(),
        }
    }

    /// The ISA and how a table is read change no result, so they count only if one of `keys` names them.
    fn simplified(self, keys: &[String]) -> Self {
        let variant = self.variant.trim_end_matches("_perm").trim_end_matches("_gather");
        let closest = self.closest(keys);
        let own = Self { isa: closest.and_then(|key| Self::of_key(key).isa), ..self.clone() };
        let shorter = Self { variant: variant.to_owned(), ..own.clone() };
        if shorter.closest(keys) == closest { shorter } else { own }
    }

    /// The key that names exactly this.
    pub fn key(&self) -> String {
        let (fast, unfused) = (self.fast.then_some("fast"), self.unfused.then_some("unfused"));
        let words = [Some(self.dtype.as_str()), fast, self.isa, Some(&self.variant), unfused];
        Vec::from_iter(words.into_iter().flatten().filter(|word| !word.is_empty())).join("_")
    }

    /// The key that covers it most closely.
    pub fn closest<'a>(&self, keys: impl IntoIterator<Item = &'a String>) -> Option<&'a String> {
        let covering =
            keys.into_iter().map(|text| (text, Self::of_key(text))).filter(|(_, key)| {
                let starts = key.variant.is_empty()
                    || format!("{}_", self.variant).starts_with(&format!("{}_", key.variant));
                key.dtype == self.dtype
                    && key.fast == self.fast
                    && (key.isa.is_none() || key.isa == self.isa)
                    && starts
                    && (self.unfused || !key.unfused)
            });
        covering
            .max_by_key(|(_, key)| (key.isa.is_some(), key.variant.len(), key.unfused))
            .map(|(text, _)| text)
    }
}

fn isa_named(name: &str) -> Option<Isa> {
    Isa::all().find(|isa| isa.name() == name)
}

fn is_native(isa: &str) -> bool {
    isa.ends_with("fp16")
}

fn kernels_of(op: &str) -> impl Iterator<Item = Kernel> {
    catalog::current().kernels().filter(move |kernel| {
        kernel.op() == op && catalog::is_basic(kernel) && !is_native(kernel.isa().name())
    })
}

/// The arithmetics that dispatch picks on some CPU.
pub fn picked(op: &str) -> Vec<Arithmetic> {
    kernels_of(op).filter(|kernel| catalog::is_pick(kernel)).map(Arithmetic::of_kernel).collect()
}

/// The op's arithmetics: those in this build, and those that its spec lists for other builds.
pub fn all(op: &str, spec: &DocumentMut, keys: &[String]) -> BTreeSet<Arithmetic> {
    let runnable = kernels_of(op).filter(|kernel| kernel.isa().is_supported());
    let runnable: Vec<Arithmetic> = runnable.map(Arithmetic::of_kernel).collect();
    let has_fma = Isa::all().any(|isa| isa.has_fma() && isa.is_supported());
    // A formula with nothing to fuse has no kernel of its own on this CPU's level with FMA.
    let is_distinct = |a: &Arithmetic| {
        let is_fma_sibling =
            |b: &Arithmetic| (&a.dtype, a.fast, false) == (&b.dtype, b.fast, b.unfused);
        a.unfused || !has_fma || runnable.is_empty() || runnable.iter().any(is_fma_sibling)
    };
    let all = kernels_of(op).map(Arithmetic::of_kernel).chain(listed(spec));
    all.filter(is_distinct).map(|arithmetic| arithmetic.simplified(keys)).collect()
}

/// What `variants` and the kernel lists name.
fn listed(spec: &DocumentMut) -> Vec<Arithmetic> {
    let dtypes = spec.get("dtypes").map_or(vec!["f32"], |list| strings(Some(list)));
    let mut found = Vec::new();
    let mut add = |dtype: &str, fast, isa: Isa, variants: Option<&Item>| {
        found.extend(strings(variants).into_iter().map(|variant| Arithmetic {
            dtype: dtype.to_owned(),
            fast,
            isa: Some(isa.name()),
            variant: variant.to_owned(),
            unfused: !isa.has_fma(),
        }));
    };
    let variants = spec.get("variants").and_then(Item::as_table_like);
    let keys =
        Vec::from_iter(variants.iter().flat_map(|v| v.iter()).map(|(key, _)| key.to_owned()));
    let families = dtypes.iter().flat_map(|&dtype| [(dtype, false), (dtype, true)]);
    for (dtype, fast) in families {
        for isa in Isa::all().filter(|isa| !is_native(isa.name())) {
            let closest = |dtype: &str| {
                let (dtype, unfused) = (dtype.to_owned(), !isa.has_fma());
                Arithmetic { dtype, fast, isa: Some(isa.name()), variant: String::new(), unfused }
                    .closest(&keys)
            };
            // In the accurate tier, a 16-bit type with no key takes f32's.
            let key = closest(dtype).or_else(|| closest("f32").filter(|_| !fast));
            add(dtype, fast, isa, key.and_then(|key| variants?.get(key)));
        }
    }
    for list in elements(spec.get("kernels")) {
        let is_set = |key: &str| list.get(key).and_then(Item::as_bool) == Some(true);
        let is_f32 = is_set("fast") || list.get("form").is_some();
        let own = list.get("dtypes").map_or(dtypes.clone(), |list| strings(Some(list)));
        let isas = strings(list.get("isa")).into_iter().filter(|isa| !is_native(isa));
        for isa in isas.filter_map(|isa| isa.parse::<Isa>().ok()).filter(|_| !is_set("unnamed")) {
            for dtype in if is_f32 { &["f32"] } else { &own[..] } {
                add(dtype, is_set("fast"), isa, list.get("variants"));
            }
        }
    }
    found
}

fn elements(list: Option<&Item>) -> impl Iterator<Item = &Item> {
    (0..).map_while(move |index: usize| list?.get(index))
}

/// A string, or the strings of a list.
fn strings(item: Option<&Item>) -> Vec<&str> {
    item.into_iter().chain(elements(item)).filter_map(Item::as_str).collect()
}
