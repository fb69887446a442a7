//! Which kernels compete, and why others do not.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, slice};

use actkern::{DType, Isa, Tier};
use actkern_harness::judge::Subject;
use anyhow::Result;
use wildmatch::WildMatch;

use super::file::{MEASURED, Slot, Tuned};
use crate::catalog::{self, Kernel};
use crate::pattern;

/// Why a kernel that the patterns match is not timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exclusion {
    OtherArithmetic,
    AboveCeiling,
    HalfPrecision,
    NotSwept,
    FollowsBase,
    ReusesLowerLevel,
    AnotherCpusPick,
    NotDispatched,
}

impl Exclusion {
    fn explanation(self) -> &'static str {
        match self {
            Self::OtherArithmetic => {
                "The accurate tier gives the same bits on every CPU, so only the first variant under \
                 `variants` in the op's spec competes, however quick another is. To adopt one, put it \
                 first under `variants`; docs/command.md has the other steps. Under `variants.f32_fast`, \
                 it competes in the fast tier instead."
            }
            Self::AboveCeiling => {
                "Their `max_ulp` is above the op's `ceiling` for their tier. If it is a guess, measure it \
                 with `actkern ulp` and `actkern record`."
            }
            Self::HalfPrecision => {
                "They compute in half precision, which changes the op's results."
            }
            Self::NotSwept => "ACTKERN_SWEEP left their rivals out of this build.",
            Self::FollowsBase => {
                "A form with a residual or an optional input takes the pick of the form without, so that \
                 both sum a row in the same order."
            }
            Self::ReusesLowerLevel => "Their level takes the pick of the level below.",
            Self::AnotherCpusPick => {
                "Another CPU measured the pick of this lower level. To replace it, name the ISA in the pattern."
            }
            Self::NotDispatched => {
                "This CPU dispatches another level. To tune theirs, name its ISA in the pattern."
            }
        }
    }
}

/// The eligible kernels of one family and ISA.
pub struct Contest {
    pub kernels: Vec<Kernel>,
}

impl Contest {
    pub fn slot(&self) -> Slot<'static> {
        slot_of(self.kernels[0])
    }
}

fn slot_of(kernel: Kernel) -> Slot<'static> {
    Slot { family: catalog::family(kernel), isa: kernel.isa(), arch: env::consts::ARCH }
}

pub struct Entries {
    pub contests: Vec<Contest>,
    /// Kernels' names without their unrolls.
    excluded: BTreeMap<Exclusion, BTreeSet<&'static str>>,
}

impl Entries {
    /// The contests that the patterns touch on the CPU named `cpu`. `swept` is the build's `ACTKERN_SWEEP`.
    pub fn new(patterns: &[String], swept: Option<&str>, tuned: &Tuned, cpu: &str) -> Result<Self> {
        let names = |kernels: Vec<Kernel>| BTreeSet::from_iter(kernels.iter().map(|k| k.name()));
        let wanted = names(pattern::select_runnable(patterns)?);
        let mut by_isa = Vec::new();
        for text in patterns {
            let matching = pattern::select(slice::from_ref(text))?.into_iter();
            by_isa.extend(matching.filter(|kernel| pattern::names_isa(text, kernel.isa())));
        }
        let (by_isa, own_level) = (names(by_isa), own_level());

        let mut entries = Self { contests: Vec::new(), excluded: BTreeMap::new() };
        let place = |kernel: Kernel| (catalog::family(kernel), kernel.isa());
        for rivals in catalog::all().chunk_by(|a, b| place(a) == place(b)) {
            let matching = rivals.iter().copied().filter(|kernel| wanted.contains(kernel.name()));
            if matching.clone().next().is_none() {
                continue;
            }
            let is_named = rivals.iter().any(|kernel| by_isa.contains(kernel.name()));
            let of_level =
                if is_named { None } else { level_exclusion(rivals, own_level, tuned, cpu) };
            // Such a level has only pinned assembly, which would win unopposed.
            let reuses = !rivals.iter().any(|kernel| catalog::is_pick(kernel));
            let mut is_held = false;
            for kernel in matching {
                let exclusion = of_level
                    .or_else(|| kernel_exclusion(kernel, swept))
                    .or(reuses.then_some(Exclusion::ReusesLowerLevel));
                let stem = kernel.name().rsplit_once("_x").map_or(kernel.name(), |(stem, _)| stem);
                match exclusion {
                    Some(exclusion) => {
                        _ = entries.excluded.entry(exclusion).or_default().insert(stem)
                    }
                    None => is_held = true,
                }
            }
            if is_held {
                let eligible = rivals.iter().copied().filter(|kernel| kernel.facts().eligible);
                entries.contests.push(Contest { kernels: eligible.collect() });
            }
        }
        Ok(entries)
    }

    /// A paragraph for each reason to leave kernels out.
    pub fn explanations(&self) -> Vec<String> {
        const MOST_LISTED: usize = 8;
        // These go without saying, unless nothing else is left.
        let is_news = |exclusion: Exclusion| {
            self.contests.is_empty()
                || !matches!(
                    exclusion,
                    Exclusion::NotDispatched | Exclusion::NotSwept | Exclusion::FollowsBase
                )
        };
        let explain = |(exclusion, stems): (&Exclusion, &BTreeSet<&str>)| {
            let mut list = Vec::from_iter(stems.iter().copied().take(MOST_LISTED)).join(", ");
            if stems.len() > MOST_LISTED {
                list += &format!(" and {} more", stems.len() - MOST_LISTED);
            }
            format!("not timed: {list}\n  {}", exclusion.explanation())
        };
        self.excluded.iter().filter(|(exclusion, _)| is_news(**exclusion)).map(explain).collect()
    }
}

