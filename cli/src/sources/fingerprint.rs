//! Hashes of the files that an op's kernels are made from. The build script compiles this too.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fnv::FnvHasher;
use toml_edit::{DocumentMut, Item, Value};

/// The folders beside the specs that make, call or judge every kernel.
pub const CODE_FOLDERS: [&str; 4] = ["templates", "codegen/src", "src", "harness/src"];
/// The generator calls what these files define, whatever the formula says.
const IMPLICIT: [&str; 3] = ["isas/", "math/convert.toml", "math/fallbacks.toml"];
/// Prose, and what `record` itself writes.
const IGNORED_KEYS: [&str; 4] = ["definition", "known_as", "max_ulp", "rules.worst"];

/// Hashes by the path of a spec within its folder, or by one of [`CODE_FOLDERS`].
pub type Fingerprints = BTreeMap<String, String>;

/// A folder of specs, and the code beside it. What is missing has no fingerprint.
pub struct Checkout {
    specs: BTreeMap<String, Spec>,
    code: Fingerprints,
}

/// What a spec says, whatever its comments and layout.
#[derive(Default)]
struct Spec {
    /// By dotted key.
    values: BTreeMap<String, String>,
    defines: BTreeSet<String>,
    /// The words of its formulas.
    mentions: BTreeSet<String>,
}

impl Checkout {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut specs = BTreeMap::new();
        for kind in ["ops", "math", "isas"] {
            for path in files_under(&folder.join(kind), &["toml"])? {
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                let spec = Spec::parse(&read(&path)?, kind, &stem);
                specs.insert(format!("{kind}/{stem}.toml"), spec);
            }
        }
        let mut code = Fingerprints::new();
        // A lone copy of the specs may stand beside anyone's `src`.
        let is_in_checkout = folder.join("isas").is_dir() && folder.join("../templates").is_dir();
        for name in CODE_FOLDERS.into_iter().filter(|_| is_in_checkout) {
            let files = files_under(&folder.join("..").join(name), &["rs", "tera"])?;
            let texts = files.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
            code.extend((!texts.is_empty()).then(|| (name.to_owned(), hash(&texts))));
        }
        Ok(Self { specs, code })
    }

    /// The names of its ops.
    pub fn ops(&self) -> impl Iterator<Item = &str> {
        self.specs.keys().filter_map(|path| path.strip_prefix("ops/")?.strip_suffix(".toml"))
    }

    pub fn states_ceiling(&self, op: &str) -> bool {
        let spec = self.specs.get(&format!("ops/{op}.toml"));
        let is_stated = |key: &String| key == "ceiling" || key.starts_with("budget");
        spec.is_some_and(|spec| spec.values.keys().any(is_stated))
    }

    /// Those of the op's spec, the specs that it calls, the ISA tables and the code.
    pub fn fingerprints(&self, op: &str) -> Fingerprints {
        let (mut found, mut names) = (self.code.clone(), BTreeSet::from([op.to_owned()]));
        while let Some((path, spec)) = self.specs.iter().find(|(path, spec)| {
            let is_implicit = IMPLICIT.iter().any(|start| path.starts_with(start));
            !found.contains_key(*path) && (is_implicit || !spec.defines.is_disjoint(&names))
        }) {
            let texts = spec.values.iter().flat_map(|(key, value)| [key, value]);
            found.insert(path.clone(), hash(texts));
            names.extend(spec.mentions.iter().cloned());
        }
        found
    }
}

impl Spec {
    fn parse(text: &str, kind: &str, stem: &str) -> Self {
        let mut spec = Self::default();
        // A broken file has no values, and so differs from any that a kernel was built from.
        let document: DocumentMut = text.parse().unwrap_or_default();
        document.iter().for_each(|(key, item)| spec.add(key, item));
        spec.defines = match kind {
            "ops" => BTreeSet::from([stem.to_owned()]),
            "math" => {
                spec.values.keys().filter_map(|key| Some(key.split('.').nth(1)?.into())).collect()
            }
            _ => BTreeSet::new(),
        };
        spec
    }

    fn add(&mut self, key: &str, item: &Item) {
        let last = key.rsplit('.').next();
        if IGNORED_KEYS.contains(&key) || last == Some("doc") && item.is_str() {
            return;
        }
        if let Some(table) = item.as_table_like() {
            return table
                .iter()
                .for_each(|(inner, item)| self.add(&format!("{key}.{inner}"), item));
        }
        let is_formula = key
            .split('.')
            .any(|part| ["exact", "formula", "formulas", "fallbacks"].contains(&part));
        let text = match item.as_value() {
            Some(Value::String(text)) if is_formula => self.formula(text.value()),
            Some(Value::String(text)) => text.value().clone(),
            Some(Value::Integer(number)) => number.value().to_string(),
            Some(Value::Float(number)) => number.value().to_string(),
            Some(Value::Boolean(flag)) => flag.value().to_string(),
            _ => {
                for (index, item) in (0..).map_while(|index: usize| item.get(index)).enumerate() {
                    self.add(&format!("{key}.{index}"), item);
                }
                return;
            }
        };
        self.values.insert(key.to_owned(), text);
    }

    /// The formula without comments and blank lines.
    fn formula(&mut self, text: &str) -> String {
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let code = Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n");
        let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
        self.mentions.extend(words.map(str::to_owned));
        code
    }
}

/// Sorted, and without the hidden files that editors leave.
fn files_under(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if !folder.is_dir() {
        return Ok(files);
    }
    for entry in folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))? {
        let entry = entry?;
        let (path, is_hidden) =
            (entry.path(), entry.file_name().to_string_lossy().starts_with('.'));
        let extension = path.extension().unwrap_or_default();
        if is_hidden {
            continue;
        } else if entry.file_type()?.is_dir() {
            files.extend(files_under(&path, extensions)?);
        } else if extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted)) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

fn hash<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    let mut hasher = FnvHasher::default();
    for text in texts {
        hasher.write(text.replace("\r\n", "\n").as_bytes());
        hasher.write_u8(0);
    }
    format!("{:016x}", hasher.finish())
}
