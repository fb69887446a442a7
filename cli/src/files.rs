//! Replacing files whole, without losing anything else about them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

const BYTE_ORDER_MARK: char = '\u{feff}';
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The file that a write to `path` reaches through any symbolic links. It refuses a path that
/// cannot become a file, so call it before long work depends on that.
pub fn destination(path: &Path) -> Result<PathBuf> {
    let mut target = std::path::absolute(path)?;
    // `canonicalize` fails on a link to a file that does not exist yet.
    for _ in 0..MOST_LINKS {
        let Ok(next) = target.read_link() else { break };
        target = folder_of(&target).join(next);
    }
    let (path, folder) = (path.display(), folder_of(&target));
    ensure!(folder.is_dir(), "cannot write {path}: there is no folder {}", folder.display());
    let is_regular = target.symlink_metadata().ok().is_none_or(|found| found.is_file());
    ensure!(is_regular, "cannot write {path}: it is not a regular file");
    Ok(target)
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Replaces the file whole, or leaves it as it was.
pub fn write(path: &Path, text: &str) -> Result<()> {
    Draft::new(path, text)?.commit()
}

/// A file's text, to be changed and then saved.
pub struct Edit {
    pub path: PathBuf,
    /// With LF line ends and no byte-order mark. Empty if there is no file yet.
    pub text: String,
    original: Option<String>,
}

impl Edit {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(path, Some(read(path)?)))
    }

    pub fn open_or_new(path: &Path) -> Result<Self> {
        Ok(Self::new(path, read_if_present(path)?))
    }

    fn new(path: &Path, original: Option<String>) -> Self {
        let text = original.as_deref().unwrap_or_default();
        let text = text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n");
        Self { path: path.to_owned(), text, original }
    }

    pub fn is_changed(&self) -> bool {
        self.text != Self::new(&self.path, self.original.clone()).text
    }

    fn draft(&self) -> Result<Draft> {
        let original = self.original.as_deref().unwrap_or_default();
        let mut text =
            self.text.replace('\n', if original.contains("\r\n") { "\r\n" } else { "\n" });
        if original.starts_with(BYTE_ORDER_MARK) {
            text.insert(0, BYTE_ORDER_MARK);
        }
        Draft::new(&self.path, &text)
    }
}

/// Writes the changed files, or none if one cannot be drafted or was edited since it was opened.
pub fn save(edits: &[Edit]) -> Result<()> {
    let changed = || edits.iter().filter(|edit| edit.is_changed());
    let drafts = changed().map(Edit::draft).collect::<Result<Vec<_>>>()?;
    for edit in changed() {
        if read_if_present(&edit.path)? != edit.original {
            bail!("{} was edited just now, so nothing was written", edit.path.display());
        }
    }
    drafts.into_iter().try_for_each(Draft::commit)
}

fn read_if_present(path: &Path) -> Result<Option<String>> {
    path.exists().then(|| read(path)).transpose()
}

/// A file's next contents, beside it and with its permissions.
struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    fn new(path: &Path, text: &str) -> Result<Self> {
        let target = destination(path)?;
        let fill = || -> io::Result<NamedTempFile> {
            // A plain temporary file is private, which a new chart or tuned.toml should not be.
            let mut file = tempfile::Builder::new()
                .make_in(folder_of(&target), |path| File::create_new(path))?;
            if let Ok(replaced) = target.metadata() {
                file.as_file().set_permissions(replaced.permissions())?;
            }
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            Ok(file)
        };
        let file = fill().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { file, target })
    }

    fn commit(self) -> Result<()> {
        let persisted = self.file.persist(&self.target).map(drop).map_err(|failed| failed.error);
        persisted.with_context(|| format!("cannot write {}", self.target.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn appended(path: &Path) -> Edit {
        let mut edit = Edit::open(path).unwrap();
        edit.text.push_str("new\n");
        edit
    }

    #[test]
    fn line_ends_and_a_byte_order_mark_stay() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        fs::write(&path, "\u{feff}old\r\n").unwrap();
        let edit = appended(&path);
        assert_eq!(edit.text, "old\nnew\n");
        save(&[edit]).unwrap();
        assert_eq!(read(&path).unwrap(), "\u{feff}old\r\nnew\r\n");
    }

    #[test]
    fn an_edit_by_someone_else_stops_every_write() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a", "b"].map(|name| folder.path().join(name));
        paths.iter().for_each(|path| fs::write(path, "old\n").unwrap());
        let edits = paths.each_ref().map(|path| appended(path));
        fs::write(&paths[1], "theirs\n").unwrap();
        assert!(save(&edits).unwrap_err().to_string().contains("was edited"));
        assert_eq!(paths.map(|path| read(&path).unwrap()), ["old\n", "theirs\n"]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }

    #[test]
    #[cfg(unix)]
    fn links_and_permissions_stay() {
        use std::os::unix::fs::{PermissionsExt, symlink};

        let folder = tempfile::tempdir().unwrap();
        let [link, target, plain, circle] =
            ["link", "target", "plain", "circle"].map(|name| folder.path().join(name));
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        symlink("target", &link).unwrap();
        write(&link, "first").unwrap();
        fs::write(&plain, "").unwrap();
        assert_eq!(mode(&target), mode(&plain));
        for wanted in [0o600, 0o775, 0o444] {
            fs::set_permissions(&target, fs::Permissions::from_mode(wanted)).unwrap();
            write(&link, &wanted.to_string()).unwrap();
            assert_eq!((mode(&target), read(&target).unwrap()), (wanted, wanted.to_string()));
            assert!(link.is_symlink());
        }
        symlink("circle", &circle).unwrap();
        assert!(write(&circle, "").is_err() && circle.is_symlink());
    }
}
