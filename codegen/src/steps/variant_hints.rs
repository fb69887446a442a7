//! Errors for a variant that does not fit its formula. Each name that they suggest has been tried.

use super::claims::{Claims, Setting, words_of};
use crate::error::{Error, quoted};
use crate::limits;
use crate::source::Text;
use crate::spec::math::Block;

const MOST_TRIED: usize = 12;
/// With FMA and without.
const BOTH: &[bool] = &[true, false];

/// A variant, as the spec of `op` gives it.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    pub setting: Setting<'a>,
    pub op: &'a Block,
    pub name: &'a Text,
}

impl<'a> Listed<'a> {
    pub fn unknown_word(&self, word: &str) -> Error {
        let name = &self.name.value;
        let message = format!("unknown variant `{name}`: nothing in the formula takes `{word}`");
        let mut error = Error::at(&self.name.span, message);
        if self.claims(words_of(name), self.setting.has_fma).offered.contains(word) {
            error = error.hint("it repeats or rivals another word");
        }
        self.with_repairs(error)
    }

    pub fn undecided(&self, block: &Block) -> Error {
        let (name, block_name) = (&self.name.value, &block.name.value);
        let message = match name.as_str() {
            "" => format!("`{block_name}` needs a variant"),
            _ => format!("unknown variant `{name}`: it chooses no formula of `{block_name}`"),
        };
        let error = Error::at(&self.name.span, message);
        self.with_repairs(error.also(&block.name.span, "its formulas are here"))
    }

    fn with_repairs(&self, error: Error) -> Error {
        let repairs = self.repairs();
        let distance = |repair: &String| strsim::damerau_levenshtein(repair, &self.name.value);
        let is_written = !self.name.span.range.is_empty();
        let has_no_variants = self.op.variants.as_ref().is_none_or(|own| own.listed.is_empty());
        let needs_none = self.completed(Vec::new(), BOTH).is_some_and(|name| name.is_empty());
        let error = match &repairs[..] {
            [] if needs_none => error,
            [] => match [true, false].map(|has_fma| self.completed(Vec::new(), &[has_fma])) {
                [Some(with_fma), Some(without)] => error.hint(format!(
                    "`if_fused` needs two: `variants = {{ f32 = [\"{with_fma}\"], f32_unfused = [\"{without}\"] }}`"
                )),
                _ => error.hint("give the blocks' `formulas` keys that do not rival each other"),
            },
            [.., last] if !is_written => error
                .hint(if has_no_variants {
                    format!("add the line `variants = {{ f32 = [\"{last}\"] }}`")
                } else {
                    format!("add `f32 = [\"{last}\"]` to `variants`")
                })
                .hint(format!("the formula takes {}", quoted(&repairs))),
            [best, others @ ..]
                if distance(best) <= 2
                    && others.iter().all(|other| distance(other) > distance(best)) =>
            {
                error.hint(format!("did you mean `{best}`?"))
            }
            _ => error.hint(format!("the formula takes {}", quoted(&repairs))),
        };
        if needs_none { error.hint("with no `variants`, each call takes its own") } else { error }
    }

    /// Names that fit the formula and keep the words that do, the nearest first.
    fn repairs(&self) -> Vec<String> {
        let claims = self.claims(words_of(&self.name.value), self.setting.has_fma);
        let (mut known, unknown) = (claims.words.clone(), claims.unknown_words());
        for &at in unknown.iter().rev() {
            known.remove(at);
        }
        let mut choices = match claims.first_undecided() {
            Some(block) => block.alternatives.keys().map(String::as_str).collect(),
            None => Vec::from_iter(claims.offered.iter().copied()),
        };
        let gap = unknown.first().copied().unwrap_or(known.len());
        if let Some(word) = claims.words.get(gap) {
            choices.sort_by_cached_key(|choice| strsim::damerau_levenshtein(choice, word));
        }
        let with = |choice| [&known[..gap], &words_of(choice)[..], &known[gap..]].concat();
        let tries = choices.into_iter().take(MOST_TRIED).map(with).chain([known.clone()]);
        let mut repairs: Vec<String> =
            tries.filter_map(|words| self.completed(words, BOTH)).collect();
        repairs.retain(|repair| !repair.is_empty());
        repairs.sort_by_cached_key(|repair| {
            (strsim::damerau_levenshtein(repair, &self.name.value), repair.clone())
        });
        repairs.dedup();
        repairs
    }

    /// `words` and one more for each block that needs it, if that fits on each kind of ISA.
    fn completed(&self, mut words: Vec<&'a str>, fma_cases: &[bool]) -> Option<String> {
        while words.join("_").len() <= limits::NAME_BYTES {
            let each: Vec<_> =
                fma_cases.iter().map(|&has_fma| self.claims(words.clone(), has_fma)).collect();
            let Some(block) = each.iter().find_map(Claims::first_undecided) else {
                let fits = |claims: &Claims<'_>| {
                    claims.unknown_words().is_empty() && claims.idle_words().is_empty()
                };
                return each.iter().all(fits).then(|| words.join("_"));
            };
            words.extend(words_of(block.alternatives.keys().next_back()?));
        }
        None
    }

    fn claims(&self, words: Vec<&'a str>, has_fma: bool) -> Claims<'a> {
        Claims::new(Setting { has_fma, ..self.setting }, self.op, words)
    }
}
