//! The buffers on which any kernel is timed, laid out from its signature.

use std::hint::black_box;
use std::{ptr, slice};

use actkern::__private::{Buffer, ByteMap, CATALOG, OpInfo, Reference, Scalars};
use actkern::{DType, KernelInfo, Shape, Stream};
use half::{bf16, f16};

use crate::aligned::Aligned;
use crate::codes::table_loop;
use crate::floats::{Float, encode};
use crate::form::Form;
use crate::plain::{self, PlainLoop};
use crate::random::Random;

/// The row length at which row ops are timed by default: that of a short attention row.
pub const DEFAULT_COLS: usize = 200;

/// Evaluates `$body` with `$T` as the float type that `$dtype` names.
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_float!($dtype, $T => $body; F32 f32, F16 f16, Bf16 bf16)
    };
    ($dtype:expr, $T:ident => $body:expr; $($name:ident $type:ty),+) => {
        match $dtype {
            $(DType::$name => {
                type $T = $type;
                $body
            })+
            other => panic!("{other} is not a floating-point type"),
        }
    };
}

/// Values from -5 to 5 in random order, mirrored where `op` is defined on one side only.
pub fn inputs<T: Float>(op: &OpInfo, len: usize) -> Aligned<T> {
    let mut x = Aligned::in_page_quarter(len, 1);
    fill_inputs(op, &mut x);
    x
}

fn fill_inputs<T: Float>(op: &OpInfo, x: &mut [T]) {
    let [low, high] = (op.rules)(&op.example).domain.map(f64::from);
    let is_row_op = matches!(op.reference, Reference::Rows { .. });
    let is_defined =
        |x| (low..=high).contains(&x) && (is_row_op || op.exact(x, 1.0, &op.example).is_finite());
    let mut random = Random::new(1);
    fill_cyclically(x, || {
        let x = T::nearest(random.within(5.0));
        if is_defined(x.to_double()) { x } else { T::narrow(-x.widen()) }
    });
}

/// The cycle is long enough that no branch predictor learns it.
fn fill_cyclically<T: Copy>(values: &mut [T], next: impl FnMut() -> T) {
    let (cycle, rest) = values.split_at_mut(values.len().min(1 << 18));
    cycle.fill_with(next);
    rest.chunks_mut(1 << 18).for_each(|chunk| chunk.copy_from_slice(&cycle[..chunk.len()]));
}

/// The values of one stream.
struct Values {
    stream: Stream,
    bytes: Aligned<u8>,
    /// How many each row has, and how many lie from one row to the next.
    width: usize,
    step: usize,
}

impl Values {
    fn new(stream: Stream, rows: usize, cols: usize, quarter: usize) -> Self {
        let (width, step) = match stream.shape {
            Shape::Column => (cols, 0),
            Shape::Row => (1, 1),
            other => (cols * other.width(), cols * other.width()),
        };
        let len = (rows - 1) * step + width;
        let bytes = Aligned::in_page_quarter(len * stream.dtype.size(), quarter);
        Self { stream, bytes, width, step }
    }

    fn floats<T: Float>(&mut self) -> &mut [T] {
        assert!(T::DTYPE == self.stream.dtype);
        let len = self.bytes.len() / size_of::<T>();
        // SAFETY: the bytes start on a cache line, and any bits are a float.
        unsafe { slice::from_raw_parts_mut(self.bytes.as_mut_ptr().cast(), len) }
    }

    fn row<T: Float>(&mut self, row: usize) -> &mut [T] {
        let (start, width) = (row * self.step, self.width);
        &mut self.floats()[start..][..width]
    }

    fn buffer(&mut self) -> Buffer {
        let stride = self.step * self.stream.dtype.size();
        Buffer { start: self.bytes.as_mut_ptr(), stride }
    }
}

/// What a call reads besides its streams.
enum Constants {
    /// The op's example parameters.
    Params(&'static OpInfo),
    Bytes(Box<ByteMap>),
}

/// One call of any kernel of a family, out of place.
pub struct Workload {
    model: &'static KernelInfo,
    streams: Vec<Values>,
    constants: Constants,
    rows: usize,
    cols: usize,
}

impl Workload {
    /// For the family of `model`, one of actkern's own kernels, on `len` elements.
    ///
    /// A row op takes as many rows of `cols` as fit in that, and at least one.
    pub fn new(model: &'static KernelInfo, len: usize, cols: usize) -> Self {
        Self::of_op(CATALOG.op(model.op()), model, len, cols)
    }

