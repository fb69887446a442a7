//! Editing `tuned.toml`, keeping its comments, its layout and every entry that is not replaced.

use actkern::Isa;
use anyhow::{Context, Result, ensure};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Key, Table, TableLike, Value};

use crate::layout::{self, Entry};

const EMPTY: &str = "\
# The kernels that dispatch picks, written by `actkern tune`. Each figure is per element:
# nanoseconds where it is measured, and cycles where it is estimated.
format = 1
";
pub const MEASURED: &str = "measured";

/// The place of one pick.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub family: &'a str,
    pub isa: Isa,
    pub arch: &'a str,
}

/// A pick, and what it rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick<'a> {
    pub name: &'a str,
    pub cost: f64,
    pub cpu: &'a str,
    pub method: &'a str,
}

impl Slot<'_> {
    fn is_in(&self, section: &Item) -> bool {
        field(section, "isa") == Some(self.isa.name())
            && field(section, "arch").is_none_or(|arch| arch == self.arch)
    }

    fn takes(&self, name: &str) -> bool {
        name.starts_with(&format!("{}_{}_", self.family, self.isa))
    }
}

#[derive(Clone)]
pub struct Tuned(DocumentMut);

impl Tuned {
    /// An empty text stands for a new file.
    pub fn parse(text: &str) -> Result<Self> {
        let tuned = Self(if text.trim().is_empty() { EMPTY } else { text }.parse()?);
        let format = tuned.0.get("format").and_then(Item::as_integer);
        ensure!(format == Some(1), "it does not have `format = 1`");
        ensure!(
            tuned.0.get("tuned").is_none_or(|list| list.is_array() || list.is_array_of_tables()),
            "`tuned` is not a list of `[[tuned]]` tables"
        );
        let has_picks = |section: &Item| {
            picks_of(section)
                .is_some_and(|picks| picks.iter().all(|(_, cost)| number(cost).is_some()))
        };
        ensure!(
            tuned.sections().all(has_picks),
            "each `[[tuned]]` needs `picks`, a table of numbers"
        );
        Ok(tuned)
    }

    fn sections(&self) -> impl Iterator<Item = &Item> {
        (0..).map_while(|index: usize| self.0.get("tuned")?.get(index))
    }

