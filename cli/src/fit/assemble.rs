//! A plan as a formula: its symmetry, guard, tails and patches around its forms.

use actkern_codegen::__private::Names;

use super::approximation::Approximations;
use super::interval::{Facts, Interval};
use super::lower::{Lowering, choice};
use super::plan::{Form, Guard, Plan, Symmetry, Tail};
use super::source::{Code, Source, Value};

/// The plan's result. `names` are those of its variables in the formula.
pub fn code(
    plan: &Plan,
    names: &[String],
    source: &mut Source,
    approximations: &Approximations,
) -> Option<Code> {
    let x = Code::atom(&names[0]);
    let folded = fold(plan, &x, source);
    let input = limit(plan, &folded, source);
    let variables = [std::slice::from_ref(&input.0), &names[1..]].concat();
    let lower = |source: &mut Source, form: &Form, range| {
        let mut lowering =
            Lowering { source, approximations, variables: &variables, method: plan.method, form };
        lowering.value(&form.term, &Facts::of_x(range))
    };

    if plan.base.term.size() > 1
        && !plan.base.fitted.iter().any(|fitted| fitted.subterm == plan.base.term)
    {
        source.comment(&format!("Compute {}.", Names(&variables).show(&plan.base.term)));
    }
    let mut y = lower(source, &plan.base, base_range(plan))?;
    for &(range @ Interval(low, high), ref form) in &plan.patches {
        let rest = source.bind("y", &y.code());
        let above = (low > plan.core.0).then(|| input.infix(">=", &Code::number(low)));
        let below = (high < plan.core.1).then(|| input.infix("<=", &Code::number(high)));
        let mask = above.into_iter().chain(below).reduce(|a, b| a.infix("&", &b))?;
        if form.fitted.is_empty() {
            source.comment(&format!(
                "Where {}, {} is more accurate.",
                mask.0,
                Names(&variables).show(&form.term)
            ));
        }
        let patch = lower(source, form, range)?.code();
        y = choice(&mask, &source.bind("patch", &patch), &rest).into();
    }
    for (tail, (beyond, end)) in plan.tails.iter().zip([("<", plan.core.0), (">", plan.core.1)]) {
        if let Tail::Asymptote(term) = tail {
            let (core, mask) =
                (source.bind("y", &y.code()), folded.infix(beyond, &Code::number(end)));
            source.comment(&format!("Where {}, the asymptote is within the budget.", mask.0));
            y = choice(&mask, &lower(source, &term.clone().into(), Interval::ALL)?.code(), &core)
                .into();
        }
    }
    let mut y = extend(plan, &x, unfold(plan, &x, y, source), source);
    for name in names.iter().take(plan.method.restores_nan).map(Code::atom) {
        y = Code::call("select", &[&name.infix("==", &name), &source.bind("y", &y), &name]);
    }
    Some(y)
}

/// The core, less the patches at its ends.
fn base_range(plan: &Plan) -> Interval {
    let Interval(mut low, mut high) = plan.core;
    while let Some((patch, _)) =
        plan.patches.iter().find(|(patch, _)| patch.0 <= low && low < patch.1)
    {
        low = patch.1;
    }
    while let Some((patch, _)) =
        plan.patches.iter().find(|(patch, _)| patch.1 >= high && high > patch.0)
    {
        high = patch.0;
    }
    Interval(low, high)
}

fn is_on_the_left(plan: &Plan) -> bool {
    plan.fold(1.0) < 0.0
}

fn fold(plan: &Plan, x: &Code, source: &mut Source) -> Code {
    let Some(symmetry) = plan.symmetry else { return x.clone() };
    let reason = match symmetry {
        Symmetry::Difference(0.0) => "The function is even".to_owned(),
        Symmetry::Sum(0.0) => "The function is odd".to_owned(),
        Symmetry::Difference(slope) => format!("f(x) - f(-x) is {:?} x", slope as f32),
        Symmetry::Sum(sum) => format!("f(x) + f(-x) is {:?}", sum as f32),
    };
    let (side, folded) = match is_on_the_left(plan) {
        true => ("negative", x.infix("|", &Code::atom("-0.0"))),
        false => ("positive", Code::call("abs", &[x])),
    };
    source.comment(&format!("{reason}, so only its {side} half is computed."));
    source.bind(side, &folded)
}

fn unfold(plan: &Plan, x: &Code, half: Value, source: &mut Source) -> Code {
    let (is_left, zero) = (is_on_the_left(plan), Code::number(0.0));
    match plan.symmetry {
        None | Some(Symmetry::Difference(0.0)) => half.code(),
        Some(Symmetry::Difference(slope)) => {
            let other_side = Code::call(if is_left { "max" } else { "min" }, &[x, &zero]);
            half.plus(&Value::from(Code::number(slope)).times(&other_side.into()), true).code()
        }
        Some(Symmetry::Sum(0.0)) if !is_left => {
            source.bind("y", &half.code()).infix("^", &x.infix("&", &Code::atom("-0.0")))
        }
        Some(Symmetry::Sum(sum)) => {
            let half = source.bind("y", &half.code());
            let mirrored = Code::number(sum).infix("-", &half);
            Code::call(
                "if_negative",
                &if is_left { [x, &half, &mirrored] } else { [x, &mirrored, &half] },
            )
        }
    }
}

fn is_ordinary(x: &Code, most: f32) -> Code {
    Code::call("abs", &[x]).infix("<=", &Code::number(most.into()))
}

/// The input, within the plan's clamps or its guard.
fn limit(plan: &Plan, x: &Code, source: &mut Source) -> Code {
    let clamp = |code: &Code, side: usize, at: f32| {
        Code::call(["max", "min"][side], &[code, &Code::number(at.into())])
    };
    let mut limited = x.clone();
    for (side, tail) in plan.tails.iter().enumerate() {
        if let Tail::Clamp(at) = *tail {
            source.comment("At a clamp the result is exactly the limit.");
            limited = clamp(&limited, side, at);
        }
    }
    if let Some(guard) = plan.guard {
        let most = guard.magnitude();
        source.comment("A larger input could overflow on the way, or meet 0 times an infinity.");
        limited = clamp(&clamp(x, 0, -most), 1, most);
        if guard == Guard::Bound(most) {
            limited = Code::call("fma", &[x, &Code::number(0.0), &limited]);
        } else if guard == Guard::Extend(most) {
            limited = Code::call(
                "shortcut",
                &[&source.bind("ordinary", &is_ordinary(x, most)), x, &limited],
            );
        }
    }
    source.bind("w", &limited)
}

fn extend(plan: &Plan, x: &Code, y: Code, source: &mut Source) -> Code {
    let Some(Guard::Extend(most)) = plan.guard else { return y };
    let (y, ordinary) = (source.bind("y", &y), source.bind("ordinary", &is_ordinary(x, most)));
    source.comment("Beyond that, a huge result grows in proportion to the input, and any other has reached its limit.");
    let is_below = |size: f64| Code::call("abs", &[&y]).infix("<", &Code::number(size));
    let grown =
        y.infix("*", &Code::call("abs", &[x]).infix("*", &Code::number(1.0 / f64::from(most))));
    let settled = Code::call("zero_if", &[&is_below(1e-30), &y]);
    let far = source
        .bind("far", &Code::call("select", &[&is_below(f64::from(most).sqrt()), &settled, &grown]));
    Code::call("shortcut", &[&ordinary, &y, &Code::call("select", &[&ordinary, &y, &far])])
}
