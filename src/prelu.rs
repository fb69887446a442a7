//! Leaky ReLU with one slope for each channel.

use crate::buffers::Buffers;
use crate::cycle::{self, TILE};
use crate::generated::ops::Prelu as PreluKernels;
use crate::op::Op;
use crate::rows::whole_rows;
use crate::threads::Threads;
use crate::{Activation, Element, Error, Form, KernelInfo, LeakyRelu, Tier};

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
        })
    }

    /// Splits large calls over rayon's current pool, with the same results.
    #[cfg(feature = "rayon")]
    #[must_use]
    pub fn parallel(self) -> Self {
        Self { threads: Threads::FOR_LIGHT_WORK, ..self }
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
        self.run(Buffers::copying(x, y))
    }

    /// Replaces each value with its function.
    ///
    /// # Errors
    ///
    /// If `values` is not a whole number of tensors.
    pub fn apply_in_place(&self, values: &mut [T]) -> Result<(), Error> {
        self.run(Buffers::in_place(values))
    }

    fn run(&self, buffers: Buffers<'_, T>) -> Result<(), Error> {
        whole_rows(buffers.len(), Some(self.tensor_len))?;
        match self.layout {
            _ if buffers.len() == 0 => {}
            Layout::ChannelsLast { .. } | Layout::ChannelsFirst { positions: 1, .. } => {
                buffers.for_each_part(self.threads, self.slopes.len(), |_, part| {
                    repeating(part, self.slopes)
                });
            }
            Layout::ChannelsFirst { positions, .. } => {
                buffers.for_each_part(self.threads, positions, |start, part| {
                    let slopes = self
                        .slopes
                        .iter()
                        .copied()
                        .cycle()
                        .skip(start / positions % self.slopes.len());
                    if positions < LONG_CHANNEL {
                        short_channels(part, positions, slopes)
                    } else {
                        long_channels(part, positions, slopes)
                    }
                })
            }
            Layout::Blocked { channels, positions, block } => {
                let plane = positions * block;
                buffers.for_each_part(self.threads, plane, |start, mut part| {
                    let firsts =
                        (0..channels).step_by(block).cycle().skip(start % self.tensor_len / plane);
                    for first in firsts.take(part.len() / plane) {
                        repeating(
                            part.take_front(plane),
                            &self.block_slopes(first, channels)[..block],
                        );
                    }
                });
            }
        }
        Ok(())
    }

    /// The slopes from the channel `first` on, then ones.
    fn block_slopes(&self, first: usize, channels: usize) -> [T; LARGEST_BLOCK] {
        let mut slopes = [T::UNIT; LARGEST_BLOCK];
        let lanes = &mut slopes[..LARGEST_BLOCK.min(channels - first)];
        match self.slopes {
            &[shared] => lanes.fill(shared),
            own => lanes.copy_from_slice(&own[first..first + lanes.len()]),
        }
        slopes
    }
}

fn long_channels<T: Element>(
    mut buffers: Buffers<'_, T>,
    positions: usize,
    slopes: impl Iterator<Item = T>,
) {
    for slope in slopes.take(buffers.len() / positions) {
        let (channel, alpha) = (buffers.take_front(positions), slope.into_f32());
        // `LeakyRelu` would take such a slope as senseless, and spoil the positive values too.
        if alpha.is_finite() {
            LeakyRelu { alpha }.kernel().run(channel)
        } else {
            repeating(channel, &[slope])
        }
    }
}

/// Spreads the slopes of several channels over a tile, so that a call fills whole vectors.
fn short_channels<T: Element>(
    mut buffers: Buffers<'_, T>,
    positions: usize,
    mut slopes: impl Iterator<Item = T>,
) {
    let mut tile = [T::UNIT; TILE + LONG_CHANNEL];
    while buffers.len() > 0 {
        let run = buffers.take_front(TILE - TILE % positions);
        // A fill of fixed length is a few vector stores. The next channel overwrites its excess.
        for (start, slope) in (0..run.len()).step_by(positions).zip(&mut slopes) {
            tile[start..start + LONG_CHANNEL].fill(slope);
        }
        with_slopes(run, &tile);
    }
}

fn repeating<T: Element>(buffers: Buffers<'_, T>, slopes: &[T]) {
    cycle::for_each_run(buffers, slopes, with_slopes);
}

#[inline]
fn with_slopes<T: Element>(buffers: Buffers<'_, T>, slopes: &[T]) {
    let table = PreluKernels::table(Form::Binary, T::DTYPE, Tier::Accurate);
    let kernel: &KernelInfo = table.expect("prelu's spec lists every element type").chosen();
    let (len, x, y) = buffers.into_raw();
    let slopes = &slopes[..len];
    // SAFETY: the table chose a kernel for `T` that this CPU runs. `Buffers` vouches for its
    // pointers, and `slopes` is as long. Being shared, it cannot overlap the output.
    unsafe { (kernel.row().run)(len, x.cast(), y.cast(), &[0.0; 4], slopes.as_ptr().cast()) }
}
