//! Rules for names that end up in generated code.

use crate::error::{Error, Result};
use crate::limits;
use crate::source::Text;

const RUST_KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static \
    struct super trait true try type typeof unsafe unsized use virtual where while yield";

/// Checks that `name` is lower-case words joined by single underscores, starting with a letter.
pub fn check_snake_case(name: &Text, kind: &str) -> Result<()> {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    let value = &name.value;
    if value.len() <= limits::NAME_BYTES
        && value.starts_with(char::is_alphabetic)
        && value.split('_').all(is_word)
    {
        return Ok(());
    }
    Err(Error::at(&name.span, format!("{:?} cannot be the name of {kind}", &value[..value.floor_char_boundary(80)])).hint(format!(
        "use at most {} lower-case letters and digits, in words joined by `_`, starting with a letter",
        limits::NAME_BYTES
    )))
}

/// Like [`check_snake_case`], for a name that stands alone in Rust.
pub fn check_rust_name(name: &Text, kind: &str) -> Result<()> {
    check_snake_case(name, kind)?;
    if RUST_KEYWORDS.split_whitespace().any(|keyword| keyword == name.value) {
        return Err(Error::at(&name.span, format!("`{}` is a Rust keyword", name.value))
            .hint(format!("choose another name for {kind}")));
    }
    Ok(())
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

pub fn upper_camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
