//! Every call of an unoptimised build must fit a thread of 64 KiB.

use actkern::__private::{Buffer, ByteMap, CATALOG};
use actkern::{Activation, DType, GroupNorm, Isa, LayerNorm, Mish, QuantParams, Quantized, Rows};
use actkern::{Softmax, SoftmaxState};
use half::{bf16, f16};

const COLS: [usize; 4] = [2, 7, 512, 5000];

/// An overflow ends the process, and names the thread.
fn on_a_small_stack(name: &str, call: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().name(name.to_owned()).stack_size(64 << 10);
    thread.spawn(call).unwrap().join().unwrap();
}

fn main() {
    let kernels = || actkern::kernels().filter(|kernel| kernel.isa().is_supported());
    for kernel in kernels() {
        on_a_small_stack(kernel.name(), move || {
            let (map, params) = (
                Box::new(ByteMap::new(&[0; 256], 0)),
                CATALOG.op(kernel.op()).map(|op| op.example),
            );
            let scalars = match (kernel.dtype(), &params) {
                (DType::U8, _) | (_, None) => (&raw const *map).cast(),
                (_, Some(params)) => params.as_ptr().cast(),
            };
            // A large value and a small one, in every type, take both paths of a shortcut.
            for (cols, bits) in COLS
                .into_iter()
                .zip([0x7b00_7b00_u32, 0x3c00_3c00].repeat(2))
                .chain([(512, 0x3c00_3c00)])
            {
                let mut values = vec![vec![bits; 2 * cols]; kernel.signature().streams.len()];
                let buffer =
                    |values: &mut Vec<u32>| Buffer { start: values.as_mut_ptr().cast(), stride: 0 };
                let buffers: Vec<Buffer> = values.iter_mut().map(buffer).collect();
                // SAFETY: the CPU runs the kernel, and each stream has a row of pairs of the widest type.
                unsafe { kernel.facts().run.call(cols, buffers.as_ptr(), scalars, 1) };
            }
        });
    }

    for cols in COLS {
        on_a_small_stack("softmax", move || {
            let (mut wide, mut narrow) = (vec![1.0_f32; cols], vec![f16::ONE; cols]);
            for isa in Isa::all().filter(|isa| isa.is_supported()) {
                let mask = vec![f16::ZERO; cols];
                Softmax::new().with_isa(isa).unwrap().apply_in_place(&mut wide, cols).unwrap();
                Softmax::new()
                    .with_isa(isa)
                    .unwrap()
                    .mask(&mask)
                    .apply_in_place(&mut narrow, cols)
                    .unwrap();
                Softmax::new()
                    .with_isa(isa)
                    .unwrap()
                    .log()
                    .apply_in_place(&mut narrow, cols)
                    .unwrap();
            }
            assert!((wide[0] * cols as f32 - 1.0).abs() < 1e-6);
        });
        on_a_small_stack("a composed call", move || {
            let (x, bias, mut y) =
                (vec![f16::MAX; cols], vec![0.0_f32; cols], vec![bf16::ZERO; cols]);
            let call =
                Mish.on(&x).rows(Rows::new(1, cols)).bias(&bias).row_scale(&[1.0_f32]).times(&x);
            call.write(&mut y).unwrap();
            assert!(y[0].to_f32() > 4e9);
        });
        on_a_small_stack("calls with steps in between", move || {
            let (mut x, mask, mut y) = (vec![f16::MAX; cols], vec![bf16::ZERO; cols], vec![f16::ONE; cols]);
            GroupNorm::new(&[1.0_f32], 1, 1e-5).activation(Mish).apply_in_place(&mut y, cols).unwrap();
            LayerNorm::new(&x, 1e-5).add_apply_in_place(&mut y, &mut x.clone()).unwrap();
            Mish.on(&x).times(&mask).quantize(&mut vec![0; cols], &mut [0.0], cols).unwrap();
            let attention = Softmax::new().softcap(30.0).mask(&mask);
            attention.update(&mut y, Rows::new(1, cols), &mut [SoftmaxState::EMPTY]).unwrap();
            attention.log().apply_in_place(&mut x, cols).unwrap();
        });
        on_a_small_stack("a quantised call", move || {
            let q = QuantParams { scale: 0.05, zero_point: 127 };
            Quantized::<u8>::new(Mish, q, q).unwrap().apply_in_place(&mut vec![127; cols]);
        });
    }
    println!("{} kernels fit", kernels().count());
}
