//! The norms and softmax, against oneDNN.

use actkern::{GroupNorm, LayerNorm, RmsNorm, Silu, Softmax};
use actkern_harness::aligned::Aligned;
use actkern_harness::floats::Float;
use anyhow::Result;
use half::bf16;

use super::exact::{self, EPSILON};
use super::side::{ABSENT, FITS, Output, Side, input};
use super::{Job, Race, Row};
use crate::case::{Value, exact_softmax};
use crate::peer::onednn::{Function, Kind, Norm, Primitive};

/// Input and output together fit in a second-level cache.
const LEN: usize = 32_768;

pub fn jobs() -> Vec<Job> {
    let mut jobs = Vec::new();
    for (name, kind) in [("rms_norm", Kind::Rms), ("layer_norm", Kind::Layer)] {
        for (dtype, run) in [("f32", rows::<f32> as fn(&Race, _, _) -> _), ("bf16", rows::<bf16>)] {
            jobs.extend([128, 1024, 4096].map(|cols| {
                Job::new(format!("{dtype} {name}, rows of {cols}"), move |r| run(r, kind, cols))
            }));
        }
    }
    jobs.push(Job::new("group_norm and silu, 320 x 32 x 32", groups));
    for (name, function) in [("softmax", Function::Softmax), ("log_softmax", Function::LogSoftmax)]
    {
        for (dtype, run) in
            [("f32", softmax::<f32> as fn(&Race, _, _) -> _), ("bf16", softmax::<bf16>)]
        {
            jobs.extend([128, 1024, 4096, 65_536].map(|cols| {
                Job::new(format!("{dtype} {name}, rows of {cols}"), move |r| run(r, function, cols))
            }));
        }
    }
    jobs
}

fn rows<T: Value + Float>(race: &Race, kind: Kind, cols: usize) -> Result<Vec<Row>> {
    let (x, weight, bias) = (input::<T>(LEN, 1), input::<f32>(cols, 2), input::<f32>(cols, 3));
    let bias = (kind == Kind::Layer).then_some(&*bias);
    let (y, exact) = (Output::new(LEN), exact::norm(&exact::widened(&x), &weight, bias));
    let ours = match bias {
        Some(bias) => y.side(&exact, |y| {
            LayerNorm::new(&weight, EPSILON).bias(bias).apply(&x, y).expect(FITS)
        }),
        None => y.side(&exact, |y| RmsNorm::new(&weight, EPSILON).apply(&x, y).expect(FITS)),
    };
    let axes = &[(LEN / cols, cols), (cols, 1)];
    let norm = Norm { kind, axes, weight: &weight, bias, epsilon: EPSILON };
    let primitive = race.libraries.onednn()?.norm(&norm)?;
    race.run(ours, [rival("oneDNN", primitive, &x, &y, &exact)])
}

fn softmax<T: Value + Float>(race: &Race, function: Function, cols: usize) -> Result<Vec<Row>> {
    let (len, is_log) = (cols.max(LEN), matches!(function, Function::LogSoftmax));
    let (x, y) = (input::<T>(len, 1), Output::new(len));
    let shares = x.chunks(cols).flat_map(exact_softmax);
    let exact: Vec<f64> = shares.map(|share| if is_log { share.ln() } else { share }).collect();
    let ours = if is_log { Softmax::new().log() } else { Softmax::new() };
    let primitive = race.libraries.onednn()?.function(function, len / cols, cols)?;
    race.run(
        y.side(&exact, |y| ours.apply(&x, y, cols).expect(FITS)),
        [rival("oneDNN", primitive, &x, &y, &exact)],
    )
}

fn groups(race: &Race) -> Result<Vec<Row>> {
    const GROUPS: usize = 32;
    const CHANNELS: usize = 320;
    const SIDE: usize = 32;
    const PLANE: usize = SIDE * SIDE;
    const LEN: usize = CHANNELS * PLANE;
    let [x, weight, bias] =
        [(LEN, 1), (CHANNELS, 2), (CHANNELS, 3)].map(|(len, stream)| input::<f32>(len, stream));
    let exact: Vec<f64> = exact::normalised(&exact::widened(&x), LEN / GROUPS, true)
        .enumerate()
        .map(|(i, x)| x * f64::from(weight[i / PLANE]) + f64::from(bias[i / PLANE]))
        .map(exact::op("silu"))
        .collect();

    // oneDNN's best code is for channels last, so it also gets the same tensor that way.
    let source = |index: usize| index % CHANNELS * PLANE + index / CHANNELS;
    let mut x_last = Aligned::in_page_quarter(LEN, 1);
    x_last.iter_mut().enumerate().for_each(|(index, value)| *value = x[source(index)]);
    let exact_last: Vec<f64> = (0..LEN).map(|index| exact[source(index)]).collect();

    let y = Output::new(LEN);
    let theirs = |name, x, exact: &[f64], [channel, row, col]: [usize; 3]| -> Result<_> {
        let axes = &[(1, LEN), (CHANNELS, channel), (SIDE, row), (SIDE, col)];
        let kind = Kind::GroupsWithSilu(GROUPS);
        let norm = Norm { kind, axes, weight: &weight, bias: Some(&bias), epsilon: EPSILON };
        Ok(rival(name, race.libraries.onednn()?.norm(&norm)?, x, &y, exact))
    };
    let rivals = [
        theirs("oneDNN", &x, &exact, [PLANE, SIDE, 1])?,
        theirs("oneDNN, channels last", &x_last, &exact_last, [1, SIDE * CHANNELS, CHANNELS])?,
    ];
    let norm = GroupNorm::new(&weight, GROUPS, EPSILON).bias(&bias).activation(Silu);
    race.run(y.side(&exact, |y| norm.apply(&x, y, PLANE).expect(FITS)), rivals)
}

fn rival<'a, T: Value>(
    name: &str,
    primitive: Option<Primitive<'a, T>>,
    x: &'a [T],
    y: &'a Output<T>,
    exact: &[f64],
) -> (String, Side<'a>) {
    let Some(mut primitive) = primitive else { return (name.to_owned(), Err(ABSENT)) };
    (format!("{name} `{}`", primitive.name), y.side(exact, move |y| primitive.run(x, y)))
}
