//! Each rule of the contract refuses what it should, and each allowance reaches no further than it should.

use actkern::__private::{CATALOG, OpInfo, Params, Reference, Rules};
use actkern::{DType, Tier};
use actkern_harness::form::Form;
use actkern_harness::judge::{Fault, Judge, Subject};

const INF: f64 = f64::INFINITY;
const ULP_OF_1: f64 = f32::EPSILON as f64;
const F32: Subject = Subject {
    dtype: DType::F32,
    tier: Tier::Accurate,
    form: Form::Plain,
    fused: true,
    flushes: false,
    rounds_params: false,
    max_ulp: 99.0,
    eligible: true,
};
const F16: Subject = Subject { dtype: DType::F16, ..F32 };
const FAST: Subject = Subject { tier: Tier::Fast, ..F32 };
const UNFUSED: Subject = Subject { fused: false, ..F32 };

fn judge(subject: Subject, op: &str) -> Judge {
    let op = CATALOG.op(op).unwrap();
    Judge::new(subject, op, op.example)
}

fn fault(subject: Subject, op: &str, x: f64, y: f64) -> Option<Fault> {
    judge(subject, op).check(x, 0.0, y).fault
}

#[test]
fn each_edge_rule_has_its_fault() {
    for (op, x, y, expected) in [
        ("relu", f64::NAN, 0.0, Fault::Nan),
        ("gelu", -INF, f64::NAN, Fault::Nan),
        ("log", -1.0, 0.0, Fault::Nan),
        ("softsign", INF, 1.0 - ULP_OF_1, Fault::Limit),
        ("exp", 88.5, INF, Fault::Overflow),
        ("log", 0.0, f32::MIN.into(), Fault::Overflow),
        ("sigmoid", 16.0, 1.0 + ULP_OF_1, Fault::Range),
        ("elu", -100.0, ULP_OF_1 / 2.0 - 1.0, Fault::Saturation),
        ("tanh", -0.0, 0.0, Fault::ZeroSign),
        ("gelu", -1.0, 0.1, Fault::Shrink),
        ("exp", 0.0, 1.0 + 3.0 * ULP_OF_1, Fault::Bound),
    ] {
        assert_eq!(fault(F32, op, x, y), Some(expected), "{op}({x}) = {y}");
    }
    assert_eq!(fault(F32, "exp", 89.0, INF), None);
    assert_eq!(fault(F32, "expm1minus", 1.0, f64::NAN), None);
    assert_eq!(fault(F16, "expm1minus", 3.0, -1.0), Some(Fault::Nan));
}

#[test]
fn the_bound_is_the_lower_of_the_declared_one_and_the_ceiling() {
    let (declared, gated) = (Subject { max_ulp: 1.5, ..F32 }, Subject { form: Form::Gated, ..F32 });
    let bounds = [declared, F32, UNFUSED, FAST, gated].map(|subject| judge(subject, "exp").bound());
    assert_eq!(bounds, [1.5, 2.0, 4.0, 6.0, 4.5]);
    assert_eq!(judge(UNFUSED, "elu").bound(), 5.0);
    assert_eq!(judge(Subject { max_ulp: 2.5, ..gated }, "exp").bound(), 2.5);
    assert_eq!([UNFUSED, FAST].map(|subject| judge(subject, "leaky_relu").bound()), [0.5; 2]);
}

#[test]
fn allowances_belong_to_their_tier_and_isa() {
    let bound = Some(Fault::Bound);
    let flushing = Subject { flushes: true, ..F32 };
    assert_eq!(
        [F32, FAST, flushing].map(|subject| fault(subject, "exp", -90.0, 0.0)),
        [bound, None, None]
    );
    assert_eq!(
        [F32, FAST, F16].map(|subject| fault(subject, "gelu", -5.25, 0.0)),
        [bound, None, bound]
    );
    assert_eq!([fault(FAST, "gelu", -5.0, 0.0), fault(FAST, "exp", -20.0, 0.0)], [bound; 2]);
    assert_eq!(
        [F32, flushing].map(|subject| fault(subject, "log", 1e-40, -INF)),
        [Some(Fault::Overflow); 2]
    );
    let near_zero = |subject| fault(subject, "hard_sigmoid", (-3.0_f32).next_up().into(), 0.0);
    assert_eq!([F32, UNFUSED].map(near_zero), [bound, None]);
}

