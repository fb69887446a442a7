//! What `fit` writes into a spec, whose other keys and comments stay as they are.

use actkern_codegen::__private::{Budget, digest, digest_within};
use anyhow::{Context, Result, ensure};
use toml_edit::{Array, Decor, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use super::interval::Interval;
use super::trial::Formula;
use crate::{hex, layout};

/// The variant for the 16-bit types.
pub const SHORT: &str = "short";
/// It follows a key that a user may also write, so that the next fit knows it for its own.
const MARK: &str = " # From `actkern fit`.";

#[derive(Default)]
pub struct Draft {
    pub formula: Option<Formula>,
    pub short: Option<Formula>,
    pub bounds: Vec<(String, f64)>,
    pub worst: Vec<String>,
    pub domain: Option<Interval>,
    pub valid: Option<String>,
    pub ceiling: Option<f64>,
}

/// An op's spec.
#[derive(Clone)]
pub struct Spec {
    document: DocumentMut,
    /// The start of the names of the tables that `fit` writes.
    prefix: String,
    /// The text above and after each key that an earlier fit wrote, where a user may have put comments.
    remarks: Vec<(String, Decor)>,
}

impl Spec {
    pub fn parse(op: &str, text: &str) -> Result<Self> {
        let prefix = format!("{}_", op.to_uppercase());
        Ok(Self { document: text.parse()?, prefix, remarks: Vec::new() })
    }

    pub fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// Whether its formula, tables and marked keys are still those that `fit` wrote.
    pub fn is_as_fitted(&self) -> bool {
        let stamp = self.get(&["fitted"]).and_then(Item::as_str);
        stamp
            .and_then(|stamp| stamp.split_once('-'))
            .is_some_and(|(_, written)| written == self.digest())
    }

    fn digest(&self) -> String {
        let entries = |key| {
            self.get(&[key]).and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter)
        };
        let formulas = self
            .get(&["formula"])
            .into_iter()
            .chain(entries("formulas").map(|(_, formula)| formula));
        let tables = entries("tables").filter(|(name, _)| name.starts_with(&self.prefix));
        let values = tables.filter_map(|(_, table)| table.get("values")?.as_array()).flatten();
        let texts = formulas.filter_map(Item::as_str).chain(values.filter_map(Value::as_str));
        let keys = self.document.iter().chain(entries("rules")).map(|(_, item)| item);
        let marked = keys.filter(|item| is_marked(item)).map(Item::to_string);
        digest(&Vec::from_iter(texts.map(str::to_owned).chain(marked)).join("\n"))
    }

    /// Without all that an earlier fit wrote.
    pub fn unfitted(mut self) -> Self {
        if self.get(&["fitted"]).is_none() {
            return self;
        }
        let is_short = |(_, list): (&str, &Item)| {
            list.as_array().is_some_and(|list| list.iter().all(|name| name.as_str() == Some(SHORT)))
        };
        let variants = self.get(&["variants"]).and_then(Item::as_table_like);
        let has_own_variants = variants.is_some_and(|variants| variants.iter().all(is_short));
        let is_own = |(key, item): &(&str, &Item)| {
            ["fitted", "formula", "formulas", "max_ulp"].contains(key)
                || *key == "variants" && has_own_variants
                || is_marked(item)
        };
        for key in
            Vec::from_iter(self.document.iter().filter(is_own).map(|(key, _)| key.to_owned()))
        {
            let Some((key, item)) = self.document.remove_entry(&key) else { continue };
            let after = item.as_value().filter(|_| !is_marked(&item));
            let after = after.map_or("", |value| layout::suffix(value.decor()));
            self.remarks
                .push((key.get().to_owned(), Decor::new(layout::prefix(key.leaf_decor()), after)));
        }
        for key in ["rules", "tables"] {
            let Some(table) = self.document.get_mut(key).and_then(Item::as_table_like_mut) else {
                continue;
            };
            let is_own =
                |(name, item): &(&str, &Item)| name.starts_with(&self.prefix) || is_marked(item);
            for name in Vec::from_iter(table.iter().filter(is_own).map(|(name, _)| name.to_owned()))
            {
                table.remove(&name);
            }
            if table.is_empty() {
                self.document.remove(key);
            }
        }
        self
    }

    /// Its text with the draft. `problem` is the digest of what that was fitted to.
    pub fn with(
        &self,
        draft: &Draft,
        budget: Budget,
        dtypes: &[&str],
        problem: &str,
    ) -> Result<String> {
        ensure!(self.get(&["variants"]).is_none(), "its `variants` would be lost; remove them");
        let mut spec = self.clone();
        let root = spec.document.as_table_mut();
        let marked = |own: Value| Item::Value(own.decorated(" ", MARK));
        if !root.contains_key("budget") {
            let keys = [("ulp", budget.ulp), ("input_ulp", budget.input_ulp)]
                .map(|(key, number)| (key, Value::from(number)));
            let absolute = format!("{:e}", budget.absolute).parse::<Value>()?;
            root["budget"] =
                value(InlineTable::from_iter(keys.into_iter().chain([("absolute", absolute)])));
        }
        match (&draft.valid, root.get("valid").and_then(Item::as_str)) {
            (Some(valid), Some(old)) if !old.contains(valid) => {
                let narrowed = format!("({old}) & {valid}").into();
                layout::replace(root["valid"].as_value_mut().context("`valid` is text")?, narrowed);
            }
            (Some(valid), None) => root["valid"] = marked(valid.into()),
            _ => {}
        }
        if let Some(ceiling) = draft.ceiling.filter(|_| !root.contains_key("ceiling")) {
            root["ceiling"] = marked(ceiling.into());
        }
        root["max_ulp"] = value(InlineTable::from_iter(
            draft.bounds.iter().map(|(key, bound)| (key.as_str(), *bound)),
        ));
        root["fitted"] = value("");
        root["formula"] = value(&draft.formula.as_ref().context("a draft has a formula")?.text);
        if let Some(short) = &draft.short {
            let mut formulas = Table::from_iter([(SHORT, value(&short.text))]);
            formulas.set_dotted(true);
            root["formulas"] = formulas.into();
            let keys = dtypes
                .iter()
                .filter(|&&dtype| dtype != "f32")
                .flat_map(|dtype| [(*dtype).to_owned(), format!("{dtype}_gated")]);
            let keys =
                keys.filter(|key| !key.ends_with("_gated") || self.get(&["forms"]).is_some());
            root["variants"] =
                value(InlineTable::from_iter(keys.map(|key| (key, Array::from_iter([SHORT])))));
        }

        let limits = |Interval(low, high)| {
            Array::from_iter([low, high].map(|end| format!("{:?}", end as f32)))
        };
        let mut worst =
            self.get(&["rules", "worst"]).and_then(Item::as_array).cloned().unwrap_or_default();
        let is_new = |input: &&String| worst.iter().all(|known| known.as_str() != Some(input));
        let added = Vec::from_iter(draft.worst.iter().filter(is_new));
        worst.extend(added.iter().copied());
        let rules = [
            draft.domain.map(|domain| ("domain", marked(limits(domain).into()))),
            (!added.is_empty()).then(|| ("worst", value(worst))),
        ];
        for (key, item) in rules.into_iter().flatten() {
            // An inline table has no room for a mark.
            if let Some(inline) = root.get("rules").and_then(Item::as_inline_table).cloned() {
                let above = root.key("rules").map_or("", |key| layout::prefix(key.leaf_decor()));
                let decor = Decor::new(format!("\n{above}"), layout::suffix(inline.decor()));
                let mut table = inline.into_table();
                *table.decor_mut() = decor;
                root.remove("rules");
                root.insert("rules", table.into());
            }
            let own = root.entry("rules").or_insert(toml_edit::table());
            own.as_table_mut().context("`rules` is not a table")?[key] = item;
        }
        for table in draft.formula.iter().chain(&draft.short).flat_map(|formula| &formula.tables) {
            let is_free = self.get(&["tables", &table.name]).is_none();
            ensure!(is_free, "its table `{}` would be lost; rename or remove it", table.name);
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            let values = numbers(table.values.iter().copied());
            root.entry("tables").or_insert(implicit.into())[&table.name] =
                Table::from_iter([("doc", value(&table.doc)), ("values", value(values))]).into();
        }
        let domain = spec.get(&["rules", "domain"]).and_then(Item::as_array);
        let ends = domain.into_iter().flatten().filter_map(|end| {
            let number = end.as_float().or(end.as_integer().map(|end| end as f64));
            end.as_str().map(str::to_owned).or(number.map(|end| end.to_string()))
        });
        let problem = digest_within(problem, &Vec::from_iter(ends));
        spec.document["fitted"] = value(format!("{problem}-{}", spec.digest()));
        spec.restore_remarks();
        Ok(spec.text())
    }

    fn restore_remarks(&mut self) {
        // Those of a key that is gone now stand above the stamp.
        let mut orphans = String::new();
        for (name, decor) in &self.remarks {
            let (above, after) = (layout::prefix(decor), layout::suffix(decor));
            match self.document.get_key_value_mut(name) {
                Some((mut key, Item::Value(value))) => {
                    key.leaf_decor_mut().set_prefix(above);
                    if !after.is_empty() {
                        value.decor_mut().set_suffix(after);
                    }
                }
                _ => orphans += &layout::comments(&format!("{above}\n{after}")),
            }
        }
        if let Some(mut key) = self.document.key_mut("fitted") {
            let above = format!("{}{orphans}", layout::prefix(key.leaf_decor()));
            key.leaf_decor_mut().set_prefix(above);
        }
    }

    pub fn text(&self) -> String {
        self.document.to_string()
    }
}

