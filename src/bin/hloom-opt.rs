//! Runs single passes or whole pipelines on a program, with every flag of `mlir-opt`.

fn main() -> std::process::ExitCode {
    hloom::opt_main(std::env::args_os().collect())
}
