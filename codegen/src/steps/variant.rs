//! The formula that each block takes under a kernel's variant.
//!
//! A block or op takes the longest key of its `formulas` that is a run of the variant's words, or else
//! its `formula`.
//!
//! | The kernel's variant | A called op takes |
//! |---|---|
//! | is unnamed | its own first variant for the tier and ISA |
//! | has no word for it | its own accurate f32 variant |
//! | has words for it that no other call reads differently, or that make up one of its default variants | those words, and its own for any that are missing |
//! | has a word that may be for another call | its own accurate f32 variant |
//!
//! So in `x * tanh(log(1 + exp(x)))`, `rr2_p5` goes to `tanh` alone. A public block likewise keeps its
//! `default` against a word that may be for another call.
//!
//! Under an unnamed variant, a call takes its 16-bit variant only if it is the formula's whole result
//! and its bound is within the caller's `max_ulp`. In 16-bit lanes, a called op takes its own variant
//! for the same lanes.

use super::claims::{Claims, Setting, TABLE_READS, choose, words_of};
use super::variant_hints::Listed;
use crate::error::{Error, Result};
use crate::formula::Formula;
use crate::source::{Span, Text};
use crate::spec::kinds::{DType, Family, Tier};
use crate::spec::lanes::Lanes;
use crate::spec::math::{Block, Library};
use crate::spec::op::Op;
use crate::spec::selector::Level;
use crate::spec::variants::Variants;

pub struct Variant<'a> {
    name: &'a Text,
    level: Level,
    setting: Setting<'a>,
    /// The type that the op's result is rounded to.
    dtype: DType,
    /// The kernel's op, then each op whose call is being inlined. Empty for a conversion.
    frames: Vec<Frame<'a>>,
}

struct Frame<'a> {
    /// Where the words are written.
    listed: Listed<'a>,
    claims: Claims<'a>,
    /// For the blocks that a caller's words leave undecided.
    own_words: Vec<&'a str>,
    /// The expression that is the kernel's result, if this op has it.
    result: Option<&'a Span>,
}

impl<'a> Variant<'a> {
    pub fn new(library: &'a Library, name: &'a Text, level: Level) -> Self {
        let setting =
            Setting { library, dtype: DType::F32, tier: Tier::Accurate, has_fma: level.has_fma };
        Self { name, level: level.widening(), setting, dtype: DType::F32, frames: Vec::new() }
    }

    /// Says which kernel the variant is for.
    pub fn serve(&mut self, op: &'a Op, family: Family) {
        self.dtype = op.arithmetic_dtype(family);
        self.setting.tier = family.tier;
        self.setting.dtype = if op.variants.lists(self.dtype) { self.dtype } else { DType::F32 };
        self.frames = vec![self.frame(&op.block, self.name, true)];
    }

    fn frame(&self, op: &'a Block, name: &'a Text, gives_result: bool) -> Frame<'a> {
        let results = op.formula.as_ref().filter(|_| gives_result).map(|formula| &formula.results);
        Frame {
            listed: Listed { setting: self.setting, op, name },
            claims: Claims::new(self.setting, op, words_of(&name.value)),
            own_words: Vec::new(),
            result: results.map(|results| &results[0].span),
        }
    }

    /// Starts on the formula of an op that is called at `call`.
    pub fn enter(&mut self, op: &'a Block, variants: &'a Variants, call: &Span) {
        let (tier, accurate) = (self.setting.tier, variants.accurate_f32(self.setting.has_fma));
        if self.lanes() != Lanes::F32
            && let Some(own) = variants.in_lanes(self.dtype, self.lanes())
        {
            return self.frames.push(self.frame(op, own, false));
        }
        let caller = self.frames.last();
        let frame = match (caller, caller.and_then(|caller| caller.claims.granted_to(op))) {
            (Some(caller), _) if caller.claims.words.is_empty() => {
                let gives_result = caller.result.is_some_and(|result| result.is_at(call));
                // A 16-bit method clamps to its type's range and leaves no digits for further
                // arithmetic: with one, `1 + tanh(x)` would never reach 0.
                let dtype =
                    if gives_result && self.allows(variants) { self.dtype } else { DType::F32 };
                let tier = if variants.has_fast_tier_on(dtype, self.level) {
                    tier
                } else {
                    Tier::Accurate
                };
                self.frame(op, variants.defaults(dtype, tier, self.level)[0], gives_result)
            }
            (Some(caller), Some(words)) => Frame {
                listed: caller.listed,
                claims: Claims::new(self.setting, op, words),
                own_words: words_of(&accurate.value),
                result: None,
            },
            _ => self.frame(op, accurate, false),
        };
        self.frames.push(frame);
    }

    pub fn leave(&mut self) {
        self.frames.pop();
    }

    /// Whether a callee's method for this dtype is within the bound that the kernel's op declares.
    fn allows(&self, callee: &Variants) -> bool {
        let bound = |variants: &Variants| variants.default_bound(self.dtype, self.setting.has_fma);
        let declared = self.frames[0].listed.op.variants.as_deref().and_then(bound);
        bound(callee).zip(declared).is_some_and(|(needed, declared)| needed <= declared)
    }

    pub fn formula_of(&self, block: &'a Block) -> Result<&'a Formula> {
        let frame = self.frames.last();
        let chosen = frame.filter(|frame| !frame.claims.withholds_from(block)).and_then(|frame| {
            let own = || choose(block, &frame.own_words).filter(|_| block.formula.is_none());
            choose(block, &frame.claims.words).or_else(own)
        });
        let formula = chosen.and_then(|(choice, _)| block.alternatives.get(choice));
        formula.or(block.default_formula()).ok_or_else(|| match frame {
            Some(frame) => frame.listed.undecided(block),
            None => {
                Error::at(&block.name.span, format!("`{}` needs a `formula`", block.name.value))
                    .hint("a conversion has no variant to choose among its `formulas`")
            }
        })
    }

    /// An estimate's bits differ between CPUs, and an f32 formula must be written to refine it.
    pub fn admits_estimates(&self) -> bool {
        let name = self.frames.last().map_or(self.name, |frame| frame.listed.name);
        let is_asked_for = words_of(&name.value).contains(&"estimate");
        self.setting.tier == Tier::Fast && (self.dtype == DType::F16 || is_asked_for)
    }

    pub fn lanes(&self) -> Lanes {
        Lanes::of(&self.name.value, self.dtype)
    }

    /// How the kernel's name says that tables are read.
    pub fn table_read(&self) -> Option<&'static str> {
        let words = words_of(&self.name.value);
        TABLE_READS.into_iter().find(|read| words.contains(read))
    }

    /// Refuses a name that claims a method which the formula does not have.
    pub fn check_all_taken(&self) -> Result<()> {
        let Some(Frame { listed, claims, .. }) = self.frames.first() else { return Ok(()) };
        let names_lanes = |&at: &usize| at == 0 && self.lanes() != Lanes::F32;
        match claims.unknown_words().into_iter().find(|at| !names_lanes(at)) {
            Some(at) => Err(listed.unknown_word(claims.words[at])),
            None => Ok(()),
        }
    }

    /// The words that several calls could take, so that none does.
    pub fn idle_words(&self) -> Vec<&'a str> {
        self.frames.first().map(|frame| frame.claims.idle_words()).unwrap_or_default()
    }
}