#[test]
fn narrow_types_stay_below_one_ulp_or_round_correctly() {
    assert_eq!(fault(F16, "exp", 0.0, 1.0 + 1.0 / 1024.0), Some(Fault::Bound));
    let clamp = Judge::new(F16, CATALOG.op("clamp").unwrap(), [0.0, 1.0007, 0.0, 0.0]);
    assert_eq!(clamp.check(2.0, 0.0, 1.0 + 1.0 / 1024.0).fault, None);
    assert!(clamp.check(2.0, 0.0, 1.0).fault.is_some());
}

#[test]
fn two_input_forms_use_their_second_input() {
    let exact = |form| judge(Subject { form, ..F32 }, "relu").exact(3.0, -2.0);
    assert_eq!([Form::Plain, Form::Gated, Form::Bias].map(exact), [3.0, -6.0, 1.0]);
    let overflowed = |up| judge(Subject { form: Form::Gated, ..F32 }, "exp").exact(100.0, up);
    assert!(overflowed(-1e-30) == -INF && overflowed(0.0).is_nan());
}

#[test]
fn a_gate_that_underflows_is_judged_by_its_absolute_error() {
    let gated = Subject { form: Form::Gated, ..F32 };
    let fault = |subject, x, up, y| judge(subject, "exp").check(x, up, y).fault;
    // e^-100 is 26.55 of the smallest f32, and the op may be 2 of them off.
    let (step, up) = (f64::from(f32::from_bits(1)), 1e30);
    let near = [24.0, 25.0, 28.0, 29.0].map(|steps| fault(gated, -100.0, up, steps * step * up));
    assert_eq!(near, [Some(Fault::Bound), None, None, Some(Fault::Bound)]);
    for wrong in [0.0, 1.0, INF, f64::NAN] {
        assert!(fault(gated, -100.0, up, wrong).is_some(), "{wrong}");
    }
    assert_eq!(fault(Subject { flushes: true, ..gated }, -100.0, up, 0.0), None);
    assert_eq!([-200.0, -100.0].map(|x| fault(gated, x, INF, f64::NAN)), [None, Some(Fault::Nan)]);
    assert_eq!([INF, 1.0].map(|y| fault(gated, 100.0, 1e-30, y)), [None, Some(Fault::Overflow)]);
}

#[test]
fn a_flushed_inner_value_is_excused_only_at_other_parameters() {
    let celu = CATALOG.op("celu").unwrap();
    let rules: fn(&Params) -> Rules = |params| Rules {
        inner: |x, params| x / params[0],
        ..(CATALOG.op("celu").unwrap().rules)(params)
    };
    let (huge, flushing) = ([1e30, 0.0, 0.0, 0.0], Subject { flushes: true, ..F32 });
    let lossy = altered("celu", |op| op.rules = rules);
    let by_default = altered("celu", |op| (op.rules, op.example) = (rules, huge));
    let passes = |subject, op, x| Judge::new(subject, op, huge).check(x, 0.0, 0.0).fault.is_none();
    assert!(passes(flushing, lossy, -1e-20) && !passes(flushing, lossy, -1e-7));
    assert!(!passes(F32, lossy, -1e-20) && !passes(flushing, celu, -1e-20));
    assert!(!passes(flushing, by_default, -1e-20));
    let halved =
        |x: f32| Judge::new(flushing, lossy, [2.0, 0.0, 0.0, 0.0]).check(x.into(), 0.0, 0.0);
    assert!(halved(-2.0 * f32::MIN_POSITIVE).fault.is_some());
}

/// `name` with other rules or parameters.
fn altered(name: &str, change: impl FnOnce(&mut OpInfo)) -> &'static OpInfo {
    let mut op = OpInfo { ..*CATALOG.op(name).unwrap() };
    change(&mut op);
    Box::leak(Box::new(op))
}

#[test]
fn only_32_bit_neon_may_flush() {
    for kernel in actkern::kernels() {
        let is_neon32 = cfg!(target_arch = "arm") && kernel.isa() != actkern::Isa::Scalar;
        assert!(is_neon32 || !Subject::from(kernel).flushes, "{}", kernel.name());
    }
}

#[test]
fn a_fault_names_its_rule() {
    assert_eq!(Fault::ZeroSign.to_string(), "breaks the zero_sign rule");
}

#[test]
fn only_a_half_precision_kernel_is_judged_at_rounded_parameters() {
    let slopes = [F16, Subject { rounds_params: true, ..F16 }]
        .map(|subject| judge(subject, "leaky_relu").params()[0]);
    assert_eq!(slopes, [0.01, 1311.0 / 131_072.0]);
}

