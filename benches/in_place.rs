//! leaky_relu in place on 1,024 elements: `cargo bench --bench in_place`.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod runner;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod cases {
    use std::hint::black_box;
    use std::ops::Mul;

    use actkern::__private::Definition;
    use actkern::{Activation, LeakyRelu};
    use actkern_harness::aligned::Aligned;
    use actkern_harness::floats::Float;
    use actkern_harness::workload::inputs;
    use criterion::{BatchSize, Criterion, Throughput};

    const LEN: usize = 1024;
    const OP: LeakyRelu = LeakyRelu { alpha: 0.01 };
    /// Copies of the input for each timed batch: few enough to stay in the first-level cache.
    const BATCH: BatchSize = BatchSize::NumIterations(6);

    pub fn run() {
        let c = &mut crate::runner::quick();
        bench::<f32>(c);
        bench::<half::f16>(c);
        c.final_summary();
    }

    fn bench<T: Float + PartialOrd + Mul<Output = T>>(c: &mut Criterion) {
        let mut group = c.benchmark_group(format!("{}_leaky_relu_in_place", T::DTYPE));
        group.throughput(Throughput::ElementsAndBytes {
            elements: LEN as u64,
            bytes: (2 * LEN * size_of::<T>()) as u64,
        });
        let input = inputs::<T>(LeakyRelu::INFO, LEN);
        // Repeated calls would shrink the values to subnormals, so each gets a fresh copy, untimed.
        let fresh = || {
            let mut values = Aligned::in_page_quarter(LEN, 0);
            values.copy_from_slice(&input);
            values
        };
        let mut case = |name: &str, routine: &dyn Fn(&mut [T])| {
            group.bench_function(name, |bencher| {
                bencher.iter_batched_ref(fresh, |values| routine(black_box(values)), BATCH)
            });
        };

        case("plain_loop", &plain_loop);
        #[cfg(target_arch = "aarch64")]
        if actkern::Isa::Neonfp16.is_supported() {
            // SAFETY: the CPU has FP16.
            case("plain_loop_fp16", &|values| unsafe { plain_loop_fp16(values) });
        }
        case("dispatched", &|values| OP.apply_in_place(values));
        for kernel in
            actkern::kernels().filter_map(|kernel| OP.kernel_named::<T>(kernel.name()).ok())
        {
            case(kernel.info().name(), &|values| kernel.apply_in_place(values));
        }
        group.finish();
    }

    #[inline(always)]
    fn plain_loop<T: Float + PartialOrd + Mul<Output = T>>(values: &mut [T]) {
        let alpha = T::narrow(OP.alpha);
        for value in values {
            *value = if *value < T::default() { alpha * *value } else { *value };
        }
    }

    #[cfg(target_arch = "aarch64")]
    #[target_feature(enable = "fp16")]
    fn plain_loop_fp16<T: Float + PartialOrd + Mul<Output = T>>(values: &mut [T]) {
        plain_loop(values);
    }
}

fn main() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    cases::run();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    eprintln!("criterion is built for x86-64 and AArch64 only");
}
