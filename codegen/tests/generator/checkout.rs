//! A temporary checkout with the real ISA tables and templates, and only the specs that a test writes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::thread;

use actkern_codegen::__private::Generator;
use tempfile::TempDir;

/// Texts by path.
pub type Files = BTreeMap<String, String>;

/// What a build script has on Windows.
const STACK_BYTES: usize = 1 << 20;

pub const OP: &str = "kernel-specs/ops/demo.toml";
pub const MATH: &str = "kernel-specs/math/extra.toml";

pub fn real_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// An op whose formula starts on line 4.
pub fn op(formula: &str) -> String {
    format!("doc = 'A demo.'\nmax_ulp.f32 = 1\nformula = '''\n{formula}'''\n")
}

/// A valid op, followed by `lines` from line 5.
pub fn op_with(lines: &str) -> String {
    op("x * 2") + lines
}

/// Most tests are not about an op's mathematics. The key goes last, so that few lines move.
pub fn with_reference(spec: &str) -> Option<String> {
    let (keys, tables) = spec.split_at(spec.find("\n[").unwrap_or(spec.len()));
    let lacks_one =
        !["exact", "reference"].iter().any(|key| keys.lines().any(|line| line.starts_with(key)));
    lacks_one.then(|| format!("{keys}\nreference = 'crate::demo'{tables}"))
}

pub struct Checkout(TempDir);

impl Checkout {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let checkout = Self(TempDir::with_prefix("actkern é with spaces ").unwrap());
        for folder in ["templates", "kernel-specs/isas"] {
            for (path, text) in read_tree(&real_root().join(folder)) {
                checkout.write(&format!("{folder}/{path}"), text);
            }
        }
        for name in ["convert", "fallbacks", "rows"] {
            let path = &format!("kernel-specs/math/{name}.toml");
            checkout.write(path, fs::read(real_root().join(path)).unwrap());
        }
        files.iter().for_each(|(path, text)| checkout.write(path, text));
        checkout
    }

    pub fn path(&self, within: &str) -> PathBuf {
        self.0.path().join(within)
    }

    pub fn write(&self, within: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(within);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let text =
            str::from_utf8(bytes.as_ref()).ok().filter(|_| within.starts_with("kernel-specs/ops/"));
        fs::write(
            path,
            text.and_then(with_reference).as_ref().map_or(bytes.as_ref(), String::as_bytes),
        )
        .unwrap();
    }

    /// Expands the folder `user`, if there is one, as a dependent crate would.
    pub fn generator(&self) -> Generator {
        let specs = Some(self.path("user")).filter(|folder| folder.exists());
        Generator { specs, ..Generator::new(self.0.path()) }
    }

    #[track_caller]
    pub fn files(&self) -> Files {
        generate(&self.generator()).unwrap_or_else(|error| panic!("{error}"))
    }

    #[track_caller]
    pub fn swept_files(&self, patterns: &str) -> Files {
        let generator = Generator { sweep: Some(patterns.to_owned()), ..self.generator() };
        generate(&generator).unwrap_or_else(|error| panic!("{error}"))
    }

    #[track_caller]
    pub fn warnings(&self) -> Vec<String> {
        self.generator().generate().unwrap().warnings
    }

    #[track_caller]
    pub fn error(&self) -> String {
        generate(&self.generator()).expect_err("the specs were accepted")
    }
}

/// Runs the generator, and renders its error, on a small stack.
pub fn generate(generator: &Generator) -> Result<Files, String> {
    let run = || match generator.generate() {
        Ok(output) => Ok(output.files().map(|(path, text)| (path.into(), text.into())).collect()),
        Err(error) => Err(error.to_string()),
    };
    thread::scope(|scope| {
        let small = thread::Builder::new().stack_size(STACK_BYTES);
        small.spawn_scoped(scope, run).unwrap().join().expect("the generator panicked")
    })
}

pub fn read_tree(folder: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if path.is_dir() {
            let inner = read_tree(&path).into_iter();
            files.extend(inner.map(|(within, text)| (format!("{name}/{within}"), text)));
        } else {
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    files
}

/// The line that starts with `start`.
#[track_caller]
pub fn line_of<'a>(text: &'a str, start: &str) -> &'a str {
    let found = text.lines().find(|line| line.starts_with(start));
    found.unwrap_or_else(|| panic!("no line starts with {start:?} in:\n{text}"))
}

/// The kernels in a family's dispatch table, best ISA first.
#[track_caller]
pub fn picks(files: &Files, family: &str) -> Vec<String> {
    let start = format!("table!({}, present![", family.to_uppercase());
    let (_, rest) = files["tables.rs"].split_once(&start).expect("the family has no table");
    let paths = rest.split_once(']').unwrap().0.split(',');
    paths.filter_map(|path| Some(path.split_once("::")?.1.to_lowercase())).collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
