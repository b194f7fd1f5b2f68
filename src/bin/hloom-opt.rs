//! Runs single passes or whole pipelines on a program, with every flag of `mlir-opt`.

use std::process::ExitCode;

fn main() -> ExitCode {
    match hloom::opt_main(std::env::args_os().collect()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
