//! The options of the commands that compile.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use hloom::{Client, ClientOptions, CompileOptions, DiskCache, LlvmEffort, Module, Result};
use itertools::Itertools;

use super::inputs::{Inputs, Sources};
use super::names::Names;
use super::{invalid, note, seeded};

/// How to compile a program.
#[derive(clap::Args)]
pub struct Compiling {
    /// The function to compile, if it is not main or the only one
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The platforms that JAX exported it for, in order; it then takes no platform index
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    platforms: Vec<String>,
    /// Make these arguments constants, with their values from --inputs: positions such as 0,5-9, or
    /// names and patterns such as params or 'h.*.w'
    #[arg(long, value_name = "ARGUMENTS", value_delimiter = ',', value_parser = selection)]
    freeze: Vec<Selection>,
    #[command(flatten)]
    level: Level,
    /// Write the IR after each pass into this folder
    #[arg(long, value_name = "FOLDER")]
    dump: Option<PathBuf>,
}

impl Compiling {
    pub fn options(&self) -> CompileOptions {
        let options = self.level.options().platforms(&self.platforms);
        let options = self.dump.iter().fold(options, CompileOptions::dump_to);
        self.entry.iter().fold(options, |options, name| options.entry(name))
    }

    pub fn is_default(&self) -> bool {
        self.options() == CompileOptions::default() && self.freeze.is_empty()
    }

    /// The options with the frozen arguments, which are taken out of `inputs` or else made up.
    pub fn freezing(&self, module: &Module, inputs: Option<&mut Inputs>) -> Result<CompileOptions> {
        let options = self.options();
        if self.freeze.is_empty() {
            return Ok(options);
        }
        let (signature, client) = (module.signature(&options)?, Client::cpu()?);
        let (count, names) = (signature.argument_leaves().len(), Names::of(&signature));
        let select = |selection: &Selection| match selection {
            Selection::Pattern(pattern) => names.matching(pattern),
            Selection::Positions(range) if *range.end() < count => Ok(range.clone().collect()),
            Selection::Positions(range) => Err(invalid(format!(
                "cannot freeze arg{}: the program takes {count} arguments",
                range.end()
            ))),
        };
        let positions: Vec<_> = self.freeze.iter().map(select).flatten_ok().try_collect()?;
        let positions = positions.into_iter().sorted().dedup().collect_vec();
        let values = match inputs {
            Some(inputs) => inputs.freeze(&signature, &positions, client.device()),
            None => seeded::arrays(&signature, &positions, client.device()),
        };
        let freeze = |options: CompileOptions, (at, value)| options.freeze(at, &value);
        positions.into_iter().zip(values?).try_fold(options, freeze)
    }
}

/// Some of a program's arguments.
#[derive(Clone)]
enum Selection {
    Positions(RangeInclusive<usize>),
    Pattern(String),
}

fn selection(word: &str) -> Result<Selection, &'static str> {
    if word.contains(|it: char| it.is_alphabetic() || it == '*') {
        return Ok(Selection::Pattern(word.trim().into()));
    }
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    let range = first.trim().parse().ok().zip(last.trim().parse().ok()).filter(|(a, b)| a <= b);
    range
        .map(|(first, last)| Selection::Positions(first..=last))
        .ok_or("expected a position, a range such as 5-9, or a name")
}

/// How much to optimise.
#[derive(clap::Args)]
pub struct Level {
    /// -O0 compiles plainly: no fusion, no reuse of buffers, no vectors, one thread
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// Make a GPU give the same bits in every run, at some cost to scatters
    #[arg(long)]
    deterministic: bool,
    /// How hard LLVM works: quick or full [default: full, or quick with -O0]
    #[arg(long, value_name = "EFFORT")]
    llvm_effort: Option<LlvmEffort>,
}

impl Level {
    pub fn options(&self) -> CompileOptions {
        let options =
            CompileOptions::default().optimize(self.level > 0).deterministic(self.deterministic);
        self.llvm_effort.into_iter().fold(options, CompileOptions::llvm_effort)
    }
}

/// What to compile for.
#[derive(clap::Args)]
pub struct Target {
    /// cpu for this machine, a processor such as cpu:x86-64-v3, or a GPU such as cuda:sm_90 or
    /// rocm:gfx942
    #[arg(long, default_value = "cpu")]
    target: String,
    #[command(flatten)]
    pub inputs: Sources,
}

impl Target {
    pub fn name(&self) -> &str {
        &self.target
    }

    /// Whether it is this machine, with arguments that are yet to come.
    pub fn is_default(&self) -> bool {
        self.target == "cpu" && self.inputs.is_empty()
    }
}

/// The options, with any arguments that the module is to be specialised for.
pub fn settle(module: &Module, options: CompileOptions, inputs: Inputs) -> Result<CompileOptions> {
    if inputs.is_empty() {
        return Ok(options);
    }
    let signature = module.signature(&options)?;
    options.for_arguments(&signature, &inputs.upload(&signature, Client::cpu()?.device())?)
}

/// Gives a client the compile cache of the environment, if there is one.
pub fn with_cache(options: ClientOptions) -> ClientOptions {
    let warn = |error: &_| note(format_args!("warning: there is no compile cache: {error}"));
    let cache = DiskCache::from_env().inspect_err(warn).unwrap_or_default();
    cache.into_iter().fold(options, ClientOptions::disk_cache)
}

/// The program that has been read from `path`.
pub fn module(path: &Path, source: &[u8]) -> Module {
    let name = path.to_string_lossy();
    Module::new(source).with_name(if name == "-" { "<stdin>" } else { &name })
}
