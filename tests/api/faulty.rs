//! The harness must catch each kind of fault. These kernels for `exp` have one apiece.

mod rows;

use actkern::__private::{
    Buffer, CATALOG, Catalog, Entry, Facts, Function, OpInfo, Params, Reference, Routine, Rules,
    Scalars,
};
use actkern::KernelInfo;
use actkern_harness::check::{Checker, Effort, Outcome};
use libtest_mimic::Trial;

use crate::child;

const BLOCK: usize = 8;
const NAME: &str = "f32_exp_scalar_taylor_x8";

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![
        a_sound_kernel_passes,
        a_wrong_coefficient_is_caught,
        cancellation_at_a_root_is_caught,
        a_narrow_peak_of_error_is_caught,
        a_function_that_is_not_monotonic_is_caught,
        a_step_back_is_caught,
        a_lost_nan_is_caught,
        a_write_past_the_tail_is_caught,
        a_write_to_the_input_is_caught,
        a_skipped_tail_is_caught,
        reading_the_output_is_caught,
        an_overlapping_tail_in_place_is_caught,
        a_shortcut_that_misses_a_lane_is_caught,
        an_unroll_with_other_bits_is_caught,
        one_changed_result_changes_the_checksum,
    ];
    trials.push(child::trial(
        "faulty::a_read_outside_the_input_is_caught",
        a_read_outside_the_input_is_caught,
    ));
    trials.extend(clobbering::trials());
    trials.extend(rows::trials());
    trials
}

/// `e^x` by Taylor's series in f64, with the coefficient of the cube multiplied by `cube_factor`.
fn series(x: f32, cube_factor: f64) -> f32 {
    let x = f64::from(x).clamp(-150.0, 100.0);
    let n = (x * std::f64::consts::LOG2_E).round();
    let t = x - n * std::f64::consts::LN_2;
    let sum = (1..12).rfold(1.0, |sum, k| 1.0 + t * sum / f64::from(k));
    ((sum + (cube_factor - 1.0) * t * t * t / 6.0) * libm::exp2(n)) as f32
}

fn exp(x: f32) -> f32 {
    series(x, 1.0)
}

/// # Safety
///
/// Both must have `len` elements.
unsafe fn sound_row(len: usize, x: *const f32, y: *mut f32) {
    // SAFETY: the caller vouches for them.
    (0..len).for_each(|i| unsafe { *y.add(i) = exp(*x.add(i)) });
}

/// A kernel from a body over one row: its `len`, and pointers to `f32`.
macro_rules! entry {
    (|$len:ident, $x:ident, $y:ident| $body:expr) => {{
        unsafe fn entry($len: usize, buffers: *const Buffer, _: Scalars, rows: usize) {
            // SAFETY: only the harness calls it, with buffers that have room for the planted fault.
            unsafe {
                for [x, y] in (0..rows).map(|row| [0, 1].map(|at| (*buffers.add(at)).row(row))) {
                    let ($x, $y) = (x.cast::<f32>().cast_const(), y.cast::<f32>());
                    $body;
                }
            }
        }
        entry
    }};
    ($function:expr) => {
        entry!(|len, x, y| (0..len).for_each(|i| *y.add(i) = $function(*x.add(i))))
    };
}

const SOUND: Entry = entry!(exp);

fn kernel(name: &'static str, run: Entry, assembly: Option<Routine>) -> &'static KernelInfo {
    bounded_kernel(name, 1.51, run, assembly)
}

fn bounded_kernel(
    name: &'static str,
    max_ulp: f32,
    run: Entry,
    assembly: Option<Routine>,
) -> &'static KernelInfo {
    let assembly = assembly.map(|routine| &*Box::leak(Box::new(&*vec![routine].leak())));
    let (variant, unroll) = ("taylor", BLOCK as u16);
    leak(Facts {
        name,
        variant,
        unroll,
        max_ulp,
        run: Function::Rows(run),
        assembly,
        ..*scalar_pick("f32_exp_scalar").facts()
    })
}

