//! One call of a kernel's raw entry, on fenced buffers with canaries around each slice.

use std::cell::RefCell;
use std::ops::Range;
use std::ptr;

use actkern::__private::{Buffer, ByteMap, Params};
use actkern::{DType, KernelInfo, Shape, Stream};

use super::crash;
use super::fenced::Fenced;
use super::outcome::Outcome;

/// How far to each side of a slice the canaries reach.
const MARGIN: usize = 256;
/// Each stream has its own, so that a copy of the bytes past an input is seen too.
const CANARIES: [u8; 8] = [0xa5, 0xc9, 0x3c, 0x47, 0xd2, 0x6e, 0xb1, 0x58];

/// Where the slices lie in their buffers.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// Straight after an unreadable page.
    AfterFence,
    /// Straight before an unreadable page.
    BeforeFence,
    /// This many elements into a cache line, for `x`, `y` and each other stream.
    Offsets([usize; 3]),
}

/// Where `y` is. The value is that stream's position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    OverInput = 0,
    Apart = 1,
    OverSecond = 2,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub place: Place,
    pub output: Output,
}

impl Layout {
    pub const ALIGNED: Self = Self { place: Place::Offsets([0; 3]), output: Output::Apart };
}

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub rows: usize,
    pub cols: usize,
    /// Between rows, a stream has this many elements for each of its position and 1.
    pub padding: usize,
}

impl Extent {
    pub fn row(cols: usize) -> Self {
        Self { rows: 1, cols, padding: 0 }
    }

    /// The rows and columns of a stream's values.
    pub fn of(self, stream: &Stream) -> (usize, usize) {
        match stream.shape {
            Shape::Column => (1, self.cols),
            Shape::Row => (self.rows, 1),
            _ => (self.rows, self.cols),
        }
    }
}

pub enum Scalars<'a> {
    Params(Params),
    Map(&'a ByteMap),
}

/// Calls a kernel that this CPU runs, with these bits in its streams, and gives their bits afterwards.
pub fn run_fenced(
    kernel: &'static KernelInfo,
    layout: Layout,
    scalars: &Scalars<'_>,
    extent: Extent,
    before: &[Vec<u32>],
) -> Outcome<Vec<Vec<u32>>> {
    let (streams, written) = (kernel.signature().streams, layout.output as usize);
    let scalars = match (scalars, kernel.dtype() == DType::U8) {
        (Scalars::Params(params), false) => ptr::from_ref(params).cast(),
        (Scalars::Map(map), true) => ptr::from_ref(*map).cast(),
        _ => panic!("a byte kernel, and no other, takes a map"),
    };
    assert!(kernel.isa().is_supported() && before.len() == streams.len());
    assert!(
        streams[written].dtype == streams[1].dtype
            && extent.of(&streams[written]) == extent.of(&streams[1])
    );
    if extent.rows * extent.cols == 0 {
        return Ok(before.to_vec());
    }

    let most_bytes = 4 * extent.rows * (2 * extent.cols + extent.padding * streams.len());
    with_buffers(most_bytes + 4 * MARGIN, |fenced| {
        let slice = |(at, buffer)| {
            Slice::new(Fenced::bytes(buffer), at, &streams[at], layout.place, extent)
        };
        let mut slices: Vec<Slice<'_>> = (0..streams.len()).zip(fenced).map(slice).collect();
        slices.iter_mut().zip(before).for_each(|(slice, values)| slice.fill(values));
        let mut buffers: Vec<Buffer> = slices.iter_mut().map(Slice::buffer).collect();
        buffers[1] = buffers[written];
        // SAFETY: the CPU runs the kernel, which has its scalars, and a buffer of the right size for
        // each stream. Only `y` may be an input too, and then it is exactly that.
        crash::blaming(kernel.name(), || unsafe {
            kernel.facts().run.call(extent.cols, buffers.as_ptr(), scalars, extent.rows)
        });

        let mut after: Vec<Vec<u32>> = slices.iter().map(Slice::read).collect::<Outcome<_>>()?;
        for (at, stream) in
            streams.iter().enumerate().filter(|&(at, stream)| !stream.is_output && at != written)
        {
            if let Some(changed) =
                after[at].iter().zip(&before[at]).position(|(now, was)| now != was)
            {
                return Err(format!("wrote to element {changed} of the input `{}`", stream.name));
            }
        }
        after.swap(1, written);
        Ok(after)
    })
    .map_err(|fault| format!("{fault}, with {extent:?} and {layout:?}"))
}

