//! The streams that a spec declares, and the forms that make signatures of them.

use serde::Deserialize;

use super::kinds::DType;
use super::names::check_snake_case;
use crate::error::{Error, Result};
use crate::limits;
use crate::source::Text;

/// How many values a stream has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Element,
    Column,
    Row,
    /// The first or the second of a pair for each element.
    Even,
    Odd,
}

impl Shape {
    pub fn is_paired(self) -> bool {
        matches!(self, Self::Even | Self::Odd)
    }
}

/// What `y` holds.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Written {
    #[default]
    Floats,
    /// Floats that the formula has rounded with `as_stored`.
    Rounded,
    /// An i8 for each element, which is the lowest byte of the result's bits.
    Codes,
    /// An f32 for each row.
    Row,
}

/// A stream besides `x` and `y`, as a spec declares it.
pub struct Declared {
    pub name: Text,
    pub shape: Shape,
    pub is_optional: bool,
}

/// What a kernel does with a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    X,
    /// A position among the formula's results. The first is `y`.
    Result(usize),
    /// A position among the op's further inputs.
    Input(usize),
    /// Gains `x` in a row op's first pass, and the op is of those sums. It is the last stream.
    Residual,
    // These are fused around an element-wise op: `op(x * row_scale + row_bias + bias) * up`.
    RowScale,
    RowBias,
    Bias,
    Up,
}

/// The word of a form, and the name of its stream, unless the spec has given that to one of its own.
const RESIDUAL: &str = "residual";

/// The word of a form that asks for each fused stream, and that stream.
const FUSED: [(&str, &str, Role, Shape); 4] = [
    ("scaled", "row_scale", Role::RowScale, Shape::Row),
    ("scaled", "row_bias", Role::RowBias, Shape::Row),
    ("bias", "bias", Role::Bias, Shape::Column),
    ("gated", "up", Role::Up, Shape::Element),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    pub name: String,
    pub role: Role,
    pub shape: Shape,
    pub dtype: DType,
}

impl Stream {
    pub fn is_output(&self) -> bool {
        matches!(self.role, Role::Result(_) | Role::Residual)
    }
}

/// Which streams the kernels of an op have, and which of them differ in type from `x`.
pub struct Form {
    /// What follows the op in a kernel's name. It is empty for the op alone.
    pub name: String,
    /// As the spec writes it.
    pub written: Text,
    /// The one type of `x` that it is for.
    only: Option<DType>,
    /// `x`, `y`, the further inputs, those that are fused, the further outputs, and any residual.
    streams: Vec<(String, Role, Shape, Option<DType>)>,
}

impl Form {
    /// Reads `[DTYPE_]WORD[_DTYPE]..`, where a word is `to`, `pairs`, an input's name, [`RESIDUAL`] or one of [`FUSED`].
    pub fn read(
        written: Text,
        y: Written,
        inputs: &[Declared],
        outputs: &[Declared],
    ) -> Result<Self> {
        if !written.value.is_empty() {
            check_snake_case(&written, "a form")?;
        }
        let mut rest = written.value.as_str();
        let only = take_dtype(&mut rest);
        let name = rest.to_owned();
        let mut known: Vec<&str> = inputs.iter().map(|input| input.name.value.as_str()).collect();
        known.extend(["to", "pairs"].into_iter().chain(FUSED.map(|(word, ..)| word)));
        let may_add = inputs.iter().chain(outputs).all(|own| own.name.value != RESIDUAL);
        known.extend(may_add.then_some(RESIDUAL));
        known.sort_by_key(|word| std::cmp::Reverse(word.len()));

        let mut asked: Vec<(&str, Option<DType>)> = Vec::new();
        while !rest.is_empty() {
            let Some(&word) = known.iter().find(|word| take_word(&mut rest, word)) else {
                return Err(Error::unknown(&written.span, "form", rest, known));
            };
            let dtype = take_dtype(&mut rest);
            if asked.iter().any(|&(other, _)| other == word) || word == "to" && dtype.is_none() {
                return Err(Error::at(
                    &written.span,
                    format!("`{word}` is repeated or lacks its type"),
                )
                .hint("forms look like `gated`, `bias_gated` or `gated_to_bf16`"));
            }
            asked.push((word, dtype));
        }
        let mut take = |word: &str, is_meant: &dyn Fn(Option<DType>) -> bool| {
            let at = asked.iter().position(|&(other, dtype)| other == word && is_meant(dtype))?;
            Some(asked.remove(at).1)
        };

        let (y_shape, y_dtype) = match y {
            Written::Floats => (Shape::Element, take("to", &|_| true).flatten()),
            Written::Rounded => (Shape::Element, None),
            Written::Codes => (Shape::Element, Some(DType::I8)),
            Written::Row => (Shape::Row, None),
        };
        let mut streams = vec![
            ("x".to_owned(), Role::X, Shape::Element, None),
            ("y".to_owned(), Role::Result(0), y_shape, y_dtype),
        ];
        for (index, Declared { name, shape, is_optional }) in inputs.iter().enumerate() {
            let dtype = take(&name.value, &|dtype| *is_optional || dtype.is_some());
            if dtype.is_some() || !is_optional {
                streams.push((name.value.clone(), Role::Input(index), *shape, dtype.flatten()));
            }
        }
        let reads_pairs = take("pairs", &|dtype| dtype.is_none()).is_some();
        let residual = take(RESIDUAL, &|_| may_add);
        if let Some(Some(_)) = residual {
            return Err(
                Error::at(&written.span, "a residual has the type of `x`").hint("remove its type")
            );
        }
        for (word, name, role, shape) in FUSED {
            let words = asked.iter().filter(|&&(other, _)| other == word);
            streams.extend(words.map(|&(_, dtype)| (name.to_owned(), role, shape, dtype)));
        }
        if let Some((word, _)) = asked.iter().find(|(word, _)| FUSED.iter().all(|f| f.0 != *word)) {
            return Err(Error::at(&written.span, format!("every form has `{word}`"))
                .hint(format!("list it in `optional`, or give it a type, as in `{word}_f32`")));
        }
        if reads_pairs {
            let partner = streams[2..].iter_mut().find(|stream| stream.2 == Shape::Element);
            let partner = partner.filter(|stream| stream.3.is_none()).ok_or_else(|| {
                Error::at(&written.span, "`pairs` needs a second input of the type of `x`")
                    .hint("write `gated_pairs`, or give the op a `second`")
            })?;
            (partner.2, streams[0].2) = (Shape::Odd, Shape::Even);
        }
        let further = outputs.iter().zip(1..);
        streams.extend(
            further.map(|(out, at)| (out.name.value.clone(), Role::Result(at), out.shape, None)),
        );
        streams
            .extend(residual.map(|_| (RESIDUAL.to_owned(), Role::Residual, Shape::Element, None)));

        let form = Self { name, written, only, streams };
        form.check().map(|()| form)
    }

