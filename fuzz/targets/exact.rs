//! The `exact` of an op. It may call every op.

#![no_main]

const KEYS: &str = "
doc = 'Fuzzed.'
formula = 'x'
max_ulp.f32 = 1
params = { alpha = 1, beta = 2 }";

libfuzzer_sys::fuzz_target!(|exact: &str| {
    actkern_fuzz::expand(&format!("{KEYS}\nexact = '''\n{exact}'''"), "", false);
});
