//! The public types and methods. Each describes its slices to the checked call, and holds no pointer.

pub mod activation;
pub mod any;
pub mod binary;
pub mod convert;
mod elementwise;
pub mod group_norm;
pub mod handle;
mod include;
pub mod norm;
pub mod on;
pub mod prelu;
mod quantize;
pub mod quantized;
pub mod row_op;
pub mod softmax;
mod steps;
pub mod wrappers;

/// The type of each op.
pub mod generated {
    use crate::catalog::generated as catalog;

    include!(concat!(env!("ACTKERN_GENERATED"), "/types.rs"));
}
