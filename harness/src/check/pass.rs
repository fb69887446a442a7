//! The checks of a pass: each result that it stores, and the fold that it returns.

use actkern::__private::{Fold, Params};
use actkern::{DType, KernelInfo};

use super::call::{Fences, Layout, Output, Place, between_fences};
use super::inputs::{Bits, Input};
use super::{Effort, Outcome, named, registers, width};
use crate::floats::{Format, decode, encode};
use crate::passes::Pass;
use crate::random::Random;

/// The relative error that a sum's own roundings may add, at any length.
const SUM_ERROR: f64 = 3.0 * f32::EPSILON as f64;

struct Subject {
    kernel: &'static KernelInfo,
    pass: Pass,
    block: usize,
}

pub fn check(kernel: &'static KernelInfo, effort: Effort) -> Outcome {
    if !kernel.isa().is_supported() {
        return Err(format!("this CPU does not run `{}`", kernel.isa()));
    }
    let pass = Pass::of(kernel).ok_or_else(|| format!("no pass is named `{}`", kernel.op()))?;
    if pass.fold.is_some() != kernel.row().fold.is_some() {
        return Err("the row and the definition differ on whether it folds".into());
    }
    let subject = Subject { kernel, pass, block: width::block_len(kernel) };
    let (bits, params) = (encode(kernel.dtype(), -0.75), pass.params(0.0, Some(1.0)));
    registers::check_routine(kernel, subject.block, bits, &params, None)
        .map_err(named("registers"))?;
    subject.check_values(effort).map_err(named("accuracy"))?;
    subject.check_lengths(effort).map_err(named("lengths"))?;
    subject.check_each_position().map_err(named("positions"))?;
    subject.check_long_row(effort).map_err(named("long row"))
}

impl Subject {
    fn input(&self, x: f64, mask: f64) -> Input {
        let [x, second] = [x, mask].map(|value| encode(self.kernel.dtype(), value));
        Input { x, second }
    }

    /// Entries from the largest down past the last that matters. Alone, each is its own fold.
    fn check_values(&self, effort: Effort) -> Outcome {
        let random = &mut Random::new(7);
        let mut xs = vec![0.0, -1e-30, -87.4, -103.9, -104.1, -110.0, -6e4, f64::NEG_INFINITY];
        for reach in [1.0, 60.0] {
            xs.extend((0..effort.choose(4000, 100)).map(|_| random.within(reach) - reach));
        }
        // A mask that is off may hold anything.
        for (scale, mask) in [(None, f64::NAN), (Some(0.9), -0.3), (Some(1.0), f64::NEG_INFINITY)] {
            let params = self.pass.params(0.0, scale);
            let inputs: Vec<Input> = xs.iter().map(|&x| self.input(x, mask)).collect();
            self.judge(Layout::USUAL, &params, &inputs)?;
            if !self.pass.stores {
                inputs.chunks(1).try_for_each(|one| self.judge(Layout::USUAL, &params, one))?;
            }
            if !self.pass.has_mask {
                break;
            }
        }
        Ok(())
    }

    /// The entries are negative and close together, so a lane that counts twice or not at all
    /// changes a sum, and a padding of zeros changes either fold.
    fn check_lengths(&self, effort: Effort) -> Outcome {
        let (random, params) = (&mut Random::new(8), self.pass.params(-3.0, Some(0.9)));
        let longest = 3 * self.block + 17;
        let pool: Vec<Input> = (0..2 * longest)
            .map(|_| self.input(random.within(0.3) - 4.0, random.within(0.2)))
            .collect();
        for len in 0..=longest {
            let misaligned = Place::Offsets([(); 3].map(|()| 1 + random.index(15)));
            let mut layouts: Vec<Layout> = [Place::BeforeFence, Place::AfterFence, misaligned]
                .into_iter()
                .flat_map(|place| {
                    [Output::Apart, Output::OverInput].map(|output| Layout { place, output })
                })
                .collect();
            if effort == Effort::Emulated {
                layouts = vec![layouts[0], random.pick(&layouts[1..])];
            }
            for layout in layouts {
                self.judge(layout, &params, &pool[random.index(longest)..][..len])?;
            }
        }
        Ok(())
    }

