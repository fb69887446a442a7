//! Choosing kernels by name.

use std::collections::BTreeSet;

use actkern::Isa;
use anyhow::{Result, bail, ensure};
use wildmatch::WildMatch;

use crate::catalog::{self, Kernel};

/// The kernels that match any pattern, or all of them if there is none. Each pattern must match.
pub fn select(patterns: &[String]) -> Result<Vec<Kernel>> {
    let mut kernels = catalog::all();
    let ops: BTreeSet<&str> = kernels.iter().map(|kernel| kernel.op()).collect();
    // The u8 kernels serve i8 too.
    let as_u8 =
        |text: &String| text.strip_prefix("i8").map_or(text.clone(), |rest| format!("u8{rest}"));
    let patterns: Vec<String> = patterns.iter().map(as_u8).collect();
    let patterns: Vec<Pattern> = patterns.iter().map(|text| Pattern::new(text, &ops)).collect();
    for pattern in &patterns {
        if !kernels.iter().any(|kernel| pattern.matches(kernel.name(), kernel.op())) {
            bail!("no kernel matches `{}`\n{}", pattern.text, advice(pattern.text, &kernels));
        }
    }
    kernels.retain(|kernel| {
        patterns.is_empty() || patterns.iter().any(|p| p.matches(kernel.name(), kernel.op()))
    });
    Ok(kernels)
}

/// Those of [`select`] that this CPU runs.
pub fn select_runnable(patterns: &[String]) -> Result<Vec<Kernel>> {
    let (runnable, others): (Vec<Kernel>, _) =
        select(patterns)?.into_iter().partition(|kernel| kernel.isa().is_supported());
    let needed =
        Vec::from_iter(others.iter().map(|kernel| kernel.isa().name()).collect::<BTreeSet<_>>());
    ensure!(
        !runnable.is_empty(),
        "this CPU runs none of the matching kernels, which need {}",
        needed.join(" or ")
    );
    Ok(runnable)
}

/// Whether the pattern spells out this ISA.
pub fn names_isa(pattern: &str, isa: Isa) -> bool {
    pattern.split(['_', '*', '?']).any(|word| word == isa.name())
}

pub struct Pattern<'a> {
    text: &'a str,
    /// The op that the text names, so that `relu` does not reach into `leaky_relu`.
    op: Option<&'a str>,
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str, ops: &BTreeSet<&'a str>) -> Self {
        Self {
            text,
            op: ops.iter().copied().filter(|op| has_words(text, op)).max_by_key(|op| op.len()),
        }
    }

    /// The only op whose kernels it can match.
    #[cfg(feature = "generator")]
    pub fn sole_op(&self) -> Option<&'a str> {
        self.op.filter(|_| !self.text.contains(['*', '?']))
    }

    pub fn matches(&self, name: &str, op: &str) -> bool {
        if self.text.contains(['*', '?']) {
            WildMatch::new(self.text).matches(name)
        } else {
            has_words(name, self.text) && self.op.is_none_or(|named| named == op)
        }
    }
}

fn has_words(text: &str, words: &str) -> bool {
    format!("_{text}_").contains(&format!("_{words}_"))
}

fn advice(text: &str, kernels: &[Kernel]) -> String {
    let wanted = text.to_lowercase().replace(['*', '?'], "").replace('-', "_");
    let wanted = wanted.trim_matches('_');
    let names = kernels.iter().flat_map(|k| [k.op(), k.isa().name(), catalog::family(k), k.name()]);
    let mut scored: Vec<(f64, &str)> = (names.collect::<BTreeSet<_>>().into_iter())
        .map(|name| (strsim::normalized_damerau_levenshtein(wanted, name), name))
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = scored.first().map_or(0.0, |best| best.0 - 0.15).max(0.4);
    let near: Vec<&str> =
        scored.iter().take(5).filter(|entry| entry.0 >= least).map(|entry| entry.1).collect();
    let near = if near.is_empty() {
        "nothing; `actkern list` shows every name".to_owned()
    } else {
        near.join(", ")
    };
    let more = if crate::folder::facts().is_some() {
        "`--all` builds every variant and unroll that the specs list"
    } else if cfg!(feature = "sweep") {
        "this `--features sweep` build has what the specs list for this target, as far as ACTKERN_SWEEP allows"
    } else {
        "build with `--features sweep` for every variant and unroll that the specs list; \
         ACTKERN_SWEEP='f32_gelu_*' narrows that build; `--specs DIR` takes your own ops"
    };
    format!("  near: {near}\n  more: {more}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matching_ops(text: &str) -> Vec<&'static str> {
        let ops = BTreeSet::from([
            "elu",
            "gelu",
            "gelu_tanh",
            "leaky_relu",
            "relu",
            "tanh",
            "tanh_shrink",
        ]);
        let pattern = Pattern::new(text, &ops);
        ops.iter().copied().filter(|op| pattern.matches(&format!("f32_{op}_avx2_x8"), op)).collect()
    }

    #[test]
    fn an_ops_name_means_that_op() {
        for op in ["elu", "gelu", "gelu_tanh", "relu", "tanh"] {
            for text in [op.to_owned(), format!("f32_{op}"), format!("{op}_avx2")] {
                assert_eq!(matching_ops(&text), [op], "{text}");
            }
        }
    }

    #[test]
    fn words_are_whole() {
        assert_eq!(matching_ops("shrink"), ["tanh_shrink"]);
        assert_eq!(matching_ops("avx2_x8").len(), 7);
        assert_eq!(["avx", "", "_"].map(|text| matching_ops(text).len()), [0; 3]);
    }

    #[test]
    fn a_glob_covers_the_whole_name() {
        assert_eq!(matching_ops("f32_?elu_a*"), ["gelu", "relu"]);
        assert_eq!(matching_ops("*tanh*x8"), ["gelu_tanh", "tanh", "tanh_shrink"]);
        assert_eq!(
            ["elu*", "*avx2", &"*a".repeat(99)].map(|text| matching_ops(text).len()),
            [0; 3]
        );
    }
}
