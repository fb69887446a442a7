//! What each ONNX operator is in actkern. The defaults here are ONNX's.

use actkern::{
    Activation, Celu, Clamp, Elu, Erf, Exp, Gelu, GeluTanh, HardShrink, HardSigmoid, HardSwish,
    Identity, LeakyRelu, Log, Mish, Relu, ScaledElu, Selu, Sigmoid, Silu, SoftShrink, Softplus,
    Softsign, Swish, Tanh, ThresholdedRelu,
};
use anyhow::{Context, Result, bail};

use crate::attention::attention;
use crate::calls::{Answer, cast, elementwise, prelu, softmax};
use crate::norms;
use crate::wheel::Case;

pub type Operator = fn(&Case) -> Result<Answer>;

/// How to run an ONNX operator, if actkern has it.
///
/// `Cast` and `Identity` take every type, and only a case's name tells which before it is read.
pub fn find(name: &str, case_name: &str) -> Option<Operator> {
    let is_float = |name| ["FLOAT", "FLOAT16", "BFLOAT16"].contains(&name);
    let types = case_name.strip_prefix("test_cast_").and_then(|types| types.split_once("_to_"));
    Some(match name {
        "Attention" => attention,
        "BatchNormalization" => norms::batch,
        "Cast" if types.is_some_and(|(from, to)| is_float(from) && is_float(to)) => cast,
        "Celu" => |case| elementwise(case, Celu { alpha: case.node.float("alpha", 1.0) }),
        "Clip" => clip,
        "Elu" => |case| elementwise(case, Elu { alpha: case.node.float("alpha", 1.0) }),
        "Erf" => |case| elementwise(case, Erf),
        "Exp" => |case| elementwise(case, Exp),
        "Gelu" => gelu,
        "GroupNormalization" | "InstanceNormalization" => norms::group,
        "HardSigmoid" => |case| {
            let (alpha, beta) = (case.node.float("alpha", 0.2), case.node.float("beta", 0.5));
            elementwise(case, HardSigmoid { alpha, beta })
        },
        "HardSwish" => |case| elementwise(case, HardSwish),
        "Identity" if case_name == "test_identity" => |case| elementwise(case, Identity),
        "LayerNormalization" => norms::layer,
        "LeakyRelu" => {
            |case| elementwise(case, LeakyRelu { alpha: case.node.float("alpha", 0.01) })
        }
        "Log" => |case| elementwise(case, Log),
        "LogSoftmax" => |case| softmax(case, "log_softmax", actkern::Softmax::new().log()),
        "Mish" => |case| elementwise(case, Mish),
        "PRelu" => prelu,
        "Relu" => |case| elementwise(case, Relu),
        "RMSNormalization" => norms::rms,
        "Selu" => selu,
        "Shrink" => shrink,
        "Sigmoid" => |case| elementwise(case, Sigmoid),
        "Softmax" => |case| softmax(case, "softmax", actkern::Softmax::new()),
        "Softplus" => |case| elementwise(case, Softplus { beta: 1.0 }),
        "Softsign" => |case| elementwise(case, Softsign),
        "Swish" => swish,
        "Tanh" => |case| elementwise(case, Tanh),
        "ThresholdedRelu" => {
            |case| elementwise(case, ThresholdedRelu { alpha: case.node.float("alpha", 1.0) })
        }
        _ => return None,
    })
}

fn clip(case: &Case) -> Result<Answer> {
    let limit = |position, absent: f32| match case.input(position)? {
        Some(limit) => limit.values.first().copied().context("a limit is empty"),
        None => Ok(absent),
    };
    elementwise(case, Clamp { min: limit(1, f32::MIN)?, max: limit(2, f32::MAX)? })
}

fn gelu(case: &Case) -> Result<Answer> {
    match case.node.attribute("approximate").map(|form| &form.text[..]) {
        None | Some(b"none") => elementwise(case, Gelu),
        Some(b"tanh") => elementwise(case, GeluTanh),
        Some(form) => bail!("unknown form `{}`", form.escape_ascii()),
    }
}

fn selu(case: &Case) -> Result<Answer> {
    let (alpha, gamma) = (1.673_263_2, 1.050_701);
    let op = ScaledElu {
        alpha: case.node.float("alpha", alpha),
        gamma: case.node.float("gamma", gamma),
    };
    let answer = elementwise(case, op)?;
    if op == (ScaledElu { alpha, gamma }) { and_also(answer, case, Selu) } else { Ok(answer) }
}

fn shrink(case: &Case) -> Result<Answer> {
    let (lambda, bias) = (case.node.float("lambd", 0.5), case.node.float("bias", 0.0));
    if bias == 0.0 {
        elementwise(case, HardShrink { lambda })
    } else if bias == lambda {
        elementwise(case, SoftShrink { lambda })
    } else {
        Ok(Answer::NotApplicable(format!("the bias, {bias}, is neither 0 nor lambda")))
    }
}

fn swish(case: &Case) -> Result<Answer> {
    let beta = case.node.float("alpha", 1.0);
    let answer = elementwise(case, Swish { beta })?;
    if beta == 1.0 { and_also(answer, case, Silu) } else { Ok(answer) }
}

/// Adds the outputs of an op that has the case's parameters built in.
fn and_also(mut answer: Answer, case: &Case, op: impl Activation) -> Result<Answer> {
    if let (Answer::Outputs(all), Answer::Outputs(more)) = (&mut answer, elementwise(case, op)?) {
        all.extend(more);
    }
    Ok(answer)
}
