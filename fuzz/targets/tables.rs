//! A line with the path of an ISA table, a byte table or `tuned.toml`, then the bytes to replace it.

#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use actkern_codegen::__private::Generator;
use actkern_fuzz::{checkout, judge};

/// One op, and nothing tuned, keep a run short.
const OP: &str = "doc = 'Fuzzed.'\nmax_ulp = { f32 = 1, f16 = 1 }\ndtypes = ['f32', 'f16']
params.a = 1\nreference = 'crate::exact'\nformula = 'select(x < 0, fma(x, a, 1), abs(x))'";

static GENERATOR: LazyLock<Generator> = LazyLock::new(|| {
    let root = checkout().join("fuzz/target/tables-root");
    _ = fs::remove_dir_all(&root);
    for folder in ["templates", "kernel-specs/isas", "kernel-specs/bytes"] {
        for entry in fs::read_dir(checkout().join(folder)).unwrap() {
            copy(&Path::new(folder).join(entry.unwrap().file_name()), &root);
        }
    }
    for file in ["kernel-specs/math/convert.toml", "kernel-specs/math/fallbacks.toml"] {
        copy(Path::new(file), &root);
    }
    fs::create_dir(root.join("kernel-specs/ops")).unwrap();
    fs::write(root.join("kernel-specs/ops/relu.toml"), OP).unwrap();
    fs::write(root.join("kernel-specs/tuned.toml"), "format = 1").unwrap();
    let generator = Generator::new(root);
    generator.generate().unwrap();
    generator
});

fn copy(path: &Path, root: &Path) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::copy(checkout().join(path), root.join(path)).unwrap();
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return };
    let Ok(name) = str::from_utf8(&input[..end]) else { return };
    // Only a file of the copy may be replaced.
    if name.starts_with('/') || name.contains("..") {
        return;
    }
    let path = GENERATOR.root.join("kernel-specs").join(name);
    let Ok(original) = fs::read(&path) else { return };
    fs::write(&path, &input[end + 1..]).unwrap();
    let result = GENERATOR.generate();
    fs::write(&path, original).unwrap();
    judge(result.map(drop).map_err(|error| ("any stage", error)));
});
