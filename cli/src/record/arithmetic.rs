//! What a key of `max_ulp` selects kernels by, and which of those an op has.

use std::collections::BTreeSet;

use actkern::{Form, Isa, Tier};
use toml_edit::{DocumentMut, Item};

use crate::catalog::{self, Kernel};
use crate::ulp::report::{Measured, Sweep};

/// `max_ulp` bounds all arithmetic in half precision under this word.
const NATIVE: &str = "native";

/// Kernels that give the same results. A variant sorts before those that it starts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arithmetic {
    pub dtype: String,
    pub fast: bool,
    pub variant: String,
    pub unfused: bool,
}

impl Arithmetic {
    pub fn of_key(key: &str) -> Self {
        let mut words: Vec<&str> = key.split('_').collect();
        let dtype = words.remove(0).to_owned();
        let unfused = words.pop_if(|word| *word == "unfused").is_some();
        let fast = words.first() == Some(&"fast");
        Self { dtype, fast, variant: words[usize::from(fast)..].join("_"), unfused }
    }

    pub fn of_result(sweep: &Sweep, kernel: &Measured, keys: &[String]) -> Self {
        let (dtype, fast) = (sweep.dtype.clone(), kernel.tier == "fast");
        let own = Self { dtype, fast, variant: kernel.variant.clone(), unfused: !kernel.fma };
        let native = Self { variant: NATIVE.to_owned(), ..own.clone() };
        // Dispatch picks such a kernel only where its bits are the others', and a key would end that.
        let is_apart = !kernel.pick || keys.contains(&native.key());
        if is_native(&kernel.isa) && is_apart { native } else { own.without_table_method(keys) }
    }

    fn of_kernel(kernel: Kernel) -> Self {
        Self {
            dtype: kernel.dtype().to_string(),
            fast: kernel.tier() == Tier::Fast,
            variant: kernel.variant().to_owned(),
            unfused: !kernel.isa().has_fma(),
        }
    }

    /// How a table is read changes no result, so it counts only if one of `keys` names it.
    fn without_table_method(self, keys: &[String]) -> Self {
        let variant = self.variant.trim_end_matches("_perm").trim_end_matches("_gather");
        let shorter = Self { variant: variant.to_owned(), ..self.clone() };
        if shorter.closest(keys) == self.closest(keys) { shorter } else { self }
    }

    /// The key that names exactly this.
    pub fn key(&self) -> String {
        let (fast, unfused) = (self.fast.then_some("fast"), self.unfused.then_some("unfused"));
        let words = [Some(self.dtype.as_str()), fast, Some(&self.variant), unfused];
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
                    && starts
                    && (self.unfused || !key.unfused)
            });
        covering.max_by_key(|(_, key)| (key.variant.len(), key.unfused)).map(|(text, _)| text)
    }
}

fn is_native(isa: &str) -> bool {
    isa.ends_with("fp16")
}

fn kernels_of(op: &str) -> impl Iterator<Item = Kernel> {
    actkern::kernels().filter(move |kernel| {
        let is_basic = matches!(kernel.form(), Form::Plain | Form::Binary);
        kernel.op() == op && is_basic && !is_native(kernel.isa().name())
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
        let is_fused_sibling =
            |b: &Arithmetic| (&a.dtype, a.fast, false) == (&b.dtype, b.fast, b.unfused);
        a.unfused || !has_fma || runnable.is_empty() || runnable.iter().any(is_fused_sibling)
    };
    let all = kernels_of(op).map(Arithmetic::of_kernel).chain(listed(spec));
    all.filter(is_distinct).map(|arithmetic| arithmetic.without_table_method(keys)).collect()
}

/// What `variants` and the kernel lists name.
fn listed(spec: &DocumentMut) -> Vec<Arithmetic> {
    let dtypes = spec.get("dtypes").map_or(vec!["f32"], |list| strings(Some(list)));
    let mut found = Vec::new();
    let mut add = |dtype: &str, fast, unfused, variants: Option<&Item>| {
        found.extend(strings(variants).into_iter().map(|variant| Arithmetic {
            dtype: dtype.to_owned(),
            fast,
            variant: variant.to_owned(),
            unfused,
        }));
    };
    let usual = |key: &str| spec.get("variants")?.get(key);
    let families = dtypes.iter().map(|&dtype| (dtype, false)).chain([("f32", true)]);
    for ((dtype, fast), unfused) in families.flat_map(|family| [(family, false), (family, true)]) {
        // A 16-bit type with no key takes f32's.
        let keys = [(dtype, unfused), (dtype, false), ("f32", unfused), ("f32", false)];
        let mut keys = keys.into_iter().map(|(dtype, unfused)| {
            Arithmetic { dtype: dtype.to_owned(), fast, variant: String::new(), unfused }.key()
        });
        add(dtype, fast, unfused, keys.find_map(|key| usual(&key)));
    }
    for list in elements(spec.get("kernels")) {
        let is_set = |key: &str| list.get(key).and_then(Item::as_bool) == Some(true);
        let is_f32 = is_set("fast") || list.get("form").is_some();
        let own = list.get("dtypes").map_or(dtypes.clone(), |list| strings(Some(list)));
        let isas = strings(list.get("isa")).into_iter().filter(|isa| !is_native(isa));
        for isa in isas.filter_map(|isa| isa.parse::<Isa>().ok()).filter(|_| !is_set("unnamed")) {
            for dtype in if is_f32 { &["f32"] } else { &own[..] } {
                add(dtype, is_set("fast"), !isa.has_fma(), list.get("variants"));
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
