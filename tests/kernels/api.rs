//! The safe API, as a user calls it.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};

use actkern::{
    Activation, Celu, Clamp, Elu, Error, Form, Gelu, HardSigmoid, Isa, Kernel, LeakyRelu, Relu,
    Silu, SoftShrink, Softplus, Swish, Tier,
};
use actkern_harness::check::Effort;
use actkern_harness::floats::Float;
use half::{bf16, f16};
use libtest_mimic::Trial;

use crate::settings::SETTINGS;

pub fn trials() -> Vec<Trial> {
    let unwinding = crate::trials![a_length_mismatch_panics_before_any_write];
    let huge = crate::trials![outputs_beyond_the_caches_have_the_same_bits];
    let is_emulated = SETTINGS.effort == Effort::Emulated;
    crate::trials![
        every_form_gives_the_same_bits,
        parameters_reach_the_kernel,
        senseless_parameters_give_nan,
        infinite_and_crossed_limits_are_sensible,
        handles_of_different_ops_share_a_type,
        the_fast_tier_has_its_own_kernels_or_the_accurate_ones,
        a_handle_by_isa_needs_that_isa,
        a_handle_by_name_needs_a_kernel_that_fits,
        an_unknown_name_is_an_error_that_repeats_it,
        isa_names_round_trip,
    ]
    .into_iter()
    .chain(unwinding.into_iter().map(|trial| trial.with_ignored_flag(!cfg!(panic = "unwind"))))
    .chain(huge.into_iter().map(|trial| trial.with_ignored_flag(is_emulated)))
    .collect()
}

/// Values on both sides of 0, more than fill a block, with a tail.
fn ramp<T: Float>() -> Vec<T> {
    (0..131_u8).map(|index| T::narrow(f32::from(index) / 8.0 - 8.0625)).collect()
}

fn patterns<T: Float>(values: &[T]) -> Vec<u32> {
    values.iter().map(|value| value.pattern()).collect()
}

/// The bits from `apply`, `apply_in_place`, `apply_uninit` and `eval`, of an op or a handle.
macro_rules! all_forms {
    ($op:expr, $x:expr) => {{
        let (op, x) = ($op, $x);
        let (mut copied, mut in_place) = (vec![Default::default(); x.len()], x.to_vec());
        op.apply(x, &mut copied);
        op.apply_in_place(&mut in_place);
        let mut spare = vec![MaybeUninit::uninit(); x.len()];
        let filled = op.apply_uninit(x, &mut spare).to_vec();
        let single = x.iter().map(|&x| op.eval(x)).collect();
        [copied, in_place, filled, single].map(|results| patterns(&results))
    }};
}

fn every_form_gives_the_same_bits() {
    fn check<T: Float>(op: impl Activation) {
        for x in [&ramp::<T>()[..], &[]] {
            let (direct, by_handle) = (all_forms!(op, x), all_forms!(op.kernel::<T>(), x));
            assert!(
                direct.iter().chain(&by_handle).all(|bits| *bits == direct[0]),
                "{:?}",
                op.kernel::<T>()
            );
            assert!(x.is_empty() || direct[0] != patterns(x));
        }
    }
    fn check_each_type(op: impl Activation) {
        check::<f32>(op);
        check::<f16>(op);
        check::<bf16>(op);
    }
    check_each_type(Elu { alpha: 1.5 });
    check_each_type(LeakyRelu { alpha: 0.3 });
    check_each_type(Gelu);
    check_each_type(Silu.fast());
}

/// x86-64 streams these, from the first whole cache line to the last whole block.
fn outputs_beyond_the_caches_have_the_same_bits() {
    fn check<T: Float + PartialEq>(op: impl Activation) {
        let (len, guard) = ((32 << 20) / size_of::<T>() + 301, T::narrow(77.0));
        let x = ramp::<T>().repeat(len.div_ceil(131));
        let mut expected = x[..len].to_vec();
        op.apply_in_place(&mut expected);
        for start in [1, 22] {
            let mut y = vec![guard; len + 64];
            op.apply(&x[..len], &mut y[start..start + len]);
            assert!(y[start..start + len] == expected, "from {start}");
            assert!(y[..start].iter().chain(&y[start + len..]).all(|&y| y == guard));
        }
    }
    check::<f32>(LeakyRelu { alpha: 0.3 });
    check::<f16>(actkern::HardSwish);
    #[cfg(feature = "rayon")]
    check::<f32>(Relu.parallel());
}

