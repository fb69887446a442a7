//! Greedy generation.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::model::Llama;
use crate::steps::Provider;

/// The share of the largest logit by which two runs may differ. Rounding stays far below it.
const TOLERANCE: f32 = 1e-3;

/// The time that one phase of a generation took.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub norm: Duration,
    pub softmax: Duration,
    pub swiglu: Duration,
    /// The forward passes, those three included.
    pub overall: Duration,
}

/// The outcome of one run of the model.
#[derive(Clone, Default)]
pub struct Generation {
    pub tokens: Vec<u32>,
    /// The logits that each token was picked from.
    pub logits: Vec<Vec<f32>>,
    /// The pass over the prompt, which gives the first token.
    pub prefill: Times,
    /// The passes that give the other tokens, one each.
    pub decode: Times,
}

impl Generation {
    /// Continues `prompt` by the likeliest token, `count` times.
    pub fn run(model: &Llama, provider: Provider, prompt: &[u32], count: usize) -> Result<Self> {
        let mut cache = model.cache(prompt.len() + count);
        let mut run = Self::default();
        for _ in 0..count {
            let (input, times) = match run.tokens.last() {
                None => (prompt, &mut run.prefill),
                Some(token) => (std::slice::from_ref(token), &mut run.decode),
            };
            let start = Instant::now();
            let (logits, steps) = model.forward(input, &mut cache, provider)?;
            times.overall += start.elapsed();
            times.norm += steps.in_norm;
            times.softmax += steps.in_softmax;
            times.swiglu += steps.in_swiglu;

            run.tokens.push(likeliest(&logits).with_context(|| format!("with {provider:?}"))?);
            run.logits.push(logits);
        }
        Ok(run)
    }

    /// In magnitude.
    pub fn largest_logit(&self) -> f32 {
        self.logits.iter().flatten().map(|logit| logit.abs()).fold(0.0, f32::max)
    }

    /// The largest difference between the logits of two runs. It is an error if their tokens
    /// differ, or their logits by more than rounding, since a wrong op can leave the tokens alone.
    pub fn compare(&self, other: &Self) -> Result<f32> {
        if self.tokens != other.tokens {
            bail!("the tokens differ: {:?} against {:?}", self.tokens, other.tokens);
        }
        let pairs = self.logits.iter().flatten().zip(other.logits.iter().flatten());
        let difference = pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        ensure!(difference <= TOLERANCE * self.largest_logit(), "logits differ by {difference}");
        Ok(difference)
    }
}

fn likeliest(logits: &[f32]) -> Result<u32> {
    ensure!(logits.iter().all(|logit| logit.is_finite()), "a logit is not finite");
    let best = (0..).zip(logits).max_by(|(_, a), (_, b)| a.total_cmp(b));
    Ok(best.context("the vocabulary is empty")?.0)
}
