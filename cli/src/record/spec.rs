//! Writing measured bounds and worst inputs into an op's spec, keeping its layout.

use std::collections::BTreeMap;

use actkern_codegen::__private::{DType, OpBounds, Selector};
use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, Item, TableLike, Value};

use super::arithmetic;
use super::bounds::{self, Bounds};
use super::rounding::round_up;
use crate::ulp::report::{Measured, Sweep};
use crate::{hex, layout, output};

/// The op's spec with the measured bounds.
pub fn update(text: &str, op: &OpBounds, sweeps: &[Sweep]) -> Result<String> {
    let is_exhaustive = sweeps.iter().all(|sweep| sweep.stride == 1 && sweep.range.is_none());
    ensure!(is_exhaustive, "a bound needs every input; sweep without `--stride` and `--range`");
    let mut worst = BTreeMap::<Selector, &Measured>::new();
    for kernel in sweeps.iter().flat_map(|sweep| &sweep.kernels) {
        let listed = op.kernels.iter().find(|listed| listed.name == kernel.name);
        let listed = listed.with_context(|| format!("it lists no kernel `{}`", kernel.name))?;
        let known = worst.entry(arithmetic::of(listed, op)).or_insert(kernel);
        if kernel.max_ulp > known.max_ulp {
            *known = kernel;
        }
    }
    // By way of its digits, an f32 becomes the f64 that the spec wrote.
    let written = |(key, bound): &(Selector, f32)| Ok((key.clone(), bound.to_string().parse()?));
    let declared = op.declared.iter().map(written).collect::<Result<Bounds>>()?;
    // One second input, or one CPU's estimates, can show that a bound is too low, but not that it is too high.
    let has_second = sweeps.iter().any(|sweep| sweep.second.is_some());
    let rounded = |(arithmetic, kernel): (&Selector, &&Measured)| {
        let mut estimating = op.kernels.iter().filter(|own| own.uses_estimate);
        let is_partial = has_second || estimating.any(|own| arithmetic::of(own, op) == *arithmetic);
        let least = bounds::bound_of(arithmetic, &declared).filter(|_| is_partial).unwrap_or(0.0);
        (arithmetic.clone(), round_up(kernel.max_ulp, kernel.ceiling).max(least))
    };
    let measured = worst.iter().map(rounded).collect();
    let bounds = bounds::updated(&declared, &measured, &arithmetic::all(op));

    let mut spec: DocumentMut = text.parse()?;
    let table = spec["max_ulp"].as_table_like_mut().context("`max_ulp` is not a table")?;
    for (key, &bound) in bounds.iter().filter(|&(key, bound)| declared.get(key) != Some(bound)) {
        set(table, &key.key(&op.isas), bound.into());
    }
    let picked = op.kernels.iter().filter(|kernel| kernel.is_pick);
    let picked = Vec::from_iter(picked.map(|kernel| kernel.selector.clone()));
    if !spec.contains_key("ceiling")
        && let Some(ceiling) = bounds::missing_ceiling(&bounds, &picked)
    {
        let op = &op.op;
        output::note(format_args!("note: `{op}` gets the ceiling that its picks need, {ceiling}"));
        set(spec.as_table_mut(), "ceiling", ceiling.into());
    }
    let sets_its_bound = |(arithmetic, kernel): &(&Selector, &&Measured)| {
        arithmetic.dtype == DType::F32
            && kernel.max_ulp > 0.5
            && bounds::bound_of(arithmetic, &bounds) == Some(measured[*arithmetic])
    };
    for input in worst.iter().filter(sets_its_bound).flat_map(|(_, kernel)| &kernel.worst_input) {
        add_worst_input(&mut spec, input)?;
    }
    Ok(spec.to_string())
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
    use actkern_codegen::__private::KernelBound;

    use super::*;

    /// Each kernel is named by its selector, on ISAs that no CPU has. One without an error is not measured.
    fn record(spec: &str, stride: u32, kernels: &[(&str, Option<f64>)]) -> Result<String> {
        record_sweep(spec, Sweep { stride, ..Sweep::default() }, kernels)
    }

    fn record_sweep(spec: &str, sweep: Sweep, kernels: &[(&str, Option<f64>)]) -> Result<String> {
        let isas = ["near", "far"].map(str::to_owned).to_vec();
        let selector = |key: &str| Selector::parse(key, &isas, &[]).unwrap();
        let document: DocumentMut = spec.parse()?;
        let declared = document["max_ulp"].as_table_like().unwrap().iter();
        let declared = declared.map(|(key, ulp)| (selector(key), ulp.as_float().unwrap() as f32));
        let listed = kernels.iter().map(|&(name, _)| KernelBound {
            name: name.to_owned(),
            selector: selector(name),
            max_ulp: 0.0,
            is_pick: false,
            computes_in_f16: name.contains("native"),
            uses_estimate: name.contains("estimate") || name.ends_with("far_native"),
        });
        let op = OpBounds {
            op: "demo".to_owned(),
            declared: declared.collect(),
            has_vanishing_tail: false,
            kernels: listed.collect(),
            isas,
        };
        let measured = |&(name, max_ulp): &(&str, Option<f64>)| {
            let (name, worst_input) = (name.to_owned(), Some("0x1.8p+0".to_owned()));
            Some(Measured { name, max_ulp: max_ulp?, worst_input, ..Measured::default() })
        };
        let kernels = kernels.iter().filter_map(measured).collect();
        update(spec, &op, &[Sweep { kernels, ..sweep }])
    }

    #[test]
    fn each_result_goes_to_its_closest_key() {
        let spec = "max_ulp = { f32 = 2.0, f32_lut8 = 3.0, f16 = 0.9 } # Measured.\n\n\
                    [rules]\nwhen      = 'a'\nshrinks   = true\n";
        let results = [
            ("f32_near_p6", Some(0.984)),
            ("f32_far_p6_unfused", Some(1.201)),
            ("f32_near_lut8_perm", Some(3.5)),
            ("f32_near_lut80", Some(0.9)),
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
    fn a_variant_that_was_not_measured_keeps_its_bound() {
        let spec = "[max_ulp]\n# Shipped.\nf32 = 0.95 # Tight.\n";
        let kernels = [("f32_far_p5", None), ("f32_near_lut8_gather", Some(1.455))];
        let updated = record(spec, 1, &kernels).unwrap();
        assert!(updated.starts_with(&format!("{spec}f32_lut8 = 1.46\n")), "{updated}");
    }

    #[test]
    fn one_isas_results_leave_anothers_method_alone() {
        let spec = "[max_ulp]\nf16_fast = 5.0\n";
        let kernels = [("f16_fast_far_native", None), ("f16_fast_near_p2", Some(3.5))];
        assert_eq!(record(spec, 1, &kernels).unwrap(), format!("{spec}f16_fast_p2 = 3.5\n"));
    }

    #[test]
    fn a_key_for_one_isa_takes_that_isas_results_alone() {
        let spec = "max_ulp = { f16 = 2.0, f16_near = 3.0, f16_unfused = 5.0 }\n";
        let kernels = [("f16_near_lut8", Some(2.5)), ("f16_far_p5", Some(1.5))];
        let expected = spec.replace("2.0", "1.5").replace("3.0", "2.5");
        assert_eq!(record(spec, 1, &kernels).unwrap(), expected);
    }

    #[test]
    fn one_second_input_only_raises_a_bound() {
        let sweep = Sweep { stride: 1, second: Some(0.3), ..Sweep::default() };
        let kernels = [("f16_near_p5", Some(0.695)), ("bf16_near_p5", Some(0.5))];
        let spec = "max_ulp = { f16 = 0.6, bf16 = 0.6 }\n";
        assert_eq!(record_sweep(spec, sweep, &kernels).unwrap(), spec.replacen("0.6", "0.7", 1));
    }

    #[test]
    fn one_cpus_estimates_only_raise_a_bound() {
        let spec = "max_ulp = { f32_fast_estimate = 5.83, f32_fast_p5 = 5.83 }\n[rules]\nworst = ['0x1.8p+0']\n";
        let measure =
            |ulp| ["f32_fast_near_estimate", "f32_fast_far_p5"].map(|name| (name, Some(ulp)));
        assert_eq!(record(spec, 1, &measure(5.5)).unwrap(), spec.replace("p5 = 5.83", "p5 = 5.5"));
        assert_eq!(record(spec, 1, &measure(5.9)).unwrap(), spec.replace("5.83", "5.9"));

        // Here only the ISA that was not measured has an estimate.
        let spec = "max_ulp.f16_fast_native = 3.9\n";
        let kernels = [("f16_fast_near_native", Some(2.5)), ("f16_fast_far_native", None)];
        assert_eq!(record(spec, 1, &kernels).unwrap(), spec);
    }

    #[test]
    fn a_sample_sets_no_bound() {
        let error = record("max_ulp.f32 = 1.0", 7, &[("f32_p6", Some(1.0))]).unwrap_err();
        assert!(error.to_string().contains("every input"));
    }
}