fn parameters_reach_the_kernel() {
    assert_eq!(
        [-7.0_f32, 0.5, 7.0].map(|x| Clamp { min: -2.0, max: 3.0 }.eval(x)),
        [-2.0, 0.5, 3.0]
    );
    assert_eq!(HardSigmoid { alpha: 0.25, beta: 0.125 }.eval(1.0_f32), 0.375);
    assert_eq!(Elu { alpha: 2.5 }.eval(f32::NEG_INFINITY), -2.5);
    assert_eq!(LeakyRelu { alpha: -3.0 }.fast().eval(-2.0_f32), 6.0);
    assert_eq!((LeakyRelu::default().alpha, Elu::default().alpha), (0.01, 1.0));
    // For f16 this slope rounds to 1. Unrounded, it would move the result to the next value.
    let x = f16::from_f32(-1.5);
    assert_eq!(LeakyRelu { alpha: 1.0004 }.eval(x), x);
}

fn senseless_parameters_give_nan() {
    fn check<T: Float>(op: impl Activation) {
        let x = &ramp::<T>()[..];
        let handles = Isa::all().filter_map(|isa| op.kernel_for::<T>(isa).ok());
        for results in handles.map(|handle| all_forms!(handle, x)).chain([all_forms!(op, x)]) {
            let is_nan = |&bits: &u32| T::from_pattern(bits).widen().is_nan();
            assert!(results.iter().flatten().all(is_nan), "{:?}", op.kernel::<T>());
        }
    }
    check::<f32>(LeakyRelu { alpha: f32::NAN });
    check::<f16>(LeakyRelu { alpha: f32::NAN });
    check::<bf16>(Elu { alpha: f32::INFINITY });
    check::<f32>(Clamp { min: f32::NAN, max: 1.0 });
    check::<f32>(Clamp { min: 0.0, max: f32::NAN });
    check::<f32>(Celu { alpha: 0.0 });
    check::<f32>(Softplus { beta: -0.0 });
    check::<f32>(Swish { beta: 0.0 }.fast());
    check::<f32>(SoftShrink { lambda: -1.0 });
}

fn infinite_and_crossed_limits_are_sensible() {
    let x = ramp::<f32>();
    for isa in Isa::all().filter(|isa| isa.is_supported()) {
        let clamped = |min, max| {
            let mut values = x.clone();
            Clamp { min, max }.kernel_for(isa).unwrap().apply_in_place(&mut values);
            values
        };
        assert_eq!(clamped(f32::NEG_INFINITY, f32::INFINITY), x, "{isa}");
        assert_eq!(clamped(2.0, 1.0), vec![1.0; x.len()], "{isa}");
    }
}

fn handles_of_different_ops_share_a_type() {
    fn is_shareable<T: Copy + Send + Sync + 'static>(value: T) -> T {
        value
    }
    let handles: [Kernel<f32>; 2] =
        is_shareable([Relu.kernel(), LeakyRelu { alpha: 0.5 }.kernel()]);
    assert_eq!(handles.map(|handle| handle.eval(-4.0)), [0.0, -2.0]);
    assert_eq!(handles.map(|handle| handle.info().op()), ["relu", "leaky_relu"]);
}

fn the_fast_tier_has_its_own_kernels_or_the_accurate_ones() {
    assert_eq!(Gelu.kernel::<f32>().info().tier(), Tier::Accurate);
    assert_eq!(Gelu.fast().kernel::<f32>().info().tier(), Tier::Fast);
    assert_eq!(Relu.fast().kernel::<f32>().info().name(), Relu.kernel::<f32>().info().name());
}

