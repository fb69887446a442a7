//! Blocks, constants and tables: the names that every formula shares.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::Deserialize;
use toml::Spanned;

use super::names::{check_snake_case, is_identifier};
use super::table::{RawNumber, RawTable, Table};
use super::variants::Variants;
use crate::error::{Error, Result};
use crate::exact::Definition;
use crate::formula::{Formula, Number, parse};
use crate::limits;
use crate::source::{File, Keyed, Origin, Span, Text};
use crate::spec::primitive;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawFile {
    /// The definitions that users' specs may name, besides the element-wise ops. Only actkern's own
    /// specs have this key.
    #[serde(default)]
    public: Vec<Spanned<String>>,
    #[serde(default)]
    constants: Keyed<Spanned<RawNumber>>,
    #[serde(default)]
    tables: Keyed<RawTable>,
    #[serde(default)]
    blocks: Keyed<RawBlock>,
    /// Defines primitives for the ISAs whose tables lack them, over the operands `a`, `b` and `c`, as in
    /// `neg = "a ^ -0.0"`. Only actkern's own specs have this key.
    #[serde(default)]
    fallbacks: Keyed<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawBlock {
    #[serde(rename = "doc")]
    _doc: Option<String>,
    args: Vec<Spanned<String>>,
    formula: Option<Spanned<String>>,
    #[serde(default)]
    formulas: Keyed<Spanned<String>>,
    default: Option<Spanned<String>>,
}

pub struct Block {
    pub name: Text,
    pub args: Vec<Text>,
    /// For a variant that names none of `alternatives`.
    pub formula: Option<Formula>,
    pub alternatives: BTreeMap<String, Formula>,
    /// In a block without `formula`, the most accurate of `alternatives`, which stands in for it.
    pub default: Option<String>,
    /// Set if this is the formula of an op.
    pub variants: Option<Rc<Variants>>,
    /// An op's limits on `x`, beyond which its result is NaN.
    pub domain: Option<Rc<[Formula; 2]>>,
    /// An op's mathematics.
    pub exact: Option<Definition>,
}

impl Block {
    pub fn read(
        name: Text,
        args: &[Text],
        formula: Option<&Spanned<String>>,
        formulas: &Keyed<Spanned<String>>,
        file: &Rc<File>,
    ) -> Result<Self> {
        if formula.is_none() && formulas.is_empty() {
            return Err(Error::at(&name.span, format!("`{}` has no formula", name.value))
                .hint("add `formula = \"...\"`"));
        }
        let mut block = Self::without_formula(name, args)?;
        for (key, text) in formulas {
            check_snake_case(&file.text(key), "a variant")?;
            block.alternatives.insert(key.get_ref().clone(), parse(&file.text(text))?);
        }
        block.formula = formula.map(|text| parse(&file.text(text))).transpose()?;
        Ok(block)
    }

    /// That of an op which is yet to be fitted.
    pub fn without_formula(name: Text, args: &[Text]) -> Result<Self> {
        for (index, arg) in args.iter().enumerate() {
            check_identifier(arg)?;
            if args[..index].iter().any(|earlier| earlier.value == arg.value) {
                return Err(Error::at(&arg.span, format!("duplicate name `{}`", arg.value))
                    .hint("each input and parameter needs a name of its own"));
            }
        }
        Ok(Self {
            name,
            args: args.to_vec(),
            formula: None,
            alternatives: BTreeMap::new(),
            default: None,
            variants: None,
            domain: None,
            exact: None,
        })
    }

    fn with_default(self, default: Option<Text>) -> Result<Self> {
        let Some(Text { value, span }) = default else { return Ok(self) };
        if self.formula.is_some() {
            return Err(Error::at(&span, "`formula` is this block's default already")
                .hint("keep one of them"));
        }
        if !self.alternatives.contains_key(&value) {
            return Err(Error::unknown(&span, "formula", &value, self.alternatives.keys()));
        }
        Ok(Self { default: Some(value), ..self })
    }

    /// The formula for a variant that names none.
    pub fn default_formula(&self) -> Option<&Formula> {
        self.formula.as_ref().or_else(|| self.alternatives.get(self.default.as_ref()?))
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.formula.iter().chain(self.alternatives.values())
    }

    /// A call of it, for hints.
    pub fn signature(&self) -> String {
        let args: Vec<&str> = self.args.iter().map(|arg| arg.value.as_str()).collect();
        format!("{}({})", self.name.value, args.join(", "))
    }
}

#[derive(Clone)]
pub enum Item {
    Constant(Number),
    Table(Rc<Table>),
    Block(Rc<Block>),
}

#[derive(Clone, Default)]
pub struct Library {
    items: BTreeMap<String, (Item, Span)>,
    /// A user's definitions, which hide those of `items` from the user's formulas alone.
    users_items: BTreeMap<String, (Item, Span)>,
    /// Those of `items` that a user's formulas may name.
    public: BTreeSet<String>,
    /// The definitions of primitives, for ISAs that do not have them.
    pub fallbacks: BTreeMap<String, Rc<Formula>>,
}

impl Library {
    /// actkern's own definition.
    pub fn get(&self, name: &str) -> Option<&Item> {
        self.items.get(name).map(|(item, _)| item)
    }

    /// actkern's own definition, if the formula at `place` may use it.
    pub fn ours_from(&self, place: &Span, name: &str) -> Option<&Item> {
        self.get(name).filter(|_| place.file.origin != Origin::User || self.public.contains(name))
    }

    /// What `name` means in the formula at `place`.
    pub fn seen_from(&self, place: &Span, name: &str) -> Option<&Item> {
        let users = self.users_items.get(name).filter(|_| place.file.origin == Origin::User);
        users.map(|(item, _)| item).or_else(|| self.ours_from(place, name))
    }

    /// The names that the formula at `place` may use.
    pub fn names_where(&self, place: &Span, test: fn(&Item) -> bool) -> impl Iterator<Item = &str> {
        let all = self.items.keys().chain(self.users_items.keys()).map(String::as_str);
        all.filter(move |name| self.seen_from(place, name).is_some_and(test))
    }

    pub fn is_public(&self, name: &str) -> bool {
        self.public.contains(name)
    }

    /// Every block and op.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.items.values().chain(self.users_items.values()).filter_map(|(item, _)| match item {
            Item::Block(block) => Some(&**block),
            _ => None,
        })
    }

    /// Lets users' formulas name one of actkern's definitions.
    pub fn publish(&mut self, name: &Text) -> Result<()> {
        if name.span.file.origin == Origin::User {
            return Err(Error::at(&name.span, "only actkern's own specs publish names")
                .hint("remove `public`: your formulas see all that you define"));
        }
        if !self.items.contains_key(&name.value) {
            return Err(Error::unknown(&name.span, "name", &name.value, self.items.keys()));
        }
        self.public.insert(name.value.clone());
        Ok(())
    }

    pub fn define(&mut self, name: &Text, item: Item) -> Result<()> {
        check_identifier(name)?;
        let is_users = name.span.file.origin == Origin::User;
        if !is_users && primitive::callable_names().any(|built_in| built_in == name.value) {
            return Err(Error::at(&name.span, format!("`{}` is built in", name.value))
                .hint("choose another name"));
        }
        let items = if is_users { &mut self.users_items } else { &mut self.items };
        if let Some((_, first)) = items.get(&name.value) {
            return Err(Error::at(&name.span, format!("duplicate definition of `{}`", name.value))
                .also(first, "first defined here")
                .hint("ops, blocks, constants and tables share one namespace: rename one"));
        }
        items.insert(name.value.clone(), (item, name.span.clone()));
        Ok(())
    }

    pub fn add_file(&mut self, file: &Rc<File>) -> Result<()> {
        let raw: RawFile = file.parse()?;
        for (name, value) in &raw.constants {
            self.define(&file.text(name), Item::Constant(RawNumber::read(value, file)?))?;
        }
        for (name, table) in &raw.tables {
            let name = file.text(name);
            self.define(&name, Item::Table(Rc::new(Table::read(&name, table, file)?)))?;
        }
        for (name, raw_block) in &raw.blocks {
            let name = file.text(name);
            let args: Vec<Text> = raw_block.args.iter().map(|arg| file.text(arg)).collect();
            let block = Block::read(
                name.clone(),
                &args,
                raw_block.formula.as_ref(),
                &raw_block.formulas,
                file,
            )?;
            let default = raw_block.default.as_ref().map(|default| file.text(default));
            self.define(&name, Item::Block(Rc::new(block.with_default(default)?)))?;
        }
        for (name, text) in &raw.fallbacks {
            let name = file.text(name);
            primitive::named(&name)?;
            if file.origin == Origin::User {
                return Err(Error::at(&name.span, "only actkern's own specs define fallbacks")
                    .hint("a block of this name replaces the call in your formulas"));
            }
            if self.fallbacks.insert(name.value.clone(), parse(&file.text(text))?.into()).is_some()
            {
                return Err(Error::at(
                    &name.span,
                    format!("duplicate fallback for `{}`", name.value),
                )
                .hint("keep one of them"));
            }
        }
        raw.public.iter().try_for_each(|name| self.publish(&file.text(name)))
    }
}

fn check_identifier(name: &Text) -> Result<()> {
    if is_identifier(&name.value) && name.value != "inf" && name.value.len() <= limits::NAME_BYTES {
        return Ok(());
    }
    Err(Error::at(&name.span, "a formula cannot refer to this name")
        .hint(format!("use at most {} letters, digits and `_`, and not `inf`", limits::NAME_BYTES)))
}
