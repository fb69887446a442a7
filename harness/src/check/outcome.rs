//! What every check takes and gives.

/// A failure says which check it was, and on what input.
pub type Outcome<T = ()> = Result<T, String>;

/// How large the samples are. Every length is tested either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For a real CPU.
    Native,
    /// For a CPU that is some hundred times slower.
    Emulated,
}

impl Effort {
    pub(super) fn choose<T>(self, native: T, emulated: T) -> T {
        if self == Self::Native { native } else { emulated }
    }
}

pub fn named(check: &'static str) -> impl Fn(String) -> String {
    move |detail| format!("{check}: {detail}")
}
