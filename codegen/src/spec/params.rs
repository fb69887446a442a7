//! An op's parameters.

use std::fmt;
use std::rc::Rc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::names::check_rust_name;
use crate::error::{Error, Result};
use crate::limits;
use crate::source::Keyed;
use crate::source::{File, Text};

pub struct Param {
    pub name: Text,
    pub doc: Option<String>,
    /// The default, or else the value for tests and benchmarks.
    pub example: f32,
    pub is_default: bool,
    pub may_be_infinite: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    default: Option<f64>,
    example: Option<f64>,
    doc: Option<String>,
    #[serde(default)]
    infinite: bool,
}

/// A table of `Fields`, or only the default. An untagged enum would hide a misspelt key.
pub struct RawParam(Fields);

impl<'de> Deserialize<'de> for RawParam {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(NumberOrTable).map(Self)
    }
}

struct NumberOrTable;

impl<'de> Visitor<'de> for NumberOrTable {
    type Value = Fields;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or a table with `default` or `example`")
    }

    fn visit_f64<E>(self, value: f64) -> std::result::Result<Fields, E> {
        Ok(Fields { default: Some(value), ..Fields::default() })
    }

    fn visit_i64<E: serde::de::Error>(self, value: i64) -> std::result::Result<Fields, E> {
        self.visit_f64(value as f64)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> std::result::Result<Fields, A::Error> {
        Fields::deserialize(MapAccessDeserializer::new(map))
    }
}

/// The parameters in the order in which they are written.
pub fn read(raw: &Keyed<RawParam>, file: &Rc<File>) -> Result<Vec<Param>> {
    let mut written: Vec<_> = raw.iter().collect();
    written.sort_by_key(|(name, _)| name.span().start);
    if let Some((name, _)) = written.get(limits::PARAMS) {
        return Err(Error::at(
            &file.span(name.span()),
            format!("an op has at most {} parameters", limits::PARAMS),
        )
        .hint("write the fixed ones as numbers in the formula"));
    }
    written.into_iter().map(|(name, RawParam(fields))| read_one(file.text(name), fields)).collect()
}

fn read_one(name: Text, fields: &Fields) -> Result<Param> {
    check_rust_name(&name, "a parameter")?;
    let example = match (fields.default, fields.example) {
        (Some(value), None) | (None, Some(value)) => value as f32,
        _ => {
            return Err(Error::at(
                &name.span,
                format!("`{}` needs either `default` or `example`", name.value),
            )
            .hint("give `example` only where no value makes a good default"));
        }
    };
    if example.is_nan() || (example.is_infinite() && !fields.infinite) {
        return Err(Error::at(
            &name.span,
            format!("the value of `{}` is not a finite f32", name.value),
        )
        .hint("`infinite = true` allows infinities"));
    }
    let (doc, is_default) = (fields.doc.clone(), fields.default.is_some());
    Ok(Param { name, doc, example, is_default, may_be_infinite: fields.infinite })
}
