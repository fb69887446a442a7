//! `Quantized`: its tables, its errors, rows, and the kernel that it takes.

use std::fmt::Debug;

use actkern::__private::{ByteMap, CATALOG, Catalog, Entry, Facts, Function, Reference};
use actkern::{
    Activation, Clamp, Code, DType, Error, Expm1minus, HardSwish, Isa, KernelInfo, LeakyRelu, Log,
    QuantParams, Quantized, Relu, Relu6, Rows, Sigmoid, Tanh,
};
use actkern_harness::check::{Checker, Effort};
use actkern_harness::codes::{Example, every_code};
use actkern_harness::random::Random;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        u8_results_known_to_be_hard,
        u8_and_i8_ties_go_to_even_before_the_zero_point,
        u8_and_i8_tables_are_within_half_a_code,
        u8_nan_gives_the_zero_point_within_the_range,
        u8_and_i8_bad_parameters_name_their_cause,
        u8_bad_shapes_are_refused_before_any_write,
        u8_rows_leave_their_padding,
        u8_lookups_use_vectors_where_bytes_can_be_shuffled,
        u8_and_i8_arithmetic_is_taken_only_where_exact,
        u8_kernels_by_name_must_fit,
        u8_faulty_kernels_are_caught,
    ]
}

const fn q(scale: f32, zero_point: i32) -> QuantParams {
    QuantParams { scale, zero_point }
}

const UNIT: QuantParams = q(1.0, 0);

fn results<T: Code, const N: usize>(quantized: &Quantized<T>, mut codes: [T; N]) -> [T; N] {
    quantized.apply_in_place(&mut codes);
    codes
}

fn every_i8() -> [i8; 256] {
    every_code().map(u8::cast_signed)
}

/// The function as each level of this CPU runs it.
fn on_each_isa<T: Code>(quantized: &Quantized<T>) -> impl Iterator<Item = Quantized<T>> {
    Isa::all().filter(|isa| isa.is_supported()).map(|isa| quantized.with_isa(isa).unwrap())
}

fn kernel_for(op: &str, isa: Isa) -> &'static KernelInfo {
    let wanted = (DType::U8, op, isa);
    actkern::kernels().find(|kernel| (kernel.dtype(), kernel.op(), kernel.isa()) == wanted).unwrap()
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, Error>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "`{message}` lacks one of {words:?}");
}

fn u8_results_known_to_be_hard() {
    for ties in on_each_isa(&Quantized::<u8>::new(HardSwish, q(0.5, 0), q(1.0, 1)).unwrap()) {
        assert_eq!(results(&ties, [7, 9]), [5, 5]);
    }
    let same = q(0.125, 127);
    for ties in on_each_isa(&Quantized::<u8>::new(LeakyRelu { alpha: 0.5 }, same, same).unwrap()) {
        assert_eq!(results(&ties, [120, 122]), [123, 125]);
    }
    let (input, output) = (q(0.133_083_08, 105), q(0.075_572_94, 5));
    assert_eq!(f64::from(input.scale), 0.133_083_075_284_957_89);
    assert_eq!(f64::from(output.scale), 0.075_572_937_726_974_49);
    for near_tie in on_each_isa(&Quantized::<u8>::new(HardSwish, input, output).unwrap()) {
        assert_eq!(results(&near_tie, [128]), [46]);
    }
    let steep = Quantized::<u8>::new(Sigmoid, q(1028.02, 255), q(1.0 / 256.0, 0)).unwrap();
    for steep in on_each_isa(&steep) {
        assert_eq!(results(&steep, [255; 65]), [128; 65]);
    }
}

fn u8_and_i8_ties_go_to_even_before_the_zero_point() {
    let halved = Quantized::<u8>::from_fn(|x| x / 2.0, UNIT, q(1.0, 11)).unwrap();
    assert_eq!(results(&halved, [1, 3, 5]), [11, 13, 13]);
    let halved = Quantized::<i8>::from_fn(|x| x / 2.0, UNIT, q(1.0, -11)).unwrap();
    assert_eq!(results(&halved, [-3, -1, 1, 3]), [-13, -11, -11, -9]);
}

