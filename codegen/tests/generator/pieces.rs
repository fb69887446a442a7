//! Tables of polynomials in pieces. `tests/primitives` runs one on every ISA.

use crate::checkout::{Checkout, MATH, OP, assert_has, op};

const LINES: &str = "[[0, 1], [2, 3], [4, 5], [6, 7]]";

fn checkout(table: &str, formula: &str) -> Checkout {
    Checkout::with(&[(MATH, &format!("[tables.T]\n{table}")), (OP, &op(formula))])
}

#[test]
fn whole_coefficients_are_floats() {
    let files = checkout(&format!("pieces = {LINES}"), "piecewise(T, bits(x), x)").files();
    assert_has(&files["kernels/avx2/mod.rs"], "T_power0: &[u32; 4] = &[0x00000000, 0x40000000,");
}

#[test]
fn faulty_tables_are_refused() {
    let piecewise = "piecewise(T, bits(x), x)";
    for (table, formula, cause) in [
        ("pieces = [[0], [1], [2]]", piecewise, "has 3 pieces"),
        ("pieces = [[0, 1], [2], [4, 5], [6, 7]]", piecewise, "needs 2 coefficients"),
        ("pieces = [[], [], [], []]", piecewise, "needs 1 coefficients"),
        (&format!("pieces = {LINES}\nvalues = [1]"), piecewise, "`values` or `pieces`"),
        ("values = [1, 2, 3, 4]", piecewise, "expected a table of `pieces`"),
        (&format!("pieces = {LINES}"), "poly(T, x)", "expected a table of `values`"),
        (&format!("pieces = {LINES}"), "piecewise(T, x, x)", "expected an integer"),
    ] {
        assert_has(&checkout(table, formula).error(), cause);
    }
}
