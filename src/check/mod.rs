//! Runs self-checking programs: what is behind `hloom check`.

mod inputs;
mod parallel;

use std::sync::Arc;

use itertools::Itertools;

use crate::backend::on_large_stack;
use crate::client::{Client, CompileOptions};
use crate::codegen::schedule::target::Settings;
use crate::frontend::{Module, parse};
use crate::ir::checks::Check;
use crate::ir::{Op, Opcode};
use crate::passes;
use crate::runtime::{Buffer, ExecuteOptions, Trial, catching};
use crate::types::{Error, ErrorKind, HostArray, Result, SourceLocation};
use parallel::ParallelRun;

/// What separates the cases of a file, wherever in a line it stands.
const SEPARATOR: &str = "// -----";

/// One program that compares its own results with expected values, through `check` ops.
#[derive(Clone, Debug)]
pub struct CheckCase {
    /// The case's text, behind as many empty lines as come before it in its file.
    module: Module,
    line: usize,
}

impl CheckCase {
    /// The cases of a file, which are separated by `// -----`.
    pub fn split(file: &Module) -> Vec<Self> {
        let Ok(text) = str::from_utf8(file.as_bytes()) else {
            return vec![Self { module: file.clone(), line: 1 }];
        };
        let mut lines_before = 0;
        let case = |(position, piece): (usize, &str)| {
            // The rest of a separator's line belongs to its comment.
            let start = if position == 0 { 0 } else { piece.find('\n').unwrap_or(piece.len()) };
            let source = "\n".repeat(lines_before) + &piece[start..];
            let line = lines_before + 1;
            lines_before += piece.matches('\n').count();
            Self { module: Module::new(source).with_name(file.name()), line }
        };
        text.split(SEPARATOR).enumerate().map(case).collect()
    }

    /// The name of the case's file.
    pub fn file(&self) -> &str {
        self.module.name()
    }

    /// The line at which the case starts, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// Compiles and runs `main`, or else the only function. A case with no function passes.
    ///
    /// The constants that the case computes with are passed at run time, so that no folding takes
    /// the place of generated code. It is an error if the case does not compile, if a check does not
    /// hold or never runs, and if anything panics.
    pub fn run(
        &self,
        client: &Client,
        compile: &CompileOptions,
        execute: &ExecuteOptions,
    ) -> Result<()> {
        let start = SourceLocation { file: self.file().into(), line: self.line as u32, column: 1 };
        let run = || match on_large_stack(|| Prepared::new(&self.module))? {
            Some(prepared) => prepared.run(client, compile, execute),
            None => Ok(()),
        };
        catching(run).map_err(|error| error.at(Some(start)))
    }

    /// The case as an ordinary program and its arguments, to be run elsewhere; `None` if it has no
    /// function. It fails there if a check does not hold, but not if one never runs. Probes and
    /// `interpreter.run_parallel` work only in [`Self::run`].
    pub fn program(&self) -> Result<Option<(Module, Vec<HostArray>)>> {
        let prepared = on_large_stack(|| Prepared::new(&self.module))?;
        Ok(prepared.map(|prepared| (prepared.module, prepared.inputs)))
    }
}

/// A case as an ordinary program, and what it needs to run.
struct Prepared {
    module: Module,
    inputs: Vec<HostArray>,
    grids: Vec<ParallelRun<String>>,
    /// Where each check is, by its number.
    checks: Vec<Option<SourceLocation>>,
}

impl Prepared {
    fn new(case: &Module) -> Result<Option<Self>> {
        let program = parse(case.as_bytes(), case.name())?;
        let module = program.module();
        let functions = functions(module);
        if functions.is_empty() {
            return Ok(None);
        }
        // What follows takes ops to be well-formed.
        program.run_passes(&[passes::VERIFY])?;
        // Expected values are those of exact products.
        Settings::forbid_tf32(module);
        let mut checks = Vec::new();
        for op in module.nested() {
            if Check::of(op)?.is_some() {
                Check::identify(op, checks.len());
                checks.push(op.location().source());
            }
        }
        let is_entry = |&&function: &&Op| functions.len() == 1 || is_named(function, "main");
        let entry = functions.iter().find(is_entry);
        let inputs = entry.map_or(Ok(vec![]), |&entry| inputs::extract(entry, &functions))?;
        let grids = parallel::extract(module)?;
        let module = Module::new(module.bytecode()).with_name(case.name());
        Ok(Some(Self { module, inputs, grids, checks }))
    }

    fn run(
        self,
        client: &Client,
        compile: &CompileOptions,
        execute: &ExecuteOptions,
    ) -> Result<()> {
        let grids = self.grids.iter().map(|grid| grid.compile(client, &self.module, compile));
        let trial =
            Arc::new(Trial::new(grids.map_ok(|grid| grid.into_handler(execute)).try_collect()?));
        let executable = client.compile_with(&self.module, compile)?;
        let inputs: Vec<_> =
            self.inputs.iter().map(|array| client.device().upload(array)).try_collect()?;
        executable.execute_with(
            inputs.iter().map(Buffer::lend),
            &execute.clone().in_trial(Some(trial.clone())),
        )?;
        match self.checks.into_iter().enumerate().find(|&(id, _)| !trial.has_run(id)) {
            Some((_, at)) => {
                Err(Error::new(ErrorKind::FailedPrecondition, "this check never ran").at(at))
            }
            None => Ok(()),
        }
    }
}

/// Also those of inner modules, so that a case is not taken to be empty because of them.
fn functions(module: Op) -> Vec<Op> {
    module.nested().into_iter().filter(|op| op.is(Opcode::Function)).collect()
}

fn is_named(function: Op, name: &str) -> bool {
    function.attribute("sym_name").is_some_and(|own| own.as_str() == Some(name))
}
