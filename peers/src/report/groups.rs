//! The ops that are compared with XNNPACK's, in groups that share a mean.

use crate::case::{Case, Type};
use crate::peer::Peer::{self, Actkern, ActkernFast};

const F32_SMOOTH: &str = "exp elu sigmoid tanh gelu gelu_tanh";
/// XNNPACK's f16 GELU is not vectorised, and would swamp a mean.
const F16_SMOOTH: &str = "exp elu sigmoid tanh gelu_tanh hard_swish";

pub struct Group {
    pub title: &'static str,
    dtype: Type,
    ops: &'static str,
    tier: Peer,
}

pub const GROUPS: [Group; 8] = [
    Group::new("f32", Type::F32, F32_SMOOTH, Actkern),
    Group::new("f32, fast", Type::F32, F32_SMOOTH, ActkernFast),
    Group::new("f16", Type::F16, F16_SMOOTH, Actkern),
    Group::new("f16, fast", Type::F16, F16_SMOOTH, ActkernFast),
    Group::new("f32 piecewise, fast", Type::F32, "leaky_relu clamp hard_swish", ActkernFast),
    Group::new("f16 piecewise", Type::F16, "leaky_relu clamp", Actkern),
    Group::new("f32 softmax", Type::F32, "softmax", Actkern),
    Group::new("u8 table", Type::U8, "table", Actkern),
];

impl Group {
    const fn new(title: &'static str, dtype: Type, ops: &'static str, tier: Peer) -> Self {
        Self { title, dtype, ops, tier }
    }

    pub fn members(&self) -> impl Iterator<Item = (Case, Peer)> {
        Case::list(self.dtype, self.ops).map(|case| (case, self.tier))
    }
}
