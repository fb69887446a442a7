//! An expression over the reals.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

macro_rules! functions {
    ($($variant:ident $name:literal $arity:literal),+ $(,)?) => {
        /// An operation. Its name is that of the runtime's method for it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $($variant,)+
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            pub fn name(self) -> &'static str {
                [$($name,)+][self as usize]
            }

            pub fn arity(self) -> usize {
                [$($arity,)+][self as usize]
            }
        }
    };
}

functions! {
    Add "add" 2, Sub "sub" 2, Mul "mul" 2, Div "div" 2, Neg "neg" 1,
    Less "less" 2, AtMost "at_most" 2, Equal "equal" 2, And "and" 2, Or "or" 2, Not "not" 1,
    Pow "pow" 2, Select "select" 3, Min "min" 2, Max "max" 2, Abs "abs" 1, Floor "floor" 1, Single "single" 1,
    Exp "exp" 1, Expm1 "expm1" 1, Ln "ln" 1, Log1p "log1p" 1, Sqrt "sqrt" 1,
    Sin "sin" 1, Cos "cos" 1, Atan "atan" 1, Tanh "tanh" 1, Erf "erf" 1, Erfc "erfc" 1,
    RowSum "row_sum" 1, RowMax "row_max" 1, RowCols "row_cols" 0,
}

impl Function {
    /// Whether a spec calls it by its name. The others stand behind operators.
    pub fn is_callable(self) -> bool {
        self as usize >= Self::Pow as usize
    }

    pub fn is_condition(self) -> bool {
        (Self::Less as usize..=Self::Not as usize).contains(&(self as usize))
    }

    pub fn needs_a_row(self) -> bool {
        self as usize >= Self::RowSum as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The bits of an f64.
    Number(u64),
    Pi,
    /// By its position among `x`, the further inputs and the parameters.
    Variable(usize),
    Call(Function),
}

/// Equal subterms are equal wherever they were built.
#[derive(Clone, Debug)]
pub struct Term(Arc<Node>);

#[derive(Debug)]
struct Node {
    kind: Kind,
    operands: Vec<Term>,
    size: usize,
    hash: u64,
}

impl Term {
    fn new(kind: Kind, operands: Vec<Self>) -> Self {
        let mut hasher = DefaultHasher::new();
        (kind, &operands).hash(&mut hasher);
        let size = operands.iter().map(Self::size).fold(1, usize::saturating_add);
        Self(Arc::new(Node { kind, operands, size, hash: hasher.finish() }))
    }

    pub fn number(value: f64) -> Self {
        Self::new(Kind::Number((value + 0.0).to_bits()), Vec::new())
    }

    pub fn pi() -> Self {
        Self::new(Kind::Pi, Vec::new())
    }

    pub fn variable(position: usize) -> Self {
        Self::new(Kind::Variable(position), Vec::new())
    }

