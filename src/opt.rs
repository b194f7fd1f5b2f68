//! What the `hloom-opt` program does.

use std::ffi::OsString;
use std::process::ExitCode;

use itertools::chain;

use crate::types::Result;
use crate::{frontend, ir, passes};

/// Runs MLIR's opt driver with hloom's dialects and passes.
/// It registers them for the whole process, so it can be called only once.
pub fn opt_main(arguments: Vec<OsString>) -> ExitCode {
    match succeeds(arguments) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}

fn succeeds(mut arguments: Vec<OsString>) -> Result<bool> {
    chain([&frontend::DROP_SHARDING], passes::all()).for_each(ir::opt::register_pass);
    for pipeline in passes::PIPELINES {
        ir::opt::register_pipeline(pipeline.name, pipeline.summary, pipeline.passes());
    }

    // Reading a program drops its shardings, but the driver refuses a flag beside a whole pipeline.
    let gives_pipeline =
        arguments.iter().filter_map(|argument| argument.to_str()).any(|argument| {
            let flag = argument.strip_prefix('-').unwrap_or_default().trim_start_matches('-');
            matches!(flag.split('=').next(), Some("p" | "pass-pipeline" | "run-reproducer"))
        });
    if !gives_pipeline {
        arguments
            .insert(arguments.len().min(1), format!("--{}", frontend::DROP_SHARDING.name).into());
    }
    ir::opt::main(&arguments, frontend::to_mlir)
}
