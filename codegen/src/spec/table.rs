//! Numbers as specs write them, and tables of them.

use std::rc::Rc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use crate::error::{Error, Result};
use crate::formula::{Number, parse_number};
use crate::source::{File, Origin, Text};

/// The lengths of the tables that a vector of indices can read.
pub const LOOKUP_SIZES: [usize; 4] = [4, 8, 16, 32];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawTable {
    #[serde(rename = "doc")]
    _doc: Option<String>,
    #[serde(rename = "fit")]
    _fit: Option<IgnoredAny>,
    values: Option<Vec<Spanned<RawNumber>>>,
    pieces: Option<Vec<Spanned<Vec<Spanned<RawNumber>>>>>,
}

/// TOML has no hexadecimal floats, so a number may be a string.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or a string such as \"0x1.8p23\"")]
pub enum RawNumber {
    Integer(i64),
    Float(f64),
    Text(String),
}

impl RawNumber {
    pub fn read(raw: &Spanned<Self>, file: &Rc<File>) -> Result<Number> {
        let number = match raw.get_ref() {
            &Self::Integer(value) => {
                let is_hex = file.text.get(raw.span()).is_some_and(|text| text.starts_with("0x"));
                Some(Number { is_hex, ..Number::integer(value as f64) })
            }
            &Self::Float(value) => Some(Number::float(value)).filter(|_| !value.is_nan()),
            Self::Text(text) => parse_number(text.trim()),
        };
        number.ok_or_else(|| {
            Error::at(&file.span(raw.span()), "this is not a number")
                .hint("numbers look like `3`, `0.5`, `\"0xff\"` or `\"0x1.8p23\"`")
        })
    }
}

pub struct Table {
    /// Its name in generated code.
    pub name: String,
    pub values: Vec<Number>,
    /// In place of `values`, for a polynomial in pieces: each piece's coefficient of each power, lowest first.
    pub columns: Vec<Rc<Table>>,
}

impl Table {
    pub fn read(name: &Text, raw: &RawTable, file: &Rc<File>) -> Result<Self> {
        // That keeps it clear of Rust's keywords and of the assembly's own labels.
        if !name.value.starts_with(|c: char| c.is_ascii_uppercase())
            || name.value.contains(char::is_lowercase)
        {
            return Err(Error::at(&name.span, "a table's name must be in upper case")
                .hint("write it like `EXP_P5`"));
        }
        let entry = |written: &Spanned<RawNumber>| {
            let number = RawNumber::read(written, file)?;
            number.to_f32(&file.span(written.span())).map(|_| number)
        };
        let prefix = if file.origin == Origin::User { "user_" } else { "" };
        let table = |suffix: String, values| Self {
            name: format!("{prefix}{}{suffix}", name.value),
            values,
            columns: Vec::new(),
        };
        let refuse = |message: &str, hint: &str| Err(Error::at(&name.span, message).hint(hint));
        match (raw.values.as_deref(), raw.pieces.as_deref()) {
            (Some(_), Some(_)) | (None, None) => {
                refuse("a table has `values` or `pieces`", "write one of them")
            }
            (Some([]), _) | (_, Some([])) => refuse(
                "the table is empty",
                "give it any one value, and `actkern fit --tables` fills it from its `fit`",
            ),
            (Some(values), None) => {
                Ok(table(String::new(), values.iter().map(entry).collect::<Result<_>>()?))
            }
            (None, Some(pieces)) if !LOOKUP_SIZES.contains(&pieces.len()) => refuse(
                &format!("the table has {} pieces", pieces.len()),
                "it may have 4, 8, 16 or 32",
            ),
            (None, Some(pieces)) => {
                let terms = pieces[0].get_ref().len().max(1);
                if let Some(odd) = pieces.iter().find(|piece| piece.get_ref().len() != terms) {
                    return Err(Error::at(
                        &file.span(odd.span()),
                        format!("this piece needs {terms} coefficients"),
                    )
                    .hint("every piece has the same degree: fill it up with zeros"));
                }
                let column = |power: usize| {
                    let coefficient = |piece: &Spanned<Vec<_>>| {
                        Ok(Number::float(entry(&piece.get_ref()[power])?.value))
                    };
                    // No other table's name has lower case there.
                    Ok(Rc::new(table(
                        format!("_power{power}"),
                        pieces.iter().map(coefficient).collect::<Result<_>>()?,
                    )))
                };
                let columns = (0..terms).map(column).collect::<Result<_>>()?;
                Ok(Self { columns, ..table(String::new(), Vec::new()) })
            }
        }
    }

    pub fn holds_integers(&self) -> bool {
        self.values.iter().all(|value| value.integer_bits().is_some())
    }

    pub fn bits(&self) -> Vec<u32> {
        let as_floats =
            || self.values.iter().map(|number| (number.value as f32).to_bits()).collect();
        self.values
            .iter()
            .map(|number| number.integer_bits())
            .collect::<Option<_>>()
            .unwrap_or_else(as_floats)
    }
}
