//! What CPU this is.

use std::process::Command;
use std::{env, fmt, fs};

use serde::Serialize;

#[derive(Serialize)]
pub struct Cpu {
    pub name: String,
    /// The clock that the operating system reports, which a boost may exceed.
    pub mhz: Option<f64>,
}

impl Cpu {
    pub fn detect() -> Self {
        let brand = brand().or_else(|| cpuinfo("model name")).or_else(|| cpuinfo("uarch"));
        // A virtual machine may give many generations one brand, such as `AMD EPYC`.
        let name = match (brand, design()) {
            (Some(brand), Some(design)) => format!("{brand} ({design})"),
            (Some(brand), None) => brand,
            (None, Some(design)) => format!("{} ({design})", env::consts::ARCH),
            (None, None) => format!("an unknown {} CPU", env::consts::ARCH),
        };
        let khz = first_line("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
        let mhz = khz.and_then(|khz| khz.parse::<f64>().ok()).map(|khz| khz / 1e3);
        Self { name, mhz: mhz.or_else(|| cpuinfo("cpu MHz")?.parse().ok()) }
    }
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
    let kernel_arch = first_line("/proc/sys/kernel/arch");
    sign_of_emulator(
        env::consts::ARCH,
        kernel_arch.as_deref(),
        brand().as_deref(),
        cpuinfo("model name").as_deref(),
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

fn first_line(path: &str) -> Option<String> {
    fs::read_to_string(path).ok()?.lines().next().map(str::to_owned)
}

fn cpuinfo(key: &str) -> Option<String> {
    let text = fs::read_to_string("/proc/cpuinfo").ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().to_owned())
}

fn brand() -> Option<String> {
    let brand = if cfg!(target_os = "macos") {
        let output = Command::new("sysctl").args(["-n", "machdep.cpu.brand_string"]).output();
        String::from_utf8(output.ok()?.stdout).ok()?
    } else {
        cpuid::brand()?
    };
    Some(brand.trim().to_owned()).filter(|brand| !brand.is_empty())
}

/// The numbers by which the maker tells its designs apart. tuned.toml stores this text.
fn design() -> Option<String> {
    if let Some((family, model)) = cpuid::family_and_model() {
        return Some(format!("family {family}, model {model}"));
    }
    Some(format!("implementer {}, part {}", cpuinfo("CPU implementer")?, cpuinfo("CPU part")?))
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
        let [brand, family, model] =
            ["model name", "cpu family", "model"].map(|key| cpuinfo(key).unwrap());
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
