//! The network and the command, on a tiny model with made-up weights.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use candle_core::{Device, Tensor};
use candle_llama::activations::{Activations, Provider};
use candle_llama::files::Source;
use candle_llama::generate::Generation;

const CONFIG: &str = r#"{"n_positions": 12, "vocab_size": 4, "n_embd": 8, "n_head": 2,
    "n_layer": 2, "layer_norm_epsilon": 1e-5, "activation_function": "gelu_new"}"#;
const TOKENIZER: &str = r#"{"pre_tokenizer": {"type": "Whitespace"}, "model":
    {"type": "WordLevel", "unk_token": "d", "vocab": {"a": 0, "b": 1, "c": 2, "d": 3}}}"#;

/// Writes the model to a folder of its own, since tests run side by side.
fn tiny_model(name: &str) -> Result<PathBuf> {
    let mut weights = HashMap::new();
    let mut add = |name: String, dims: &[usize]| -> Result<()> {
        let first = 1000 * weights.len();
        let values = (first..).take(dims.iter().product()).map(|i| ((i * i) as f32).sin() / 2.0);
        weights.insert(name, Tensor::from_vec(values.collect(), dims, &Device::Cpu)?);
        Ok(())
    };
    add("wte.weight".into(), &[4, 8])?;
    add("wpe.weight".into(), &[12, 8])?;
    let block: [(&str, &[usize]); 6] = [
        ("ln_1", &[8]),
        ("attn.c_attn", &[8, 24]),
        ("attn.c_proj", &[8, 8]),
        ("ln_2", &[8]),
        ("mlp.c_fc", &[8, 32]),
        ("mlp.c_proj", &[32, 8]),
    ];
    let blocks = (0..2).flat_map(|i| block.map(|(name, dims)| (format!("h.{i}.{name}"), dims)));
    for (name, dims) in blocks.chain([("ln_f".into(), &[8][..])]) {
        add(format!("{name}.weight"), dims)?;
        add(format!("{name}.bias"), &dims[dims.len() - 1..])?;
    }

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("config.json"), CONFIG)?;
    fs::write(folder.join("tokenizer.json"), TOKENIZER)?;
    candle_core::safetensors::save(&weights, folder.join("model.safetensors"))?;
    Ok(folder)
}

/// The command's output if it succeeds, and otherwise its error.
fn command(folder: &Path, prompt: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_candle-llama"));
    command.arg("--folder").arg(folder).args(["--prompt", prompt, "--tokens", "9"]);
    let output = command.output().expect("the command starts");
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[track_caller]
fn assert_refused(folder: &Path, prompt: &str, cause: &str) {
    let error = command(folder, prompt).unwrap_err();
    assert!(error.starts_with("Error: ") && error.contains(cause), "{error}");
}

#[test]
fn the_cache_gives_the_logits_of_one_whole_pass() -> Result<()> {
    let source = Source::folder(tiny_model("cache")?)?;
    let model = source.model(&source.config()?)?;
    let logits_in_steps_of = |step, tokens: [u32; 6]| -> Result<Vec<f32>> {
        let (mut cache, mut activations) = (model.cache(6), Activations::new(Provider::Actkern));
        let mut logits = Vec::new();
        for tokens in tokens.chunks(step) {
            logits = model.forward(tokens, &mut cache, &mut activations)?;
        }
        Ok(logits)
    };
    let are_close = |a: &[f32], b: &[f32]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-5);

    let tokens = [0, 3, 1, 1, 2, 0];
    let whole = logits_in_steps_of(6, tokens)?;
    for step in [1, 2, 4] {
        assert!(are_close(&logits_in_steps_of(step, tokens)?, &whole), "in steps of {step}");
    }
    assert!(!are_close(&logits_in_steps_of(1, [2, 3, 1, 1, 2, 0])?, &whole), "the past matters");
    Ok(())
}

#[test]
fn a_comparison_finds_other_tokens_and_other_logits() -> Result<()> {
    let run = |token, logit| Generation {
        tokens: vec![0, token],
        logits: vec![vec![1.0, 0.0], vec![logit, 2.0]],
        ..Generation::default()
    };
    assert_eq!(run(1, 1.0).compare(&run(1, 1.25))?, 0.25);
    assert!(run(1, 1.0).compare(&run(0, 3.0)).is_err());
    Ok(())
}

#[test]
fn the_command_compares_and_times_a_prompt_that_just_fits() -> Result<()> {
    let output = command(&tiny_model("run")?, "a b c").unwrap();
    for part in ["the same 9 tokens, after a prompt of 3", "prefill GELU", "decode  overall"] {
        assert!(output.contains(part), "{output}");
    }
    Ok(())
}

#[test]
fn bad_prompts_are_refused() -> Result<()> {
    let folder = tiny_model("prompts")?;
    assert_refused(&folder, "", "the prompt is empty");
    assert_refused(&folder, " ", "the prompt has no tokens");
    assert_refused(&folder, "a b c d", "4 tokens and 9 new ones do not fit the model's 12");
    Ok(())
}

#[test]
fn bad_folders_are_refused() -> Result<()> {
    let folder = tiny_model("files")?;
    assert_refused(&folder.join("absent"), "a", "there is no folder");
    fs::write(folder.join("config.json"), CONFIG.replace("gelu_new", "relu"))?;
    assert_refused(&folder, "a", "activation is `relu`");
    // In the reverse of the order of reading, so that each is the first fault.
    for file in ["model.safetensors", "tokenizer.json", "config.json"] {
        let path = folder.join(file);
        fs::write(&path, "damaged")?;
        assert_refused(&folder, "a", &format!("cannot understand {}", path.display()));
        fs::remove_file(&path)?;
        assert_refused(&folder, "a", &format!("cannot read {}", path.display()));
    }
    Ok(())
}
