//! The error of byte kernels, in codes, over all 256 inputs of each example function.

use actkern_harness::codes::{Example, every_code};
use anyhow::Result;

use super::report::{Measured, Sweep};
use crate::catalog::{self, Kernel};

/// Measures kernels of one byte op.
pub fn sweep(kernels: &[Kernel]) -> Result<Sweep> {
    let examples = Example::all_for(kernels[0]);
    let (mut measured, mut seen) = (Vec::new(), Vec::<(Kernel, Vec<f64>)>::new());
    for &kernel in kernels {
        let mut errors = Vec::new();
        for example in &examples {
            errors.extend(example.errors(&example.on(kernel)?, &every_code(), [0, 255]));
        }
        let twin = seen.iter().find(|(_, other)| *other == errors);
        let same_as = twin.map(|(twin, _)| twin.name().to_owned());
        measured.push(Measured { same_as, ..summary(kernel, &examples, &errors) });
        seen.push((kernel, errors));
    }
    Ok(Sweep {
        op: kernels[0].op().to_owned(),
        dtype: kernels[0].dtype().to_string(),
        form: catalog::form_name(kernels[0]).to_owned(),
        stride: 1,
        inputs: 256 * examples.len() as u64,
        kernels: measured,
        ..Sweep::default()
    })
}

fn summary(kernel: Kernel, examples: &[Example], errors: &[f64]) -> Measured {
    let (bound, worst) = (kernel.max_ulp().into(), errors.iter().copied().fold(0.0, f64::max));
    let place = errors.iter().position(|&error| error == worst && error > 0.0);
    Measured {
        name: kernel.name().to_owned(),
        tier: catalog::tier_name(kernel.tier()),
        isa: kernel.isa().to_string(),
        fma: kernel.isa().has_fma(),
        pick: catalog::is_pick(kernel),
        ceiling: Some(bound),
        bound,
        max_ulp: worst,
        mean_ulp: errors.iter().sum::<f64>() / errors.len() as f64,
        worst_input: place.map(|at| format!("{}({})", examples[at / 256].op.name, at % 256)),
        max_absolute: worst,
        passed: worst <= bound,
        ..Measured::default()
    }
}
