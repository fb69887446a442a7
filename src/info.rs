//! The description of one kernel.

use core::fmt;

use crate::entry::{AsmEntry, Entry, FoldEntry};
use crate::{DType, Isa};

/// How much accuracy a kernel trades for speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tier {
    /// Keeps tails and subnormals, and gives the same bits on every ISA with FMA.
    Accurate,
    /// See [`Activation::fast`](crate::Activation::fast).
    Fast,
}

/// What a kernel computes from its op `f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Form {
    /// `f(x)`.
    Plain,
    /// `f(x, second)`, for an op with two inputs.
    Binary,
    /// `f(x) * second`.
    Gated,
    /// `f(x + second)`.
    Bias,
    /// One pass of a row op such as [`softmax`](crate::softmax), which alone calls it.
    /// Passes and their names may change in any release.
    Pass,
}

/// The facts behind a [`KernelInfo`].
#[derive(Clone, Copy)]
pub struct Row {
    /// The kernel's name.
    pub name: &'static str,
    /// The op's name.
    pub op: &'static str,
    /// The variant's name, or nothing.
    pub variant: &'static str,
    /// The element type.
    pub dtype: DType,
    /// The tier.
    pub tier: Tier,
    /// The form.
    pub form: Form,
    /// The ISA that `run` needs.
    pub isa: Isa,
    /// The number at the end of the name.
    pub unroll: u16,
    /// The declared bound.
    pub max_ulp: f32,
    /// Whether it meets its tier's contract, so that dispatch may pick it.
    pub eligible: bool,
    /// Whether it rounds the parameters to f16, and so serves only those that are exact there.
    pub rounds_params: bool,
    /// The kernel.
    pub run: Entry,
    /// The routine behind `run`, if that is in assembly.
    pub assembly: Option<AsmEntry>,
    /// For a pass that folds its results: `run`, with the fold returned.
    pub fold: Option<FoldEntry>,
}

/// What one kernel is. [`kernels`](crate::kernels) lists them.
pub struct KernelInfo(Row);

impl KernelInfo {
    /// # Safety
    ///
    /// `run` must be sound whenever the obligations of [`Entry`] are met for the given dtype, form
    /// and ISA, and must then write every element of its output, unless it is a pass that
    /// does not store.
    #[doc(hidden)]
    pub const unsafe fn new(
        (name, op, variant): (&'static str, &'static str, &'static str),
        (dtype, tier, form): (DType, Tier, Form),
        (isa, unroll): (Isa, u16),
        (max_ulp, eligible, rounds_params): (f32, bool, bool),
        (run, assembly): (Entry, Option<AsmEntry>),
    ) -> Self {
        Self(Row {
            name,
            op,
            variant,
            dtype,
            tier,
            form,
            isa,
            unroll,
            max_ulp,
            eligible,
            rounds_params,
            run,
            assembly,
            fold: None,
        })
    }

    /// # Safety
    ///
    /// `fold` must be sound whenever the row's `run` is.
    #[doc(hidden)]
    pub const unsafe fn folding(self, fold: FoldEntry) -> Self {
        Self(Row { fold: Some(fold), ..self.0 })
    }

    #[doc(hidden)]
    #[inline]
    pub const fn row(&self) -> &Row {
        &self.0
    }

    /// The name, such as `f32_elu_avx2_rr1_p6_x32`.
    pub const fn name(&self) -> &'static str {
        self.0.name
    }

    /// The op's name, such as `elu`.
    pub const fn op(&self) -> &'static str {
        self.0.op
    }

    /// The element type.
    pub const fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// The accuracy tier.
    pub const fn tier(&self) -> Tier {
        self.0.tier
    }

    /// Whether the op stands alone or is fused with a neighbour.
    pub const fn form(&self) -> Form {
        self.0.form
    }

    /// The instruction set that it needs.
    pub const fn isa(&self) -> Isa {
        self.0.isa
    }

    /// The method, such as `rr1_p6`. It is empty where the name has none.
    pub const fn variant(&self) -> &'static str {
        self.0.variant
    }

    /// Elements per loop iteration, or vectors on SVE and RVV.
    pub const fn unroll(&self) -> usize {
        self.0.unroll as usize
    }

    /// Whether it is written in assembly rather than intrinsics.
    pub const fn is_assembly(&self) -> bool {
        self.0.assembly.is_some()
    }

    /// The error bound at the op's default parameters, in units in the last place: codes, for `u8`.
    ///
    /// In the fast tier of an op with a vanishing tail, it covers only errors above 1e-6 absolute.
    pub const fn max_ulp(&self) -> f32 {
        self.0.max_ulp
    }
}

impl fmt::Debug for KernelInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KernelInfo").field(&self.name()).finish()
    }
}
