//! The `actkern` command, on actkern's own kernels.

fn main() -> std::process::ExitCode {
    actkern_cli::main(actkern::__private::CATALOG)
}
