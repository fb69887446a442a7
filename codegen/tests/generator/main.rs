//! The generator, from spec files to output. Nothing here compiles what it writes.

mod bytes;
mod checked_in;
mod checkout;
mod command;
mod edits;
mod errors;
mod exact;
mod format1;
mod lanes;
mod layout;
mod limits;
mod misreadings;
mod picks;
mod pieces;
mod probed;
mod promised;
mod rows;
mod selectors;
mod signatures;
mod text;
mod unused;
mod users_specs;
mod variants;
