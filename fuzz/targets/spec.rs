//! An op's or a pass's spec, then optionally a form feed and a math file.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (op, math) = text.split_once('\x0c').unwrap_or((text, ""));
    // Another crate's op must name its reference.
    actkern_fuzz::expand(&format!("reference = 'crate::exact'\n{op}"), math, true);
});