#[test]
fn narrow_types_round_correctly_only_where_the_op_is_exact() {
    let gated = Subject { form: Form::Gated, ..F16 };
    let bounds = [(F16, "relu"), (gated, "relu"), (F16, "exp")].map(|(s, op)| judge(s, op).bound());
    assert_eq!(bounds, [0.0, 1.0_f64.next_down(), 1.0_f64.next_down()]);
}

#[test]
fn other_parameters_have_the_ceiling_and_no_saturation_point() {
    let elu = |subject| Judge::new(subject, CATALOG.op("elu").unwrap(), [2.0, 0.0, 0.0, 0.0]);
    let rival = |max_ulp| Subject { eligible: false, max_ulp, ..F32 };
    let subjects = [Subject { max_ulp: 1.0, ..F32 }, rival(0.5), rival(3.0)];
    assert_eq!(subjects.map(|subject| elu(subject).bound()), [2.5, 2.5, 6.5]);
    assert_eq!(judge(rival(3.0), "elu").bound(), 3.0);
    assert_eq!(elu(F32).check(-100.0, 0.0, ULP_OF_1 - 2.0).fault, None);
    assert_eq!(elu(F32).rules().range, [-2.0, f32::INFINITY]);
}

#[test]
fn a_step_back_is_declared_for_plain_picks_at_the_defaults() {
    let others = [Subject { eligible: false, ..F32 }, Subject { form: Form::Bias, ..F32 }];
    assert_eq!(judge(F32, "softplus").step_back(), 2.0);
    assert_eq!(others.map(|subject| judge(subject, "softplus").step_back()), [INF; 2]);
    let steep = Judge::new(F32, CATALOG.op("softplus").unwrap(), [2.0, 0.0, 0.0, 0.0]);
    assert_eq!(steep.step_back(), INF);
}

#[test]
fn absolute_allowances_are_for_f32_and_have_their_stated_size() {
    let narrow = Subject { tier: Tier::Fast, fused: false, ..F16 };
    let excused = |op| [F32, FAST, UNFUSED, narrow].map(|s| judge(s, op).excused_error());
    assert_eq!(excused("gelu"), [0.0, 1e-6, 0.0, 0.0]);
    assert_eq!(excused("hard_sigmoid"), [0.0, 0.0, ULP_OF_1, 0.0]);
    let least_f16 = (1.0 + 6.0 / 1024.0) / 16384.0;
    let flushed = [F32, FAST, narrow].map(|subject| judge(subject, "exp").flushed_below());
    assert_eq!(flushed, [0.0, f64::from(f32::MIN_POSITIVE) * (1.0 + 6.0 * ULP_OF_1), least_f16]);
}

#[test]
fn a_verdict_measures_only_finite_results() {
    let measures = |x, y| {
        let verdict = judge(F32, "exp").check(x, 0.0, y);
        (verdict.ulp, verdict.absolute, verdict.fault)
    };
    assert_eq!(measures(0.0, 1.0 + 2.0 * ULP_OF_1), (2.0, 2.0 * ULP_OF_1, None));
    assert_eq!(measures(0.0, INF), (0.0, 0.0, Some(Fault::Overflow)));
    assert_eq!(measures(INF, 1.0), (0.0, 0.0, Some(Fault::Limit)));
}

#[test]
fn only_a_zero_counts_as_flushed_and_it_keeps_the_rules() {
    let fast = judge(FAST, "exp");
    assert_eq!(fast.check(-90.0, 0.0, f32::MIN_POSITIVE.into()).fault, Some(Fault::Bound));
    assert_eq!(fast.check_against(-87.0, 0.0, 0.0, fast.flushed_below()).fault, Some(Fault::Bound));
    assert_eq!(fault(FAST, "tanh", -0.0, 0.0), Some(Fault::ZeroSign));

    // Saturation asks for x itself, which may be flushed, but only to a zero within the range.
    let (flushing, tiny) = (Subject { flushes: true, ..F32 }, 1e-40_f32);
    assert_eq!(fault(flushing, "relu", tiny.into(), 0.0), None);
    let clamp = Judge::new(flushing, CATALOG.op("clamp").unwrap(), [tiny, 1.0, 0.0, 0.0]);
    assert_eq!(clamp.check(-1.0, 0.0, 0.0).fault, Some(Fault::Range));
}