/// Lends this thread's buffers, each of at least `size` bytes.
fn with_buffers<R>(size: usize, body: impl FnOnce(&mut [Fenced]) -> R) -> R {
    thread_local! {
        static BUFFERS: RefCell<Vec<Fenced>> = const { RefCell::new(Vec::new()) };
    }
    BUFFERS.with_borrow_mut(|buffers| {
        if buffers.first_mut().is_none_or(|buffer| buffer.bytes().len() < size) {
            *buffers = CANARIES.map(|_| Fenced::new(size)).into();
        }
        body(buffers)
    })
}

/// The part of a buffer that a kernel is given.
struct Slice<'a> {
    buffer: &'a mut [u8],
    stream: &'a Stream,
    canary: u8,
    /// The bytes of each row.
    rows: Vec<Range<usize>>,
    stride: usize,
}

impl<'a> Slice<'a> {
    fn new(
        buffer: &'a mut [u8],
        at: usize,
        stream: &'a Stream,
        place: Place,
        extent: Extent,
    ) -> Self {
        let ((rows, cols), size) = (extent.of(stream), stream.dtype.size());
        let cols = cols * stream.shape.width().max(1);
        let stride = if stream.shape == Shape::Column {
            0
        } else {
            (cols + extent.padding * (at + 1)) * size
        };
        // Without unreadable pages, only canaries can see a stray write.
        let inset = if cfg!(any(unix, windows)) { 0 } else { MARGIN };
        let start = match place {
            Place::AfterFence => inset,
            Place::BeforeFence => buffer.len() - inset - (rows - 1) * stride - cols * size,
            Place::Offsets(offsets) => MARGIN + offsets[at.min(2)] * size % 64,
        };
        let rows =
            (0..rows).map(|row| start + row * stride).map(|start| start..start + cols * size);
        Self { buffer, stream, canary: CANARIES[at], rows: rows.collect(), stride }
    }

    fn buffer(&mut self) -> Buffer {
        Buffer {
            start: self.buffer.as_mut_ptr().wrapping_add(self.rows[0].start),
            stride: self.stride,
        }
    }

    fn with_margins(&self) -> Range<usize> {
        self.rows[0].start.saturating_sub(MARGIN)
            ..self.buffer.len().min(self.rows[self.rows.len() - 1].end + MARGIN)
    }

    fn fill(&mut self, values: &[u32]) {
        let (whole, size) = (self.with_margins(), self.stream.dtype.size());
        self.buffer[whole].fill(self.canary);
        // The other value of each pair is a canary.
        let canary = u32::from_ne_bytes([self.canary; 4]);
        let values: &[u32] = match self.stream.shape {
            Shape::Even => &values.iter().flat_map(|&value| [value, canary]).collect::<Vec<_>>(),
            Shape::Odd => &values.iter().flat_map(|&value| [canary, value]).collect::<Vec<_>>(),
            _ => values,
        };
        assert_eq!(values.len() * size, self.rows.len() * self.rows[0].len());
        for (row, values) in self.rows.iter().zip(values.chunks(self.rows[0].len() / size)) {
            for (element, &value) in self.buffer[row.clone()].chunks_exact_mut(size).zip(values) {
                match element {
                    [byte] => *byte = value as u8,
                    [_, _] => element.copy_from_slice(&(value as u16).to_ne_bytes()),
                    _ => element[..4].copy_from_slice(&value.to_ne_bytes()),
                }
            }
        }
    }

    /// The values, if the canaries around each row are whole.
    fn read(&self) -> Outcome<Vec<u32>> {
        let (whole, name) = (self.with_margins(), self.stream.name);
        let is_whole = |gap: Range<usize>| {
            self.buffer[gap].iter().fold(true, |all, &byte| all & (byte == self.canary))
        };
        if !is_whole(whole.start..self.rows[0].start) {
            return Err(format!("wrote before the start of `{name}`"));
        }
        let mut values = Vec::new();
        for (at, row) in self.rows.iter().enumerate() {
            if !is_whole(row.end..self.rows.get(at + 1).map_or(whole.end, |next| next.start)) {
                return Err(format!("wrote past the end of row {at} of `{name}`"));
            }
            let bytes = &self.buffer[row.clone()];
            match self.stream.dtype.size() {
                1 => values.extend(bytes.iter().map(|&byte| u32::from(byte))),
                2 => values.extend(
                    bytes
                        .as_chunks()
                        .0
                        .iter()
                        .map(|&element| u32::from(u16::from_ne_bytes(element))),
                ),
                _ => values
                    .extend(bytes.as_chunks().0.iter().map(|&element| u32::from_ne_bytes(element))),
            }
        }
        let is_odd = usize::from(self.stream.shape == Shape::Odd);
        Ok(match self.stream.shape.width() {
            2 => values.into_iter().skip(is_odd).step_by(2).collect(),
            _ => values,
        })
    }
}
