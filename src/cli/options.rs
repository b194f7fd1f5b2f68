//! The options that several commands share.

use std::io::Read;
use std::path::{Path, PathBuf};

use hloom::{Client, ClientOptions, CompileOptions, ExecuteOptions, Module, Result};

/// A program, and how to compile it.
#[derive(clap::Args)]
pub struct Program {
    /// StableHLO as MLIR text or bytecode, or HLO text; - is standard input
    program: PathBuf,
    /// The function to compile, if it is not main or the only one
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    #[command(flatten)]
    level: Level,
}

impl Program {
    pub fn read(&self) -> Result<Module> {
        read_module(&self.program)
    }

    pub fn options(&self) -> CompileOptions {
        self.entry.iter().fold(self.level.options(), |options, name| options.entry(name))
    }
}

/// The program in a file, or for `-` that on standard input.
pub fn read_module(path: &Path) -> Result<Module> {
    if path.as_os_str() != "-" {
        return Module::read(path);
    }
    let mut source = Vec::new();
    std::io::stdin().read_to_end(&mut source)?;
    Ok(Module::new(source).with_name("<stdin>"))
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
}

impl Level {
    pub fn options(&self) -> CompileOptions {
        CompileOptions::default().optimize(self.level > 0).deterministic(self.deterministic)
    }
}

/// Where and how programs run.
#[derive(clap::Args)]
pub struct Machine {
    /// cpu, cuda, rocm or gpu-emu; or a GPU with its target, such as cuda:sm_80 or gpu-emu:64
    #[arg(long, default_value = "cpu")]
    device: ClientOptions,
    /// How many threads share a kernel [default: the CPU quota]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// A shared library whose exported functions handle custom calls
    #[arg(long, value_name = "LIBRARY")]
    load: Vec<PathBuf>,
    /// Treat subnormal numbers as zero, as XLA does on the CPU
    #[arg(long)]
    flush_subnormals: bool,
}

impl Machine {
    pub fn client(&self) -> Result<Client> {
        let options = self.device.clone().devices(1);
        let options =
            self.threads.iter().fold(options, |options, &count| options.threads(count.into()));
        let client = Client::new(options)?;
        for library in &self.load {
            // SAFETY: the user trusts the library that they name, as they would a program.
            unsafe { client.load_handlers(library) }?;
        }
        Ok(client)
    }

    pub fn options(&self) -> ExecuteOptions {
        ExecuteOptions::default().flush_subnormals(self.flush_subnormals)
    }
}
