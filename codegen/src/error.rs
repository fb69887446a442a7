//! Errors that read like a compiler's.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::source::Span;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why generation failed. `Display` gives the file, the line, the offending text and a hint.
pub struct Error(Box<Report>);

struct Report {
    message: String,
    /// The first is the fault itself.
    places: Vec<Place>,
    hints: Vec<String>,
}

struct Place {
    path: String,
    text: String,
    range: Range<usize>,
    label: String,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Report { message: message.into(), places: Vec::new(), hints: Vec::new() }))
    }

    pub(crate) fn at(span: &Span, message: impl Into<String>) -> Self {
        // A message may quote a value of any length.
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(1000));
        Self::new(message).also(span, "")
    }

    pub(crate) fn missing_key(span: &Span, key: &str) -> Self {
        Self::at(span, format!("missing key `{key}`"))
            .hint(format!("add `{key} = ...`; docs/spec-format.md describes it"))
    }

    pub(crate) fn io(action: &str, path: &Path, error: &std::io::Error) -> Self {
        Self::new(format!("cannot {action} {}: {error}", path.display()))
    }

    /// An error for `name`, which is none of the `known` names of this `kind`.
    pub(crate) fn unknown<S: AsRef<str>>(
        span: &Span,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        Self::at(span, format!("unknown {kind} `{}`", shorten(name))).suggest(name, known)
    }

    pub(crate) fn also(mut self, span: &Span, label: impl Into<String>) -> Self {
        let (path, text) = (span.file.path.clone(), span.file.text.clone());
        self.0.places.push(Place { path, text, range: span.range.clone(), label: label.into() });
        self
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hints.push(hint.into());
        self
    }

    /// Hints at the nearest of the `known` names, or lists them.
    pub(crate) fn suggest<S: AsRef<str>>(
        self,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        const MOST_LISTED: usize = 24;
        let name = shorten(name).to_lowercase();
        let mut known: Vec<String> = known.into_iter().map(|k| k.as_ref().to_owned()).collect();
        known.sort();
        known.dedup();
        let distance = |other: &String| strsim::damerau_levenshtein(&name, &other.to_lowercase());
        match known.iter().min_by_key(|other| distance(other)) {
            None => self.hint("there are none to choose from here"),
            Some(near)
                if distance(near) <= name.len().div_ceil(3) && distance(near) < name.len() =>
            {
                self.hint(format!("did you mean `{near}`?"))
            }
            Some(_) if known.len() > MOST_LISTED => {
                known.sort_by_cached_key(distance);
                self.hint(format!("the nearest are {}", quoted(&known[..5])))
            }
            Some(_) => self.hint(format!("the choices are {}", quoted(&known))),
        }
    }
}

pub(crate) fn quoted<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// Keeps messages, and the search for near names, short whatever the input.
fn shorten(name: &str) -> &str {
    &name[..name.floor_char_boundary(100)]
}

impl Place {
    fn snippet(&self, kind: AnnotationKind) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        let start = self.text.floor_char_boundary(self.range.start);
        let line_end =
            self.text[start..].find('\n').map_or(self.text.len(), |length| start + length);
        let end = self.text.floor_char_boundary(self.range.end.clamp(start, line_end));
        let label = Some(self.label.as_str()).filter(|label| !label.is_empty());
        Snippet::source(&self.text).path(&self.path).annotation(kind.span(start..end).label(label))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { message, places, hints } = &*self.0;
        let kind =
            |index| if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let group = Group::with_title(Level::ERROR.primary_title(message))
            .elements(places.iter().enumerate().map(|(index, place)| place.snippet(kind(index))))
            .elements(hints.iter().map(|hint| Level::HELP.message(hint)));
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

// A build script that returns or unwraps this error prints it with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}

/// A likely slip that does not stop generation. It is one line, as Cargo's `warning=` requires.
#[derive(Clone)]
pub(crate) struct Warning(pub String);

impl Warning {
    pub(crate) fn at(span: &Span, message: impl fmt::Display) -> Self {
        let text = &span.file.text;
        let before = &text[..text.floor_char_boundary(span.range.start)];
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self::new(&format!("{}:{line}:{column}: {message}", span.file.path))
    }

    pub(crate) fn about(path: &Path, message: impl fmt::Display) -> Self {
        Self::new(&format!("{}: {message}", path.display()))
    }

    fn new(text: &str) -> Self {
        Self(text.replace(char::is_control, " "))
    }
}
