//! Any combination of options and types, from f32 kernels that each do one step of it.
//!
//! The steps run a block at a time, so the values between them stay in the nearest cache. Besides the
//! op's own kernel, they are the forms of `identity.toml`, which convert, scale, add and multiply.

use super::checked::Call;
use super::staging::{BLOCK, Scratch};
use crate::catalog::dispatch::{Runnable, Table};
use crate::catalog::generated::tables::IDENTITY;
use crate::catalog::info::Tier;
use crate::cpu::isa::Isa;
use crate::kernel::element::DType;
use crate::kernel::entry::{Buffer, Params};
use crate::kernel::signature::{Shape, Stream};

/// The streams of a call that computes `op(x * row_scale + row_bias + bias, second) * up`, after
/// `x` and `y`. Those that it has come in this order.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    pub(crate) second: bool,
    /// Both `row_scale` and `row_bias`.
    pub(crate) scaled: bool,
    pub(crate) bias: bool,
    pub(crate) gated: bool,
}

impl Options {
    /// The streams of a kernel with these options, all of one type. Only the first `count` are in use.
    const fn streams(self, dtype: DType) -> ([Stream; 7], usize) {
        let mut streams = [Stream::new("", dtype, Shape::Element, false); 7];
        streams[1].is_output = true;
        let mut count = 2 + self.second as usize;
        if self.scaled {
            streams[count] = Stream::new("", DType::F32, Shape::Row, false);
            streams[count + 1] = streams[count];
            count += 2;
        }
        if self.bias {
            streams[count].shape = Shape::Column;
        }
        (streams, count + self.bias as usize + self.gated as usize)
    }

    /// The one of an op's `tables` that has these options and this type throughout.
    pub(crate) const fn table(
        self,
        tables: &[&'static Table],
        dtype: DType,
        tier: Tier,
    ) -> Option<&'static Table> {
        let (streams, count) = self.streams(dtype);
        Table::find(tables, streams.split_at(count).0, tier)
    }

    pub(crate) const NONE: Self = Self { second: false, scaled: false, bias: false, gated: false };
    pub(crate) const SECOND: Self = Self { second: true, ..Self::NONE };
    pub(crate) const SCALED: Self = Self { scaled: true, ..Self::NONE };
    pub(crate) const BIAS: Self = Self { bias: true, ..Self::NONE };
    pub(crate) const GATED: Self = Self { gated: true, ..Self::NONE };
}

/// The kernels that convert from one float type to another.
#[inline] // Otherwise every build would compile them.
pub(crate) const fn conversion(from: DType, to: DType) -> Option<&'static Table> {
    let streams =
        [Stream::new("", from, Shape::Element, false), Stream::new("", to, Shape::Element, true)];
    Table::find(IDENTITY, &streams, Tier::Accurate)
}

/// The pick up to an ISA from a table that is looked up at build time.
macro_rules! pick {
    ($table:expr, $isa:expr) => {
        const { $table }.expect("identity's spec lists this form").pick_up_to($isa)
    };
}

/// Only a build with the 16-bit types has a call that needs these.
#[inline]
fn widening(dtype: DType, isa: Option<Isa>) -> Runnable {
    match dtype {
        DType::F16 => pick!(conversion(DType::F16, DType::F32), isa),
        _ => pick!(conversion(DType::Bf16, DType::F32), isa),
    }
}

#[inline]
fn narrowing(dtype: DType, isa: Option<Isa>) -> Runnable {
    match dtype {
        DType::F16 => pick!(conversion(DType::F32, DType::F16), isa),
        _ => pick!(conversion(DType::F32, DType::Bf16), isa),
    }
}

/// The most values that stay in the nearest cache while a step reads as many others.
const LONG_BLOCK: usize = 4608;

/// A kernel from the value so far to the next, and the call's streams that it also takes.
type Step = (Runnable, core::ops::Range<usize>);

