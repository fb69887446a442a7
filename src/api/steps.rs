//! Element-wise steps in f32, from which the row ops' rarer calls are composed.

use super::elementwise::Work;
use super::generated::Identity;
use crate::call::checked::Call;
use crate::call::composed::{Options, conversion};
use crate::call::operand::Operand;
use crate::call::rows::{Packing, Rows};
use crate::catalog::dispatch::Table;
use crate::catalog::generated::tables::{MOMENTS, PLUS};
use crate::catalog::info::Tier;
use crate::catalog::op::Op;
use crate::cpu::isa::Isa;
use crate::kernel::element::{DType, Element};
use crate::kernel::signature::Shape;

/// A call in place on dense rows of `cols` values.
#[inline]
pub(super) fn in_place<const N: usize>(values: &mut [f32], cols: usize) -> Call<'_, N> {
    let shape = Rows::new(values.len() / cols, cols);
    Call::new(shape, (Operand::output("", values), Packing::Alone), None)
        .expect("they fit their own shape")
}

/// Writes f32 values as a `T`.
pub(super) fn convert<T: Element>(call: Call<'_, 2>, isa: Option<Isa>) {
    let table =
        const { conversion(DType::F32, T::DTYPE).expect("identity's spec lists every pair") };
    Work::light(table.pick_up_to(isa)).as_step().run_fused(call);
}

/// Gives a call the streams for `op(x * scale + bias)`, and returns the work that does that from `X`
/// to `Y`. There is a scale and a bias for each row, or one for all.
#[inline]
pub(super) fn scaled<'a, X: Element, Y: Element>(
    op: &impl Op,
    call: &mut Call<'a, 4>,
    per_row: [&'a [f32]; 2],
    isa: Option<Isa>,
) -> Work {
    for values in per_row {
        let operand = Operand::input("", values).shaped(Shape::Row);
        call.push(if values.len() == 1 { operand.shared() } else { operand })
            .expect("one for each row");
    }
    Work::for_call::<_, X, Y, _>(op, Options::SCALED, call, isa)
        .expect("the op was checked")
        .as_step()
}

/// Writes `x * scale + bias`, from f32.
pub(super) fn line<Y: Element>(call: Call<'_, 4>, scale: f32, bias: f32, isa: Option<Isa>) {
    let (scale, bias) = ([scale], [bias]);
    let mut call = call;
    scaled::<f32, Y>(&Identity, &mut call, [&scale, &bias], isa).run(call);
}

/// Writes the sum of two inputs. The first is f32, as the output is, and the second may be any type.
#[inline]
pub(super) fn plus(call: Call<'_, 3>, isa: Option<Isa>) {
    let table =
        const { Options::SECOND.table(PLUS, DType::F32, Tier::Accurate).expect("it lists f32") };
    let composed = (table.key() != call.key()).then_some((Options::SECOND, isa));
    Work { composed, ..Work::light(table.pick_up_to(isa)) }.as_step().run(call);
}

/// The mean of `x * scale - shift` over a call of one row, and the mean of its square.
pub(super) fn moments<T: Element, const N: usize>(
    row: &Call<'_, N>,
    [scale, shift]: [f32; 2],
    isa: Option<Isa>,
) -> [f32; 2] {
    let table = const { Table::forms(MOMENTS, T::DTYPE, DType::F32, Tier::Accurate)[0] };
    let (mut mean, mut mean_square) = ([0.0], [0.0]);
    let mut call = row.folding_to::<3>(&mut mean);
    call.push(Operand::output("", &mut mean_square).shaped(Shape::Row)).expect("there is one row");
    call.run(table.expect("it lists every type").pick_up_to(isa), &[scale, shift, 0.0, 0.0]);
    [mean[0], mean_square[0]]
}
