//! `AnyActivation`: its names, and that each form gives the bits of the op's own.

use actkern::__private::{CATALOG, Reference};
use actkern::*;
use half::{bf16, f16};
use libtest_mimic::Trial;

use crate::samples::{patterns, uniform, untouched};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        every_op_with_defaults_parses,
        hugging_faces_names_mean_what_they_do_there,
        an_unknown_name_lists_the_known_ones,
        every_form_is_the_ops_own,
    ]
}

fn parse(name: &str) -> Result<AnyActivation, Error> {
    name.parse()
}

fn every_op_with_defaults_parses() {
    for op in CATALOG.ops {
        let is_activation = matches!(op.reference, Reference::Unary(_))
            && op.has_defaults
            && !op.name.ends_with("_derivative");
        let expected = is_activation.then_some(if op.name == "swish" { "silu" } else { op.name });
        assert_eq!(parse(op.name).ok().map(|act| act.name()), expected);
    }
    assert_eq!(parse("leaky_relu"), Ok(LeakyRelu { alpha: 0.01 }.into()));
    assert_eq!(parse(" GELU\n"), Ok(Gelu.into()));
}

fn hugging_faces_names_mean_what_they_do_there() {
    for name in ["gelu_new", "gelu_pytorch_tanh", "gelu_python_tanh", "gelu_fast", "gelu_accurate"]
    {
        assert_eq!(parse(name), Ok(GeluTanh.into()));
    }
    let others = ["gelu_python", "hardswish", "linear", "relu2", "swish", "quick_gelu"];
    let meant: [AnyActivation; 6] = [
        Gelu.into(),
        HardSwish.into(),
        Identity.into(),
        ReluSquared.into(),
        Silu.into(),
        QuickGelu.into(),
    ];
    assert_eq!(others.map(|name| parse(name).unwrap()), meant);
}

fn an_unknown_name_lists_the_known_ones() {
    for name in ["gelu_10", "prelu", "xielu", "clamp", ""] {
        let message = parse(name).unwrap_err().to_string();
        assert!(message.contains(&format!("named `{name}`")), "{message}");
        assert!(["`gelu_new`", "`silu`", "`relu2`"].iter().all(|known| message.contains(known)));
    }
}

/// The results of each kind of call.
fn results(op: impl Activation) -> Vec<u32> {
    let (x, up, narrow) =
        (uniform::<f32>(1, 60, 9.0), uniform::<f32>(2, 60, 3.0), uniform::<f16>(3, 60, 9.0));
    let (mut y, mut halves, mut brain) =
        (untouched::<f32>(210), narrow.clone(), untouched::<bf16>(60));
    op.apply(&x, &mut y[..60]);
    op.gated(&x, &up, &mut y[60..120]);
    op.biased(&x, &up[..6], &mut y[120..180]).unwrap();
    op.on_pairs(&x).write(&mut y[180..]).unwrap();
    op.gated_halves_in_place(&mut halves, 10).unwrap();
    op.on(&narrow).times(&up).with_isa(Isa::Scalar).unwrap().write(&mut brain).unwrap();
    let (scale, mut codes) = (QuantParams { scale: 0.1, zero_point: 3 }, [-90_i8, -4, 50]);
    Quantized::new(op, scale, scale).unwrap().apply_in_place(&mut codes);
    let named = op.kernel_named::<f32>(op.kernel::<f32>().info().name()).unwrap().eval(-0.5);
    [
        patterns(&y),
        patterns(&halves),
        patterns(&brain),
        codes.map(|code| code as u32).into(),
        vec![named.to_bits()],
    ]
    .concat()
}

fn every_form_is_the_ops_own() {
    let (silu, elu) = (AnyActivation::from(Silu), AnyActivation::from(Elu { alpha: 0.3 }));
    assert_eq!(results(silu), results(Silu));
    assert_eq!(results(elu), results(Elu { alpha: 0.3 }));
    assert_eq!(
        silu.fast().kernel::<f32>().info().name(),
        Silu.fast().kernel::<f32>().info().name()
    );
    assert!(AnyActivation::from(Elu { alpha: f32::NAN }).eval(1.0_f32).is_nan());
}
