//! The safe API, as a user calls it.

use std::mem::MaybeUninit;

use actkern::{
    Activation, Celu, Clamp, Elu, Error, Gelu, HardSigmoid, Isa, Kernel, LeakyRelu, Relu, Silu,
    SoftShrink, Softplus, Swish, Tier,
};
use actkern_harness::check::Effort;
use actkern_harness::floats::Float;
use actkern_harness::form::Form;
use half::{bf16, f16};
use libtest_mimic::Trial;

use crate::failures::panic_message;
use crate::settings::SETTINGS;

pub fn trials() -> Vec<Trial> {
    let unwinding = crate::trials![a_length_mismatch_panics_before_any_write];
    let huge = crate::trials![outputs_beyond_the_caches_have_the_same_bits];
    let is_emulated = SETTINGS.effort == Effort::Emulated;
    crate::trials![
        softcap_reaches_any_cap_in_f16,
        every_form_gives_the_same_bits,
        parameters_reach_the_kernel,
        parameters_stay_in_f32,
        half_precision_serves_the_slopes_that_it_holds,
        an_inner_value_out_of_range_leaves_the_result_right,
        an_input_outside_the_domain_gives_nan,
        a_subnormal_input_may_have_a_normal_result,
        invalid_parameters_give_nan,
        shapes_with_no_elements_succeed,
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
}

/// The results of every ISA's pick for one input.
fn on_each_isa<T: Float>(op: impl Activation, x: f32) -> Vec<f32> {
    let handles = Isa::all().filter_map(|isa| op.kernel_for::<T>(isa).ok());
    let mut results: Vec<f32> = handles.map(|handle| handle.eval(T::narrow(x)).widen()).collect();
    results.dedup_by_key(|y| if y.is_nan() { u32::MAX } else { y.to_bits() });
    results
}

fn parameters_stay_in_f32() {
    // As an f16 each slope would be 0, 1 or infinite.
    for (alpha, x) in [(1e-8, -12200.0), (1.0004, -1.5), (1e5, -0.25)] {
        let expected = f16::from_f32(alpha * x);
        assert_eq!(on_each_isa::<f16>(LeakyRelu { alpha }, x), [expected.to_f32()]);
        let kernels = actkern::kernels().filter(|kernel| kernel.isa().is_supported());
        for kernel in kernels.filter(|kernel| kernel.name().starts_with("f16_leaky_relu_")) {
            let named = LeakyRelu { alpha }.kernel_named(kernel.name()).unwrap();
            assert_eq!(named.eval(f16::from_f32(x)), expected, "{kernel:?}");
            let by_default = Kernel::named(kernel.name()).unwrap().eval(f16::from_f32(-9000.0));
            assert_eq!(by_default, f16::from_f32(-90.0), "{kernel:?}");
        }
        let mut gate = [f16::from_f32(x)];
        LeakyRelu { alpha }.gated_in_place(&mut gate, &[f16::ONE]);
        assert_eq!(gate, [expected]);
    }
}

fn half_precision_serves_the_slopes_that_it_holds() {
    let op = LeakyRelu { alpha: f16::from_f32(0.01).to_f32() };
    let every: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).filter(|x| !x.is_nan()).collect();
    let results = |isa| {
        let (kernel, mut values) = (op.kernel_for::<f16>(isa).unwrap(), every.clone());
        kernel.apply_in_place(&mut values);
        (kernel.info().isa(), values)
    };
    let (_, expected) = results(Isa::Scalar);
    for isa in Isa::all().filter(|isa| isa.is_supported()) {
        let (used, values) = results(isa);
        assert!(values == expected, "{isa}");
        assert!(used == isa || ![Isa::Neonfp16, Isa::Avx512fp16].contains(&isa), "{isa}: {used}");
    }
}

fn an_inner_value_out_of_range_leaves_the_result_right() {
    assert_eq!(on_each_isa::<f32>(Celu { alpha: 1e30 }, -1e-20), [-1e-20]);
    assert_eq!(on_each_isa::<f32>(Celu { alpha: -1e30 }, -1e-10), [-1e-10]);
    assert_eq!(on_each_isa::<bf16>(Celu { alpha: 1e38 }, -0.0078125), [-0.0078125]);
    assert_eq!(on_each_isa::<f16>(Celu { alpha: 1e38 }, -0.0078125), [-0.0078125]);
    assert_eq!(on_each_isa::<f32>(Celu { alpha: 1e-30 }, -1e30), [-1e-30]);
    assert_eq!(on_each_isa::<f32>(Softplus { beta: 1e30 }, 1e30), [1e30]);
    for x in [2.0, -6.0, f32::INFINITY, f32::NEG_INFINITY] {
        let flat = Swish { beta: 0.0 };
        let results = [
            on_each_isa::<f32>(flat, x),
            on_each_isa::<f16>(flat, x),
            on_each_isa::<bf16>(flat, x),
        ];
        assert_eq!(results.concat(), [x / 2.0; 3]);
    }
}