fn u8_and_i8_tables_are_within_half_a_code() {
    fn check<T: Code>(example: Example, codes: &[T], [min, max]: [T; 2], limits: [i32; 2]) {
        let Example { op, input, output } = example;
        let whole = Quantized::<T>::from_fn(|x| op.exact(x, 0.0, &op.example), input, output);
        let whole = whole.unwrap();
        let narrowed = whole.with_output_range(min, max).unwrap();
        for (quantized, limits) in [(whole, limits), (narrowed, [min.into(), max.into()])] {
            let worst = example.errors(&quantized, codes, limits).into_iter().fold(0.0, f64::max);
            assert!(worst <= 0.501, "{} is {worst} off for {input:?}, {output:?}", op.name);
        }
    }

    let examples = Example::all_for(kernel_for("lut", Isa::Scalar));
    let unary = CATALOG.ops.iter().filter(|op| matches!(op.reference, Reference::Unary(_)));
    assert!(examples.len() >= unary.count());
    for example in examples {
        check::<u8>(example, &every_code(), [20, 201], [0, 255]);
        let [input, output] =
            [example.input, example.output].map(|p| q(p.scale, p.zero_point - 128));
        check::<i8>(Example { input, output, ..example }, &every_i8(), [-100, 7], [-128, 127]);
    }

    // An op's own parameters count, and the tier does not.
    let leaky = Quantized::<i8>::new(LeakyRelu { alpha: -0.25 }.fast(), UNIT, UNIT).unwrap();
    assert_eq!(results(&leaky, [-128, -8, 0, 127]), [32, 2, 0, 127]);
    let extreme = Quantized::<u8>::new(Relu, q(f32::MAX, 1), q(f32::MIN_POSITIVE, 7)).unwrap();
    assert_eq!(results(&extreme, [0, 1, 2, 255]), [7, 7, 255, 255]);
}

fn u8_nan_gives_the_zero_point_within_the_range() {
    let log = Quantized::<u8>::new(Log, q(1.0, 100), q(0.1, 50)).unwrap();
    assert_eq!(results(&log, [0, 99, 100, 101, 102]), [50, 50, 0, 50, 57]);
    assert_eq!(results(&log.with_output_range(55, 60).unwrap(), [99, 102, 255]), [55, 57, 60]);
    let outside_the_domain = Quantized::<u8>::new(Expm1minus, q(1.0, 100), q(0.1, 50)).unwrap();
    assert_eq!(results(&outside_the_domain, [0, 100, 101, 255]), [40, 50, 50, 50]);
}

fn u8_and_i8_bad_parameters_name_their_cause() {
    for scale in [0.0, -0.0, -1.0, f32::INFINITY, f32::NAN, f32::MIN_POSITIVE / 2.0] {
        let shown = format!("scale is {scale:?}");
        assert_refused(Quantized::<u8>::new(Relu, q(scale, 0), UNIT), &["input", &shown]);
        assert_refused(Quantized::<i8>::new(Relu, UNIT, q(scale, 0)), &["output", &shown]);
    }
    for zero_point in [-1, 256, i32::MIN, i32::MAX] {
        let words = ["input zero point", &zero_point.to_string(), "0 to 255"];
        assert_refused(Quantized::<u8>::new(Relu, q(1.0, zero_point), UNIT), &words);
    }
    for zero_point in [-129, 128] {
        let words = ["output zero point", &zero_point.to_string(), "-128 to 127"];
        assert_refused(Quantized::<i8>::new(Relu, UNIT, q(1.0, zero_point)), &words);
    }
    let undefined = ["not defined at these parameters"];
    assert_refused(Quantized::<u8>::new(LeakyRelu { alpha: f32::NAN }, UNIT, UNIT), &undefined);
    assert_refused(Quantized::<i8>::new(Clamp { min: f32::NAN, max: 1.0 }, UNIT, UNIT), &undefined);
    assert_refused(
        Quantized::<u8>::new(actkern::Celu { alpha: 0.0 }.fast(), UNIT, UNIT),
        &["celu"],
    );
    let relu = Quantized::<i8>::new(Relu, q(1.0, -128), q(1.0, 127)).unwrap();
    assert_refused(relu.with_output_range(5, 5), &["minimum 5", "maximum 5"]);
    assert_refused(relu.with_output_range(5, -6), &["minimum 5", "maximum -6"]);
}

