//! The program that `scripts/test-packaging` builds outside the checkout.

use actkern::{Activation, Gelu, Isa};

fn main() {
    // Long enough for whole blocks and a partial vector.
    let (x, mut y) = ([1.0_f32; 99], [0.0; 99]);
    Gelu.apply(&x, &mut y);
    // The normal distribution's mass below 1.
    assert!(y.iter().all(|y| (y - 0.841_344_7).abs() < 1e-6), "{y:?}");

    let kernel = Gelu.kernel::<f32>().info();
    assert_ne!(kernel.isa(), Isa::Scalar);
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        assert!(matches!(kernel.isa(), Isa::Avx2 | Isa::Avx512f), "{kernel:?}");
    }
    println!("{} gives {}", kernel.name(), y[0]);
}
