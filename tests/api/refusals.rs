//! What `on(..)` refuses. These checks guard memory, so each is tried on both sides of its edge.

use std::mem::MaybeUninit;

use actkern::Halves::{GateFirst, UpFirst};
use actkern::{Activation, Elu, Rows, Silu, Softmax};
use libtest_mimic::Trial;

use crate::failures::assert_refused;
use crate::samples::untouched;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_stream_that_misses_by_one_is_refused,
        a_stride_that_misses_by_one_is_refused,
        implied_shapes_must_fit_exactly,
        shapes_that_overflow_are_refused,
        the_stride_of_a_lone_row_is_never_used,
        an_uninitialised_output_must_be_filled,
        calls_in_place_are_checked_alike,
        repeated_options_and_invalid_parameters_are_refused,
        shapes_with_no_elements_write_nothing,
        streams_that_just_fit_are_taken,
    ]
}

static ONES: [f32; 64] = [1.0; 64];
const MAX: usize = usize::MAX;

fn ones(len: usize) -> &'static [f32] {
    &ONES[..len]
}

fn a_stream_that_misses_by_one_is_refused() {
    let shape = Rows::new(3, 4).with_strides(6, 5);
    let call = |[x, up, bias, scale, offset]: [usize; 5], y: &mut [f32]| {
        let call = Silu.on(ones(x)).times(ones(up)).bias(ones(bias)).rows(shape);
        call.row_scale(ones(scale)).row_bias(ones(offset)).write(y)
    };
    assert_eq!(call([16, 16, 4, 3, 3], &mut [0.0; 14]), Ok(()));
    assert_eq!(call([17, 17, 4, 3, 3], &mut [0.0; 15]), Ok(()));
    assert_refused("output has 13", 13, |y| call([16, 16, 4, 3, 3], y));
    for (lens, cause) in [
        ([15, 16, 4, 3, 3], "the input has 15"),
        ([16, 15, 4, 3, 3], "`up` input has 15"),
        ([16, 16, 3, 3, 3], "the bias has 3"),
        ([16, 16, 5, 3, 3], "the bias has 5"),
        ([16, 16, 4, 2, 3], "row scale has 2"),
        ([16, 16, 4, 4, 3], "row scale has 4"),
        ([16, 16, 4, 1, 3], "row scale has 1"),
        ([16, 16, 4, 3, 2], "row bias has 2"),
        ([16, 16, 4, 3, 4], "row bias has 4"),
    ] {
        assert_refused(cause, 14, |y| call(lens, y));
    }

    for (stride, least) in [(7, 18), (4, 12), (0, 4)] {
        let call = |len| Silu.on(ones(16)).rows(shape).times_strided(ones(len), stride);
        assert_eq!(call(least).write(&mut [0.0; 14]), Ok(()));
        assert_refused("`up` input has", 14, |y| call(least - 1).write(y));
    }
    for (shape, least) in [(Rows::new(3, 4), 24), (Rows::new(3, 4).with_strides(9, 4), 26)] {
        for packing in 0..3 {
            let call = |len| match packing {
                0 => Silu.on_pairs(ones(len)).rows(shape),
                _ => Silu.on_halves(ones(len), 4, [GateFirst, UpFirst][packing - 1]).rows(shape),
            };
            assert_eq!(call(least).write(&mut [0.0; 12]), Ok(()));
            assert_refused("the input has", 12, |y| call(least - 1).write(y));
            assert_refused("output has 11", 11, |y| call(least).write(y));
        }
    }
}

fn a_stride_that_misses_by_one_is_refused() {
    let (x, at) = (ones(64), |input, output| Rows::new(3, 4).with_strides(input, output));
    assert_refused("input stride is 3", 64, |y| Silu.on(x).rows(at(3, 4)).write(y));
    assert_refused("input stride is 0", 64, |y| Silu.on(x).rows(at(0, 4)).write(y));
    assert_refused("output stride is 3", 64, |y| Silu.on(x).rows(at(4, 3)).write(y));
    assert_refused("output stride is 0", 64, |y| Silu.on(x).rows(at(4, 0)).write(y));
    assert_refused("`up` input stride is 3", 64, |y| {
        Silu.on(x).rows(at(4, 4)).times_strided(x, 3).write(y)
    });
    assert_eq!(Silu.on_pairs(x).rows(at(8, 4)).write(&mut [0.0; 12]), Ok(()));
    assert_refused("input stride is 7", 64, |y| Silu.on_pairs(x).rows(at(7, 4)).write(y));
    assert_refused("input stride is 7", 64, |y| {
        Silu.on_halves(x, 4, UpFirst).rows(at(7, 4)).write(y)
    });
    for cols in [3, 5] {
        assert_refused("row of halves", 64, |y| {
            Silu.on_halves(x, cols, UpFirst).rows(at(16, 4)).write(y)
        });
    }
}

