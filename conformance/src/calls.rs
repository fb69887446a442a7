//! Calls actkern on a case's tensors, in every way that this CPU can.

use actkern::{Activation, Isa, Layout, Prelu, QuantParams, Quantized, Softmax};
use anyhow::{Context, Result, ensure};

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
        }
    }
    Ok(Answer::Outputs(outputs))
}

/// A `Prelu` cannot be given an ISA, so this runs dispatch's pick alone.
pub fn prelu(case: &Case) -> Result<Answer> {
    let (x, slopes) = (case.required_input(0)?, case.required_input(1)?);
    ensure!(x.dims.ends_with(&slopes.dims), "the runner takes only slopes over the last axes");
    let layout = Layout::ChannelsLast { channels: slopes.values.len() };
    let mut values = vec![f32::NAN; x.values.len()];
    Prelu::new(&slopes.values, layout)?.apply(&x.values, &mut values)?;
    Ok(Answer::Outputs(vec![Output { op: "prelu", ran_on: "dispatch's pick", values }]))
}

/// actkern's softmax is over rows, so the case's axis is moved to the end and back.
pub fn softmax(case: &Case, op: &'static str, softmax: Softmax<f32>) -> Result<Answer> {
    let x = case.required_input(0)?;
    let axis = case.node.attribute("axis").map_or(-1, |axis| axis.int);
    let from_start = if axis < 0 { axis + x.dims.len() as i64 } else { axis };
    let dims = usize::try_from(from_start).ok().and_then(|axis| x.dims.get(axis..));
    let (&len, inner) = dims.and_then(<[_]>::split_first).context("the axis is out of range")?;
    let inner = inner.iter().product();

    let rows = transposed(&x.values, len, inner);
    let outputs = isas().map(|isa| {
        let mut y = vec![f32::NAN; rows.len()];
        softmax.with_isa(isa)?.apply(&rows, &mut y, len)?;
        Ok(Output { op, ran_on: isa.name(), values: transposed(&y, inner, len) })
    });
    outputs.collect::<Result<_>>().map(Answer::Outputs)
}

/// Transposes each of a series of matrices.
fn transposed(values: &[f32], rows: usize, cols: usize) -> Vec<f32> {
    let size = rows * cols;
    let source = |i: usize| i - i % size + i % rows * cols + i % size / rows;
    (0..values.len()).map(|i| values[source(i)]).collect()
}
