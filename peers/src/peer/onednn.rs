//! oneDNN's primitives, through its C API. The constants are those of its 3.13 headers.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::path::Path;
use std::ptr::{null, null_mut};

use actkern::{DType, Element};
use anyhow::{Context, Result, bail, ensure};
use libloading::Library;

use crate::case::Case;

type Handle = *mut c_void;
type Status = c_int;
type Dims = [i64; 12];
type Destroy = unsafe extern "C" fn(Handle) -> Status;
type SetData = unsafe extern "C" fn(Handle, *mut c_void) -> Status;
type Execute = unsafe extern "C" fn(Handle, Handle, c_int, *const Argument) -> Status;

const UNIMPLEMENTED: Status = 3;
const CPU: c_int = 1;
const IN_ORDER: c_uint = 1;
const FORWARD_INFERENCE: c_int = 96;
const SWISH: c_int = 44;
const SOFTMAX: c_int = 0x30000;
const IMPLEMENTATION_NAME: c_int = 8;
const USE_SCALE: c_uint = 0x2;
const USE_SHIFT: c_uint = 0x4;
const RMS_NORM: c_uint = 0x20;
const SRC: c_int = 1;
const DST: c_int = 17;
const SCALE: c_int = 51;
const SHIFT: c_int = 52;

/// Looks a function up and calls it, for its status. Each argument is given with its C type.
macro_rules! call {
    ($library:expr, $name:literal $(, $argument:expr => $type:ty)*) => {
        $library.get::<unsafe extern "C" fn($($type),*) -> Status>($name.as_bytes())?($($argument),*)
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Rms,
    Layer,
    GroupsWithSilu(usize),
}

/// An algorithm of one input: element-wise with its two parameters, or over rows.
#[derive(Clone, Copy)]
pub enum Function {
    Eltwise(c_int, f32, f32),
    Softmax,
    LogSoftmax,
}

impl Function {
    pub fn of(case: Case) -> Option<Self> {
        let [first, second, ..] = case.info().map(|op| op.example).unwrap_or_default();
        let (algorithm, alpha, beta) = match case.op {
            "softmax" => return Some(Self::Softmax),
            "relu" | "leaky_relu" => (32, first, 0.0),
            "tanh" => (33, 0.0, 0.0),
            "elu" => (34, first, 0.0),
            "softplus" => (39, first, 0.0),
            "log_sigmoid" => (39, -1.0, 0.0),
            "hard_sigmoid" => (40, first, second),
            "sigmoid" => (41, 0.0, 0.0),
            "exp" => (42, 0.0, 0.0),
            "gelu_tanh" => (43, 0.0, 0.0),
            "silu" => (SWISH, 1.0, 0.0),
            "swish" => (SWISH, first, 0.0),
            "quick_gelu" => (SWISH, 1.702, 0.0),
            "log" => (45, 0.0, 0.0),
            "clamp" => (46, first, second),
            "relu6" => (46, 0.0, 6.0),
            "gelu" => (49, 0.0, 0.0),
            "mish" => (51, 0.0, 0.0),
            "hard_swish" => (52, 1.0 / 6.0, 0.5),
            _ => return None,
        };
        Some(Self::Eltwise(algorithm, alpha, beta))
    }
}

/// A dense tensor, and how to normalise it. Its second axis holds the columns or channels.
pub struct Norm<'a, 'b> {
    pub kind: Kind,
    /// The length and the stride of each.
    pub axes: &'b [(usize, usize)],
    pub weight: &'a [f32],
    pub bias: Option<&'a [f32]>,
    pub epsilon: f32,
}

#[repr(C)]
struct Argument(c_int, Handle);

/// Objects of oneDNN's, which are destroyed newest first.
#[derive(Default)]
struct Owned(Vec<(Handle, Destroy)>);

impl Drop for Owned {
    fn drop(&mut self) {
        for &(handle, destroy) in self.0.iter().rev() {
            // SAFETY: the handle is this value's own, and the function is that of its kind.
            unsafe { destroy(handle) };
        }
    }
}

pub struct Onednn {
    library: &'static Library,
    engine: Handle,
    stream: Handle,
}

impl Onednn {
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: `scripts/peers` names the pinned build, whose initialisers have no preconditions.
        let library = unsafe { Library::new(path) }.context("cannot load oneDNN")?;
        let library = &*Box::leak(Box::new(library));
        let (mut engine, mut stream) = (null_mut(), null_mut());
        // SAFETY: each function has the types that it is given, and the handles are writable.
        unsafe {
            library.get::<unsafe extern "C" fn(c_int)>(b"omp_set_num_threads")?(1);
            succeeded(call!(library, "dnnl_engine_create",
                &mut engine => *mut Handle, CPU => c_int, 0 => usize))?;
            succeeded(call!(library, "dnnl_stream_create",
                &mut stream => *mut Handle, engine => Handle, IN_ORDER => c_uint))?;
        }
        Ok(Self { library, engine, stream })
    }

    /// `None` if oneDNN has no implementation for this CPU.
    pub fn norm<'a, T: Element>(&self, norm: &Norm<'a, '_>) -> Result<Option<Primitive<'a, T>>> {
        let len = 1 + norm.axes.iter().map(|(len, stride)| (len - 1) * stride).sum::<usize>();
        let (channels, mut owned) = (norm.axes[1].0, Owned::default());
        assert!(norm.weight.len() == channels && norm.bias.is_none_or(|b| b.len() == channels));
        let tensor = self.layout(&mut owned, T::DTYPE, norm.axes)?;
        let vector = self.layout(&mut owned, DType::F32, &[(channels, 1)])?;
        let Some(descriptor) = self.descriptor(&mut owned, norm, tensor)? else { return Ok(None) };
        let mut others = vec![(SCALE, vector, norm.weight.as_ptr().cast())];
        others.extend(norm.bias.map(|bias| (SHIFT, vector, bias.as_ptr().cast())));
        // SAFETY: the weight and the bias fit their layout, as asserted, and `len` is the tensor's extent.
        unsafe { self.primitive(owned, descriptor, (tensor, len), others).map(Some) }
    }

    /// Likewise, for dense rows.
    pub fn function<T: Element>(
        &self,
        function: Function,
        rows: usize,
        cols: usize,
    ) -> Result<Option<Primitive<'static, T>>> {
        let (library, mut owned, mut handle) = (self.library, Owned::default(), null_mut());
        let tensor = self.layout(&mut owned, T::DTYPE, &[(rows, cols), (cols, 1)])?;
        // SAFETY: each function has the types that it is given, and every handle is live or, where
        // that asks for a default, null. The tensor has `rows * cols` elements.
        unsafe {
            let status = if let Function::Eltwise(algorithm, alpha, beta) = function {
                call!(library, "dnnl_eltwise_forward_primitive_desc_create",
                    &mut handle => *mut Handle, self.engine => Handle, FORWARD_INFERENCE => c_int,
                    algorithm => c_int, tensor => Handle, tensor => Handle, alpha => f32, beta => f32,
                    null_mut() => Handle)
            } else {
                let algorithm = SOFTMAX + c_int::from(matches!(function, Function::LogSoftmax));
                call!(library, "dnnl_softmax_forward_primitive_desc_create",
                    &mut handle => *mut Handle, self.engine => Handle, FORWARD_INFERENCE => c_int,
                    algorithm => c_int, tensor => Handle, tensor => Handle, 1 => c_int, null_mut() => Handle)
            };
            if status == UNIMPLEMENTED {
                return Ok(None);
            }
            succeeded(status)?;
            let descriptor = self.own(&mut owned, "primitive_desc", handle)?;
            self.primitive(owned, descriptor, (tensor, rows * cols), Vec::new()).map(Some)
        }
    }

    /// # Safety
    ///
    /// `owned` must hold the handles, `tensor` must span `len` of `T`, and each of `others` must
    /// fit its layout and live for `'a`.
    unsafe fn primitive<'a, T>(
        &self,
        mut owned: Owned,
        descriptor: Handle,
        (tensor, len): (Handle, usize),
        others: Vec<(c_int, Handle, *const c_void)>,
    ) -> Result<Primitive<'a, T>> {
        let library = self.library;
        let buffers = [(DST, tensor, null()), (SRC, tensor, null())].into_iter().chain(others);
        let (mut arguments, mut handle, mut name) = (Vec::new(), null_mut(), null());
        // SAFETY: each function has the types that it is given, and every handle is live. The inputs
        // fit their layouts, and are only read. The name is a C string of the descriptor's.
        unsafe {
            for (role, layout, data) in buffers {
                succeeded(call!(library, "dnnl_memory_create", &mut handle => *mut Handle,
                    layout => Handle, self.engine => Handle, data => *const c_void))?;
                arguments.push(Argument(role, self.own(&mut owned, "memory", handle)?));
            }
            succeeded(call!(library, "dnnl_primitive_desc_query", descriptor => Handle,
                IMPLEMENTATION_NAME => c_int, 0 => c_int, &mut name => *mut *const c_char))?;
            succeeded(call!(library, "dnnl_primitive_create",
                &mut handle => *mut Handle, descriptor => Handle))?;
            Ok(Primitive {
                name: CStr::from_ptr(name).to_string_lossy().into_owned(),
                handle: self.own(&mut owned, "primitive", handle)?,
                stream: self.stream,
                arguments,
                bound: [null_mut(); 2],
                len,
                set_data: *library.get(b"dnnl_memory_set_data_handle")?,
                execute: *library.get(b"dnnl_primitive_execute")?,
                _owned: owned,
                inputs: PhantomData,
            })
        }
    }

    fn layout(&self, owned: &mut Owned, dtype: DType, axes: &[(usize, usize)]) -> Result<Handle> {
        let dtype = match dtype {
            DType::Bf16 => 2,
            DType::F32 => 3,
            _ => bail!("oneDNN is timed in f32 and bf16 only"),
        };
        let (mut lens, mut strides, mut handle) = (Dims::default(), Dims::default(), null_mut());
        for (axis, &(len, stride)) in axes.iter().enumerate() {
            (lens[axis], strides[axis]) = (len as i64, stride as i64);
        }
        // SAFETY: those are the function's types, and it gives a new memory descriptor.
        unsafe {
            succeeded(call!(self.library, "dnnl_memory_desc_create_with_strides",
                &mut handle => *mut Handle, axes.len() as c_int => c_int, &lens => *const Dims,
                dtype => c_int, &strides => *const Dims))?;
            self.own(owned, "memory_desc", handle)
        }
    }

    fn descriptor(&self, owned: &mut Owned, norm: &Norm, tensor: Handle) -> Result<Option<Handle>> {
        let (library, mut handle) = (self.library, null_mut());
        let flags = USE_SCALE
            | norm.bias.map_or(0, |_| USE_SHIFT)
            | if norm.kind == Kind::Rms { RMS_NORM } else { 0 };
        // SAFETY: each function has the types that it is given, and every handle is live or, where
        // that asks for a default, null.
        unsafe {
            let status = if let Kind::GroupsWithSilu(groups) = norm.kind {
                succeeded(call!(library, "dnnl_post_ops_create", &mut handle => *mut Handle))?;
                let ops = self.own(owned, "post_ops", handle)?;
                succeeded(call!(library, "dnnl_post_ops_append_eltwise",
                    ops => Handle, SWISH => c_int, 1.0 => f32, 0.0 => f32))?;
                succeeded(
                    call!(library, "dnnl_primitive_attr_create", &mut handle => *mut Handle),
                )?;
                let attributes = self.own(owned, "primitive_attr", handle)?;
                succeeded(call!(library, "dnnl_primitive_attr_set_post_ops",
                    attributes => Handle, ops => Handle))?;
                call!(library, "dnnl_group_normalization_forward_primitive_desc_create",
                    &mut handle => *mut Handle, self.engine => Handle, FORWARD_INFERENCE => c_int,
                    tensor => Handle, tensor => Handle, groups as i64 => i64, norm.epsilon => f32,
                    flags => c_uint, attributes => Handle)
            } else {
                call!(library, "dnnl_layer_normalization_forward_primitive_desc_create",
                    &mut handle => *mut Handle, self.engine => Handle, FORWARD_INFERENCE => c_int,
                    tensor => Handle, tensor => Handle, null_mut() => Handle, norm.epsilon => f32,
                    flags => c_uint, null_mut() => Handle)
            };
            if status == UNIMPLEMENTED {
                return Ok(None);
            }
            succeeded(status)?;
            self.own(owned, "primitive_desc", handle).map(Some)
        }
    }

    /// # Safety
    ///
    /// `handle` must be an object of this `kind` that nothing else destroys.
    unsafe fn own(&self, owned: &mut Owned, kind: &str, handle: Handle) -> Result<Handle> {
        // SAFETY: every kind's destructor has this type, and the library is never unloaded.
        let destroy = *unsafe { self.library.get(format!("dnnl_{kind}_destroy").as_bytes()) }?;
        owned.0.push((handle, destroy));
        Ok(handle)
    }
}

