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
const ISAS: [(&str, u32, Has, bool); 17] = [
    ("scalar", 1, Has::Everything, false),
    ("sse", 4, Has::NoIntegers, false),
    ("sse2", 4, Has::Everything, false),
    ("sse41", 4, Has::Everything, false),
    ("avx", 8, Has::F32Only, false),
    ("avx2", 8, Has::Everything, true),
    ("avx512f", 16, Has::Everything, false),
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
    let tables =
        [4, 8, 16, 32].map(table).concat() + "tables.INTEGERS.values = [7, -1, 0x7f800001, 0]\n";
    let whole_ops = WHOLE_OPS.map(|(path, text)| (path.to_owned(), text.to_owned()));
    ops.chain(whole_ops).chain([("math/tables.toml".to_owned(), tables)]).collect()
}

fn op(needs: Needs, formula: &str) -> String {
    let dtypes: &[&str] = match needs {
        Needs::Floats | Needs::Domain => &["f32", "f16"],
        Needs::Halves => &["f16", "bf16"],
        Needs::InexactHalves => &["bf16"],
        _ => &["f32"],
    };
    let ceiling = if needs == Needs::InexactHalves { 1.0 } else { 0.5 };
    let mut spec = format!(
        "doc = 'A probe.'\nsecond = 'b'\nparams = {{ c = 1, d = 1 }}\nformula = '''a = x\n_ = a + b + c + d\n{formula}'''\n\
         reference = 'crate::no_reference'\ndtypes = {dtypes:?}\nceiling = {ceiling}\n\
         max_ulp = {{ f32 = 0, f16 = 0, bf16 = 0 }}\n"
    );
    if needs == Needs::Domain {
        spec += "rules.domain = ['-1', '1.5']\n";
    }
    for (isa, unroll, has, has_assembly) in ISAS {
        let dtypes: &[&str] = match (has, needs) {
            (Has::F16Only, Needs::Floats | Needs::Domain | Needs::Halves) => &["f16"],
            (Has::F16Only, _) | (Has::NoIntegers, Needs::Integers | Needs::Table(_)) => continue,
            (Has::Everything, Needs::Halves | Needs::InexactHalves) => dtypes,
            (_, Needs::Halves | Needs::InexactHalves) => continue,
            _ => &["f32"],
        };
        // A shortcut merges the masks of several vectors.
        let unroll = if formula.contains("shortcut") { 2 * unroll } else { unroll };
        let variants = table_reads(isa, needs);
        for asm in [false, true].into_iter().filter(|&asm| has_assembly || !asm) {
            spec += &format!(
                "[[kernels]]\nisa = '{isa}'\nasm = {asm}\ndtypes = {dtypes:?}\nvariants = {variants:?}\n\
                 unroll = [{unroll}]\npin = [{unroll}]\n"
            );
        }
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
