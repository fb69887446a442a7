//! Each test compares whole arrays, so that a write to a view's gaps shows too.

use actkern::{Activation, Error, Gelu, Sigmoid};
use ndarray::{Array, Array2, Array3, ArrayViewMut3, Axis, ShapeBuilder, arr0, s};
use ndarray_views::{apply_in_place, apply_to_columns, map, softmax_in_place};

type Select = fn(&mut Array3<f32>) -> ArrayViewMut3<'_, f32>;

const VIEWS: [(&str, Select); 12] = [
    ("row-major", |a| a.view_mut()),
    ("transposed", |a| a.view_mut().reversed_axes()),
    ("permuted", |a| a.view_mut().permuted_axes([1, 2, 0])),
    ("reversed", |a| a.slice_mut(s![..;-1, .., ..;-1])),
    ("offset", |a| a.slice_mut(s![1..3, .., ..])),
    ("padded rows", |a| a.slice_mut(s![.., .., 3..30])),
    ("padded reversed rows", |a| a.slice_mut(s![.., 1.., 3..30;-1])),
    ("padded and transposed", |a| a.slice_mut(s![.., ..;2, 3..30]).reversed_axes()),
    ("stepped", |a| a.slice_mut(s![.., .., 1..;3])),
    ("stepped backward", |a| a.slice_mut(s![..;-2, ..;2, ..;-2])),
    ("one column", |a| a.slice_mut(s![.., .., 7..8])),
    ("empty", |a| a.slice_mut(s![.., 2..2, ..;2])),
];

fn values() -> Array3<f32> {
    Array::from_shape_fn((4, 5, 37), |(i, j, k)| 3.0 * ((i * 185 + j * 37 + k) as f32).sin())
}

#[test]
fn an_op_changes_exactly_the_elements_of_a_view() {
    for (name, select) in VIEWS {
        let (mut got, mut expected) = (values(), values());
        select(&mut expected).mapv_inplace(|x| Sigmoid.eval(x));
        assert_eq!(map(Sigmoid, select(&mut got).view()), select(&mut expected), "{name}");
        apply_in_place(Sigmoid, select(&mut got));
        assert_eq!(got, expected, "{name}");
    }
}

#[test]
fn broadcast_views_and_scalars_are_mapped() {
    let column = Array::from_shape_fn((3, 1), |(i, _)| i as f32);
    let x = column.broadcast((2, 3, 20)).unwrap();
    assert_eq!(map(Gelu, x), x.mapv(|x| Gelu.eval(x)));
    assert_eq!(map(Sigmoid, arr0(0.0_f32).view()), arr0(0.5));
}

#[test]
fn interleaved_views_go_to_different_threads() {
    let (mut got, mut expected) = (values(), values());
    expected.slice_mut(s![.., .., ..;2]).mapv_inplace(|x| Gelu.eval(x));
    expected.slice_mut(s![.., .., 1..;2]).mapv_inplace(|x| Sigmoid.eval(x));
    let (even, odd) = got.multi_slice_mut((s![.., .., ..;2], s![.., .., 1..;2]));
    std::thread::scope(|scope| {
        scope.spawn(|| apply_in_place(Gelu, even));
        apply_in_place(Sigmoid, odd);
    });
    assert_eq!(got, expected);
}

#[test]
fn only_the_given_columns_change() -> Result<(), Error> {
    for (rows, is_column_major) in [(6, false), (6, true), (0, false)] {
        for columns in [0..40, 3..30, 39..40, 5..5] {
            let shape = (rows, 40).set_f(is_column_major);
            let mut got = Array::from_shape_fn(shape, |(i, j)| ((i * 40 + j) as f32).sin());
            let mut expected = got.clone();
            expected.slice_mut(s![.., columns.clone()]).mapv_inplace(|x| Sigmoid.eval(x));
            apply_to_columns(Sigmoid, got.view_mut(), columns.clone())?;
            assert_eq!(got, expected, "{columns:?}");
        }
    }
    Ok(())
}

#[test]
#[should_panic = "2..5 is not a range of 4 columns"]
fn columns_past_the_end_are_refused() {
    let _ = apply_to_columns(Gelu, Array2::<f32>::zeros((3, 4)).view_mut(), 2..5);
}

#[test]
fn softmax_runs_along_any_axis() -> Result<(), Error> {
    for (name, select) in VIEWS {
        for axis in (0..3).map(Axis) {
            let (mut got, mut expected) = (values(), values());
            for mut lane in select(&mut expected).lanes_mut(axis) {
                let sum: f64 = lane.iter().map(|&x| f64::from(x).exp()).sum();
                lane.mapv_inplace(|x| (f64::from(x).exp() / sum) as f32);
            }
            softmax_in_place(select(&mut got), axis)?;
            let are_close = got.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 3e-6 * b.abs());
            assert!(are_close, "{name}, {axis:?}");
        }
    }
    Ok(())
}
