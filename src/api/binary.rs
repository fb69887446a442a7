//! The trait of ops with two inputs.

use super::elementwise::run_on_two;
use super::on::{On, packed_inputs};
use super::wrappers::Fast;
use crate::call::operand::Operand;
use crate::call::rows::{Halves, Packing};
use crate::catalog::op::Op;
use crate::kernel::element::Element;

/// An element-wise function of two inputs. The generator implements it for each spec with a `second`.
///
/// It behaves as an [`Activation`](crate::Activation) does. Where one buffer holds both inputs, the
/// first is the gate and the second is up.
///
/// ```
/// use actkern::{BinaryOp, ClampedSwiglu};
///
/// let (gate, up, mut y) = ([1.0_f32, -2.0], [0.5_f32, 3.0], [0.0_f32; 2]);
/// let glu = ClampedSwiglu::default();
/// glu.apply(&gate, &up, &mut y);
/// glu.on(&gate, &up).bias(&[0.1_f32, 0.2]).write(&mut y)?;
/// # Ok::<(), actkern::Error>(())
/// ```
pub trait BinaryOp: Op {
    /// Starts a call on `x` and `second`, with any of the options of [`On`].
    #[inline]
    fn on<'a, X: Element, U: Element>(&self, x: &'a [X], second: &'a [U]) -> On<'a, Self, &'a [X]> {
        On::new(*self, Operand::input("input", x), Some(Operand::input("second input", second)))
    }

    /// Like [`on`](Self::on), for a call that writes over the first input.
    #[inline]
    fn on_mut<'a, X: Element, U: Element>(
        &self,
        values: &'a mut [X],
        second: &'a [U],
    ) -> On<'a, Self, &'a mut [X]> {
        On::new(
            *self,
            Operand::output("buffer", values),
            Some(Operand::input("second input", second)),
        )
    }

    packed_inputs!("`f(gate, up)`");

    /// Writes the function of each pair of elements to `y`, which is never read.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    fn apply<T: Element>(&self, x: &[T], second: &[T], y: &mut [T]) {
        run_on_two(self, Operand::input("input", x), second, Some(y));
    }

    /// Like [`apply`](Self::apply), writing over the first input.
    ///
    /// # Panics
    ///
    /// If the lengths differ, before any write.
    #[inline]
    #[track_caller]
    fn apply_in_place<T: Element>(&self, values: &mut [T], second: &[T]) {
        run_on_two(self, Operand::output("buffer", values), second, None);
    }

    /// The function of two values, with the same bits as the slice forms give.
    #[inline]
    fn eval<T: Element>(&self, mut x: T, second: T) -> T {
        self.apply_in_place(core::slice::from_mut(&mut x), &[second]);
        x
    }

    /// See [`Activation::parallel`](crate::Activation::parallel).
    #[cfg(feature = "rayon")]
    #[inline]
    fn parallel(&self) -> super::wrappers::Parallel<Self> {
        super::wrappers::Parallel(*self)
    }

    /// See [`Activation::fast`](crate::Activation::fast).
    #[inline]
    fn fast(&self) -> Fast<Self> {
        Fast(*self)
    }
}

impl<A: BinaryOp> BinaryOp for Fast<A> {}
#[cfg(feature = "rayon")]
impl<A: BinaryOp> BinaryOp for super::wrappers::Parallel<A> {}
