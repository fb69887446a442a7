//! The evaluation of each op's `exact`, against the values that `scripts/reference-fixture` computes with mpmath.

use actkern::__private::{CATALOG, OpInfo, Params, Reference};
use libtest_mimic::Trial;

use crate::fixture::{number, rows};

const FIXTURE: &str = include_str!("../fixtures/reference.tsv");
/// About a hundred-thousandth of an f32 ULP. A far tail magnifies the rounding of its exponent.
const RELATIVE_ERROR: f64 = 1e-12;
/// Even times the largest f32, less than this is far below the smallest.
const NEGLIGIBLE: f64 = 1e-200;

pub fn trials() -> Vec<Trial> {
    crate::trials![agree_with_mpmath, give_nan_for_nan]
}

fn agree_with_mpmath() {
    assert!(rows::<4>(FIXTURE).count() > 1000);
    for [name, params, x, exact] in rows(FIXTURE) {
        let given: Vec<f64> = params.split_terminator(',').map(number).collect();
        let params: Params =
            std::array::from_fn(|index| given.get(index).map_or(0.0, |&p| p as f32));
        let (x, exact) = (number(x), number(exact));
        // The fixture gives a second input as the first parameter.
        let value = CATALOG.op(name).expect(name).exact(x, *given.first().unwrap_or(&0.0), &params);
        let allowed =
            if exact.is_finite() { RELATIVE_ERROR * exact.abs() + NEGLIGIBLE } else { 0.0 };
        assert!(
            value == exact || (value - exact).abs() <= allowed,
            "{name}({x:e}) at {given:?} is {value:e}, not {exact:e}"
        );
    }
}

/// The softmax tests have an exact softmax of their own.
fn element_wise_ops() -> impl Iterator<Item = &'static OpInfo> {
    CATALOG.ops.iter().copied().filter(|op| !matches!(op.reference, Reference::Rows { .. }))
}

/// The kernels' own NaN rule is judged against the reference.
fn give_nan_for_nan() {
    for op in element_wise_ops() {
        assert!(op.exact(f64::NAN, 1.0, &op.example).is_nan(), "{}", op.name);
    }
}
