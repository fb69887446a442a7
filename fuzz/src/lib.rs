//! Any spec must give output, or an error that can be shown and has a hint. It must never panic.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use actkern_codegen::__private::Expander;
use actkern_codegen::Error;

thread_local! {
    static EXPANDER: RefCell<Expander> = RefCell::new(Expander::new(checkout()).unwrap());
    static REFUSALS: RefCell<BTreeMap<&'static str, u64>> = RefCell::default();
}

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Expands an op and a math file.
pub fn expand(op: &str, math: &str, renders: bool) {
    judge(EXPANDER.with_borrow_mut(|expander| expander.expand(op, math, renders)));
}

/// Checks the error, which comes with what refused the input, and prints the counts
/// at each new outcome and now and then.
pub fn judge(result: Result<(), (&'static str, Error)>) {
    let outcome = result.as_ref().map_or_else(|(refuser, _)| *refuser, |()| "nothing");
    REFUSALS.with_borrow_mut(|counts| {
        *counts.entry(outcome).or_default() += 1;
        if counts[outcome] == 1 || counts.values().sum::<u64>().is_multiple_of(128) {
            eprintln!("refused by: {counts:?}");
        }
    });
    if let Err((_, error)) = result {
        let shown = error.to_string();
        assert!(shown.contains("= help: ") && !shown.contains("cannot expand"), "{shown}");
    }
}
