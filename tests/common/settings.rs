//! What the environment asks of this run.

use std::sync::LazyLock;

use actkern::Isa;
use actkern_harness::check::Effort;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    Settings::from_env().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        std::process::exit(2)
    })
});

pub struct Settings {
    pub effort: Effort,
    pub expected_isas: Option<Vec<Isa>>,
    pub tested_isas: Option<Vec<Isa>>,
    pub rewrites_checksums: bool,
}

impl Settings {
    fn from_env() -> Result<Self, String> {
        let effort = match variable("ACTKERN_TEST_EFFORT").as_deref() {
            None | Some("native") => Effort::Native,
            Some("emulated") => Effort::Emulated,
            Some(other) => {
                return Err(format!(
                    "ACTKERN_TEST_EFFORT is `native` or `emulated`, not `{other}`"
                ));
            }
        };
        let rewrites_checksums = match variable("ACTKERN_REWRITE_CHECKSUMS").as_deref() {
            None | Some("0") => false,
            Some("1") => true,
            Some(other) => {
                return Err(format!("ACTKERN_REWRITE_CHECKSUMS is `0` or `1`, not `{other}`"));
            }
        };
        Ok(Self {
            effort,
            expected_isas: isa_list("ACTKERN_EXPECT_ISAS")?,
            tested_isas: isa_list("ACTKERN_TEST_ISAS")?,
            rewrites_checksums,
        })
    }

    /// Whether this run can and should execute the kernels of `isa`.
    pub fn runs(&self, isa: Isa) -> bool {
        isa.is_supported() && self.tested_isas.as_ref().is_none_or(|isas| isas.contains(&isa))
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    (!value.is_empty()).then(|| value.to_string_lossy().into_owned())
}

fn isa_list(name: &str) -> Result<Option<Vec<Isa>>, String> {
    let parse = |word: &str| word.trim().parse().map_err(|error| format!("{name}: {error}"));
    variable(name).map(|list| list.split(',').map(parse).collect()).transpose()
}
