//! Names the running kernel when it touches an unreadable page or meets an illegal instruction.

use std::cell::Cell;
use std::sync::Once;

thread_local! {
    static RUNNING: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Runs `call`, and blames a crash within it on the kernel `name`.
pub fn blaming(name: &'static str, call: impl FnOnce()) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(system::install);
    RUNNING.set(Some(name));
    call();
    RUNNING.set(None);
}

/// The pieces of the report, if this thread is in a kernel.
#[cfg(any(unix, windows))]
fn report(is_illegal: bool) -> Option<[&'static str; 3]> {
    let cause = match is_illegal {
        true => " ran an instruction that this CPU lacks\n",
        false => " touched memory outside its slices\n",
    };
    RUNNING.get().map(|name| ["\nerror: the kernel ", name, cause])
}

#[cfg(unix)]
mod system {
    use libc::c_int;

    extern "C" fn on_signal(signal: c_int) {
        // Otherwise the instruction runs again, and now meets the default action.
        if let Some(pieces) = super::report(signal == libc::SIGILL) {
            for piece in pieces {
                // SAFETY: the bytes are static, and a handler may call `write`.
                unsafe { libc::write(libc::STDERR_FILENO, piece.as_ptr().cast(), piece.len()) };
            }
            // SAFETY: a handler may call `_exit`.
            unsafe { libc::_exit(128 + signal) }
        }
    }

    pub fn install() {
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL] {
            // SAFETY: zeros are a valid `sigaction`, and the handler has the signature it needs.
            let status = unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
                action.sa_flags = libc::SA_RESETHAND;
                libc::sigaction(signal, &action, std::ptr::null_mut())
            };
            assert_eq!(status, 0, "installing a handler for signal {signal}");
        }
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::c_void;

    const ACCESS_VIOLATION: u32 = 0xc000_0005;
    const ILLEGAL_INSTRUCTION: u32 = 0xc000_001d;
    const CONTINUE_SEARCH: i32 = 0;

    type Handler = unsafe extern "system" fn(*const *const u32) -> i32;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn AddVectoredExceptionHandler(first: u32, handler: Handler) -> *mut c_void;
    }

    unsafe extern "system" fn on_exception(pointers: *const *const u32) -> i32 {
        // SAFETY: `EXCEPTION_POINTERS` starts with a pointer to a record that starts with the code.
        let code = unsafe { **pointers };
        if matches!(code, ACCESS_VIOLATION | ILLEGAL_INSTRUCTION) {
            let pieces = super::report(code == ILLEGAL_INSTRUCTION);
            pieces.into_iter().flatten().for_each(|piece| eprint!("{piece}"));
        }
        CONTINUE_SEARCH
    }

    pub fn install() {
        // SAFETY: the handler has the signature that Windows calls.
        let handle = unsafe { AddVectoredExceptionHandler(1, on_exception) };
        assert!(!handle.is_null(), "installing an exception handler");
    }
}

/// A WebAssembly trap prints a backtrace of its own.
#[cfg(not(any(unix, windows)))]
mod system {
    pub fn install() {}
}
