//! What CPU this is.

use std::{env, fmt, fs};

use serde::Serialize;
use sysinfo::System;

#[derive(Serialize)]
pub struct Cpu {
    pub name: String,
    /// The clock that the operating system reports, which a boost may exceed.
    pub mhz: Option<f64>,
}

impl Cpu {
    pub fn detect() -> Self {
        let (brand, mhz) = as_reported();
        let brand = brand.unwrap_or_else(|| format!("an unknown {} CPU", env::consts::ARCH));
        // A virtual machine may give many generations one brand, such as `AMD EPYC`.
        let name = match cpuid::family_and_model() {
            Some((family, model)) => format!("{brand} (family {family}, model {model})"),
            None => brand,
        };
        Self { name, mhz }
    }
}

/// The brand and the clock, by the operating system's account.
fn as_reported() -> (Option<String>, Option<f64>) {
    let mut system = System::new();
    system.refresh_cpu_frequency();
    let cpu = system.cpus().first();
    let brand = cpu.map(|cpu| cpu.brand().trim().to_owned()).filter(|brand| !brand.is_empty());
    (brand, cpu.map(|cpu| cpu.frequency() as f64).filter(|&mhz| mhz > 0.0))
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mhz {
            Some(mhz) => write!(f, "{} at {:.2} GHz", self.name, mhz / 1e3),
            None => write!(f, "{} (clock unknown)", self.name),
        }
    }
}

/// The sign that this process runs under an emulator, if there is one.
pub fn emulator() -> Option<String> {
    let kernel_arch = fs::read_to_string("/proc/sys/kernel/arch").ok();
    sign_of_emulator(
        env::consts::ARCH,
        kernel_arch.as_deref().map(str::trim),
        cpuid::brand().as_deref(),
        as_reported().0.as_deref(),
    )
    .or_else(|| cpuid::is_under_qemu().then(|| "the hypervisor is QEMU's".into()))
}

/// An emulator of one process fakes the CPU, but what the kernel says is still about the real one.
fn sign_of_emulator(
    arch: &str,
    kernel_arch: Option<&str>,
    brand: Option<&str>,
    model: Option<&str>,
) -> Option<String> {
    let lineage = |arch: &'_ str| match arch {
        "x86" | "x86_64" | "i386" | "i586" | "i686" => "x86".to_owned(),
        _ if arch == "aarch64" || arch.starts_with("arm") => "arm".to_owned(),
        _ => arch.replace("powerpc", "ppc").trim_end_matches("le").to_owned(),
    };
    if let Some(kernel_arch) =
        kernel_arch.filter(|kernel_arch| lineage(kernel_arch) != lineage(arch))
    {
        return Some(format!("this {arch} program runs on a kernel for {kernel_arch}"));
    }
    let (brand, model) = (brand?, model?);
    (!brand.split_whitespace().eq(model.split_whitespace()))
        .then(|| format!("the CPU calls itself `{brand}`, but the kernel runs on `{model}`"))
}

#[cfg(target_arch = "x86_64")]
mod cpuid {
    use raw_cpuid::{CpuId, Hypervisor};

    pub fn brand() -> Option<String> {
        Some(CpuId::new().get_processor_brand_string()?.as_str().to_owned())
    }

    pub fn family_and_model() -> Option<(u8, u8)> {
        CpuId::new().get_feature_info().map(|info| (info.family_id(), info.model_id()))
    }

    pub fn is_under_qemu() -> bool {
        CpuId::new().get_hypervisor_info().is_some_and(|info| info.identify() == Hypervisor::QEMU)
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod cpuid {
    pub fn brand() -> Option<String> {
        None
    }

    pub fn family_and_model() -> Option<(u8, u8)> {
        None
    }

    pub fn is_under_qemu() -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    fn the_name_has_the_kernels_family_and_model() {
        let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap();
        let [brand, family, model] = ["model name", "cpu family", "model"].map(|key| {
            let mut fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
            fields.find(|(name, _)| name.trim() == key).unwrap().1.trim()
        });
        let expected = format!("{brand} (family {family}, model {model})");
        let words = |name: &str| Vec::from_iter(name.split_whitespace()).join(" ");
        assert!(emulator().is_some() || words(&Cpu::detect().name) == words(&expected));
    }

    #[test]
    fn an_emulator_shows_as_a_mismatch() {
        assert!(sign_of_emulator("aarch64", Some("x86_64"), None, Some("AMD EPYC")).is_some());
        assert!(
            sign_of_emulator("x86_64", Some("x86_64"), Some("Intel Core i7"), Some("AMD EPYC"))
                .is_some()
        );
        assert_eq!(
            sign_of_emulator("x86", Some("x86_64"), Some("AMD  EPYC"), Some("AMD EPYC")),
            None
        );
        assert_eq!(sign_of_emulator("arm", Some("aarch64"), None, None), None);
    }
}
