//! A term as text: in its own language, or as Rust for the runtime's `Real`.

use super::term::{Function, Kind, Term};

/// The names of a term's variables.
pub struct Names<'a>(pub &'a [String]);

/// A function's symbol, and how tightly it binds.
fn operator(function: Function) -> Option<(&'static str, u8)> {
    Some(match function {
        Function::Or => (" or ", 1),
        Function::And => (" and ", 2),
        Function::Less => (" < ", 3),
        Function::AtMost => (" <= ", 3),
        Function::Equal => (" == ", 3),
        Function::Add => (" + ", 4),
        Function::Sub => (" - ", 4),
        Function::Mul => (" * ", 5),
        Function::Div => (" / ", 5),
        Function::Pow => ("^", 7),
        _ => return None,
    })
}

impl Names<'_> {
    /// For people to read, so its numbers are rounded.
    pub fn show(&self, term: &Term) -> String {
        self.within(term, 0)
    }

    fn within(&self, term: &Term, outer: u8) -> String {
        let (text, level) = match (term.kind(), term.operands()) {
            (Kind::Number(bits), _) => {
                let value = f64::from_bits(bits) as f32;
                (
                    format!("{value:?}").trim_end_matches(".0").to_owned(),
                    if value < 0.0 { 5 } else { 8 },
                )
            }
            (Kind::Pi, _) => ("pi".to_owned(), 8),
            (Kind::Variable(position), _) => (self.0[position].clone(), 8),
            (Kind::Call(Function::Neg), [a]) => (format!("-{}", self.within(a, 5)), 5),
            (Kind::Call(function), operands) => match operator(function) {
                Some((symbol, level)) => {
                    let left =
                        self.within(&operands[0], level + u8::from(function == Function::Pow));
                    (left + symbol + &self.within(&operands[1], level + 1), level)
                }
                None => {
                    let operands =
                        Vec::from_iter(operands.iter().map(|operand| self.show(operand)));
                    (format!("{}({})", function.name(), operands.join(", ")), 8)
                }
            },
        };
        if level < outer { format!("({text})") } else { text }
    }
}

impl Term {
    /// A Rust expression of the type `R`. `given` has those of the variables and the folds.
    pub(crate) fn to_rust(&self, given: &dyn Fn(&Self) -> Option<String>) -> String {
        let mut order: Vec<Self> = Vec::new();
        let mut uses: Vec<usize> = Vec::new();
        count_uses(self, given, &mut order, &mut uses);
        let (mut lets, mut texts) = (String::new(), Vec::<String>::new());
        for (at, term) in order.iter().enumerate() {
            let text = given(term).unwrap_or_else(|| {
                let place = |operand| order.iter().take_while(|known| *known != operand).count();
                let operands = term.operands().iter().map(|operand| texts[place(operand)].as_str());
                rust_step(term, &Vec::from_iter(operands))
            });
            // A long one is bound too, so that rustc meets no deep nesting.
            let is_bound = (uses[at] > 1 && term.size() > 1 || text.len() > 100) && term != self;
            if is_bound {
                lets += &format!("let v{at} = {text}; ");
            }
            texts.push(if is_bound { format!("v{at}") } else { text });
        }
        lets + texts.last().map_or("", String::as_str)
    }
}

fn count_uses(
    term: &Term,
    given: &dyn Fn(&Term) -> Option<String>,
    order: &mut Vec<Term>,
    uses: &mut Vec<usize>,
) {
    if let Some(at) = order.iter().position(|known| known == term) {
        uses[at] += 1;
        return;
    }
    for operand in term.operands().iter().filter(|_| given(term).is_none()) {
        count_uses(operand, given, order, uses);
    }
    order.push(term.clone());
    uses.push(1);
}

fn rust_step(term: &Term, operands: &[&str]) -> String {
    match (term.function(), term.as_number()) {
        (Some(function), _) => {
            format!("{}.{}({})", operands[0], function.name(), operands[1..].join(", "))
        }
        (_, Some(value)) if value.is_finite() => format!("R::from({value:?})"),
        (_, Some(value)) => format!("R::from(f64::from_bits({:#x}))", value.to_bits()),
        _ => "R::from(::core::f64::consts::PI)".to_owned(),
    }
}
