//! Editing `tuned.toml`, keeping every entry that is not replaced.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use super::choice::Candidate;
use crate::output;

const EMPTY: &str = "\
# The kernels that dispatch picks, written by `actkern tune`. Each figure is per element:
# nanoseconds where it is measured, and cycles where it is estimated.
format = 1
";

/// What a pick rests on.
pub struct Evidence<'a> {
    pub arch: Option<&'a str>,
    pub cpu: &'a str,
    pub method: &'a str,
}

pub struct Tuned(DocumentMut);

impl Tuned {
    /// The file, or an empty one if there is none.
    pub fn read(path: &Path) -> Result<Self> {
        let text = if path.exists() { output::read_file(path)? } else { EMPTY.to_owned() };
        Self::parse(&text).with_context(|| format!("cannot update {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let document: DocumentMut = text.parse()?;
        ensure!(
            document.get("format").and_then(Item::as_integer) == Some(1),
            "it does not have `format = 1`"
        );
        Ok(Self(document))
    }

    /// Makes `pick` the only entry for its family, ISA and architecture.
    pub fn set(&mut self, evidence: &Evidence, pick: &Candidate) -> Result<()> {
        let isa = pick.isa.name();
        let (family, _) =
            pick.name.rsplit_once(&format!("_{isa}_")).context("a kernel's name has its ISA")?;
        let rivals = format!("{family}_{isa}_");
        let sections = self.0.entry("tuned").or_insert(ArrayOfTables::new().into());
        let sections = sections
            .as_array_of_tables_mut()
            .context("`tuned` is not a list of `[[tuned]]` tables")?;

        let fields = [
            ("isa", Some(isa)),
            ("arch", evidence.arch),
            ("cpu", Some(evidence.cpu)),
            ("method", Some(evidence.method)),
        ];
        let has = |section: &Table, fields: &[(&str, Option<&str>)]| {
            fields.iter().all(|&(key, text)| section.get(key).and_then(Item::as_str) == text)
        };
        if !sections.iter().any(|section| has(section, &fields)) {
            let mut section: Table =
                fields.iter().filter_map(|&(key, text)| Some((key, text?))).collect();
            section.insert("picks", toml_edit::table());
            sections.push(section);
        }
        let mut is_set = false;
        let overlaps = |section: &Table| {
            let arch = section.get("arch").and_then(Item::as_str);
            has(section, &fields[..1]) && arch.zip(evidence.arch).is_none_or(|(a, b)| a == b)
        };
        for section in sections.iter_mut().filter(|section| overlaps(section)) {
            let is_home = !is_set && has(section, &fields);
            let picks = section.get_mut("picks").and_then(Item::as_table_mut);
            let picks = picks.context("a `[[tuned]]` table has no `[tuned.picks]`")?;
            picks.retain(|name, _| !name.starts_with(&rivals));
            if is_home {
                picks.insert(&pick.name, value((pick.cost * 1e3).round() / 1e3));
                picks.sort_values();
                is_set = true;
            }
        }
        sections.retain(|section| {
            !section.get("picks").and_then(Item::as_table).is_some_and(Table::is_empty)
        });
        Ok(())
    }

    pub fn text(&self) -> String {
        self.0.to_string()
    }
}

#[cfg(test)]
mod tests {
    use actkern::Isa;

    use super::*;

    const ARCH: &str = "arch = \"aarch64\"\n";

    fn section(arch: &str, cpu: &str, picks: &str) -> String {
        format!(
            "\n[[tuned]]\nisa = \"scalar\"\n{arch}cpu = \"{cpu}\"\nmethod = \"measured\"\n\n[tuned.picks]\n{picks}"
        )
    }

    fn tune(text: &str, name: &str) -> String {
        let mut tuned = Tuned::parse(text).unwrap();
        let pick = Candidate {
            name: name.to_owned(),
            isa: Isa::Scalar,
            unroll: 4,
            is_assembly: false,
            cost: 0.26012,
        };
        tuned
            .set(&Evidence { arch: Some("aarch64"), cpu: "new", method: "measured" }, &pick)
            .unwrap();
        tuned.text()
    }

    #[test]
    fn a_pick_replaces_its_rival_and_nothing_else() {
        let others = "f32_gelu_fast_scalar_x1 = 1.0\nf32_gelu_tanh_scalar_x1 = 2.0\n";
        let arm = section("arch = \"arm\"\n", "old", "f32_gelu_scalar_x2 = 9.0\n");
        let before =
            [EMPTY, &section("", "old", &format!("f32_gelu_scalar_x1 = 3.0\n{others}")), &arm]
                .concat();
        let after = [
            EMPTY,
            &section("", "old", others),
            &arm,
            &section(ARCH, "new", "f32_gelu_scalar_x4 = 0.26\n"),
        ]
        .concat();
        assert_eq!(tune(&before, "f32_gelu_scalar_x4"), after);
        assert_eq!(tune(&after, "f32_gelu_scalar_x4"), after);
    }

    #[test]
    fn a_section_that_loses_its_last_pick_goes() {
        let before = [EMPTY, &section("", "old", "f32_elu_scalar_x1 = 3.0\n")].concat();
        assert_eq!(
            tune(&before, "f32_elu_scalar_x4"),
            [EMPTY, &section(ARCH, "new", "f32_elu_scalar_x4 = 0.26\n")].concat()
        );
    }

    #[test]
    fn another_format_is_refused() {
        assert!(Tuned::parse("format = 2").is_err());
    }
}
