//! Quantised functions with their exact results, for judging and timing byte kernels.

use actkern::__private::{CATALOG, OpInfo};
use actkern::{Code, Error, KernelInfo, QuantParams, Quantized};

use crate::form::Form;

/// An op between two quantisations.
#[derive(Clone, Copy)]
pub struct Example {
    /// The op, which takes its example parameters.
    pub op: &'static OpInfo,
    /// How the input is quantised.
    pub input: QuantParams,
    /// How the output is quantised.
    pub output: QuantParams,
}

impl Example {
    /// Functions on `u8` that a byte kernel must take: every op for a lookup, else its own.
    pub fn all_for(kernel: &KernelInfo) -> Vec<Self> {
        let q = |scale, zero_point| QuantParams { scale, zero_point };
        let same = (q(0.047, 131), q(0.047, 131));
        let pairs = match kernel.op() {
            "clamp" => vec![(q(0.0625, 131), q(0.0625, 131))],
            "relu" | "leaky_relu" => vec![(q(0.047, 128), q(0.031, 9)), same],
            _ => vec![(q(0.047, 131), q(0.031, 40)), (q(0.3, 200), q(1.0 / 256.0, 3)), same],
        };
        let has_one_input = |op: &OpInfo| {
            CATALOG
                .kernels()
                .any(|other| other.op() == op.name && Form::of(other) == Some(Form::Plain))
        };
        let is_wanted =
            |op: &&OpInfo| op.name == kernel.op() || kernel.op() == "lut" && has_one_input(op);
        let ops = CATALOG.ops.iter().copied().filter(is_wanted);
        ops.flat_map(|op| pairs.iter().map(move |&(input, output)| Self { op, input, output }))
            .collect()
    }

    /// The function, ready to run on `kernel`.
    ///
    /// # Errors
    ///
    /// If this CPU does not run the kernel, or the kernel does not give the function.
    pub fn on(&self, kernel: &KernelInfo) -> Result<Quantized<u8>, Error> {
        let function = |x| self.op.exact(x, 0.0, &self.op.example);
        Quantized::from_fn(function, self.input, self.output)?.with_kernel(kernel.name())
    }

    /// The result for a code before rounding, within `limits`.
    fn exact(&self, code: i32, limits: [i32; 2]) -> f64 {
        let x = f64::from(code - self.input.zero_point) * f64::from(self.input.scale);
        let y = self.op.exact(x, 0.0, &self.op.example) / f64::from(self.output.scale);
        let unclamped = f64::from(self.output.zero_point) + if y.is_nan() { 0.0 } else { y };
        unclamped.clamp(limits[0].into(), limits[1].into())
    }

    /// How far `quantized` is from exact on each of `codes`, in codes.
    pub fn errors<T: Code>(
        &self,
        quantized: &Quantized<T>,
        codes: &[T],
        limits: [i32; 2],
    ) -> Vec<f64> {
        let mut results = codes.to_vec();
        quantized.apply(codes, &mut results);
        let error = |(&code, result): (&T, T)| {
            let result: i32 = result.into();
            (f64::from(result) - self.exact(code.into(), limits)).abs()
        };
        codes.iter().zip(results).map(error).collect()
    }
}

/// Every `u8`, in order.
pub fn every_code() -> [u8; 256] {
    std::array::from_fn(|code| code as u8)
}

/// The plain loop that byte kernels are compared with.
#[inline(never)]
pub fn table_loop(table: &[u8; 256], x: &[u8], y: &mut [u8]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y = table[usize::from(x)];
    }
}
