//! RMS and layer normalisation.

use core::mem::MaybeUninit;

use crate::call::checked::Call;
use crate::call::operand::{Operand, initialise};
use crate::call::rows::{Packing, Rows, exact_len, whole_rows};
use crate::call::threads::Threads;
use crate::catalog::dispatch::{Table, supported};
use crate::catalog::generated::tables::{LAYER_NORM, RMS_NORM};
use crate::catalog::info::Tier;
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::Element;
use crate::kernel::signature::{Shape, Stream};

macro_rules! shared_doc {
    () => {
        "The weights may have any float type, unless that would mix f16 with bf16. A row's results do not \
         depend on the other rows, but their last bits may differ between CPUs. A call returns an error, \
         before any write, if a length or a stride does not fit."
    };
}

/// RMS normalisation: `x / sqrt(mean(x^2) + epsilon) * weight`, over rows as long as the weight.
///
/// In PyTorch it is `nn.RMSNorm`. In ONNX it is `RMSNormalization`.
///
/// ```
/// use actkern::RmsNorm;
///
/// let (x, mut residual, mut y) = ([1.0_f32, -5.0], [2.0, 2.0], [0.0; 2]);
/// RmsNorm::new(&[1.0_f32, 0.5], 0.0).add_apply(&x, &mut residual, &mut y)?;
/// assert_eq!((residual, y), ([3.0, -3.0], [1.0, -0.5]));
/// # Ok::<(), actkern::Error>(())
/// ```
///
/// In f32 it is within 4 ULP, or 6 without FMA, for every finite row of up to 262,144, however large
/// or small, and weights that are 0 or from 1e-20 to 1e13 in magnitude. A 16-bit result is that,
/// rounded once. A row with a NaN or an infinity gives NaN, and so do zeros with an `epsilon` of 0.
/// A row whose squares overflow or underflow takes further passes.
///
#[doc = shared_doc!()]
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RmsNorm<'a, W>(Norm<'a, W>);

/// Layer normalisation: `(x - mean) / sqrt(variance + epsilon) * weight + bias`, over rows as long
/// as the weight. The variance is the biased one.
///
/// In PyTorch it is `nn.LayerNorm`. In ONNX it is `LayerNormalization`.
///
/// ```
/// use actkern::LayerNorm;
///
/// let mut row = [40000.0_f32, 40002.0];
/// LayerNorm::new(&[1.0_f32, 1.0], 0.0).bias(&[0.5, 0.0]).apply_in_place(&mut row)?;
/// assert_eq!(row, [-0.5, 1.0]);
/// # Ok::<(), actkern::Error>(())
/// ```
///
/// In f32 it is within `2e-6 * max(1, |y|, |bias|)` for weights up to 1 in magnitude and every finite
/// row of up to 262,144, also where the mean dwarfs the spread. A 16-bit result is that, rounded
/// once. A constant row gives exactly the bias. A row with a NaN or an infinity gives NaN.
/// A row takes further passes if its squares overflow or underflow, or if its mean is more than 1.7
/// standard deviations from 0.
///
#[doc = shared_doc!()]
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct LayerNorm<'a, W>(Norm<'a, W>);

impl<W: Element> RmsNorm<'_, W> {
    /// Multiplies by `1 + weight`, as Gemma does. That sum is in f32.
    pub const fn one_plus_weight(mut self) -> Self {
        self.0.option = 1.0;
        self
    }
}

impl<'a, W: Element> LayerNorm<'a, W> {
    /// Adds a value for each column. A call refuses a second bias.
    pub const fn bias(mut self, bias: &'a [W]) -> Self {
        self.0.has_two_biases = self.0.option != 0.0;
        (self.0.bias, self.0.option) = (bias, 1.0);
        self
    }
}

#[derive(Clone, Copy, Debug)]
struct Norm<'a, W> {
    weight: &'a [W],
    /// The weight, if there is none. The kernel then ignores it.
    bias: &'a [W],
    has_two_biases: bool,
    epsilon: f32,
    /// The kernel's second parameter: what to add to the weight, or whether there is a bias.
    option: f32,
    isa: Option<Isa>,
    threads: Threads,
}

