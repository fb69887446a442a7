//! Writing measured bounds and worst inputs into an op's spec, keeping its layout.

use std::collections::BTreeMap;

use actkern::{Form, Tier};
use anyhow::{Context, Result, ensure};
use toml_edit::{Array, DocumentMut, Item, TableLike, Value};

use super::round_up;
use crate::ulp::report::{Measured, Sweep};
use crate::{catalog, hex, output};

/// What a key of `max_ulp` selects kernels by.
#[derive(Clone, PartialEq)]
pub struct Arithmetic {
    dtype: String,
    fast: bool,
    variant: String,
    unfused: bool,
}

impl Arithmetic {
    fn of_key(key: &str) -> Self {
        let mut words: Vec<&str> = key.split('_').collect();
        let dtype = words.remove(0).to_owned();
        let unfused = words.pop_if(|word| *word == "unfused").is_some();
        let fast = words.first() == Some(&"fast");
        Self { dtype, fast, variant: words[usize::from(fast)..].join("_"), unfused }
    }

    fn of_result(sweep: &Sweep, kernel: &Measured) -> Self {
        let (dtype, variant) = (sweep.dtype.clone(), variant_key(&kernel.isa, &kernel.variant));
        Self { dtype, fast: kernel.tier == "fast", variant, unfused: !kernel.fma }
    }

