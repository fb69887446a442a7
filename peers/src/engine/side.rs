//! One side of a comparison: its buffers, the check of its results, and its sampler.

use std::cell::RefCell;
use std::hint::black_box;

use actkern_harness::aligned::Aligned;
use actkern_harness::random::Random;

use crate::case::Value;
use crate::compare::judge;
use crate::contender::{Contender, sample_calls};
use crate::inputs::SLACK;

/// What takes a sample, in nanoseconds per result, or why this side is not timed.
pub type Side<'a> = Result<Box<dyn FnMut() -> f64 + 'a>, &'static str>;

pub const WRONG: &str = "wrong";
pub const ABSENT: &str = "none";
pub const FITS: &str = "the buffers fit the call";

/// `len` values uniform in [-5, 5], and then [`SLACK`] more. Each of a call's inputs takes its own
/// `stream`, below 4, which sets its values and its place in a page.
pub fn padded_input<T: Value>(len: usize, stream: usize) -> Aligned<T> {
    let mut random = Random::new(stream as u64);
    let mut values = Aligned::in_page_quarter(len + SLACK, stream);
    values.fill_with(|| T::from_input(random.within(5.0)));
    values
}

/// Like [`padded_input`], with nothing after the values.
pub fn input<T: Value>(len: usize, stream: usize) -> Aligned<T> {
    let mut values = Aligned::in_page_quarter(len, stream);
    values.copy_from_slice(&padded_input(len, stream)[..len]);
    values
}

/// A side that is taken on trust, whose calls each give `results` results.
pub fn unchecked<'a>(results: usize, mut call: impl FnMut() + 'a) -> Side<'a> {
    Ok(Box::new(move || sample_calls(results, |calls| repeat(calls, &mut call))))
}

fn repeat(calls: usize, mut call: impl FnMut()) {
    for _ in 0..calls {
        call();
        black_box(());
    }
}

/// An output that the sides share, so that none has a better place in the cache.
pub struct Output<T>(RefCell<Aligned<T>>);

impl<T: Value> Output<T> {
    pub fn new(len: usize) -> Self {
        Self(RefCell::new(Aligned::new(len)))
    }

    /// A side whose calls must write `exact`, which is NaN where nothing is to be written.
    pub fn side<'a>(&'a self, exact: &[f64], mut call: impl FnMut(&mut [T]) + 'a) -> Side<'a> {
        self.looping(exact, move |y, calls| repeat(calls, || call(y)))
    }

    /// Like [`side`](Self::side), for a peer that is told how many calls to make.
    pub fn looping<'a>(
        &'a self,
        exact: &[f64],
        mut run: impl FnMut(&mut [T], usize) + 'a,
    ) -> Side<'a> {
        let (len, results) = (exact.len(), exact.iter().filter(|y| !y.is_nan()).count());
        self.checked(exact, move |y| {
            let y = black_box(&mut y[..len]);
            sample_calls(results, |calls| run(y, calls))
        })
    }

    /// A side that works in place, on a copy of `x` that is made untimed.
    pub fn in_place<'a>(
        &'a self,
        x: &'a [T],
        exact: &[f64],
        call: impl FnMut(&mut [T]) + 'static,
    ) -> Side<'a> {
        let mut contender = Contender::in_place(call);
        self.checked(exact, move |y| contender.sample(x, y))
    }

    fn checked<'a>(
        &'a self,
        exact: &[f64],
        mut sample: impl FnMut(&mut [T]) -> f64 + 'a,
    ) -> Side<'a> {
        let y = &mut self.0.borrow_mut();
        y.fill(T::from_input(f64::NAN));
        sample(y);
        let (is_right, _) = judge(y, exact);
        if is_right { Ok(Box::new(move || sample(&mut self.0.borrow_mut()))) } else { Err(WRONG) }
    }
}
