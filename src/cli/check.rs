//! `hloom check`.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use hloom::{CheckCase, Module, Result};
use indicatif::ProgressBar;
use walkdir::WalkDir;

use super::compiling::{Level, module};
use super::program::read_bytes;
use super::runner::Runner;
use super::running::Running;
use super::{invalid, print};

#[derive(clap::Args)]
pub struct Check {
    /// Files, and folders to search for .mlir files; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How many cases run at once [default: the CPU quota]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    level: Level,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    runner: Runner,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let mut cases = Vec::new();
        for path in &self.paths {
            cases.extend(files(path)?.iter().flat_map(CheckCase::split));
        }
        let (client, is_elsewhere) = (self.running.client(1)?, self.runner.is_wanted()?);
        let (compile, execute) = (self.level.options(), self.running.options());
        let jobs = self.jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from);

        // It draws on standard error, and only if that is a terminal.
        let progress = ProgressBar::new(cases.len() as u64);
        let mut failed = 0;
        let run = |case: &CheckCase| match is_elsewhere {
            true => self.runner.run(case, &compile),
            false => case.run(&client, &compile, &execute),
        };
        in_parallel(&cases, jobs, run, |case, outcome| {
            progress.inc(1);
            let Err(error) = outcome else { return Ok(()) };
            failed += 1;
            progress.suspend(|| match error.location() {
                Some(at) if at.file == case.file() => print(error),
                _ => print(format_args!("{}:{}: {error}", case.file(), case.line())),
            })
        })?;
        progress.finish_and_clear();
        print(format_args!("{} passed, {failed} failed", cases.len() - failed))?;
        Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// The file itself, or those in the folder, by name.
fn files(path: &Path) -> Result<Vec<Module>> {
    if !path.is_dir() {
        return Ok(vec![module(path, &read_bytes(path)?)]);
    }
    let mut modules = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| invalid(error.to_string()))?;
        if entry.file_type().is_file() && entry.path().extension() == Some("mlir".as_ref()) {
            modules.push(Module::read(entry.path())?);
        }
    }
    if modules.is_empty() {
        return Err(invalid(format!("{} holds no .mlir file", path.display())));
    }
    Ok(modules)
}

/// Runs the items on `jobs` threads, and reports their outcomes in the items' order.
fn in_parallel<Item: Sync, Outcome: Send>(
    items: &[Item],
    jobs: usize,
    run: impl Fn(&Item) -> Outcome + Sync,
    mut report: impl FnMut(&Item, Outcome) -> Result<()>,
) -> Result<()> {
    let taken = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, outcomes) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, jobs.min(items.len())) {
            let (taken, run) = (&taken, &run);
            thread::Builder::new().spawn_scoped(scope, move || {
                std::iter::repeat_with(|| taken.fetch_add(1, Relaxed))
                    .map_while(|index| Some((index, run(items.get(index)?))))
                    .try_for_each(|outcome| sender.send(outcome).ok())
            })?;
        }
        let (mut early, mut next) = (BTreeMap::new(), 0);
        for (index, outcome) in outcomes {
            early.insert(index, outcome);
            while let Some(outcome) = early.remove(&next) {
                report(&items[next], outcome)?;
                next += 1;
            }
        }
        Ok(())
    })
}
