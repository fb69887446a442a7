//! CPU features where nothing can be asked at run time: those that the build was told to use.

// A target with no vector ISA asks for none.
#![allow(unused_macros, unused_imports)]

macro_rules! has_feature {
    ($name:tt) => {
        cfg!(target_feature = $name)
    };
}

pub(crate) use has_feature;