    /// The call, less what does nothing, such as a product with 1.
    pub fn call(function: Function, operands: impl Into<Vec<Self>>) -> Self {
        use Function::{Add, Div, Exp, Expm1, Ln, Log1p, Mul, Neg, Pow, Select, Sqrt, Sub};
        let operands: Vec<Self> = operands.into();
        let numbers = Vec::from_iter(operands.iter().map(Self::as_number));
        match (function, &numbers[..], &operands[..]) {
            (Neg, &[Some(a)], _) => Self::number(-a),
            (Add, &[Some(a), Some(b)], _) => Self::number(a + b),
            (Sub, &[Some(a), Some(b)], _) => Self::number(a - b),
            (Mul, &[Some(a), Some(b)], _) => Self::number(a * b),
            (Div, &[Some(a), Some(b)], _) => Self::number(a / b),
            (Add | Sub, [_, Some(0.0)], [a, _])
            | (Mul | Div | Pow, [_, Some(1.0)], [a, _])
            | (Add, [Some(0.0), _], [_, a])
            | (Mul, [Some(1.0), _], [_, a]) => a.clone(),
            (Mul, [Some(0.0), _] | [_, Some(0.0)], _) | (Div, [Some(0.0), _], _) => {
                Self::number(0.0)
            }
            (Sub, [Some(0.0), _], [_, a])
            | (Mul, [Some(-1.0), _], [_, a])
            | (Mul, [_, Some(-1.0)], [a, _]) => -a.clone(),
            (Neg, _, [a]) if a.is(Neg) => a.operands()[0].clone(),
            (Select, _, [_, a, b]) if a == b => a.clone(),
            (Pow, [_, Some(0.5)], [a, _]) => a.apply(Sqrt),
            (Pow, _, [a, b]) if a.is(Exp) && a.operands() == [Self::number(1.0)] => b.apply(Exp),
            // These two spare the commonest cancellations the evaluator's slow path.
            (Sub, [_, Some(1.0)], [a, _]) if a.is(Exp) => a.operands()[0].apply(Expm1),
            (Ln, _, [a]) if a.is(Add) && a.operands().contains(&Self::number(1.0)) => {
                let one = usize::from(a.operands()[1].as_number() == Some(1.0));
                a.operands()[1 - one].apply(Log1p)
            }
            _ => Self::new(Kind::Call(function), operands),
        }
    }

    pub fn apply(&self, function: Function) -> Self {
        Self::call(function, [self.clone()])
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn operands(&self) -> &[Self] {
        &self.0.operands
    }

    /// How many nodes it has, counting a repeated subterm each time.
    pub fn size(&self) -> usize {
        self.0.size
    }

    pub fn is(&self, function: Function) -> bool {
        self.kind() == Kind::Call(function)
    }

    pub fn function(&self) -> Option<Function> {
        if let Kind::Call(function) = self.kind() { Some(function) } else { None }
    }

    pub fn as_number(&self) -> Option<f64> {
        if let Kind::Number(bits) = self.kind() { Some(f64::from_bits(bits)) } else { None }
    }

    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.contains(test))
    }

    pub fn has_x(&self) -> bool {
        self.contains(&|term| term.kind() == Kind::Variable(0))
    }

    /// Each distinct subterm, after its operands. It is the last itself.
    pub fn subterms(&self) -> Vec<Self> {
        fn visit(term: &Term, found: &mut Vec<Term>) {
            if !found.contains(term) {
                term.operands().iter().for_each(|operand| visit(operand, found));
                found.push(term.clone());
            }
        }
        let mut found = Vec::new();
        visit(self, &mut found);
        found
    }

    /// With `change` of each operand in its place.
    pub fn map(&self, change: impl FnMut(&Self) -> Self) -> Self {
        match self.function() {
            Some(function) => {
                Self::call(function, Vec::from_iter(self.operands().iter().map(change)))
            }
            None => self.clone(),
        }
    }

    /// With each outermost subterm that has a `replacement` replaced.
    pub fn replace(&self, replacement: &impl Fn(&Self) -> Option<Self>) -> Self {
        replacement(self).unwrap_or_else(|| self.map(|operand| operand.replace(replacement)))
    }

    /// With these in place of its first variables.
    pub fn substitute(&self, values: &[Self]) -> Self {
        self.replace(&|term| match term.kind() {
            Kind::Variable(position) => values.get(position).cloned(),
            _ => None,
        })
    }

    /// Without its roundings to f32.
    pub fn unrounded(&self) -> Self {
        self.replace(&|term| term.is(Function::Single).then(|| term.operands()[0].unrounded()))
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.0.hash == other.0.hash
                && self.kind() == other.kind()
                && self.operands() == other.operands()
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl From<f64> for Term {
    fn from(value: f64) -> Self {
        Self::number(value)
    }
}

impl From<&Self> for Term {
    fn from(term: &Self) -> Self {
        term.clone()
    }
}

macro_rules! operators {
    ($($function:ident $method:ident),+) => {$(
        impl<T: Into<Self>> $function<T> for Term {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                Self::call(Function::$function, [self, other.into()])
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Term {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Function::Neg)
    }
}
