//! Text to tokens.

use std::ops::Range;

use super::tree::{Dialect, Number, POWER_HINT};
use crate::error::{Error, Result};
use crate::limits;
use crate::source::Text;

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    Number(Number),
    Symbol(&'static str),
    LineEnd,
    End,
}

/// Longer symbols come first.
const SYMBOLS: [&str; 23] = [
    "**", "<<", ">>", "<=", ">=", "==", "!=", "<", ">", "=", "!", "+", "-", "*", "/", "&", "|",
    "^", "(", ")", "[", "]", ",",
];

/// What else mathematics may have, as papers and other languages write it, and the symbol that it means.
const MATHEMATICS: [(&str, &str); 19] = [
    ("^", "**"),
    ("?", "?"),
    (":", ":"),
    ("if", "if"),
    ("else", "else"),
    ("&&", "&"),
    ("and", "&"),
    ("||", "||"),
    ("or", "||"),
    ("not", "not"),
    ("−", "-"),
    ("×", "*"),
    ("·", "*"),
    ("⋅", "*"),
    ("∗", "*"),
    ("≤", "<="),
    ("≥", ">="),
    ("≠", "!="),
    ("π", "pi"),
];

/// The tokens of a formula, the last of which is `End`.
pub fn tokens(text: &Text, dialect: Dialect) -> Result<Vec<(Token<'_>, Range<usize>)>> {
    let (source, locate) = (text.value.as_str(), text.locator());
    let mut tokens = Vec::new();
    let (mut start, mut open_brackets) = (0, 0_usize);
    while let Some(first) = source[start..].chars().next() {
        let rest = &source[start..];
        let length_of = |test: fn(char) -> bool| rest.find(|c| !test(c)).unwrap_or(rest.len());
        let word = &rest[..length_of(|c| c.is_ascii_alphanumeric() || c == '_')];
        let spelling = MATHEMATICS.into_iter().find(|(written, _)| {
            dialect == Dialect::Exact
                && if word.is_empty() { rest.starts_with(written) } else { word == *written }
        });
        if let Some((written, symbol)) = spelling {
            let token = if symbol == "pi" { Token::Name(symbol) } else { Token::Symbol(symbol) };
            tokens.push((token, start..start + written.len()));
            start += written.len();
            continue;
        }
        let (token, length) = match first {
            '#' => (None, length_of(|c| c != '\n')),
            '\n' if open_brackets == 0 => (Some(Token::LineEnd), 1),
            _ if first.is_whitespace() => (None, first.len_utf8()),
            'a'..='z' | 'A'..='Z' | '_' => {
                let name = word;
                if name.len() > limits::NAME_BYTES {
                    let message =
                        format!("a name is longer than the limit of {}", limits::NAME_BYTES);
                    return Err(
                        Error::at(&locate(start..start + name.len()), message).hint("shorten it")
                    );
                }
                let infinity = Token::Number(Number::float(f64::INFINITY));
                (Some(if name == "inf" { infinity } else { Token::Name(name) }), name.len())
            }
            '0'..='9' | '.' => {
                let written = &rest[..number_length(rest)];
                let number = parse_number(written).ok_or_else(|| {
                    Error::at(&locate(start..start + written.len()), "this is not a number")
                        .hint("numbers look like `3`, `0xff`, `0.5`, `1e-6` or `0x1.8p23`")
                        .hint("a product needs its `*`, as in `2 * x`")
                })?;
                (Some(Token::Number(number)), written.len())
            }
            _ => {
                let symbol = SYMBOLS
                    .into_iter()
                    .find(|symbol| rest.starts_with(symbol))
                    .ok_or_else(|| {
                        let hint = match first {
                            '?' | ':' => "write a choice as `select(mask, a, b)`",
                            ';' => "write one binding a line",
                            '²' | '³' => POWER_HINT,
                            '√' => "write a root as `sqrt(x)`",
                            '\\' | '{' => "write it as in Python, not as in LaTeX",
                            _ => "docs/spec-format.md lists the operators",
                        };
                        Error::at(
                            &locate(start..start + first.len_utf8()),
                            format!("unexpected {first:?}"),
                        )
                        .hint(hint)
                    })?;
                match symbol {
                    "(" | "[" => open_brackets += 1,
                    ")" | "]" => open_brackets = open_brackets.saturating_sub(1),
                    _ => {}
                }
                (Some(Token::Symbol(symbol)), symbol.len())
            }
        };
        tokens.extend(token.map(|token| (token, start..start + length)));
        start += length;
    }
    let end = source.trim_end().len();
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

fn number_length(text: &str) -> usize {
    let exponent_mark = if text.starts_with("0x") { b'p' } else { b'e' };
    let bytes = text.as_bytes();
    let continues = |&at: &usize| match bytes[at] {
        b'+' | b'-' => bytes[at - 1].to_ascii_lowercase() == exponent_mark,
        byte => byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_',
    };
    (1..bytes.len()).find(|at| !continues(at)).unwrap_or(bytes.len())
}

/// A decimal or hexadecimal number, with an optional minus sign.
pub fn parse_number(text: &str) -> Option<Number> {
    let digits = text.strip_prefix('-').unwrap_or(text).replace('_', "");
    let (magnitude, is_integer) = match digits.strip_prefix("0x") {
        Some(hex) if hex.contains(['p', 'P']) => {
            let with_point = if hex.contains('.') {
                digits.clone()
            } else {
                digits.replacen(['p', 'P'], ".0p", 1)
            };
            // A long exponent is out of range anyway, and could overflow the parser.
            let exponent_is_short =
                hex.rsplit(['p', 'P']).next().is_some_and(|exponent| exponent.len() < 7);
            (exponent_is_short.then(|| hexf_parse::parse_hexf64(&with_point, false).ok())??, false)
        }
        Some(hex) => (f64::from(u32::from_str_radix(hex, 16).ok()?), true),
        None if digits == "inf" => (f64::INFINITY, false),
        None if digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') => (
            digits.parse().ok().filter(|value: &f64| value.is_finite())?,
            digits.bytes().all(|b| b.is_ascii_digit()),
        ),
        None => return None,
    };
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    Some(Number { value, is_integer, is_hex: is_integer && digits.starts_with("0x") })
}

#[cfg(test)]
mod tests {
    use super::parse_number;

    #[test]
    fn numbers() {
        let read = |text| parse_number(text).map(|number| (number.value, number.is_integer));
        assert_eq!(read("0x1.8p23"), Some((12_582_912.0, false)));
        assert_eq!(read("-0x1p-1"), Some((-0.5, false)));
        assert_eq!(read("0x7fff_ffff"), Some((2_147_483_647.0, true)));
        assert_eq!(read("1e-2"), Some((0.01, false)));
        for bad in
            ["", "-", "1.2.3", "0x", "0x1.8", "nan", "1e999", "0x1p99999999999999999999", "1f32"]
        {
            assert_eq!(read(bad), None, "{bad}");
        }
    }
}