/// The first of actkern's own kernels whose name starts so.
fn scalar_pick(start: &str) -> &'static KernelInfo {
    CATALOG.kernels().find(|kernel| kernel.name().starts_with(start)).expect(start)
}

fn leak(facts: Facts) -> &'static KernelInfo {
    // SAFETY: these kernels reach only the harness, which is built to survive their faults.
    Box::leak(Box::new(unsafe { KernelInfo::new(facts) }))
}

fn checker(kernels: Vec<&'static KernelInfo>) -> Checker {
    let catalog = Catalog { ops: CATALOG.ops, kernels: vec![&*kernels.leak()].leak(), tables: &[] };
    Checker::new(Box::leak(Box::new(catalog)), Effort::Emulated)
}

fn check(run: Entry) -> Outcome {
    checker(Vec::new()).check(kernel(NAME, run, None))
}

#[track_caller]
fn assert_fails(outcome: Outcome, check: &str, detail: &str) {
    let fault = outcome.expect_err("the harness passed a faulty kernel");
    assert!(fault.starts_with(check) && fault.contains(detail), "{fault}");
}

fn a_sound_kernel_passes() {
    assert_eq!(check(SOUND), Ok(()));
}

fn a_wrong_coefficient_is_caught() {
    // This costs about two ULP, and only at the ends of the reduced range.
    let wrong = entry!(|x| series(x, 1.000_02));
    assert_fails(check(wrong), "accuracy", "the bound rule");
}

/// Checks a kernel against a changed definition of `exp`, at this bound.
fn check_as(op: OpInfo, max_ulp: f32, run: Entry) -> Outcome {
    let op = &*Box::leak(Box::new(OpInfo { ceiling: max_ulp, worst: &[], ..op }));
    let catalog = Catalog { ops: vec![op].leak(), kernels: &[], tables: &[] };
    Checker::new(Box::leak(Box::new(catalog)), Effort::Emulated)
        .check(bounded_kernel(NAME, max_ulp, run, None))
}

fn exp_info() -> &'static OpInfo {
    CATALOG.op("exp").unwrap()
}

/// The rules of `exp`, less those on its values.
fn free_rules(params: &Params) -> Rules {
    let range = [f32::NEG_INFINITY, f32::INFINITY];
    Rules { range, saturates_below: None, step_back: None, ..(exp_info().rules)(params) }
}

fn cancellation_at_a_root_is_caught() {
    let crossing = OpInfo {
        reference: Reference::Unary(|x, _| libm::exp(x) - 5.0),
        rules: free_rules,
        ..*exp_info()
    };
    assert_fails(check_as(crossing, 1e6, entry!(|x| exp(x) - 5.0)), "accuracy", "x = 1.60943");
    let touching = OpInfo {
        reference: Reference::Unary(|x, _| (libm::exp(x) - 5.0).abs()),
        rules: |params| Rules { monotonic: false, ..free_rules(params) },
        ..*exp_info()
    };
    let wrong = entry!(|x| (exp(x) - 5.0).abs());
    assert_fails(check_as(touching, 1e6, wrong), "accuracy", "x = 1.60943");
}

fn a_narrow_peak_of_error_is_caught() {
    // The error is above 1,000 ULP on about a hundred inputs, and falls away slowly from there.
    let wrong = entry!(|x: f32| {
        let distance = f64::from(x - 3.3).abs();
        let error = 2000.0 / (1.0 + distance * 1e5).sqrt();
        if distance < 0.5 { f32::from_bits(exp(x).to_bits() + error as u32) } else { exp(x) }
    });
    let op = OpInfo { rules: free_rules, ..*exp_info() };
    assert_fails(check_as(op, 1000.0, wrong), "accuracy", "the bound rule");
}

fn a_function_that_is_not_monotonic_is_caught() {
    let op =
        OpInfo { reference: Reference::Unary(|x, _| x.abs()), rules: free_rules, ..*exp_info() };
    assert_fails(check_as(op, 1.0, entry!(f32::abs)), "monotonic", "the reference has fallen");
}

