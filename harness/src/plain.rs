//! Each op as a user would write it without this library: the baseline for speed-ups.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use actkern::__private::{OpInfo, Params};

use crate::floats::Float;
use crate::form::Form;

type Body<T> = fn(&PlainLoop<T>, &[T], &[T], &mut [T]);

/// A loop over std's `f32` functions, or over the `f64` reference for an op that is not known here.
pub struct PlainLoop<T> {
    op: &'static OpInfo,
    form: Form,
    params: Params,
    body: Body<T>,
}

impl<T: Float> PlainLoop<T> {
    /// The loop for one form of `op`.
    pub fn new(op: &'static OpInfo, form: Form, params: Params) -> Self {
        let body = known(op.name).unwrap_or(|this, x, second, y| {
            this.each(x, second, y, |x, second| {
                this.op.exact(x.into(), second.into(), &this.params) as f32
            });
        });
        Self { op, form, params, body }
    }

    /// Fills `y`. The plain form ignores `second`, which may then be empty.
    pub fn run(&self, x: &[T], second: &[T], y: &mut [T]) {
        assert!(x.len() == y.len() && (self.form == Form::Plain || second.len() == y.len()));
        (self.body)(self, x, second, y);
    }

    #[inline(always)]
    fn each(&self, x: &[T], second: &[T], y: &mut [T], f: impl Fn(f32, f32) -> f32) {
        match self.form {
            Form::Plain => zip(x, x, y, |x, _| f(x, 0.0)),
            Form::Gated => zip(x, second, y, |x, up| f(x, 0.0) * up),
            Form::Bias => zip(x, second, y, |x, bias| f(x + bias, 0.0)),
            Form::Binary => zip(x, second, y, f),
        }
    }
}

/// Whether the loop for `op` is one over std's functions.
pub fn knows(op: &OpInfo) -> bool {
    known::<f32>(op.name).is_some()
}

#[inline(always)]
fn zip<T: Float>(x: &[T], second: &[T], y: &mut [T], f: impl Fn(f32, f32) -> f32) {
    for ((y, x), second) in y.iter_mut().zip(x).zip(second) {
        *y = T::narrow(f(x.widen(), second.widen()));
    }
}