    /// The name of every pick.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.sections().filter_map(picks_of).flat_map(TableLike::iter).map(|(name, _)| name)
    }

    /// The slot's picks: at most one for intrinsics and one for assembly, in a valid file.
    pub fn picks(&self, slot: Slot) -> Vec<Pick<'_>> {
        let mut picks = Vec::new();
        for section in self.sections().filter(|section| slot.is_in(section)) {
            let [cpu, method] =
                ["cpu", "method"].map(|key| field(section, key).unwrap_or_default());
            let entries = picks_of(section).into_iter().flat_map(TableLike::iter);
            picks.extend(
                entries.filter(|(name, _)| slot.takes(name)).filter_map(|(name, cost)| {
                    Some(Pick { name, cost: number(cost)?, cpu, method })
                }),
            );
        }
        picks
    }

    /// Makes `pick` the slot's only one. It takes over the comments of those that it replaces.
    pub fn set(&mut self, slot: Slot, pick: Pick) -> Result<()> {
        let home = self.home(slot, pick);
        let rivals =
            self.sections().enumerate().filter(|&(i, section)| i != home && slot.is_in(section));
        let (mut replaced, mut emptied) = (Vec::new(), Vec::new());
        for index in Vec::from_iter(rivals.map(|(index, _)| index)) {
            self.edit(index, |entries| {
                let count = entries.len();
                replaced.extend(entries.extract_if(.., |(key, _)| slot.takes(key.get())));
                emptied.extend((count > 0 && entries.is_empty()).then_some(index));
            })?;
        }
        let is_inline = self.0["tuned"][home]["picks"].is_inline_table();
        self.edit(home, |entries| put(entries, slot, pick, replaced, is_inline))?;
        emptied.into_iter().rev().for_each(|index| self.remove_unless_commented(index));
        Ok(())
    }

    /// Drops each pick that `is_obsolete(name, isa, arch)`, unless a comment would go with it.
    /// Gives their names, and whether each went.
    pub fn drop_picks(
        &mut self,
        is_obsolete: impl Fn(&str, &str, Option<&str>) -> bool,
    ) -> Result<Vec<(String, bool)>> {
        let mut found = Vec::new();
        for index in (0..self.sections().count()).rev() {
            let section = &self.0["tuned"][index];
            let (isa, arch) = (field(section, "isa").unwrap_or_default(), field(section, "arch"));
            let names =
                picks_of(section).into_iter().flat_map(TableLike::iter).map(|(name, _)| name);
            let obsolete = names.filter(|name| is_obsolete(name, isa, arch)).map(str::to_owned);
            let mut is_emptied = false;
            for name in Vec::from_iter(obsolete) {
                let (mut without, mut is_last) = (self.clone(), false);
                without.edit(index, |entries| {
                    entries.retain(|(key, _)| key.get() != name);
                    is_last = entries.is_empty();
                })?;
                let is_dropped = without.comment_marks() == self.comment_marks();
                if is_dropped {
                    (*self, is_emptied) = (without, is_last);
                }
                found.push((name, is_dropped));
            }
            if is_emptied {
                self.remove_unless_commented(index);
            }
        }
        Ok(found)
    }

    fn comment_marks(&self) -> usize {
        self.text().matches('#').count()
    }

    fn edit(&mut self, section: usize, change: impl FnOnce(&mut Vec<Entry>)) -> Result<()> {
        let picks = self.0["tuned"][section]["picks"].as_table_like_mut();
        layout::edit_entries(picks.context("`picks` is not a table")?, change);
        Ok(())
    }

    /// The position of the section for this ISA and evidence, which is added if there is none.
    fn home(&mut self, slot: Slot, pick: Pick) -> usize {
        // 32-bit and 64-bit ARM share these ISAs' names but not their kernels.
        let needs_arch = slot.isa.name().starts_with("neon");
        let found = self.sections().position(|section| {
            slot.is_in(section)
                && (!needs_arch || field(section, "arch").is_some())
                && field(section, "cpu") == Some(pick.cpu)
                && field(section, "method") == Some(pick.method)
        });
        if let Some(index) = found {
            return index;
        }
        let fields = [
            ("isa", slot.isa.name()),
            ("arch", slot.arch),
            ("cpu", pick.cpu),
            ("method", pick.method),
        ];
        let fields = fields.into_iter().filter(|&(key, _)| key != "arch" || needs_arch);
        match self.0.entry("tuned").or_insert(ArrayOfTables::new().into()) {
            Item::Value(Value::Array(sections)) => {
                let mut section = InlineTable::from_iter(fields);
                section.insert("picks", InlineTable::new().into());
                sections.push(section);
            }
            Item::ArrayOfTables(sections) => {
                let mut section = Table::from_iter(fields);
                section.insert("picks", toml_edit::table());
                sections.push(section);
            }
            _ => unreachable!("`parse` refuses any other `tuned`"),
        }
        self.sections().count() - 1
    }

    fn remove_unless_commented(&mut self, index: usize) {
        // A dotted `picks` that is empty would not be printed, and the generator requires the key.
        let picks = &mut self.0["tuned"][index]["picks"];
        if picks.as_table_like().is_some_and(TableLike::is_dotted) {
            *picks = InlineTable::new().into();
        }
        let mut without = self.clone();
        match &mut without.0["tuned"] {
            Item::Value(Value::Array(sections)) => _ = sections.remove(index),
            Item::ArrayOfTables(sections) => _ = sections.remove(index),
            _ => {}
        }
        if without.comment_marks() == self.comment_marks() {
            *self = without;
        }
    }

    pub fn text(&self) -> String {
        self.0.to_string()
    }
}

/// Puts the pick where its rival stands among `entries`, or else in alphabetical order.
fn put(
    entries: &mut Vec<Entry>,
    slot: Slot,
    pick: Pick,
    mut replaced: Vec<Entry>,
    is_inline: bool,
) {
    let mut key = layout::key_among(entries, pick.name);
    let mut cost = Value::from((pick.cost * 1e3).round() / 1e3);
    let rival = entries.iter().position(|(key, _)| slot.takes(key.get()));
    if let Some(index) = rival {
        let (old_key, old_cost) = entries.remove(index);
        key = Key::new(pick.name).with_leaf_decor(old_key.leaf_decor().clone());
        *cost.decor_mut() = old_cost.decor().clone();
        replaced.extend(entries.extract_if(.., |(key, _)| slot.takes(key.get())));
    }
    let mut above = String::new();
    for (old_key, old_cost) in &replaced {
        above += &layout::comments(layout::prefix(old_key.leaf_decor()));
        let after = layout::comments(layout::suffix(old_cost.decor()));
        // In an inline table, a comment after a value would swallow the rest of the line.
        if after.lines().count() == 1 && !is_inline && layout::suffix(cost.decor()).is_empty() {
            cost.decor_mut().set_suffix(format!(" {}", after.trim_end()));
        } else {
            above += &after;
        }
    }
    if !above.is_empty() {
        above += layout::prefix(key.leaf_decor());
        key.leaf_decor_mut().set_prefix(above);
    }
    let sorted = || entries.iter().take_while(|(key, _)| key.get() < pick.name).count();
    entries.insert(rival.unwrap_or_else(sorted), (key, cost));
}