    fn check(&self) -> Result<()> {
        let per_row = || self.streams.iter().filter(|stream| stream.2 == Shape::Row);
        if per_row().any(|stream| stream.3.is_some()) {
            return Err(Error::at(
                &self.written.span,
                "a stream with a value for each row is always f32",
            )
            .hint("remove its type"));
        }
        let (all, most, most_swept) = (self.streams.len(), limits::STREAMS, limits::SWEPT_STREAMS);
        let swept = all - per_row().count() + usize::from(self.has(Role::Residual));
        if all > most || swept > most_swept {
            let message = format!(
                "a kernel has at most {most} streams, {most_swept} of them with a value for each element or column, \
                 where a residual counts twice"
            );
            return Err(Error::at(&self.written.span, message).hint("split the op in two"));
        }
        Ok(())
    }

    /// Whether it has kernels for this type of `x`, of which no shorter form has the signature.
    pub fn serves(&self, dtype: DType) -> bool {
        self.only.is_none_or(|only| only == dtype)
            && self.streams.iter().all(|stream| stream.3 != Some(dtype))
    }

    pub fn streams(&self, dtype: DType) -> Vec<Stream> {
        let stream = |(name, role, shape, own): &(String, Role, Shape, Option<DType>)| Stream {
            name: name.clone(),
            role: *role,
            shape: *shape,
            dtype: if *shape == Shape::Row { DType::F32 } else { own.unwrap_or(dtype) },
        };
        self.streams.iter().map(stream).collect()
    }

    pub fn has(&self, role: Role) -> bool {
        self.streams.iter().any(|stream| stream.1 == role)
    }

    /// Whether its rows could lie side by side, one in each lane.
    pub fn can_interleave(&self) -> bool {
        self.streams.iter().all(|stream| stream.1 != Role::Residual && stream.2 != Shape::Row)
    }

    pub fn reads_pairs(&self) -> bool {
        self.streams[0].2.is_paired()
    }

    /// Whether it adds a step before or after the op.
    pub fn has_fused_streams(&self) -> bool {
        self.streams.iter().any(|stream| stream.1 >= Role::RowScale)
    }

    /// Whether the op's input or result may be finer than the type of `x`, so that it needs f32's methods.
    pub fn needs_f32(&self) -> bool {
        self.has_fused_streams()
            || self.streams[1].2 == Shape::Row
            || self.streams.iter().any(|stream| stream.3.is_some())
    }
}

/// Removes `word` and the `_` after it, if `text` starts with that whole word.
fn take_word(text: &mut &str, word: &str) -> bool {
    let after = text
        .strip_prefix(word)
        .and_then(|after| after.strip_prefix('_').or(after.is_empty().then_some("")));
    after.map(|after| *text = after).is_some()
}

fn take_dtype(text: &mut &str) -> Option<DType> {
    DType::ALL.into_iter().find(|dtype| take_word(text, dtype.name()))
}
