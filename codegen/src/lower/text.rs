//! Fills in a back end's syntax, and writes numbers as its text.

/// Replaces each `{key}` that `value_of` knows. Other braces stay, since assembly has its own.
pub fn fill(syntax: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    let mut filled = String::new();
    let mut rest = syntax;
    while let Some((before, after)) = rest.split_once('{') {
        filled.push_str(before);
        rest = match after.split_once('}').and_then(|(key, tail)| Some((value_of(key)?, tail))) {
            Some((value, tail)) => {
                filled.push_str(&value);
                tail
            }
            None => {
                filled.push('{');
                after
            }
        };
    }
    filled + rest
}

/// Fills `{a}`, `{b}` and `{c}` with these operands.
pub fn fill_operands(syntax: &str, operands: &[&str]) -> String {
    fill(syntax, |key| {
        operand_index(key).and_then(|index| operands.get(index)).map(|&operand| operand.to_owned())
    })
}

pub fn operand_index(key: &str) -> Option<usize> {
    ["a", "b", "c"].iter().position(|&name| name == key)
}

/// A Rust expression for exactly this value.
pub fn f32_literal(value: f32) -> String {
    match value {
        f32::INFINITY => "f32::INFINITY".to_owned(),
        f32::NEG_INFINITY => "f32::NEG_INFINITY".to_owned(),
        _ if value.is_nan() || value.is_subnormal() => {
            format!("f32::from_bits({:#x})", value.to_bits())
        }
        _ => format!("{value:?}"),
    }
}
