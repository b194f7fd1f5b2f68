//! What the `hloom-opt` program does.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::OnceLock;

use itertools::chain;

use crate::codegen::schedule::target::Settings;
use crate::ir::{Op, Pass};
use crate::types::Result;
use crate::{backend, frontend, ir, passes};

/// What `--target=NAME` chose. MLIR gives a pass that is not written in C++ no options.
static CHOSEN: OnceLock<Settings> = OnceLock::new();

const TARGET: Pass = Pass {
    name: "target",
    summary: "As --target=NAME: make the program one for cuda:sm_90, cpu:x86-64-v3 or the like",
    run: set_target,
};

fn set_target(module: Op) -> Result<()> {
    CHOSEN.get().inspect(|settings| settings.store_target(module));
    Ok(())
}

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

/// The text of a program that verifies, as `hloom-opt --verify-stablehlo` prints it. For fuzzing.
pub fn reprint(module: &frontend::Module) -> Result<String> {
    backend::on_large_stack(|| {
        let program = frontend::parse(module.as_bytes(), module.name())?;
        // First, because `hloom-opt` also prints what does not verify.
        let text = program.module().to_string();
        program.run_passes(&[passes::VERIFY]).map(|()| text)
    })
}

fn succeeds(mut arguments: Vec<OsString>) -> Result<bool> {
    chain([&frontend::LIST_GROUPS, &TARGET], passes::all()).for_each(ir::opt::register_pass);
    for pipeline in passes::PIPELINES {
        ir::opt::register_pipeline(pipeline.name, pipeline.summary, pipeline.passes());
    }

    let target =
        |argument: &OsString| Some(argument.to_str()?.strip_prefix("--target=")?.to_owned());
    if let Some(name) = arguments.iter().rev().find_map(target) {
        let settings = Settings::for_target(Some(&name))?;
        CHOSEN.get_or_init(|| settings);
        arguments.retain(|argument| target(argument).is_none());
        arguments.insert(arguments.len().min(1), format!("--{}", TARGET.name).into());
    }

    // Reading a program lists its groups, but the driver refuses a flag beside a whole pipeline.
    let gives_pipeline =
        arguments.iter().filter_map(|argument| argument.to_str()).any(|argument| {
            let flag = argument.strip_prefix('-').unwrap_or_default().trim_start_matches('-');
            matches!(flag.split('=').next(), Some("p" | "pass-pipeline" | "run-reproducer"))
        });
    if !gives_pipeline {
        arguments
            .insert(arguments.len().min(1), format!("--{}", frontend::LIST_GROUPS.name).into());
    }
    ir::opt::main(&arguments, frontend::to_mlir)
}
