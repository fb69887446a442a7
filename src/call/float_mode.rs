//! A thread's floating-point mode: its rounding, and whether it flushes subnormals.
//!
//! A pool's threads keep the mode of whichever thread started them, so each job brings its own.

/// The control bits of the mode register, without the flags that arithmetic raises.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct FloatMode(usize);

impl FloatMode {
    /// Rounds to nearest, and keeps subnormals.
    pub(crate) const DEFAULT: Self = Self(register::DEFAULT);

    pub(crate) fn current() -> Self {
        Self(register::read() & register::CONTROL)
    }

    /// Runs `work` in this mode, and then puts the thread's own back, even if `work` panics.
    pub(crate) fn apply_to(self, work: &dyn Fn()) {
        struct Restore(usize);

        impl Drop for Restore {
            fn drop(&mut self) {
                // SAFETY: the thread had this mode before.
                unsafe { register::write(self.0) }
            }
        }

        let own = register::read();
        let _restore = (own & register::CONTROL != self.0).then(|| {
            // SAFETY: the mode is the default, or the one in which the caller runs this same work.
            unsafe { register::write(own & !register::CONTROL | self.0) };
            Restore(own)
        });
        // Behind an opaque call, no arithmetic moves past the change of mode.
        core::hint::black_box(work)();
    }
}

/// Defines `register` for the first target that matches, from the instructions that move it.
macro_rules! registers {
    () => {
        /// The target has no mode to change.
        mod register {
            pub const CONTROL: usize = 0;
            pub const DEFAULT: usize = 0;

            pub fn read() -> usize {
                0
            }

            pub unsafe fn write(_: usize) {}
        }
    };
    (
        $target:meta => ($control:expr, $default:expr),
        |$value:ident| read($($read:tt)+), write($($write:tt)+); $($others:tt)*
    ) => {
        #[cfg(all($target, not(miri)))]
        mod register {
            pub const CONTROL: usize = $control;
            pub const DEFAULT: usize = $default;

            #[allow(unused_assignments)]
            pub fn read() -> usize {
                let mut $value = 0;
                // SAFETY: the target has the register, and reading it has no effect.
                unsafe { core::arch::asm!($($read)+, options(nostack, preserves_flags)) };
                $value
            }

            /// # Safety
            ///
            /// What runs until the old value is back must be meant for this mode.
            pub unsafe fn write($value: usize) {
                // SAFETY: the target has the register, and the caller vouches for the mode.
                unsafe { core::arch::asm!($($write)+, options(nostack)) };
            }
        }
        #[cfg(not(all($target, not(miri))))]
        registers! { $($others)* }
    };
}

registers! {
    all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse") => (0xffc0, 0x1f80),
    |value| read("stmxcsr [{}]", in(reg) &raw mut value), write("ldmxcsr [{}]", in(reg) &raw const value);

    all(target_arch = "aarch64", target_feature = "neon") => (!0, 0),
    |value| read("mrs {}, fpcr", out(reg) value), write("msr fpcr, {}", in(reg) value);

    all(target_arch = "arm", target_abi = "eabihf") => (0x07c0_0000, 0),
    |value| read("vmrs {}, fpscr", out(reg) value), write("vmsr fpscr, {}", in(reg) value);

    // The register is `frm`. Every 64-bit RISC-V target with an operating system has it.
    target_arch = "riscv64" => (0b111, 0),
    |value| read("csrr {}, 0x002", out(reg) value), write("csrw 0x002, {}", in(reg) value);
}

#[cfg(all(test, not(miri), any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use std::vec;

    use super::*;
    use crate::{Activation, Exp};

    const FLUSHING: FloatMode =
        FloatMode(register::DEFAULT | if cfg!(target_arch = "x86_64") { 0x8040 } else { 1 << 24 });

    /// How many results of a parallel call are 0, where the exact one is subnormal.
    fn zeros() -> usize {
        let mut values = vec![-100.0_f32; 1 << 22];
        Exp.parallel().apply_in_place(&mut values);
        values.iter().filter(|value| value.to_bits() == 0).count()
    }

    #[test]
    fn each_job_runs_in_its_callers_mode() {
        // This starts the pool.
        FLUSHING.apply_to(&|| {
            assert_eq!(zeros(), 1 << 22);
            assert!(FloatMode::current() == FLUSHING);
        });
        assert_eq!(zeros(), 0);
        let is_default =
            |_: rayon::BroadcastContext<'_>| FloatMode::current() == FloatMode::DEFAULT;
        assert!(rayon::broadcast(is_default).iter().all(|&is_default| is_default));

        FLUSHING.apply_to(&|| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
            pool.install(|| FloatMode::DEFAULT.apply_to(&|| assert_eq!(zeros(), 0)));
        });
    }
}
