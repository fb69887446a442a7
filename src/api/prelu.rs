//! Leaky ReLU with one slope for each channel.

use super::activation::plain_table;
use super::elementwise::Work;
use super::generated::LeakyRelu;
use crate::call::checked::{Call, assert_same_len};
use crate::call::composed::Options;
use crate::call::operand::Operand;
use crate::call::rows::{Packing, Rows, whole_rows};
use crate::call::threads::Threads;
use crate::catalog::dispatch::supported;
use crate::catalog::generated::tables::PRELU;
use crate::catalog::info::Tier;
use crate::cpu::isa::Isa;
use crate::error::Error;
use crate::kernel::element::Element;

/// The slopes of short channels are spread over this many elements at a time.
const TILE: usize = 512;
/// From this many positions on, a channel is worth a call of its own.
const LONG_CHANNEL: usize = 32;
const LARGEST_BLOCK: usize = 16;

/// How one tensor of a batch lies in memory. A call takes any whole number of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// `[channels][positions]`, as in NCHW.
    ChannelsFirst {
        /// The number of channels.
        channels: usize,
        /// The elements in each channel.
        positions: usize,
    },
    /// `[channels]` for each position, as in NHWC.
    ChannelsLast {
        /// The number of channels.
        channels: usize,
    },
    /// `[ceil(channels / block)][positions][block]`, as in NC4HW4. Lanes past the last channel keep
    /// their values.
    Blocked {
        /// The number of channels.
        channels: usize,
        /// The elements in each channel.
        positions: usize,
        /// Channels per block: 4, 8 or 16.
        block: usize,
    },
}

/// Parametric ReLU: `x < 0 ? slope[channel] * x : x`, correctly rounded.
///
/// In PyTorch it is `nn.PReLU`. In ONNX it is `PRelu`. A NaN slope gives NaN where `x` is below 0.
///
/// ```
/// use actkern::{Layout, Prelu};
///
/// let prelu = Prelu::new(&[0.5_f32, 0.25], Layout::ChannelsLast { channels: 2 })?;
/// let mut x = [-4.0, -4.0, 1.0, -8.0];
/// prelu.apply_in_place(&mut x)?;
/// assert_eq!(x, [-2.0, -1.0, 1.0, -2.0]);
/// # Ok::<(), actkern::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Prelu<'a, T> {
    /// One for each channel, or one for all.
    slopes: &'a [T],
    layout: Layout,
    tensor_len: usize,
    threads: Threads,
    isa: Option<Isa>,
}

impl<'a, T: Element> Prelu<'a, T> {
    /// Takes one slope for each channel, or a single one for all.
    ///
    /// # Errors
    ///
    /// If the number of slopes does not fit the layout, the layout overflows `usize`, or
    /// its block is not 4, 8 or 16.
    pub fn new(slopes: &'a [T], layout: Layout) -> Result<Self, Error> {
        let (channels, tensor_len) = match layout {
            Layout::ChannelsFirst { channels, positions } => {
                (channels, channels.checked_mul(positions))
            }
            Layout::ChannelsLast { channels } => (channels, Some(channels)),
            Layout::Blocked { channels, positions, block: block @ (4 | 8 | LARGEST_BLOCK) } => (
                channels,
                channels
                    .checked_next_multiple_of(block)
                    .and_then(|lanes| lanes.checked_mul(positions)),
            ),
            Layout::Blocked { block, .. } => return Err(Error::UnsupportedBlock { block }),
        };
        if slopes.len() != channels && slopes.len() != 1 {
            return Err(Error::SlopeCount { slopes: slopes.len(), channels });
        }
        Ok(Self {
            slopes,
            layout,
            tensor_len: tensor_len.ok_or(Error::ShapeOverflow)?,
            threads: Threads::One,
            isa: None,
        })
    }

