//! The buffers that benchmarks run on.

use actkern::__private::OpInfo;
use actkern_harness::aligned::Aligned;
use actkern_harness::floats::Float;
use actkern_harness::random::Random;

/// An input and an output, each starting on a cache line.
pub struct Buffers<T> {
    pub x: Aligned<T>,
    pub y: Aligned<T>,
}

impl<T: Float> Buffers<T> {
    /// Inputs from -6 to 6 in random order, mirrored where `op` is defined on one side only.
    pub fn new(op: &OpInfo, len: usize) -> Self {
        let [low, high] = (op.rules)(&op.example).domain.map(f64::from);
        let is_defined =
            |x| (low..=high).contains(&x) && (op.reference)(x, 0.0, &op.example).is_finite();
        let mut random = Random::new(1);
        // Long enough that no branch predictor learns it.
        let pattern: Vec<T> = (0..len.min(1 << 18))
            .map(|_| T::nearest(random.within(6.0)))
            .map(|x| if is_defined(x.to_double()) { x } else { T::narrow(-x.widen()) })
            .collect();

        let mut x = Aligned::in_page_quarter(len, 1);
        x.chunks_mut(pattern.len())
            .for_each(|chunk| chunk.copy_from_slice(&pattern[..chunk.len()]));
        // Written once here, so that no page is first touched while timing.
        let mut y = Aligned::in_page_quarter(len, 0);
        y.copy_from_slice(&x);
        Self { x, y }
    }
}