impl<const N: usize> Call<'_, N> {
    /// Runs a call that has these options around `op`, an f32 kernel. No stream may be paired.
    pub(crate) fn run_composed(
        self,
        options: Options,
        op: Runnable,
        params: &Params,
        isa: Option<Isa>,
    ) {
        macro_rules! identity {
            ($option:ident) => {
                pick!(Options::$option.table(IDENTITY, DType::F32, Tier::Accurate), isa)
            };
        }
        let second = 2..2 + usize::from(options.second);
        let scaled = second.end..second.end + 2 * usize::from(options.scaled);
        let bias = scaled.end..scaled.end + usize::from(options.bias);
        let gated = bias.end..bias.end + usize::from(options.gated);
        assert!(gated.end == self.count && !self.stream(0).is_paired());

        let [x, y] = [0, 1].map(|index| self.stream(index).dtype);
        let steps: [Option<Step>; 6] = [
            (x != DType::F32).then(|| (widening(x, isa), 0..0)),
            options.scaled.then(|| (identity!(SCALED), scaled)),
            options.bias.then(|| (identity!(BIAS), bias)),
            Some((op, second)),
            options.gated.then(|| (identity!(GATED), gated)),
            (y != DType::F32).then(|| (narrowing(y, isa), 0..0)),
        ];
        let [own, scratch @ ..] = &mut const { [Scratch::EMPTY; 3] };
        let last = steps.iter().rposition(Option::is_some).expect("the op is a step");
        // With nothing to convert, `y` holds the value between steps. No scratch then limits the blocks.
        let is_f32 = |at| self.stream(at).dtype == DType::F32;
        let is_in_y = (0..self.count).all(is_f32) && self.is_dense(1);
        self.for_each_block(if is_in_y { LONG_BLOCK } else { BLOCK }, |block| {
            let between =
                if is_in_y { block.buffers[1] } else { own.buffer(block.cols * size_of::<f32>()) };
            block.run_steps(&steps[..=last], params, isa, between, scratch);
        });
    }

    /// The first step reads `x`, the last writes `y`, and the value is in `between` from one to the next.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run_steps(
        self,
        steps: &[Option<Step>],
        params: &Params,
        isa: Option<Isa>,
        between: Buffer,
        others: &mut [Scratch; 2],
    ) {
        let single = |is_output| Stream::new("", DType::F32, Shape::Element, is_output);
        let mut value = (self.stream(0), self.buffers[0]);
        for (at, step) in steps.iter().enumerate() {
            let Some((kernel, operands)) = step else { continue };
            let is_last = at + 1 == steps.len();
            let result =
                if is_last { (self.stream(1), self.buffers[1]) } else { (single(true), between) };
            // SAFETY: each buffer is the call's own, or scratch with room for this block that an
            // earlier step has filled if it is read. An output is the input, or apart from all.
            let mut step = unsafe { Call::<4>::from_raw(self.rows, self.cols, &[value, result]) };
            for (index, scratch) in operands.clone().zip(&mut *others) {
                let (stream, buffer) = self.widened(index, isa, scratch);
                step.add(stream, buffer);
            }
            if self.rows == 1 { step } else { step.flattened() }.run(*kernel, params);
            value = (single(false), between);
        }
    }

    /// An input of this block as f32, in `scratch` if it needs converting.
    #[inline]
    fn widened(&self, index: usize, isa: Option<Isa>, scratch: &mut Scratch) -> (Stream, Buffer) {
        let (stream, buffer) = (self.stream(index), self.buffers[index]);
        if stream.dtype == DType::F32 {
            return (stream, buffer);
        }
        let rows = if buffer.stride == 0 { 1 } else { self.rows };
        let cols = if stream.shape == Shape::Row { 1 } else { self.cols };
        let wide = scratch.buffer(if rows == 1 { 0 } else { cols * size_of::<f32>() });
        let parts = [
            (Stream::new("", stream.dtype, Shape::Element, false), buffer),
            (Stream::new("", DType::F32, Shape::Element, true), wide),
        ];
        // SAFETY: these are the stream's values in this block, which the scratch has room for.
        let conversion = unsafe { Call::<2>::from_raw(rows, cols, &parts) };
        conversion.flattened().run(widening(stream.dtype, isa), &[0.0; 4]);
        (Stream { dtype: DType::F32, ..stream }, wide)
    }
}