#[inline]
pub(super) fn check_options(
    op: &'static str,
    epsilon: f32,
    has_two_biases: bool,
) -> Result<(), Error> {
    match epsilon {
        _ if has_two_biases => Err(Error::RepeatedOption { option: "bias" }),
        0.0..f32::INFINITY => Ok(()),
        _ => Err(Error::InvalidParameters { op }),
    }
}

/// Among a norm's tables, the one for rows of `T`, `columns` streams of `W`, and perhaps a residual.
const fn table<T: Element, W: Element>(
    tables: &[&'static Table],
    columns: usize,
    has_residual: bool,
) -> Option<&'static Table> {
    let x = Stream::new("", T::DTYPE, Shape::Element, false);
    let column = Stream::new("", W::DTYPE, Shape::Column, false);
    let mut streams = [x, Stream { is_output: true, ..x }, column, column, column];
    streams[2 + columns] = Stream::residual(T::DTYPE);
    Table::find(tables, streams.split_at(2 + columns + has_residual as usize).0, Tier::Accurate)
}

impl<'a, W: Element> Norm<'a, W> {
    /// Runs a call, and gives the number of its results.
    #[inline]
    fn run(
        &self,
        (op, table): (&'static str, Option<&Table>),
        shape: Option<Rows>,
        x: Operand<'a>,
        [residual, y]: [Option<Operand<'a>>; 2],
    ) -> Result<usize, Error> {
        let table = table.ok_or(Error::NoSuchForm { op, stream: "weight" })?;
        check_options(op, self.epsilon, self.has_two_biases)?;
        let cols = self.weight.len();
        exact_len("bias", self.bias.len(), cols)?;
        for dense in [&residual, &y].into_iter().flatten().filter(|_| shape.is_none()) {
            exact_len(dense.stream().name, dense.len(), x.len())?;
        }
        let dense = || whole_rows(x.len(), Some(cols)).map(|rows| Rows::new(rows, cols));
        let shape = shape.map_or_else(dense, Ok)?;

        let mut call = Call::<5>::new(shape, (x, Packing::Alone), y)?;
        let columns = table.family().signature.streams.len() - 2 - usize::from(residual.is_some());
        for (name, values) in
            [("weight", self.weight), ("bias", self.bias)].into_iter().take(columns)
        {
            call.push(Operand::input(name, values).shaped(Shape::Column))?;
        }
        if let Some(residual) = residual {
            call.push(residual.strided(shape.input_stride))?;
        }
        let params = [self.epsilon, self.option, 0.0, 0.0];
        call.run_rows(self.threads, table.pick_up_to(self.isa), &params);
        Ok(shape.rows * shape.cols)
    }
}

macro_rules! calls {
    ($norm:ident, $name:literal, $tables:ident, columns: $columns:literal) => {
        impl<'a, W: Element> $norm<'a, W> {
            /// Takes a weight for each column. A call refuses an `epsilon` that is negative or not finite.
            pub const fn new(weight: &'a [W], epsilon: f32) -> Self {
                let (bias, isa, threads) = (weight, None, Threads::One);
                Self(Norm {
                    weight,
                    bias,
                    has_two_biases: false,
                    epsilon,
                    option: 0.0,
                    isa,
                    threads,
                })
            }

            /// Shares the rows of large calls over rayon's current pool, with the same results.
            #[cfg(feature = "rayon")]
            pub const fn parallel(mut self) -> Self {
                self.0.threads = Threads::FOR_LIGHT_ROWS;
                self
            }

            /// Runs the picks for `isa`, whatever `ACTKERN_MAX_ISA` says.
            ///
            /// # Errors
            ///
            /// If this CPU does not run `isa`.
            pub fn with_isa(self, isa: Isa) -> Result<Self, Error> {
                Ok(Self(Norm { isa: supported(isa)?, ..self.0 }))
            }

            /// Writes the normalised rows of `x` to `y`, whose values do not matter.
            pub fn apply<T: Element>(&self, x: &[T], y: &mut [T]) -> Result<(), Error> {
                self.run::<T>(None, input(x), output(y)).map(drop)
            }

            /// Like [`apply`](Self::apply), for an output that is not yet initialised. Returns that output.
            pub fn apply_uninit<'y, T: Element>(
                &self,
                x: &[T],
                y: &'y mut [MaybeUninit<T>],
            ) -> Result<&'y mut [T], Error> {
                // SAFETY: `run` writes each result to a place of its own, and counts them.
                unsafe { initialise(y, None, |y| self.run::<T>(None, input(x), Some(y))) }
            }

            /// Normalises each row of `values`.
            pub fn apply_in_place<T: Element>(&self, values: &mut [T]) -> Result<(), Error> {
                self.run::<T>(None, buffer(values), None).map(drop)
            }

            /// Like [`apply`](Self::apply), for rows that may be padded.
            pub fn apply_rows<T: Element>(
                &self,
                x: &[T],
                y: &mut [T],
                shape: Rows,
            ) -> Result<(), Error> {
                self.run::<T>(Some(shape), input(x), output(y)).map(drop)
            }

            /// Like [`apply_in_place`](Self::apply_in_place), for rows that may be padded.
            pub fn apply_rows_in_place<T: Element>(
                &self,
                values: &mut [T],
                shape: Rows,
            ) -> Result<(), Error> {
                self.run::<T>(Some(shape), buffer(values), None).map(drop)
            }

            /// Adds `x` to `residual`, and writes the normalised rows of that to `y`. They are those of
            /// the sums as stored.
            pub fn add_apply<T: Element>(
                &self,
                x: &[T],
                residual: &mut [T],
                y: &mut [T],
            ) -> Result<(), Error> {
                self.add_run(None, input(x), residual, output(y))
            }

            /// Like [`add_apply`](Self::add_apply), writing the normalised rows over `x`.
            pub fn add_apply_in_place<T: Element>(
                &self,
                x: &mut [T],
                residual: &mut [T],
            ) -> Result<(), Error> {
                self.add_run(None, buffer(x), residual, None)
            }

            /// Like [`add_apply`](Self::add_apply), for rows that may be padded. The residual has the
            /// input's stride.
            pub fn add_apply_rows<T: Element>(
                &self,
                x: &[T],
                residual: &mut [T],
                y: &mut [T],
                shape: Rows,
            ) -> Result<(), Error> {
                self.add_run(Some(shape), input(x), residual, output(y))
            }

            /// Like [`add_apply_in_place`](Self::add_apply_in_place), for rows that may be padded.
            pub fn add_apply_rows_in_place<T: Element>(
                &self,
                x: &mut [T],
                residual: &mut [T],
                shape: Rows,
            ) -> Result<(), Error> {
                self.add_run(Some(shape), buffer(x), residual, None)
            }

            #[inline]
            fn run<T: Element>(
                &self,
                shape: Option<Rows>,
                x: Operand<'_>,
                y: Option<Operand<'_>>,
            ) -> Result<usize, Error> {
                let table = const { table::<T, W>($tables, $columns, false) };
                self.0.run(($name, table), shape, x, [None, y])
            }

            #[inline]
            fn add_run<T: Element>(
                &self,
                shape: Option<Rows>,
                x: Operand<'_>,
                residual: &mut [T],
                y: Option<Operand<'_>>,
            ) -> Result<(), Error> {
                let table = const { table::<T, W>($tables, $columns, true) };
                let residual = Some(Operand::output("residual", residual));
                self.0.run(($name, table), shape, x, [residual, y]).map(drop)
            }
        }
    };
}

calls!(RmsNorm, "rms_norm", RMS_NORM, columns: 1);
calls!(LayerNorm, "layer_norm", LAYER_NORM, columns: 2);

fn input<T: Element>(x: &[T]) -> Operand<'_> {
    Operand::input("input", x)
}

fn buffer<T: Element>(values: &mut [T]) -> Operand<'_> {
    Operand::output("buffer", values)
}

fn output<T: Element>(y: &mut [T]) -> Option<Operand<'_>> {
    Some(Operand::output("output", y))
}
