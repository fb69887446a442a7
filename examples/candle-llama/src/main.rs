//! The command.

mod timing;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use candle_core::Device;
use candle_llama::files::Source;
use candle_llama::generate::Generation;
use candle_llama::steps::Provider;
use clap::Parser;

/// Runs Llama with candle's norm, softmax and SwiGLU and with actkern's, and fails if they differ.
#[derive(Parser)]
#[command(after_help = "RAYON_NUM_THREADS sets the number of threads, for both.")]
struct Args {
    /// The model's name on the Hugging Face Hub, for `hf download`
    #[arg(long, default_value = "HuggingFaceTB/SmolLM2-135M", conflicts_with = "folder")]
    model: String,
    /// Read config.json, tokenizer.json and model.safetensors from this folder instead
    #[arg(long)]
    folder: Option<PathBuf>,
    /// The text to continue
    #[arg(long, default_value = "The history of the steam engine begins in")]
    #[arg(allow_hyphen_values = true)]
    prompt: String,
    /// How many tokens to generate
    #[arg(long, default_value = "32")]
    tokens: NonZeroUsize,
    /// How many timed runs each way follow the comparison
    #[arg(long, default_value_t = 5)]
    rounds: usize,
}

fn main() -> Result<()> {
    let args = Args::parse();
    // candle is quickest inside its own pool, which actkern's parallel forms then share.
    Device::Cpu.with_context(|| run(args))
}

fn run(args: Args) -> Result<()> {
    ensure!(!args.prompt.is_empty(), "the prompt is empty");
    let source = args.folder.map_or_else(|| Source::hub(&args.model), Source::folder)?;
    let (config, tokenizer) = (source.config()?, source.tokenizer()?);

    let encoding = tokenizer.encode(args.prompt, false).map_err(|error| anyhow!(error))?;
    let (prompt, count) = (encoding.get_ids(), args.tokens.get());
    ensure!(!prompt.is_empty(), "the prompt has no tokens");
    ensure!(
        prompt.len().saturating_add(count) <= config.max_position_embeddings,
        "the prompt's {} tokens and {count} new ones do not fit the model's {} positions",
        prompt.len(),
        config.max_position_embeddings
    );

    let model = source.model(&config)?;
    let generate = |provider| Generation::run(&model, provider, prompt, count);
    // These two also warm up the timed runs.
    let (candle, actkern) = (generate(Provider::Candle)?, generate(Provider::Actkern)?);
    for (name, run) in [("candle: ", &candle), ("actkern:", &actkern)] {
        let text = tokenizer.decode(&run.tokens, false).map_err(|error| anyhow!(error))?;
        println!("{name} {text:?}");
    }
    let difference = candle.compare(&actkern)?;
    let largest = candle.largest_logit();
    println!("the same {count} tokens, after a prompt of {}", prompt.len());
    println!("largest difference in the logits: {difference:.1e}; largest logit: {largest:.1}");
    println!("actkern's activation: {}", config.hidden_act.actkern.name());

    if args.rounds > 0 {
        timing::report(args.rounds, generate)?;
    }
    Ok(())
}
