//! Evaluates a spec's `exact` in f64, however its definition cancels or overflows.
//!
//! The generator writes each definition once, for any [`Real`]. It runs first on [`Bounded`], which is
//! quick and knows its own error. Only where that error is too large does it run on [`Series`].
//! Both use `libm`, so every platform gets the same bits. So no spec needs a second, stable form of its
//! definition, and no dependent builds multiple precision.

mod bounded;
mod real;
mod series;

pub use self::bounded::Bounded;
pub use self::real::Real;
pub use self::series::Series;

/// The relative error that an element-wise result may have: about 1e-5 of an f32's ULP.
const TOLERANCE: f64 = 1e-12;
/// The same for a row op, whose long sums make the estimate of an error far too high.
const ROW_TOLERANCE: f64 = 1e-9;

/// A function of `x`, given twice: once for each kind of number.
///
/// With `takes_limits`, a result that is undefined at 0 or at an infinity is the limit there, if there is one.
#[inline]
pub fn value_at(
    x: f64,
    takes_limits: bool,
    quick: impl Fn(Bounded) -> Bounded,
    careful: impl Fn(Series) -> Series,
) -> f64 {
    if x.is_nan() {
        return x;
    }
    let result = quick(x.into());
    if result.is_within(TOLERANCE) {
        return result.value();
    }
    careful_value_at(x, takes_limits, &|x| careful(x.into()).value())
}

fn careful_value_at(x: f64, takes_limits: bool, function: &dyn Fn(f64) -> f64) -> f64 {
    if takes_limits && x.is_infinite() {
        return limit(|power| function(libm::scalbn(x.signum(), power)));
    }
    let value = function(x);
    if !(takes_limits && x == 0.0 && value.is_nan()) {
        return value;
    }
    let [left, right] = [-1.0, 1.0].map(|sign| limit(|power| function(libm::scalbn(sign, -power))));
    match () {
        () if left.is_nan() => right,
        () if right.is_nan() || is_close(left, right) => left,
        () => f64::NAN,
    }
}

/// Where `term` tends as its power of two grows, or NaN if it neither settles nor keeps growing.
fn limit(term: impl Fn(i32) -> f64) -> f64 {
    // Times or over any f32, these are still far beyond the range of f32.
    let terms = [180, 190, 200, 210, 220, 230].map(term);
    let [first, .., before, last] = terms;
    let keeps_growing = terms.windows(2).all(|pair| pair[1] / pair[0] > 1.0);
    let keeps_shrinking = terms.windows(2).all(|pair| pair[0] / pair[1] > 1.0);
    match () {
        () if last.abs() < 1e-20 && last.abs() < 0.5 * first.abs() => 0.0,
        () if keeps_shrinking && first / last > 1.2 => 0.0,
        () if is_close(before, last) => last,
        () if last.is_infinite() || keeps_growing && last / first > 1.03 => last * f64::INFINITY,
        () => f64::NAN,
    }
}

fn is_close(a: f64, b: f64) -> bool {
    a == b || b.is_finite() && (a - b).abs() <= TOLERANCE * b.abs()
}

/// Fills one output of a row op. Gives whether every value is accurate.
pub fn fill<R: Real>(output: &mut [f64], value_at: impl Fn(usize) -> R) -> bool {
    output.iter_mut().enumerate().all(|(at, slot)| {
        let value = value_at(at);
        *slot = value.value();
        value.is_within(ROW_TOLERANCE)
    })
}
