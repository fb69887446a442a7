//! Limits on input, far above real use, so that a runaway spec is refused quickly.

pub const FILE_BYTES: u64 = 1 << 20;
/// Of TOML, of expressions within one formula, and of calls between formulas.
pub const NESTING: usize = 64;
/// What a debug build needs for the deepest TOML that its reader returns. Windows gives only 1 MiB.
pub const STACK_BYTES: usize = 32 << 20;
/// Of one kernel, after inlining.
pub const STEPS: usize = 2_000;
/// Expressions visited while inlining. Repeated steps merge, so `STEPS` alone does not bound this.
pub const INLINING_WORK: usize = 50 * STEPS;
pub const UNROLL_VECTORS: u32 = 64;
pub const KERNELS_PER_OP: usize = 5_000;
/// Of one TOML array or table. Several checks compare each entry with every other.
pub const ENTRIES: usize = 1_024;
/// Of one run. Any more are not shown.
pub const WARNINGS: usize = 100;
pub const NAME_BYTES: usize = 64;
/// The length of the runtime's parameter array.
pub const PARAMS: usize = 4;
/// Of one kernel. Assembly has a register for each of those that it sweeps.
pub const STREAMS: usize = 8;
pub const SWEPT_STREAMS: usize = 6;
/// Of one op, besides the op alone.
pub const FORMS: usize = 16;
pub const FOLDS: usize = 8;
/// Each `row_if` doubles the passes after it.
pub const ROW_CONDITIONS: usize = 3;
