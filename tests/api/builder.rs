//! Every combination of the options of `on(..)`, against the definitions in f64.

use std::mem::MaybeUninit;

use actkern::__private::Op;
use actkern::{Activation, DType, GeluTanh, Halves, Mish, On, Rows, Silu, Tier};
use actkern_harness::check::Effort;
use actkern_harness::floats::{Float, Format};
use actkern_harness::random::Random;
use half::{bf16, f16};
use libtest_mimic::Trial;

use crate::samples::{patterns, untouched};
use crate::settings::SETTINGS;

/// Rows and columns: within a staging block of 512, several rows to one, and across its edges.
const SHAPES: [[usize; 2]; 6] = [[1, 1], [75, 7], [515, 1], [3, 256], [3, 257], [2, 513]];

pub fn trials() -> Vec<Trial> {
    crate::trials![an_op_with_fused_kernels, an_op_without_them, a_fast_op, large_parallel_calls]
}

fn silu(x: f64) -> f64 {
    x / (1.0 + (-x).exp())
}

fn mish(x: f64) -> f64 {
    x * x.exp().ln_1p().tanh()
}

fn an_op_with_fused_kernels() {
    check_each_mix_of_types(Silu, silu);
}

fn an_op_without_them() {
    check_each_mix_of_types(Mish, mish);
}

fn a_fast_op() {
    assert_eq!(GeluTanh.fast().kernel::<f32>().info().tier(), Tier::Fast);
    check_each_mix_of_types(GeluTanh.fast(), |x| {
        let inner = (8.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3));
        x / (1.0 + (-inner).exp())
    });
}

/// Without `rayon` these calls are only large.
fn large_parallel_calls() {
    #[cfg(feature = "rayon")]
    let op = Silu.parallel();
    #[cfg(not(feature = "rayon"))]
    let op = Silu;
    // Many short rows, and a few that are cut. Either has just enough elements to be shared.
    let step = if SETTINGS.effort == Effort::Emulated { 41 } else { 11 };
    for (skipped, shape) in [[1301, 101], [3, 43_691]].into_iter().enumerate() {
        let cases = Case::all(shape).into_iter().skip(skipped).step_by(step);
        for (index, case) in cases.enumerate() {
            match index % 2 {
                0 => case.check::<_, f32, f32, f32>(op, silu),
                _ => case.check::<_, f16, bf16, f32>(op, silu),
            }
        }
    }
}

fn check_each_mix_of_types(op: impl Activation, exact: fn(f64) -> f64) {
    let step = if SETTINGS.effort == Effort::Emulated { 13 } else { 1 };
    for case in SHAPES.into_iter().flat_map(Case::all).step_by(step) {
        case.check::<_, f32, f32, f32>(op, exact);
        case.check::<_, f16, f16, f16>(op, exact);
        case.check::<_, bf16, bf16, bf16>(op, exact);
        case.check::<_, f32, f16, bf16>(op, exact);
        case.check::<_, f16, bf16, f32>(op, exact);
        case.check::<_, bf16, f32, f16>(op, exact);
    }
}

/// Where the factor after the op comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Up {
    None,
    Times,
    TimesStrided,
    TimesSharedRow,
    Pairs,
    Halves(Halves),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Layout {
    /// Dense, with no call of `rows`.
    Implied,
    Dense,
    Padded,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    rows: usize,
    cols: usize,
    up: Up,
    layout: Layout,
    has_bias: bool,
    has_row_scale: bool,
    has_row_bias: bool,
}

/// The inputs other than `x`.
struct Others<T> {
    bias: Vec<T>,
    row_scale: Vec<T>,
    row_bias: Vec<T>,
    up: Vec<T>,
}

/// Sixteenths. Every type holds them, and f32 their sums and products, with or without FMA.
fn sixteenths<T: Float>(random: &mut Random, len: usize, limit: f64) -> Vec<T> {
    (0..len).map(|_| T::narrow((random.within(16.0 * limit) as i32) as f32 / 16.0)).collect()
}

impl Case {
    fn all([rows, cols]: [usize; 2]) -> Vec<Self> {
        let halves = [Halves::GateFirst, Halves::UpFirst].map(Up::Halves);
        let ups = [Up::None, Up::Times, Up::TimesStrided, Up::TimesSharedRow, Up::Pairs];
        let mut cases = Vec::new();
        for up in ups.into_iter().chain(halves) {
            for layout in [Layout::Implied, Layout::Dense, Layout::Padded] {
                cases.extend((0..8).map(|bits| {
                    let [has_bias, has_row_scale, has_row_bias] = [1, 2, 4].map(|b| bits & b != 0);
                    Self { rows, cols, up, layout, has_bias, has_row_scale, has_row_bias }
                }));
            }
        }
        // With nothing to imply rows there is only one, and so no stride to give.
        cases.retain(|case| {
            case.layout != Layout::Implied
                || !matches!(case.up, Up::TimesStrided | Up::TimesSharedRow)
                || case.has_bias | case.has_row_scale | case.has_row_bias
        });
        cases
    }

    fn x_width(self) -> usize {
        if matches!(self.up, Up::Pairs | Up::Halves(_)) { 2 * self.cols } else { self.cols }
    }

    fn x_stride(self) -> usize {
        self.x_width() + if self.layout == Layout::Padded { 3 } else { 0 }
    }

    fn y_stride(self) -> usize {
        self.cols + if self.layout == Layout::Padded { 5 } else { 0 }
    }

    fn up_stride(self) -> usize {
        match self.up {
            Up::TimesStrided => self.cols + 2,
            Up::TimesSharedRow => 0,
            _ => self.x_stride(),
        }
    }

