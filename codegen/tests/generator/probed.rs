//! The probes of `tests/primitives` reach every primitive, and every way in which an ISA writes one.

use actkern_codegen::__private::primitive_names;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::checkout::{Checkout, read_tree, real_root};

#[path = "../../../tests/primitives/specs.rs"]
mod probe_specs;

/// The dotted key and the end of the text of each piece of syntax for a primitive or of a 16-bit or f32 move.
fn pieces(key: &str, value: &Spanned<DeValue<'_>>, file: &str) -> Vec<(String, usize)> {
    let words: Vec<&str> = key.split('.').collect();
    let is_probed = words.contains(&"primitives")
        || words.windows(2).any(|pair| matches!(pair, ["memory", "f32" | "f16" | "bf16"]));
    match value.get_ref() {
        DeValue::Table(table) => table
            .iter()
            .flat_map(|(name, value)| pieces(&format!("{key}.{}", name.get_ref()), value, file))
            .collect(),
        DeValue::String(_) if is_probed && !key.ends_with(".formula") => {
            vec![(key.to_owned(), file[..value.span().end].trim_end_matches(['"', '\'']).len())]
        }
        _ => Vec::new(),
    }
}

#[test]
fn all_syntax_is_in_some_probe() {
    let checkout = Checkout::with(&[]);
    // Some probes call actkern's blocks and ops.
    for folder in ["kernel-specs/math", "kernel-specs/ops"] {
        for (path, text) in read_tree(&real_root().join(folder)) {
            checkout.write(&format!("{folder}/{path}"), text);
        }
    }
    for (path, text) in probe_specs::files() {
        checkout.write(&format!("user/{path}"), text);
    }
    let mut markers = Vec::new();
    for (name, mut text) in read_tree(&checkout.path("kernel-specs/isas")) {
        let root = DeTable::parse(&text).unwrap();
        let mut found =
            pieces(&name, &Spanned::new(0..0, DeValue::Table(root.into_inner())), &text);
        found.sort_by_key(|&(_, end)| std::cmp::Reverse(end));
        for (key, end) in found {
            text.insert_str(end, &format!("«{key}»"));
            markers.push(key);
        }
        checkout.write(&format!("kernel-specs/isas/{name}"), text);
    }
    assert!(markers.len() > 400, "found only {} pieces", markers.len());

    for text in checkout.files().values() {
        for marked in text.split('«').skip(1) {
            let (used, _) = marked.split_once('»').unwrap();
            markers.retain(|marker| marker != used);
        }
    }
    assert!(markers.is_empty(), "tests/primitives has no probe for {markers:#?}");
}

/// A primitive that only has a fallback has no syntax to miss.
#[test]
fn every_primitive_has_a_probe_of_its_name() {
    let files = probe_specs::files();
    // Every integer probe casts, and the probes of tables go by size.
    let is_implied = |name: &str| name.ends_with("bits") || name.starts_with("lookup");
    for name in primitive_names().filter(|name| !is_implied(name)) {
        let path = format!("ops/probe_{name}.toml");
        assert!(
            files.iter().any(|(found, _)| *found == path),
            "tests/primitives has no probe `{name}`"
        );
    }
}
