//! No CPU features under Miri, which runs no assembly and only some intrinsics.

// A target with no vector ISA asks for none.
#![allow(unused_macros, unused_imports)]

macro_rules! has_feature {
    ($name:tt) => {
        false
    };
}

pub(crate) use has_feature;