    /// Where an element's gate lies in `x`, and its up if that is there too.
    fn places(self, row: usize, col: usize) -> (usize, Option<usize>) {
        let start = row * self.x_stride();
        match self.up {
            Up::Pairs => (start + 2 * col, Some(start + 2 * col + 1)),
            Up::Halves(Halves::GateFirst) => (start + col, Some(start + self.cols + col)),
            Up::Halves(Halves::UpFirst) => (start + self.cols + col, Some(start + col)),
            _ => (start + col, None),
        }
    }

    fn with_options<'a, A: Op, S, T: Float>(
        self,
        mut call: On<'a, A, S>,
        others: &'a Others<T>,
        y_stride: usize,
    ) -> On<'a, A, S> {
        call = if self.has_bias { call.bias(&others.bias) } else { call };
        call = if self.has_row_scale { call.row_scale(&others.row_scale) } else { call };
        call = if self.has_row_bias { call.row_bias(&others.row_bias) } else { call };
        call = match self.up {
            Up::Times => call.times(&others.up),
            Up::TimesStrided | Up::TimesSharedRow => {
                call.times_strided(&others.up, self.up_stride())
            }
            _ => call,
        };
        let shape = Rows::new(self.rows, self.cols);
        match self.layout {
            Layout::Implied => call,
            Layout::Dense => call.rows(shape),
            Layout::Padded => call.rows(shape.with_strides(self.x_stride(), y_stride)),
        }
    }

    /// Runs the call into a slice, in place and uninitialised, on buffers of the least length.
    fn check<A: Activation, X: Float, T: Float, Y: Float>(self, op: A, exact: fn(f64) -> f64) {
        let (Self { rows, cols, .. }, random) = (self, &mut Random::new(self.cols as u64));
        let x = sixteenths::<X>(random, (rows - 1) * self.x_stride() + self.x_width(), 2.0);
        let others = Others::<T> {
            bias: sixteenths(random, cols, 1.0),
            row_scale: sixteenths(random, rows, 1.5),
            row_bias: sixteenths(random, rows, 1.0),
            up: sixteenths(random, (rows - 1) * self.up_stride() + cols, 8.0),
        };

        let start = |y_stride| {
            let call = match self.up {
                Up::Pairs => op.on_pairs(&x),
                Up::Halves(order) => op.on_halves(&x, cols, order),
                _ => op.on(&x),
            };
            self.with_options(call, &others, y_stride)
        };
        let blank = untouched::<Y>((rows - 1) * self.y_stride() + cols);
        let (mut y, mut in_place) = (blank.clone(), x.clone());
        assert_eq!(start(self.y_stride()).write(&mut y), Ok(()), "{self:?}");
        let mut room = vec![MaybeUninit::<Y>::uninit(); rows * cols];
        let fresh = start(cols).write_uninit(&mut room).unwrap();
        let call = match self.up {
            Up::Pairs => op.on_pairs_mut(&mut in_place),
            Up::Halves(order) => op.on_halves_mut(&mut in_place, cols, order),
            _ => op.on_mut(&mut in_place),
        };
        assert_eq!(self.with_options(call, &others, self.x_stride()).write_in_place(), Ok(()));

        let bound = f64::from(2.0 * op.kernel::<f32>().info().max_ulp() + 0.5);
        let [x_format, y_format] = [X::DTYPE, Y::DTYPE].map(|dtype| (dtype, Format::of(dtype)));
        for (row, col) in (0..rows * cols).map(|at| (at / cols, at % cols)) {
            let ((gate, partner), place) = (self.places(row, col), row * self.y_stride() + col);
            let given = |is_given, value: T, or| if is_given { value.to_double() } else { or };
            let sum = x[gate].to_double() * given(self.has_row_scale, others.row_scale[row], 1.0)
                + given(self.has_row_bias, others.row_bias[row], 0.0)
                + given(self.has_bias, others.bias[col], 0.0);
            let up = match partner {
                Some(at) => x[at].to_double(),
                None => given(self.up != Up::None, others.up[row * self.up_stride() + col], 1.0),
            };
            let expected = exact(sum) * up;
            for (found, (dtype, format)) in
                [(y[place].to_double(), y_format), (in_place[gate].to_double(), x_format)]
            {
                let (error, ulp) = ((found - expected).abs(), format.ulp(expected));
                // Without options, a call in f16 has that type's fast tier.
                let is_alone = !self.has_bias
                    && !self.has_row_scale
                    && !self.has_row_bias
                    && self.up == Up::None;
                let is_fast_f16 =
                    A::TIER == Tier::Fast && is_alone && [X::DTYPE, dtype] == [DType::F16; 2];
                let ulp = if is_fast_f16 {
                    ulp * f64::from(op.kernel::<X>().info().max_ulp())
                } else {
                    ulp
                };
                let tail = if A::TIER == Tier::Fast { 1e-6 * up.abs() + ulp } else { 0.0 };
                assert!(
                    if dtype == DType::F32 { error <= tail.max(bound * ulp) } else { error < ulp },
                    "{found} for {expected} at [{row}, {col}], {} with {} to {dtype}: {self:?}",
                    X::DTYPE,
                    T::DTYPE
                );
            }
            assert_eq!(fresh[row * cols + col].pattern(), y[place].pattern(), "{self:?}");
            (y[place], in_place[gate]) = (blank[0], x[gate]);
        }
        // With the results taken back out, any difference is a stray write.
        assert!(patterns(&y) == patterns(&blank), "{self:?}");
        assert!(patterns(&in_place) == patterns(&x), "{self:?}");
    }
}
