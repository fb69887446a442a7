//! Spec files, read and checked one by one.

pub mod backend;
pub mod budget;
pub mod bytes;
pub mod definition;
pub mod isa;
pub mod kernel_list;
#[allow(missing_docs, reason = "it is not public API")]
pub mod kinds;
pub mod lanes;
mod layout;
pub mod math;
pub mod names;
pub mod op;
pub mod params;
pub mod primitive;
pub mod rules;
pub mod selector;
pub mod signature;
pub mod table;
pub mod tuned;
pub mod variants;

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use crate::error::{Error, Result, Warning};
use crate::read::files_in;
use crate::source::{File, Origin};

type Drafts = BTreeMap<String, String>;

pub struct Specs {
    /// Each comes after its parent.
    pub isas: Vec<isa::Isa>,
    pub library: math::Library,
    /// The ops to generate, by name.
    pub ops: Vec<op::Op>,
    pub tuned: Vec<tuned::Pick>,
    /// Empty for a dependent's specs, whose ops run on actkern's byte kernels.
    pub bytes: bytes::Bytes,
    /// About files that were not read.
    pub warnings: Vec<Warning>,
}

impl Specs {
    /// Reads `folder`. Its formulas may also use the ISAs, blocks and ops of `base`.
    /// `drafts` stand in for the files of the ops that they name.
    pub fn load(folder: &Path, base: Option<&Path>, drafts: &Drafts) -> Result<Self> {
        let origin = if base.is_some() { Origin::User } else { Origin::Actkern };
        let warnings = layout::check(folder, origin)?;
        let isas = isa::load(&base.unwrap_or(folder).join("isas"))?;
        let mut library = math::Library::default();
        if let Some(base) = base {
            load_formulas(base, Origin::Actkern, &isas, &Drafts::new(), &mut library)?;
        }
        let ops = load_formulas(folder, origin, &isas, drafts, &mut library)?;
        if ops.is_empty() {
            let error = Error::new(format!("{} holds no spec", folder.join("ops").display()))
                .hint("each op is a file `ops/NAME.toml`");
            return Err(warnings.into_iter().fold(error, |error, warning| error.hint(warning.0)));
        }
        let mut tuned = tuned::load(&folder.join("tuned.toml"), &isas)?;
        let bytes = match base {
            None => bytes::load(&folder.join("bytes"), &isas, &mut tuned)?,
            Some(_) => bytes::Bytes::default(),
        };
        Ok(Self { isas, library, ops, tuned, bytes, warnings })
    }
}

fn load_formulas(
    folder: &Path,
    origin: Origin,
    isas: &[isa::Isa],
    drafts: &Drafts,
    library: &mut math::Library,
) -> Result<Vec<op::Op>> {
    for (_, path) in files_in(&folder.join("math"), "toml")? {
        library.add_file(&File::read_from(&path, origin)?)?;
    }
    let mut ops: Vec<op::Op> = Vec::new();
    for (name, path) in files_in(&folder.join("ops"), "toml")? {
        let file = match drafts.get(&name) {
            Some(text) => {
                Rc::new(File { path: path.display().to_string(), text: text.clone(), origin })
            }
            None => File::read_from(&path, origin)?,
        };
        let op = op::Op::read(name, &file, isas)?;
        if op.is_internal && origin == Origin::User {
            return Err(Error::at(&op.name.span, "only actkern's own specs are `internal`")
                .hint("remove the key: nothing could call an op that has no type"));
        }
        if let Some(twin) = ops.iter().find(|other| other.type_name() == op.type_name()) {
            return Err(Error::at(
                &op.name.span,
                format!("two ops would both be the type `{}`", op.type_name()),
            )
            .also(&twin.name.span, "the other one")
            .hint("rename one of the files"));
        }
        op.define_in(library)?;
        if !op.has_row_streams() && origin == Origin::Actkern {
            library.publish(&op.name)?;
        }
        ops.push(op);
    }
    definition::add_dependencies(&mut ops, library);
    Ok(ops)
}