/// A primitive that is already created, and bound to any weights.
pub struct Primitive<'a, T> {
    /// What oneDNN calls the implementation that it chose.
    pub name: String,
    handle: Handle,
    stream: Handle,
    /// The output is the first, and then the input.
    arguments: Vec<Argument>,
    bound: [*mut T; 2],
    len: usize,
    set_data: SetData,
    execute: Execute,
    _owned: Owned,
    inputs: PhantomData<&'a [T]>,
}

impl<T> Primitive<'_, T> {
    pub fn is_reference(&self) -> bool {
        self.name.contains("ref")
    }

    /// A CPU stream under OpenMP is synchronous, so there is nothing to wait for.
    pub fn run(&mut self, x: &[T], y: &mut [T]) {
        assert!(x.len() == self.len && y.len() == self.len);
        let (count, arguments) = (self.arguments.len() as c_int, self.arguments.as_ptr());
        // SAFETY: the handles are live, the weights are still borrowed, and `x` and `y` fit their
        // layout. `x` is only read.
        unsafe {
            let buffers = [y.as_mut_ptr(), x.as_ptr().cast_mut()];
            if self.bound != buffers {
                self.bound = buffers;
                for (argument, buffer) in self.arguments.iter().zip(buffers) {
                    assert_eq!((self.set_data)(argument.1, buffer.cast()), 0);
                }
            }
            assert_eq!((self.execute)(self.handle, self.stream, count, arguments), 0);
        }
    }
}

fn succeeded(status: Status) -> Result<()> {
    ensure!(status == 0, "oneDNN failed with status {status}");
    Ok(())
}
