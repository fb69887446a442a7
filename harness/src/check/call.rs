//! One call of a kernel's raw entry, on fenced buffers with canaries around each slice.

use std::cell::RefCell;
use std::ops::Range;
use std::ptr;

use actkern::__private::{ByteMap, Catalog, In, OpInfo, Out, Params};
use actkern::{DType, Form, KernelInfo};

use super::fenced::Fenced;
use super::inputs::Input;
use super::{Outcome, crash, width};
use crate::judge::Subject;

/// How far to each side of a slice the canaries reach.
const MARGIN: usize = 256;
/// Each buffer has its own, so that a copy of the bytes past an input is seen too.
const CANARIES: [[u8; MARGIN]; 3] = [[0xa5; MARGIN], [0x3c; MARGIN], [0xc9; MARGIN]];
const ROLES: [&str; 3] = ["input", "second input", "output"];

/// Where the slices lie in their buffers.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// Straight after an unreadable page.
    AfterFence,
    /// Straight before an unreadable page.
    BeforeFence,
    /// This many elements into a cache line, for the input, the second input and the output.
    Offsets([usize; 3]),
}

/// Which buffer the kernel writes. The value is that buffer's index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    OverInput = 0,
    OverSecond = 1,
    Apart = 2,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub place: Place,
    pub output: Output,
}

impl Layout {
    pub const USUAL: Self = Self { place: Place::Offsets([0; 3]), output: Output::Apart };
}

/// A kernel that this CPU runs.
pub struct Caller {
    pub kernel: &'static KernelInfo,
    pub op: &'static OpInfo,
    /// The elements that one pass of the main loop takes.
    pub block: usize,
}

impl Caller {
    pub fn new(catalog: &Catalog, kernel: &'static KernelInfo) -> Outcome<Self> {
        if !kernel.isa().is_supported() {
            return Err(format!("this CPU does not run `{}`", kernel.isa()));
        }
        let op = catalog.op(kernel.op());
        let op = op.ok_or_else(|| format!("the catalog has no op `{}`", kernel.op()))?;
        Ok(Self { kernel, op, block: width::block_len(kernel) })
    }

    pub fn has_second(&self) -> bool {
        self.kernel.form() != Form::Plain
    }

    /// The results' bits, for the nearest parameters that the kernel serves.
    pub fn run(&self, params: Params, inputs: &[Input]) -> Outcome<Vec<u32>> {
        self.run_in(Layout::USUAL, params, inputs, |_| 0x5a5a_5a5a)
    }

    /// Like `run`. An output of its own holds `junk(index)` beforehand.
    pub fn run_in(
        &self,
        layout: Layout,
        params: Params,
        inputs: &[Input],
        junk: impl Fn(usize) -> u32,
    ) -> Outcome<Vec<u32>> {
        let params = Subject::from(self.kernel).nearest_params(params);
        run_fenced(self.kernel, layout, &params, None, inputs, junk)
    }
}

/// The results' bits from a kernel that this CPU runs. A byte kernel, and no other, takes a `map`.
pub fn run_fenced(
    kernel: &'static KernelInfo,
    layout: Layout,
    params: &Params,
    map: Option<&ByteMap>,
    inputs: &[Input],
    junk: impl Fn(usize) -> u32,
) -> Outcome<Vec<u32>> {
    assert!(kernel.isa().is_supported() && map.is_some() == (kernel.dtype() == DType::U8));
    let fences = Fences { kernel, has_second: kernel.form() != Form::Plain, stores: true, layout };
    between_fences(fences, inputs, junk, |x, y, second| {
        let second = map.map_or(second, |map| ptr::from_ref(map).cast());
        // SAFETY: the CPU runs the kernel, which has its map and the slices that its form uses.
        unsafe { (kernel.row().run)(inputs.len(), x, y, params, second) }
    })
}

/// The buffers of one call, and what the kernel may do to them.
pub struct Fences {
    pub kernel: &'static KernelInfo,
    pub has_second: bool,
    pub stores: bool,
    pub layout: Layout,
}