fn u8_bad_shapes_are_refused_before_any_write() {
    let invert = Quantized::<u8>::from_fn(|x| 255.0 - x, UNIT, UNIT).unwrap();
    let (x, mut y) = ([1; 20], [7; 20]);
    let cases: [(Rows, &[&str]); 7] = [
        (Rows::new(2, 0), &["no columns"]),
        (Rows::new(0, 0), &["no columns"]),
        (Rows::new(2, 5).with_strides(4, 4), &["stride is 4", "5 columns"]),
        (Rows::new(3, 7), &["has 20", "needs 21"]),
        (Rows::new(3, 5).with_strides(8, 8), &["has 20", "needs 21"]),
        (Rows::new(usize::MAX, 2), &["overflows"]),
        (Rows::new(2, 1).with_strides(usize::MAX, usize::MAX), &["overflows"]),
    ];
    for (shape, words) in cases {
        assert_refused(invert.apply_rows(&x, &mut y, shape), words);
        assert_refused(invert.apply_rows_in_place(&mut y, shape), words);
    }
    let shape = Rows::new(3, 5);
    assert_refused(invert.apply_rows(&x, &mut y, shape.with_strides(5, 8)), &["output has 20"]);
    assert_refused(invert.apply_rows(&x, &mut y, shape.with_strides(8, 5)), &["input has 20"]);
    assert_refused(invert.apply_rows(&x, &mut y, shape.with_strides(5, 4)), &["output stride"]);
    assert_refused(
        invert.apply_rows_in_place(&mut y, shape.with_strides(5, 6)),
        &["5 in", "6 out"],
    );
    if cfg!(panic = "unwind") {
        let short = std::panic::AssertUnwindSafe(|| invert.apply(&x[..19], &mut y));
        let cause = std::panic::catch_unwind(short).unwrap_err().downcast::<String>().unwrap();
        assert!(cause.contains("19") && cause.contains("20"), "{cause}");
    }
    assert_eq!(y, [7; 20]);
}

fn u8_rows_leave_their_padding() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }

    let random = &mut Random::new(7);
    let tanh = shared(Quantized::<u8>::new(Tanh, q(0.02, 120), q(1.0 / 128.0, 128)).unwrap());
    let table = results(&tanh, every_code());
    for cols in [1, 3, 7, 8, 15, 16, 17, 33, 64, 131] {
        for (rows, x_gap, y_gap) in
            [(0, 1, 1), (1, 9, 2), (4, 0, 0), (4, 0, 3), (4, 3, 0), (3, 5, 5)]
        {
            let (x_stride, y_stride) = (cols + x_gap, cols + y_gap);
            let shape = Rows::new(rows, cols).with_strides(x_stride, y_stride);
            let mut bytes = |len| (0..len).map(|_| random.bits() as u8).collect::<Vec<_>>();
            // The input ends with its last row, and the output goes on.
            let x = bytes((rows * x_stride).saturating_sub(x_gap));
            let mut y = bytes(rows * y_stride + 2);
            let (mut expected, mut expected_in_place) = (y.clone(), x.clone());
            for (row, column) in (0..rows * cols).map(|at| (at / cols, at % cols)) {
                let result = table[usize::from(x[row * x_stride + column])];
                expected[row * y_stride + column] = result;
                expected_in_place[row * x_stride + column] = result;
            }
            tanh.apply_rows(&x, &mut y, shape).unwrap();
            assert_eq!(y, expected, "{shape:?}");
            let mut x = x;
            tanh.apply_rows_in_place(&mut x, shape.with_strides(x_stride, x_stride)).unwrap();
            assert_eq!(x, expected_in_place, "{shape:?} in place");
        }
    }
}

