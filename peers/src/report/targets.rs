//! The speeds that the project aims for, against those that were measured.

use actkern::{Activation, Exp};

use super::{Table, find};
use crate::case::{Case, Type};
use crate::cliffs::{Cliffs, UNUSUAL};
use crate::compare::Comparison;
use crate::inputs::Input;
use crate::peer::Peer::{
    self, Actkern, ActkernFast, Libmvec, Memcpy, Onednn, Plain, Rten, Xnnpack,
};
use crate::{CACHED, HUGE, TINY};

const SIX: &str = "exp elu sigmoid tanh gelu gelu_tanh";
const RTEN_OPS: &str = "exp elu sigmoid silu swish tanh gelu gelu_tanh erf softplus log log1p";

/// Ops that share a target against XNNPACK.
pub struct Group {
    title: &'static str,
    dtype: Type,
    ops: &'static str,
    pub tier: Peer,
    mean: [f64; 2],
    least: Option<f64>,
}

const fn group(
    title: &'static str,
    (dtype, ops, tier): (Type, &'static str, Peer),
    (mean, least): ([f64; 2], Option<f64>),
) -> Group {
    Group { title, dtype, ops, tier, mean, least }
}

const F16_OPS: &str = "exp elu sigmoid tanh gelu_tanh hard_swish";

/// Each mean is for AVX2, and then for AVX-512.
pub const GROUPS: [Group; 7] = [
    group("f32 transcendentals, fast", (Type::F32, SIX, ActkernFast), ([1.35, 1.5], Some(1.1))),
    group("f32 transcendentals, accurate", (Type::F32, SIX, Actkern), ([1.1, 1.1], Some(0.8))),
    group("f16, fast", (Type::F16, F16_OPS, ActkernFast), ([1.6, 1.7], Some(1.1))),
    group("f16, accurate", (Type::F16, F16_OPS, Actkern), ([1.5, 1.45], Some(0.95))),
    group(
        "f32 piecewise, fast",
        (Type::F32, "leaky_relu clamp hard_swish", ActkernFast),
        ([1.2, 1.1], Some(1.0)),
    ),
    group("f32 softmax", (Type::F32, "softmax", Actkern), ([1.2, 1.3], None)),
    group("u8 table", (Type::U8, "table", Actkern), ([1.35, 1.35], None)),
];

impl Group {
    pub fn members(&self) -> Vec<(Case, Peer)> {
        Case::list(self.dtype, self.ops).map(|case| (case, self.tier)).collect()
    }
}

pub fn label(case: Case, tier: Peer) -> String {
    format!("{case}{}", if tier == ActkernFast { " fast" } else { "" })
}

type Ratios = Vec<(String, f64)>;

/// A target is left out unless all of its ops were measured.
pub fn targets(all: &[Comparison], cliffs: &[Cliffs]) -> Table {
    let speeds = |members: &[(Case, Peer)], peer: Peer, len: usize| -> Option<Ratios> {
        let speed = |&(case, tier): &(Case, Peer)| {
            Some((label(case, tier), find(all, case, len, Input::Uniform)?.speed(tier, peer)?))
        };
        members.iter().map(speed).collect()
    };
    let accurate = |ops| Case::list(Type::F32, ops).map(|case| (case, Actkern)).collect::<Vec<_>>();
    let everything: Vec<_> = GROUPS.iter().flat_map(Group::members).collect();

    let mut table = Table::new("Speed", ["Against", "Target", "Reached", "Met", "Short of it"]);
    let mut row = |title: &str, against: &str, ratios: Option<Ratios>, target: f64, each: bool| {
        let Some(ratios) = ratios.filter(|ratios| !ratios.is_empty()) else { return };
        let values = ratios.iter().map(|(_, ratio)| *ratio);
        let (kind, reached) = if each {
            ("each", values.fold(f64::INFINITY, f64::min))
        } else {
            ("mean", (values.map(f64::ln).sum::<f64>() / ratios.len() as f64).exp())
        };
        let short = ratios.iter().filter(|(_, ratio)| each && *ratio < target);
        let short: Vec<_> = short.map(|(name, ratio)| format!("{name} {ratio:.2}")).collect();
        let met = if reached >= target { "yes" } else { "**no**" };
        let (target, reached) = (format!("{kind} {target:.2}"), format!("{reached:.2}"));
        table.push(title, [against, &target, &reached, met, &short.join(", ")]);
    };
    let is_avx512 = Exp.kernel::<f32>().info().isa().name().starts_with("avx512");
    for group in &GROUPS {
        let ratios = speeds(&group.members(), Xnnpack, CACHED);
        row(group.title, "XNNPACK", ratios.clone(), group.mean[usize::from(is_avx512)], false);
        if let Some(least) = group.least {
            row(group.title, "XNNPACK", ratios, least, true);
        }
    }
    row("all of those, 7 elements", "XNNPACK", speeds(&everything, Xnnpack, TINY), 2.0, true);
    row("all of those, 16M elements", "XNNPACK", speeds(&everything, Xnnpack, HUGE), 0.97, true);
    let mut shared = Vec::from_iter(Case::all().into_iter().map(|case| (case, Actkern)));
    shared.retain(|&member| speeds(&[member], Onednn, CACHED).is_some());
    row(
        "every op that it has for this CPU, accurate",
        "oneDNN",
        speeds(&shared, Onednn, CACHED),
        1.1,
        true,
    );
    let shared = speeds(&accurate(RTEN_OPS), Rten, CACHED);
    row("f32 transcendentals, accurate", "rten-vecmath", shared, 2.0, false);
    let softmax = speeds(&accurate("softmax"), Rten, CACHED);
    row("f32 softmax", "rten-vecmath", softmax, 1.5, true);
    row("f32 expm1", "libmvec", speeds(&accurate("expm1"), Libmvec, CACHED), 2.0, true);
    row("f32 elu", "plain loop", speeds(&accurate("elu"), Plain, CACHED), 15.0, true);
    row(
        "f32 leaky_relu",
        "memcpy",
        speeds(&accurate("leaky_relu"), Memcpy, CACHED),
        1.0 / 1.3,
        true,
    );

    let speeds = |time: fn(&Cliffs) -> f64| {
        Some(cliffs.iter().map(|row| (label(row.case, row.tier), 1.0 / time(row))).collect())
    };
    row("outliers, infinities or NaN", "uniform input", speeds(worst_time), 0.5, true);
    // Equal speeds differ by this much from run to run.
    row("in place", "out of place", speeds(Cliffs::in_place), 0.97, true);
    table
}

fn worst_time(row: &Cliffs) -> f64 {
    let times = UNUSUAL.iter().zip(row.unusual()).filter(|(input, _)| **input != Input::Subnormal);
    times.map(|(_, time)| time).fold(0.0, f64::max)
}
