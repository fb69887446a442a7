//! Tests that need a process of their own. This binary starts itself to play a role.

use std::process::{Command, Output};

use actkern_harness::check::Effort;
use libtest_mimic::{Completion, Trial};

use crate::settings::SETTINGS;

const FLAG: &str = "--child-role";

/// The role of this process, if it is a child. One called `idle` has nothing to do.
pub fn role() -> Option<String> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|flag| flag == FLAG)?;
    arguments.next()?.into_string().ok()
}

pub fn run(role: &str, variables: &[(&str, &str)]) -> Output {
    command(role).envs(variables.iter().copied()).output().expect("starting a child")
}

fn command(role: &str) -> Command {
    // `current_exe` needs /proc, which an emulated machine may lack.
    let mut command = Command::new(std::env::args_os().next().expect("the program's path"));
    command.args([FLAG, role]);
    command
}

/// A trial that is ignored on WebAssembly, and under an emulator that cannot start this binary.
pub fn trial(name: &str, test: fn()) -> Trial {
    Trial::ignorable_test(name, move || {
        let starts = || command("idle").output().is_ok_and(|output| output.status.success());
        if cfg!(target_family = "wasm") || SETTINGS.effort == Effort::Emulated && !starts() {
            return Ok(Completion::ignored_with("cannot start a process"));
        }
        test();
        Ok(Completion::Completed)
    })
}
