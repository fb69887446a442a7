//! An op's spec, then optionally a form feed and a math file.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (op, math) = text.split_once('\x0c').unwrap_or((text, ""));
    actkern_fuzz::expand(op, math, true);
});
