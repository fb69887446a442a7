//! actkern, through its public API, so that each call includes dispatch.

use actkern::*;
use anyhow::Result;

use super::{Lineup, Peer};
use crate::case::{Case, TABLE_INPUT, TABLE_OUTPUT, softmax_cols};
use crate::contender::Contender;

pub struct Tier<T> {
    pub peer: Peer,
    pub copying: Contender<T>,
    pub in_place: Contender<T>,
}

pub fn lineup<T: Element>(case: Case, len: usize) -> Lineup<T> {
    tiers(case, len).into_iter().map(|tier| (tier.peer, tier.copying)).collect()
}

/// The accurate tier, then the fast one if that has a kernel of its own.
pub fn tiers<T: Element>(case: Case, len: usize) -> Vec<Tier<T>> {
    let [first, second, ..] = case.info().map(|op| op.example).unwrap_or_default();
    match case.op {
        "relu" => both(Relu),
        "relu6" => both(Relu6),
        "hard_sigmoid" => both(HardSigmoid { alpha: first, beta: second }),
        "log_sigmoid" => both(LogSigmoid),
        "quick_gelu" => both(QuickGelu),
        "mish" => both(Mish),
        "leaky_relu" => both(LeakyRelu { alpha: first }),
        "clamp" => both(Clamp { min: first, max: second }),
        "hard_swish" => both(HardSwish),
        "exp" => both(Exp),
        "expm1" => both(Expm1),
        "elu" => both(Elu { alpha: first }),
        "sigmoid" => both(Sigmoid),
        "silu" => both(Silu),
        "swish" => both(Swish { beta: first }),
        "tanh" => both(Tanh),
        "gelu" => both(Gelu),
        "gelu_tanh" => both(GeluTanh),
        "erf" => both(Erf),
        "softplus" => both(Softplus { beta: first }),
        "log" => both(Log),
        "log1p" => both(Log1p),
        "softmax" => vec![rows(softmax_cols(len))],
        other => unreachable!("`{other}` is not a case"),
    }
}

fn both<T: Element>(op: impl Activation) -> Vec<Tier<T>> {
    let mut tiers = vec![tier(Peer::Actkern, op)];
    if op.fast().kernel::<T>().info().name() != op.kernel::<T>().info().name() {
        tiers.push(tier(Peer::ActkernFast, op.fast()));
    }
    tiers
}

fn tier<T: Element>(peer: Peer, op: impl Activation) -> Tier<T> {
    Tier {
        peer,
        copying: Contender::copying(move |x, y| op.apply(x, y)),
        in_place: Contender::in_place(move |values| op.apply_in_place(values)),
    }
}

fn rows<T: Element>(cols: usize) -> Tier<T> {
    const WHOLE: &str = "the buffer holds whole rows";
    Tier {
        peer: Peer::Actkern,
        copying: Contender::copying(move |x, y| softmax(x, y, cols).expect(WHOLE)),
        in_place: Contender::in_place(move |values| {
            Softmax::new().apply_in_place(values, cols).expect(WHOLE);
        }),
    }
}

pub fn table() -> Result<Contender<u8>> {
    let [input, output] = [TABLE_INPUT, TABLE_OUTPUT]
        .map(|codes| QuantParams { scale: codes.scale, zero_point: codes.zero_point });
    let table = Quantized::<u8>::new(Sigmoid, input, output)?;
    Ok(Contender::copying(move |x, y| table.apply(x, y)))
}
