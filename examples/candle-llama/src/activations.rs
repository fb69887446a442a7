//! The one place where the two ways of running the model differ.

use std::time::{Duration, Instant};

use actkern::GeluTanh;
use candle_core::{Result, Tensor};

use crate::ops;

/// Whose GELU and softmax run.
#[derive(Clone, Copy, Debug)]
pub enum Provider {
    Candle,
    Actkern,
}

/// A provider's ops, and the time spent in them, the allocation of results included.
pub struct Activations {
    provider: Provider,
    pub in_gelu: Duration,
    pub in_softmax: Duration,
}

impl Activations {
    pub fn new(provider: Provider) -> Self {
        Self { provider, in_gelu: Duration::ZERO, in_softmax: Duration::ZERO }
    }

    /// The tanh form, which GPT-2 was trained with.
    pub fn gelu(&mut self, x: &Tensor) -> Result<Tensor> {
        timed(&mut self.in_gelu, || match self.provider {
            Provider::Candle => x.gelu(),
            Provider::Actkern => ops::activate(x, GeluTanh),
        })
    }

    pub fn softmax(&mut self, x: &Tensor) -> Result<Tensor> {
        timed(&mut self.in_softmax, || match self.provider {
            Provider::Candle => candle_nn::ops::softmax_last_dim(x),
            Provider::Actkern => ops::softmax_last_dim(x),
        })
    }
}

fn timed<R>(total: &mut Duration, work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}
