//! Files as editors save them, and spec text in generated comments.

use crate::checkout::{Checkout, Files, OP, assert_has, op, op_with};
use crate::errors::assert_refused;

const SPEC: &str = "doc = '''\nGröße, 漢字 and 🦀.\nMore.'''\nmax_ulp.f32 = 1\nformula = '''\na = x # é\na * 2'''\n";

#[test]
fn bom_and_crlf_change_nothing() {
    let plain = Checkout::with(&[(OP, SPEC)]).files();
    assert_has(&plain["types.rs"], "/// Größe, 漢字 and 🦀.\n/// More.\n");
    let windows = format!("\u{feff}{}", SPEC.replace('\n', "\r\n"));
    assert!(Checkout::with(&[(OP, &windows)]).files() == plain);
}

#[test]
fn errors_keep_their_place_under_crlf() {
    assert_refused(&[(OP, &op("a = x\na + «b»").replace('\n', "\r\n"))], "unknown name", "bound");
}

#[test]
fn other_encodings_are_refused_by_name() {
    let utf16 = format!("\u{feff}{SPEC}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, place) in [(utf16, "demo.toml:1:1"), (b"\ndoc = '\xe9'".to_vec(), "demo.toml:2:8")]
    {
        let checkout = Checkout::with(&[]);
        checkout.write(OP, bytes);
        let error = checkout.error();
        assert_has(&error, "not UTF-8");
        assert_has(&error, place);
    }
}

#[test]
fn pasted_lookalikes_are_named() {
    for (line, code) in
        [("```", "Markdown"), ("ceiling\u{a0}= 1", "U+00A0"), ("definition = “x”", "U+201C")]
    {
        assert_has(&Checkout::with(&[(OP, &op_with(line))]).error(), code);
    }
}

#[test]
fn leftovers_of_editors_are_ignored() {
    let names = ["._demo.toml", ".#demo.toml", "demo.toml~", "README.md"];
    let checkout = Checkout::with(&[(OP, SPEC)]);
    let before = checkout.files();
    names.iter().for_each(|name| checkout.write(&format!("kernel-specs/ops/{name}"), "not TOML"));
    assert!(checkout.files() == before);
}

/// `text`, in TOML's escapes, in every key that reaches a comment.
fn documented(text: &str) -> Files {
    let spec = op_with(&format!(
        "definition = \"{text}\"\nknown_as = {{ pytorch = \"{text}\", onnx = \"{text}\" }}\n\
         params.a = {{ default = 1, doc = \"{text}\" }}"
    ));
    Checkout::with(&[(OP, &spec.replace("'A demo.'", &format!("\"{text}\"")))]).files()
}

#[test]
fn doc_text_stays_text() {
    let hostile = concat!(
        r"*/ pub fn a() {}\npub fn b() {}\rpub fn c() {}\u2028pub fn d() {}\n\n```\npanic!()\n```\n\n",
        r"~~~\n\n    panic!()\n\tpanic!()\n# Safety\n> quote\n[link](x) <script> https://x.example ",
        r"{{ 6 * 7 }} {% if %} \u202e\u0000\u001b \\",
    );
    let (tame, wild) = (documented("Tame."), documented(hostile));
    let code = |text: &str| -> Vec<String> {
        text.lines().filter(|line| !line.trim_start().starts_with("///")).map(Into::into).collect()
    };
    assert!(tame.keys().eq(wild.keys()));
    tame.iter().for_each(|(path, text)| assert_eq!(code(text), code(&wild[path]), "{path}"));

    let text = &wild["types.rs"];
    assert_has(text, "{{ 6 * 7 }} {% if %}");
    assert!(!text.contains(['\r', '\t', '\0', '\u{1b}', '\u{2028}', '\u{202e}']), "{text}");
    let outside_code_spans = text.split('`').step_by(2).collect::<String>().replace("\\<", "");
    assert!(!outside_code_spans.contains("<script"), "{text}");
    for markup in ["```", "/// ~~~", "///     ", "/// #", "/// >", "/// [link]"] {
        assert!(!text.contains(markup), "{markup} in {text}");
    }
}
