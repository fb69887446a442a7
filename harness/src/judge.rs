//! The numerical contract: how error is measured, and the rules that every result keeps.

use std::fmt;

use actkern::__private::{OpInfo, Params, Reference, Rules};
use actkern::{DType, KernelInfo, Tier};

use crate::floats::Format;
use crate::form::Form;
use crate::window;

/// In the fast tier, the absolute error that an op with a vanishing tail may have.
const TAIL_ERROR: f64 = 1e-6;
/// The fast tier's ceiling for an op whose own is lower, unless the op is correctly rounded.
const FAST_CEILING: f64 = 6.0;

/// What the contract needs to know about a kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subject {
    /// The type of the results.
    pub dtype: DType,
    /// The tier.
    pub tier: Tier,
    /// The form. A kernel that has none is judged on the argument that it makes of its streams.
    pub form: Form,
    /// Whether the ISA has fused multiply-add.
    pub fused: bool,
    /// Whether its arithmetic flushes subnormal results to zero.
    pub flushes: bool,
    /// Whether it takes its parameters as f16.
    pub rounds_params: bool,
    /// The declared bound.
    pub max_ulp: f32,
    /// Whether dispatch may pick it, so that it must also keep its tier's ceiling.
    pub eligible: bool,
}

impl From<&KernelInfo> for Subject {
    fn from(kernel: &KernelInfo) -> Self {
        let neon32 = cfg!(target_arch = "arm") && kernel.isa().name().starts_with("neon");
        let streams = kernel.signature().streams;
        let (dtype, is_gated) =
            (streams[1].dtype, kernel.signature().form.split('_').any(|word| word == "gated"));
        Self {
            dtype,
            tier: kernel.tier(),
            form: Form::of(kernel).unwrap_or(if is_gated { Form::Gated } else { Form::Plain }),
            fused: kernel.isa().has_fma(),
            flushes: neon32 && dtype != DType::F16,
            rounds_params: kernel.facts().rounds_params,
            max_ulp: kernel.max_ulp(),
            eligible: kernel.facts().eligible,
        }
    }
}

impl Subject {
    /// The parameters nearest to these that the kernel serves.
    pub fn nearest_params(&self, params: Params) -> Params {
        let rounded = |param: f32| Format::of(DType::F16).round(param.into()) as f32;
        if self.rounds_params { params.map(rounded) } else { params }
    }

    /// The error that the contract allows such a kernel of `op`, for any parameters.
    pub fn ceiling(&self, op: &OpInfo) -> f64 {
        let mut ceiling = f64::from(op.ceiling);
        if self.dtype == DType::F16 && self.tier == Tier::Fast && ceiling > 0.5 {
            return ceiling.max(FAST_CEILING);
        }
        if self.dtype != DType::F32 {
            return if ceiling == 0.0 && self.form != Form::Gated {
                0.0
            } else {
                1.0_f64.next_down()
            };
        }
        if ceiling > 0.5 && !self.fused {
            ceiling *= 2.0;
        }
        if ceiling > 0.5 && self.tier == Tier::Fast {
            ceiling = ceiling.max(FAST_CEILING);
        }
        if self.form == Form::Gated { after_a_product(ceiling) } else { ceiling }
    }
}

/// A product can move a value to where its ULP is relatively half as large, and is then rounded.
fn after_a_product(bound: f64) -> f64 {
    2.0 * bound + 0.5
}

/// A rule that a result breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The result is NaN and the exact one is not, or the reverse.
    Nan,
    /// An infinite input does not give the limit.
    Limit,
    /// The result is infinite where the exact one does not overflow, or misses an infinity.
    Overflow,
    /// The result is outside the op's range.
    Range,
    /// The result is not the limit, past the point where the op saturates.
    Saturation,
    /// A zero lost its sign.
    ZeroSign,
    /// The result has the opposite sign from its input, or a larger magnitude.
    Shrink,
    /// The result of a monotonic function falls further from one input to the next than is declared.
    StepBack,
    /// The error is above the bound.
    Bound,
}

