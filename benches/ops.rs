//! Criterion benchmarks, named `<dtype>_<op>/<what>/<elements>`. There are thousands, so
//! filter: `cargo bench --bench ops -- 'f32_elu/.*/4096'`.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod common;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod runner;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod cases {
    use std::hint::black_box;

    use actkern::{Activation, Error, Form, Tier};
    use actkern_harness::floats::Float;
    use actkern_harness::plain::PlainLoop;
    use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

    use crate::common::Buffers;

    /// In and out together, f32 takes 8 KiB, 32 KiB (L1), 256 KiB (L2) and 128 MiB (neither).
    const LENGTHS: [usize; 4] = [1 << 10, 1 << 12, 1 << 15, 1 << 24];

    type Routine<T> = Box<dyn Fn(&[T], &mut [T])>;

    pub fn run() {
        let c = &mut crate::runner::quick();
        include!(concat!(env!("ACTKERN_GENERATED"), "/benches.rs"));
        c.final_summary();
    }

    fn bench_op<T: Float, A: Activation>(c: &mut Criterion, op: A, names: &[&str]) {
        let routines = routines::<T, A>(op, names);
        let mut group = c.benchmark_group(format!("{}_{}", T::DTYPE, A::info().name));
        group.sampling_mode(SamplingMode::Flat);
        for len in LENGTHS {
            group.throughput(Throughput::ElementsAndBytes {
                elements: len as u64,
                bytes: (2 * len * size_of::<T>()) as u64,
            });
            // Criterion calls only the cases that pass its filter, so the others allocate nothing.
            let mut buffers = None;
            for (name, routine) in &routines {
                group.bench_function(BenchmarkId::new(*name, len), |bencher| {
                    let Buffers { x, y } =
                        buffers.get_or_insert_with(|| Buffers::new(A::info(), len));
                    let (x, y) = (&x[..], &mut y[..]);
                    bencher.iter(|| routine(black_box(x), black_box(&mut *y)));
                });
            }
        }
        group.finish();
    }

    fn routines<T: Float, A: Activation>(op: A, names: &[&str]) -> Vec<(&'static str, Routine<T>)> {
        let plain =
            PlainLoop::new(A::info(), Form::Plain, op.__params().expect("sensible parameters"));
        let mut routines: Vec<(_, Routine<T>)> = vec![
            ("copy_from_slice", Box::new(|x, y| y.copy_from_slice(x))),
            ("plain_loop", Box::new(move |x, y| plain.run(x, &[], y))),
            ("dispatched", Box::new(move |x, y| op.apply(x, y))),
        ];
        if op.fast().kernel::<T>().info().tier() == Tier::Fast {
            routines.push(("dispatched_fast", Box::new(move |x, y| op.fast().apply(x, y))));
        }
        for name in names {
            match op.kernel_named::<T>(name) {
                Ok(kernel) => {
                    routines.push((kernel.info().name(), Box::new(move |x, y| kernel.apply(x, y))))
                }
                // It is for another target, or a better CPU.
                Err(Error::UnknownKernel { .. } | Error::UnsupportedIsa(_)) => {}
                Err(error) => panic!("{error}"),
            }
        }
        routines
    }
}

fn main() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    cases::run();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    eprintln!("criterion is built for x86-64 and AArch64 only; `actkern sweep` times kernels here");
}
