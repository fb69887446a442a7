//! `BinaryOp` and `RowOp`. The types here borrow the tables of internal ops whose results are exact.

use std::mem::MaybeUninit;

use actkern::__private::{CATALOG, Catalog, Definition, OpInfo, Params, Table};
use actkern::{BinaryOp, Halves, RowOp, Rows};
use half::{bf16, f16};
use libtest_mimic::Trial;

use crate::failures::assert_refused;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        two_inputs_take_every_option,
        a_second_input_must_fit,
        a_row_op_takes_its_inputs_by_name,
        a_row_ops_streams_must_fit,
    ]
}

/// The first item of `$list` whose `$key` is `$name`, at build time.
macro_rules! find {
    ($list:expr, $name:literal, |$item:ident| $key:expr) => {{
        let mut at = 0;
        loop {
            let $item = $list[at];
            if $key.eq_ignore_ascii_case($name) {
                break $item;
            }
            at += 1;
        }
    }};
}

macro_rules! op {
    ($type:ident: $kind:ident = $name:literal at $params:expr) => {
        #[derive(Clone, Copy)]
        struct $type;
        impl $kind for $type {}
        impl Definition for $type {
            const INFO: &'static OpInfo = find!(CATALOG.ops, $name, |op| op.name);
            const TABLES: &'static [&'static Table] =
                find!(CATALOG.tables, $name, |tables| tables[0].family().op);
            const CATALOG: &'static Catalog = CATALOG;

            fn params(&self) -> Params {
                $params
            }
        }
    };
}

op!(Sloped: BinaryOp = "prelu" at [0.0; 4]);
op!(Shares: RowOp = "softmax" at [1.0, 0.0, f32::NEG_INFINITY, 0.0]);

const X: [f32; 4] = [-4.0, 2.0, -1.0, -8.0];
const SLOPES: [f32; 4] = [0.5, 9.0, 3.0, 0.25];
const SLOPED: [f32; 4] = [-2.0, 2.0, -3.0, -2.0];
const HIDDEN: f32 = f32::NEG_INFINITY;

fn written(call: impl FnOnce(&mut [f32])) -> [f32; 4] {
    let mut y = X;
    call(&mut y);
    y
}

fn two_inputs_take_every_option() {
    assert_eq!(Sloped.eval(f16::from_f32(-4.0), f16::from_f32(0.5)).to_f32(), -2.0);
    assert_eq!(written(|y| Sloped.apply(&X, &SLOPES, y)), SLOPED);
    assert_eq!(written(|y| Sloped.fast().apply_in_place(y, &SLOPES)), SLOPED);
    assert_eq!(written(|y| Sloped.on_mut(y, &SLOPES).write_in_place().unwrap()), SLOPED);
    let narrow = (X.map(f16::from_f32), SLOPES.map(bf16::from_f32));
    assert_eq!(written(|y| Sloped.on(&narrow.0, &narrow.1).write(y).unwrap()), SLOPED);

    let pairs = [-4.0, 0.5, 2.0, 9.0, -1.0, 3.0, -8.0, 0.25_f32];
    let up_first = [0.5, 9.0, -4.0, 2.0, 3.0, 0.25, -1.0, -8.0_f32];
    let calls = || {
        let halves = Sloped.on_halves(&up_first, 2, Halves::UpFirst);
        [Sloped.on(&X, &SLOPES), Sloped.on_pairs(&pairs), halves]
    };
    for (plain, full) in calls().into_iter().zip(calls()) {
        assert_eq!(written(|y| plain.write(y).unwrap()), SLOPED);
        // The first input becomes [-6, 7, 1, -5].
        let full = full.row_scale(&[2.0, 1.0_f32]).row_bias(&[1.0_f32; 2]).bias(&[1.0, 2.0_f32]);
        let full = full.times(&[1.0, 2.0, 3.0, 4.0_f32]);
        assert_eq!(written(|y| full.write(y).unwrap()), [-3.0, 14.0, 3.0, -5.0]);
    }
}

fn a_second_input_must_fit() {
    let (x, shape) = ([1.0_f32; 6], Rows::new(2, 2).with_strides(3, 2));
    assert_refused("second input has 3", 4, |y| Sloped.on(&X, &x[..3]).write(y));
    assert_refused("second input has 5", 4, |y| Sloped.on(&X, &x[..5]).write(y));
    assert_refused("second input has 4", 4, |y| Sloped.on(&x, &X).rows(shape).write(y));
    assert_eq!(Sloped.on(&x, &x[..5]).rows(shape).write(&mut [0.0_f32; 4]), Ok(()));
    assert_refused("`up` input has 2", 3, |y| Sloped.on_pairs(&x).times(&x[..2]).write(y));
}

fn a_row_op_takes_its_inputs_by_name() {
    let (x, shares) = ([3.0, 3.0, 1.0, HIDDEN], [0.5, 0.5, 1.0, 0.0]);
    assert_eq!(written(|y| Shares.apply(&x, y, 2).unwrap()), shares);
    assert_eq!(written(|y| Shares.apply_in_place(y, 1).unwrap()), [1.0; 4]);
    let mut room = [MaybeUninit::<f32>::uninit(); 4];
    assert_eq!(Shares.on(&x, 2).write_uninit(&mut room).unwrap(), shares);

    let (x, mask) = ([1.0, 2.0, f32::NAN, 5.0, 6.0], [1.0, 0.0, f32::NAN, 0.0, HIDDEN]);
    let call = Shares.on(&x, 2).input("mask", &mask).rows(Rows::new(2, 2).with_strides(3, 2));
    assert_eq!(written(|y| call.write(y).unwrap()), shares);
}

fn a_row_ops_streams_must_fit() {
    let (x, shape) = ([1.0_f32; 6], Rows::new(2, 2).with_strides(3, 2));
    let (dense, padded) = (|| Shares.on(&X, 2), |len| Shares.on(&x[..len], 2).rows(shape));
    for (call, len, cause) in [
        (dense(), 3, "output has 3"),
        (dense(), 5, "output has 5"),
        (dense().input("mask", &x[..3]), 4, "mask has 3"),
        (dense().input("mask", &x[..5]), 4, "mask has 5"),
        (padded(4), 4, "input has 4"),
        (padded(5), 3, "output has 3"),
        (padded(5).input("mask", &X), 4, "mask has 4"),
        (padded(5).rows(shape), 4, "`rows` was given twice"),
        (Shares.on(&X, 3), 4, "rows or tensors of 3"),
        (Shares.on(&x, 3).rows(shape), 4, "the row has 2"),
        (Shares.on(&X, 2).rows(Rows::new(usize::MAX / 2 + 1, 2)), 4, "overflows"),
        (dense().input("mask", &X).input("mask", &X), 4, "`mask` was given twice"),
        (dense().input("weight", &X), 4, "`weight` is missing, unknown"),
        (dense().input("mask", &[f16::ONE; 4]), 4, "`mask` is missing, unknown"),
        (dense().output("mask", &mut [0.0_f32; 4]), 4, "`mask` is missing, unknown"),
    ] {
        assert_refused(cause, len, |y| call.write(y));
    }
    assert!(padded(5).write_uninit(&mut [MaybeUninit::<f32>::uninit(); 5]).is_err());
}
