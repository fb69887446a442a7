//! `src/cpu` alone, which compiles in a moment. It prints some of the features that it detects.

// detection.sh puts a copy of the module beside this file.
mod cpu;

fn main() {
    macro_rules! print_detected {
        ($($name:tt)+) => {
            $(if cpu::platform::has_feature!($name) {
                println!($name);
            })+
        };
    }
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    print_detected!("sse2" "sse3" "ssse3");
    #[cfg(target_arch = "riscv64")]
    print_detected!("v");
}
