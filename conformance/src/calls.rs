//! Calls actkern on a case's tensors, in every way that this CPU can.

use actkern::{Activation, Element, Identity, Isa, Layout, Prelu, QuantParams, Quantized, Softmax};
use anyhow::{Result, bail, ensure};
use half::{bf16, f16};

use crate::onnx::Type;
use crate::wheel::Case;

/// What actkern makes of a case.
pub enum Answer {
    Outputs(Vec<Output>),
    NotApplicable(String),
}

/// The result of one call.
pub struct Output {
    /// actkern's name for the op.
    pub op: &'static str,
    /// The kernel, or else the ISA.
    pub ran_on: &'static str,
    pub values: Vec<f32>,
}

pub fn isas() -> impl Iterator<Item = Isa> {
    Isa::all().filter(|isa| isa.is_supported())
}

/// Has `call` write the case's output, once for each ISA.
pub fn on_each_isa(
    case: &Case,
    op: &'static str,
    call: impl Fn(Isa, &mut [f32]) -> Result<()>,
) -> Result<Answer> {
    let outputs = isas().map(|isa| {
        let mut values = vec![f32::NAN; case.expected.values.len()];
        call(isa, &mut values)?;
        Ok(Output { op, ran_on: isa.name(), values })
    });
    outputs.collect::<Result<_>>().map(Answer::Outputs)
}

/// Runs both tiers in f32, and the quantised form in int8.
pub fn elementwise(case: &Case, op: impl Activation) -> Result<Answer> {
    let x = case.required_input(0)?;
    let name = op.kernel::<f32>().info().op();
    let mut outputs = Vec::new();
    for isa in isas() {
        match x.element {
            Type::F32 => {
                for kernel in [op.kernel_for(isa)?, op.fast().kernel_for(isa)?] {
                    let mut values = vec![f32::NAN; x.values.len()];
                    kernel.apply(&x.values, &mut values);
                    outputs.push(Output { op: name, ran_on: kernel.info().name(), values });
                }
            }
            Type::I8 => {
                let integers = QuantParams { scale: 1.0, zero_point: 0 };
                let quantized = Quantized::new(op, integers, integers)?.with_isa(isa)?;
                let mut codes: Vec<i8> = x.values.iter().map(|&value| value as i8).collect();
                quantized.apply_in_place(&mut codes);
                let values = codes.into_iter().map(f32::from).collect();
                outputs.push(Output { op: name, ran_on: quantized.info().name(), values });
            }
            other => bail!("the runner has no element-wise call for {other:?}"),
        }
    }
    Ok(Answer::Outputs(outputs))
}

/// A conversion is [`Identity`] from one type to another.
pub fn cast(case: &Case) -> Result<Answer> {
    fn between<X: Element, Y: Element + Default + Into<f32>>(
        case: &Case,
        narrow: fn(f32) -> X,
    ) -> Result<Answer> {
        let x: Vec<X> = case.required_input(0)?.values.iter().copied().map(narrow).collect();
        on_each_isa(case, "identity", |isa, values| {
            let mut y = vec![Y::default(); values.len()];
            Identity.on(&x).with_isa(isa)?.write(&mut y)?;
            values.iter_mut().zip(y).for_each(|(value, y)| *value = y.into());
            Ok(())
        })
    }
    match (case.required_input(0)?.element, case.expected.element) {
        (Type::F32, Type::F16) => between::<_, f16>(case, f32::from),
        (Type::F32, Type::Bf16) => between::<_, bf16>(case, f32::from),
        (Type::F16, Type::F32) => between::<_, f32>(case, f16::from_f32),
        (Type::Bf16, Type::F32) => between::<_, f32>(case, bf16::from_f32),
        (from, to) => bail!("the runner has no cast from {from:?} to {to:?}"),
    }
}

pub fn prelu(case: &Case) -> Result<Answer> {
    let (x, slopes) = (case.required_input(0)?, case.required_input(1)?);
    ensure!(x.dims.ends_with(&slopes.dims), "the runner takes only slopes over the last axes");
    let layout = Layout::ChannelsLast { channels: slopes.values.len() };
    let prelu = Prelu::new(&slopes.values, layout)?;
    on_each_isa(case, "prelu", |isa, y| Ok(prelu.with_isa(isa)?.apply(&x.values, y)?))
}

/// actkern's softmax is over rows, so the case's axis is moved to the end and back.
pub fn softmax(case: &Case, op: &'static str, softmax: Softmax<f32>) -> Result<Answer> {
    let (x, dims) = (case.required_input(0)?, case.dims_from_axis()?);
    let (len, inner) = (dims[0], dims[1..].iter().product());
    let rows = transposed(&x.values, len, inner);
    on_each_isa(case, op, |isa, y| {
        ensure!(y.len() == rows.len(), "the expected output has another size");
        softmax.with_isa(isa)?.apply(&rows, y, len)?;
        y.copy_from_slice(&transposed(y, inner, len));
        Ok(())
    })
}

/// Transposes each of a series of matrices.
fn transposed(values: &[f32], rows: usize, cols: usize) -> Vec<f32> {
    let size = rows * cols;
    let source = |i: usize| i - i % size + i % rows * cols + i % size / rows;
    (0..values.len()).map(|i| values[source(i)]).collect()
}
