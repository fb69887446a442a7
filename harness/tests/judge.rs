//! Each rule of the contract refuses what it should, and each allowance reaches no further than it should.

use actkern::__private::{CATALOG, OpInfo, Params, Rules};
use actkern::{DType, Form, Tier};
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
    let rules = |params: &Params| Rules {
        inner: |x, params| x / params[0],
        ..(CATALOG.op("celu").unwrap().rules)(params)
    };
    let (huge, flushing) = ([1e30, 0.0, 0.0, 0.0], Subject { flushes: true, ..F32 });
    let lossy = &*Box::leak(Box::new(OpInfo { rules, ..*celu }));
    let by_default = &*Box::leak(Box::new(OpInfo { example: huge, ..*lossy }));
    let passes = |subject, op, x| Judge::new(subject, op, huge).check(x, 0.0, 0.0).fault.is_none();
    assert!(passes(flushing, lossy, -1e-20) && !passes(flushing, lossy, -1e-7));
    assert!(!passes(F32, lossy, -1e-20) && !passes(flushing, celu, -1e-20));
    assert!(!passes(flushing, by_default, -1e-20));
}
