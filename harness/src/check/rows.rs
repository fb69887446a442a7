//! Calls of several rows, for any signature: each result against the reference, and each row
//! against a call of its own.

use std::cell::LazyCell;

use actkern::__private::{OpInfo, Params, Reference, RowFunction};
use actkern::{DType, Isa, KernelInfo, Shape, Stream};

use super::call::{Extent, Layout, Output, Place, Scalars, run_fenced};
use super::inputs::Bits;
use super::outcome::{Effort, Outcome};
use super::parameters::nearby;
use super::{row_window, width};
use crate::floats::{Format, decode, encode};
use crate::form::Form;
use crate::judge::{Judge, Subject};
use crate::random::Random;

/// The kinds of row that `draw` takes turns at. The last few hold infinities or NaN.
const FINITE_KINDS: usize = 8;
const KINDS: usize = 12;

struct Case {
    kernel: &'static KernelInfo,
    op: &'static OpInfo,
    streams: &'static [Stream],
    params: Params,
    /// The largest magnitude of a row that is judged.
    reach: f64,
}

pub fn check(kernel: &'static KernelInfo, op: &'static OpInfo, effort: Effort) -> Outcome {
    let (random, block) = (&mut Random::new(9), width::block_len(kernel));
    let is_row_op = kernel.facts().family.is_row_op;
    let mut lengths: Vec<usize> = match Form::of(kernel) {
        // One row of such a kernel has had every check.
        Some(_) => vec![1, block, block + 19],
        None => (1..=2 * block + 17).collect(),
    };
    // Around the most that a pass keeps on the stack, and where a plain sum would drift.
    lengths.extend(
        effort.choose(&[4095, 4096, 4133, 70_001][..], &[4133]).iter().filter(|_| is_row_op),
    );

    let mut first_kind = 0;
    for (turn, cols) in lengths.into_iter().enumerate() {
        let params = Subject::from(kernel).nearest_params(mild_params(op, turn, random));
        let reach = if is_row_op { (op.rules)(&params).reach.into() } else { f64::INFINITY };
        let case = Case { kernel, op, streams: kernel.signature().streams, params, reach };
        // Very short rows run in batches.
        let rows = if cols <= 5 && is_row_op {
            75
        } else if cols > 1000 {
            2
        } else {
            effort.choose(KINDS, 3)
        };
        let extent = Extent { rows, cols, padding: random.pick(&[0, 1, 5]) };
        case.check(extent, if cols > 1000 { [1, 6][turn % 2] } else { first_kind }, random)?;
        first_kind += rows;
    }
    Ok(())
}

/// The example parameters, or every other time with one of them changed.
fn mild_params(op: &OpInfo, turn: usize, random: &mut Random) -> Params {
    let mut params = op.example;
    if turn % 2 == 1 && !op.param_names.is_empty() {
        params[random.index(op.param_names.len())] = random.pick(&[0.75, 1.0]);
        if op.budget.is_some() {
            params = random.pick(&nearby(op.example, op.param_names.len()));
        }
    }
    if (op.is_valid)(&params) { params } else { op.example }
}

impl Case {
    fn check(&self, extent: Extent, first_kind: usize, random: &mut Random) -> Outcome {
        let kind = |row| (first_kind + row) % KINDS;
        let mut values = |(at, stream): (usize, &Stream)| {
            let (rows, cols) = extent.of(stream);
            let kind = |row| if at == 0 || stream.is_residual { kind(row) } else { 0 };
            (0..rows).flat_map(|row| self.draw(stream, kind(row), cols, random)).collect()
        };
        let before: Vec<Vec<u32>> = self.streams.iter().enumerate().map(&mut values).collect();
        let mut run = |extent, before: &[Vec<u32>]| {
            let misaligned = Place::Offsets([(); 3].map(|()| 1 + random.index(15)));
            let place = random.pick(&[
                Place::BeforeFence,
                Place::BeforeFence,
                Place::AfterFence,
                misaligned,
            ]);
            let [x, y] = [0, 1].map(|at| (self.streams[at].dtype, self.streams[at].shape));
            let is_in_place = x == y && random.index(2) == 0;
            let layout = Layout {
                place,
                output: if is_in_place { Output::OverInput } else { Output::Apart },
            };
            run_fenced(self.kernel, layout, &Scalars::Params(self.params), extent, before)
                .map(|after| (after, layout))
        };
        let (after, layout) = run(extent, &before)?;

        for row in 0..extent.rows {
            let of_row = |all: &[Vec<u32>]| -> Vec<Vec<u32>> {
                let part = |(stream, values): (&Stream, &Vec<u32>)| {
                    let (rows, cols) = extent.of(stream);
                    values[row % rows * cols..][..cols].to_vec()
                };
                self.streams.iter().zip(all).map(part).collect()
            };
            let (inputs, results) = (of_row(&before), of_row(&after));
            let (alone, _) = run(Extent::row(extent.cols), &inputs)?;
            let is_judged = kind(row) < FINITE_KINDS || self.reach.is_infinite();
            let judged = if is_judged { self.judge(&inputs, &results) } else { Ok(()) };
            judged.and_then(|()| self.compare(&results, &alone)).map_err(|fault| {
                format!(
                    "{fault}, in row {row} of {extent:?} with {layout:?} and the parameters {:?}",
                    self.params
                )
            })?;
        }
        Ok(())
    }