fn u8_lookups_use_vectors_where_bytes_can_be_shuffled() {
    let tanh = Quantized::<u8>::new(Tanh, q(0.02, 120), q(0.01, 128)).unwrap();
    let only_assembly = cfg!(any(target_arch = "arm", target_arch = "riscv64"));
    let is_built = !only_assembly || actkern::kernels().any(|kernel| kernel.is_assembly());
    for isa in Isa::all().filter(|_| is_built) {
        match tanh.with_isa(isa) {
            Ok(pick) => {
                let lacks_shuffle = matches!(isa, Isa::Scalar | Isa::Sse | Isa::Sse2 | Isa::Wasm);
                assert_eq!(pick.info().isa() == Isa::Scalar, lacks_shuffle, "{isa}: {pick:?}");
                assert_eq!(pick.info().op(), "lut");
            }
            Err(error) => assert!(error == Error::UnsupportedIsa(isa) && !isa.is_supported()),
        }
    }
    assert!(CATALOG.tables().any(|table| table.chosen().name() == tanh.info().name()), "{tanh:?}");
}

fn u8_and_i8_arithmetic_is_taken_only_where_exact() {
    /// Whatever runs gives the table. Returns whether the scalar kernel of `op` can.
    fn check<T: Code + Debug>(quantized: Quantized<T>, codes: [T; 256], op: &str) -> bool {
        let lookup = quantized.with_kernel(kernel_for("lut", Isa::Scalar).name()).unwrap();
        let arithmetic = quantized.with_kernel(kernel_for(op, Isa::Scalar).name());
        for other in [&quantized].into_iter().chain(&arithmetic) {
            assert_eq!(results(other, codes), results(&lookup, codes), "{other:?}");
        }
        arithmetic.is_ok()
    }

    let random = &mut Random::new(8);
    let mut fitted = 0;
    for _ in 0..40 {
        let mut draw = || (0.05 + random.within(0.02) as f32, 64 + random.index(128) as i32);
        let ((x_scale, x_zero), (y_scale, y_zero)) = (draw(), draw());
        let op = LeakyRelu { alpha: random.within(0.4) as f32 };
        let unsigned = Quantized::new(op, q(x_scale, x_zero), q(y_scale, y_zero)).unwrap();
        let signed =
            Quantized::new(op, q(x_scale, x_zero - 128), q(y_scale, y_zero - 128)).unwrap();
        let fits = check(unsigned, every_code(), "leaky_relu");
        assert_eq!(check(signed, every_i8(), "leaky_relu"), fits);
        fitted += usize::from(fits);
    }
    assert!(fitted >= 20, "lines fit only {fitted} of 40 tables");

    // Ties to even make a staircase that no line follows.
    let halved = Quantized::<i8>::new(LeakyRelu { alpha: 0.5 }, UNIT, UNIT).unwrap();
    assert_eq!(halved.info().op(), "lut");
    assert!(!check(halved, every_i8(), "leaky_relu"));

    let (input, output) = (q(0.047, 128), q(0.031, 9));
    let taken = |isa| {
        [
            Quantized::<u8>::new(Relu6, q(0.0625, 99), q(0.0625, 99)),
            Quantized::new(Relu, input, output),
            Quantized::new(LeakyRelu { alpha: 0.1 }, input, input),
        ]
        .map(|quantized| quantized.unwrap().with_isa(isa).unwrap().info().op())
    };
    assert_eq!(taken(Isa::Scalar), ["clamp", "lut", "lut"]);
    for isa in [Isa::Sse41, Isa::Avx2, Isa::Wasmsimd].into_iter().filter(|isa| isa.is_supported()) {
        assert_eq!(taken(isa), ["clamp", "relu", "leaky_relu"], "{isa}");
    }
    if Isa::Neon.is_supported() {
        let expected = if cfg!(target_arch = "aarch64") { "relu" } else { "lut" };
        assert_eq!(taken(Isa::Neon)[1..], [expected, "lut"]);
    }
}

