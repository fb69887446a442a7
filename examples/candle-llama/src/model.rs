//! The GPT-2 network, for one sequence in f32.

use candle_core::{Device, Module, Result, Tensor, bail};
use candle_nn::kv_cache::KvCache;
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm};
use serde::Deserialize;

use crate::activations::Activations;

/// What matters here of a `config.json`.
#[derive(Deserialize)]
pub struct Config {
    pub n_positions: usize,
    vocab_size: usize,
    n_embd: usize,
    n_head: usize,
    n_layer: usize,
    n_inner: Option<usize>,
    layer_norm_epsilon: f64,
    activation_function: String,
    scale_attn_weights: Option<bool>,
    scale_attn_by_inverse_layer_idx: Option<bool>,
    tie_word_embeddings: Option<bool>,
}

impl Config {
    /// Refuses the variants of GPT-2 that this network would compute wrongly.
    fn check(&self) -> Result<()> {
        let Self { n_embd, n_head, activation_function: activation, .. } = self;
        if !matches!(activation.as_str(), "gelu_new" | "gelu_pytorch_tanh") {
            bail!("the model's activation is `{activation}`, not the tanh form of GELU");
        }
        if *n_head == 0 || !n_embd.is_multiple_of(*n_head) {
            bail!("{n_head} heads do not divide a width of {n_embd}");
        }
        if self.scale_attn_weights == Some(false)
            || self.scale_attn_by_inverse_layer_idx == Some(true)
        {
            bail!("the model does not scale its attention scores as GPT-2 does");
        }
        if self.tie_word_embeddings == Some(false) {
            bail!("the model does not tie its output weights to its embeddings");
        }
        Ok(())
    }
}

/// The keys and values of the tokens so far.
pub struct Cache {
    layers: Vec<KvCache>,
    len: usize,
}

pub struct Gpt2 {
    tokens: Embedding,
    positions: Embedding,
    blocks: Vec<Block>,
    final_norm: LayerNorm,
}

impl Gpt2 {
    pub fn load(config: &Config, weights: VarBuilder) -> Result<Self> {
        config.check()?;
        // Checkpoints come with this prefix and without.
        let is_prefixed = weights.contains_tensor("transformer.wte.weight");
        let weights = if is_prefixed { weights.pp("transformer") } else { weights };
        Ok(Self {
            tokens: embedding(config.vocab_size, config.n_embd, weights.pp("wte"))?,
            positions: embedding(config.n_positions, config.n_embd, weights.pp("wpe"))?,
            blocks: (0..config.n_layer)
                .map(|layer| Block::load(config, weights.pp("h").pp(layer)))
                .collect::<Result<_>>()?,
            final_norm: layer_norm(config.n_embd, config.layer_norm_epsilon, weights.pp("ln_f"))?,
        })
    }

    /// An empty cache with room for `tokens`.
    pub fn cache(&self, tokens: usize) -> Cache {
        Cache { layers: self.blocks.iter().map(|_| KvCache::new(1, tokens)).collect(), len: 0 }
    }

    /// Adds `tokens` to the cache, and gives the logits of the token after them.
    pub fn forward(
        &self,
        tokens: &[u32],
        cache: &mut Cache,
        activations: &mut Activations,
    ) -> Result<Vec<f32>> {
        let Some(last) = tokens.len().checked_sub(1) else { bail!("there are no tokens to read") };
        let positions = self.positions.embeddings().narrow(0, cache.len, tokens.len())?;
        let mut x = (self.tokens.forward(&Tensor::new(tokens, &Device::Cpu)?)? + positions)?;
        // A single token sees every key.
        let mask = (last > 0).then(|| causal_mask(cache.len, tokens.len())).transpose()?;
        for (block, layer_cache) in self.blocks.iter().zip(&mut cache.layers) {
            x = block.forward(&x, mask.as_ref(), layer_cache, activations)?;
        }
        cache.len += tokens.len();
        let x = self.final_norm.forward(&x.narrow(0, last, 1)?)?;
        x.matmul(&self.tokens.embeddings().t()?)?.squeeze(0)?.to_vec1()
    }
}

/// Hides from each of `new` tokens those that follow it.
fn causal_mask(past: usize, new: usize) -> Result<Tensor> {
    let keys = past + new;
    let row = |query| (0..keys).map(move |key| if key > query { f32::NEG_INFINITY } else { 0.0 });
    Tensor::from_vec((past..keys).flat_map(row).collect(), (new, keys), &Device::Cpu)
}

struct Block {
    heads: usize,
    attention_norm: LayerNorm,
    query_key_value: Linear,
    attention_output: Linear,
    mlp_norm: LayerNorm,
    up: Linear,
    down: Linear,
}

impl Block {
    fn load(config: &Config, weights: VarBuilder) -> Result<Self> {
        let width = config.n_embd;
        let inner = config.n_inner.unwrap_or(4 * width);
        let norm = |name| layer_norm(width, config.layer_norm_epsilon, weights.pp(name));
        // GPT-2 stores the transpose of what `Linear` takes.
        let linear = |name, inputs: usize, outputs: usize| -> Result<Linear> {
            let weights = weights.pp(name);
            let matrix = weights.get((inputs, outputs), "weight")?.t()?;
            Ok(Linear::new(matrix, Some(weights.get(outputs, "bias")?)))
        };
        Ok(Self {
            heads: config.n_head,
            attention_norm: norm("ln_1")?,
            query_key_value: linear("attn.c_attn", width, 3 * width)?,
            attention_output: linear("attn.c_proj", width, width)?,
            mlp_norm: norm("ln_2")?,
            up: linear("mlp.c_fc", width, inner)?,
            down: linear("mlp.c_proj", inner, width)?,
        })
    }

    fn forward(
        &self,
        x: &Tensor,
        mask: Option<&Tensor>,
        cache: &mut KvCache,
        activations: &mut Activations,
    ) -> Result<Tensor> {
        let x = (x + self.attend(&self.attention_norm.forward(x)?, mask, cache, activations)?)?;
        let hidden = activations.gelu(&self.up.forward(&self.mlp_norm.forward(&x)?)?)?;
        x + self.down.forward(&hidden)?
    }

    fn attend(
        &self,
        x: &Tensor,
        mask: Option<&Tensor>,
        cache: &mut KvCache,
        activations: &mut Activations,
    ) -> Result<Tensor> {
        let (len, width) = x.dims2()?;
        let head_width = width / self.heads;
        let parts = self.query_key_value.forward(x)?.reshape((len, 3, self.heads, head_width))?;
        let parts = parts.permute((1, 2, 0, 3))?.contiguous()?;
        let queries = (parts.get(0)? / (head_width as f64).sqrt())?;
        let (keys, values) = cache.append(&parts.get(1)?, &parts.get(2)?)?;

        let mut scores = queries.matmul(&keys.t()?)?;
        if let Some(mask) = mask {
            scores = scores.broadcast_add(mask)?;
        }
        let mixed = activations.softmax(&scores)?.matmul(&values)?;
        self.attention_output.forward(&mixed.transpose(0, 1)?.reshape((len, width))?)
    }
}