fn known<T: Float>(op: &str) -> Option<Body<T>> {
    macro_rules! plain {
        ($x:ident $(, $param:ident)* => $result:expr) => {
            |this, x, second, y| {
                let [$($param,)* ..] = this.params;
                this.each(x, second, y, |$x, _| $result)
            }
        };
    }
    const ROOT_2_OVER_PI: f32 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

    Some(match op {
        "identity" => plain!(x => x),
        "relu" => plain!(x => x.max(0.0)),
        "relu6" => plain!(x => x.clamp(0.0, 6.0)),
        "clamp" => plain!(x, min, max => x.clamp(min, max)),
        "thresholded_relu" => plain!(x, alpha => if x > alpha { x } else { 0.0 }),
        "hard_shrink" => plain!(x, lambda => if x.abs() > lambda { x } else { 0.0 }),
        "soft_shrink" => plain!(x, lambda => x - x.clamp(-lambda, lambda)),
        "leaky_relu" => plain!(x, alpha => if x < 0.0 { alpha * x } else { x }),
        "prelu" => |this, x, slopes, y| {
            this.each(x, slopes, y, |x, slope| if x < 0.0 { slope * x } else { x })
        },
        "relu_squared" => plain!(x => x.max(0.0) * x.max(0.0)),
        "hard_sigmoid" => plain!(x, alpha, beta => (alpha * x + beta).clamp(0.0, 1.0)),
        "hard_swish" => plain!(x => x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
        "softsign" => plain!(x => x / (1.0 + x.abs())),
        "exp" => plain!(x => x.exp()),
        "expm1" | "expm1minus" => plain!(x => x.exp_m1()),
        "log" => plain!(x => x.ln()),
        "log1p" => plain!(x => x.ln_1p()),
        // std has no stable `erf`.
        "erf" => plain!(x => libm::erff(x)),
        "elu" => plain!(x, alpha => if x < 0.0 { alpha * x.exp_m1() } else { x }),
        "celu" => plain!(x, alpha => if x < 0.0 { alpha * (x / alpha).exp_m1() } else { x }),
        "selu" => plain!(x => 1.050_701 * if x < 0.0 { 1.673_263_2 * x.exp_m1() } else { x }),
        "tanh" => plain!(x => x.tanh()),
        "sigmoid" => plain!(x => 1.0 / (1.0 + (-x).exp())),
        "log_sigmoid" => plain!(x => -(-x).exp().ln_1p()),
        "softplus" => plain!(x, beta => (beta * x).exp().ln_1p() / beta),
        "silu" => plain!(x => x / (1.0 + (-x).exp())),
        "swish" => plain!(x, beta => x / (1.0 + (-beta * x).exp())),
        "quick_gelu" => plain!(x => x / (1.0 + (-1.702 * x).exp())),
        "softcap" => plain!(x, cap => cap * (x / cap).tanh()),
        "scaled_elu" => {
            plain!(x, alpha, gamma => gamma * if x < 0.0 { alpha * x.exp_m1() } else { x })
        }
        "plus" => |this, x, addends, y| this.each(x, addends, y, |x, addend| x + addend),
        "clamped_swiglu" => |this, x, up, y| {
            let [alpha, limit, offset, _] = this.params;
            this.each(x, up, y, |x, up| {
                let gate = x.min(limit);
                gate / (1.0 + (-alpha * gate).exp()) * (up.clamp(-limit, limit) + offset)
            })
        },
        "gelu" => plain!(x => 0.5 * x * (1.0 + libm::erff(x * FRAC_1_SQRT_2))),
        "gelu_tanh" => {
            plain!(x => 0.5 * x * (1.0 + (ROOT_2_OVER_PI * (x + 0.044715 * x * x * x)).tanh()))
        }
        "mish" => plain!(x => x * x.exp().ln_1p().tanh()),
        "tanh_shrink" => plain!(x => x - x.tanh()),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use actkern::__private::CATALOG;

    use super::*;

    fn results(op: &'static OpInfo, form: Form, x: &[f32]) -> Vec<f32> {
        let mut y = vec![0.0; x.len()];
        PlainLoop::new(op, form, op.example).run(x, &vec![0.25; x.len()], &mut y);
        y
    }

    #[test]
    fn each_loop_on_std_computes_its_op() {
        let x = [-4.0_f32, -1.5, -0.25, 0.125, 0.75, 2.0, 7.0];
        // Any other op's loop is its reference, which is no check.
        let ops: Vec<_> = CATALOG.ops.iter().filter(|op| known::<f32>(op.name).is_some()).collect();
        assert!(ops.len() >= 31);
        for op in ops {
            let [low, high] = (op.rules)(&op.example).domain;
            let x: Vec<f32> = x.into_iter().filter(|x| (low..=high).contains(x)).collect();
            for (&x, y) in x.iter().zip(results(op, Form::Binary, &x)) {
                let exact = op.exact(x.into(), 0.25, &op.example) as f32;
                let close = (y - exact).abs() <= 1e-5 * exact.abs().max(1.0);
                assert!(
                    close || y.is_nan() && exact.is_nan(),
                    "{}({x}) = {y}, not {exact}",
                    op.name
                );
            }
        }
    }

    #[test]
    fn each_form_places_its_second_input() {
        let relu = CATALOG.op("relu").unwrap();
        let unknown = &*Box::leak(Box::new(OpInfo { name: "unknown", ..*relu }));
        for op in [relu, unknown] {
            let forms = [Form::Plain, Form::Gated, Form::Bias];
            let expected = [[0.0, 3.0], [0.0, 0.75], [0.125, 3.25]];
            assert_eq!(forms.map(|form| results(op, form, &[-0.125, 3.0])), expected);
        }
    }
}
