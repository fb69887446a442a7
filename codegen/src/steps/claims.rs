//! Which calls of a formula could take each word of a variant, and which of them may.
//!
//! `p5` is tanh's most accurate method and one of log's 16-bit ones. So a word that two callees
//! read differently goes only to one that has it among its own default variants.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::ptr;

use crate::formula::{Expr, ExprKind, Formula};
use crate::source::{Origin, Text};
use crate::spec::kinds::{DType, Tier};
use crate::spec::math::{Block, Item, Library};
use crate::spec::primitive;
use crate::spec::variants::Variants;

/// The words that say how `lookup` reads a table. They change no result, so they serve every call.
pub const TABLE_READS: [&str; 2] = ["gather", "perm"];

/// The kernel that a variant is read for.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub library: &'a Library,
    /// The type that the variant is listed under.
    pub dtype: DType,
    pub tier: Tier,
    pub has_fma: bool,
}

/// A part of a formula that takes its words together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Party {
    /// The op's formulas, and the blocks that are part of its method.
    Own,
    PublicBlocks,
    Op(*const Block),
}

/// A run of words that names a formula of `block`.
struct Claim<'a> {
    party: Party,
    block: &'a Block,
    choice: &'a str,
    run: Range<usize>,
}

pub struct Claims<'a> {
    setting: Setting<'a>,
    op: &'a Block,
    pub words: Vec<&'a str>,
    claims: Vec<Claim<'a>>,
    /// The blocks that have only `formulas`, of which the words name none.
    undecided: Vec<(Party, &'a Block)>,
    called_ops: Vec<(Party, &'a Variants)>,
    reads_a_table: bool,
    /// Every choice that was on offer.
    pub offered: BTreeSet<&'a str>,
}

pub fn words_of(variant: &str) -> Vec<&str> {
    variant.split('_').filter(|word| !word.is_empty()).collect()
}

/// The longest key of the block's `formulas` that is a run of `words`, and that run.
pub fn choose<'a>(block: &'a Block, words: &[&str]) -> Option<(&'a str, Range<usize>)> {
    let runs = block.alternatives.keys().filter_map(|choice| {
        let wanted = words_of(choice);
        let start = words.windows(wanted.len()).position(|run| run == wanted)?;
        Some((choice.as_str(), start..start + wanted.len()))
    });
    runs.rev().max_by_key(|(_, run)| run.len())
}

/// The block that `name` means in `caller`. Within a user's block, its own name means what it hides.
pub fn callee<'a>(library: &'a Library, caller: Option<&Block>, name: &Text) -> Option<&'a Block> {
    let as_block = |item: Option<&'a Item>| match item {
        Some(Item::Block(block)) => Some(&**block),
        _ => None,
    };
    let block = as_block(library.seen_from(&name.span, &name.value))?;
    if !caller.is_some_and(|caller| ptr::eq(caller, block)) {
        Some(block)
    } else if primitive::callable_names().any(|built_in| built_in == name.value) {
        None
    } else {
        as_block(library.ours_from(&name.span, &name.value)).or(Some(block))
    }
}

impl<'a> Claims<'a> {
    /// Follows every call from the formula of `op`, offering each block all of `words`.
    pub fn new(setting: Setting<'a>, op: &'a Block, words: Vec<&'a str>) -> Self {
        let mut found = Self {
            setting,
            op,
            words,
            claims: Vec::new(),
            undecided: Vec::new(),
            called_ops: Vec::new(),
            reads_a_table: false,
            offered: BTreeSet::new(),
        };
        let (mut waiting, mut seen) = (vec![(Party::Own, op)], HashSet::new());
        while let Some((party, block)) = waiting.pop() {
            if !seen.insert((party, ptr::from_ref(block))) {
                continue;
            }
            let mut names = Vec::new();
            for expr in found.offer(party, block).into_iter().flat_map(Formula::expressions) {
                called_names(expr, setting.has_fma, &mut names);
            }
            for name in names {
                match callee(setting.library, Some(block), name) {
                    Some(called) => waiting.push((found.party_of(called, party, block), called)),
                    None => {
                        found.reads_a_table |=
                            ["lookup", "piecewise"].contains(&name.value.as_str())
                    }
                }
            }
        }
        found
    }

