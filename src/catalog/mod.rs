//! The kernels that exist, and which of them runs here.
//!
//! Tables and catalogs are constants, so a release build compiles only the kernels that it reaches.

pub mod definition;
pub mod dispatch;
pub mod exact;
pub mod info;
pub mod list;
pub mod op;
mod params;

/// actkern's own kernels, dispatch tables and definitions.
pub mod generated {
    include!(concat!(env!("ACTKERN_GENERATED"), "/catalog.rs"));
}