    /// The bits of one row of a stream.
    fn draw(&self, stream: &Stream, kind: usize, cols: usize, random: &mut Random) -> Vec<u32> {
        let format = Format::of(stream.dtype);
        // The sum with a residual must be within reach too.
        let terms = 1 + self.streams.iter().filter(|stream| stream.is_residual).count();
        let share = if self.reach.is_finite() { 1.0 / terms as f64 } else { 1.0 };
        let (limit, special_at) = (self.reach.min(format.max) * share, random.index(cols));
        // Any magnitude of the type, subnormals included, for an op that claims every row.
        let is_row_op = self.kernel.facts().family.is_row_op;
        let least = format.min_normal * format.epsilon;
        let size = least * (limit / least).powf(random.within(1.0).abs());
        let is_unlimited = is_row_op && self.reach.is_infinite();
        let value = |col| match kind {
            // A running sum, say, is never negative.
            0 if is_row_op && stream.shape == Shape::Row => random.within(2.0).abs(),
            0 => random.within(2.0),
            // In these two, a padding of zeros would change the largest, the least and the mean.
            1 => random.within(5.0) - 200.0,
            2 => random.within(0.3) + 3.0,
            3 => random.within(60.0),
            4 if col == special_at => 17.0 + random.within(3.0),
            5 => random.within(1.0) * limit.powf(random.within(1.0).abs()),
            6 if is_unlimited => random.within(size),
            // The mean dwarfs the spread.
            7 if is_unlimited => {
                size + if col % 97 == special_at % 97 { format.ulp(size) } else { 0.0 }
            }
            8 if col == special_at => f64::NAN,
            9 if col == special_at => f64::INFINITY,
            10 if col % 3 == special_at % 3 => f64::NEG_INFINITY,
            11 => f64::NEG_INFINITY,
            _ => random.within(1.0),
        };
        let within_reach =
            |value: f64| if value.is_finite() { value.clamp(-limit, limit) } else { value };
        (0..cols).map(value).map(|value| encode(stream.dtype, within_reach(value))).collect()
    }

    fn compare(&self, results: &[Vec<u32>], alone: &[Vec<u32>]) -> Outcome {
        for (at, stream) in self.streams.iter().enumerate().filter(|(_, stream)| stream.is_output) {
            let value = |bits| decode(stream.dtype, bits);
            let differ = |&(&a, &b): &(&u32, &u32)| {
                value(a) != value(b) && !(value(a).is_nan() && value(b).is_nan())
            };
            if let Some((&y, &other)) = results[at].iter().zip(&alone[at]).find(differ) {
                let [y, other] = [y, other].map(|bits| Bits::of(stream.dtype).show(bits));
                return Err(format!("`{}` has {y}, but {other} in a call of its own", stream.name));
            }
        }
        Ok(())
    }

    fn judge(&self, inputs: &[Vec<u32>], results: &[Vec<u32>]) -> Outcome {
        let decoded = |(at, stream): (usize, &Stream)| {
            let bits = if stream.is_output { &results[at] } else { &inputs[at] };
            bits.iter().map(|&bits| decode(stream.dtype, bits)).collect()
        };
        let mut row: Vec<Vec<f64>> = self.streams.iter().enumerate().map(decoded).collect();
        if let Some(at) = self.streams.iter().position(|stream| stream.is_residual) {
            self.judge_sums(&row[0], &inputs[at], &row[at])?;
            row.swap_remove(0);
        }
        match self.op.reference {
            Reference::Rows { inputs, function } => self.judge_row(&row, inputs, function),
            Reference::Unary(_) => self.judge_elements(&row, 2),
            Reference::Binary(_) => self.judge_elements(&row, 3),
        }
    }

    /// Each value of a residual must have gained that of `x`, with one rounding.
    fn judge_sums(&self, x: &[f64], before: &[u32], sums: &[f64]) -> Outcome {
        let (dtype, flushes) = (self.kernel.dtype(), Subject::from(self.kernel).flushes);
        for (col, ((&x, &before), &sum)) in x.iter().zip(before).zip(sums).enumerate() {
            let exact = Format::of(dtype).round(x + decode(dtype, before));
            let is_flushed = flushes && sum == 0.0 && exact.abs() < f32::MIN_POSITIVE.into();
            if !(sum == exact || sum.is_nan() && exact.is_nan() || is_flushed) {
                return Err(format!("column {col} of `residual` gives {sum:e} for {exact:e}"));
            }
        }
        Ok(())
    }

