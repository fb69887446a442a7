//! tract-linalg, which works in place only.

use half::f16;
use tract_linalg::Func;

use crate::case::{Case, softmax_cols, table};
use crate::contender::Contender;

const RUNS: &str = "tract's kernels take any slice";

fn function(case: Case) -> Option<Func> {
    Some(match case.op {
        "hard_swish" => Func::Hardswish,
        "exp" => Func::Exp,
        "sigmoid" => Func::Sigmoid,
        "silu" => Func::Silu,
        "tanh" => Func::Tanh,
        "gelu_tanh" => Func::Gelu,
        "erf" => Func::Erf,
        "log" => Func::Ln,
        _ => return None,
    })
}

pub fn for_f32(case: Case, len: usize) -> Option<Contender<f32>> {
    Some(match case.op {
        "softmax" => softmax(softmax_cols(len))?,
        "leaky_relu" => {
            let (kernel, alpha) = (Func::LeakyRelu.ew_f32_param().ok()?, case.info()?.example[0]);
            Contender::in_place(move |values| kernel.run_with_params(values, alpha).expect(RUNS))
        }
        _ => {
            let kernel = function(case)?.ew_f32().ok()?;
            Contender::in_place(move |values| kernel.run(values).expect(RUNS))
        }
    })
}

fn softmax(cols: usize) -> Option<Contender<f32>> {
    let max = Func::ReduceMax.reduce_f32().ok()?;
    let exp = Func::Softmax2.map_reduce_f32().ok()?;
    let scale = Func::MulByScalar.ew_f32_param().ok()?;
    Some(Contender::in_place(move |values: &mut [f32]| {
        for row in values.chunks_mut(cols) {
            let largest = max.run(row).expect(RUNS);
            let sum = exp.run_with_params(row, largest).expect(RUNS);
            scale.run_with_params(row, sum.recip()).expect(RUNS);
        }
    }))
}

pub fn for_f16(case: Case) -> Option<Contender<f16>> {
    let kernel = function(case)?.ew_f16().ok()?;
    Some(Contender::in_place(move |values| kernel.run(values).expect(RUNS)))
}

pub fn for_u8() -> Option<Contender<u8>> {
    let kernel = tract_linalg::routines::lut_u8(&table()).ok()?;
    Some(Contender::in_place(move |codes| kernel.run(codes)))
}
