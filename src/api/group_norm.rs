//! Group normalisation, with an activation.

use super::activation::Activation;
use super::elementwise::Work;
use super::generated::Identity;
use super::norm::check_options;
use super::steps::{in_place, moments, scaled};
use crate::call::checked::Call;
use crate::call::composed::Options;
use crate::call::operand::Operand;
use crate::call::parts::parts;
use crate::call::rewired::Room;
use crate::call::rows::{Packing, Rows, exact_len, whole_rows};
use crate::call::threads::Threads;
use crate::catalog::dispatch::supported;
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::Element;
use crate::kernel::root::sqrt_f64;

/// The channels of one call of the activation.
const CHANNELS_AT_ONCE: usize = 64;

/// Group normalisation of `[batch][channels][positions]`, and then an activation.
///
/// It is a [`LayerNorm`](crate::LayerNorm) over each group of adjacent channels, within the same bound,
/// but with a weight and a bias for each channel. The activation takes that as an f32.
/// In PyTorch it is `nn.GroupNorm`. In ONNX it is `GroupNormalization`.
///
/// ```
/// use actkern::{GroupNorm, Relu};
///
/// // Two channels of two positions, each a group.
/// let mut x = [1.0_f32, 3.0, 20.0, 10.0];
/// GroupNorm::new(&[1.0_f32, 2.0], 2, 0.0).bias(&[0.5, 0.0]).activation(Relu).apply_in_place(&mut x, 2)?;
/// assert_eq!(x, [0.0, 1.5, 2.0, 0.0]);
/// # Ok::<(), actkern::Error>(())
/// ```
///
/// A call returns an error, before any write, if the groups do not divide the channels, a length does
/// not fit, `epsilon` is negative or not finite, or the activation's parameters are invalid.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GroupNorm<'a, W, A = Identity> {
    weight: &'a [W],
    bias: Option<&'a [W]>,
    has_two_biases: bool,
    groups: usize,
    epsilon: f32,
    activation: A,
    isa: Option<Isa>,
    threads: Threads,
}

impl<'a, W: Element> GroupNorm<'a, W> {
    /// Takes a weight for each channel, and the number of groups.
    pub const fn new(weight: &'a [W], groups: usize, epsilon: f32) -> Self {
        let (activation, threads) = (Identity, Threads::One);
        Self {
            weight,
            bias: None,
            has_two_biases: false,
            groups,
            epsilon,
            activation,
            isa: None,
            threads,
        }
    }

    /// Applies `activation` in the same pass.
    pub const fn activation<A: Activation>(self, activation: A) -> GroupNorm<'a, W, A> {
        let Self { weight, bias, has_two_biases, groups, epsilon, isa, threads, .. } = self;
        GroupNorm { weight, bias, has_two_biases, groups, epsilon, activation, isa, threads }
    }
}

impl<'a, W: Element, A: Activation> GroupNorm<'a, W, A> {
    /// Adds a value for each channel, before the activation. A call refuses a second bias.
    pub const fn bias(mut self, bias: &'a [W]) -> Self {
        self.has_two_biases = self.bias.replace(bias).is_some();
        self
    }

    /// Shares the groups of large calls over rayon's current pool, with the same results.
    #[cfg(feature = "rayon")]
    pub const fn parallel(mut self) -> Self {
        self.threads = Threads::FOR_HEAVY_WORK;
        self
    }

    /// Runs the picks for `isa`, whatever `ACTKERN_MAX_ISA` says.
    ///
    /// # Errors
    ///
    /// If this CPU does not run `isa`.
    pub fn with_isa(self, isa: Isa) -> Result<Self, Error> {
        Ok(Self { isa: supported(isa)?, ..self })
    }

    /// Writes the results for `x`, whose channels each have `positions` elements, to `y`.
    pub fn apply<T: Element>(&self, x: &[T], y: &mut [T], positions: usize) -> Result<(), Error> {
        exact_len("output", y.len(), x.len())?;
        self.run::<T>(Operand::input("input", x), Some(Operand::output("output", y)), positions)
    }

    /// Like [`apply`](Self::apply), in place.
    pub fn apply_in_place<T: Element>(
        &self,
        values: &mut [T],
        positions: usize,
    ) -> Result<(), Error> {
        self.run::<T>(Operand::output("buffer", values), None, positions)
    }

