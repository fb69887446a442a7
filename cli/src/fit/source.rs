//! A formula's text as it is being written: its bindings, comments and tables.

use std::collections::HashMap;

/// A longer expression gets a line of its own.
const LONGEST: usize = 64;

#[derive(PartialEq)]
pub struct Table {
    pub name: String,
    pub doc: String,
    pub values: Vec<f32>,
}

/// How loosely an expression binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Bits,
    Sum,
    Product,
    Atom,
}

#[derive(Clone, PartialEq)]
pub struct Code(pub String, pub Level);

impl Code {
    pub fn atom(text: impl Into<String>) -> Self {
        Self(text.into(), Level::Atom)
    }

    pub fn number(value: f64) -> Self {
        let value = value as f32;
        // A huge or tiny power of two is easier to see for one in hexadecimal.
        let is_power = value.to_bits().trailing_zeros() >= 23
            && value.is_normal()
            && !(1e-4..1e4).contains(&value.abs());
        Self::atom(if is_power {
            crate::hex::format(value).replace('+', "")
        } else {
            format!("{value:?}")
        })
    }

    pub fn call(name: &str, operands: &[&Self]) -> Self {
        Self::atom(format!(
            "{name}({})",
            Vec::from_iter(operands.iter().map(|code| code.0.as_str())).join(", ")
        ))
    }

    /// Operators of one level group to the left.
    pub fn infix(&self, operator: &str, other: &Self) -> Self {
        let (level, tighter) = match operator {
            "*" | "/" => (Level::Product, Level::Atom),
            "+" | "-" => (Level::Sum, Level::Product),
            _ => (Level::Bits, Level::Sum),
        };
        let left = self.within(if level == Level::Bits { tighter } else { level });
        Self(format!("{left} {operator} {}", other.within(tighter)), level)
    }

    pub fn within(&self, level: Level) -> String {
        if self.1 < level { format!("({})", self.0) } else { self.0.clone() }
    }

    pub fn as_number(&self) -> Option<f64> {
        let is_name = self.0.starts_with(char::is_alphabetic) && self.0 != "inf";
        let decimal = self.0.parse().ok().filter(|_| !is_name);
        decimal.or_else(|| hexf_parse::parse_hexf64(&self.0, false).ok())
    }
}

/// A value whose sign and last product are left open, so that a sum can take them in.
#[derive(Clone)]
pub struct Value {
    pub is_negated: bool,
    pub first: Code,
    pub factor: Option<Code>,
}

impl From<Code> for Value {
    fn from(first: Code) -> Self {
        match first.as_number() {
            Some(value @ ..0.0) => {
                Self { is_negated: true, first: Code::number(-value), factor: None }
            }
            _ => Self { is_negated: false, first, factor: None },
        }
    }
}

impl Value {
    pub fn negated(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }

    fn magnitude(&self) -> Code {
        self.factor
            .as_ref()
            .map_or_else(|| self.first.clone(), |factor| self.first.infix("*", factor))
    }

    pub fn code(&self) -> Code {
        match self.first.as_number() {
            _ if !self.is_negated => self.magnitude(),
            Some(value) => Self { first: Code::number(-value), ..self.clone() }.magnitude(),
            None => Code::atom(format!("-{}", self.magnitude().within(Level::Atom))),
        }
    }

    pub fn times(&self, other: &Self) -> Self {
        let (first, second) = (self.magnitude(), other.magnitude());
        let is_negated = self.is_negated != other.is_negated;
        match (first.as_number(), second.as_number()) {
            (Some(1.0), _) => Self { is_negated, ..other.clone() },
            (_, Some(1.0)) => Self { is_negated, ..self.clone() },
            _ => Self { is_negated, first, factor: Some(second) },
        }
    }

    pub fn over(&self, other: &Self) -> Self {
        let first = self.magnitude().infix("/", &other.magnitude());
        Self { is_negated: self.is_negated != other.is_negated, first, factor: None }
    }