fn is_marked(item: &Item) -> bool {
    item.as_value().and_then(|value| value.decor().suffix()?.as_str()) == Some(MARK)
}

/// As exact text, four to a line if they are many.
pub fn numbers(values: impl Iterator<Item = f32>) -> Array {
    let mut array = Array::from_iter(
        values.map(|value| if value == 0.0 { "0x0p+0".to_owned() } else { hex::format(value) }),
    );
    if array.len() > 5 {
        array.iter_mut().step_by(4).for_each(|value| value.decor_mut().set_prefix("\n    "));
        array.set_trailing_comma(true);
        array.set_trailing("\n");
    }
    array
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refit(text: &str) -> Result<String> {
        let draft = Draft {
            formula: Some(Formula { text: "x".to_owned(), tables: Vec::new() }),
            bounds: vec![("f32".to_owned(), 0.5)],
            worst: vec!["0x1p+0".to_owned()],
            valid: Some("(a <= 9.0)".to_owned()),
            ..Draft::default()
        };
        Spec::parse("demo", text)?.unfitted().with(&draft, Budget::default(), &["f32"], "0")
    }

    #[test]
    fn a_refit_keeps_a_users_comments_and_worst_inputs() {
        let edited = refit("valid = 'a > 0' # Mine.\n")
            .unwrap()
            .replace("max_ulp", "# Above.\nmax_ulp")
            .replace("0.5 }", "0.5 } # After.")
            .replace("\"0x1p+0\"]", "\"0x1p+0\", 3.0] # Hard.");
        assert!(edited.contains("(a <= 9.0)\" # Mine."), "{edited}");
        assert_eq!(refit(&edited).unwrap(), edited);
    }

    #[test]
    fn a_refit_drops_no_variants_of_a_users() {
        let spec = |variants| format!("fitted = '0-0'\n# Why.\nvariants = {{ {variants} }}\n");
        assert!(refit(&spec("f16 = ['short']")).unwrap().contains("# Why.\nfitted"));
        assert!(refit(&spec("f32_fast = ['rr2_p5']")).is_err());
    }
}