    /// Splits large calls over rayon's current pool, with the same results.
    #[cfg(feature = "rayon")]
    #[must_use]
    pub fn parallel(self) -> Self {
        Self { threads: Threads::FOR_LIGHT_WORK, ..self }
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

    /// Writes the function of `x` to `y`, which is never read.
    ///
    /// # Errors
    ///
    /// If `x` is not a whole number of tensors.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[track_caller]
    pub fn apply(&self, x: &[T], y: &mut [T]) -> Result<(), Error> {
        assert_same_len("input", x.len(), y.len());
        self.run(Operand::input("input", x), Some(Operand::output("output", y)))
    }

    /// Replaces each value with its function.
    ///
    /// # Errors
    ///
    /// If `values` is not a whole number of tensors.
    pub fn apply_in_place(&self, values: &mut [T]) -> Result<(), Error> {
        self.run(Operand::output("buffer", values), None)
    }

    fn run(&self, x: Operand<'_>, y: Option<Operand<'_>>) -> Result<(), Error> {
        if x.len() == 0 {
            return Ok(());
        }
        if let Layout::ChannelsFirst { channels: 1.., positions: 0 }
        | Layout::Blocked { channels: 1.., positions: 0, .. } = self.layout
        {
            return Err(Error::PartialRow { len: x.len(), cols: 0 });
        }
        whole_rows(x.len(), Some(self.tensor_len))?;
        // A row has all the slopes, or one channel's, or one block's.
        let cols = match self.layout {
            Layout::ChannelsLast { .. } | Layout::ChannelsFirst { positions: 1, .. } => {
                self.slopes.len()
            }
            Layout::ChannelsFirst { positions, .. } => positions,
            Layout::Blocked { positions, block, .. } => positions * block,
        };
        let call = Call::<3>::new(Rows::new(x.len() / cols, cols), (x, Packing::Alone), y)?;
        call.share_rows(self.threads, |first, rows| match self.layout {
            Layout::ChannelsLast { .. } | Layout::ChannelsFirst { positions: 1, .. } => {
                repeating(self.isa, rows, self.slopes)
            }
            Layout::ChannelsFirst { positions, .. } => {
                let slopes = self.slopes.iter().copied().cycle().skip(first % self.slopes.len());
                if positions < LONG_CHANNEL {
                    short_channels(self.isa, rows, positions, slopes)
                } else {
                    long_channels(self.isa, rows, slopes)
                }
            }
            Layout::Blocked { channels, block, .. } => self.blocks(rows, first, channels, block),
        });
        Ok(())
    }

    fn blocks(&self, mut planes: Call<'_, 3>, first: usize, channels: usize, block: usize) {
        let starts = (0..channels).step_by(block).cycle().skip(first % channels.div_ceil(block));
        for start in starts.take(planes.rows()) {
            // Lanes past the last channel have a slope of 1.
            let mut slopes = [T::__ONE; LARGEST_BLOCK];
            let lanes = &mut slopes[..block.min(channels - start)];
            match self.slopes {
                &[shared] => lanes.fill(shared),
                own => lanes.copy_from_slice(&own[start..start + lanes.len()]),
            }
            repeating(self.isa, planes.take_rows(1), &slopes[..block]);
        }
    }
}

fn long_channels<T: Element>(
    isa: Option<Isa>,
    mut channels: Call<'_, 3>,
    slopes: impl Iterator<Item = T>,
) {
    for slope in slopes.take(channels.rows()) {
        let (channel, alpha) = (channels.take_rows(1), slope.__widened());
        // `LeakyRelu` would take such a slope as invalid, and spoil the positive values too.
        if alpha.is_finite() {
            let op = LeakyRelu { alpha };
            let table = plain_table::<_, T>(&op);
            Work::new(&op, table, table.pick_up_to(isa)).run_fused(channel)
        } else {
            repeating(isa, channel, &[slope])
        }
    }
}

/// Spreads the slopes of several channels over a tile, so that a call fills whole vectors.
fn short_channels<T: Element>(
    isa: Option<Isa>,
    mut channels: Call<'_, 3>,
    positions: usize,
    mut slopes: impl Iterator<Item = T>,
) {
    let mut tile = [T::__ONE; TILE + LONG_CHANNEL];
    while channels.rows() > 0 {
        let run = channels.take_rows(TILE / positions);
        let len = run.rows() * positions;
        // A fill of fixed length is a few vector stores. The next channel overwrites its excess.
        for (start, slope) in (0..len).step_by(positions).zip(&mut slopes) {
            tile[start..start + LONG_CHANNEL].fill(slope);
        }
        repeating(isa, run, &tile[..len]);
    }
}

/// Runs dense elements that are a whole number of times as many as the slopes.
fn repeating<'a, T: Element>(isa: Option<Isa>, call: Call<'a, 3>, slopes: &'a [T]) {
    let table = const {
        let table = Options::SECOND.table(PRELU, T::DTYPE, Tier::Accurate);
        table.expect("prelu's spec lists every element type")
    };
    let mut call = call.reshaped(slopes.len());
    call.push(Operand::input("slopes", slopes).shared()).expect("a row is as long as the slopes");
    Work::light(table.pick_up_to(isa)).run_fused(call);
}