    fn offer(&mut self, party: Party, block: &'a Block) -> Option<&'a Formula> {
        self.offered.extend(block.alternatives.keys().map(String::as_str));
        if let Some((choice, run)) = choose(block, &self.words) {
            self.claims.push(Claim { party, block, choice, run });
            return block.alternatives.get(choice);
        }
        if block.formula.is_none() {
            self.undecided.push((party, block));
        }
        block.default_formula()
    }

    fn party_of(&mut self, called: &'a Block, callers_party: Party, caller: &Block) -> Party {
        if callers_party != Party::Own {
            return callers_party;
        }
        if let Some(variants) = &called.variants {
            self.called_ops.push((Party::Op(called), variants));
            return Party::Op(called);
        }
        let is_public = !is_users(called) && self.setting.library.is_public(&called.name.value);
        let is_called_outright = is_users(caller) || ptr::eq(caller, self.op);
        if is_public && is_called_outright { Party::PublicBlocks } else { Party::Own }
    }

    /// The words for a called op, with gaps for the others, unless it keeps its own variant.
    pub fn granted_to(&self, op: &Block) -> Option<Vec<&'a str>> {
        let party = Party::Op(op);
        let word = |(at, &word)| if self.takes(party, at) { word } else { "" };
        self.is_granted(party).then(|| self.words.iter().enumerate().map(word).collect())
    }

    /// Whether `block` keeps its `default`, as the word that names another formula is not for it.
    pub fn withholds_from(&self, block: &Block) -> bool {
        self.claims.iter().any(|claim| {
            claim.party == Party::PublicBlocks
                && ptr::eq(claim.block, block)
                && block.default.as_ref().is_some_and(|default| default != claim.choice)
                && claim.run.clone().any(|at| self.is_contested(claim.party, at))
        })
    }

