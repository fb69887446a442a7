//! CPU features from the standard library, which knows how to ask each operating system.

pub(crate) use std::arch::is_aarch64_feature_detected as has_feature;