    /// One entry that decides the fold: in each lane of a block, and of each kind of tail.
    fn check_each_position(&self) -> Outcome {
        let params = self.pass.params(-1.0, None);
        for len in (1..17).chain([2 * self.block - 1]).filter(|_| self.pass.fold.is_some()) {
            let mut inputs = vec![self.input(-30.0, 0.0); len];
            for position in 0..len {
                let others = std::mem::replace(&mut inputs[position], self.input(-2.0, 0.0));
                self.judge(Layout::USUAL, &params, &inputs)
                    .map_err(|fault| format!("{fault}, with the largest at {position}"))?;
                inputs[position] = others;
            }
        }
        Ok(())
    }

    /// After the first term, a plain f32 sum would round every other one away.
    fn check_long_row(&self, effort: Effort) -> Outcome {
        if !matches!(self.pass.fold, Some(Fold::Sum)) {
            return Ok(());
        }
        let mut inputs = vec![self.input(-19.5, 0.0); effort.choose(1 << 18, 1 << 15)];
        inputs[0] = self.input(0.0, 0.0);
        self.judge(Layout::USUAL, &self.pass.params(0.0, None), &inputs)
    }

    fn judge(&self, layout: Layout, params: &Params, inputs: &[Input]) -> Outcome {
        let (Self { kernel, pass, .. }, mut returned) = (self, f32::NAN);
        let fences = Fences { kernel, has_second: pass.has_mask, stores: pass.stores, layout };
        let junk = Bits::of(kernel.dtype()).all();
        let stored = between_fences(
            fences,
            inputs,
            |_| junk,
            |x, y, second| {
                // SAFETY: the CPU runs the kernel, and is given the slices that the pass uses.
                unsafe {
                    match kernel.row().fold {
                        Some(fold) => returned = fold(inputs.len(), x, y, params, second),
                        None => (kernel.row().run)(inputs.len(), x, y, params, second),
                    }
                }
            },
        )?;

        let value = |bits| decode(kernel.dtype(), bits);
        let exact =
            |input: &Input| pass.exact(value(input.x) as f32, value(input.second) as f32, params);
        let exact: Vec<f64> = inputs.iter().map(exact).collect();
        let place = || format!("at length {} with {layout:?} and {params:?}", inputs.len());
        for (at, (&y, &exact)) in stored.iter().zip(&exact).enumerate() {
            let (x, y) = (value(inputs[at].x), value(y));
            if !is_close(y, exact, self.stored_error(exact)) {
                return Err(format!("element {at}, {x:e}, gives {y:e} for {exact:e}, {}", place()));
            }
        }
        let (expected, allowed) = match pass.fold {
            None => return Ok(()),
            Some(Fold::Max) => (exact.iter().copied().fold(f64::NEG_INFINITY, f64::max), 0.0),
            Some(Fold::Sum) if pass.stores => {
                let sum: f64 = stored.iter().map(|&y| value(y)).sum();
                (sum, sum * SUM_ERROR)
            }
            Some(Fold::Sum) => {
                let sum: f64 = exact.iter().sum();
                let own = if inputs.len() > 1 { sum * SUM_ERROR } else { 0.0 };
                (sum, own + exact.iter().map(|&term| self.term_error(term)).sum::<f64>())
            }
        };
        if is_close(returned.into(), expected, allowed) {
            return Ok(());
        }
        Err(format!("returns {returned:e} for {expected:e}, {}", place()))
    }

    fn stored_error(&self, exact: f64) -> f64 {
        let format = Format::of(self.kernel.dtype());
        // 32-bit NEON flushes subnormals.
        let may_flush = cfg!(target_arch = "arm") && self.kernel.dtype() != DType::F16;
        if exact.abs() < self.pass.negligible() {
            self.pass.negligible()
        } else if may_flush && exact.abs() < format.min_normal {
            format.min_normal
        } else {
            f64::from(self.kernel.max_ulp()) * format.ulp(exact)
        }
    }

    /// A term is an f32, so a 16-bit pass's bound counts that type's precision without its range.
    fn term_error(&self, exact: f64) -> f64 {
        let [own, single] = [self.kernel.dtype(), DType::F32].map(Format::of);
        if exact < self.pass.negligible() {
            return self.pass.negligible();
        }
        f64::from(self.kernel.max_ulp()) * single.ulp(exact) * own.epsilon / single.epsilon
    }
}

/// Zeros and infinities must be exact.
fn is_close(found: f64, exact: f64, allowed: f64) -> bool {
    found == exact || (exact != 0.0 && (found - exact).abs() <= allowed)
}
