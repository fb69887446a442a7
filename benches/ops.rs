//! Criterion benchmarks of every kernel, named `<family>/<what>/<size>`. There are thousands, so
//! filter: `cargo bench --bench ops -- 'f32_elu/.*/4096'`.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod runner;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod cases {
    use std::collections::HashMap;
    use std::time::Instant;

    use actkern::__private::CATALOG;
    use actkern::KernelInfo;
    use actkern_harness::workload::{DEFAULT_COLS, Workload};
    use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

    /// Each family, with its kernels for every target.
    const FAMILIES: &[(&str, &[&str])] =
        include!(concat!(env!("ACTKERN_GENERATED"), "/benches.rs"));
    /// In and out together, f32 takes 8 KiB, 32 KiB (L1), 256 KiB (L2) and 128 MiB (neither).
    const LENGTHS: [usize; 4] = [1 << 10, 1 << 12, 1 << 15, 1 << 24];
    /// The rows and columns for a row op: attention rows, a hidden layer and a vocabulary.
    const SHAPES: [(usize, usize); 4] = [(256, 16), (20, DEFAULT_COLS), (1, 4096), (1, 128_256)];

    pub fn run() {
        let c = &mut crate::runner::quick();
        let runnable = actkern::kernels().filter(|kernel| kernel.isa().is_supported());
        let runnable: HashMap<_, _> = runnable.map(|kernel| (kernel.name(), kernel)).collect();
        for (family, names) in FAMILIES {
            let kernels =
                Vec::from_iter(names.iter().filter_map(|name| runnable.get(name).copied()));
            // Without the `half` feature, a 16-bit family has none.
            if !kernels.is_empty() {
                bench_family(c, family, &kernels);
            }
        }
        c.final_summary();
    }

    fn bench_family(c: &mut Criterion, family: &str, kernels: &[&'static KernelInfo]) {
        let (model, is_row_op) = (kernels[0], kernels[0].facts().family.is_row_op);
        let is_own = |pick: &KernelInfo| kernels.iter().any(|kernel| kernel.name() == pick.name());
        let chosen = CATALOG.tables().map(|table| table.chosen()).find(|pick| is_own(pick));
        let small = Workload::new(model, 1024, 1024);
        let baseline = if small.has_plain_loop() { "plain_loop" } else { "f64_reference" };

        let mut group = c.benchmark_group(family);
        group.sampling_mode(SamplingMode::Flat);
        for (rows, cols) in if is_row_op { SHAPES } else { LENGTHS.map(|len| (1, len)) } {
            let size = if is_row_op { format!("{rows}x{cols}") } else { cols.to_string() };
            let elements = (rows * cols) as u64;
            let bytes = elements * (small.bytes() / small.elements()) as u64;
            group.throughput(Throughput::ElementsAndBytes { elements, bytes });
            // Criterion calls only the cases that pass its filter, so the others allocate nothing.
            let mut workload = None;
            let mut case = |name: &str, routine: &dyn Fn(&mut Workload, u64)| {
                group.bench_function(BenchmarkId::new(name, &size), |bencher| {
                    let workload =
                        workload.get_or_insert_with(|| Workload::new(model, rows * cols, cols));
                    bencher.iter_custom(|calls| {
                        let start = Instant::now();
                        routine(workload, calls);
                        start.elapsed()
                    });
                });
            };
            case("copy_from_slice", &Workload::run_copy);
            case(baseline, &Workload::run_baseline);
            // One closure serves both, so that they also run at one depth of the stack.
            let named = kernels.iter().map(|&kernel| (kernel.name(), kernel));
            for (name, kernel) in chosen.map(|pick| ("dispatched", pick)).into_iter().chain(named) {
                case(name, &|workload, calls| workload.run(kernel, calls));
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