fn u8_kernels_by_name_must_fit() {
    let relu = Quantized::<u8>::new(Relu, q(1.0, 5), q(1.0, 5)).unwrap();
    for kernel in actkern::kernels().filter(|kernel| kernel.dtype() == DType::U8) {
        match relu.with_kernel(kernel.name()) {
            Ok(named) => {
                let narrowed = named.with_output_range(6, 9).unwrap();
                assert_eq!(narrowed.info().name(), kernel.name());
                assert_eq!(results(&narrowed, [0, 7, 200]), [6, 7, 9]);
            }
            Err(error) => {
                assert!(!kernel.isa().is_supported(), "{error}");
                assert_eq!(error, Error::UnsupportedIsa(kernel.isa()));
            }
        }
    }
    assert_refused(relu.with_kernel("u8_lut_z80_x1"), &["u8_lut_z80_x1"]);
    let float = Relu.kernel::<f32>().info().name();
    assert_refused(relu.with_kernel(float), &[float, "u8"]);
    let clamp = kernel_for("clamp", Isa::Scalar).name();
    let tanh = Quantized::<u8>::new(Tanh, q(0.02, 120), q(0.01, 128)).unwrap();
    assert_refused(tanh.with_kernel(clamp), &[clamp, "256 results"]);
    assert!(Relu.kernel_named::<f32>(clamp).is_err());
}

fn u8_faulty_kernels_are_caught() {
    /// A lookup of `$count(len)` codes, each changed by `$index`.
    macro_rules! lookup {
        ($count:expr, $index:expr) => {
            |len, buffers, map, rows| {
                // SAFETY: the harness passes a map, and survives a write just past the output.
                unsafe {
                    let table = &(*map.cast::<ByteMap>()).table;
                    for row in 0..rows {
                        let [x, y] = [0, 1].map(|stream| (*buffers.add(stream)).row(row));
                        for at in 0..$count(len) {
                            let code = $index(x.add(at.min(len - 1)).read());
                            y.add(at).write(table[usize::from(code)]);
                        }
                    }
                }
            }
        };
    }

    static EMPTY: Catalog = Catalog { ops: &[], kernels: &[], tables: &[] };
    let check = |run: Entry| {
        let sound = *kernel_for("lut", Isa::Scalar).facts();
        let facts =
            Facts { name: "u8_lut_faulty_x4", unroll: 4, run: Function::Rows(run), ..sound };
        // SAFETY: these kernels reach only the harness, which is built to survive their faults.
        let info = unsafe { KernelInfo::new(facts) };
        Checker::new(&EMPTY, Effort::Emulated).check(Box::leak(Box::new(info)))
    };
    assert_eq!(check(lookup!(|len| len, |code| code)), Ok(()));
    let faults: [(Entry, &str); 3] = [
        (lookup!(|len| len, |code: u8| code.min(254)), "accuracy: code 255"),
        (lookup!(|len| if len == 9 { 8 } else { len }, |code| code), "at 8 of 9"),
        (lookup!(|len| if len == 263 { 264 } else { len }, |code| code), "past the end"),
    ];
    for (run, words) in faults {
        let fault = check(run).unwrap_err();
        assert!(fault.contains(words), "{fault}");
    }
}