#[test]
fn a_gates_absolute_error_scales_with_the_second_input() {
    let gated = Subject { form: Form::Gated, ..FAST };
    let fault = |op, x, up, error: f64| {
        let judge = judge(gated, op);
        judge.check(x, up, judge.exact(x, up) + error).fault
    };
    // The product is near 2.56, where its own rounding adds 2.4e-7.
    let verdict = |error: f64| {
        let judge = judge(Subject { max_ulp: 1.0, ..gated }, "silu");
        judge.check(-1.75, -10.0, judge.exact(-1.75, -10.0) + error).fault
    };
    assert_eq!([1.02e-5, 1.03e-5].map(verdict), [None, Some(Fault::Bound)]);
    // A gate with no absolute error has only its bound: 12.5 ULP of 2.
    let errors = [12.0, 13.0].map(|ulp| ulp * 2.0 * ULP_OF_1);
    assert_eq!(errors.map(|error| fault("exp", 0.0, 2.0, error)), [None, Some(Fault::Bound)]);
    let exact = judge(Subject { form: Form::Gated, ..F32 }, "relu");
    assert_eq!(exact.check(1.0, 1.0, 1.0 + ULP_OF_1).fault, Some(Fault::Bound));
}

#[test]
fn a_gates_allowance_ends_with_the_subnormal_range() {
    let gated = Subject { form: Form::Gated, max_ulp: 0.5, ..F32 };
    let (least, step) = (f64::from(f32::MIN_POSITIVE), f64::from(f32::from_bits(1)));
    let identity = altered("exp", |op| op.reference = Reference::Unary(|x, _| x));
    let passes = |subject, gate: f64, found: f64| {
        let judge = Judge::new(subject, identity, identity.example);
        judge.check(gate, 1e30, found * 1e30).fault.is_none()
    };
    assert!(passes(gated, least - step, least + step) && !passes(gated, least, least + 2.0 * step));
    assert!(!passes(gated, 0.0, step));
    // A narrow kernel's gate is an f32 too.
    let narrow = Subject { dtype: DType::Bf16, ..gated };
    assert!(passes(narrow, step, 2.9 * step) && !passes(narrow, step, 3.1 * step));

    let flushing = Subject { flushes: true, ..gated };
    let threshold = judge(flushing, "exp").flushed_below();
    assert!(passes(flushing, least + step, 0.0) && !passes(flushing, threshold, 0.0));
    assert!(passes(flushing, step, 2.9 * step) && !passes(flushing, step, 3.1 * step));
}

#[test]
fn a_product_overflows_only_within_its_bound_of_the_threshold() {
    let (gated, largest) = (Subject { form: Form::Gated, ..F32 }, f64::from(f32::MAX));
    let below = |ulp: f64| largest - ulp * 2_f64.powi(104);
    for sign in [1.0, -1.0] {
        let fault = |ulp| judge(gated, "exp").check(0.0, sign * below(ulp), sign * INF).fault;
        assert_eq!([3.0, 5.0].map(fault), [None, Some(Fault::Overflow)]);
    }
    let plain = judge(F32, "exp").check_against(88.0, 0.0, INF, largest);
    assert_eq!(plain.fault, Some(Fault::Overflow));
}

#[test]
fn each_edge_rule_holds_on_both_sides_and_no_further() {
    let below_1 = 1.0 - ULP_OF_1 / 2.0;
    for (op, x, y, expected) in [
        ("tanh", -9.0, -1.0 - ULP_OF_1, Some(Fault::Range)),
        ("tanh", 10.0, below_1, Some(Fault::Saturation)),
        ("tanh", 9.0, below_1, None),
        ("tanh", 9.0, 1.0, None),
        ("tanh", -INF, -1.0, None),
        ("tanh", -0.0, -0.0, None),
        ("relu", -0.0, 0.0, None),
        ("gelu", 1.0, -0.1, Some(Fault::Shrink)),
        ("gelu", 5.0, 5.0 + 4.0 * ULP_OF_1, Some(Fault::Shrink)),
        ("gelu", -20.0, 0.0, None),
        ("soft_shrink", 0.25, 0.0, None),
        ("hard_shrink", 0.500_976_562_5, 0.500_976_562_5, None),
    ] {
        assert_eq!(fault(F32, op, x, y), expected, "{op}({x}) = {y}");
    }
}

#[test]
fn a_narrow_limit_may_be_rounded_once_or_twice() {
    // In f32 this is a tie between two f16 values, which goes down. Rounded at once, it goes up.
    let (limit, step) = (1.0 + 2_f64.powi(-11) + 2_f64.powi(-30), 1.0 / 1024.0);
    let fault = |y| judge(F16, "log").check_against(INF, 0.0, y, limit).fault;
    assert_eq!([1.0, 1.0 + step, 1.0 - step].map(fault), [None, None, Some(Fault::Limit)]);
}
