//! XNNPACK's operators, from the shared library in ExecuTorch's wheel.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use actkern::{DType, Element};
use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::case::{Case, Quantisation, TABLE_INPUT, TABLE_OUTPUT, Type, softmax_cols};
use crate::contender::{Contender, Repeated};

type Handle = *mut c_void;
type Status = c_int;
type Unused = *const c_void;
type Initialize = unsafe extern "C" fn(Unused) -> Status;
type CreateUnary = unsafe extern "C" fn(
    c_int,
    c_int,
    c_int,
    *const [f32; 4],
    Unused,
    *const Quantisation,
    *const Quantisation,
    u32,
    *mut Handle,
) -> Status;
type CreateSoftmax = unsafe extern "C" fn(u32, *mut Handle) -> Status;
type Reshape = unsafe extern "C" fn(Handle, usize, usize, usize, usize, Unused) -> Status;
type Setup = unsafe extern "C" fn(Handle, *const c_void, *mut c_void) -> Status;
type Run = unsafe extern "C" fn(Handle, Unused) -> Status;
type Delete = unsafe extern "C" fn(Handle) -> Status;

pub struct Xnnpack(&'static Library);

struct Operator {
    handle: Handle,
    delete: Delete,
}

impl Operator {
    /// Calls of an operator that was made for `len` elements, from `X` to `Y`.
    fn repeated<X, Y>(self, setup: Setup, run: Run, len: usize) -> Repeated<X, Y> {
        Box::new(move |x, y, calls| {
            let operator = &self;
            assert!(x.len() == len && y.len() == len);
            // SAFETY: the buffers have the operator's types and shape. XNNPACK may read a little
            // past the input, which is followed by `inputs::SLACK` more elements.
            unsafe {
                assert_eq!(setup(operator.handle, x.as_ptr().cast(), y.as_mut_ptr().cast()), 0);
                (0..calls).for_each(|_| assert_eq!(run(operator.handle, null()), 0));
            }
        })
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        // SAFETY: the handle is this value's own, or null, which the function refuses.
        unsafe { (self.delete)(self.handle) };
    }
}

impl Xnnpack {
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: `scripts/peers` names the pinned build, whose initialisers have no preconditions.
        let library = unsafe { Library::new(path) }.context("cannot load XNNPACK")?;
        let this = Self(Box::leak(Box::new(library)));
        // SAFETY: that is the function's type, and null asks for the default allocator.
        succeeded(unsafe { this.function::<Initialize>("xnn_initialize")?(null()) })?;
        Ok(this)
    }

    /// The operator is created and shaped here, untimed, and set up once a sample.
    pub fn contender<T: Copy>(&self, case: Case, len: usize) -> Result<Option<Contender<T>>> {
        let (dtype, size) = match case.dtype {
            Type::F32 => (1, 4),
            Type::F16 => (2, 2),
            Type::Bf16 => return Ok(None),
            Type::U8 => (4, 1),
        };
        assert_eq!(size_of::<T>(), size);
        // SAFETY: each function has the type that it is given, and the pointers outlive the calls.
        let (operator, setup, run) = unsafe {
            let mut operator =
                Operator { handle: null_mut(), delete: self.function("xnn_delete_operator")? };
            let setup: Setup = if case.op == "softmax" && case.dtype == Type::F32 {
                let create: CreateSoftmax = self.function("xnn_create_softmax_nc_f32")?;
                let reshape: Reshape = self.function("xnn_reshape_softmax_nc_f32")?;
                let cols = softmax_cols(len);
                succeeded(create(0, &mut operator.handle))?;
                succeeded(reshape(operator.handle, cols, cols, cols, len / cols, null()))?;
                self.function("xnn_setup_softmax_nc_f32")?
            } else {
                let Some(op) = op_code(case) else { return Ok(None) };
                let create: CreateUnary = self.function("xnn_create_unary_elementwise_nc")?;
                let reshape: Reshape = self.function("xnn_reshape_unary_elementwise_nc")?;
                let params = case.info().map(|op| op.example).unwrap_or_default();
                let [input, output] = [&TABLE_INPUT, &TABLE_OUTPUT]
                    .map(|codes| if case.dtype == Type::U8 { &raw const *codes } else { null() });
                let handle = &mut operator.handle;
                succeeded(create(op, dtype, dtype, &params, null(), input, output, 0, handle))?;
                succeeded(reshape(operator.handle, 1, len, len, len, null()))?;
                self.function("xnn_setup_unary_elementwise_nc")?
            };
            (operator, setup, self.function::<Run>("xnn_run_operator")?)
        };
        Ok(Some(Contender::Copying(operator.repeated(setup, run, len))))
    }

    /// `None` if this build does not convert between these types.
    pub fn convert<X: Element, Y: Element>(&self, len: usize) -> Result<Option<Repeated<X, Y>>> {
        const CONVERT: c_int = 5;
        const UNSUPPORTED: [Status; 2] = [4, 5];
        let [from, to] = [X::DTYPE, Y::DTYPE].map(|dtype| match dtype {
            DType::F32 => 1,
            DType::F16 => 2,
            DType::Bf16 => 14,
            _ => unreachable!("an element is a float"),
        });
        // SAFETY: each function has the type that it is given, and a conversion takes no parameters.
        unsafe {
            let mut operator =
                Operator { handle: null_mut(), delete: self.function("xnn_delete_operator")? };
            let create: CreateUnary = self.function("xnn_create_unary_elementwise_nc")?;
            let reshape: Reshape = self.function("xnn_reshape_unary_elementwise_nc")?;
            let handle = &mut operator.handle;
            match create(CONVERT, from, to, null(), null(), null(), null(), 0, handle) {
                status if UNSUPPORTED.contains(&status) => return Ok(None),
                status => succeeded(status)?,
            }
            succeeded(reshape(operator.handle, 1, len, len, len, null()))?;
            let setup = self.function("xnn_setup_unary_elementwise_nc")?;
            Ok(Some(operator.repeated(setup, self.function("xnn_run_operator")?, len)))
        }
    }

    /// # Safety
    ///
    /// `F` must be the function's type.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        Ok(*unsafe { self.0.get::<F>(name.as_bytes()) }?)
    }
}

/// Whether it has an operator for the case.
pub fn computes(case: Case) -> bool {
    case.dtype != Type::Bf16 && (case.op == "softmax" || op_code(case).is_some())
}

fn op_code(case: Case) -> Option<c_int> {
    Some(match case.op {
        "gelu_tanh" => 1,
        "clamp" => 4,
        "elu" => 7,
        "exp" => 8,
        "gelu" => 10,
        "hard_swish" => 11,
        "leaky_relu" => 12,
        "sigmoid" | "table" => 16,
        "tanh" => 20,
        _ => return None,
    })
}

fn succeeded(status: Status) -> Result<()> {
    ensure!(status == 0, "XNNPACK failed with status {status}");
    Ok(())
}