    /// The same for a kernel of any catalog. Only a byte kernel has no `op`.
    pub fn of_op(
        op: Option<&'static OpInfo>,
        model: &'static KernelInfo,
        len: usize,
        cols: usize,
    ) -> Self {
        let cols = if model.facts().family.is_row_op { cols } else { len };
        assert!(cols > 0, "a call needs an element");
        let (rows, mut random) = ((len / cols).max(1), Random::new(2));
        let constants = if model.dtype() == DType::U8 {
            // No byte kernel's speed depends on its function.
            let table = std::array::from_fn(|_| random.bits() as u8);
            Constants::Bytes(Box::new(ByteMap::new(&table, 0)))
        } else {
            Constants::Params(op.expect("a float kernel has an op"))
        };
        // Outputs are filled too, so that no page is first touched while timing.
        let filled = |(index, &stream): (usize, &Stream)| {
            let quarter = if stream.is_output { 0 } else { index.clamp(1, 2) };
            let mut values = Values::new(stream, rows, cols, quarter);
            match constants {
                Constants::Bytes(_) => fill_cyclically(&mut values.bytes, || random.bits() as u8),
                Constants::Params(_) if stream.dtype == DType::U8 => values.bytes.fill(0),
                Constants::Params(op) => with_float!(stream.dtype, T => match index {
                    0 => fill_inputs::<T>(op, values.floats()),
                    _ => fill_cyclically(values.floats(), || T::nearest(random.within(1.0))),
                }),
            }
            values
        };
        let streams = model.signature().streams.iter().enumerate().map(filled).collect();
        Self { model, streams, constants, rows, cols }
    }

    /// The elements of one call.
    pub fn elements(&self) -> usize {
        self.rows * self.cols
    }

    /// The bytes that one call reads and writes.
    pub fn bytes(&self) -> usize {
        self.streams.iter().map(|values| values.bytes.len()).sum()
    }

    /// Calls `kernel` that many times.
    ///
    /// # Panics
    ///
    /// If it has another signature, or this CPU does not run it.
    pub fn run(&mut self, kernel: &KernelInfo, calls: u64) {
        let (own, model) = (kernel.signature(), self.model.signature());
        // These are outside the loop, so that short calls are timed without them.
        assert!(kernel.isa().is_supported() && own.streams.len() == model.streams.len());
        let kind = |stream: &Stream| (stream.dtype, stream.shape, stream.is_output);
        assert!(own.streams.iter().map(kind).eq(model.streams.iter().map(kind)));
        let buffers: Vec<Buffer> = self.streams.iter_mut().map(Values::buffer).collect();
        let scalars: Scalars = match &self.constants {
            Constants::Params(op) => ptr::from_ref(&op.example).cast(),
            Constants::Bytes(map) => ptr::from_ref::<ByteMap>(map).cast(),
        };
        let run = kernel.facts().run;
        for _ in 0..calls {
            // SAFETY: the CPU runs the kernel. Each of its streams has a buffer of its own, of the
            // right type and shape, the scalars suit that type, and `new` allows no empty call.
            unsafe { run.call(self.cols, buffers.as_ptr(), scalars, self.rows) };
        }
    }

    /// Copies as many bytes from `x` to `y` as both have, that many times.
    pub fn run_copy(&mut self, calls: u64) {
        let [x, y, ..] = &mut self.streams[..] else { unreachable!("a kernel has `x` and `y`") };
        let len = x.bytes.len().min(y.bytes.len());
        (0..calls).for_each(|_| black_box(&mut y.bytes[..len]).copy_from_slice(&x.bytes[..len]));
    }

    /// Whether [`run_baseline`](Self::run_baseline) is a plain loop, and not the op's f64 reference.
    pub fn has_plain_loop(&self) -> bool {
        let is_known = matches!(self.constants, Constants::Params(op) if plain::knows(op));
        is_known && Form::of(self.model).is_some()
            || self.model.dtype() == DType::U8
            || self.is_conversion()
    }

    fn is_conversion(&self) -> bool {
        self.model.op() == "identity" && self.streams.len() == 2
    }