impl Fault {
    /// One word for the rule.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nan => "nan",
            Self::Limit => "limit",
            Self::Overflow => "overflow",
            Self::Range => "range",
            Self::Saturation => "saturation",
            Self::ZeroSign => "zero_sign",
            Self::Shrink => "shrink",
            Self::StepBack => "step_back",
            Self::Bound => "bound",
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "breaks the {} rule", self.name())
    }
}

/// What the contract says about one result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Verdict {
    /// The error in ULP. It is 0 where the contract excuses the error or either value is not finite.
    pub ulp: f64,
    /// The absolute error, excused or not. It is 0 where either value is not finite.
    pub absolute: f64,
    /// The first rule that the result breaks.
    pub fault: Option<Fault>,
}

#[derive(Default)]
struct GateError {
    absolute: f64,
    reaches_zero: bool,
}

/// The contract for one kernel at one set of parameters. Every value is passed as an `f64`.
#[derive(Clone, Copy)]
pub struct Judge {
    op: &'static OpInfo,
    subject: Subject,
    format: Format,
    params: Params,
    rules: Rules,
    is_default: bool,
    bound: f64,
    excused_error: f64,
    flushed_below: f64,
}

impl Judge {
    /// The contract for a kernel of `op`, at valid parameters as a user gives them.
    pub fn new(kernel: impl Into<Subject>, op: &'static OpInfo, params: Params) -> Self {
        let subject: Subject = kernel.into();
        let format = Format::of(subject.dtype);
        let is_default = params == op.example;
        let params = subject.nearest_params(params);

        let mut rules = (op.rules)(&params);
        rules.range = rules.range.map(|limit| format.round(limit.into()) as f32);
        if !is_default {
            (rules.saturates_below, rules.saturates_above) = (None, None);
        }

        let is_f32 = subject.dtype == DType::F32;
        let (declared, ceiling) = (f64::from(subject.max_ulp), subject.ceiling(op));
        let bound = match (is_default, subject.eligible) {
            (true, true) => declared.min(ceiling),
            (true, false) => declared,
            (false, true) => ceiling,
            (false, false) => ceiling.max(after_a_product(declared)),
        };

        let is_fast = subject.tier == Tier::Fast;
        let tail = if is_fast && is_f32 && rules.vanishing_tail { TAIL_ERROR } else { 0.0 };
        let unfused = if is_f32 && !subject.fused { rules.unfused_absolute.into() } else { 0.0 };
        // A result within the ceiling of the smallest normal value may have been subnormal.
        let smallest = format.min_normal * (1.0 + ceiling * format.epsilon);
        let flushed_below = if is_fast || subject.flushes { smallest } else { 0.0 };
        Self {
            op,
            subject,
            format,
            params,
            rules,
            is_default,
            bound,
            excused_error: tail.max(unfused).max(op.budget.map_or(0.0, |budget| budget.absolute)),
            flushed_below,
        }
    }

    /// The parameters as the kernel takes them.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The rules that hold at these parameters, with the range rounded to the dtype.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The largest error in ULP that passes.
    pub fn bound(&self) -> f64 {
        self.bound
    }

    /// The most that a monotonic function's result may fall from one input to the next, in ULP.
    ///
    /// A spec declares that for its accurate picks at the default parameters. Elsewhere only the bound limits it.
    pub fn step_back(&self) -> f64 {
        let Subject { eligible, tier, form, .. } = self.subject;
        let is_declared =
            self.is_default && eligible && (tier, form) == (Tier::Accurate, Form::Plain);
        let declared = self.rules.step_back.filter(|_| is_declared);
        declared.map_or(f64::INFINITY, f64::from)
    }

    /// The absolute error that passes whatever it is in ULP.
    pub fn excused_error(&self) -> f64 {
        self.excused_error
    }

    /// How far from `x` the input of the exact result may be. Zeros and infinities are exact.
    #[inline]
    pub fn radius(&self, x: f64) -> f64 {
        let ulps = self.op.budget.map_or(0.0, |budget| budget.input_ulp);
        let ulps = if self.subject.fused { ulps } else { 2.0 * ulps };
        if x == 0.0 || x.is_infinite() { 0.0 } else { ulps * Format::of(DType::F32).ulp(x) }
    }

