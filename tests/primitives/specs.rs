//! One spec for each probe, with a kernel of one vector on each ISA and back end that can run it.

/// What an ISA needs in order to run a probe.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    /// Arithmetic in f32 or f16.
    Floats,
    /// The same, for an op that is defined from -1 to 1.5.
    Domain,
    /// The bits of an f32.
    Bits,
    Integers,
    /// A table of this size, read in each way that the ISA has.
    Table(u32),
    /// Loads and stores of f16 and bf16.
    Halves,
    /// The same, for an op whose results are inexact.
    InexactHalves,
    /// Arithmetic in f16's fast tier.
    Estimates,
    /// Integers in 16-bit lanes.
    I16,
    /// Those, and arithmetic in f16.
    Native,
}

/// What an ISA has.
#[derive(Clone, Copy, PartialEq)]
enum Has {
    F16Only,
    NoIntegers,
    F32Only,
    Everything,
}

/// Each ISA with its unroll of one vector, and whether it has assembly besides intrinsics.
const ISAS: [(&str, u32, Has, bool); 18] = [
    ("scalar", 1, Has::Everything, false),
    ("sse", 4, Has::NoIntegers, false),
    ("sse2", 4, Has::Everything, false),
    ("sse41", 4, Has::Everything, false),
    ("avx", 8, Has::F32Only, false),
    ("avx2", 8, Has::Everything, true),
    ("avx512f", 16, Has::Everything, false),
    ("avx512skx", 16, Has::Everything, false),
    ("avx512vbmi", 16, Has::Everything, false),
    ("avx512fp16", 32, Has::F16Only, false),
    ("neon", 4, Has::Everything, true),
    ("neonfma", 4, Has::Everything, true),
    ("neonfp16", 8, Has::F16Only, true),
    ("sve", 1, Has::Everything, false),
    ("rvv", 1, Has::Everything, false),
    ("wasm", 1, Has::Everything, false),
    ("wasmsimd", 4, Has::Everything, false),
    ("wasmrelaxedsimd", 4, Has::Everything, false),
];

/// The ISAs that have a second table, for 16-bit lanes, with its unroll of one vector.
const LANES16: [(&str, u32); 7] = [
    ("sse2", 8),
    ("avx2", 16),
    ("avx512skx", 32),
    ("neon", 8),
    ("sve", 1),
    ("rvv", 1),
    ("wasmsimd", 8),
];

macro_rules! probes {
    ($($needs:expr => { $($name:ident: $formula:literal => $model:expr;)+ })+) => {
        const PROBES: &[(&str, Needs, &str)] = {
            use Needs::*;
            &[$($((stringify!($name), $needs, $formula),)+)+]
        };
    };
}
include!("probes.rs");

/// Ops that probe signatures and passes. The harness judges them against their references.
const WHOLE_OPS: [(&str, &str); 5] = [
    ("ops/forms.toml", include_str!("ops/forms.toml")),
    ("ops/none.toml", include_str!("ops/none.toml")),
    ("ops/normalize.toml", include_str!("ops/normalize.toml")),
    ("ops/pairs.toml", include_str!("ops/pairs.toml")),
    ("ops/streams.toml", include_str!("ops/streams.toml")),
];

/// The path and text of each file.
pub fn files() -> Vec<(String, String)> {
    let ops = PROBES
        .iter()
        .map(|&(name, needs, formula)| (format!("ops/probe_{name}.toml"), op(needs, formula)));
    let table = |size: u32| {
        let values: Vec<f32> = (0..size).map(|at| at as f32 + 0.5).collect();
        format!("tables.HALVES{size}.values = {values:?}\n")
    };
    let tables = [4, 8, 16, 32].map(table).concat()
        + "tables.INTEGERS.values = [7, -1, 0x7f800001, 0]\n"
        + "tables.LINES.pieces = [[0, 1], [2, -3], [0.5, 0], [-4, 8]]\n";
    let whole_ops = WHOLE_OPS.map(|(path, text)| (path.to_owned(), text.to_owned()));
    ops.chain(whole_ops).chain([("math/tables.toml".to_owned(), tables)]).collect()
}

