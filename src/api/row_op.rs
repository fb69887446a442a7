//! The trait of ops that work on whole rows, and the builder of their calls.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::elementwise::forms;
use super::wrappers::Fast;
use crate::call::checked::Call;
use crate::call::operand::{Operand, initialise};
use crate::call::rows::{Packing, Rows, exact_len, whole_rows};
use crate::call::threads::Threads;
use crate::catalog::dispatch::{Table, supported};
use crate::catalog::op::{Op, name_of};
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::Element;
use crate::kernel::signature::{MOST_STREAMS, Shape, Stream};

/// A function of a row, such as a normalisation. The generator implements it for each spec that
/// reduces rows, or has a stream for each column or row.
///
/// A row's results do not depend on the other rows, the alignment or whether the call is in place.
/// Their last bits may differ between CPUs.
///
/// ```
/// use actkern::{Error, RowOp};
///
/// // For a spec with `columns = ["weight"]`.
/// fn normalise(rms: impl RowOp, x: &[f32], weight: &[f32], y: &mut [f32]) -> Result<(), Error> {
///     rms.on(x, weight.len()).input("weight", weight).write(y)
/// }
/// ```
pub trait RowOp: Op {
    /// Starts a call on the rows of `cols` elements of `x`, with the options of [`OnRows`].
    #[inline]
    fn on<'a, X: Element>(&self, x: &'a [X], cols: usize) -> OnRows<'a, Self, &'a [X]> {
        OnRows::new(*self, Operand::input("input", x), cols)
    }

    /// Like [`on`](Self::on), for a call in place.
    #[inline]
    fn on_mut<'a, X: Element>(
        &self,
        values: &'a mut [X],
        cols: usize,
    ) -> OnRows<'a, Self, &'a mut [X]> {
        OnRows::new(*self, Operand::output("buffer", values), cols)
    }

    /// Writes the results for each row of `cols` elements of `x` to `y`, whose values do not matter.
    ///
    /// # Errors
    ///
    /// As [`OnRows`] describes.
    #[inline]
    fn apply<T: Element>(&self, x: &[T], y: &mut [T], cols: usize) -> Result<(), Error> {
        self.on(x, cols).write(y)
    }

    /// Replaces each row of `cols` values with its results.
    ///
    /// # Errors
    ///
    /// As [`OnRows`] describes.
    #[inline]
    fn apply_in_place<T: Element>(&self, values: &mut [T], cols: usize) -> Result<(), Error> {
        self.on_mut(values, cols).write_in_place()
    }

    /// See [`Activation::parallel`](crate::Activation::parallel).
    #[cfg(feature = "rayon")]
    #[inline]
    fn parallel(&self) -> super::wrappers::Parallel<Self> {
        super::wrappers::Parallel(*self)
    }

    /// See [`Activation::fast`](crate::Activation::fast).
    #[inline]
    fn fast(&self) -> Fast<Self> {
        Fast(*self)
    }
}

impl<A: RowOp> RowOp for Fast<A> {}
#[cfg(feature = "rayon")]
impl<A: RowOp> RowOp for super::wrappers::Parallel<A> {}

/// A call of a [`RowOp`].
///
/// It returns an error, before any write, if a length does not fit, the op's parameters are invalid,
/// or no form in the op's spec has streams of these names and types. A row op is never composed.
#[must_use]
pub struct OnRows<'a, A, S> {
    op: A,
    x: Operand<'a>,
    cols: usize,
    shape: Option<Rows>,
    others: [Option<Operand<'a>>; MOST_STREAMS - 2],
    isa: Option<Isa>,
    /// The first fault in the options.
    fault: Option<Error>,
    /// The slice that `x` came from.
    source: PhantomData<S>,
}

impl<'a, A: Op, S> OnRows<'a, A, S> {
    #[cfg_attr(actkern_inline, inline(always))]
    fn new(op: A, x: Operand<'a>, cols: usize) -> Self {
        Self {
            op,
            x,
            cols,
            shape: None,
            others: [const { None }; _],
            isa: None,
            fault: None,
            source: PhantomData,
        }
    }

    /// Gives the input that the op's spec calls `name`. If it has a value for each element, its rows
    /// are as far apart as those of `x`.
    #[inline]
    pub fn input<U: Element>(self, name: &'static str, values: &'a [U]) -> Self {
        self.with(Operand::input(name, values))
    }

    /// Gives the further output that the op's spec calls `name`. If it has a value for each element,
    /// its rows are as far apart as those of the first output.
    ///
    /// An op whose spec has the form `residual`, and no stream of that name, takes such an output,
    /// laid out like `x`. It adds `x` to that, and is then a function of the sums.
    #[inline]
    pub fn output<U: Element>(self, name: &'static str, values: &'a mut [U]) -> Self {
        self.with(Operand::output(name, values))
    }

    /// Gives the number of rows, and the strides. The buffers may then be longer than the shape.
    #[inline]
    pub fn rows(mut self, shape: Rows) -> Self {
        if self.shape.replace(shape).is_some() {
            self.fault = Some(Error::RepeatedOption { option: "rows" });
        }
        self
    }

    /// Runs the picks for `isa`, whatever `ACTKERN_MAX_ISA` says.
    ///
    /// # Errors
    ///
    /// If this CPU does not run `isa`.
    #[inline]
    pub fn with_isa(self, isa: Isa) -> Result<Self, Error> {
        Ok(Self { isa: supported(isa)?, ..self })
    }