    /// An exact result of a smaller magnitude may become zero.
    pub fn flushed_below(&self) -> f64 {
        self.flushed_below
    }

    /// The exact result. The plain form ignores `second`.
    #[inline]
    pub fn exact(&self, x: f64, second: f64) -> f64 {
        self.after_the_op(self.op.exact(self.argument(x, second), second, &self.params), second)
    }

    /// The exact result, from the op's own.
    #[inline]
    pub fn after_the_op(&self, value: f64, second: f64) -> f64 {
        match self.subject.form {
            // The gate is an f32, so it overflows as one.
            Form::Gated if (value as f32).is_infinite() => f64::from(value as f32) * second,
            Form::Gated => value * second,
            _ => value,
        }
    }

    /// Judges the result `y`.
    pub fn check(&self, x: f64, second: f64, y: f64) -> Verdict {
        self.check_against(x, second, y, self.exact(x, second))
    }

    /// Like [`check`](Self::check), for a caller that has the [`exact`](Self::exact) result.
    pub fn check_against(&self, x: f64, second: f64, y: f64, exact: f64) -> Verdict {
        let verdict = self.verdict(x, second, y, exact);
        let is_lost = || (self.rules.inner)(x as f32, &self.params).abs() < f32::MIN_POSITIVE;
        if verdict.fault.is_some() && self.subject.flushes && !self.is_default && is_lost() {
            return self.verdict(0.0, second, y, self.exact(0.0, second));
        }
        verdict
    }

    /// What the op itself is applied to.
    #[inline]
    fn argument(&self, x: f64, second: f64) -> f64 {
        if self.subject.form == Form::Bias { f64::from(x as f32 + second as f32) } else { x }
    }

    fn verdict(&self, x: f64, second: f64, y: f64, exact: f64) -> Verdict {
        let x = self.argument(x, second);
        let is_gated = self.subject.form == Form::Gated;
        let gate_error = if is_gated { self.gate_error(x) } else { GateError::default() };
        // Times an infinity, a gate that may be 0 may give NaN.
        if y.is_nan() && second.is_infinite() && gate_error.reaches_zero {
            return Verdict::default();
        }
        let is_binary = matches!(self.op.reference, Reference::Binary(_));
        let has_budgeted_second = is_binary && self.op.budget.is_some();
        if has_budgeted_second && second.abs() > self.rules.reach.into() {
            return Verdict::default();
        }
        // As in the built-in ops, a factor of 0 times an infinity may be NaN.
        let has_zero = || {
            is_binary && second == 0.0 || self.params[..self.op.param_names.len()].contains(&0.0)
        };
        if self.op.budget.is_some() && y.is_nan() && x.is_infinite() && has_zero() {
            return Verdict::default();
        }
        if y.is_nan() || exact.is_nan() {
            return Verdict {
                fault: (y.is_nan() != exact.is_nan()).then_some(Fault::Nan),
                ..Verdict::default()
            };
        }

        let exact = self.nearest_exact(x, second, y, exact);
        let exact =
            if self.subject.ceiling(self.op) == 0.0 { self.format.round(exact) } else { exact };
        let ulp_size = self.format.ulp(exact);
        let absolute = if y.is_finite() && exact.is_finite() { (y - exact).abs() } else { 0.0 };
        let excused_error = match gate_error.absolute * second.abs() {
            _ if has_budgeted_second => self.excused_error * second.abs().max(1.0),
            _ if !is_gated => self.excused_error,
            error if error > 0.0 => error + ulp_size,
            _ => 0.0,
        };
        let is_flushed = y == 0.0 && exact.abs() < self.flushed_below;
        let ulp = if is_flushed || absolute <= excused_error { 0.0 } else { absolute / ulp_size };

        // The gate's own error may carry a product over the threshold.
        let slack = if is_gated { (self.bound * ulp_size).copysign(exact) } else { 0.0 };
        let fault =
            if (y.is_infinite() || exact.is_infinite()) && y != self.format.round(exact + slack) {
                Some(if x.is_infinite() { Fault::Limit } else { Fault::Overflow })
            } else if is_gated || is_flushed && self.rules.range[0] <= 0.0 && x != 0.0 {
                None
            } else {
                self.broken_edge_rule(x, y, exact)
            };
        Verdict { ulp, absolute, fault: fault.or((ulp > self.bound).then_some(Fault::Bound)) }
    }

