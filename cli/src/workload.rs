//! The inputs on which kernels and their plain loops are timed.

use std::hint::black_box;

use actkern::__private::Params;
use actkern::{DType, Form, Quantized};
use actkern_harness::aligned::Aligned;
use actkern_harness::codes::{Example, every_code, table_loop};
use actkern_harness::floats::Float;
use actkern_harness::passes::Pass;
use actkern_harness::plain::PlainLoop;
use actkern_harness::rows;
use anyhow::{Context, Result, bail};
use half::{bf16, f16};

use crate::call::repeat;
use crate::catalog::{self, Kernel};

/// Buffers and parameters on which to time the kernels of one family.
pub trait Workload {
    /// Calls a kernel, or with `None` the plain loop, `calls` times.
    fn run(&mut self, kernel: Option<Kernel>, calls: u32);
    /// The bytes read and written for each element.
    fn bytes_per_element(&self) -> usize;
}

/// A workload of `len` elements for the family of `kernel`.
pub fn of(kernel: Kernel, len: usize) -> Result<Box<dyn Workload>> {
    Ok(match kernel.dtype() {
        DType::F32 => Box::new(Floats::<f32>::new(kernel, len)?),
        DType::F16 => Box::new(Floats::<f16>::new(kernel, len)?),
        DType::Bf16 => Box::new(Floats::<bf16>::new(kernel, len)?),
        DType::U8 => Box::new(Codes::new(kernel, len)?),
        other => bail!("cannot time {other} kernels"),
    })
}

struct Floats<T> {
    x: Aligned<T>,
    second: Aligned<T>,
    y: Aligned<T>,
    params: Params,
    plain: Plain<T>,
}

/// The loop that a family's kernels are compared with.
enum Plain<T> {
    Op(PlainLoop<T>),
    Pass(Pass),
    Rows,
}

impl<T: Float> Floats<T> {
    fn new(kernel: Kernel, len: usize) -> Result<Self> {
        if let Some(pass) = Pass::of(kernel) {
            return Ok(Self::for_pass(Plain::Pass(pass), pass.params(10.0, Some(1.0)), len));
        }
        if rows::has_whole_rows(kernel) {
            return Ok(Self::for_pass(Plain::Rows, rows::TIMED.pack(), len));
        }
        let op = catalog::op_of(kernel)?;
        let params = op.example;
        let [low, high] = (op.rules)(&params).domain;
        let is_defined =
            |x: f32| (low..=high).contains(&x) && !(op.reference)(x.into(), 1.0, &params).is_nan();

        let mut random = uniform();
        let mut x = Aligned::in_page_quarter(len, 1);
        x.fill_with(|| {
            let value = 5.0 * random();
            T::narrow(if is_defined(value) { value } else { -value })
        });
        let mut second =
            Aligned::in_page_quarter(if kernel.form() == Form::Plain { 0 } else { len }, 2);
        second.fill_with(|| T::narrow(random()));
        let plain = Plain::Op(PlainLoop::new(op, kernel.form(), params));
        Ok(Self { x, second, y: Aligned::in_page_quarter(len, 0), params, plain })
    }

    fn for_pass(plain: Plain<T>, params: Params, len: usize) -> Self {
        let mut random = uniform();
        let [y, x, second] = [0, 1, 2].map(|quarter| {
            let mut values = Aligned::in_page_quarter(len, quarter);
            values.fill_with(|| T::narrow(5.0 * random()));
            values
        });
        Self { x, second, y, params, plain }
    }
}

impl<T: Float> Workload for Floats<T> {
    fn run(&mut self, kernel: Option<Kernel>, calls: u32) {
        match kernel {
            Some(kernel) => repeat(kernel, &self.params, &self.x, &self.second, &mut self.y, calls),
            None => (0..calls).for_each(|_| {
                let (x, second, y) = (&self.x, &self.second, black_box(&mut self.y));
                match &self.plain {
                    Plain::Op(plain) => plain.run(x, second, y),
                    Plain::Pass(pass) => _ = black_box(pass.plain_loop(&self.params, x, second, y)),
                    Plain::Rows => rows::plain_loop(x, second, y),
                }
            }),
        }
    }

    fn bytes_per_element(&self) -> usize {
        let (reads_second, stores) = match &self.plain {
            Plain::Op(_) => (!self.second.is_empty(), true),
            Plain::Pass(pass) => (pass.has_mask, pass.stores),
            Plain::Rows => (true, true),
        };
        size_of::<T>() * (1 + usize::from(reads_second) + usize::from(stores))
    }
}

struct Codes {
    x: Aligned<u8>,
    y: Aligned<u8>,
    table: [u8; 256],
    /// One function, prepared for each kernel of the family so that timing leaves that out.
    prepared: Vec<Quantized<u8>>,
}

impl Codes {
    fn new(kernel: Kernel, len: usize) -> Result<Self> {
        let example = *Example::all_for(kernel).first().context("no op suits the kernel")?;
        let mut family = catalog::all();
        family.retain(|k| catalog::family(k) == catalog::family(kernel) && k.isa().is_supported());
        let prepared = family.iter().map(|kernel| example.on(kernel)).collect::<Result<_, _>>()?;
        let mut table = every_code();
        example.on(kernel)?.apply_in_place(&mut table);

        let (mut random, mut x) = (uniform(), Aligned::in_page_quarter(len, 1));
        x.fill_with(|| (128.0 * (1.0 + random())) as u8);
        Ok(Self { x, y: Aligned::in_page_quarter(len, 0), table, prepared })
    }
}

impl Workload for Codes {
    fn run(&mut self, kernel: Option<Kernel>, calls: u32) {
        let (x, y) = (&self.x[..], &mut self.y[..]);
        let Some(kernel) = kernel else {
            return (0..calls).for_each(|_| table_loop(&self.table, x, black_box(y)));
        };
        let prepared = self.prepared.iter().find(|other| std::ptr::eq(other.info(), kernel));
        let prepared = prepared.expect("a kernel of the workload's family");
        (0..calls).for_each(|_| prepared.apply(x, y));
    }

    fn bytes_per_element(&self) -> usize {
        2
    }
}

/// The same values from -1 to 1 on every run.
fn uniform() -> impl FnMut() -> f32 {
    let mut state = 0x9e37_79b9_u32;
    move || {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        state.cast_signed() as f32 / -(i32::MIN as f32)
    }
}