    /// A block that nothing gives a formula.
    pub fn first_undecided(&self) -> Option<&'a Block> {
        let is_stuck = |(party, block): &&(Party, &Block)| {
            !matches!(party, Party::Op(_)) && block.default.is_none()
        };
        self.undecided.iter().find(is_stuck).map(|&(_, block)| block)
    }

    /// The positions of the words that mean nothing in this formula.
    pub fn unknown_words(&self) -> Vec<usize> {
        // A callee that is refused its words may thereby lose the table that they would read.
        let read = TABLE_READS.iter().find_map(|read| self.words.iter().position(|w| w == read));
        let is_known = |at: usize| {
            self.claims.iter().any(|claim| claim.run.contains(&at))
                || self.reads_a_table && read == Some(at)
                || !self.words[..at].contains(&self.words[at]) && self.is_kept(self.words[at])
        };
        (0..self.words.len()).filter(|&at| !is_known(at)).collect()
    }

    /// The words that some call could take, and that none may.
    pub fn idle_words(&self) -> Vec<&'a str> {
        let is_honoured = |claim: &&Claim<'_>| match claim.party {
            Party::Op(_) => self.is_granted(claim.party),
            _ => !self.withholds_from(claim.block),
        };
        let is_idle = |&at: &usize| {
            let mut claims = self.claims.iter().filter(|claim| claim.run.contains(&at)).peekable();
            claims.peek().is_some()
                && !claims.any(|claim| is_honoured(&claim))
                && !self.is_kept(self.words[at])
        };
        (0..self.words.len()).filter(is_idle).map(|at| self.words[at]).collect()
    }

    /// Whether `word` describes a callee that keeps its own method.
    fn is_kept(&self, word: &str) -> bool {
        let by_op = self.called_ops.iter().any(|&(party, variants)| {
            words_of(&variants.accurate_f32(self.setting.has_fma).value).contains(&word)
                && !self.is_granted(party)
        });
        by_op
            || self.claims.iter().any(|claim| {
                claim.block.default.as_deref() == Some(word) && self.withholds_from(claim.block)
            })
    }

    fn is_granted(&self, party: Party) -> bool {
        let Some(variants) = self.variants_of(party) else { return false };
        let is_harmless = |at: usize| {
            let has_word =
                |has_fma| words_of(&variants.accurate_f32(has_fma).value).contains(&self.words[at]);
            has_word(self.setting.has_fma) || has_word(false) || !self.is_contested(party, at)
        };
        let mut taken = (0..self.words.len()).filter(|&at| self.takes(party, at));
        !self.taken_by(party).is_empty()
            && !self.names_part_of_own(party)
            && (self.names_own(party) || taken.all(is_harmless))
    }

    /// Whether another party has the word at `at` as its own, or reads it in another block.
    fn is_contested(&self, party: Party, at: usize) -> bool {
        let on_word = || self.claims.iter().filter(move |claim| claim.run.contains(&at));
        // actkern's ops fit their own polynomials to the reduction that a public block makes.
        let is_partner =
            |other| (party, other) == (Party::PublicBlocks, Party::Own) && !is_users(self.op);
        on_word().filter(|rival| rival.party != party && !is_partner(rival.party)).any(|rival| {
            self.names_own(rival.party)
                || self.names_part_of_own(rival.party)
                || !on_word().any(|claim| claim.party == party && ptr::eq(claim.block, rival.block))
        })
    }

    /// Whether the words that an op could take are one of its default variants for this kernel.
    fn names_own(&self, party: Party) -> bool {
        let Some(variants) = self.variants_of(party) else { return false };
        let (Setting { dtype, tier, has_fma, .. }, taken) = (self.setting, self.taken_by(party));
        let families = [(dtype, tier), (DType::F32, Tier::Accurate)].into_iter();
        families
            .flat_map(|(dtype, tier)| {
                [has_fma, false].map(|has_fma| variants.defaults(dtype, tier, has_fma))
            })
            .flatten()
            .any(|default| BTreeSet::from_iter(words_of(&default.value)) == taken)
    }

    /// Whether they are too few for the op, and all belong to its accurate variant.
    fn names_part_of_own(&self, party: Party) -> bool {
        self.variants_of(party).is_some_and(|variants| {
            let own = words_of(&variants.accurate_f32(self.setting.has_fma).value);
            self.undecided.iter().any(|&(undecided, _)| undecided == party)
                && self.taken_by(party).iter().all(|word| own.contains(word))
        })
    }

    fn takes(&self, party: Party, at: usize) -> bool {
        self.claims.iter().any(|claim| claim.party == party && claim.run.contains(&at))
    }

    fn taken_by(&self, party: Party) -> BTreeSet<&'a str> {
        (0..self.words.len()).filter(|&at| self.takes(party, at)).map(|at| self.words[at]).collect()
    }

    fn variants_of(&self, party: Party) -> Option<&'a Variants> {
        self.called_ops.iter().find(|(called, _)| *called == party).map(|&(_, variants)| variants)
    }
}

fn is_users(block: &Block) -> bool {
    block.name.span.file.origin == Origin::User
}

fn called_names<'a>(expr: &'a Expr, has_fma: bool, names: &mut Vec<&'a Text>) {
    if let ExprKind::Call(name, args) = &expr.kind {
        if let ("if_fused", [with_fma, without]) = (name.value.as_str(), &args[..]) {
            return called_names(if has_fma { with_fma } else { without }, has_fma, names);
        }
        names.push(name);
    }
    expr.operands().into_iter().for_each(|operand| called_names(operand, has_fma, names));
}
