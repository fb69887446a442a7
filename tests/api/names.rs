//! Kernel names: those that are promised exist, and each says what its kernel is.

use actkern::{Isa, Tier};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    crate::trials![promised_kernels_exist, each_name_describes_its_kernel]
}

fn promised_kernels_exist() {
    let lines = include_str!("../fixtures/promised-kernels.txt").lines();
    let missing: Vec<&str> = lines
        .filter(|line| !line.starts_with('#') && applies_here(line))
        .filter(|promise| !actkern::kernels().any(|kernel| keeps(promise, kernel.name())))
        .collect();
    assert!(missing.is_empty(), "missing {missing:#?}");
}

/// Whether this build has the promise's ISA and back end.
fn applies_here(promise: &str) -> bool {
    let isa: Isa = promise.split('_').find_map(|word| word.parse().ok()).expect(promise);
    let is_built = isa.is_supported() || actkern::kernels().any(|kernel| kernel.isa() == isa);
    let only_assembly =
        cfg!(any(target_arch = "arm", target_arch = "riscv64")) && isa != Isa::Scalar;
    let needs_assembly = only_assembly || isa == Isa::Sve || promise.contains("_asm_");
    is_built && (!needs_assembly || actkern::kernels().any(|kernel| kernel.is_assembly()))
}

fn keeps(promise: &str, name: &str) -> bool {
    let matches = |name: &str| {
        promise.strip_suffix('*').map_or(name == promise, |start| name.starts_with(start))
    };
    matches(name) || cfg!(target_arch = "arm") && matches(&name.replace("_asm_", "_"))
}

fn each_name_describes_its_kernel() {
    for kernel in actkern::kernels() {
        let word = |is_present: bool, word: &'static str| if is_present { word } else { "" };
        let vectors = word(matches!(kernel.isa(), Isa::Sve | Isa::Rvv), "v");
        let unroll = format!("x{}{vectors}", kernel.unroll());
        let mut words = vec![
            kernel.dtype().name(),
            kernel.op(),
            kernel.signature().form,
            word(kernel.tier() == Tier::Fast, "fast"),
            kernel.isa().name(),
            kernel.variant(),
            word(kernel.is_assembly(), "asm"),
            &unroll,
        ];
        words.retain(|word| !word.is_empty());
        assert_eq!(kernel.name(), words.join("_"));
    }
}
