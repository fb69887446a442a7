//! Spec files, and places in them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use toml::Spanned;

/// A TOML table whose keys keep their places.
pub type Keyed<T> = BTreeMap<Spanned<String>, T>;

pub struct File {
    pub path: String,
    pub text: String,
    pub origin: Origin,
}

/// Whose specs a file is among, which decides the names that its formulas see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Actkern,
    User,
}

#[derive(Clone)]
pub struct Span {
    pub file: Rc<File>,
    pub range: Range<usize>,
}

/// A string from a spec, with its place.
#[derive(Clone)]
pub struct Text {
    pub value: String,
    pub span: Span,
}

impl File {
    pub fn new(path: String, text: String) -> Rc<Self> {
        Rc::new(Self { path, text, origin: Origin::Actkern })
    }

    pub fn span(self: &Rc<Self>, range: Range<usize>) -> Span {
        Span { file: Rc::clone(self), range }
    }

    pub fn text(self: &Rc<Self>, spanned: &Spanned<String>) -> Text {
        Text { value: spanned.get_ref().clone(), span: self.span(spanned.span()) }
    }
}

impl Span {
    pub fn is_at(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.file, &other.file) && self.range == other.range
    }
}

impl Text {
    /// A function from places in the value to places in the file.
    pub fn locator(&self) -> impl Fn(Range<usize>) -> Span + '_ {
        let Span { file, range } = &self.span;
        // Escapes make the value differ from what is written. Then the whole string is the place.
        let offset = file.text.get(range.clone()).and_then(|written| {
            // In a list of strings, the value may also be a part of an earlier one.
            let quoted = ['"', '\''].map(|quote| format!("{quote}{}{quote}", self.value));
            let whole = quoted.iter().find_map(|quoted| written.find(quoted));
            whole.map(|quote| quote + 1).or_else(|| written.find(&self.value))
        });
        move |within| match offset {
            Some(offset) => {
                file.span(range.start + offset + within.start..range.start + offset + within.end)
            }
            None => self.span.clone(),
        }
    }
}
