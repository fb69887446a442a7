//! The Llama network, for one sequence in f32.

use candle_core::{Device, Module, Result, Tensor, bail};
use candle_nn::kv_cache::KvCache;
use candle_nn::rotary_emb::rope;
use candle_nn::{Embedding, Linear, VarBuilder, embedding, linear_no_bias};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::steps::{HiddenAct, Provider, Steps};

/// What matters here of a `config.json`.
#[derive(Clone, Deserialize)]
pub struct Config {
    pub max_position_embeddings: usize,
    pub hidden_act: HiddenAct,
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: usize,
    rms_norm_eps: f32,
    rope_theta: f32,
    rope_scaling: Option<IgnoredAny>,
    attention_bias: Option<bool>,
    mlp_bias: Option<bool>,
    tie_word_embeddings: bool,
}

impl Config {
    /// Refuses the models that this network would compute wrongly.
    fn check(&self) -> Result<()> {
        let Self { hidden_size: width, num_attention_heads: heads, model_type, .. } = self;
        if model_type != "llama" {
            bail!("the model's type is `{model_type}`");
        }
        if *heads == 0 || !width.is_multiple_of(*heads) {
            bail!("{heads} heads do not divide a width of {width}");
        }
        if !heads.is_multiple_of(self.num_key_value_heads) {
            bail!("{heads} heads cannot share {} heads of keys", self.num_key_value_heads);
        }
        if self.rope_scaling.is_some() {
            bail!("the model scales its rotary embedding");
        }
        if self.attention_bias == Some(true) || self.mlp_bias == Some(true) {
            bail!("the model has biases");
        }
        if !self.tie_word_embeddings {
            bail!("the model does not tie its output weights to its embeddings");
        }
        Ok(())
    }

    fn head_width(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }

    /// The cosines and sines of the rotary embedding, for `len` positions from `first`.
    fn rotation(&self, first: usize, len: usize) -> Result<[Tensor; 2]> {
        let pairs = self.head_width() / 2;
        let frequency = |pair: usize| self.rope_theta.powf(-(pair as f32) / pairs as f32);
        let row = |position: usize| (0..pairs).map(move |pair| position as f32 * frequency(pair));
        let angles = (first..first + len).flat_map(row).collect();
        let angles = Tensor::from_vec(angles, (len, pairs), &Device::Cpu)?;
        Ok([angles.cos()?, angles.sin()?])
    }
}

/// The keys and values of the tokens so far.
pub struct Cache {
    layers: Vec<KvCache>,
    len: usize,
}

pub struct Llama {
    config: Config,
    tokens: Embedding,
    blocks: Vec<Block>,
    final_norm: Tensor,
}

impl Llama {
    pub fn load(config: &Config, weights: VarBuilder) -> Result<Self> {
        config.check()?;
        let weights = weights.pp("model");
        Ok(Self {
            config: config.clone(),
            tokens: embedding(config.vocab_size, config.hidden_size, weights.pp("embed_tokens"))?,
            blocks: (0..config.num_hidden_layers)
                .map(|layer| Block::load(config, weights.pp("layers").pp(layer)))
                .collect::<Result<_>>()?,
            final_norm: weights.get(config.hidden_size, "norm.weight")?,
        })
    }

    /// An empty cache with room for `tokens`.
    pub fn cache(&self, tokens: usize) -> Cache {
        Cache { layers: self.blocks.iter().map(|_| KvCache::new(1, tokens)).collect(), len: 0 }
    }

    /// Adds `tokens` to the cache. Gives the logits of the token after them, and the steps' times.
    pub fn forward(
        &self,
        tokens: &[u32],
        cache: &mut Cache,
        provider: Provider,
    ) -> Result<(Vec<f32>, Steps)> {
        let Some(last) = tokens.len().checked_sub(1) else { bail!("there are no tokens to read") };
        let (config, mut steps) = (&self.config, Steps::new(provider));
        let rotation = config.rotation(cache.len, tokens.len())?;
        let mut x = self.tokens.forward(&Tensor::new(tokens, &Device::Cpu)?)?;
        for (block, layer_cache) in self.blocks.iter().zip(&mut cache.layers) {
            let normed = steps.rms_norm(&x, &block.attention_norm, config.rms_norm_eps)?;
            x = (x + block.attend(config, &normed, &rotation, layer_cache, &mut steps)?)?;
            let normed = steps.rms_norm(&x, &block.mlp_norm, config.rms_norm_eps)?;
            let (gate, up) = (block.gate.forward(&normed)?, block.up.forward(&normed)?);
            x = (x + block.down.forward(&steps.swiglu(&gate, &up, config.hidden_act)?)?)?;
        }
        cache.len += tokens.len();
        let x = steps.rms_norm(&x.narrow(0, last, 1)?, &self.final_norm, config.rms_norm_eps)?;
        Ok((x.matmul(&self.tokens.embeddings().t()?)?.squeeze(0)?.to_vec1()?, steps))
    }
}

struct Block {
    attention_norm: Tensor,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    mlp_norm: Tensor,
    gate: Linear,
    up: Linear,
    down: Linear,
}

impl Block {
    fn load(config: &Config, weights: VarBuilder) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let key_width = config.num_key_value_heads * config.head_width();
        let linear = |name, inputs, outputs| linear_no_bias(inputs, outputs, weights.pp(name));
        Ok(Self {
            attention_norm: weights.get(width, "input_layernorm.weight")?,
            query: linear("self_attn.q_proj", width, width)?,
            key: linear("self_attn.k_proj", width, key_width)?,
            value: linear("self_attn.v_proj", width, key_width)?,
            attention_output: linear("self_attn.o_proj", width, width)?,
            mlp_norm: weights.get(width, "post_attention_layernorm.weight")?,
            gate: linear("mlp.gate_proj", width, inner)?,
            up: linear("mlp.up_proj", width, inner)?,
            down: linear("mlp.down_proj", inner, width)?,
        })
    }

    fn attend(
        &self,
        config: &Config,
        x: &Tensor,
        [cos, sin]: &[Tensor; 2],
        cache: &mut KvCache,
        steps: &mut Steps,
    ) -> Result<Tensor> {
        let ((len, width), head_width) = (x.dims2()?, config.head_width());
        let heads_of = |linear: &Linear| {
            linear.forward(x)?.reshape((len, (), head_width))?.transpose(0, 1)?.contiguous()
        };
        let rotated = |linear| rope(&heads_of(linear)?.unsqueeze(0)?, cos, sin)?.squeeze(0);
        let (keys, values) = cache.append(&rotated(&self.key)?, &heads_of(&self.value)?)?;

        // Heads that share keys are stacked for the products, which saves copying the cache.
        let (heads, groups) = (config.num_attention_heads, config.num_key_value_heads);
        let stacked = |x: Tensor| x.reshape((groups, heads / groups * len, ()));
        let apart = |x: Tensor| x.reshape((heads, len, ()));
        let scores = apart(stacked(rotated(&self.query)?)?.matmul(&keys.t()?)?)?;
        let weights = steps.causal_softmax(&scores, (head_width as f32).sqrt().recip())?;
        let mixed = apart(stacked(weights)?.matmul(&values)?)?;
        self.attention_output.forward(&mixed.transpose(0, 1)?.reshape((len, width))?)
    }
}
