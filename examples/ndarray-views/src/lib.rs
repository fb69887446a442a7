//! actkern's ops on ndarray views, contiguous or not.
//!
//! The gaps in a strided view may belong to another view, even one on another thread, so a slice
//! must never span them. Hence [`apply_in_place`] goes lane by lane, and [`apply_to_columns`], which
//! hands [`Rows`] one slice, borrows the whole matrix.

#![forbid(unsafe_code)]

use std::ops::Range;

use actkern::{Activation, Element, Error, Rows, Softmax};
use ndarray::{Array, ArrayView, ArrayViewMut, ArrayViewMut1, ArrayViewMut2, Axis, Dimension};

/// The function of each element of any view, a broadcast one too.
pub fn map<T: Element, D: Dimension>(op: impl Activation, x: ArrayView<T, D>) -> Array<T, D> {
    let mut y = x.to_owned();
    apply_in_place(op, y.view_mut());
    y
}

/// Replaces each element of a view, whatever its strides, with its function.
pub fn apply_in_place<T: Element, D: Dimension>(op: impl Activation, mut view: ArrayViewMut<T, D>) {
    let kernel = op.kernel();
    // Order means nothing to an element-wise op, so this takes transposed and reversed views too.
    if let Some(values) = view.as_slice_memory_order_mut() {
        return kernel.apply_in_place(values);
    }
    let axes = (0..view.ndim()).map(Axis).filter(|&axis| view.len_of(axis) > 1);
    let densest = axes.min_by_key(|&axis| view.stride_of(axis).unsigned_abs());
    let mut scratch = Vec::new();
    for mut lane in view.lanes_mut(densest.unwrap_or(Axis(0))) {
        match lane.as_slice_memory_order_mut() {
            Some(values) => kernel.apply_in_place(values),
            None => gathered(lane, &mut scratch, |values| kernel.apply_in_place(values)),
        }
    }
}

/// Applies `op` to some columns of a matrix: as strided rows in one call, if it is row-major.
///
/// # Panics
///
/// If `columns` is not a range of the matrix's columns.
pub fn apply_to_columns<T: Element>(
    op: impl Activation,
    mut matrix: ArrayViewMut2<T>,
    columns: Range<usize>,
) -> Result<(), Error> {
    let (rows, width) = matrix.dim();
    assert!(
        columns.start <= columns.end && columns.end <= width,
        "{columns:?} is not a range of {width} columns"
    );
    if rows == 0 || columns.is_empty() {
        return Ok(());
    }
    if let Some(values) = matrix.as_slice_mut() {
        let shape = Rows::new(rows, columns.len()).with_strides(width, width);
        return op.apply_rows_in_place(&mut values[columns.start..], shape);
    }
    apply_in_place(op, matrix.slice_axis_mut(Axis(1), columns.into()));
    Ok(())
}

/// Replaces each lane along `axis` with its softmax.
///
/// # Panics
///
/// If the view has no such axis.
pub fn softmax_in_place<T: Element, D: Dimension>(
    mut view: ArrayViewMut<T, D>,
    axis: Axis,
) -> Result<(), Error> {
    let (softmax, len) = (Softmax::new(), view.len_of(axis));
    if view.is_empty() {
        return Ok(());
    }
    // Where the lanes lie end to end, one call takes them all.
    if view.stride_of(axis) == 1
        && let Some(values) = view.as_slice_memory_order_mut()
    {
        return softmax.apply_in_place(values, len);
    }
    let mut scratch = Vec::new();
    view.lanes_mut(axis).into_iter().try_for_each(|mut lane| match lane.as_slice_mut() {
        Some(values) => softmax.apply_in_place(values, len),
        None => gathered(lane, &mut scratch, |values| softmax.apply_in_place(values, len)),
    })
}

/// Lets `work` change a contiguous copy of `lane`, and writes that back.
fn gathered<T: Copy, R>(
    mut lane: ArrayViewMut1<T>,
    scratch: &mut Vec<T>,
    work: impl FnOnce(&mut [T]) -> R,
) -> R {
    scratch.clear();
    scratch.extend(lane.iter());
    let result = work(scratch);
    lane.assign(&ArrayView::from(&scratch[..]));
    result
}
