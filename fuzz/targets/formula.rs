//! The formula of an op. It may call every block and op.

#![no_main]

const KEYS: &str = "
doc = 'Fuzzed.'
reference = 'crate::exact'
max_ulp.f32 = 1
params = { alpha = 1, beta = 2 }";
const MATH: &str = "
tables.T.values = [1.0, 2.0, 3.0, 4.0]
tables.I.values = [1, 2, 3, 4]
blocks.pair = { args = ['a'], formula = 'a, a * a' }";

libfuzzer_sys::fuzz_target!(|formula: &str| {
    actkern_fuzz::expand(&format!("{KEYS}\nformula = '''\n{formula}'''"), MATH, false);
});
