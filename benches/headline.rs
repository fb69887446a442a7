//! Two ratios from one interleaved run: `cargo bench --bench headline`.

mod common;

use std::hint::black_box;
use std::time::{Duration, Instant};

use actkern::__private::Op;
use actkern::{Activation, Elu, LeakyRelu};

use crate::common::Buffers;

const LEN: usize = 4096;
const ROUNDS: usize = 201;
/// How long each routine runs in each round.
const TURN: Duration = Duration::from_millis(1);

const ELU: Elu = Elu { alpha: 1.0 };
const LEAKY_RELU: LeakyRelu = LeakyRelu { alpha: 0.01 };

type Routine = fn(&[f32], &mut [f32]);

fn elu_loop(x: &[f32], y: &mut [f32]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y = if x < 0.0 { ELU.alpha * x.exp_m1() } else { x };
    }
}

/// The seconds that one of `calls` calls takes.
fn time(routine: Routine, buffers: &mut Buffers<f32>, calls: u32) -> f64 {
    let (x, y) = (&buffers.x[..], &mut buffers.y[..]);
    let start = Instant::now();
    for _ in 0..calls {
        routine(black_box(x), black_box(&mut *y));
    }
    start.elapsed().as_secs_f64() / f64::from(calls)
}

fn main() {
    let routines: [(&str, Routine); 4] = [
        ("elu, a loop on f32::exp_m1", elu_loop),
        (ELU.kernel::<f32>().info().name(), |x, y| ELU.apply(x, y)),
        ("copy_from_slice", |x, y| y.copy_from_slice(x)),
        (LEAKY_RELU.kernel::<f32>().info().name(), |x, y| LEAKY_RELU.apply(x, y)),
    ];
    let buffers = &mut Buffers::new(Elu::info(), LEN);
    let calls = routines
        .map(|(_, routine)| (TURN.as_secs_f64() / time(routine, buffers, 200)).ceil() as u32);

    let rounds: Vec<[f64; 4]> = (0..ROUNDS)
        .map(|_| std::array::from_fn(|i| time(routines[i].1, buffers, calls[i])))
        .collect();
    let medians: [f64; 4] = std::array::from_fn(|i| {
        let mut seconds: Vec<f64> = rounds.iter().map(|round| round[i]).collect();
        seconds.sort_by(f64::total_cmp);
        seconds[ROUNDS / 2]
    });

    println!("{LEN} f32 elements from -6 to 6; the median of {ROUNDS} interleaved rounds");
    for ((name, _), seconds) in routines.iter().zip(medians) {
        println!(
            "  {name:<36} {:>9.0} ns {:>7.2} Gelem/s",
            seconds * 1e9,
            LEN as f64 / seconds / 1e9
        );
    }
    let [elu_loop, elu, copy, leaky_relu] = medians;
    println!("elu is {:.1} times as fast as the loop", elu_loop / elu);
    println!("leaky_relu takes {:.2} times as long as the copy", leaky_relu / copy);
}
