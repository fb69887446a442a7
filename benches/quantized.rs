//! Criterion benchmarks of `Quantized` on image layers: `cargo bench --bench quantized -- hard_swish`.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod runner;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod cases {
    use std::hint::black_box;

    use actkern::{HardSwish, QuantParams, Quantized, Rows};
    use actkern_harness::aligned::Aligned;
    use actkern_harness::codes::{every_code, table_loop};
    use actkern_harness::random::Random;
    use criterion::measurement::WallTime;
    use criterion::{BenchmarkGroup, BenchmarkId, SamplingMode, Throughput};

    /// The side and the channels of the layers of an image network.
    const SHAPES: [(usize, usize); 6] =
        [(224, 16), (112, 32), (56, 64), (28, 128), (14, 256), (7, 512)];

    pub fn run() {
        let c = &mut crate::runner::quick();
        hard_swish(c.benchmark_group("u8_hard_swish"));
        c.final_summary();
    }

    /// At scale 1 every result equals ReLU's, so dispatch may take a clamp. The lookups show the
    /// speed at other scales.
    fn hard_swish(mut group: BenchmarkGroup<'_, WallTime>) {
        let q = QuantParams { scale: 1.0, zero_point: 127 };
        let dispatched = Quantized::<u8>::new(HardSwish, q, q).expect("usable parameters");
        let mut table = every_code();
        dispatched.apply_in_place(&mut table);
        let lookups = actkern::kernels()
            .map(|kernel| kernel.name())
            .filter(|name| name.starts_with("u8_lut_"));
        let lookups = lookups.filter_map(|name| Some((name, dispatched.with_kernel(name).ok()?)));
        let routines: Vec<_> =
            [("dispatched", dispatched.clone())].into_iter().chain(lookups).collect();

        for (side, channels) in SHAPES {
            let (shape, len) = (Rows::new(side * side, channels), side * side * channels);
            let id = |name: &str| BenchmarkId::new(name, format!("{side}x{side}x{channels}"));
            bench(&mut group, id("plain_loop"), len, |x, y| table_loop(&table, x, y));
            for (name, quantized) in &routines {
                bench(&mut group, id(name), len, |x, y| {
                    quantized.apply_rows(x, y, shape).expect("buffers of the shape");
                });
            }
        }
        group.finish();
    }

    fn bench(
        group: &mut BenchmarkGroup<'_, WallTime>,
        id: BenchmarkId,
        len: usize,
        routine: impl Fn(&[u8], &mut [u8]),
    ) {
        let mut random = Random::new(1);
        let (mut x, mut y) = (Aligned::in_page_quarter(len, 1), Aligned::in_page_quarter(len, 0));
        x.fill_with(|| random.bits() as u8);
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::ElementsAndBytes {
            elements: len as u64,
            bytes: 2 * len as u64,
        });
        group.bench_function(id, |bencher| {
            bencher.iter(|| routine(black_box(&x), black_box(&mut y)));
        });
    }
}

fn main() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    cases::run();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    eprintln!("criterion is built for x86-64 and AArch64 only; `actkern sweep` times kernels here");
}
