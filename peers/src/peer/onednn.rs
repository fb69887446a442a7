//! oneDNN's normalisations, through its C API. The constants are those of its 3.13 headers.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::path::Path;
use std::ptr::{null, null_mut};

use actkern::{DType, Element};
use anyhow::{Context, Result, bail, ensure};
use libloading::Library;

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

/// A dense tensor, and how to normalise it. Its second axis holds the columns or channels.
pub struct Norm<'a, 'b, T> {
    pub kind: Kind,
    /// The length and the stride of each.
    pub axes: &'b [(usize, usize)],
    pub x: &'a [T],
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
    pub fn primitive<'a, T: Element>(
        &self,
        norm: &Norm<'a, '_, T>,
    ) -> Result<Option<Primitive<'a, T>>> {
        let (len, channels) = (norm.x.len(), norm.axes[1].0);
        assert_eq!(
            norm.axes.iter().map(|(len, stride)| (len - 1) * stride).sum::<usize>(),
            len - 1
        );
        assert!(norm.weight.len() == channels && norm.bias.is_none_or(|b| b.len() == channels));
        let (library, mut owned) = (self.library, Owned::default());
        let tensor = self.layout(&mut owned, T::DTYPE, norm.axes)?;
        let vector = self.layout(&mut owned, DType::F32, &[(channels, 1)])?;
        let Some(descriptor) = self.descriptor(&mut owned, norm, tensor)? else { return Ok(None) };

        let mut buffers = vec![
            (DST, tensor, null::<c_void>()),
            (SRC, tensor, norm.x.as_ptr().cast()),
            (SCALE, vector, norm.weight.as_ptr().cast()),
        ];
        buffers.extend(norm.bias.map(|bias| (SHIFT, vector, bias.as_ptr().cast())));
        let (mut arguments, mut handle, mut name) = (Vec::new(), null_mut(), null());
        // SAFETY: each function has the types that it is given, and every handle is live. The inputs
        // fit their layouts, as asserted, and are only read. The name is a C string of the descriptor's.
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
            Ok(Some(Primitive {
                name: CStr::from_ptr(name).to_string_lossy().into_owned(),
                handle: self.own(&mut owned, "primitive", handle)?,
                stream: self.stream,
                arguments,
                output: null_mut(),
                len,
                set_data: *library.get(b"dnnl_memory_set_data_handle")?,
                execute: *library.get(b"dnnl_primitive_execute")?,
                _owned: owned,
                inputs: PhantomData,
            }))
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

    fn descriptor<T>(
        &self,
        owned: &mut Owned,
        norm: &Norm<T>,
        tensor: Handle,
    ) -> Result<Option<Handle>> {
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

/// A primitive that is already created, and bound to its inputs.
pub struct Primitive<'a, T> {
    /// What oneDNN calls the implementation that it chose.
    pub name: String,
    handle: Handle,
    stream: Handle,
    /// The output is the first.
    arguments: Vec<Argument>,
    output: *mut T,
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
    pub fn run(&mut self, y: &mut [T]) {
        assert_eq!(y.len(), self.len);
        let (count, arguments) = (self.arguments.len() as c_int, self.arguments.as_ptr());
        // SAFETY: the handles are live, the inputs are still borrowed, and `y` fits the output's layout.
        unsafe {
            if self.output != y.as_mut_ptr() {
                self.output = y.as_mut_ptr();
                assert_eq!((self.set_data)(self.arguments[0].1, self.output.cast()), 0);
            }
            assert_eq!((self.execute)(self.handle, self.stream, count, arguments), 0);
        }
    }
}

fn succeeded(status: Status) -> Result<()> {
    ensure!(status == 0, "oneDNN failed with status {status}");
    Ok(())
}
