//! Criterion benchmarks of softmax, named `<dtype>_softmax/<what>/<row length>`:
//! `cargo bench --bench softmax -- f32`.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod runner;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod cases {
    use std::hint::black_box;

    use actkern::Softmax;
    use actkern_harness::aligned::Aligned;
    use actkern_harness::floats::Float;
    use actkern_harness::random::Random;
    use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

    /// Attention rows, then vocabularies.
    const WIDTHS: [usize; 8] = [7, 16, 49, 200, 4096, 50_257, 128_256, 262_144];
    /// A call takes as many short rows as fit in this many elements.
    const ELEMENTS: usize = 4096;

    pub fn run() {
        let c = &mut crate::runner::quick();
        bench::<f32>(c);
        bench::<half::f16>(c);
        bench::<half::bf16>(c);
        c.final_summary();
    }

    fn bench<T: Float>(c: &mut Criterion) {
        let mut group = c.benchmark_group(format!("{}_softmax", T::DTYPE));
        group.sampling_mode(SamplingMode::Flat);
        for cols in WIDTHS {
            let (len, random) = (cols * (ELEMENTS / cols).max(1), &mut Random::new(1));
            // Each row keeps its first entry, and loses about half of the others at random.
            let mut input = |is_half_hidden: bool| {
                let mut x = Aligned::<T>::in_page_quarter(len, 1);
                for (index, x) in x.iter_mut().enumerate() {
                    let is_hidden = is_half_hidden && index % cols > 0 && random.index(2) == 0;
                    *x = T::nearest(if is_hidden { f64::NEG_INFINITY } else { random.within(6.0) });
                }
                x
            };
            let (ordinary, half_hidden) = (input(false), input(true));
            let mut y = Aligned::in_page_quarter(len, 0);
            let cases = [
                ("plain", Softmax::new(), &ordinary),
                ("half_minus_inf", Softmax::new(), &half_hidden),
                (
                    "scaled_and_masked",
                    Softmax::new().scale(0.125).mask(&half_hidden[..cols]),
                    &ordinary,
                ),
                ("log", Softmax::new().log(), &ordinary),
            ];
            group.throughput(Throughput::Elements(len as u64));
            for (name, op, x) in cases {
                group.bench_function(BenchmarkId::new(name, cols), |bencher| {
                    bencher.iter(|| op.apply(black_box(x), black_box(&mut y), cols).unwrap());
                });
            }
        }
        group.finish();
    }
}

fn main() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    cases::run();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    eprintln!("criterion is built for x86-64 and AArch64 only; `actkern sweep` times kernels here");
}