fn implied_shapes_must_fit_exactly() {
    let x = ones(12);
    for len in [11, 13] {
        assert_refused("must have 12", len, |y| Silu.on(x).write(y));
        assert_refused("must have 12", 12, |y| Silu.on(x).times(ones(len)).write(y));
        assert_refused("rows or tensors of 4", len, |y| Silu.on(ones(len)).bias(ones(4)).write(y));
        assert_refused("into 3 rows", len, |y| Silu.on(ones(len)).row_bias(ones(3)).write(y));
        assert_refused("rows or tensors of 2", len / 2, |y| Silu.on_pairs(ones(len)).write(y));
        assert_refused("rows or tensors of 6", 6, |y| {
            Silu.on_halves(ones(len), 3, GateFirst).write(y)
        });
    }
    for len in [5, 7, 12] {
        assert_refused("must have 6", len, |y| Silu.on_pairs(x).write(y));
        assert_refused("must have 6", len, |y| Silu.on_halves(x, 3, UpFirst).write(y));
    }
    assert_refused("into 4 rows", 6, |y| Silu.on_pairs(x).row_scale(ones(4)).write(y));
    assert_refused("into 0 rows", 12, |y| Silu.on(x).row_scale(ones(0)).write(y));
    assert_refused("no columns", 12, |y| Silu.on(x).bias(ones(0)).write(y));
    assert_refused("no columns", 6, |y| Silu.on_halves(x, 0, UpFirst).write(y));
    assert_refused("the bias has 6", 6, |y| Silu.on_halves(x, 3, UpFirst).bias(ones(6)).write(y));
    assert_refused("row scale has 4", 12, |y| Silu.on(x).bias(ones(4)).row_scale(ones(4)).write(y));
    assert_refused("row bias has 4", 12, |y| {
        Silu.on(x).row_scale(ones(3)).row_bias(ones(4)).write(y)
    });
}

fn shapes_that_overflow_are_refused() {
    let (x, half) = (ones(8), MAX / 2 + 1);
    // Wrapped round, most of these would need few elements or none.
    for shape in [
        Rows::new(half, 2),
        Rows::new(2, half),
        Rows::new(MAX, MAX),
        Rows::new(3, 1).with_strides(half, 1),
        Rows::new(3, 1).with_strides(1, half),
        Rows::new(2, 2).with_strides(MAX - 1, 2),
        Rows::new(2, 2).with_strides(2, MAX - 1),
    ] {
        assert_refused("overflows", 8, |y| Silu.on(x).rows(shape).write(y));
    }
    // These fit `usize` as elements, though not as bytes.
    for shape in [
        Rows::new(MAX, 1),
        Rows::new(1, half / 2),
        Rows::new(2, 2).with_strides(MAX - 2, 2),
        Rows::new(2, 2).with_strides(2, half / 2),
    ] {
        assert_refused("has 8 elements", 8, |y| Silu.on(x).rows(shape).write(y));
    }
    assert_refused("overflows", 8, |y| Silu.on_pairs(x).rows(Rows::new(1, half)).write(y));
    assert_refused("overflows", 8, |y| Silu.on_pairs(x).rows(Rows::new(half, 1)).write(y));
    assert_refused("overflows", 4, |y| Silu.on_halves(x, half + 2, GateFirst).write(y));
    assert_refused("overflows", 8, |y| {
        Silu.on(x).rows(Rows::new(3, 1)).times_strided(x, half).write(y)
    });
}

