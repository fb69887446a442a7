//! Steps to the lines of one back end.

pub mod asm;
pub mod expression;
pub mod rust;
pub mod text;
