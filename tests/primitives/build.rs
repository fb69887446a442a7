//! Expands the probes as a dependent crate's specs.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

mod specs;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::var("OUT_DIR")?).join("specs");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    for (path, text) in specs::files() {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs::write(path, text)?;
    }
    Ok(actkern_codegen::build(folder)?)
}