    /// The op's own streams come first, and then those that its form adds.
    fn judge_elements(&self, row: &[Vec<f64>], own_streams: usize) -> Outcome {
        let subject = Subject::from(self.kernel);
        let is_gated = subject.form == Form::Gated;
        let judge = Judge::new(
            Subject { form: if is_gated { Form::Gated } else { Form::Plain }, ..subject },
            self.op,
            self.params,
        );
        for (col, &y) in row[1].iter().enumerate() {
            let added = |name| {
                let at = (own_streams..row.len()).find(|&at| self.streams[at].name == name)?;
                Some(row[at][if self.streams[at].shape == Shape::Row { 0 } else { col }] as f32)
            };
            let judge_with = |is_fused: bool| {
                let mut x = row[0][col] as f32;
                if let Some((scale, bias)) = added("row_scale").zip(added("row_bias")) {
                    x = if is_fused { x.mul_add(scale, bias) } else { x * scale + bias };
                }
                let x = f64::from(added("bias").map_or(x, |bias| x + bias));
                let second = if own_streams > 2 { row[2][col] } else { 0.0 };
                let last = added("up").map_or(second, f64::from);
                let exact = judge.after_the_op(self.op.exact(x, second, &self.params), last);
                judge.check_against(x, last, y, exact).fault.map_or(Ok(()), |fault| {
                    Err(format!("column {col}, at {x:e}, gives {y:e} for {exact:e}, which {fault}"))
                })
            };
            // Relaxed SIMD leaves it to the engine whether a multiply-add is fused.
            let may_fuse = self.kernel.isa() == Isa::Wasmrelaxedsimd;
            judge_with(subject.fused)
                .or_else(|fault| if may_fuse { judge_with(true) } else { Err(fault) })?;
        }
        Ok(())
    }

    fn judge_row(&self, row: &[Vec<f64>], names: &[&str], function: RowFunction) -> Outcome {
        let named =
            |name| self.streams.iter().position(|stream| stream.name == name && !stream.is_output);
        let inputs: Vec<&[f64]> =
            names.iter().map(|&name| named(name).map_or(&[][..], |at| &row[at])).collect();
        let outputs = || self.streams.iter().zip(row).filter(|(stream, _)| stream.is_output);
        let exact_at = |x: &[f64]| {
            let mut exact = Vec::from_iter(outputs().map(|(_, values)| vec![0.0; values.len()]));
            let mut results = Vec::from_iter(exact.iter_mut().map(Vec::as_mut_slice));
            function(&[&[x], &inputs[1..]].concat(), &self.params, &mut results);
            exact
        };

        let (subject, rules) = (Subject::from(self.kernel), (self.op.rules)(&self.params));
        let input_ulp = self.op.budget.map_or(0.0, |budget| budget.input_ulp);
        let input_ulp = if subject.fused { input_ulp } else { 2.0 * input_ulp };
        let window = LazyCell::new(|| row_window::ranges(inputs[0], input_ulp, exact_at));
        for (output, ((stream, results), exact)) in outputs().zip(exact_at(inputs[0])).enumerate() {
            // A value for each row is stored as f32, but only as accurate as the kernel's `y`.
            let dtype = if subject.dtype == DType::U8 { stream.dtype } else { subject.dtype };
            let format = Format::of(dtype);
            let sizes =
                row[0].iter().chain(&exact).filter(|value| rules.row_relative && value.is_finite());
            let least_size = sizes.fold(0.0, |largest, value| value.abs().max(largest));
            for (col, (&y, exact)) in results.iter().zip(exact).enumerate() {
                // No code is NaN.
                let exact = if stream.dtype == DType::U8 && exact.is_nan() { 0.0 } else { exact };
                let ulp_from =
                    |exact: f64| (y - exact).abs() / format.ulp(exact.abs().max(least_size));
                let mut ulp = ulp_from(exact);
                if ulp > subject.max_ulp.into() && input_ulp > 0.0 {
                    let [low, high] = window[output][col];
                    ulp = ulp_from(y.max(low).min(high));
                }
                let is_flushed = subject.flushes
                    && dtype != DType::U8
                    && y == 0.0
                    && exact.abs() < 1.001 * format.min_normal;
                let rounding = if dtype == DType::F32 { 0.0 } else { 0.5 * format.ulp(y) };
                let is_close = ulp <= subject.max_ulp.into()
                    || rules.absolute > 0.0
                        && (y - exact).abs() <= f64::from(rules.absolute) + rounding
                    || self.op.budget.is_some_and(|budget| (y - exact).abs() <= budget.absolute)
                    || y.is_infinite() && y == format.round(exact)
                    || is_flushed;
                let is_in_range = stream.name != "y"
                    || (f64::from(rules.range[0])..=rules.range[1].into()).contains(&y);
                if !(is_close && is_in_range || y.is_nan() && exact.is_nan()) {
                    let (name, bound) = (stream.name, subject.max_ulp);
                    let rule = if is_close { "range" } else { "bound" };
                    return Err(format!(
                        "column {col} of `{name}` gives {y:e} for {exact:e}, which breaks the {rule} rule \
                         ({ulp:.3} ULP, with {bound} allowed)"
                    ));
                }
            }
        }
        Ok(())
    }
}
