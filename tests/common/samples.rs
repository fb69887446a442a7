//! Inputs for the tests of the slice, row and tensor forms.

use actkern_harness::floats::Float;
use actkern_harness::random::Random;

/// Seeded values in [-limit, limit].
pub fn uniform<T: Float>(seed: u64, len: usize, limit: f64) -> Vec<T> {
    let mut random = Random::new(seed);
    (0..len).map(|_| T::narrow(random.within(limit) as f32)).collect()
}

/// A value that no test computes, to show which elements were written.
pub fn untouched<T: Float>(len: usize) -> Vec<T> {
    vec![T::narrow(-12288.0); len]
}

pub fn patterns<T: Float>(values: &[T]) -> Vec<u32> {
    values.iter().map(|value| value.pattern()).collect()
}

/// Calls a generic function once for each element type.
macro_rules! for_each_dtype {
    ($function:ident($($arg:expr),*)) => {{
        $function::<f32>($($arg),*);
        $function::<half::f16>($($arg),*);
        $function::<half::bf16>($($arg),*);
    }};
}
pub(crate) use for_each_dtype;
