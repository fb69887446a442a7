//! The row ops of `ops/`, through the public API.

use actkern::{RowOp, Rows};
use libtest_mimic::Failed;

use crate::ops::{Normalize, Streams};

/// The first row is halved and the second divided by 20, which makes each root exactly 2.
pub fn streams_are_found_by_name() -> Result<(), Failed> {
    let (x, residual) = ([1.0_f32, -3.0, 15.0, 0.0], [1.0_f32, 1.0, 5.0, -20.0]);
    let (mut y, mut sum, mut top) = ([0.0_f32; 4], [0.0_f32; 4], [0.0_f32; 2]);
    let call = || Streams { epsilon: 3.0 }.on(&x, 2).input("gain", &[1.0_f32, 10.0]);
    let missing = call().write(&mut y).unwrap_err().to_string();
    assert!(missing.contains("`weight` is missing"), "{missing}");
    let unknown = call().input("wieght", &[2.0_f32, 4.0]).write(&mut y).unwrap_err().to_string();
    assert!(unknown.contains("`wieght`"), "{unknown}");
    call()
        .output("top", &mut top)
        .input("weight", &[2.0_f32, 4.0])
        .output("sum", &mut sum)
        .input("residual", &residual)
        .write(&mut y)?;
    assert_eq!((y, sum, top), ([1.0, -2.0, 10.0, -20.0], [2.0, -2.0, 20.0, -20.0], [2.0, 20.0]));
    Ok(())
}

pub fn a_residual_is_laid_out_like_x() -> Result<(), Failed> {
    let (x, mut residual) = ([1.0_f32, 2.0, 9.0, 3.0, -5.0], [-1.0_f32, 2.0, 7.0, -1.0, 5.0]);
    let (mut y, shape) = ([0.0_f32; 4], Rows::new(2, 2).with_strides(3, 2));
    Normalize::default().on(&x, 2).rows(shape).output("residual", &mut residual).write(&mut y)?;
    assert_eq!((residual, y), ([0.0, 4.0, 7.0, 2.0, 0.0], [0.0, 1.0, 1.0, 0.0]));
    Ok(())
}
