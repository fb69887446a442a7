//! CPU detection, and the kernel that dispatch picks.

use actkern::__private::{CATALOG, cap_from_env};
use actkern::{Activation, DType, Elu, Isa, Relu, Tier};
use libtest_mimic::Trial;

use crate::child;
use crate::settings::SETTINGS;

pub fn trials() -> Vec<Trial> {
    let is_capped = cap_from_env().is_ok_and(|cap| cap.is_some());
    let uncapped = crate::trials![the_best_level_of_this_cpu_is_chosen];
    let expected = crate::trials![the_supported_isas_are_the_expected_ones];
    crate::trials![tables_hold_eligible_kernels_of_one_family, no_vector_isa_falls_back_to_scalar]
        .into_iter()
        .chain(uncapped.into_iter().map(|trial| trial.with_ignored_flag(is_capped)))
        .chain(
            expected
                .into_iter()
                .map(|trial| trial.with_ignored_flag(SETTINGS.expected_isas.is_none())),
        )
        .chain([
            child::trial("dispatch::max_isa_caps_the_pick", max_isa_caps_the_pick),
            child::trial("dispatch::a_bad_max_isa_warns_once", a_bad_max_isa_warns_once),
        ])
        .collect()
}

fn supported() -> impl Iterator<Item = Isa> {
    Isa::all().filter(|isa| isa.is_supported())
}

fn rank(isa: Isa) -> usize {
    Isa::all().position(|other| other == isa).unwrap()
}

fn the_supported_isas_are_the_expected_ones() {
    let mut expected = SETTINGS.expected_isas.clone().expect("ACTKERN_EXPECT_ISAS is set");
    expected.sort_by_key(|&isa| rank(isa));
    assert_eq!(supported().collect::<Vec<_>>(), expected, "detected (left) and expected (right)");
}

fn tables_hold_eligible_kernels_of_one_family() {
    assert!(CATALOG.tables().count() >= CATALOG.ops.len());
    for rows in CATALOG.tables().map(|table| table.picks()) {
        for row in rows {
            assert!(row.facts().eligible, "{row:?} is not eligible");
            assert!(CATALOG.kernel(row.name()).is_ok(), "{row:?} is not in the catalog");
            let [this, first] = [row, &rows[0]].map(|k| (k.op(), k.signature()));
            assert_eq!(this, first, "{rows:?} mixes families");
        }
    }
}

/// The expected levels are written out here, apart from the order of `Isa::all` and of the tables.
fn the_best_level_of_this_cpu_is_chosen() {
    use Isa::*;

    let has_assembly = actkern::kernels().any(|kernel| kernel.is_assembly());
    let is_built = |isa| has_assembly || !(cfg!(target_arch = "arm") || [Sve, Rvv].contains(&isa));
    let best = |levels: &[Isa]| {
        let found = levels.iter().copied().find(|&isa| isa.is_supported() && is_built(isa));
        found.unwrap_or(Scalar)
    };
    let elu =
        [Avx512f, Avx2, Avx, Sse41, Sse2, Sve, Neonfma, Neon, Rvv, Wasmrelaxedsimd, Wasmsimd, Wasm];
    let picked = Elu { alpha: 1.0 }.kernel::<f32>().info();
    assert_eq!((picked.isa(), picked.tier()), (best(&elu), Tier::Accurate));

    // Levels that add nothing to f16 ReLU are passed over, and native half precision beats widening.
    let relu = [Avx512fp16, Avx512skx, Avx512f, Avx2, Sve, Neonfp16];
    if best(&relu) != Scalar {
        assert_eq!(Relu.kernel::<half::f16>().info().isa(), best(&relu));
    }
}

fn no_vector_isa_falls_back_to_scalar() {
    // No x86 target stops at SSE, and plain wasm has no vectors.
    let is_vector = |isa: &Isa| !matches!(isa, Isa::Scalar | Isa::Sse | Isa::Wasm);
    let only_assembly = cfg!(any(target_arch = "arm", target_arch = "riscv64"));
    let is_built = !only_assembly || actkern::kernels().any(|kernel| kernel.is_assembly());
    for isa in supported().filter(is_vector).filter(|_| is_built) {
        let picks = CATALOG.tables().map(|table| table.best_up_to(Some(isa)));
        // Bytes need more than vectors, so the quantised tests have a rule of their own.
        for pick in picks.filter(|pick| pick.dtype() != DType::U8) {
            assert!(!matches!(pick.isa(), Isa::Scalar | Isa::Wasm), "{isa} picks {pick:?}");
        }
    }
}

/// The child's part: the picks for two ops.
pub fn print_picks() {
    let picks = [Elu { alpha: 1.0 }.kernel::<f32>(), Relu.kernel()];
    println!("{:?}", picks.map(|pick| pick.info()));
}

/// The child's stdout and stderr.
fn picks_with_cap(cap: &str) -> [String; 2] {
    let output = child::run("print-picks", &[("ACTKERN_MAX_ISA", cap)]);
    assert!(output.status.success(), "{output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned())
}

fn max_isa_caps_the_pick() {
    for isa in supported() {
        let picks = [Elu { alpha: 1.0 }.kernel_for::<f32>(isa), Relu.kernel_for(isa)];
        let picks = picks.map(|pick| pick.unwrap().info());
        assert!(picks.iter().all(|pick| rank(pick.isa()) <= rank(isa)), "{isa} gives {picks:?}");
        assert_eq!(picks_with_cap(isa.name()), [format!("{picks:?}"), String::new()]);
    }
    assert_eq!(picks_with_cap(" SCALAR "), picks_with_cap("scalar"));
}

fn a_bad_max_isa_warns_once() {
    let [uncapped, no_warning] = picks_with_cap("");
    assert_eq!(no_warning, "");
    let foreign = if cfg!(target_arch = "riscv64") { "avx2" } else { "rvv" };
    for bad in ["avx3", foreign] {
        let [picks, warning] = picks_with_cap(bad);
        assert_eq!(picks, uncapped);
        assert_eq!(warning.lines().count(), 1, "{warning}");
        assert!(warning.contains("ACTKERN_MAX_ISA") && warning.contains(bad), "{warning}");
    }
}
