//! The options of the commands that compile.

use std::path::{Path, PathBuf};

use hloom::{Client, ClientOptions, CompileOptions, DiskCache, LlvmEffort, Module, Result};

use super::inputs::Sources;
use super::note;

/// How to compile a program.
#[derive(clap::Args)]
pub struct Compiling {
    /// The function to compile, if it is not main or the only one
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The platforms that JAX exported it for, in order; it then takes no platform index
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    platforms: Vec<String>,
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
    inputs: Sources,
}

impl Target {
    pub fn name(&self) -> &str {
        &self.target
    }

    /// Whether it is this machine, with arguments that are yet to come.
    pub fn is_default(&self) -> bool {
        self.target == "cpu" && self.inputs.is_empty()
    }

    /// The options, with any arguments that the module is to be specialised for.
    pub fn settle(&self, module: &Module, options: CompileOptions) -> Result<CompileOptions> {
        if self.inputs.is_empty() {
            return Ok(options);
        }
        let open = Client::cpu()?.compile_with(module, &options)?;
        options.for_arguments(open.signature(), &self.inputs.read()?.upload(&open)?)
    }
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
