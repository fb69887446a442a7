//! What CPU this is.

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
    .or_else(|| {
        hypervisor()
            .filter(|name| name.starts_with("TCG"))
            .map(|_| "the hypervisor is QEMU's".into())
    })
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
    if cfg!(target_os = "macos") {
        let output = std::process::Command::new("sysctl")
            .args(["-n", "machdep.cpu.brand_string"])
            .output()
            .ok()?;
        return text(output.stdout);
    }
    cpuid(0x8000_0000).filter(|[last_leaf, ..]| *last_leaf >= 0x8000_0004)?;
    text(
        (0x8000_0002..=0x8000_0004)
            .filter_map(cpuid)
            .flatten()
            .flat_map(u32::to_le_bytes)
            .collect(),
    )
}

/// The numbers by which the maker tells its designs apart.
fn design() -> Option<String> {
    match cpuid(1) {
        Some([signature, ..]) => Some(family_and_model(signature)),
        None => {
            let (implementer, part) = (cpuinfo("CPU implementer")?, cpuinfo("CPU part")?);
            Some(format!("implementer {implementer}, part {part}"))
        }
    }
}

/// Decodes EAX of CPUID's leaf 1, whose extended fields count only for some families.
fn family_and_model(signature: u32) -> String {
    let nibble = |shift: u32| signature >> shift & 0xf;
    let family = nibble(8) + if nibble(8) == 15 { signature >> 20 & 0xff } else { 0 };
    let model = nibble(4) + if family >= 6 { nibble(16) << 4 } else { 0 };
    format!("family {family}, model {model}")
}

fn hypervisor() -> Option<String> {
    text(cpuid(0x4000_0000)?[1..].iter().flat_map(|word| word.to_le_bytes()).collect())
}

fn text(bytes: Vec<u8>) -> Option<String> {
    let text = String::from_utf8(bytes).ok()?;
    Some(text.split('\0').next()?.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(target_arch = "x86_64")]
fn cpuid(leaf: u32) -> Option<[u32; 4]> {
    let result = std::arch::x86_64::__cpuid(leaf);
    Some([result.eax, result.ebx, result.ecx, result.edx])
}

#[cfg(not(target_arch = "x86_64"))]
fn cpuid(_leaf: u32) -> Option<[u32; 4]> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_gives_the_family_and_model() {
        assert_eq!(family_and_model(0x00a0_0f11), "family 25, model 1");
        assert_eq!(family_and_model(0x00a1_0f11), "family 25, model 17");
        assert_eq!(family_and_model(0x0006_06a6), "family 6, model 106");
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
