//! An activation that is chosen at run time.

use core::fmt;
use core::str::FromStr;

use super::activation::Activation;
use super::generated::*;
use crate::catalog::op::{Lookup, Op, name_of};
use crate::error::{Error, Name};
use crate::kernel::entry::Params;

/// Any of this crate's activations, such as the one that a model's config names.
///
/// ```
/// use actkern::{Activation, AnyActivation, LeakyRelu};
///
/// let act: AnyActivation = "relu2".parse()?;
/// let mut y = [0.0_f32; 2];
/// act.gated(&[-1.0, 3.0], &[2.0, 2.0], &mut y);
/// assert_eq!(y, [0.0, 18.0]);
///
/// // Other parameters than the defaults come from the op's own type.
/// assert_eq!(AnyActivation::from(LeakyRelu { alpha: 0.5 }).eval(-4.0_f32), -2.0);
/// # Ok::<(), actkern::Error>(())
/// ```
///
/// It parses the name of any op but a derivative that has default parameters, such as `gelu_tanh`, and these names
/// from Hugging Face's `hidden_act`. Case, and space around a name, do not matter.
///
/// | Names | Op |
/// |---|---|
/// | `gelu_new`, `gelu_pytorch_tanh`, `gelu_python_tanh`, `gelu_fast`, `gelu_accurate` | [`GeluTanh`] |
/// | `gelu_python` | [`Gelu`] |
/// | `hardswish` | [`HardSwish`] |
/// | `linear` | [`Identity`] |
/// | `relu2` | [`ReluSquared`] |
/// | `swish` | [`Silu`] |
///
/// It cannot serve `gelu_10`, `laplace`, `sqrtsoftplus`, `prelu` or `xielu`.
///
/// Its results have the bits of the op's own. A program that calls it links every activation's
/// kernels for that kind of call.
#[derive(Clone, Copy, PartialEq)]
pub struct AnyActivation(Chosen);

impl AnyActivation {
    /// The name of its op, such as `gelu_tanh`.
    #[inline]
    pub fn name(&self) -> &'static str {
        name_of(self)
    }
}

impl Activation for AnyActivation {}

macro_rules! any_activation {
    ($($op:ident,)+ ; $($name:literal => $named:ident,)+) => {
        #[derive(Clone, Copy, PartialEq)]
        enum Chosen {
            $($op($op),)+
        }

        $(impl From<$op> for AnyActivation {
            #[inline]
            fn from(op: $op) -> Self {
                Self(Chosen::$op(op))
            }
        })+

        impl Op for AnyActivation {
            const IS_BINARY: bool = false;

            #[inline]
            fn __look_up<L: Lookup>(&self) -> L::Found {
                match self.0 {
                    $(Chosen::$op(_) => L::of::<$op>(),)+
                }
            }

            #[inline]
            fn __params(&self) -> Option<Params> {
                match self.0 {
                    $(Chosen::$op(op) => op.__params(),)+
                }
            }
        }

        impl fmt::Debug for AnyActivation {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.0 {
                    $(Chosen::$op(op) => op.fmt(f),)+
                }
            }
        }

        impl FromStr for AnyActivation {
            type Err = Error;

            #[inline]
            fn from_str(name: &str) -> Result<Self, Error> {
                let is = |known: &str| name.trim().eq_ignore_ascii_case(known);
                $(if is($name) {
                    return Ok(Self(Chosen::$named(Default::default())));
                })+
                Err(Error::UnknownActivation { name: Name::new(name), known: &[$($name),+] })
            }
        }
    };
}

include!(concat!(env!("ACTKERN_GENERATED"), "/activations.rs"));
