//! `actkern sweep`.

use std::iter;
use std::path::PathBuf;
use std::time::Duration;

use actkern_harness::workload::DEFAULT_COLS;
use anyhow::Result;
use serde::Serialize;

use crate::catalog::{self, Kernel};
use crate::machine::{self, Cpu};
use crate::{files, output, pattern, plot, timing};

#[derive(clap::Args)]
pub struct Args {
    /// Words of a kernel's name, or a glob
    #[arg(value_name = "PATTERN", required = true)]
    pub patterns: Vec<String>,
    #[command(flatten)]
    pub folder: crate::folder::Args,
    /// Elements per call
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..=1 << 26))]
    len: u32,
    /// The row length for row ops, which take as many rows as fit in `--len`, and at least one
    #[arg(long, value_name = "N", default_value_t = DEFAULT_COLS as u32, value_parser = clap::value_parser!(u32).range(1..=1 << 26))]
    cols: u32,
    /// About how long to time for, in all
    #[arg(long, value_name = "MS", default_value_t = 2000)]
    millis: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also draw a bar chart
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    cpu: Cpu,
    len: u32,
    families: Vec<Family>,
}

#[derive(Serialize)]
struct Family {
    name: &'static str,
    /// The row length, for a row op.
    cols: Option<u32>,
    /// Absent if the op's reference is out of reach. Speed-ups are then over the first kernel.
    plain_loop: Option<Speed>,
    kernels: Vec<Speed>,
}

#[derive(Serialize)]
struct Speed {
    name: String,
    ns_per_element: f64,
    elements_per_second: f64,
    bytes_per_second: f64,
    speedup: f64,
    chosen: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let kernels = pattern::select_runnable(&args.patterns)?;
    args.svg.as_deref().map(files::destination).transpose()?;
    timing::warn_of_debug_build();
    if let Some(sign) = machine::emulator() {
        output::note(format_args!("warning: these timings are an emulator's: {sign}"));
    }

    let share = Duration::from_millis(args.millis.into()).div_f64(kernels.len() as f64);
    let progress = output::progress(kernels.len() as u64)?;
    let mut families = Vec::new();
    for family in kernels.chunk_by(|a, b| catalog::family(a) == catalog::family(b)) {
        progress.set_message(catalog::family(family[0]));
        families.push(time(family, args, share.mul_f64(family.len() as f64)));
        progress.inc(family.len() as u64);
    }
    drop(progress);

    let report = Report { cpu: Cpu::detect(), len: args.len, families };
    if args.json { output::print_json(&report) } else { output::print(report.text()) }?;
    args.svg.as_ref().map_or(Ok(()), |path| files::write(path, &report.chart()?))
}

fn time(kernels: &[Kernel], args: &Args, budget: Duration) -> Family {
    let name = catalog::family(kernels[0]);
    let mut workload = catalog::workload(kernels[0], args.len as usize, args.cols as usize);
    let cols = kernels[0].facts().family.is_row_op.then_some(args.cols);
    let mut baseline = format!(
        "{name}, {}",
        if workload.has_plain_loop() { "plain loop" } else { "f64 reference" }
    );
    baseline.extend(cols.map(|cols| format!(", rows of {cols}")));
    let elements = workload.elements() as f64;
    let baselines = usize::from(crate::folder::has_reference(kernels[0].op()));
    let entrants: Vec<_> =
        iter::repeat_n(None, baselines).chain(kernels.iter().copied().map(Some)).collect();
    let times = timing::race(&mut workload, &entrants, budget);
    let speed = |i: usize| {
        let ns_per_element = times[i] / elements;
        Speed {
            name: entrants[i].map_or_else(|| baseline.clone(), |kernel| kernel.name().to_owned()),
            ns_per_element,
            elements_per_second: 1e9 / ns_per_element,
            bytes_per_second: 1e9 / ns_per_element * (workload.bytes() as f64 / elements),
            speedup: times[0] / times[i],
            chosen: entrants[i].is_some_and(catalog::is_chosen),
        }
    };
    Family {
        name,
        cols,
        plain_loop: (0..baselines).map(speed).next(),
        kernels: (baselines..entrants.len()).map(speed).collect(),
    }
}

impl Family {
    fn speeds(&self) -> impl Iterator<Item = &Speed> {
        self.plain_loop.iter().chain(&self.kernels)
    }
}

impl Report {
    fn title(&self) -> String {
        format!("{}, {} elements per call", self.cpu, self.len)
    }

    fn text(&self) -> String {
        let cells = |speed: &Speed| {
            [
                speed.name.clone(),
                format!("{:.3}", speed.ns_per_element),
                format!("{:.3}", speed.elements_per_second / 1e9),
                format!("{:.2}", speed.bytes_per_second / 1e9),
                format!("{:.2}x", speed.speedup),
                if speed.chosen { "* dispatch" } else { "" }.to_owned(),
            ]
        };
        let rows = self
            .families
            .iter()
            .flat_map(|family| iter::once(Default::default()).chain(family.speeds().map(cells)));
        let headings = ["kernel", ">ns/element", ">G elements/s", ">GB/s", ">speed-up", ""];
        format!("{}\n\n{}", self.title(), output::table(headings, rows.skip(1)))
    }

    fn chart(&self) -> Result<String> {
        let bar = |speed: &Speed| plot::Bar {
            label: speed.name.clone(),
            value: speed.elements_per_second / 1e9,
            marked: speed.chosen,
        };
        let bars: Vec<_> = self.families.iter().flat_map(Family::speeds).map(bar).collect();
        plot::bars(&self.title(), "G elements/s; dispatch picks the orange", &bars)
    }
}
