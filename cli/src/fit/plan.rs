//! A candidate: which form of the function serves which inputs, and how precisely it is computed.

use std::rc::Rc;

use actkern_codegen::__private::Term;

use super::interval::Interval;

/// How f(-x) follows from f(x).
#[derive(Clone, Copy, PartialEq)]
pub enum Symmetry {
    /// f(x) - f(-x) is this times x. With 0 the function is even.
    Difference(f64),
    /// f(x) + f(-x) is this. With 0 the function is odd.
    Sum(f64),
}

/// A way to write the function.
#[derive(Clone)]
pub struct Form {
    pub term: Term,
    pub fitted: Vec<Fitted>,
}

/// A subterm that is not computed as it is written, but as `envelope` times a function of `inner`.
#[derive(Clone)]
pub struct Fitted {
    pub subterm: Term,
    pub inner: Term,
    pub envelope: Term,
    /// That function, of its first variable.
    pub function: Term,
    /// Its own plan. Without one, it is approximated over the range of `inner`.
    pub plan: Option<Rc<Plan>>,
}

/// What happens beyond one end of the core.
#[derive(Clone, PartialEq)]
pub enum Tail {
    /// Nothing: the core reaches the end, or the inputs beyond it are only being tried.
    Open,
    Asymptote(Term),
    /// Inputs stop at this one, for which the core gives the limit.
    Clamp(f32),
}

/// What an op of several variables does with a huge `x`, since no threshold would suit all their values.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    /// It stops at this magnitude.
    Clamp(f32),
    /// The same, but an infinity gives NaN: a function that oscillates has no limit.
    Bound(f32),
    /// Like `Clamp`, and a result that is huge there grows in proportion.
    Extend(f32),
}

impl Guard {
    pub fn magnitude(self) -> f32 {
        let (Self::Clamp(most) | Self::Bound(most) | Self::Extend(most)) = self;
        most
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Method {
    /// Of the polynomial in an exponential. Without one, the library's functions serve.
    pub exp_degree: Option<usize>,
    /// Whether an exponential subtracts its multiple of ln 2 in two parts.
    pub reduces_twice: bool,
    /// The relative error of an approximation.
    pub tolerance: f64,
    /// Whether a comparison with 0 only reads the sign.
    pub reads_signs: bool,
    /// Whether products and sums become FMAs.
    pub fuses: bool,
    /// How many of the first variables a last step tests for NaN.
    pub restores_nan: usize,
}

#[derive(Clone)]
pub struct Plan {
    /// With one, all the rest is in x with the sign of the core.
    pub symmetry: Option<Symmetry>,
    /// Where `base` and the patches hold.
    pub core: Interval,
    pub tails: [Tail; 2],
    pub base: Form,
    /// Parts of the core where another form takes over.
    pub patches: Vec<(Interval, Form)>,
    pub guard: Option<Guard>,
    pub method: Method,
}

impl From<Term> for Form {
    fn from(term: Term) -> Self {
        Self { term, fitted: Vec::new() }
    }
}

impl Plan {
    /// The term as it stands, everywhere in `core`.
    pub fn plain(term: Term, core: Interval, method: Method) -> Self {
        let (tails, base) = ([Tail::Open, Tail::Open], term.into());
        Self { symmetry: None, core, tails, base, patches: Vec::new(), guard: None, method }
    }

    pub fn with_base(&self, base: impl Into<Form>) -> Self {
        Self { base: base.into(), ..self.clone() }
    }

    /// What the core is evaluated at for this input.
    pub fn fold(&self, x: f32) -> f64 {
        match self.symmetry {
            Some(_) => f64::from(x).copysign(self.core.0 + self.core.1),
            None => x.into(),
        }
    }
}
