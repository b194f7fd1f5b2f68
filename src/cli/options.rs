//! The options that several commands share.

use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use hloom::{
    Artifact, Client, ClientOptions, CompileOptions, DiskCache, Executable, ExecuteOptions, Module,
    Result,
};

use super::inputs::Sources;
use super::invalid;

/// A program, and how to compile it.
#[derive(clap::Args)]
pub struct Program {
    /// StableHLO in any form, HLO text, or an artifact of hloom compile; - is standard input
    program: PathBuf,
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

/// A program, or what has been compiled of one.
pub enum Source {
    Module(Module),
    Artifact(Box<Artifact>),
}

impl Program {
    pub fn read(&self) -> Result<Source> {
        let artifact = if is_mappable_artifact(&self.program) {
            Artifact::read(&self.program)?
        } else {
            match read_module(&self.program)? {
                piped if Artifact::is_format_of(piped.as_bytes()) => {
                    Artifact::from_bytes(piped.as_bytes())?
                }
                module => return Ok(Source::Module(module)),
            }
        };
        if self.options() != CompileOptions::default() {
            let name = self.program.display();
            return Err(invalid(format!(
                "{name} is compiled already, and takes no options for that"
            )));
        }
        Ok(Source::Artifact(artifact.into()))
    }

    pub fn options(&self) -> CompileOptions {
        let options = self.level.options().platforms(&self.platforms);
        let options = self.dump.iter().fold(options, CompileOptions::dump_to);
        self.entry.iter().fold(options, |options, name| options.entry(name))
    }
}

/// A pipe is not looked into, since what is read from it is gone.
fn is_mappable_artifact(path: &Path) -> bool {
    let mut start = [0; 16];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read(&mut start)).is_ok()
        && Artifact::is_format_of(&start)
}

impl Source {
    pub fn executable(&self, client: &Client, options: &CompileOptions) -> Result<Executable> {
        match self {
            Self::Module(module) => client.compile_with(module, options),
            // SAFETY: the user trusts the artifact that they name, as they would a program.
            Self::Artifact(artifact) => unsafe { client.load(Artifact::clone(artifact)) },
        }
    }

    /// The module, which `purpose` needs.
    pub fn module(&self, purpose: &str) -> Result<&Module> {
        match self {
            Self::Module(module) => Ok(module),
            Self::Artifact(_) => {
                Err(invalid(format!("{purpose} needs a program, not an artifact")))
            }
        }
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

impl Deref for Target {
    type Target = str;

    fn deref(&self) -> &str {
        &self.target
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
        self.client_with(None)
    }

    pub fn client_with(&self, cache: Option<DiskCache>) -> Result<Client> {
        let options = self.device.clone().devices(1);
        let options = cache.into_iter().fold(options, ClientOptions::disk_cache);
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
