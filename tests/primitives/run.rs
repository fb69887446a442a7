//! Runs each probe's kernels against its model, and puts those of `ops/` through the harness. It reads
//! `ACTKERN_EXPECT_ISAS`, `ACTKERN_TEST_ISAS` and `ACTKERN_TEST_EFFORT` as the kernel tests do.

mod calls;
mod model;
mod operands;
mod references;

use std::collections::BTreeSet;
use std::env;
use std::process::ExitCode;
use std::sync::{LazyLock, Mutex};

use actkern::__private::Buffer;
use actkern::{DType, Isa, KernelInfo};
use actkern_harness::check::{Checker, Effort};
use libtest_mimic::{Arguments, Failed, Trial};

use crate::model::Expected::{self, *};
use crate::model::Machine;
use crate::operands::widen;
use crate::ops::actkern_generated::CATALOG;

mod ops {
    actkern::include_ops!();
}

/// Specs must name a reference, and probes have models instead.
fn no_reference(_: f64, _: f64, _: f64, _: f64) -> f64 {
    f64::NAN
}

struct Case {
    m: Machine,
    a: f32,
    b: f32,
    c: f32,
    d: f32,
    i: i32,
    j: i32,
}

struct Probe {
    name: &'static str,
    formula: &'static str,
    model: fn(Case) -> Expected,
}

macro_rules! probes {
    ($($needs:expr => { $($name:ident: $formula:literal => $model:expr;)+ })+) => {
        const PROBES: &[Probe] = &[$($(Probe { name: concat!("probe_", stringify!($name)), formula: $formula, model: $model },)+)+];
    };
}
include!("probes.rs");

fn truth(holds: bool) -> Expected {
    Exactly(holds.into())
}

fn integer(bits: i32) -> Expected {
    Exactly(f32::from_bits(bits.cast_unsigned()))
}

/// The ISA of each kernel that has run.
static RAN: Mutex<Vec<Isa>> = Mutex::new(Vec::new());

static CHECKER: LazyLock<Checker> = LazyLock::new(|| {
    let is_emulated = env::var_os("ACTKERN_TEST_EFFORT").is_some_and(|effort| effort == "emulated");
    Checker::new(CATALOG, if is_emulated { Effort::Emulated } else { Effort::Native })
});

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let tested = isas_named_by("ACTKERN_TEST_ISAS");
    let mut trials = vec![
        Trial::test("isas_are_as_expected", isas_are_as_expected),
        Trial::test("streams_are_found_by_name", calls::streams_are_found_by_name),
        Trial::test("a_residual_is_laid_out_like_x", calls::a_residual_is_laid_out_like_x),
    ];
    // A probe of 16-bit lanes has other kernels only because every op must.
    let is_filler = |kernel: &KernelInfo| {
        kernel.variant().is_empty()
            && ["probe_i16_", "probe_native_"].iter().any(|start| kernel.op().starts_with(start))
    };
    trials.extend(CATALOG.kernels().filter(|kernel| !is_filler(kernel)).map(|kernel| {
        let isa = kernel.isa();
        let is_wanted = tested.as_ref().is_none_or(|names| names.contains(isa.name()));
        Trial::test(kernel.name(), move || check(kernel))
            .with_ignored_flag(!(is_wanted && isa.is_supported()))
    }));
    let conclusion = libtest_mimic::run(&arguments, trials);
    if !arguments.list {
        println!("{}", actkern_harness::tally(&RAN.lock().unwrap()));
    }
    conclusion.exit_code()
}

fn isas_named_by(variable: &str) -> Option<BTreeSet<String>> {
    let list = env::var(variable).ok().filter(|list| !list.is_empty())?;
    Some(list.split(',').map(str::to_owned).collect())
}