fn the_stride_of_a_lone_row_is_never_used() {
    for stride in [MAX, MAX / 2 + 1, MAX / 4 + 1] {
        let (shape, mut y) = (Rows::new(1, 2).with_strides(stride, stride), [0.0_f32; 6]);
        let (op, [plain, pairs, composed]) = (actkern::Relu, y.as_chunks_mut::<2>().0) else {
            unreachable!()
        };
        op.on(&[1.0, 2.0_f32]).rows(shape).write(plain).unwrap();
        op.on_pairs(&[1.0, 3.0, 2.0, 2.0_f32]).rows(shape).write(pairs).unwrap();
        let up = [2.5, 3.0].map(half::f16::from_f32);
        op.on(ones(2)).row_bias(ones(1)).times(&up).rows(shape).write(composed).unwrap();
        assert_eq!(y, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    }
}

fn an_uninitialised_output_must_be_filled() {
    let (dense, mut room) = (Rows::new(3, 4), [MaybeUninit::<f32>::uninit(); 14]);
    for len in 11..=14 {
        let (x, room) = (ones(12), &mut room[..len]);
        assert_eq!(Silu.on(x).write_uninit(room).is_ok(), len == 12);
        assert_eq!(Silu.on(x).rows(dense).write_uninit(room).is_ok(), len == 12);
        assert_eq!(Silu.on_pairs(ones(24)).write_uninit(room).is_ok(), len == 12);
        // The padding would stay uninitialised.
        assert!(Silu.on(x).rows(dense.with_strides(4, 5)).write_uninit(room).is_err());
        assert!(Silu.on(x).rows(Rows::new(0, 4)).write_uninit(room).is_err());
        assert!(Elu { alpha: f32::NAN }.on(x).write_uninit(room).is_err());
    }
}

fn calls_in_place_are_checked_alike() {
    let at = |input, output| Rows::new(3, 4).with_strides(input, output);
    assert_eq!(Silu.on_mut(&mut [0.0_f32; 14]).rows(at(5, 5)).write_in_place(), Ok(()));
    assert_refused("buffer has 13", 13, |y| Silu.on_mut(y).rows(at(5, 5)).write_in_place());
    assert_refused("equal strides", 64, |y| Silu.on_mut(y).rows(at(5, 4)).write_in_place());
    assert_refused("equal strides", 64, |y| Silu.on_pairs_mut(y).rows(at(9, 8)).write_in_place());
    assert_refused("buffer has 23", 23, |y| Silu.on_pairs_mut(y).rows(at(4, 4)).write_in_place());
    assert_refused("buffer has 25", 25, |y| {
        Silu.on_halves_mut(y, 4, UpFirst).rows(at(9, 9)).write_in_place()
    });
    assert_refused("must have 12", 12, |y| Silu.on_mut(y).times(ones(11)).write_in_place());
}

fn repeated_options_and_invalid_parameters_are_refused() {
    let (x, shape) = (ones(4), Rows::new(1, 4));
    for (call, option) in [
        (Silu.on(x).bias(x).bias(x), "bias"),
        (Silu.on(x).row_scale(x).row_scale(x), "row_scale"),
        (Silu.on(x).row_bias(x).row_bias(x), "row_bias"),
        (Silu.on(x).times(x).times(x), "times"),
        (Silu.on(x).times_strided(x, 0).times(x), "times"),
        (Silu.on(x).rows(shape).rows(shape), "rows"),
        (Silu.on_pairs(ones(8)).times(x), "times"),
        (Silu.on_halves(ones(8), 4, GateFirst).times(x), "times"),
    ] {
        assert_refused(&format!("`{option}` was given twice"), 4, |y| call.write(y));
    }
    assert_refused("`elu` is not defined", 4, |y| Elu { alpha: f32::NAN }.on(x).write(y));
}

fn shapes_with_no_elements_write_nothing() {
    let (none, mut y) = (ones(0), untouched::<f32>(4));
    for shape in [Rows::new(0, 4), Rows::new(0, MAX / 2), Rows::new(0, 4).with_strides(MAX, 1)] {
        assert_eq!(Silu.on(ones(4)).rows(shape).times(none).row_bias(none).write(&mut y), Ok(()));
        assert_eq!(Silu.on_pairs(ones(4)).rows(shape).write(&mut y), Ok(()));
    }
    assert_eq!(y, untouched::<f32>(4));
    for call in [
        Silu.on(none),
        Silu.on(none).bias(ones(3)).times(none),
        Silu.on(none).row_scale(none),
        Silu.on(none).bias(none).rows(Rows::new(MAX, 0)),
        Silu.on_pairs(none),
        Silu.on_halves(none, 0, UpFirst),
    ] {
        assert_eq!(call.write::<f32>(&mut []), Ok(()));
    }
    assert_eq!(Silu.on(none).rows(Rows::new(0, 4)).bias(none).write(&mut y), Ok(()));
    for shape in [Rows::new(0, 4), Rows::new(4, 0)] {
        assert_eq!(
            Softmax::new().queries(3).mask(ones(5)).apply_rows(none, &mut [], shape),
            Ok(())
        );
    }
}

fn streams_that_just_fit_are_taken() {
    let mut y = [0.0_f32; 4];
    assert_eq!(Silu.on(ones(4)).row_scale(&[0.0_f32, 0.0]).write(&mut y), Ok(()));
    assert_eq!(y, [0.0; 4]);
    for mask in [ones(2), ones(4)] {
        assert_eq!(Softmax::new().mask(mask).apply(ones(4), &mut y, 2), Ok(()));
        assert_eq!(y, [0.5; 4]);
    }
}
