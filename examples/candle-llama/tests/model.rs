//! The network and the command, on a tiny model with made-up weights.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use actkern::Gelu;
use anyhow::Result;
use candle_core::{Device, Tensor};
use candle_llama::files::Source;
use candle_llama::generate::Generation;
use candle_llama::steps::Provider;

const CONFIG: &str = r#"{"model_type": "llama", "max_position_embeddings": 12, "vocab_size": 4,
    "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4,
    "num_key_value_heads": 2, "hidden_act": "silu", "rms_norm_eps": 1e-5, "rope_theta": 100,
    "rope_scaling": null, "mlp_bias": false, "tie_word_embeddings": true}"#;
const TOKENIZER: &str = r#"{"pre_tokenizer": {"type": "Whitespace"}, "model":
    {"type": "WordLevel", "unk_token": "d", "vocab": {"a": 0, "b": 1, "c": 2, "d": 3}}}"#;

/// Writes the model to a folder of its own, since tests run side by side.
fn tiny_model(name: &str) -> Result<PathBuf> {
    let mut weights = HashMap::new();
    let block: [(&str, &[usize]); 9] = [
        ("input_layernorm", &[16]),
        ("self_attn.q_proj", &[16, 16]),
        ("self_attn.k_proj", &[8, 16]),
        ("self_attn.v_proj", &[8, 16]),
        ("self_attn.o_proj", &[16, 16]),
        ("post_attention_layernorm", &[16]),
        ("mlp.gate_proj", &[24, 16]),
        ("mlp.up_proj", &[24, 16]),
        ("mlp.down_proj", &[16, 24]),
    ];
    let blocks =
        (0..2).flat_map(|i| block.map(|(name, dims)| (format!("layers.{i}.{name}"), dims)));
    let ends = [("embed_tokens".into(), &[4, 16][..]), ("norm".into(), &[16])];
    for (name, dims) in blocks.chain(ends) {
        let first = 1000 * weights.len();
        let values = (first..).take(dims.iter().product()).map(|i| ((i * i) as f32).sin() / 2.0);
        let tensor = Tensor::from_vec(values.collect(), dims, &Device::Cpu)?;
        weights.insert(format!("model.{name}.weight"), tensor);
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
    let logits_in_steps_of = |step, provider, tokens: [u32; 6]| -> Result<Vec<f32>> {
        let (mut cache, mut logits) = (model.cache(6), Vec::new());
        for tokens in tokens.chunks(step) {
            (logits, _) = model.forward(tokens, &mut cache, provider)?;
        }
        Ok(logits)
    };
    let are_close = |a: &[f32], b: &[f32]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-5);

    let tokens = [0, 3, 1, 1, 2, 0];
    let whole = logits_in_steps_of(6, Provider::Candle, tokens)?;
    for provider in [Provider::Candle, Provider::Actkern] {
        for step in [1, 2, 4, 6] {
            let logits = logits_in_steps_of(step, provider, tokens)?;
            assert!(are_close(&logits, &whole), "{provider:?}, in steps of {step}");
        }
    }
    let reordered = logits_in_steps_of(1, Provider::Actkern, [3, 0, 1, 1, 2, 0])?;
    assert!(!are_close(&reordered, &whole), "the past matters");
    Ok(())
}

#[test]
fn a_comparison_finds_other_tokens_and_other_logits() -> Result<()> {
    let run = |token, logit| Generation {
        tokens: vec![0, token],
        logits: vec![vec![1.0, 0.0], vec![logit, 500.0]],
        ..Generation::default()
    };
    assert_eq!(run(1, 1.0).compare(&run(1, 1.25))?, 0.25);
    assert!(run(1, 1.0).compare(&run(1, 2.0)).is_err());
    assert!(run(1, 1.0).compare(&run(0, 1.0)).is_err());
    Ok(())
}

#[test]
fn the_config_picks_the_activation_and_a_wrong_one_is_found() -> Result<()> {
    let folder = tiny_model("activation")?;
    fs::write(folder.join("config.json"), CONFIG.replace("silu", "relu2"))?;
    let output = command(&folder, "a b c").unwrap();
    assert!(output.contains("activation: relu_squared"), "{output}");

    let source = Source::folder(folder)?;
    let mut config = source.config()?;
    config.hidden_act.actkern = Gelu.into();
    let model = source.model(&config)?;
    let run = |provider| Generation::run(&model, provider, &[0, 1, 2], 3);
    assert!(run(Provider::Candle)?.compare(&run(Provider::Actkern)?).is_err());
    Ok(())
}

#[test]
fn the_command_compares_and_times_a_prompt_that_just_fits() -> Result<()> {
    let output = command(&tiny_model("run")?, "a b c").unwrap();
    for part in ["the same 9 tokens, after a prompt of 3", "prefill SwiGLU", "decode  overall"] {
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
    for (from, to, cause) in [
        ("silu", "laplace", "actkern: no activation"),
        ("silu", "quick_gelu", "candle: unknown variant"),
        ("llama", "gemma", "type is `gemma`"),
        ("heads\": 4", "heads\": 0", "0 heads do not divide"),
        ("heads\": 2", "heads\": 0", "cannot share 0 heads"),
        ("null", "{}", "scales its rotary"),
        ("false", "true", "has biases"),
        ("true", "false", "does not tie"),
    ] {
        fs::write(folder.join("config.json"), CONFIG.replace(from, to))?;
        assert_refused(&folder, "a", cause);
    }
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
