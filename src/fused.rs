//! An op with a neighbour: `f(gate) * up` and `f(x + bias)`.

use core::marker::PhantomData;
use core::{ptr, slice};

use crate::activation::plain_table;
use crate::buffers::{Buffers, assert_same_len};
use crate::entry::Params;
use crate::op::{Op, threads_for};
use crate::rows::whole_rows;
use crate::threads::Threads;
use crate::{DType, Element, Error, Form, KernelInfo, Tier, cycle};

/// Elements per step of the composed path. Its scratch stays in the first-level cache.
const BLOCK: usize = 256;

/// The kernel of one fused form, or else the op's f32 kernel to compose it from.
pub(crate) struct Fused<T> {
    /// This CPU runs it. It has `form` and the dtype `T`, or is a plain f32 kernel.
    info: &'static KernelInfo,
    form: Form,
    /// `None` if they are senseless.
    params: Option<Params>,
    threads: Threads,
    element: PhantomData<fn(T) -> T>,
}

impl<T: Element> Fused<T> {
    #[inline]
    pub(crate) fn new<A: Op>(op: &A, form: Form) -> Self {
        // The 16-bit types have one bound, which the fast tier's lost tails would break.
        let tier = if T::DTYPE == DType::F32 { A::TIER } else { Tier::Accurate };
        let table = A::table(form, T::DTYPE, tier).unwrap_or_else(|| plain_table::<A, f32>(tier));
        Self {
            info: table.chosen(),
            form,
            params: op.__params(),
            threads: threads_for::<A>(),
            element: PhantomData,
        }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn gated(&self, gate: Buffers<'_, T>, up: &[T]) {
        assert_same_len("`up` input", up.len(), gate.len());
        gate.for_each_part(self.threads, 1, |start, part| self.run(part, &up[start..]));
    }

    pub(crate) fn gated_halves(&self, x: &[T], y: &mut [T], channels: usize) -> Result<(), Error> {
        let needed = whole_rows(x.len(), channels.checked_mul(2))? * channels;
        if y.len() != needed {
            return Err(Error::WrongLength { buffer: "output", len: y.len(), needed });
        }
        Buffers::in_place(y).for_each_part(self.threads, channels, |start, rows| {
            let inputs = x[2 * start..].chunks_exact(2 * channels);
            // SAFETY: the buffers came from an initialised slice.
            let rows = unsafe { rows.into_output() };
            for (output, input) in rows.chunks_exact_mut(channels).zip(inputs) {
                let (gate, up) = input.split_at(channels);
                self.run(Buffers::copying(gate, output), up);
            }
        });
        Ok(())
    }

    pub(crate) fn gated_halves_in_place(
        &self,
        values: &mut [T],
        channels: usize,
    ) -> Result<(), Error> {
        whole_rows(values.len(), channels.checked_mul(2))?;
        Buffers::in_place(values).for_each_part(self.threads, 2 * channels, |_, rows| {
            // SAFETY: the buffers came from an initialised slice.
            let rows = unsafe { rows.into_output() };
            for row in rows.chunks_exact_mut(2 * channels) {
                let (gate, up) = row.split_at_mut(channels);
                self.run(Buffers::in_place(gate), up);
            }
        });
        Ok(())
    }

    pub(crate) fn biased(&self, buffers: Buffers<'_, T>, bias: &[T]) -> Result<(), Error> {
        whole_rows(buffers.len(), Some(bias.len()))?;
        buffers.for_each_part(self.threads, bias.len(), |_, rows| {
            cycle::for_each_run(rows, bias, |run, bias| self.run(run, bias));
        });
        Ok(())
    }

    #[inline]
    fn run(&self, buffers: Buffers<'_, T>, second: &[T]) {
        let second = &second[..buffers.len()];
        match &self.params {
            None => buffers.fill(T::NOT_A_NUMBER),
            Some(params) if self.info.form() == Form::Plain => {
                self.compose(buffers, second, params)
            }
            Some(params) => {
                let (len, x, y) = buffers.into_raw();
                // SAFETY: this CPU runs `info`, a kernel for `T`. `Buffers` vouches for its pointers,
                // and `second` is as long. Being shared, it cannot overlap the output.
                unsafe {
                    (self.info.row().run)(len, x.cast(), y.cast(), params, second.as_ptr().cast())
                }
            }
        }
    }

    /// Works in f32 throughout, so that only the result is narrowed.
    fn compose(&self, mut buffers: Buffers<'_, T>, second: &[T], params: &Params) {
        let (mut values, mut widened) = ([0.0_f32; BLOCK], [0.0_f32; BLOCK]);
        let mut narrowed = [T::NOT_A_NUMBER; BLOCK];
        let activate = |values: &mut [f32]| {
            let in_place = values.as_mut_ptr().cast();
            // SAFETY: here `info` is a plain f32 kernel that this CPU runs.
            unsafe { (self.info.row().run)(values.len(), in_place, in_place, params, ptr::null()) }
        };
        for second in second.chunks(BLOCK) {
            let (len, x, y) = buffers.take_front(BLOCK).into_raw();
            let values = &mut values[..len];
            // SAFETY: `Buffers` vouches for the input, and this borrow ends before the output is written.
            T::widen(unsafe { slice::from_raw_parts(x, len) }, values);
            let second = T::widened(second, &mut widened[..len]);
            if self.form == Form::Gated {
                activate(values);
                values.iter_mut().zip(second).for_each(|(value, up)| *value *= up);
            } else {
                values.iter_mut().zip(second).for_each(|(value, bias)| *value += bias);
                activate(values);
            }
            let results = T::narrowed(values, &mut narrowed[..len]);
            // SAFETY: `Buffers` vouches for the output, and the results are in local scratch.
            unsafe { y.copy_from_nonoverlapping(results.as_ptr(), len) };
        }
    }
}
