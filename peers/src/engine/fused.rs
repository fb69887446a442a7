//! Fused forms, against their parts called in turn.

use actkern::{Activation, Gelu, Mish, RmsNorm, Silu, Swish};
use actkern_harness::floats::Float;
use anyhow::Result;
use half::{bf16, f16};

use super::exact::{self, EPSILON};
use super::side::{FITS, Output, Side, WRONG, input, unchecked};
use super::{Job, Race, Row};
use crate::CACHED;
use crate::case::Value;
use crate::compare::judge;

const PARTS: &str = "its parts";
const COLS: usize = 1024;

pub fn jobs() -> Vec<Job> {
    let swish = |x| exact::swish(x, 1.702);
    vec![
        Job::new("gated swish, beta 1.702", move |race| gated(race, Swish { beta: 1.702 }, swish)),
        Job::new("gated silu", |race| gated(race, Silu, exact::op("silu"))),
        Job::new("gated mish", |race| gated(race, Mish, exact::op("mish"))),
        Job::new("f16 gated silu", |race| narrow::<f16>(race, Silu, exact::op("silu"))),
        Job::new("bf16 gated silu", |race| narrow::<bf16>(race, Silu, exact::op("silu"))),
        Job::new("f16 gated gelu", |race| narrow::<f16>(race, Gelu, exact::op("gelu"))),
        Job::new("bf16 gated gelu", |race| narrow::<bf16>(race, Gelu, exact::op("gelu"))),
        Job::new("biased gelu, rows of 1024", biased),
        Job::new("add and rms_norm, rows of 1024", add_and_norm),
    ]
}

fn gated(race: &Race, op: impl Activation, f: impl Fn(f64) -> f64) -> Result<Vec<Row>> {
    let (gate, up, y) = (input(CACHED, 1), input(CACHED, 2), Output::new(CACHED));
    let exact = exact::gated(f, &gate, &up);
    let parts = y.side(&exact, |y| {
        op.apply(&gate, y);
        wide(|| y.iter_mut().zip(&*up).for_each(|(y, up)| *y *= up));
    });
    race.run(y.side(&exact, |y| op.gated(&gate, &up, y)), [(PARTS, parts)])
}

/// A gated call in a 16-bit type, against the same in f32.
fn narrow<T: Value + Float>(
    race: &Race,
    op: impl Activation,
    f: impl Fn(f64) -> f64,
) -> Result<Vec<Row>> {
    fn side<'a, T: Value + Float>(
        op: impl Activation + 'a,
        f: impl Fn(f64) -> f64,
        y: &'a Output<T>,
    ) -> Side<'a> {
        let (gate, up) = (input::<T>(CACHED, 1), input::<T>(CACHED, 2));
        let exact: Vec<f64> =
            gate.iter().zip(&*up).map(|(gate, up)| f(gate.to_double()) * up.to_double()).collect();
        y.side(&exact, move |y| op.gated(&gate, &up, y))
    }
    let (y, wide) = (Output::<T>::new(CACHED), Output::<f32>::new(CACHED));
    race.run(side(op, &f, &y), [("the same in f32", side(op, &f, &wide))])
}

fn biased(race: &Race) -> Result<Vec<Row>> {
    let (x, bias, y) = (input::<f32>(CACHED, 1), input::<f32>(COLS, 2), Output::new(CACHED));
    let sums = x.iter().zip(bias.iter().cycle()).map(|(x, bias)| f64::from(x + bias));
    let exact: Vec<f64> = sums.map(exact::op("gelu")).collect();
    let parts = y.side(&exact, |y| {
        for (x, y) in x.chunks(COLS).zip(y.chunks_mut(COLS)) {
            wide(|| y.iter_mut().zip(x).zip(&*bias).for_each(|((y, x), bias)| *y = x + bias));
        }
        Gelu.apply_in_place(y);
    });
    race.run(y.side(&exact, |y| Gelu.biased(&x, &bias, y).expect(FITS)), [(PARTS, parts)])
}

/// The residual grows with each call, so only the first can be checked. It stays far from overflow.
fn add_and_norm(race: &Race) -> Result<Vec<Row>> {
    let (x, weight) = (input::<f32>(CACHED, 1), input::<f32>(COLS, 3));
    let norm = RmsNorm::new(&weight, EPSILON);
    type Call = fn(&RmsNorm<f32>, &[f32], &mut [f32], &mut [f32]);
    let side = |call: Call| {
        let (x, mut residual, mut y) = (&x, input(CACHED, 2), input(CACHED, 0));
        let sums: Vec<f64> = x.iter().zip(&*residual).map(|(x, r)| f64::from(x + r)).collect();
        call(&norm, x, &mut residual, &mut y);
        if !judge(&y, &exact::norm(&sums, &weight, None)).0 {
            return Err(WRONG);
        }
        unchecked(CACHED, move || call(&norm, x, &mut residual, &mut y))
    };
    let parts = side(|norm, x, residual, y| {
        wide(|| residual.iter_mut().zip(x).for_each(|(sum, x)| *sum += x));
        norm.apply(residual, y).expect(FITS);
    });
    race.run(
        side(|norm, x, residual, y| norm.add_apply(x, residual, y).expect(FITS)),
        [(PARTS, parts)],
    )
}

/// Compiles a loop for AVX2, so that the fused form does not win by the width of its vectors alone.
fn wide(work: impl FnOnce()) {
    #[target_feature(enable = "avx2")]
    fn with_avx2(work: impl FnOnce()) {
        work();
    }
    assert!(is_x86_feature_detected!("avx2"));
    // SAFETY: this CPU has AVX2.
    unsafe { with_avx2(work) }
}
