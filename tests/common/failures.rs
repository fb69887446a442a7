//! Calls that must fail.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use actkern::Error;

use super::samples::untouched;

/// `call` must refuse an output of `len`, with `cause` in its message, and leave it as it was.
#[track_caller]
pub fn assert_refused(cause: &str, len: usize, call: impl FnOnce(&mut [f32]) -> Result<(), Error>) {
    let mut y = untouched(len);
    let message = call(&mut y).expect_err(cause).to_string();
    assert!(message.contains(cause), "`{message}` lacks `{cause}`");
    assert_eq!(y, untouched::<f32>(len));
}

/// What `body` panics with. That panic is not printed.
pub fn panic_message(body: impl FnOnce()) -> String {
    thread_local! {
        static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
    }
    static HOOK: std::sync::Once = std::sync::Once::new();
    HOOK.call_once(|| {
        let default = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_EXPECTED.get() {
                default(info);
            }
        }));
    });

    IS_EXPECTED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    IS_EXPECTED.set(false);
    *outcome.expect_err("the call must panic").downcast().expect("a formatted message")
}