    /// Of the exact results that a budget allows, the nearest to `y`. One that `y` is the rounding of stays.
    fn nearest_exact(&self, x: f64, second: f64, y: f64, exact: f64) -> f64 {
        let (radius, ulp) = (self.radius(x), self.format.ulp(exact));
        if radius == 0.0 || y == exact || (y - exact).abs() <= 0.5 * ulp {
            return exact;
        }
        let at = |x, second, params: &Params| {
            self.after_the_op(self.op.exact(x, second, params), second)
        };
        let is_binary = matches!(self.op.reference, Reference::Binary(_));
        if is_binary && self.subject.form == Form::Gated {
            return exact;
        }
        let holds_y = |[low, high]: [f64; 2]| (low..=high).contains(&y);
        let function = |x| at(x, second, &self.params);
        let [low, high] = window::range(function, (x, radius), (exact, 0.01 * ulp), holds_y);

        // A second input may move as far, and so may parameters other than the defaults.
        let mut changes = Vec::new();
        changes.extend(is_binary.then(|| at(x, (second as f32).next_up().into(), &self.params)));
        for place in (0..self.op.param_names.len()).filter(|_| !self.is_default) {
            let mut params = self.params;
            params[place] = params[place].next_up();
            changes.push(at(x, second, &params));
        }
        let changes = changes.into_iter().map(|value| (value - exact).abs());
        let slack = changes.filter(|change| change.is_finite()).sum::<f64>() * radius
            / Format::of(DType::F32).ulp(x);
        y.clamp(low - slack, high + slack)
    }

    /// The gate's error where that is not relative to it: below the normal range, and in a tail.
    fn gate_error(&self, x: f64) -> GateError {
        let (single, gate) = (Format::of(DType::F32), self.op.exact(x, 0.0, &self.params));
        let ceiling =
            Subject { dtype: DType::F32, form: Form::Plain, ..self.subject }.ceiling(self.op);
        let underflow = match gate.abs() {
            0.0 => 0.0,
            size if size < self.flushed_below => size.max(ceiling * single.ulp(gate)),
            size if size < single.min_normal => ceiling * single.ulp(gate),
            _ => 0.0,
        };
        let absolute = self.excused_error.max(underflow);
        GateError { absolute, reaches_zero: gate.abs() <= absolute }
    }

    fn broken_edge_rule(&self, x: f64, y: f64, exact: f64) -> Option<Fault> {
        let rules = &self.rules;
        // Kernels for narrow types hold their limits in f32, and so round them twice.
        let is_rounded = |value: f64| {
            y == self.format.round(value) || y == self.format.round((value as f32).into())
        };
        let below = rules.saturates_below.filter(|limit| x <= limit.from.into());
        let above = rules.saturates_above.filter(|limit| x >= limit.from.into());
        // The limit of a two-input op may be a function of the other input, which has an error of its own.
        // Under a budget, so may a function of parameters.
        let varies = matches!(self.op.reference, Reference::Binary(_))
            || self.op.budget.is_some() && !self.op.param_names.is_empty();
        let is_constant = exact == 0.0 || !varies;
        if x.is_infinite() && is_constant && !is_rounded(exact) {
            Some(Fault::Limit)
        } else if y < rules.range[0].into() || y > rules.range[1].into() {
            Some(Fault::Range)
        } else if below
            .or(above)
            .is_some_and(|limit| !is_rounded((limit.to)(x as f32, &self.params).into()))
        {
            Some(Fault::Saturation)
        } else if rules.keeps_zero_sign && x == 0.0 && y.to_bits() != x.to_bits() {
            Some(Fault::ZeroSign)
        } else if rules.shrinks && (x * y < 0.0 || y.abs() > x.abs() && !is_rounded(x)) {
            Some(Fault::Shrink)
        } else {
            None
        }
    }
}
