//! Rules for names that end up in generated code.

use crate::error::{Error, Result};
use crate::limits;
use crate::source::Text;

const RUST_KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static \
    struct super trait true try type typeof unsafe unsized use virtual where while yield";

/// No item has such a name, even after `r#`.
const PATH_KEYWORDS: [&str; 5] = ["crate", "self", "super", "Self", "_"];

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
    if is_keyword(&name.value) {
        return Err(Error::at(&name.span, format!("`{}` is a Rust keyword", name.value))
            .hint(format!("choose another name for {kind}")));
    }
    Ok(())
}

/// The path of a function, as generated code must write it.
pub fn rust_path(path: &Text) -> Result<String> {
    let segments: Vec<&str> = path.value.split("::").collect();
    let refuse = |message: &str, hint: &str| Err(Error::at(&path.span, message).hint(hint));
    let mut written = Vec::new();
    for (at, &segment) in segments.iter().enumerate() {
        let name = segment.strip_prefix("r#").unwrap_or(segment);
        let climbs = segment == "super"
            && segments[..at].iter().all(|before| ["self", "super"].contains(before));
        let is_root = at == 0 && ["crate", "self"].contains(&segment);
        let is_prefix = (is_root || climbs) && at + 1 < segments.len();
        if !is_identifier(name) || !is_prefix && PATH_KEYWORDS.contains(&name) {
            return refuse(
                "this is not the path of a Rust function",
                "write a path such as `crate::exact`",
            );
        }
        // `gen` is a plain name in the editions before 2024.
        if is_keyword(segment) && !is_prefix && segment != "gen" {
            let hint = format!("rename that item, or write `r#{segment}` if it is defined so");
            return refuse(&format!("`{segment}` is a Rust keyword"), &hint);
        }
        written.push(if segment == "gen" { "r#gen" } else { segment });
    }
    // The path stands two modules below the place of `include_ops!`.
    if matches!(segments[0], "self" | "super")
        && segments.iter().filter(|segment| **segment == "super").count() < 2
    {
        return refuse("this path would start in a generated module", "start it with `crate::`");
    }
    Ok(written.join("::"))
}

fn is_keyword(name: &str) -> bool {
    RUST_KEYWORDS.split_whitespace().any(|keyword| keyword == name)
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

pub fn upper_camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