fn op(needs: Needs, formula: &str) -> String {
    let dtypes: &[&str] = match needs {
        Needs::Floats | Needs::Domain => &["f32", "f16"],
        Needs::Halves | Needs::I16 => &["f16", "bf16"],
        Needs::Native | Needs::Estimates => &["f16"],
        Needs::InexactHalves => &["bf16"],
        _ => &["f32"],
    };
    let ceiling = if needs == Needs::InexactHalves { 1.0 } else { 0.5 };
    // Every op needs a scalar kernel, which a formula for 16-bit lanes cannot give.
    let formulas = match needs {
        Needs::I16 => format!("formula = 'x + b + c + d'\nformulas.i16 = '''a = x\n{formula}'''"),
        Needs::Native => {
            format!("formula = 'x + b + c + d'\nformulas.native = '''a = x\n{formula}'''")
        }
        _ => format!("formula = '''a = x\n_ = a + b + c + d\n{formula}'''"),
    };
    let mut spec = format!(
        "doc = 'A probe.'\nsecond = 'b'\nparams = {{ c = 1, d = 1 }}\n{formulas}\n\
         reference = 'crate::no_reference'\ndtypes = {dtypes:?}\nceiling = {ceiling}\n\
         max_ulp = {{ f32 = 0, f16 = 0, bf16 = 0 }}\n"
    );
    if needs == Needs::Domain {
        spec += "rules.domain = ['-1', '1.5']\n";
    }
    let fast = needs == Needs::Estimates;
    if fast {
        spec = spec.replace("max_ulp = {", "variants.f16_fast = ['']\nmax_ulp = { f16_fast = 0,");
    }
    let mut list = |isa: &str,
                    has_assembly: bool,
                    dtypes: &[&str],
                    variants: &[&str],
                    unroll: u32| {
        for asm in [false, true].into_iter().filter(|&asm| has_assembly || !asm) {
            spec += &format!(
                "[[kernels]]\nisa = '{isa}'\nasm = {asm}\nfast = {fast}\ndtypes = {dtypes:?}\nvariants = {variants:?}\n\
                 unroll = [{unroll}]\npin = [{unroll}]\n"
            );
        }
    };
    for (isa, unroll, has, has_assembly) in ISAS {
        let (dtypes, variants): (&[&str], &[&str]) = match (has, needs) {
            (Has::F16Only, Needs::Floats | Needs::Domain | Needs::Halves | Needs::Estimates) => {
                (&["f16"], &[""])
            }
            (Has::F16Only, Needs::I16) => (&["f16"], &["i16"]),
            (Has::F16Only, Needs::Native) => (&["f16"], &["native"]),
            (Has::F16Only, _) | (Has::NoIntegers, Needs::Integers | Needs::Table(_)) => continue,
            (Has::Everything, Needs::Halves | Needs::InexactHalves) => (dtypes, &[""]),
            (
                _,
                Needs::Halves
                | Needs::InexactHalves
                | Needs::I16
                | Needs::Native
                | Needs::Estimates,
            ) => continue,
            _ => (&["f32"], table_reads(isa, needs)),
        };
        // A shortcut merges the masks of several vectors, and bf16 may move two at once.
        let is_doubled = formula.contains("shortcut") || needs == Needs::InexactHalves;
        list(isa, has_assembly, dtypes, variants, if is_doubled { 2 * unroll } else { unroll });
    }
    match needs {
        Needs::I16 => LANES16
            .into_iter()
            .for_each(|(isa, unroll)| list(isa, isa == "neon", dtypes, &["i16"], unroll)),
        Needs::Floats | Needs::Domain | Needs::Native | Needs::Estimates => {
            list("sve", false, &["f16"], &["native"], 1)
        }
        _ => {}
    }
    spec
}

fn table_reads(isa: &str, needs: Needs) -> &'static [&'static str] {
    match (isa, needs) {
        ("avx", Needs::Table(4)) => &["", "perm"],
        ("avx2", Needs::Table(4 | 8)) | ("avx512f", Needs::Table(_)) => &["", "perm", "gather"],
        ("avx2" | "sve" | "rvv", Needs::Table(_)) => &["", "gather"],
        _ => &[""],
    }
}