fn rank(isa: Isa) -> Option<usize> {
    Isa::all().position(|other| other == isa)
}

/// The level at which this CPU runs most ops.
fn own_level() -> Isa {
    let count = |isa: &Isa| {
        catalog::current().tables().filter(|table| table.chosen().isa() == *isa).count()
    };
    Isa::all().max_by_key(count).unwrap_or(Isa::Scalar)
}

fn level_exclusion(
    rivals: &[Kernel],
    own_level: Isa,
    tuned: &Tuned,
    cpu: &str,
) -> Option<Exclusion> {
    let slot = slot_of(rivals[0]);
    if !rivals.iter().any(|kernel| catalog::is_chosen(kernel)) {
        return Some(Exclusion::NotDispatched);
    }
    // An op may have nothing to gain from this CPU's level, and so run a pick that older CPUs share.
    let is_anothers =
        tuned.picks(slot).iter().any(|pick| pick.method == MEASURED && pick.cpu != cpu);
    (rank(slot.isa) < rank(own_level) && is_anothers).then_some(Exclusion::AnotherCpusPick)
}

fn kernel_exclusion(kernel: Kernel, swept: Option<&str>) -> Option<Exclusion> {
    if kernel.facts().family.has_base {
        return Some(Exclusion::FollowsBase);
    }
    if kernel.facts().eligible {
        return (!is_swept(kernel, swept)).then_some(Exclusion::NotSwept);
    }
    let keeps_ceiling =
        catalog::current().op(kernel.op()).is_some_and(|op| match Subject::from(kernel).dtype {
            DType::F32 => f64::from(kernel.max_ulp()) <= Subject::from(kernel).ceiling(op),
            _ => kernel.max_ulp() <= 1.0,
        });
    let is_half_precision =
        kernel.isa().name().ends_with("fp16") || kernel.variant().starts_with("native");
    Some(match keeps_ceiling {
        _ if is_half_precision && kernel.tier() == Tier::Accurate => Exclusion::HalfPrecision,
        true => Exclusion::OtherArithmetic,
        false => Exclusion::AboveCeiling,
    })
}

/// Outside `ACTKERN_SWEEP` a build has only the old picks and the pinned kernels.
fn is_swept(kernel: Kernel, swept: Option<&str>) -> bool {
    swept.filter(|globs| !globs.trim().is_empty()).is_none_or(|globs| {
        globs.split(',').any(|glob| WildMatch::new(glob.trim()).matches(kernel.name()))
    })
}

#[cfg(test)]
mod tests {
    use actkern::{Activation, Elu};

    use super::super::file::Pick;
    use super::*;

    fn entries(pattern: &str) -> Entries {
        Entries::new(&[pattern.to_owned()], None, &Tuned::parse("").unwrap(), "this").unwrap()
    }

    #[test]
    fn only_the_dispatched_level_is_tuned_unless_another_is_named() {
        let levels = |pattern| {
            let slots = entries(pattern).contests.into_iter().map(|contest| contest.slot());
            Vec::from_iter(slots.filter(|slot| slot.family == "f32_elu").map(|slot| slot.isa))
        };
        let dispatched = Elu { alpha: 1.0 }.kernel::<f32>().info().isa();
        assert_eq!(levels("f32_elu"), [dispatched]);
        assert_eq!(levels("f32_elu_*"), [dispatched]);
        assert_eq!(levels("f32_elu_scalar"), [Isa::Scalar]);
        assert_eq!(levels("f32_elu_*scalar*"), [Isa::Scalar]);
    }

    #[test]
    fn a_lower_level_that_is_dispatched_keeps_another_cpus_measurement() {
        let kernel = Elu { alpha: 1.0 }.kernel::<f32>().info();
        let exclusion = |own_level, cpu, method| {
            let mut tuned = Tuned::parse("").unwrap();
            tuned
                .set(slot_of(kernel), Pick { name: kernel.name(), cost: 1.0, cpu, method })
                .unwrap();
            level_exclusion(&[kernel], own_level, &tuned, "this")
        };
        let higher = Isa::all().last().unwrap();
        let protected = (higher != kernel.isa()).then_some(Exclusion::AnotherCpusPick);
        assert_eq!(exclusion(higher, "other", MEASURED), protected);
        assert_eq!(exclusion(higher, "other", "estimated"), None);
        assert_eq!(exclusion(higher, "this", MEASURED), None);
        assert_eq!(exclusion(kernel.isa(), "other", MEASURED), None);
    }

    #[test]
    fn a_form_that_follows_its_base_has_no_contest() {
        assert!(!entries("f32_rms_norm_scalar").contests.is_empty());
        for form in ["f32_rms_norm_residual_scalar", "f32_softmax_mask_scalar"] {
            assert!(entries(form).contests.is_empty());
            assert!(entries(form).explanations().concat().contains("the form without"));
        }
    }

    #[test]
    fn a_variant_that_cannot_win_is_told_why_and_how() {
        let is_rival = |kernel: &Kernel| {
            (kernel.op(), kernel.isa()) == ("expm1minus", Isa::Scalar) && !kernel.facts().eligible
        };
        let rival =
            actkern::kernels().filter(is_rival).min_by(|a, b| a.max_ulp().total_cmp(&b.max_ulp()));
        let entries = entries(rival.unwrap().name());
        assert!(entries.contests.is_empty());
        let text = entries.explanations().concat();
        assert!(
            text.contains("same bits") && text.contains("put it first under `variants`"),
            "{text}"
        );
    }
}
