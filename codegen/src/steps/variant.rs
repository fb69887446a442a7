//! The words of a variant's name, and the choices that they make.

use std::collections::BTreeSet;

use crate::error::{Error, Result, quoted};
use crate::formula::Formula;
use crate::source::Text;
use crate::spec::math::Block;

pub struct Variant<'a> {
    name: &'a Text,
    /// Each word, and whether something has taken it.
    words: Vec<(&'a str, bool)>,
    /// Every choice that was on offer, for hints.
    offered: BTreeSet<&'a str>,
}

impl<'a> Variant<'a> {
    pub fn new(name: &'a Text) -> Self {
        let words = name
            .value
            .split('_')
            .filter(|word| !word.is_empty())
            .map(|word| (word, false))
            .collect();
        Self { name, words, offered: BTreeSet::new() }
    }

    /// Takes the longest of the `choices` that is a run of this variant's words.
    pub fn choose(&mut self, choices: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        let mut best: Option<(&str, std::ops::Range<usize>)> = None;
        for choice in choices {
            self.offered.insert(choice);
            let length = choice.split('_').count();
            let is_choice =
                |run: &[(&str, bool)]| run.iter().map(|&(word, _)| word).eq(choice.split('_'));
            if let Some(start) = self.words.windows(length).position(is_choice)
                && best.as_ref().is_none_or(|(_, run)| run.len() < length)
            {
                best = Some((choice, start..start + length));
            }
        }
        let (choice, run) = best?;
        self.words[run].iter_mut().for_each(|(_, taken)| *taken = true);
        Some(choice)
    }

    pub fn formula_of(&mut self, block: &'a Block) -> Result<&'a Formula> {
        let choices = block.alternatives.keys().map(String::as_str);
        let chosen = self.choose(choices.clone()).map(|choice| &block.alternatives[choice]);
        chosen.or(block.formula.as_ref()).ok_or_else(|| {
            let (variant, block_name) = (&self.name.value, &block.name.value);
            let message = match variant.as_str() {
                "" => format!("`{block_name}` needs a variant"),
                _ => {
                    format!("unknown variant `{variant}`: it chooses no formula of `{block_name}`")
                }
            };
            let error = Error::at(&self.name.span, message)
                .also(&block.name.span, "its formulas are here")
                .hint(format!("the names in `variants` must hold one of {}", quoted(choices)));
            if variant.is_empty() {
                error.hint("add a line such as `variants = { f32 = [\"rr2_p6\"] }`")
            } else {
                error
            }
        })
    }

    /// Refuses a name that claims a method which the kernel does not use.
    pub fn check_all_taken(&self) -> Result<()> {
        let Some((word, _)) = self.words.iter().find(|(_, taken)| !taken) else { return Ok(()) };
        let message =
            format!("unknown variant `{}`: nothing in the formula takes `{word}`", self.name.value);
        if self.offered.contains(word) {
            return Err(Error::at(&self.name.span, message)
                .hint("it repeats or rivals another word: one variant serves the whole formula"));
        }
        Err(Error::at(&self.name.span, message)
            .suggest(word, self.offered.iter().filter(|choice| *choice != word)))
    }
}
