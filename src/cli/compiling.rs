//! The options of the commands that compile.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use hloom::{Client, ClientOptions, CompileOptions, DiskCache, LlvmEffort, Module, Result};
use itertools::Itertools;

use super::inputs::{Inputs, Sources};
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
    /// Make these arguments constants, such as 0,1,5-9, with their values from --inputs
    #[arg(long, value_name = "POSITIONS", value_delimiter = ',', value_parser = positions)]
    freeze: Vec<RangeInclusive<usize>>,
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
        let Some(last) = self.freeze.iter().map(|it| *it.end()).max() else { return Ok(options) };
        let (signature, client) = (module.signature(&options)?, Client::cpu()?);
        let shapes = signature.argument_leaves();
        if last >= shapes.len() {
            let takes = format!("the program takes {} arguments", shapes.len());
            return Err(invalid(format!("cannot freeze arg{last}: {takes}")));
        }
        let positions = self.freeze.iter().cloned().flatten().sorted().dedup().collect_vec();
        let values = match inputs {
            Some(inputs) => inputs.freeze(&signature, &positions, client.device()),
            None => seeded::arrays(&signature, &positions, client.device()),
        };
        let freeze = |options: CompileOptions, (at, value)| options.freeze(at, &value);
        positions.into_iter().zip(values?).try_fold(options, freeze)
    }
}

fn positions(word: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    let range = first.trim().parse().ok().zip(last.trim().parse().ok()).filter(|(a, b)| a <= b);
    range.map(|(first, last)| first..=last).ok_or("expected a position or a range, such as 5-9")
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
