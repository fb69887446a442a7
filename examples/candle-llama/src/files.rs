//! Finds and reads a model's three files.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use tokenizers::Tokenizer;

use crate::model::{Config, Llama};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";

/// The folder that holds a model's files.
pub struct Source(PathBuf);

impl Source {
    /// Fetches a model from the Hugging Face Hub into its usual cache, with the Hub's own client.
    ///
    /// As a command, the client keeps an HTTP stack out of this build.
    pub fn hub(name: &str) -> Result<Self> {
        let output = Command::new("hf")
            .args(["download", "--quiet", "--", name, CONFIG, TOKENIZER, WEIGHTS])
            .stderr(Stdio::inherit())
            .output()
            .context(
                "cannot run `hf`; install it with `pip install huggingface_hub`, or give --folder",
            )?;
        ensure!(output.status.success(), "`hf` could not download {name}");
        let printed = String::from_utf8(output.stdout)?;
        Self::folder(printed.lines().last().context("`hf` named no folder")?.into())
    }

    pub fn folder(path: PathBuf) -> Result<Self> {
        ensure!(path.is_dir(), "there is no folder {}", path.display());
        Ok(Self(path))
    }

    pub fn config(&self) -> Result<Config> {
        self.parse(CONFIG, |bytes| Ok(serde_json::from_slice(&bytes)?))
    }

    pub fn tokenizer(&self) -> Result<Tokenizer> {
        self.parse(TOKENIZER, |bytes| {
            let mut tokenizer = Tokenizer::from_bytes(bytes).map_err(|error| anyhow!(error))?;
            // The file may ask for either, which would change the prompt unnoticed.
            tokenizer.with_padding(None).with_truncation(None).map_err(|error| anyhow!(error))?;
            Ok(tokenizer)
        })
    }

    pub fn model(&self, config: &Config) -> Result<Llama> {
        let weights = self.parse(WEIGHTS, |bytes| {
            Ok(VarBuilder::from_buffered_safetensors(bytes, DType::F32, &Device::Cpu)?)
        })?;
        Llama::load(config, weights).context("cannot load the model as Llama")
    }

    fn parse<T>(&self, file: &str, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<T> {
        let path = self.0.join(file);
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        parse(bytes).with_context(|| format!("cannot understand {}", path.display()))
    }
}
