//! The public types and methods. Each describes its slices to the checked call, and holds no pointer.

pub mod activation;
pub mod binary;
pub mod convert;
mod elementwise;
pub mod handle;
mod include;
pub mod on;
pub mod prelu;
pub mod quantized;
pub mod row_op;
pub mod softmax;
pub mod wrappers;

/// The type of each op.
pub mod generated {
    use crate::catalog::generated as catalog;

    include!(concat!(env!("ACTKERN_GENERATED"), "/types.rs"));
}
