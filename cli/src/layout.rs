//! Adding to and removing from a TOML table of any style, keeping its comments and spacing.

use toml_edit::{Decor, Item, Key, RawString, TableLike, Value};

pub type Entry = (Key, Value);

/// Lets `change` edit the entries of a table of plain values, in their order.
pub fn edit_entries<T>(table: &mut dyn TableLike, change: impl FnOnce(&mut Vec<Entry>) -> T) -> T {
    let entry =
        |(name, item): (&str, &Item)| Some((table.key(name)?.clone(), item.as_value()?.clone()));
    let mut entries: Vec<Entry> = table.iter().filter_map(entry).collect();
    // The space before an inline table's `}` belongs to whichever value is last.
    let closing = entries.last_mut().and_then(|(_, value)| {
        let space = suffix(value.decor()).to_owned();
        (!space.is_empty() && space.trim().is_empty()).then(|| {
            value.decor_mut().set_suffix("");
            space
        })
    });
    let outcome = change(&mut entries);
    if let Some((space, (_, last))) = closing.zip(entries.last_mut())
        && suffix(last.decor()).is_empty()
    {
        last.decor_mut().set_suffix(space);
    }
    table.clear();
    for (key, value) in entries {
        table.entry_format(&key).or_insert(value.into());
        // An inline table takes only the key's name.
        if let Some(mut inserted) = table.key_mut(key.get()) {
            *inserted.leaf_decor_mut() = key.leaf_decor().clone();
        }
    }
    outcome
}

/// A key to stand among `entries`: indented like the last, and with its `=` lined up if theirs are.
pub fn key_among(entries: &[Entry], name: &str) -> Key {
    let mut key = Key::new(name);
    let Some((last, _)) = entries.last() else { return key };
    let before = prefix(last.leaf_decor());
    let indent = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
    // In a table of lines, a prefix starts with its own line. In an inline one, it ends the line before.
    let is_on_own_line = entries.iter().all(|(key, _)| prefix(key.leaf_decor()).contains('\n'));
    if !indent.is_empty() {
        key.leaf_decor_mut().set_prefix(["\n", indent][usize::from(!is_on_own_line)..].concat());
    }
    let width = |(key, _): &Entry| key.get().len() + suffix(key.leaf_decor()).len();
    let is_padded = entries.iter().any(|(key, _)| suffix(key.leaf_decor()).len() > 1);
    let column = if is_padded { width(&entries[0]) } else { 0 };
    key.leaf_decor_mut().set_suffix(" ".repeat(column.saturating_sub(name.len()).max(1)));
    key
}

/// Replaces a value, and keeps the comments around it.
pub fn replace(old: &mut Value, mut new: Value) {
    *new.decor_mut() = old.decor().clone();
    *old = new;
}

pub fn prefix(decor: &Decor) -> &str {
    decor.prefix().and_then(RawString::as_str).unwrap_or_default()
}

pub fn suffix(decor: &Decor) -> &str {
    decor.suffix().and_then(RawString::as_str).unwrap_or_default()
}

/// The comments in a prefix or a suffix, each as a whole line.
pub fn comments(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| line.starts_with('#'));
    lines.flat_map(|line| [line, "\n"]).collect()
}
