//! Compiles and runs StableHLO programs.

fn main() -> std::process::ExitCode {
    hloom::cli_main(std::env::args_os().collect())
}