fn a_step_back_is_caught() {
    let wobbly = entry!(|x: f32| {
        let is_raised = (0.1..0.2).contains(&x) && x.to_bits() % 2 == 1;
        f32::from_bits(exp(x).to_bits() + 2 * u32::from(is_raised))
    });
    let declaring = |rules| OpInfo { rules, ..*exp_info() };
    let [one, two] = [
        declaring(|params| Rules { step_back: Some(1.0), ..free_rules(params) }),
        declaring(|params| Rules { step_back: Some(2.0), ..free_rules(params) }),
    ];
    assert_fails(check_as(one, 3.0, wobbly), "monotonic", "the step_back rule");
    assert_eq!(check_as(two, 3.0, wobbly), Ok(()));
}

fn a_lost_nan_is_caught() {
    let wrong = entry!(|x: f32| exp(x.max(-200.0)));
    assert_fails(check(wrong), "accuracy", "the nan rule");
    let outcome = checker(Vec::new()).check_value(kernel(NAME, wrong, None), f64::NAN, f64::NAN);
    assert_fails(outcome, "x = NaN", "the nan rule");
}

fn a_write_past_the_tail_is_caught() {
    // It stays within the cache line, as a vector store would, and so never reaches a fence.
    let wrong = entry!(|len, x, y| {
        sound_row(len, x, y);
        if len == 2 * BLOCK + 3 && !y.add(len).addr().is_multiple_of(64) {
            *y.add(len) = 0.0;
        }
    });
    assert_fails(check(wrong), "lengths", "wrote past the end");
}

fn a_write_to_the_input_is_caught() {
    let wrong = entry!(|len, x, y| (0..len).for_each(|i| {
        let result = exp(*x.add(i));
        (*x.cast_mut().add(i), *y.add(i)) = (result, result);
    }));
    assert_fails(check(wrong), "accuracy", "of the input");
}

fn a_skipped_tail_is_caught() {
    let wrong = entry!(|len, x, y| {
        let done = if len == 3 * BLOCK + 1 { len - 1 } else { len };
        sound_row(done, x, y)
    });
    assert_fails(check(wrong), "lengths", "as element 24 of 25");
}

fn reading_the_output_is_caught() {
    let wrong = entry!(|len, x, y| (0..len).for_each(|i| {
        let zero = if x == y { 0.0 } else { 0.0 * *y.add(i) };
        *y.add(i) = exp(*x.add(i)) + zero;
    }));
    assert_fails(check(wrong), "lengths", "Apart");
}

fn an_overlapping_tail_in_place_is_caught() {
    let wrong = entry!(|len, x, y| {
        let (whole, last) = (len - len % BLOCK, len.saturating_sub(BLOCK));
        (0..whole).chain(last..len).for_each(|i| *y.add(i) = exp(*x.add(i)))
    });
    assert_fails(check(wrong), "lengths", "OverInput");
}

fn a_shortcut_that_misses_a_lane_is_caught() {
    // The guard skips lane 5, and the cheap formula is wrong only where results are subnormal.
    let wrong = entry!(|len, x, y| (0..len).step_by(BLOCK).for_each(|start| {
        let lanes = start..len.min(start + BLOCK);
        let is_cheap = lanes.len() == BLOCK
            && lanes.clone().all(|i| i % BLOCK == 5 || (*x.add(i)).abs() < 4.0);
        for i in lanes {
            let result = exp(*x.add(i));
            *y.add(i) = if is_cheap && result.is_subnormal() { 0.0 } else { result };
        }
    }));
    let fault = check(wrong).expect_err("the harness passed a faulty kernel");
    assert!(fault.contains("but 0e0"), "{fault}");
}

/// Within the bound, but one ULP from [`SOUND`] at one input.
const NUDGED: Entry = entry!(|x: f32| if x == 1.0 { exp(x).next_up() } else { exp(x) });