fn field<'a>(section: &'a Item, key: &str) -> Option<&'a str> {
    section.get(key)?.as_str()
}

fn picks_of(section: &Item) -> Option<&dyn TableLike> {
    section.get("picks")?.as_table_like()
}

fn number(item: &Item) -> Option<f64> {
    item.as_float().or(item.as_integer().map(|whole| whole as f64))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(cpu: &str) -> String {
        format!("\n[[tuned]]\nisa = \"scalar\"\ncpu = \"{cpu}\"\nmethod = \"measured\"\n")
    }

    fn section(cpu: &str, picks: &str) -> String {
        format!("{}\n[tuned.picks]\n{picks}", header(cpu))
    }

    /// The file after the CPU `new` has picked `f32_gelu_scalar_x4`.
    #[track_caller]
    fn tune(sections: &str) -> String {
        let slot = Slot { family: "f32_gelu", isa: Isa::Scalar, arch: "aarch64" };
        let pick = Pick { name: "f32_gelu_scalar_x4", cost: 0.26, cpu: "new", method: MEASURED };
        let mut tuned = Tuned::parse(&format!("{EMPTY}{sections}")).unwrap();
        tuned.set(slot, Pick { cost: 0.26012, ..pick }).unwrap();
        let text = tuned.text();
        assert_eq!(Tuned::parse(&text).expect(&text).picks(slot), [pick]);
        text.strip_prefix(EMPTY).unwrap().to_owned()
    }

    #[test]
    fn a_pick_replaces_its_rival_and_nothing_else() {
        let others = "f32_gelu_fast_scalar_x1 = 1.0\nf32_gelu_tanh_scalar_x1 = 2.0\n";
        let arm = section("old", "f32_gelu_scalar_x2 = 9.0\n").replace("cpu", "arch = 'arm'\ncpu");
        let before = section("old", &format!("f32_gelu_scalar_x1 = 3.0\n{others}")) + &arm;
        let after = section("old", others) + &arm + &section("new", "f32_gelu_scalar_x4 = 0.26\n");
        assert_eq!(tune(&before), after);
        assert_eq!(tune(&after), after);
    }

    #[test]
    fn a_pick_takes_its_rivals_place_and_comments_in_every_style() {
        for picks in [
            "[tuned.picks]\nz = 1\n\n# Above.\n  PICK # After.\n# Next.\na = 2\n",
            "picks  = { z = 1, PICK } # After.\n",
            "picks = {\n  # Above.\n  PICK, # After.\n  a = 2,\n}\n",
            "# Above.\npicks.PICK # After.\npicks.a = 2\n",
        ] {
            let [before, after] = ["f32_gelu_scalar_x1 = 3", "f32_gelu_scalar_x4 = 0.26"]
                .map(|pick| header("new") + &picks.replace("PICK", pick));
            assert_eq!(tune(&before), after);
        }
    }

    #[test]
    fn comments_move_with_a_pick_and_its_empty_section_goes() {
        let old = section("old", "# Above.\nf32_gelu_scalar_x1 = 3.0 # After.\n");
        assert_eq!(tune(&old), section("new", "# Above.\nf32_gelu_scalar_x4 = 0.26 # After.\n"));
        let into_inline = tune(&(old + &header("new") + "picks = { z = 1 }\n"));
        assert!(into_inline.contains("# Above.\n# After.\n"), "{into_inline}");
    }

    #[test]
    fn an_empty_section_with_a_comment_stays() {
        for picks in ["picks = { f32_gelu_scalar_x1 = 3 }", "picks.f32_gelu_scalar_x1 = 3"] {
            let after = tune(&format!("# The old laptop.{}{picks}\n", header("old")));
            assert!(
                after.starts_with(&format!("# The old laptop.{}picks", header("old"))),
                "{after}"
            );
        }
    }

    #[test]
    fn the_sections_may_be_an_inline_list() {
        let old = "{ isa = 'scalar', cpu = 'old', method = 'measured', picks = { a = 1 } }";
        assert!(tune(&format!("tuned = [{old}]\n")).contains(old));
    }

    #[test]
    fn another_format_is_refused() {
        for text in ["format = 2", "format = 1\ntuned = 1", "format = 1\n[[tuned]]\npicks.a.b = 1"]
        {
            assert!(Tuned::parse(text).is_err(), "{text}");
        }
    }
}
