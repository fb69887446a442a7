//! What this build's kernels were made from, and whether files on disk still say the same.

// Only the build script lists the ops and asks about their ceilings.
#[allow(dead_code)]
mod fingerprint;

use self::fingerprint::CODE_FOLDERS;
pub use self::fingerprint::{Checkout, Fingerprints};

/// An op's name, whether its spec has a `ceiling`, and its fingerprints.
type BuiltOp = (&'static str, bool, &'static [(&'static str, &'static str)]);
const BUILT: &[BuiltOp] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// The op's fingerprints in this build. Byte kernels have none.
pub fn built(op: &str) -> Fingerprints {
    if let Some((_, fingerprints)) = in_folder(op) {
        return fingerprints.clone();
    }
    let fingerprints = BUILT.iter().filter(|built| built.0 == op).flat_map(|built| built.2);
    fingerprints.map(|&(path, hash)| (path.to_owned(), hash.to_owned())).collect()
}

/// Without a `ceiling`, an op's is only its `max_ulp.f32`, which starts as a guess.
pub fn states_ceiling(op: &str) -> bool {
    in_folder(op).is_some_and(|built| built.0) || BUILT.iter().any(|built| built.0 == op && built.1)
}

fn in_folder(op: &str) -> Option<&'static (bool, Fingerprints)> {
    crate::folder::facts()?.sources.get(op)
}

/// The specs and code folders in `now` that were otherwise `then`.
pub fn changes<'a>(then: &Fingerprints, now: &'a Fingerprints) -> Vec<&'a str> {
    // The published package lacks some of the code folders.
    let differs = |(path, hash): &(&String, &String)| {
        then.get(*path).map_or(!is_code(path), |known| known != *hash)
    };
    now.iter().filter(differs).map(|(path, _)| path.as_str()).collect()
}

pub fn is_code(path: &str) -> bool {
    CODE_FOLDERS.contains(&path)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const FILES: [(&str, &str); 7] = [
        ("specs/ops/a.toml", "formula = 'b(x) # Unlike c.'\nmax_ulp.f32 = 1\n"),
        ("specs/ops/b.toml", "formulas.p2 = 'poly(B, x)'\n[[kernels]]\nunroll = [4]\n"),
        ("specs/ops/c.toml", "formula = 'x * C'\n"),
        ("specs/math/b.toml", "[tables.B]\nvalues = ['1', '2']\n"),
        ("specs/math/c.toml", "[constants]\nC = '3'\n"),
        ("specs/isas/neon.toml", "shl = 'shl {d}, {a}, #1'\n"),
        ("templates/loop.tera", "x\ny\n"),
    ];

    /// What the op `a` finds changed after every `from` becomes `to`.
    fn changed(from: &str, to: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let [then, now] = [from, to].map(|replacement| {
            for (path, text) in FILES {
                let path = folder.path().join(path);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text.replace(from, replacement)).unwrap();
            }
            Checkout::read(&folder.path().join("specs")).unwrap().fingerprints("a")
        });
        changes(&then, &now).join(" ")
    }

    #[test]
    fn anything_that_a_kernel_is_made_from_counts() {
        assert_eq!(changed("b(x)", "b(-x)"), "ops/a.toml");
        assert_eq!(changed("b(x)", "c(x)"), "math/c.toml ops/a.toml ops/c.toml");
        assert_eq!(changed("[4]", "[8]"), "ops/b.toml");
        assert_eq!(changed("'2'", "'2.5'"), "math/b.toml");
        assert_eq!(changed("#1", "#2"), "isas/neon.toml");
        assert_eq!(changed("y\n", "z\n"), "templates");
    }

    #[test]
    fn other_ops_comments_line_ends_and_recorded_figures_do_not() {
        for (from, to) in [
            ("'3'", "'4'"),
            ("x * C", "x + C"),
            ("Unlike c", "Like c"),
            ("\n", "\r\n"),
            ("f32 = 1", "f32 = 2 # Measured.\ndoc = 'A.'\n[rules]\nworst = ['1']"),
        ] {
            assert_eq!(changed(from, to), "", "{to}");
        }
    }
}
