//! Text from a spec, made safe to stand in a doc comment.

/// The lines of `text` as Markdown that shows just that text. Only `code spans` keep their meaning,
/// so nothing becomes a doctest, a link or HTML, and nothing ends the comment.
pub fn doc_lines(text: &str) -> Vec<String> {
    text.trim()
        .split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'])
        .map(|line| escape(&printable(line)))
        .collect()
}

/// `text` as one code span.
pub fn code_span(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    format!("`{}`", printable(&words.join(" ")).replace('`', "'"))
}

/// Drops indentation, and the control and direction characters that rustc refuses in comments.
fn printable(line: &str) -> String {
    let is_hidden =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    line.replace(is_hidden, " ").trim().to_owned()
}

fn escape(line: &str) -> String {
    let parts: Vec<&str> = line.split('`').collect();
    let has_simple_spans = parts.len() % 2 == 1 && !line.contains("``");
    let mut escaped = String::new();
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            escaped.push_str(if has_simple_spans { "`" } else { "\\`" });
        }
        if has_simple_spans && index % 2 == 1 {
            escaped.push_str(part);
            continue;
        }
        for (at, c) in part.char_indices() {
            let starts_block = index == 0
                && "#+-=.)".contains(c)
                && part[..at].chars().all(|c| c.is_ascii_digit());
            let starts_url = c == ':' && part[at..].starts_with("://");
            if starts_block || starts_url || "\\*_[]<>&~|".contains(c) {
                escaped.push('\\');
            }
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_outside_code_spans() {
        assert_eq!(doc_lines("`a[0] < b` is <b>[x]</b>"), [r"`a[0] < b` is \<b\>\[x\]\</b\>"]);
        assert_eq!(doc_lines("```\n    panic!()\r# é\u{202e}"), [r"\`\`\`", "panic!()", r"\# é"]);
        assert_eq!(code_span("a`\n b"), "`a' b`");
    }
}
