//! The description of one kernel.

use core::fmt;

use crate::cpu::isa::Isa;
use crate::kernel::element::DType;
use crate::kernel::entry::{Function, Routine};
use crate::kernel::signature::{Key, Signature};

/// How much accuracy a kernel trades for speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tier {
    /// Keeps tails and subnormals, and gives the same bits on every ISA with FMA.
    Accurate,
    /// See [`Activation::fast`](crate::Activation::fast).
    Fast,
}

/// Kernels that compute the same thing, and so compete for one dispatch table.
pub struct Family {
    /// The op's name.
    pub op: &'static str,
    /// The tier.
    pub tier: Tier,
    /// Whether a call takes whole rows.
    pub is_row_op: bool,
    /// Whether it only adds streams to another family, and so takes that one's variant and unroll.
    pub has_base: bool,
    /// The signature.
    pub signature: Signature,
    key: Key,
}

impl Family {
    /// Also works out the signature's key, once for all its kernels.
    pub const fn new(
        op: &'static str,
        tier: Tier,
        is_row_op: bool,
        has_base: bool,
        signature: Signature,
    ) -> Self {
        Self { op, tier, is_row_op, has_base, key: Key::of(signature.streams), signature }
    }
}

/// The facts behind a [`KernelInfo`].
#[derive(Clone, Copy)]
pub struct Facts {
    /// The kernel's name.
    pub name: &'static str,
    /// What it computes.
    pub family: &'static Family,
    /// The variant's name, or nothing.
    pub variant: &'static str,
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
    pub run: Function,
    /// The routines behind `run`, if that is in assembly.
    pub assembly: Option<&'static &'static [Routine]>,
}

/// What one kernel is. [`kernels`](crate::kernels) lists them.
pub struct KernelInfo {
    facts: Facts,
    pub(crate) key: Key,
}

impl KernelInfo {
    /// # Safety
    ///
    /// `run` must be sound whenever the obligations of [`Entry`](crate::kernel::entry::Entry) are met for the family's signature
    /// and the ISA, and must then write every value of each output.
    #[doc(hidden)]
    pub const unsafe fn new(facts: Facts) -> Self {
        Self { facts, key: facts.family.key }
    }

    #[doc(hidden)]
    #[inline]
    pub const fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The name, such as `f32_elu_avx2_rr1_p6_x32`.
    ///
    /// It is `<dtype>_<op>[_<form>][_fast]_<isa>[_<variant>][_asm]_x<unroll>`, with a final `v` where
    /// the [unroll](Self::unroll) counts vectors.
    pub const fn name(&self) -> &'static str {
        self.facts.name
    }

    /// The op's name, such as `elu`.
    pub const fn op(&self) -> &'static str {
        self.facts.family.op
    }

    /// The type of its input `x`.
    pub const fn dtype(&self) -> DType {
        self.signature().streams[0].dtype
    }

    /// The accuracy tier.
    pub const fn tier(&self) -> Tier {
        self.facts.family.tier
    }

    /// What it reads and writes.
    pub const fn signature(&self) -> &'static Signature {
        &self.facts.family.signature
    }

    /// The instruction set that it needs.
    pub const fn isa(&self) -> Isa {
        self.facts.isa
    }

    /// The method, such as `rr1_p6`. It is empty where the name has none.
    ///
    /// `rrK` is a range reduction in K steps, `lutK` a table of K entries, `pK` a polynomial of degree
    /// K and `ratAxB` a rational function.
    pub const fn variant(&self) -> &'static str {
        self.facts.variant
    }

    /// Elements per loop iteration, or vectors on SVE and RVV.
    pub const fn unroll(&self) -> usize {
        self.facts.unroll as usize
    }

    /// Whether it is written in assembly rather than intrinsics.
    pub const fn is_assembly(&self) -> bool {
        self.facts.assembly.is_some()
    }

    /// The error bound at the op's default parameters, in units in the last place: codes, for `u8`.
    ///
    /// In f32's fast tier of an op with a vanishing tail, it covers only errors above 1e-6 absolute.
    pub const fn max_ulp(&self) -> f32 {
        self.facts.max_ulp
    }
}

impl fmt::Debug for KernelInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KernelInfo").field(&self.name()).finish()
    }
}
