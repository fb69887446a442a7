//! Strided rows of floats.

use actkern::{Activation, Error, Rows, Tanh};
use actkern_harness::floats::Float;
use libtest_mimic::Trial;

use crate::samples::{for_each_dtype, patterns, uniform, untouched};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        rows_match_slices_and_padding_is_untouched,
        bad_shapes_are_refused_before_any_write
    ]
}

fn rows_match_slices_and_padding_is_untouched() {
    fn check<T: Float>(rows: usize, cols: usize, [input, output]: [usize; 2]) {
        // The last row has no padding.
        let len = |stride: usize| (rows * stride).saturating_sub(stride - cols);
        let x = uniform::<T>(1, len(input), 4.0);
        let (mut expected, mut expected_in_place) = (untouched::<T>(len(output)), x.clone());
        for row in 0..rows {
            Tanh.apply(&x[row * input..][..cols], &mut expected[row * output..][..cols]);
            Tanh.apply_in_place(&mut expected_in_place[row * input..][..cols]);
        }
        let (shape, mut y, mut in_place) =
            (Rows::new(rows, cols), untouched(len(output)), x.clone());
        Tanh.apply_rows(&x, &mut y, shape.with_strides(input, output)).unwrap();
        Tanh.apply_rows_in_place(&mut in_place, shape.with_strides(input, input)).unwrap();
        assert_eq!(patterns(&y), patterns(&expected));
        assert_eq!(patterns(&in_place), patterns(&expected_in_place));
    }
    for (rows, cols, strides) in
        [(0, 3, [5, 4]), (4, 9, [9, 9]), (5, 1, [3, 2]), (3, 37, [37, 64]), (3, 70, [71, 70])]
    {
        for_each_dtype!(check(rows, cols, strides));
    }
}

fn bad_shapes_are_refused_before_any_write() {
    let (x, mut y) = ([1.0_f32; 12], untouched::<f32>(12));
    let mut refusal = |shape| Tanh.apply_rows(&x, &mut y, shape).unwrap_err();
    assert_eq!(refusal(Rows::new(3, 0)), Error::ZeroCols);
    assert_eq!(refusal(Rows::new(usize::MAX, 2)), Error::ShapeOverflow);
    assert!(matches!(
        refusal(Rows::new(3, 4).with_strides(4, 3)),
        Error::StrideTooSmall { buffer: "output", .. }
    ));
    assert!(matches!(
        refusal(Rows::new(3, 4).with_strides(5, 4)),
        Error::BufferTooShort { buffer: "input", needed: 14, .. }
    ));
    let unequal = Tanh.apply_rows_in_place(&mut y, Rows::new(2, 4).with_strides(5, 4));
    assert!(matches!(unequal, Err(Error::UnequalStrides { .. })));
    assert_eq!(y, untouched::<f32>(12));
}