    /// The key that covers it most closely.
    fn key<'a>(&self, keys: &'a [String]) -> Option<&'a String> {
        let covering = keys.iter().map(|text| (text, Self::of_key(text))).filter(|(_, key)| {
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

/// `max_ulp` bounds all arithmetic in half precision under one word.
fn variant_key(isa: &str, variant: &str) -> String {
    if isa.ends_with("fp16") { "native" } else { variant }.to_owned()
}

/// The arithmetics of the op's kernels that this CPU runs.
pub fn arithmetics_of(op: &str) -> Vec<Arithmetic> {
    let kernels = catalog::all().into_iter().filter(|kernel| {
        let is_basic = matches!(kernel.form(), Form::Plain | Form::Binary);
        kernel.op() == op && is_basic && kernel.isa().is_supported()
    });
    let arithmetic = |kernel: catalog::Kernel| Arithmetic {
        dtype: kernel.dtype().to_string(),
        fast: kernel.tier() == Tier::Fast,
        variant: variant_key(kernel.isa().name(), kernel.variant()),
        unfused: !kernel.isa().has_fma(),
    };
    kernels.map(arithmetic).collect()
}

/// The spec with the measured bounds. A bound falls only if all of `built` that it covers was measured.
pub fn update(text: &str, sweeps: &[Sweep], built: &[Arithmetic]) -> Result<String> {
    let is_exhaustive = sweeps.iter().all(|sweep| sweep.stride == 1 && sweep.range.is_none());
    ensure!(is_exhaustive, "a bound needs every input; sweep without `--stride` and `--range`");
    let results: Vec<(Arithmetic, &Measured)> = (sweeps.iter())
        .flat_map(|sweep| {
            sweep.kernels.iter().map(move |kernel| (Arithmetic::of_result(sweep, kernel), kernel))
        })
        .collect();

    let mut spec: DocumentMut = text.parse()?;
    let item = spec.get_mut("max_ulp").context("it has no `max_ulp`")?;
    let bounds = item.as_table_like_mut().context("`max_ulp` is not a table")?;
    let old_keys: Vec<String> = bounds.iter().map(|(key, _)| key.to_owned()).collect();
    let keys = with_unfused_keys(&old_keys, &results);

    let mut worst_by_key = BTreeMap::<&String, &Measured>::new();
    for (arithmetic, kernel) in &results {
        let key = arithmetic
            .key(&keys)
            .with_context(|| format!("`max_ulp` has no key for `{}`", kernel.name))?;
        let known = worst_by_key.entry(key).or_insert(kernel);
        if kernel.max_ulp > known.max_ulp {
            *known = kernel;
        }
    }
    let mut worst_inputs = Vec::new();
    for (&key, kernel) in &worst_by_key {
        let bound = round_up(kernel.max_ulp, kernel.ceiling);
        let inherited = Arithmetic::of_key(key).key(&old_keys).and_then(|key| bounds.get(key));
        let declared = inherited
            .and_then(|item| item.as_float().or(item.as_integer().map(|whole| whole as f64)));
        let is_missed = |built: &Arithmetic| {
            built.key(&keys) == Some(key) && !results.iter().any(|r| r.0 == *built)
        };
        match declared.filter(|&declared| declared > bound && built.iter().any(is_missed)) {
            Some(declared) => {
                output::note(format_args!(
                    "note: `{key}` stays {declared}, as it covers variants that were not swept"
                ));
                set(bounds, key, declared.into());
            }
            None => set(bounds, key, bound.into()),
        }
        if key.starts_with("f32") && kernel.max_ulp > 0.5 {
            worst_inputs.extend(&kernel.worst_input);
        }
    }
    if let Some(inline) = item.as_inline_table_mut() {
        inline.fmt();
    }
    add_worst_inputs(&mut spec, &worst_inputs)?;
    Ok(spec.to_string())
}

/// Adds a key wherever kernels without FMA would loosen the bound of those with it.
fn with_unfused_keys(keys: &[String], results: &[(Arithmetic, &Measured)]) -> Vec<String> {
    let bound = |key: &String, unfused: bool| {
        let covered =
            results.iter().filter(|(a, _)| a.unfused == unfused && a.key(keys) == Some(key));
        covered.map(|(_, kernel)| round_up(kernel.max_ulp, kernel.ceiling)).reduce(f64::max)
    };
    let needs_one = |key: &&String| {
        bound(key, true).zip(bound(key, false)).is_some_and(|(unfused, fused)| unfused > fused)
    };
    keys.iter()
        .cloned()
        .chain(keys.iter().filter(needs_one).map(|key| format!("{key}_unfused")))
        .collect()
}

fn add_worst_inputs(spec: &mut DocumentMut, inputs: &[&String]) -> Result<()> {
    if inputs.is_empty() {
        return Ok(());
    }
    let rules = spec.entry("rules").or_insert(toml_edit::table()).as_table_like_mut();
    let rules = rules.context("`rules` is not a table")?;
    let mut worst = rules.get("worst").and_then(Item::as_array).cloned().unwrap_or_else(Array::new);
    for &input in inputs {
        let value = hex::parse(input)?;
        if !worst
            .iter()
            .any(|known| known.as_str().and_then(|text| hex::parse(text).ok()) == Some(value))
        {
            worst.push(input);
        }
    }
    set(rules, "worst", worst.into());
    Ok(())
}

/// Sets a value. An old one keeps its comments, and a new one lines its `=` up with the others.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    if let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) {
        *value.decor_mut() = old.decor().clone();
        *old = value;
        return;
    }
    let padded_width = |(name, _): (&str, _)| {
        Some(name.len() + table.key(name)?.leaf_decor().suffix()?.as_str()?.len())
    };
    let padding =
        table.iter().next().and_then(padded_width).unwrap_or(0).saturating_sub(key.len()).max(1);
    table.insert(key, value.into());
    if let Some(mut key) = table.key_mut(key) {
        key.leaf_decor_mut().set_suffix(" ".repeat(padding));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPEC: &str = "max_ulp = { f32 = 2.0, f32_lut8 = 3.0, f16 = 0.9 } # Measured.\n\n[rules]\nmonotonic = true\n";

    fn sweep(kernels: &[(&str, bool, f64)]) -> Sweep {
        let measured = |&(variant, fma, max_ulp): &(&str, bool, f64)| Measured {
            variant: variant.to_owned(),
            fma,
            max_ulp,
            worst_input: Some("0x1.8p+0".to_owned()),
            ..Measured::default()
        };
        Sweep {
            dtype: "f32".to_owned(),
            stride: 1,
            kernels: kernels.iter().map(measured).collect(),
            ..Sweep::default()
        }
    }

    #[test]
    fn each_result_goes_to_its_closest_key() {
        let sweeps = [sweep(&[
            ("p6", true, 0.984),
            ("p6", false, 1.201),
            ("lut8_perm", true, 3.5),
            ("lut80", true, 0.9),
        ])];
        let updated = update(SPEC, &sweeps, &[]).unwrap();
        assert_eq!(
            updated,
            "max_ulp = { f32 = 0.99, f32_lut8 = 3.5, f16 = 0.9, f32_unfused = 1.21 } # Measured.\n\n\
             [rules]\nmonotonic = true\nworst     = [\"0x1.8p+0\"]\n"
        );
        assert_eq!(update(&updated, &sweeps, &[]).unwrap(), updated);
    }

    #[test]
    fn a_bound_that_covers_an_unswept_variant_only_rises() {
        let built = [Arithmetic::of_key("f32_p5")];
        assert!(
            update(SPEC, &[sweep(&[("p6", true, 1.0)])], &built).unwrap().contains("f32 = 2.0,")
        );
        assert!(
            update(SPEC, &[sweep(&[("p6", true, 2.5)])], &built).unwrap().contains("f32 = 2.5,")
        );
    }

    #[test]
    fn a_sample_sets_no_bound() {
        assert!(update(SPEC, &[Sweep { stride: 7, ..sweep(&[("p6", true, 1.0)]) }], &[]).is_err());
    }
}
