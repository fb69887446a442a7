//! `actkern list`.

use actkern::DType;
use actkern_harness::judge::Judge;
use anyhow::Result;
use serde::Serialize;

use crate::catalog::{self, Kernel};
use crate::{output, pattern};

#[derive(clap::Args)]
pub struct Args {
    /// Words of a kernel's name, or a glob [default: every kernel]
    #[arg(value_name = "PATTERN")]
    pub patterns: Vec<String>,
    #[command(flatten)]
    pub folder: crate::folder::Args,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    name: &'static str,
    op: &'static str,
    dtype: &'static str,
    form: &'static str,
    tier: String,
    isa: &'static str,
    variant: &'static str,
    unroll: usize,
    assembly: bool,
    max_ulp: f32,
    /// An absolute error up to this does not count against `max_ulp`.
    excused_absolute: f64,
    eligible: bool,
    runs: bool,
    pick: bool,
    chosen: bool,
}

impl Listing {
    fn new(kernel: Kernel) -> Self {
        let op = catalog::current()
            .op(kernel.op())
            .filter(|_| kernel.dtype() != DType::U8 && !kernel.facts().family.is_row_op);
        let judge = op.map(|op| Judge::new(kernel, op, op.example));
        Self {
            name: kernel.name(),
            op: kernel.op(),
            dtype: kernel.dtype().name(),
            form: catalog::form_name(kernel),
            tier: catalog::tier_name(kernel.tier()),
            isa: kernel.isa().name(),
            variant: kernel.variant(),
            unroll: kernel.unroll(),
            assembly: kernel.is_assembly(),
            max_ulp: kernel.max_ulp(),
            excused_absolute: judge.map_or(0.0, |judge| judge.excused_error()),
            eligible: kernel.facts().eligible,
            runs: kernel.isa().is_supported(),
            pick: catalog::is_pick(kernel),
            chosen: catalog::is_chosen(kernel),
        }
    }

    fn cells(&self) -> [String; 5] {
        let dispatch = match (self.chosen, self.pick) {
            (true, _) => "* chosen here".to_owned(),
            (false, true) => format!("pick for {}", self.isa),
            (false, false) => String::new(),
        };
        [
            self.name.to_owned(),
            self.form.to_owned(),
            output::bound(self.max_ulp.into(), self.excused_absolute),
            if self.runs { "yes" } else { "no" }.to_owned(),
            dispatch,
        ]
    }
}

pub fn run(args: &Args) -> Result<()> {
    let listings: Vec<Listing> =
        pattern::select(&args.patterns)?.into_iter().map(Listing::new).collect();
    if args.json {
        output::print_json(&listings)
    } else {
        output::print(output::table(
            ["kernel", "form", ">max ULP", "runs", "dispatch"],
            listings.iter().map(Listing::cells),
        ))
    }
}
