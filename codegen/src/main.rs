//! Rewrites actkern's `generated/` folder.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use actkern_codegen::__private::Generator;
use actkern_codegen::Error;

const USAGE: &str = "\
Expands the specs into generated/, for every architecture.

Usage: cargo run -p actkern-codegen -- [OPTIONS]

  --check           write nothing, and fail if the output folder is stale
  --root DIR        the folder with kernel-specs/ and templates/ [default: this checkout]
  --out DIR         the output folder [default: generated/ in the root]
  --specs DIR       expand these specs, which may call the root's, instead; needs --out
  --sweep PATTERNS  add the listed kernels that match, such as 'f32_elu_*'; needs --out

It replaces and removes only files that it wrote in the output folder, unedited. If the folder
holds anything else, hidden files aside, it writes nothing.";

struct Options {
    generator: Generator,
    out: Option<PathBuf>,
    check: bool,
}

fn main() -> ExitCode {
    if std::env::args_os().any(|arg| arg == "--help" || arg == "-h") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    match parse_options() {
        Ok(options) => run(&options).unwrap_or_else(|error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        }),
        Err(problem) => {
            eprintln!("error: {problem}\n\n{USAGE}");
            ExitCode::from(2)
        }
    }
}

// Every dependent compiles this package's dependencies, so five flags do not earn a parser crate.
fn parse_options() -> Result<Options, String> {
    // `cargo run` says where the checkout is now, which differs once it has been copied.
    let own =
        env::var_os("CARGO_MANIFEST_DIR").filter(|folder| Path::new(folder).ends_with("codegen"));
    let own = own.unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let checkout = Path::new(&own).parent().unwrap_or(Path::new("."));
    let mut options = Options { generator: Generator::new(checkout), out: None, check: false };
    let mut args = std::env::args_os().skip(1);
    while let Some(flag) = args.next() {
        let flag = flag.to_string_lossy();
        let mut value = || {
            args.next()
                .filter(|value| !value.is_empty())
                .ok_or_else(|| format!("{flag} needs a value"))
        };
        match &*flag {
            "--check" => options.check = true,
            "--root" => options.generator.root = value()?.into(),
            "--out" => options.out = Some(value()?.into()),
            "--specs" => options.generator.specs = Some(value()?.into()),
            "--sweep" => options.generator.sweep = Some(value()?.to_string_lossy().into_owned()),
            _ => return Err(format!("unknown argument `{flag}`")),
        }
    }
    if options.out.is_none()
        && (options.generator.specs.is_some() || options.generator.sweep.is_some())
    {
        return Err(
            "generated/ holds only the default kernel set, so --specs and --sweep need --out"
                .to_owned(),
        );
    }
    Ok(options)
}

fn run(options: &Options) -> Result<ExitCode, Error> {
    let out = options.out.clone().unwrap_or_else(|| options.generator.root.join("generated"));
    let output = options.generator.generate()?;
    output.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    if !options.check {
        output.update(&out)?;
        eprintln!("{} holds {} files", out.display(), output.files().count());
        return Ok(ExitCode::SUCCESS);
    }
    let stale = output.differences(&out)?;
    if let Some(first) = stale.first() {
        eprintln!("error: {} files in {} are stale, such as {first}", stale.len(), out.display());
        eprintln!("  = help: run `cargo run -p actkern-codegen`");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