fn a_handle_by_isa_needs_that_isa() {
    for isa in Isa::all() {
        match (LeakyRelu { alpha: 0.5 }).kernel_for::<f32>(isa) {
            Ok(handle) => {
                assert!(isa.is_supported() && handle.info().isa().is_supported());
                assert_eq!(handle.eval(-4.0), -2.0);
            }
            Err(error) => {
                assert!(!isa.is_supported());
                assert_eq!(error, Error::UnsupportedIsa(isa));
                assert!(error.to_string().contains(isa.name()));
            }
        }
    }
}

fn a_handle_by_name_needs_a_kernel_that_fits() {
    for kernel in actkern::kernels() {
        let fits = kernel.name().starts_with("f32_") && kernel.form() == Form::Plain;
        match (Kernel::<f32>::named(kernel.name()), fits, kernel.isa().is_supported()) {
            (Ok(handle), true, true) => assert_eq!(handle.info().name(), kernel.name()),
            (Err(Error::UnsupportedIsa(isa)), true, false) => assert_eq!(isa, kernel.isa()),
            (Err(error @ Error::WrongKernel { .. }), false, _) => {
                assert!(error.to_string().contains(kernel.name()));
            }
            (other, ..) => panic!("{kernel:?} gives {other:?}"),
        }
    }

    let name = "f32_leaky_relu_scalar_x4";
    assert_eq!(Kernel::<f32>::named(name).unwrap().eval(-1.0), -0.01);
    assert_eq!(LeakyRelu { alpha: 0.5 }.kernel_named::<f32>(name).unwrap().eval(-1.0), -0.5);
    let other_op = Gelu.kernel_named::<f32>(name).unwrap_err().to_string();
    assert!(other_op.contains(name) && other_op.contains("gelu"), "{other_op}");
    let other_type = LeakyRelu::default().kernel_named::<bf16>(name).unwrap_err().to_string();
    assert!(other_type.contains(name) && other_type.contains("bf16"), "{other_type}");
}

fn an_unknown_name_is_an_error_that_repeats_it() {
    // A long name is cut, here in the middle of a character.
    let long = format!("x{}", "é".repeat(500));
    for (name, shown) in [("f32_relu_z80_x1", "`f32_relu_z80_x1`"), ("", "``"), (&long, "`xééé")]
    {
        let errors =
            [Kernel::<f32>::named(name).unwrap_err(), Relu.kernel_named::<f32>(name).unwrap_err()];
        for error in errors {
            assert!(matches!(error, Error::UnknownKernel { .. }), "{error:?}");
            assert!(error.to_string().contains(shown), "{error}");
        }
    }
}

fn isa_names_round_trip() {
    for isa in Isa::all() {
        assert_eq!(isa.to_string().parse(), Ok(isa));
    }
    let error = "avx3".parse::<Isa>().unwrap_err().to_string();
    assert!(error.contains("`avx3`") && error.contains("`scalar`"), "{error}");
}

fn a_length_mismatch_panics_before_any_write() {
    for (x, len) in [(&[1.0_f32; 37][..], 40), (&[1.0; 40], 37), (&[], 1)] {
        let mut y = vec![-7.0; len];
        let mut spare = vec![MaybeUninit::new(-7.0); len];
        let messages = [
            panic_message(|| Relu.apply(x, &mut y)),
            panic_message(|| Relu.kernel().apply(x, &mut y)),
            panic_message(|| Elu { alpha: f32::NAN }.apply(x, &mut y)),
            panic_message(|| _ = Relu.apply_uninit(x, &mut spare)),
        ];
        for message in messages {
            let lengths: Vec<usize> =
                message.split(' ').filter_map(|word| word.parse().ok()).collect();
            assert_eq!(lengths, [x.len(), len], "{message}");
        }
        // SAFETY: every element started out initialised.
        let spare = unsafe { spare.assume_init_ref() };
        assert!(y.iter().chain(spare).all(|&value| value == -7.0), "{y:?} and {spare:?}");
    }
}

/// What `body` panics with. That panic is not printed.
pub fn panic_message(body: impl FnOnce()) -> String {
    thread_local! {
        static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
    }
    static HOOK: std::sync::Once = std::sync::Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_EXPECTED.get() {
                usual(info);
            }
        }));
    });

    IS_EXPECTED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    IS_EXPECTED.set(false);
    *outcome.expect_err("the call must panic").downcast().expect("a formatted message")
}