    fn run<T: Element>(
        &self,
        x: Operand<'_>,
        y: Option<Operand<'_>>,
        positions: usize,
    ) -> Result<(), Error> {
        let channels = self.weight.len();
        check_options("group_norm", self.epsilon, self.has_two_biases)?;
        if self.groups == 0 || !channels.is_multiple_of(self.groups) {
            return Err(Error::InvalidOption { option: "groups", needs: "to divide the channels" });
        }
        exact_len("bias", self.bias.map_or(channels, <[W]>::len), channels)?;
        let batch = whole_rows(x.len(), channels.checked_mul(positions))?;
        let per_group = channels / self.groups;
        let shape = Rows::new(batch * self.groups, per_group * positions);
        let call = Call::<4>::new(shape, (x, Packing::Alone), y)?;
        // If the activation runs from f32, it can be composed with anything.
        let mut no_values = [];
        let probe = in_place::<2>(&mut no_values, 1);
        let work =
            Work::for_call::<A, f32, f32, _>(&self.activation, Options::NONE, &probe, self.isa)?;

        let threads = if A::PARALLEL { work.threads } else { self.threads };
        call.share_rows(threads, |first, mut groups| {
            for group in first..first + groups.rows() {
                self.run_group::<T>(
                    groups.take_rows(1),
                    group % self.groups * per_group,
                    positions,
                );
            }
        });
        Ok(())
    }

    fn run_group<T: Element>(&self, group: Call<'_, 4>, mut channel: usize, positions: usize) {
        let Statistics { prepared, mean, variance } = Statistics::of::<T>(&group, self.isa);
        let epsilon = f64::from(self.epsilon) * f64::from(prepared[0]) * f64::from(prepared[0]);
        // The variance of a constant group is 0, and so is every value that this multiplies.
        let reciprocal = if variance == 0.0 { 0.0 } else { 1.0 / sqrt_f64(variance + epsilon) };
        let mut channels = group.reshaped(positions);
        while channels.rows() > 0 {
            let mut run = channels.take_rows(CHANNELS_AT_ONCE);
            let [mut scales, mut biases] = [[0.0; CHANNELS_AT_ONCE]; 2];
            for (scale, bias) in scales.iter_mut().zip(&mut biases).take(run.rows()) {
                let slope = reciprocal * f64::from(self.weight[channel].__widened());
                let offset = self.bias.map_or(0.0, |bias| bias[channel].__widened());
                (*scale, *bias) = (slope as f32, (f64::from(offset) - mean * slope) as f32);
                channel += 1;
            }
            let per_row = [&scales[..run.rows()], &biases[..run.rows()]];
            match prepared {
                AS_IT_IS => scaled::<T, T>(&self.activation, &mut run, per_row, self.isa).run(run),
                _ => self.run_prepared::<T>(run, prepared, per_row),
            }
        }
    }

    /// Takes the values through `x * scale - shift` first.
    #[inline(never)]
    fn run_prepared<T: Element>(
        &self,
        mut run: Call<'_, 4>,
        [scale, shift]: [f32; 2],
        per_row: [&[f32]; 2],
    ) {
        let room = &mut { Room::EMPTY };
        let (scale, bias) = ([scale], [-shift]);
        for (rows, cols) in parts(0..run.rows(), run.cols(), [Room::BATCH; 2]) {
            let mut part = run.slice(rows.clone(), cols);
            let work = scaled::<T, f32>(&Identity, &mut part, [&scale, &bias], self.isa);
            let values = work.run_to(&part, room);
            let (mut rest, per_row) =
                (part.reading_from(values), per_row.map(|all| &all[rows.clone()]));
            scaled::<f32, T>(&self.activation, &mut rest, per_row, self.isa).run(rest);
        }
    }
}

const AS_IT_IS: [f32; 2] = [1.0, 0.0];

/// Of a group's `x * scale - shift`.
struct Statistics {
    /// The scale, which is a power of two, and the shift.
    prepared: [f32; 2],
    mean: f64,
    variance: f64,
}

impl Statistics {
    /// Measures again, with a better scale or shift, until no square overflows or underflows and the
    /// variance does not cancel. Most groups are measured once.
    fn of<T: Element>(group: &Call<'_, 4>, isa: Option<Isa>) -> Self {
        /// One for the overflow, two for the underflow, and a few for the mean, which gains about 20 bits in each.
        const MOST_ROUNDS: usize = 8;
        let power = |exponent| libm::ldexpf(1.0, exponent);
        let [mut scale, mut shift] = AS_IT_IS;
        for _ in 0..MOST_ROUNDS {
            let [mean, square] = moments::<T, _>(group, [scale, shift], isa);
            let is_tiny = square < power(-80) && shift.abs() < power(-10) && scale < power(120);
            if !square.is_finite() {
                if scale != 1.0 {
                    break;
                }
                (scale, shift) = (power(-76), shift * power(-76));
            } else if is_tiny {
                (scale, shift) = (scale * power(60), shift * power(60));
            } else if mean * mean > 0.75 * square {
                shift += mean;
            } else {
                let (mean, square) = (f64::from(mean), f64::from(square));
                return Self { prepared: [scale, shift], mean, variance: square - mean * mean };
            }
        }
        // The group has a NaN or an infinity.
        Self { prepared: AS_IT_IS, mean: f64::NAN, variance: f64::NAN }
    }
}
