//! The generator, from spec files to output. Nothing here compiles what it writes.

mod bytes;
mod checked_in;
mod checkout;
mod command;
mod edits;
mod errors;
mod layout;
mod limits;
mod misreadings;
mod passes;
mod promised;
mod spellings;
mod text;
mod unused;
mod users_specs;
mod variants;
