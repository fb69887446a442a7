//! Ratios of two routines from interleaved runs: `cargo bench --features rayon --bench headline`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use actkern::__private::Definition;
use actkern::{Activation, Elu, Layout, LeakyRelu, Prelu, Silu};
use actkern_harness::aligned::Aligned;
use actkern_harness::workload::inputs;

/// How long each routine runs in each round, and how long a comparison takes in all.
const TURN: Duration = Duration::from_millis(1);
const TOTAL: Duration = Duration::from_secs(2);
const LEAST_ROUNDS: usize = 15;

const ELU: Elu = Elu { alpha: 1.0 };
const LEAKY_RELU: LeakyRelu = LeakyRelu { alpha: 0.01 };

type Routine<'a> = &'a dyn Fn(&[f32], &mut [f32]);

/// The seconds that one of `calls` calls takes.
fn time(routine: Routine<'_>, x: &[f32], y: &mut [f32], calls: u32) -> f64 {
    let start = Instant::now();
    for _ in 0..calls {
        routine(black_box(x), black_box(&mut *y));
    }
    start.elapsed().as_secs_f64() / f64::from(calls)
}

/// Prints the least times of `ours` and of `other`, their ratio, and the ratio of the medians.
fn compare(title: &str, len: usize, ours: Routine<'_>, other: Routine<'_>) {
    let (x, y) = (&inputs(Elu::INFO, len), &mut Aligned::in_page_quarter(len, 0));
    let routines = [ours, other];
    let calls = routines.map(|routine| {
        time(routine, x, y, 1);
        (TURN.as_secs_f64() / time(routine, x, y, 3)).ceil() as u32
    });
    let (start, mut samples) = (Instant::now(), [Vec::new(), Vec::new()]);
    while start.elapsed() < TOTAL || samples[0].len() < LEAST_ROUNDS {
        (0..2).for_each(|side| samples[side].push(time(routines[side], x, y, calls[side])));
    }
    let [ours, other] = samples.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        [0, seconds.len() / 2].map(|rank| seconds[rank] * 1e9 / len as f64)
    });
    let [best, median] = [0, 1].map(|rank| other[rank] / ours[rank]);
    println!("{title:<44} {len:>9} {:>8.3} {:>8.3} {best:>8.2} {median:>8.2}", ours[0], other[0]);
}

fn main() {
    println!("f32 from -5 to 5; the quickest of interleaved rounds, in ns per element");
    println!("elu runs {}", ELU.kernel::<f32>().info().name());
    println!("leaky_relu runs {}\n", LEAKY_RELU.kernel::<f32>().info().name());
    println!(
        "{:<44} {:>9} {:>8} {:>8} {:>8} {:>8}",
        "first / second", "elements", "first", "second", "speed", "median"
    );

    compare("elu / a loop on f32::exp_m1", 4096, &|x, y| ELU.apply(x, y), &|x, y| {
        for (y, &x) in y.iter_mut().zip(x) {
            *y = if x < 0.0 { ELU.alpha * x.exp_m1() } else { x };
        }
    });
    compare("leaky_relu / copy_from_slice", 4096, &|x, y| LEAKY_RELU.apply(x, y), &|x, y| {
        y.copy_from_slice(x)
    });
    for len in [14_336, 1 << 24] {
        swiglu(len);
    }
    prelu("prelu, 3 channels last / a plain loop", 3, 1, Layout::ChannelsLast { channels: 3 });
    prelu(
        "prelu, 49 positions / a plain loop",
        64,
        49,
        Layout::ChannelsFirst { channels: 64, positions: 49 },
    );
    #[cfg(feature = "rayon")]
    parallel();
}

fn swiglu(len: usize) {
    let mut up = Aligned::in_page_quarter(len, 2);
    up.fill(0.75_f32);
    compare(
        "one-pass SwiGLU / silu, then a multiplying loop",
        len,
        &|gate, y| Silu.gated(gate, &up, y),
        &|gate, y| {
            Silu.apply(gate, y);
            y.iter_mut().zip(&up[..]).for_each(|(y, up)| *y *= up);
        },
    );
}

fn prelu(title: &str, channels: usize, positions: usize, layout: Layout) {
    let slopes = vec![0.25_f32; channels];
    let prelu = Prelu::new(&slopes, layout).expect("one slope for each channel");
    compare(title, 3 * 64 * 49, &|x, y| prelu.apply(x, y).expect("whole tensors"), &|x, y| {
        for ((x, y), slope) in
            x.chunks(positions).zip(y.chunks_mut(positions)).zip(slopes.iter().cycle())
        {
            y.iter_mut().zip(x).for_each(|(y, &x)| *y = if x < 0.0 { slope * x } else { x });
        }
    });
}

/// The sizes include the first at which each kind of op is split.
#[cfg(feature = "rayon")]
fn parallel() {
    use actkern::{Gelu, Relu};

    let threads = rayon::current_num_threads();
    for len in [1000, 1 << 17, 1 << 20] {
        let title = format!("gelu on {threads} threads / on one");
        compare(&title, len, &|x, y| Gelu.parallel().apply(x, y), &|x, y| Gelu.apply(x, y));
    }
    let softmax = actkern::Softmax::new();
    for len in [1 << 17, 1 << 20] {
        let title = format!("softmax on {threads} threads / on one");
        let on = |op: actkern::Softmax<'static, f32>| {
            move |x: &[f32], y: &mut [f32]| op.apply(x, y, 512).expect("whole rows")
        };
        compare(&title, len, &on(softmax.parallel()), &on(softmax));
    }
    for len in [1 << 21, 1 << 24] {
        let title = format!("relu on {threads} threads / on one");
        compare(&title, len, &|x, y| Relu.parallel().apply(x, y), &|x, y| Relu.apply(x, y));
    }
}
