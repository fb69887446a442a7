//! The one place where the two ways of running the model differ.

use std::time::{Duration, Instant};

use actkern::AnyActivation;
use candle_core::{Device, Result, Tensor};
use serde::Deserialize;

use crate::ops;

/// Whose norm, softmax and SwiGLU run.
#[derive(Clone, Copy, Debug)]
pub enum Provider {
    Candle,
    Actkern,
}

/// A config's `hidden_act`, as each provider reads it.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct HiddenAct {
    pub candle: candle_nn::Activation,
    pub actkern: AnyActivation,
}

impl TryFrom<String> for HiddenAct {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        let actkern = name.parse().map_err(|error| format!("actkern: {error}"))?;
        let candle = serde_json::from_value(name.into()).map_err(|e| format!("candle: {e}"))?;
        Ok(Self { candle, actkern })
    }
}

/// A provider's ops for one forward pass, and the time spent in them, allocation included.
pub struct Steps {
    provider: Provider,
    /// candle's causal mask, which the layers share.
    mask: Option<Tensor>,
    pub in_norm: Duration,
    pub in_softmax: Duration,
    pub in_swiglu: Duration,
}

impl Steps {
    pub fn new(provider: Provider) -> Self {
        let [in_norm, in_softmax, in_swiglu] = [Duration::ZERO; 3];
        Self { provider, mask: None, in_norm, in_softmax, in_swiglu }
    }

    pub fn rms_norm(&mut self, x: &Tensor, weight: &Tensor, epsilon: f32) -> Result<Tensor> {
        timed(&mut self.in_norm, || match self.provider {
            Provider::Candle => candle_nn::ops::rms_norm(x, weight, epsilon),
            Provider::Actkern => ops::rms_norm(x, weight, epsilon),
        })
    }

    pub fn causal_softmax(&mut self, scores: &Tensor, scale: f32) -> Result<Tensor> {
        timed(&mut self.in_softmax, || match self.provider {
            Provider::Candle => {
                let (_, queries, keys) = scores.dims3()?;
                let mut scores = (scores * f64::from(scale))?;
                // A single query sees every key.
                if queries > 1 {
                    let mask = self.mask.take().map_or_else(|| causal_mask(queries, keys), Ok)?;
                    scores = scores.broadcast_add(self.mask.insert(mask))?;
                }
                candle_nn::ops::softmax_last_dim(&scores)
            }
            Provider::Actkern => ops::causal_softmax(scores, scale),
        })
    }

    pub fn swiglu(&mut self, gate: &Tensor, up: &Tensor, act: HiddenAct) -> Result<Tensor> {
        timed(&mut self.in_swiglu, || match self.provider {
            Provider::Candle => gate.apply(&act.candle)? * up,
            Provider::Actkern => ops::gated(gate, up, act.actkern),
        })
    }
}

/// Hides from each of the last `queries` tokens those that follow it.
pub fn causal_mask(queries: usize, keys: usize) -> Result<Tensor> {
    let row = |query| (0..keys).map(move |key| if key > query { f32::NEG_INFINITY } else { 0.0 });
    Tensor::from_vec((keys - queries..keys).flat_map(row).collect(), (queries, keys), &Device::Cpu)
}

fn timed<R>(total: &mut Duration, work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}
