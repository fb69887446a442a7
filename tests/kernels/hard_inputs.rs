//! Inputs at which a plausible formula goes wrong, on every kernel that dispatch could pick.

use actkern_harness::form::Form;
use libtest_mimic::Trial;

use crate::settings::SETTINGS;
use crate::{CHECKER, fixture};

pub fn trials() -> Vec<Trial> {
    fixture::rows(include_str!("../fixtures/hard-inputs.tsv")).map(trial).collect()
}

fn trial([op, dtype, input, exact, why]: [&'static str; 5]) -> Trial {
    let mut kernels: Vec<_> = actkern::kernels()
        .filter(|kernel| kernel.op() == op && kernel.dtype().name() == dtype)
        .filter(|kernel| Form::of(kernel) == Some(Form::Plain) && kernel.facts().eligible)
        .collect();
    assert!(!kernels.is_empty(), "hard-inputs.tsv names {dtype} {op}, which has no kernel");
    kernels.retain(|kernel| SETTINGS.runs(kernel.isa()));

    let is_ignored = kernels.is_empty();
    let test = move || {
        for kernel in kernels {
            CHECKER
                .check_value(kernel, fixture::number(input), fixture::number(exact))
                .map_err(|fault| format!("{}: {fault} (here {why})", kernel.name()))?;
        }
        Ok(())
    };
    Trial::test(format!("hard_input::{dtype}_{op}_at_{input}"), test).with_ignored_flag(is_ignored)
}