/// Makes `call(x, y, second)`, and gives the bits that it stores.
///
/// Each slice has `inputs.len()` aligned elements, and the output is an input or apart from both.
pub fn between_fences(
    Fences { kernel, has_second, stores, layout }: Fences,
    inputs: &[Input],
    junk: impl Fn(usize) -> u32,
    call: impl FnOnce(In, Out, In),
) -> Outcome<Vec<u32>> {
    let size = kernel.dtype().size();
    let before = |role: usize, index: usize| match role {
        0 => inputs[index].x,
        1 => inputs[index].second,
        _ => junk(index),
    };
    let written = layout.output as usize;
    let is_used = [true, has_second, layout.output == Output::Apart];

    with_buffers(inputs.len() * size + 4 * MARGIN, |buffers| {
        let mut slices = [None, None, None];
        for (role, buffer) in buffers.iter_mut().enumerate().filter(|(role, _)| is_used[*role]) {
            let mut slice = Slice::new(buffer.bytes(), role, layout.place, inputs.len(), size);
            slice.fill(|index| before(role, index));
            slices[role] = Some(slice);
        }
        let starts = slices.each_mut().map(|s| s.as_mut().map_or(ptr::null_mut(), Slice::start));
        assert!(is_used[written], "a plain kernel has no second input to write over");
        crash::blaming(kernel.name(), || call(starts[0], starts[written], starts[1]));

        let mut results = Vec::new();
        for slice in slices.iter().flatten() {
            slice.check_canaries()?;
            let values = slice.read();
            if slice.role == written && stores {
                results = values;
            } else if let Some(at) = (0..values.len()).find(|&i| values[i] != before(slice.role, i))
            {
                return Err(format!("wrote to element {at} of the {}", ROLES[slice.role]));
            }
        }
        Ok(results)
    })
    .map_err(|fault| format!("{fault}, at length {} with {layout:?}", inputs.len()))
}

/// Lends this thread's buffers, each of at least `size` bytes.
fn with_buffers<R>(size: usize, body: impl FnOnce(&mut [Fenced]) -> R) -> R {
    thread_local! {
        static BUFFERS: RefCell<Vec<Fenced>> = const { RefCell::new(Vec::new()) };
    }
    BUFFERS.with_borrow_mut(|buffers| {
        if buffers.first_mut().is_none_or(|buffer| buffer.bytes().len() < size) {
            *buffers = ROLES.map(|_| Fenced::new(size)).into();
        }
        body(buffers)
    })
}

/// The part of a buffer that a kernel is given.
struct Slice<'a> {
    buffer: &'a mut [u8],
    bytes: Range<usize>,
    role: usize,
    element_size: usize,
}

impl<'a> Slice<'a> {
    fn new(
        buffer: &'a mut [u8],
        role: usize,
        place: Place,
        len: usize,
        element_size: usize,
    ) -> Self {
        // Without unreadable pages, only canaries can see a stray write.
        let inset = if cfg!(any(unix, windows)) { 0 } else { MARGIN };
        let start = match place {
            Place::AfterFence => inset,
            Place::BeforeFence => buffer.len() - inset - len * element_size,
            Place::Offsets(offsets) => MARGIN + offsets[role] * element_size % 64,
        };
        Self { buffer, bytes: start..start + len * element_size, role, element_size }
    }

    fn start(&mut self) -> *mut () {
        self.buffer.as_mut_ptr().wrapping_add(self.bytes.start).cast()
    }

    fn margins(&self) -> [Range<usize>; 2] {
        let Range { start, end } = self.bytes;
        [start.saturating_sub(MARGIN)..start, end..self.buffer.len().min(end + MARGIN)]
    }

    fn fill(&mut self, value: impl Fn(usize) -> u32) {
        for margin in self.margins() {
            self.buffer[margin].fill(CANARIES[self.role][0]);
        }
        let bytes = &mut self.buffer[self.bytes.clone()];
        if self.element_size == 1 {
            bytes.iter_mut().enumerate().for_each(|(index, byte)| *byte = value(index) as u8);
        } else if self.element_size == 2 {
            let elements = bytes.as_chunks_mut().0.iter_mut().enumerate();
            elements.for_each(|(index, element)| *element = (value(index) as u16).to_ne_bytes());
        } else {
            let elements = bytes.as_chunks_mut().0.iter_mut().enumerate();
            elements.for_each(|(index, element)| *element = value(index).to_ne_bytes());
        }
    }

    fn read(&self) -> Vec<u32> {
        let bytes = &self.buffer[self.bytes.clone()];
        if self.element_size == 1 {
            bytes.iter().map(|&byte| byte.into()).collect()
        } else if self.element_size == 2 {
            bytes.as_chunks().0.iter().map(|&element| u16::from_ne_bytes(element).into()).collect()
        } else {
            bytes.as_chunks().0.iter().map(|&element| u32::from_ne_bytes(element)).collect()
        }
    }

    fn check_canaries(&self) -> Outcome {
        for (margin, side) in self.margins().into_iter().zip(["before the start", "past the end"]) {
            if self.buffer[margin.clone()] != CANARIES[self.role][..margin.len()] {
                return Err(format!("wrote {side} of the {}", ROLES[self.role]));
            }
        }
        Ok(())
    }
}
