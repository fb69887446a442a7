//! What the `kernels` and `api` tests share.

#![allow(dead_code, unused_imports, unused_macros, reason = "each binary uses a part")]

pub mod child;
pub mod failures;
pub mod fixture;
pub mod per_isa;
pub mod samples;
pub mod settings;

/// A trial for each function, named after it and its module. The functions fail by panicking.
macro_rules! trials {
    ($($test:ident),+ $(,)?) => {
        vec![$(libtest_mimic::Trial::test(
            format!("{}::{}", module_path!().split_once("::").unwrap().1, stringify!($test)),
            || {
                $test();
                Ok(())
            },
        )),+]
    };
}
pub(crate) use trials;
