//! Trials of the API for each element type, on each ISA that the CPU has.

use actkern::{DType, Isa};
use libtest_mimic::Trial;

use crate::settings::SETTINGS;

pub fn trials(name: &str, dtype: DType, test: impl Fn(Isa) + Copy + Send + 'static) -> Vec<Trial> {
    let trial = |isa| {
        Trial::test(format!("{}::{dtype}_{isa}", name.trim_start_matches("kernels::")), move || {
            test(isa);
            Ok(())
        })
    };
    let isas = Isa::all().filter(|isa| isa.is_supported());
    isas.map(|isa| trial(isa).with_ignored_flag(!SETTINGS.runs(isa))).collect()
}

/// A trial for each function, element type and ISA. A function takes what `$argument` makes of the ISA.
macro_rules! on_each_isa {
    (|$isa:ident| $argument:expr; $($test:ident),+ $(,)?) => {
        [$({
            let name = concat!(module_path!(), "::", stringify!($test));
            [
                crate::per_isa::trials(name, actkern::DType::F32, |$isa| $test::<f32>($argument)),
                crate::per_isa::trials(name, actkern::DType::F16, |$isa| $test::<half::f16>($argument)),
                crate::per_isa::trials(name, actkern::DType::Bf16, |$isa| $test::<half::bf16>($argument)),
            ]
        }),+]
        .into_iter()
        .flatten()
        .flatten()
    };
}
pub(crate) use on_each_isa;