    /// Computes the same without a kernel, that many times.
    pub fn run_baseline(&mut self, calls: u64) {
        let is_conversion = self.is_conversion();
        let [x, y, others @ ..] = &mut self.streams[..] else {
            unreachable!("a kernel has `x` and `y`")
        };
        match (&self.constants, Form::of(self.model)) {
            (Constants::Bytes(map), _) => {
                (0..calls).for_each(|_| table_loop(&map.table, &x.bytes, black_box(&mut y.bytes)));
            }
            (Constants::Params(op), Some(form)) => with_float!(x.stream.dtype, T => {
                let plain = PlainLoop::<T>::new(op, form, op.example);
                let second = others.first_mut().map(Values::floats).unwrap_or_default();
                (0..calls).for_each(|_| plain.run(x.floats(), second, black_box(y.floats())));
            }),
            _ if is_conversion => {
                with_float!(x.stream.dtype, X => with_float!(y.stream.dtype, Y => {
                    for _ in 0..calls {
                        let pairs = black_box(y.floats::<Y>()).iter_mut().zip(x.floats::<X>());
                        pairs.for_each(|(y, x)| *y = Y::narrow(x.widen()));
                    }
                }))
            }
            (&Constants::Params(op), None) => {
                let mut rows: Vec<_> = self.streams.iter().map(|v| vec![0.0; v.width]).collect();
                for row in (0..calls).flat_map(|_| 0..self.rows) {
                    reference_row(op, &mut self.streams, row, &mut rows);
                }
            }
        }
    }
}

/// Computes one row by the op's reference. `wide` has room for a row of each stream.
fn reference_row(op: &OpInfo, streams: &mut [Values], row: usize, wide: &mut [Vec<f64>]) {
    let (streams, residual) = streams
        .split_at_mut(streams.iter().take_while(|values| !values.stream.is_residual).count());
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    for (at, (values, wide)) in streams.iter_mut().zip(&mut *wide).enumerate() {
        if values.stream.is_output {
            outputs.push(&mut wide[..]);
        } else {
            with_float!(values.stream.dtype, T => {
                wide.iter_mut().zip(values.row::<T>(row)).for_each(|(wide, x)| *wide = x.to_double());
                if let (0, [residual]) = (at, &mut *residual) {
                    for (x, sum) in wide.iter_mut().zip(residual.row::<T>(row)) {
                        *sum = T::narrow(*x as f32 + sum.widen());
                        *x = sum.to_double();
                    }
                }
            });
            let (shape, step) = (values.stream.shape, values.stream.shape.width().max(1));
            let len = wide.len() / step;
            (0..len)
                .for_each(|col| wide[col] = wide[col * step + usize::from(shape == Shape::Odd)]);
            inputs.push((values.stream.name, &wide[..len]));
        }
    }
    let input = |name: &str| inputs.iter().find(|input| input.0 == name).map(|input| input.1);
    if let Reference::Rows { inputs: names, function } = op.reference {
        let inputs: Vec<_> = names.iter().map(|name| input(name).unwrap_or_default()).collect();
        function(&inputs, &op.example, &mut outputs);
    } else {
        let names = ["x", "row_scale", "row_bias", "bias", "up"];
        let [x, row_scale, row_bias, bias, up] = names.map(input);
        // A second input comes straight after `x`, and may be called `up`.
        let is_binary = matches!(op.reference, Reference::Binary(_));
        let second = is_binary.then(|| inputs[1].1);
        let up = up.filter(|_| !is_binary || inputs.len() > 2);
        for (col, y) in outputs[0].iter_mut().enumerate() {
            let at = |row: Option<&[f64]>, absent| row.map_or(absent, |row| row[col % row.len()]);
            let argument = at(x, 0.0) * at(row_scale, 1.0) + at(row_bias, 0.0) + at(bias, 0.0);
            *y = op.exact(argument, at(second, 0.0), &op.example) * at(up, 1.0);
        }
    }
    for (values, wide) in streams.iter_mut().zip(wide).filter(|(values, _)| values.stream.is_output)
    {
        if values.stream.dtype == DType::U8 {
            let codes = values.bytes[row * values.step..].iter_mut().zip(wide);
            codes.for_each(|(code, wide)| *code = encode(DType::U8, *wide) as u8);
            continue;
        }
        with_float!(values.stream.dtype, T => {
            values.row(row).iter_mut().zip(wide).for_each(|(y, wide)| *y = T::narrow(*wide as f32));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn results(kernel: &'static KernelInfo, compute: impl FnOnce(&mut Workload)) -> Vec<f64> {
        let workload = &mut Workload::new(kernel, 100, 30);
        workload.streams[1].bytes.fill(0xff);
        compute(workload);
        let y = &mut workload.streams[1];
        match y.stream.dtype {
            DType::U8 => y.bytes.iter().map(|&code| code.into()).collect(),
            dtype => {
                with_float!(dtype, T => y.floats::<T>().iter().map(|y| y.to_double()).collect())
            }
        }
    }

    #[test]
    fn every_family_agrees_with_its_baseline() {
        // The other byte kernels read lines that a workload does not fit to its table.
        let picks = CATALOG.tables().map(|table| table.chosen());
        for kernel in picks.filter(|kernel| kernel.dtype() != DType::U8 || kernel.op() == "lut") {
            let found = results(kernel, |workload| workload.run(kernel, 1));
            let expected = results(kernel, |workload| workload.run_baseline(1));
            let len = if kernel.facts().family.is_row_op { 90 } else { 100 };
            assert_eq!(
                found.len(),
                if kernel.signature().streams[1].shape == Shape::Row { 3 } else { len }
            );
            for (found, expected) in found.into_iter().zip(expected) {
                // A bias can take an input out of the op's domain.
                let is_undefined = kernel.signature().form == "bias" && expected.is_nan();
                let is_close = (found - expected).abs() <= 0.01 * expected.abs() + 1e-4;
                assert!(is_close || is_undefined, "{}: {found}, not {expected}", kernel.name());
            }
        }
    }
}
