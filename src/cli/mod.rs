//! The `hloom` command. It exits with 0, with 1 for refused input or a failed check,
//! and with 2 for wrong usage. Built without the compiler, it takes only artifacts.

mod bench;
#[cfg(feature = "compiler")]
mod check;
#[cfg(feature = "compiler")]
mod compile;
#[cfg(feature = "compiler")]
mod compiling;
mod devices;
mod inputs;
mod inspect;
mod literal;
mod names;
mod program;
mod run;
#[cfg(feature = "compiler")]
mod runner;
mod running;
mod seeded;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Compiles and runs StableHLO programs.
#[derive(Parser)]
#[command(version)]
#[cfg_attr(not(feature = "compiler"), command(about = "Runs the artifacts of hloom compile"))]
enum Command {
    /// Run a program once, and print or save its results
    Run(run::Run),
    /// Time the compilation and the steady calls of a program
    Bench(bench::Bench),
    /// Save a program as an artifact that runs without compiling, or show its generated code
    #[cfg(feature = "compiler")]
    Compile(compile::Compile),
    /// Describe a program or an artifact: its signature, kernels and memory
    Inspect(inspect::Inspect),
    /// List a platform's devices, and which of their maker's libraries load
    Devices(devices::Devices),
    /// Run self-checking programs, and report the cases that fail
    #[cfg(feature = "compiler")]
    Check(check::Check),
}

/// Runs the command on its arguments, the first of which is its name.
pub fn cli_main(arguments: Vec<OsString>) -> ExitCode {
    let succeeded = |()| ExitCode::SUCCESS;
    let outcome = match Command::parse_from(arguments.into_iter().map(literal::unlike_flags)) {
        Command::Run(command) => command.run().map(succeeded),
        Command::Bench(command) => command.run().map(succeeded),
        #[cfg(feature = "compiler")]
        Command::Compile(command) => command.run().map(succeeded),
        Command::Inspect(command) => command.run().map(succeeded),
        Command::Devices(command) => command.run().map(succeeded),
        #[cfg(feature = "compiler")]
        Command::Check(command) => command.run(),
    };
    match outcome {
        Ok(status) => status,
        Err(error) => {
            note(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

/// Writes a line to standard output.
fn print(line: impl std::fmt::Display) -> hloom::Result<()> {
    print_bytes(format!("{line}\n").as_bytes())
}

/// Writes to standard output. That a reader such as `head` has had enough is no error.
fn print_bytes(bytes: &[u8]) -> hloom::Result<()> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes a line to standard error, whose failure there is nowhere to report.
fn note(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn invalid(message: impl Into<String>) -> hloom::Error {
    hloom::Error::new(hloom::ErrorKind::InvalidArgument, message)
}