fn an_unroll_with_other_bits_is_caught() {
    assert_eq!(check(NUDGED), Ok(()));
    let twins = vec![kernel("f32_exp_scalar_taylor_x1", SOUND, None), kernel(NAME, NUDGED, None)];
    assert_fails(checker(twins.clone()).check(twins[1]), "twin", "from f32_exp_scalar_taylor_x1");
}

fn one_changed_result_changes_the_checksum() {
    // A checksum does not judge, so the identity serves. NaNs and the sign of a zero are free.
    let sum = |run| checker(Vec::new()).checksum(kernel(NAME, run, None)).unwrap();
    let plain = sum(entry!(|x: f32| x));
    assert_ne!(sum(entry!(|x: f32| if x == 1.0 { x.next_up() } else { x })), plain);
    assert_eq!(sum(entry!(|x: f32| if x == 0.0 || x.is_nan() { -x } else { x })), plain);
}

/// The child's part: checks a kernel that reads one element beyond the side that `SIDE` points to.
pub fn check_reader<const SIDE: isize>() {
    unsafe fn reader<const SIDE: isize>(
        len: usize,
        buffers: *const Buffer,
        params: Scalars,
        rows: usize,
    ) {
        let beyond = if SIDE > 0 { len.cast_signed() } else { -1 };
        // SAFETY: the read is the planted fault, and at worst ends this child process.
        unsafe {
            (*buffers).start.cast::<f32>().wrapping_offset(beyond).read_volatile();
            SOUND(len, buffers, params, rows);
        }
    }
    println!("survived with {:?}", check(reader::<SIDE>));
}

fn a_read_outside_the_input_is_caught() {
    for role in ["read-past-the-end", "read-before-the-start"] {
        let output = child::run(role, &[]);
        let report = format!("the kernel {NAME} touched memory outside its slices");
        assert!(!output.status.success(), "{role}: {output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(&report), "{role}: {output:?}");
    }
}

mod clobbering {
    use super::*;

    /// For each architecture with assembly kernels: registers, and code that changes one and returns.
    macro_rules! routines {
        ($($(#[$cfg:meta])+ extern $abi:literal { $($register:literal => $code:literal,)+ })+) => {{
            #[allow(unused_mut)]
            let mut routines: Vec<(&str, Routine)> = Vec::new();
            $($(#[$cfg])+ routines.extend([$({
                #[unsafe(naked)]
                unsafe extern $abi fn routine(_: usize, _: *const Buffer, _: Scalars, _: usize) {
                    std::arch::naked_asm!($code)
                }
                ($register, routine as Routine)
            }),+]);)+
            routines
        }};
    }

    pub fn trials() -> impl Iterator<Item = Trial> {
        let routines = routines! {
            #[cfg(target_arch = "x86_64")]
            extern "sysv64" {
                "rbx" => "not rbx; ret",
                "rbp" => "not rbp; ret",
                "r15" => "mov r15d, r15d; ret",
            }
            #[cfg(target_arch = "aarch64")]
            extern "C" {
                "x19" => "mvn x19, x19\nret",
                "x28" => "mov w28, w28\nret",
                "d15" => "fmov d15, xzr\nret",
            }
            #[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
            extern "C" {
                "r4" => "mvn r4, r4\nbx lr",
                "r11" => "mvn r11, r11\nbx lr",
                "d8" => ".fpu vfpv3-d16\nvmov d8, r0, r1\nbx lr",
            }
            #[cfg(target_arch = "riscv64")]
            extern "C" {
                "s1" => "not s1, s1\nret",
                "s11" => "not s11, s11\nret",
                "fs0" => ".option push\n.option arch, +d\nfmv.d.x fs0, zero\nret\n.option pop",
            }
        };
        routines.into_iter().map(|(register, routine)| {
            Trial::test(format!("faulty::a_clobbered_{register}_is_caught"), move || {
                let outcome = checker(Vec::new()).check(kernel(NAME, SOUND, Some(routine)));
                assert_fails(outcome, "registers", &format!("changed {register} at"));
                Ok(())
            })
        })
    }
}
