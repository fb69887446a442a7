//! What each ONNX operator is in actkern. The defaults here are ONNX's.

use actkern::{
    Celu, Clamp, Elu, Erf, Exp, Gelu, GeluTanh, HardShrink, HardSigmoid, HardSwish, LeakyRelu, Log,
    Mish, Relu, Selu, Sigmoid, Silu, SoftShrink, Softplus, Softsign, Swish, Tanh, ThresholdedRelu,
};
use anyhow::{Context, Result, bail};

use crate::calls::{Answer, elementwise, prelu, softmax};
use crate::wheel::Case;

pub type Operator = fn(&Case) -> Result<Answer>;

/// How to run an ONNX operator, if actkern has it.
pub fn find(name: &str) -> Option<Operator> {
    Some(match name {
        "Celu" => |case| elementwise(case, Celu { alpha: case.node.float("alpha", 1.0) }),
        "Clip" => clip,
        "Elu" => |case| elementwise(case, Elu { alpha: case.node.float("alpha", 1.0) }),
        "Erf" => |case| elementwise(case, Erf),
        "Exp" => |case| elementwise(case, Exp),
        "Gelu" => gelu,
        "HardSigmoid" => |case| {
            let (alpha, beta) = (case.node.float("alpha", 0.2), case.node.float("beta", 0.5));
            elementwise(case, HardSigmoid { alpha, beta })
        },
        "HardSwish" => |case| elementwise(case, HardSwish),
        "LeakyRelu" => {
            |case| elementwise(case, LeakyRelu { alpha: case.node.float("alpha", 0.01) })
        }
        "Log" => |case| elementwise(case, Log),
        "LogSoftmax" => |case| softmax(case, "log_softmax", actkern::Softmax::new().log()),
        "Mish" => |case| elementwise(case, Mish),
        "PRelu" => prelu,
        "Relu" => |case| elementwise(case, Relu),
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
    const DEFAULTS: [f32; 2] = [1.673_263_2, 1.050_701];
    let given = [case.node.float("alpha", DEFAULTS[0]), case.node.float("gamma", DEFAULTS[1])];
    if given == DEFAULTS {
        return elementwise(case, Selu);
    }
    let [alpha, gamma] = given;
    let reason = format!("Selu has fixed constants, not alpha = {alpha} and gamma = {gamma}");
    Ok(Answer::NotApplicable(reason))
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
    let mut answer = elementwise(case, Swish { beta })?;
    if beta == 1.0
        && let (Answer::Outputs(all), Answer::Outputs(silu)) =
            (&mut answer, elementwise(case, Silu)?)
    {
        all.extend(silu);
    }
    Ok(answer)
}