fn isas_are_as_expected() -> Result<(), Failed> {
    let supported =
        Isa::all().filter(|isa| isa.is_supported()).map(|isa| isa.to_string()).collect();
    if isas_named_by("ACTKERN_EXPECT_ISAS").is_some_and(|expected| expected != supported) {
        return Err(format!("ACTKERN_EXPECT_ISAS differs from the CPU's {supported:?}").into());
    }
    let back_end = |kernel: &KernelInfo| (kernel.isa().name(), kernel.is_assembly());
    let probed: BTreeSet<_> = CATALOG.kernels().map(back_end).collect();
    match actkern::kernels().find(|kernel| !probed.contains(&back_end(kernel))) {
        Some(kernel) => Err(format!("the back end of {} has no probes", kernel.name()).into()),
        None => Ok(()),
    }
}

fn check(kernel: &'static KernelInfo) -> Result<(), Failed> {
    match PROBES.iter().find(|probe| probe.name == kernel.op()) {
        Some(probe) => check_against_model(kernel, probe)?,
        None => CHECKER.check(kernel)?,
    }
    RAN.lock()?.push(kernel.isa());
    Ok(())
}

fn check_against_model(kernel: &'static KernelInfo, probe: &Probe) -> Result<(), Failed> {
    let (dtype, machines) = (kernel.dtype(), Machine::all_for(kernel));
    let pairs = if probe.name == "probe_round_trip" {
        operands::all_halves()
    } else {
        operands::pairs(dtype)
    };
    let has_parameters =
        probe.formula.split(|c: char| !c.is_alphanumeric()).any(|word| word == "c");
    let mut judged = 0;
    for [c, d] in operands::PARAMETERS.into_iter().take(if has_parameters { usize::MAX } else { 1 })
    {
        let results = match dtype {
            DType::F32 => run(kernel, &pairs, [c, d], |bits| bits)?,
            _ => run(kernel, &pairs, [c, d], |bits| bits as u16)?,
        };
        let [c, d] =
            [c, d].map(|p| model::round(machines[0].arithmetic, p.into(), f64::round_ties_even));
        for (&pair, result) in pairs.iter().zip(results) {
            let ([a, b], [i, j]) =
                (pair.map(|bits| widen(dtype, bits)), pair.map(u32::cast_signed));
            let (found, on) =
                (widen(dtype, result), |m| (probe.model)(Case { m, a, b, c, d, i, j }));
            let expected = on(machines[0]);
            if !expected.allows(dtype, result)
                && !machines[1..].iter().any(|&m| on(m).allows(dtype, result))
            {
                return Err(format!(
                    "`{}` gives {found:?} ({result:#x}), not {expected:?}, for a = {a:?} ({i:#x}), \
                     b = {b:?} ({j:#x}), c = {c:?}, d = {d:?}",
                    probe.formula
                )
                .into());
            }
            judged += usize::from(!matches!(expected, Free));
        }
    }
    if judged < 500 {
        return Err(format!("only {judged} cases are within the contract").into());
    }
    Ok(())
}

/// The bits of the kernel's results. `T` is the integer as wide as its dtype.
fn run<T: Copy + Default + Into<u32>>(
    kernel: &KernelInfo,
    pairs: &[[u32; 2]],
    [c, d]: [f32; 2],
    narrow: fn(u32) -> T,
) -> Result<Vec<u32>, Failed> {
    if !kernel.isa().is_supported() || size_of::<T>() != kernel.dtype().size() {
        return Err("this CPU cannot run the kernel on this type".into());
    }
    let [a, b] = [0, 1].map(|side| pairs.iter().map(|pair| narrow(pair[side])).collect::<Vec<T>>());
    let mut y = vec![T::default(); pairs.len()];
    let params = [c, d, 0.0, 0.0];
    let starts = [a.as_ptr().cast_mut(), y.as_mut_ptr(), b.as_ptr().cast_mut()];
    let buffers = starts.map(|start| Buffer { start: start.cast(), stride: 0 });
    // SAFETY: the CPU and the element size are checked above. A probe's streams are `x`, `y` and
    // `b`, and each buffer is one row of the same length, which is not 0.
    unsafe { kernel.facts().run.call(y.len(), buffers.as_ptr(), params.as_ptr().cast(), 1) };
    Ok(y.into_iter().map(Into::into).collect())
}
