//! Writing measured bounds and worst inputs into an op's spec, keeping its layout.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, Item, TableLike, Value};

use super::arithmetic::{self, Arithmetic};
use super::bounds::{self, Bounds};
use super::rounding::round_up;
use crate::ulp::report::{Measured, Sweep};
use crate::{hex, layout, output};

/// The spec of `op` with the measured bounds.
pub fn update(text: &str, op: &str, sweeps: &[Sweep]) -> Result<String> {
    let is_exhaustive = sweeps.iter().all(|sweep| sweep.stride == 1 && sweep.range.is_none());
    ensure!(is_exhaustive, "a bound needs every input; sweep without `--stride` and `--range`");
    let mut spec: DocumentMut = text.parse()?;
    let declared = declared_bounds(&spec).context("`max_ulp` is not a table of numbers")?;
    let keys = Vec::from_iter(declared.keys().cloned());

    let mut worst = BTreeMap::<Arithmetic, &Measured>::new();
    for (sweep, kernel) in sweeps.iter().flat_map(|s| s.kernels.iter().map(move |k| (s, k))) {
        let known = worst.entry(Arithmetic::of_result(sweep, kernel, &keys)).or_insert(kernel);
        if kernel.max_ulp > known.max_ulp {
            *known = kernel;
        }
    }
    let rounded = |(arithmetic, kernel): (&Arithmetic, &&Measured)| {
        (arithmetic.clone(), round_up(kernel.max_ulp, kernel.ceiling))
    };
    let measured = worst.iter().map(rounded).collect();
    let bounds = bounds::updated(&declared, &measured, &arithmetic::all(op, &spec, &keys));

    let table = spec["max_ulp"].as_table_like_mut().context("`max_ulp` is not a table")?;
    for (key, &bound) in bounds.iter().filter(|&(key, bound)| declared.get(key) != Some(bound)) {
        set(table, key, bound.into());
    }
    if !spec.contains_key("ceiling")
        && let Some(ceiling) = bounds::missing_ceiling(&bounds, &arithmetic::picked(op))
    {
        output::note(format_args!("note: `{op}` gets the ceiling that its picks need, {ceiling}"));
        set(spec.as_table_mut(), "ceiling", ceiling.into());
    }
    let sets_its_bound = |(arithmetic, kernel): &(&Arithmetic, &&Measured)| {
        arithmetic.dtype == "f32"
            && kernel.max_ulp > 0.5
            && bounds::bound_of(arithmetic, &bounds) == Some(measured[*arithmetic])
    };
    for input in worst.iter().filter(sets_its_bound).flat_map(|(_, kernel)| &kernel.worst_input) {
        add_worst_input(&mut spec, input)?;
    }
    Ok(spec.to_string())
}

fn declared_bounds(spec: &DocumentMut) -> Option<Bounds> {
    let number = |item: &Item| item.as_float().or(item.as_integer().map(|whole| whole as f64));
    let table = spec.get("max_ulp")?.as_table_like()?;
    table.iter().map(|(key, item)| Some((key.to_owned(), number(item)?))).collect()
}

fn add_worst_input(spec: &mut DocumentMut, input: &str) -> Result<()> {
    let rules = spec.entry("rules").or_insert(toml_edit::table()).as_table_like_mut();
    let rules = rules.context("`rules` is not a table")?;
    let mut worst = rules.get("worst").and_then(Item::as_array).cloned().unwrap_or_default();
    let value = hex::parse(input)?;
    if !worst.iter().filter_map(Value::as_str).any(|known| hex::parse(known).ok() == Some(value)) {
        worst.push(input);
        set(rules, "worst", worst.into());
    }
    Ok(())
}

/// Sets a value. An old one keeps its comments, and a new one goes last, laid out like the others.
fn set(table: &mut dyn TableLike, name: &str, value: Value) {
    if let Some(old) = table.get_mut(name).and_then(Item::as_value_mut) {
        layout::replace(old, value);
    } else if table.iter().all(|(_, item)| item.is_value()) {
        layout::edit_entries(table, |entries| {
            entries.push((layout::key_among(entries, name), value));
        });
    } else {
        table.insert(name, value.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Records `(variant, fma, max_ulp)` for an op that this build lacks, so the spec says all.
    fn record(spec: &str, stride: u32, kernels: &[(&str, bool, f64)]) -> Result<String> {
        let measured = |&(variant, fma, max_ulp): &(&str, bool, f64)| Measured {
            variant: variant.to_owned(),
            fma,
            max_ulp,
            worst_input: Some("0x1.8p+0".to_owned()),
            ..Measured::default()
        };
        let kernels = kernels.iter().map(measured).collect();
        update(spec, "demo", &[Sweep { dtype: "f32".into(), stride, kernels, ..Sweep::default() }])
    }

    #[test]
    fn each_result_goes_to_its_closest_key() {
        let spec = "max_ulp = { f32 = 2.0, f32_lut8 = 3.0, f16 = 0.9 } # Measured.\n\n\
                    [rules]\nwhen      = 'a'\nshrinks   = true\n";
        let results = [
            ("p6", true, 0.984),
            ("p6", false, 1.201),
            ("lut8_perm", true, 3.5),
            ("lut80", true, 0.9),
        ];
        let updated = record(spec, 1, &results).unwrap();
        assert_eq!(
            updated,
            "max_ulp = { f32 = 0.99, f32_lut8 = 3.5, f16 = 0.9, f32_unfused = 1.21 } # Measured.\n\n\
             [rules]\nwhen      = 'a'\nshrinks   = true\nworst     = [\"0x1.8p+0\"]\n"
        );
        assert_eq!(record(&updated, 1, &results).unwrap(), updated);
    }

    #[test]
    fn a_variant_that_only_the_spec_lists_keeps_its_bound() {
        for listing in
            ["variants.f32 = ['p5']", "kernels = [{ isa = ['sse2', 'sve'], variants = ['p5'] }]"]
        {
            let spec = format!("{listing}\n[max_ulp]\n# Shipped.\nf32 = 0.95 # Tight.\n");
            let updated = record(&spec, 1, &[("lut8_gather", true, 1.455)]).unwrap();
            assert!(updated.starts_with(&format!("{spec}f32_lut8 = 1.46\n")), "{updated}");
        }
    }

    #[test]
    fn a_key_for_one_isa_takes_that_isas_results_alone() {
        let spec = "variants = { f32 = ['p5'], f32_avx2 = ['lut8'] }\n\
                    max_ulp = { f32 = 2.0, f32_avx2 = 3.0, f32_sve = 4.0, f32_unfused = 5.0 }\n";
        let measured = |(isa, variant, max_ulp): (&str, &str, f64)| Measured {
            isa: isa.to_owned(),
            variant: variant.to_owned(),
            fma: true,
            max_ulp,
            ..Measured::default()
        };
        let kernels = [("avx2", "lut8", 2.5), ("avx512f", "p5", 1.5)].map(measured).to_vec();
        let sweep = Sweep { dtype: "f32".into(), stride: 1, kernels, ..Sweep::default() };
        let expected = spec.replace("2.0", "1.5").replace("3.0", "2.5");
        assert_eq!(update(spec, "demo", &[sweep]).unwrap(), expected);
    }

    #[test]
    fn a_sample_sets_no_bound() {
        let error = record("max_ulp.f32 = 1", 7, &[("p6", true, 1.0)]).unwrap_err();
        assert!(error.to_string().contains("every input"));
    }
}