    pub fn plus(&self, other: &Self, fuses: bool) -> Self {
        let is_first = if fuses && (self.factor.is_some() || other.factor.is_some()) {
            self.factor.is_some()
        } else {
            !self.is_negated
        };
        let (a, b) = if is_first { (self, other) } else { (other, self) };
        let first = match (a.factor.as_ref().filter(|_| fuses), a.is_negated, b.is_negated) {
            (Some(factor), true, false) => Code::call("fnma", &[&a.first, factor, &b.magnitude()]),
            (Some(factor), false, true) => Code::call("fms", &[&a.first, factor, &b.magnitude()]),
            (Some(factor), ..) => Code::call("fma", &[&a.first, factor, &b.magnitude()]),
            (None, true, false) => b.magnitude().infix("-", &a.magnitude()),
            (None, false, true) => a.magnitude().infix("-", &b.magnitude()),
            (None, ..) => a.magnitude().infix("+", &b.magnitude()),
        };
        Self { is_negated: a.is_negated && b.is_negated, first, factor: None }
    }
}

pub struct Source {
    lines: Vec<String>,
    pub tables: Vec<Table>,
    /// The start of its tables' names.
    prefix: String,
    taken: Vec<String>,
    names: HashMap<String, String>,
}

impl Source {
    pub fn new(prefix: &str, variables: &[String]) -> Self {
        let (lines, tables, names) = Default::default();
        Self { lines, tables, prefix: prefix.to_uppercase(), taken: variables.to_vec(), names }
    }

    /// The same words are said once.
    pub fn comment(&mut self, text: &str) {
        const WIDTH: usize = 110;
        let mut lines = vec!["#".to_owned()];
        for word in text.split(' ') {
            lines.extend(
                lines
                    .last()
                    .is_some_and(|line| line.len() + word.len() > WIDTH)
                    .then(|| "#".to_owned()),
            );
            lines.last_mut().into_iter().for_each(|line| *line += &format!(" {word}"));
        }
        if !self.lines.contains(&lines[0]) {
            self.lines.extend(lines);
        }
    }

    fn fresh(&mut self, hint: &str, separator: &str) -> String {
        let numbered = (2..).map(|number| format!("{hint}{separator}{number}"));
        let name =
            [hint.to_owned()].into_iter().chain(numbered).find(|name| !self.taken.contains(name));
        self.taken.extend(name.clone());
        name.unwrap_or_default()
    }

    /// A name for `code`, like `hint`, unless it is a name or a number already.
    pub fn bind(&mut self, hint: &str, code: &Code) -> Code {
        if self.taken.contains(&code.0) || code.as_number().is_some() {
            return code.clone();
        }
        if !self.names.contains_key(&code.0) {
            let name = self.fresh(hint, "");
            self.lines.push(format!("{name} = {}", code.0));
            self.names.insert(code.0.clone(), name);
        }
        Code::atom(&self.names[&code.0])
    }

    pub fn shorten(&mut self, hint: &str, code: Code) -> Code {
        if code.0.len() > LONGEST { self.bind(hint, &code) } else { code }
    }

    /// The polynomial with these coefficients, lowest first.
    pub fn polynomial(&mut self, hint: &str, doc: String, values: &[f32], at: &Code) -> Code {
        if let [constant] = values {
            return Code::number((*constant).into());
        }
        let known =
            self.tables.iter().find(|table| table.values == values).map(|table| table.name.clone());
        let name = known.unwrap_or_else(|| {
            let name = self.fresh(&format!("{}_{hint}", self.prefix), "_");
            self.tables.push(Table { name: name.clone(), doc, values: values.to_vec() });
            name
        });
        Code::call("poly", &[&Code::atom(name), at])
    }

    /// The whole formula, with this last line.
    pub fn text(&self, result: &str) -> String {
        String::from_iter(
            self.lines.iter().map(String::as_str).chain([result]).map(|line| format!("{line}\n")),
        )
    }
}
