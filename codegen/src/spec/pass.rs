//! What sets a pass, one sweep of a row op such as softmax, apart from an activation.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::kinds::DType;
use crate::error::{Error, Result};
use crate::source::File;

/// How a kernel reduces its results to one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fold {
    Max,
    Sum,
}

impl Fold {
    /// The primitive that joins two values.
    pub fn primitive(self) -> &'static str {
        match self {
            Self::Max => "max",
            Self::Sum => "add",
        }
    }

    /// The fold of no values.
    pub fn neutral(self) -> f32 {
        match self {
            Self::Max => f32::NEG_INFINITY,
            Self::Sum => 0.0,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawPass {
    fold: Option<Fold>,
    store: bool,
    #[serde(default)]
    whole_rows: bool,
}

#[derive(Clone, Copy)]
pub struct Pass {
    pub fold: Option<Fold>,
    pub stores: bool,
    /// Its formula is only the term of a softmax, around which the kernel does the rest.
    pub has_whole_rows: bool,
}

impl Pass {
    /// `args` counts the formula's inputs and parameters.
    pub fn read(
        raw: &Spanned<RawPass>,
        dtypes: &[DType],
        args: usize,
        file: &Rc<File>,
    ) -> Result<Self> {
        let (&RawPass { fold, store, whole_rows }, span) = (raw.get_ref(), file.span(raw.span()));
        if whole_rows && (fold.is_some() || !store || args > 1) {
            return Err(Error::at(&span, "a pass over whole rows stores, and has only `x`")
                .hint("set `store = true`, and remove `fold`, `second` and `params`"));
        }
        if fold.is_none() && !store {
            return Err(Error::at(&span, "this pass does nothing with its results")
                .hint("set `store = true`, or give it a `fold`"));
        }
        if fold.is_some() && store && dtypes != [DType::F32] {
            return Err(Error::at(&span, "only an f32 pass can both store and fold")
                .hint("a 16-bit pass would fold other values than it stores: write two passes"));
        }
        Ok(Self { fold, stores: store, has_whole_rows: whole_rows })
    }
}
