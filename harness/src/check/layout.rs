//! A result must not depend on the length, the place in memory, the position or the neighbours.

use super::accuracy::Known;
use super::call::{Layout, Output, Place};
use super::outcome::{Effort, Outcome};
use crate::random::Random;

/// Every length from 0 to past three blocks, against both fences, misaligned and in place.
pub fn check_lengths(known: &Known<'_>, effort: Effort) -> Outcome {
    let random = &mut Random::new(2);
    let longest = 3 * known.caller.block + 17;
    let pools = [mixed(known, 2 * longest, random), ordinary(known, 2 * longest, random)];
    for len in 0..=longest {
        let misaligned = Place::Offsets([(); 3].map(|()| 1 + random.index(15)));
        let mut layouts = layouts(known, &[Place::BeforeFence, Place::AfterFence, misaligned]);
        // A slow CPU keeps the layout that sees an overrun, and draws one of the others.
        if effort == Effort::Emulated {
            layouts = vec![layouts[0], random.pick(&layouts[1..])];
        }
        for layout in layouts {
            let first = random.index(pools.len());
            for pool in pools.iter().cycle().skip(first).take(effort.choose(pools.len(), 1)) {
                known.check_repeats(&pool[random.index(longest)..][..len], layout)?;
            }
        }
    }
    Ok(())
}

/// Each offset into a cache line, for each slice.
pub fn check_alignments(known: &Known<'_>) -> Outcome {
    let indices = mixed(known, known.caller.block + 19, &mut Random::new(3));
    let per_line = 64 / known.caller.kernel.dtype().size();
    // Odd steps reach every offset.
    let places: Vec<_> = (0..per_line).map(|n| Place::Offsets([n, 3 * n + 1, 5 * n + 2])).collect();
    layouts(known, &places).into_iter().try_for_each(|layout| known.check_repeats(&indices, layout))
}

/// One extreme value among ordinary ones, at each position: a shortcut must look at every lane.
pub fn check_lone_extremes(known: &Known<'_>) -> Outcome {
    let random = &mut Random::new(4);
    let block = known.caller.block;
    let background = ordinary(known, block, random);
    // A cheap formula may happen to be right for some kinds, so each kind visits each position.
    let kinds: [fn(f64) -> bool; 4] = [
        |x| x < -1e4,
        |x| x > 1e4,
        |x| (-110.0..-88.0).contains(&x),
        |x| x == 0.0 || !x.is_finite(),
    ];
    for is_of_kind in kinds {
        let extremes = drawn(known, block, random, |x, _| is_of_kind(x));
        for (position, extreme) in extremes.into_iter().enumerate() {
            let mut indices = background.clone();
            indices[position] = extreme;
            known.check_repeats(&indices, Layout::ALIGNED)?;
        }
    }
    Ok(())
}

/// The sample in random order, where few blocks can take the shortcut that they took when sorted.
pub fn check_shuffled(known: &Known<'_>, effort: Effort) -> Outcome {
    let (random, len) = (&mut Random::new(5), known.sample.inputs.len());
    let mut indices: Vec<usize> = (0..len).collect();
    let count = effort.choose(len, len.min(4096));
    for position in 0..count {
        indices.swap(position, position + random.index(len - position));
    }
    known.check_repeats(&indices[..count], Layout::ALIGNED)
}

/// Each place with each output that the kernel's form allows.
fn layouts(known: &Known<'_>, places: &[Place]) -> Vec<Layout> {
    let outputs = [Output::Apart, Output::OverInput, Output::OverSecond];
    let outputs = &outputs[..if known.caller.has_second() { 3 } else { 2 }];
    places
        .iter()
        .flat_map(|&place| outputs.iter().map(move |&output| Layout { place, output }))
        .collect()
}

fn mixed(known: &Known<'_>, count: usize, random: &mut Random) -> Vec<usize> {
    (0..count).map(|_| random.index(known.sample.inputs.len())).collect()
}

/// Inputs that any shortcut takes: small, with a finite result.
fn ordinary(known: &Known<'_>, count: usize, random: &mut Random) -> Vec<usize> {
    let [low, high] = (known.caller.op.rules)(&known.sample.params).domain.map(f64::from);
    drawn(known, count, random, |x, [second, exact]| {
        (0.01..4.0).contains(&x.abs())
            && (low..=high).contains(&x)
            && second.abs() <= 4.0
            && exact.is_finite()
    })
}

/// `count` indices of inputs that are `wanted(x, [second, exact])`.
fn drawn(
    known: &Known<'_>,
    count: usize,
    random: &mut Random,
    wanted: impl Fn(f64, [f64; 2]) -> bool,
) -> Vec<usize> {
    let values = known.sample.values.iter().enumerate();
    let found: Vec<usize> = values
        .filter(|&(_, &[x, second, exact])| wanted(x, [second, exact]))
        .map(|(index, _)| index)
        .collect();
    assert!(!found.is_empty(), "the sample for `{}` lacks a kind of input", known.caller.op.name);
    (0..count).map(|_| random.pick(&found)).collect()
}
