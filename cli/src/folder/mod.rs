//! `--specs`: a command on the kernels of a folder.
//!
//! The command expands the specs that it needs, has Cargo build them into a program that is this
//! command again, and runs that with the same arguments.

#[cfg(feature = "generator")]
mod origin;
#[cfg(feature = "generator")]
mod program;
#[cfg(feature = "generator")]
mod request;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[cfg(feature = "generator")]
pub use self::program::{Program, generator};
#[cfg(feature = "generator")]
pub use self::request::{Request, delegate};
use crate::sources::Fingerprints;

/// How a program learns its [`Facts`]: the path of a JSON file.
const FACTS_VARIABLE: &str = "ACTKERN_FOLDER_FACTS";

#[derive(clap::Args, Default)]
#[group(id = "folder")]
pub struct Args {
    /// Build the kernels of this folder of specs, in place of those that the command has
    #[arg(long, value_name = "DIR")]
    pub specs: Option<PathBuf>,
    /// With --specs, build every variant and unroll that the specs list
    #[arg(long, requires = "specs")]
    pub all: bool,
}

/// What a program's kernels were made from.
#[derive(Default, Serialize, Deserialize)]
pub struct Facts {
    /// For each op, whether its spec has a `ceiling`, and its fingerprints.
    pub sources: BTreeMap<String, (bool, Fingerprints)>,
    /// The ops whose reference is a function in the user's crate, which the program lacks.
    pub without_exact: BTreeSet<String>,
    /// Whether the specs are actkern's own.
    pub is_own: bool,
    pub has_every_kernel: bool,
}

/// Set if this is such a program.
pub fn facts() -> Option<&'static Facts> {
    static FACTS: LazyLock<Option<Facts>> = LazyLock::new(|| {
        let path = env::var_os(FACTS_VARIABLE).filter(|_| !cfg!(feature = "generator"))?;
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    });
    FACTS.as_ref()
}

/// Whether this build can compute the op's exact results.
pub fn has_reference(op: &str) -> bool {
    facts().is_none_or(|facts| !facts.without_exact.contains(op))
}