fn an_input_outside_the_domain_gives_nan() {
    let op = actkern::Expm1minus;
    for x in [3.0, 100.0, f32::INFINITY] {
        let results =
            [on_each_isa::<f32>(op, x), on_each_isa::<f16>(op, x), on_each_isa::<bf16>(op, x)];
        assert!(results.concat().iter().all(|y| y.is_nan()), "{x} gives {results:?}");
    }
    assert!(on_each_isa::<f32>(op, 1e-40)[..].iter().all(|y| y.is_nan()));
    assert_eq!(on_each_isa::<f32>(op, -100.0), [-1.0]);
}

/// 32-bit NEON would count these inputs as zero.
fn a_subnormal_input_may_have_a_normal_result() {
    for y in on_each_isa::<f32>(actkern::Log, 1e-40) {
        assert!((y + 92.103_41).abs() < 2e-5, "{y}");
    }
    assert_eq!(on_each_isa::<bf16>(actkern::Log, 1e-40), [-92.0]);
    assert!(on_each_isa::<f32>(actkern::Log, -1e-40)[0].is_nan());
    assert!(on_each_isa::<f32>(actkern::Selu, -1e-38).iter().all(|y| y.is_normal()));
    let mut gates = [1e30_f32, 1e-40];
    Relu.gated_in_place(&mut gates, &[1e-40, 1e30]);
    assert_eq!(gates, [1e30 * 1e-40; 2]);
}

fn invalid_parameters_give_nan() {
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
    check::<f32>(Swish { beta: f32::INFINITY }.fast());
    check::<f32>(SoftShrink { lambda: -1.0 });
}

fn shapes_with_no_elements_succeed() {
    use actkern::{Layout, Prelu, QuantParams, Quantized, Rows, Softmax};

    let unit = QuantParams { scale: 1.0, zero_point: 0 };
    let codes = Quantized::<u8>::new(Relu, unit, unit).unwrap();
    for shape in [Rows::new(0, 0), Rows::new(3, 0), Rows::new(0, 5).with_strides(1, 2)] {
        assert_eq!(Gelu.apply_rows::<f32>(&[], &mut [], shape), Ok(()));
        assert_eq!(Gelu.apply_rows_in_place::<f16>(&mut [], shape), Ok(()));
        assert_eq!(Softmax::<f32>::new().mask::<f32>(&[]).apply_rows(&[], &mut [], shape), Ok(()));
        assert_eq!(Softmax::<f32>::new().apply_rows_in_place(&mut [], shape), Ok(()));
        assert_eq!(codes.apply_rows(&[], &mut [], shape), Ok(()));
    }
    for cols in [0, 3, 5000] {
        assert_eq!(actkern::softmax::<f32>(&[], &mut [], cols), Ok(()));
        assert_eq!(Softmax::<bf16>::new().log().apply_in_place(&mut [], cols), Ok(()));
        assert_eq!(Silu.gated_halves::<f32>(&[], &mut [], cols), Ok(()));
        assert_eq!(Silu.gated_halves_in_place::<f32>(&mut [], cols), Ok(()));
        assert_eq!(Gelu.biased_in_place::<f32>(&mut [], &vec![1.0; cols]), Ok(()));
    }
    for layout in [
        Layout::ChannelsLast { channels: 0 },
        Layout::ChannelsFirst { channels: 0, positions: 7 },
        Layout::Blocked { channels: 0, positions: 7, block: 4 },
    ] {
        let prelu = Prelu::<f32>::new(&[], layout).unwrap();
        assert_eq!(prelu.apply_in_place(&mut []), Ok(()));
        assert_eq!(prelu.apply_in_place(&mut [1.0]), Err(Error::ZeroCols));
    }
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
        let fits = kernel.name().starts_with("f32_") && Form::of(kernel) == Some(Form::Plain);
        match (Kernel::<f32>::named(kernel.name()), fits, kernel.isa().is_supported()) {
            (Ok(handle), true, true) if !["clamp", "softcap"].contains(&kernel.op()) => {
                assert_eq!(handle.info().name(), kernel.name())
            }
            (Err(error @ Error::NoDefaults { op: "clamp" | "softcap", .. }), true, true) => {
                assert!(error.to_string().contains("kernel_named"));
            }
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
        let spare = spare.iter().map(|value| unsafe { value.assume_init() }).collect::<Vec<_>>();
        assert!(y.iter().chain(&spare).all(|&value| value == -7.0), "{y:?} and {spare:?}");
    }
}

fn softcap_reaches_any_cap_in_f16() {
    let cap = 0.462_329_9;
    assert_eq!(actkern::Softcap { cap }.eval(f16::INFINITY), f16::from_f32(cap));
}