    fn with(mut self, operand: Operand<'a>) -> Self {
        let option = operand.stream().name;
        let is_repeated = self.others.iter().flatten().any(|other| other.stream().name == option);
        match self.others.iter_mut().find(|place| place.is_none()) {
            _ if is_repeated => self.fault = Some(Error::RepeatedOption { option }),
            Some(place) => *place = Some(operand),
            None => self.fault = Some(Error::NoSuchForm { op: name_of(&self.op), stream: option }),
        }
        self
    }

    /// Where the operand for `stream` is among the others.
    fn place_of(&self, stream: &Stream) -> Option<usize> {
        let Stream { shape, is_residual, .. } = *stream;
        let is_it = |given: Stream| Stream { shape, is_residual, ..given } == *stream;
        self.others
            .iter()
            .position(|other| other.as_ref().is_some_and(|other| is_it(other.stream())))
    }

    /// The names of the operands that none of `streams` takes, and then of the streams that lack one.
    fn misfits(&self, streams: &'static [Stream]) -> impl Iterator<Item = &'static str> + Clone {
        let is_taken = move |at| streams.iter().any(|stream| self.place_of(stream) == Some(at));
        let given = self.others.iter().flatten().enumerate().filter(move |&(at, _)| !is_taken(at));
        let missing = streams.iter().filter(|stream| self.place_of(stream).is_none());
        given.map(|(_, operand)| operand.stream().name).chain(missing.map(|stream| stream.name))
    }

    /// Runs the call, and gives the number of its results.
    fn run<X: Element, Y: Element>(mut self, y: Option<Operand<'_>>) -> Result<usize, Error> {
        let op = name_of(&self.op);
        self.fault.take().map_or(Ok(()), Err)?;
        let params = self.op.__params().ok_or(Error::InvalidParameters { op })?;
        let others_of = |table: &Table| &table.family().signature.streams[2..];
        let fits = |table: &&Table| self.misfits(others_of(table)).next().is_none();
        let tables = forms::<A, X, Y>(&self.op).iter().map_while(|table| *table);
        let table = tables.clone().find(fits).ok_or_else(|| {
            let misfits = tables.map(|table| self.misfits(others_of(table)));
            let nearest = misfits
                .min_by_key(|names| names.clone().count())
                .and_then(|mut names| names.next());
            Error::NoSuchForm {
                op,
                stream: nearest.unwrap_or(if X::DTYPE == Y::DTYPE { "x" } else { "y" }),
            }
        })?;

        let dense =
            || whole_rows(self.x.len(), Some(self.cols)).map(|rows| Rows::new(rows, self.cols));
        let (shape, len) = (self.shape.map_or_else(dense, Ok)?, self.x.len());
        exact_len("row", shape.cols, self.cols)?;
        let is_dense = self.shape.is_none();
        let check = |operand: &Operand<'_>| match is_dense {
            true => exact_len(operand.stream().name, operand.len(), len),
            false => Ok(()),
        };
        y.as_ref().map(check).transpose()?;
        let places: [_; MOST_STREAMS] = core::array::from_fn(|at| {
            others_of(table).get(at).and_then(|stream| self.place_of(stream))
        });
        let mut call = Call::<MOST_STREAMS>::new(shape, (self.x, Packing::Alone), y)?;
        for (stream, place) in others_of(table).iter().zip(places) {
            let operand =
                place.and_then(|at| self.others[at].take()).expect("each stream has an operand");
            if stream.shape == Shape::Element {
                check(&operand)?;
            }
            let is_result = stream.is_output && !stream.is_residual;
            let stride = if is_result { shape.output_stride } else { shape.input_stride };
            call.push(match stream.shape {
                Shape::Element => operand.strided(stride),
                other => operand.shaped(other),
            })?;
        }
        let kernel = table.pick_up_to(self.isa);
        call.run_rows(Threads::of(&self.op), kernel, &params);
        Ok(shape.rows * shape.cols)
    }
}

impl<'a, A: Op, X: Element> OnRows<'a, A, &'a [X]> {
    /// Writes the results to `y`, whose values do not matter.
    ///
    /// # Errors
    ///
    /// As [`OnRows`] describes.
    pub fn write<Y: Element>(self, y: &mut [Y]) -> Result<(), Error> {
        self.run::<X, Y>(Some(Operand::output("output", y))).map(drop)
    }

    /// Like [`write`](Self::write), for an output that is not yet initialised. Returns that output.
    ///
    /// # Errors
    ///
    /// Also if `y` has room for more than the results.
    pub fn write_uninit<Y: Element>(self, y: &mut [MaybeUninit<Y>]) -> Result<&mut [Y], Error> {
        // SAFETY: `run` writes each result to a place of its own, and counts them.
        unsafe { initialise(y, self.shape, |y| self.run::<X, Y>(Some(y))) }
    }
}

impl<'a, A: Op, X: Element> OnRows<'a, A, &'a mut [X]> {
    /// Writes the results over `x`.
    ///
    /// # Errors
    ///
    /// As [`OnRows`] describes, and if the shape's two strides differ.
    pub fn write_in_place(self) -> Result<(), Error> {
        self.run::<X, X>(None).map(drop)
    }
}
