//! The AVX2 functions of glibc's vector maths library.

use std::arch::x86_64::__m256;

use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::case::Case;
use crate::contender::Contender;

// Both sides are compiled for AVX2, so both pass the vector in a register.
#[allow(improper_ctypes_definitions)]
type Function = unsafe extern "C" fn(__m256) -> __m256;

pub struct Libmvec(&'static Library);

impl Libmvec {
    pub fn open() -> Result<Self> {
        let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        ensure!(has_avx2, "this benchmark needs a CPU with AVX2 and FMA");
        // SAFETY: it is part of glibc, and loading it has no preconditions.
        let library = unsafe { Library::new("libmvec.so.1") }.context("cannot load libmvec")?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// Which functions there are depends on the version of glibc.
    pub fn contender(&self, case: Case) -> Option<Contender<f32>> {
        let name = format!("_ZGVdN8v_{}f", case.op);
        // SAFETY: the name's prefix encodes this signature, and the library is never unloaded.
        let function = *unsafe { self.0.get::<Function>(name.as_bytes()) }.ok()?;
        // SAFETY: `open` has checked the CPU.
        Some(Contender::copying(move |x, y| unsafe { map(function, x, y) }))
    }
}

#[target_feature(enable = "avx2,fma")]
fn map(function: Function, x: &[f32], y: &mut [f32]) {
    // SAFETY: a vector is eight floats, and the function takes any.
    let call = |x: [f32; 8]| unsafe {
        std::mem::transmute::<__m256, [f32; 8]>(function(std::mem::transmute::<[f32; 8], __m256>(
            x,
        )))
    };
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks(), y.as_chunks_mut());
    for (x, y) in x.iter().zip(y) {
        *y = call(*x);
    }
    if !x_rest.is_empty() {
        let padded = std::array::from_fn(|lane| x_rest[lane.min(x_rest.len() - 1)]);
        y_rest.copy_from_slice(&call(padded)[..x_rest.len()]);
    }
}
