//! Activations with options, against the nearest call that has none.

use actkern::{Activation, BinaryOp, ClampedSwiglu, Gelu, Rows, Silu};
use actkern_harness::aligned::Aligned;
use anyhow::Result;
use half::bf16;

use super::side::{FITS, Output, Side, WRONG, input, unchecked};
use super::{Job, Race, Row, exact};
use crate::CACHED;

pub fn jobs() -> Vec<Job> {
    let mut jobs = vec![
        Job::new("swiglu, f32 to bf16", to_bf16),
        Job::new("swiglu, f32 to int8", to_int8),
        Job::new("clamped_swiglu on pairs", clamped_pairs),
    ];
    jobs.extend([(64, 64), (64, 4096), (4096, 4096)].map(|(from, to)| {
        let name = format!("bias and gelu, 6 x 32, strides {from} to {to}");
        Job::new(name, move |race| tile(race, from, to))
    }));
    jobs.push(Job::new("row scale, bias and silu, 512 x 49", scaled_rows));
    jobs
}

struct Swiglu {
    gate: Aligned<f32>,
    up: Aligned<f32>,
    exact: Vec<f64>,
    y: Output<f32>,
}

impl Swiglu {
    fn new() -> Self {
        let (gate, up) = (input(CACHED, 1), input(CACHED, 2));
        Self {
            exact: exact::gated(exact::op("silu"), &gate, &up),
            gate,
            up,
            y: Output::new(CACHED),
        }
    }

    fn against(&self, race: &Race, ours: Side) -> Result<Vec<Row>> {
        let (gate, up) = (&*self.gate, &*self.up);
        race.run(
            ours,
            [("f32 `Silu.gated`", self.y.side(&self.exact, |y| Silu.gated(gate, up, y)))],
        )
    }
}

fn to_bf16(race: &Race) -> Result<Vec<Row>> {
    let (plain, y) = (Swiglu::new(), Output::<bf16>::new(CACHED));
    let (gate, up) = (&*plain.gate, &*plain.up);
    plain.against(race, y.side(&plain.exact, |y| Silu.on(gate).times(up).write(y).expect(FITS)))
}

fn to_int8(race: &Race) -> Result<Vec<Row>> {
    const BLOCK: usize = 32;
    let (plain, mut codes, mut scales) =
        (Swiglu::new(), Aligned::new(CACHED), [0.0; CACHED / BLOCK]);
    let (gate, up) = (&*plain.gate, &*plain.up);
    let call = |codes: &mut [i8], scales: &mut [f32]| {
        Silu.on(gate).times(up).quantize(codes, scales, BLOCK).expect(FITS);
    };
    call(&mut codes, &mut scales);
    let is_right = plain.exact.iter().zip(&*codes).enumerate().all(|(index, (exact, &code))| {
        (exact / f64::from(scales[index / BLOCK]) - f64::from(code)).abs() < 0.51
    });
    let ours = unchecked(CACHED, || call(&mut codes, &mut scales));
    plain.against(race, if is_right { ours } else { Err(WRONG) })
}

fn clamped_pairs(race: &Race) -> Result<Vec<Row>> {
    let (plain, x, op) = (Swiglu::new(), input::<f32>(2 * CACHED, 1), ClampedSwiglu::default());
    let [alpha, limit, offset] = [op.alpha, op.limit, op.offset].map(f64::from);
    let exact: Vec<f64> = exact::widened(&x)
        .chunks(2)
        .map(|x| exact::swish(x[0].min(limit), alpha) * (x[1].clamp(-limit, limit) + offset))
        .collect();
    plain.against(race, plain.y.side(&exact, |y| op.on_pairs(&x).write(y).expect(FITS)))
}

fn tile(race: &Race, from: usize, to: usize) -> Result<Vec<Row>> {
    const ROWS: usize = 6;
    const COLS: usize = 32;
    let (x, bias, y) =
        (input::<f32>(ROWS * from, 1), input::<f32>(COLS, 2), Output::new(ROWS * to));
    let (x, bias, gelu, mut exact) = (&*x, &*bias, exact::op("gelu"), vec![f64::NAN; ROWS * to]);
    for (row, col) in (0..ROWS * COLS).map(|index| (index / COLS, index % COLS)) {
        exact[row * to + col] = gelu(f64::from(x[row * from + col] + bias[col]));
    }
    let shape = Rows::new(ROWS, COLS).with_strides(from, to);
    let ours = y.side(&exact, |y| Gelu.on(x).bias(bias).rows(shape).write(y).expect(FITS));
    race.run(ours, [("`Gelu` on 192", plain(Gelu, "gelu", &x[..ROWS * COLS], &y))])
}

fn scaled_rows(race: &Race) -> Result<Vec<Row>> {
    const ROWS: usize = 512;
    const COLS: usize = 49;
    let [x, scale, bias] =
        [(ROWS * COLS, 1), (ROWS, 2), (ROWS, 3)].map(|(len, stream)| input::<f32>(len, stream));
    let exact: Vec<f64> = (0..x.len())
        .map(|index| f64::from(x[index].mul_add(scale[index / COLS], bias[index / COLS])))
        .map(exact::op("silu"))
        .collect();
    let y = Output::new(x.len());
    let ours =
        y.side(&exact, |y| Silu.on(&x).row_scale(&scale).row_bias(&bias).write(y).expect(FITS));
    race.run(ours, [("`Silu`", plain(Silu, "silu", &x, &y))])
}

fn plain<'a>(op: impl Activation, name: &str, x: &'a [f32], y: &'a Output<f32>) -> Side<'a> {
    let exact: Vec<f64> = x.iter().map(|&x| x.into()).map(exact::op(name)).collect();
    y.side(&exact, move |y| op.apply(x, y))
}
