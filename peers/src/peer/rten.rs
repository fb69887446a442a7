//! rten-vecmath.

use std::mem::MaybeUninit;

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath as rten;

use crate::case::{Case, softmax_cols};
use crate::contender::Contender;

pub fn contender(case: Case, len: usize) -> Option<Contender<f32>> {
    let Some(op) = case.info() else {
        let cols = softmax_cols(len);
        return Some(Contender::copying(move |x, y| {
            for (x, y) in x.chunks(cols).zip(y.chunks_mut(cols)) {
                // SAFETY: the op writes only results.
                rten::Softmax::new(x, unsafe { as_uninit(y) }).dispatch();
            }
        }));
    };
    let alpha = op.example[0];
    Some(match case.op {
        "leaky_relu" => unary(rten::LeakyRelu { alpha }),
        "exp" => unary(rten::Exp {}),
        "elu" => unary(rten::Elu { alpha }),
        "sigmoid" => unary(rten::Sigmoid {}),
        "silu" => unary(rten::Silu {}),
        "swish" => unary(rten::Swish { alpha }),
        "tanh" => unary(rten::Tanh {}),
        "gelu" => unary(rten::Gelu {}),
        "gelu_tanh" => unary(rten::ApproxGelu {}),
        "erf" => unary(rten::Erf {}),
        "softplus" => unary(rten::Softplus {}),
        "log" => unary(rten::Ln {}),
        "log1p" => unary(rten::Ln1p {}),
        _ => return None,
    })
}

fn unary(op: impl SimdUnaryOp<f32> + 'static) -> Contender<f32> {
    Contender::copying(move |x, y| {
        // SAFETY: the op writes only results.
        op.map(x, unsafe { as_uninit(y) });
    })
}

/// # Safety
///
/// Only initialised values may be written to the result.
unsafe fn as_uninit(y: &mut [f32]) -> &mut [MaybeUninit<f32>] {
    // SAFETY: both types have one layout, and the caller keeps the values initialised.
    unsafe { std::slice::from_raw_parts_mut(y.as_mut_ptr().cast(), y.len()) }
}
