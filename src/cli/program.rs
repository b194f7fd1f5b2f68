//! What a command is given to run: a program to compile, or an artifact.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hloom::{Artifact, Client, Error, Executable, Result};
#[cfg(feature = "compiler")]
use hloom::{ClientOptions, CompileOptions, Module};

#[cfg(feature = "compiler")]
use super::compiling::{Compiling, module};
use super::inputs::{Inputs, Sources};
use super::invalid;

/// A program, and how to compile it.
#[derive(clap::Args)]
pub struct Runnable {
    /// StableHLO in any form, HLO text, or an artifact of hloom compile; - is standard input
    #[cfg_attr(not(feature = "compiler"), arg(help = "An artifact; - is standard input"))]
    program: PathBuf,
    /// How many devices a sharded program runs on, in all processes together
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    devices: Option<u16>,
    #[cfg(feature = "compiler")]
    #[command(flatten)]
    compiling: Compiling,
}

/// A program, or what has been compiled of one.
#[allow(clippy::large_enum_variant, reason = "a command has only one")]
pub enum Source {
    #[cfg(feature = "compiler")]
    Module(Module, CompileOptions),
    Artifact(Box<Artifact>),
}

impl Runnable {
    /// The program, and those of its arguments that are not frozen into it. With `makes_up`, frozen
    /// ones are made up if there are no `sources`.
    #[cfg_attr(not(feature = "compiler"), expect(unused, reason = "an artifact freezes nothing"))]
    pub fn read<'a>(&self, sources: &'a Sources, makes_up: bool) -> Result<(Source, Inputs<'a>)> {
        let (mut source, mut inputs) = (self.source()?, sources.read()?);
        #[cfg(feature = "compiler")]
        if let Source::Module(module, options) = &mut source {
            let given = Some(&mut inputs).filter(|_| !(makes_up && sources.is_empty()));
            let frozen = self.compiling.freezing(module, given)?;
            *options =
                self.devices.into_iter().map(usize::from).fold(frozen, CompileOptions::devices);
        }
        Ok((source, inputs))
    }

    /// How many devices to run `source` on. Unless it is told, or has several processes, a program
    /// gets one.
    pub fn devices(&self, source: &Source) -> Result<usize> {
        let given = self.devices.map(usize::from);
        let needed = match source {
            #[cfg(feature = "compiler")]
            Source::Module(..)
                if given.is_none()
                    && ClientOptions::launched_processes().is_none_or(|it| it == 1) =>
            {
                1
            }
            _ => source.devices()?,
        };
        match given.filter(|&given| given < needed) {
            Some(given) => Err(invalid(format!(
                "the program is sharded over {needed} devices, but is given {given}"
            ))),
            None => Ok(needed),
        }
    }

    fn source(&self) -> Result<Source> {
        let path = &self.program;
        let artifact = if is_mappable_artifact(path) {
            Artifact::read(path)?
        } else {
            match read_bytes(path)? {
                piped if Artifact::is_format_of(&piped) => Artifact::from_bytes(&piped)?,
                #[cfg(feature = "compiler")]
                source => {
                    return Ok(Source::Module(module(path, &source), self.compiling.options()));
                }
                #[cfg(not(feature = "compiler"))]
                _ => {
                    return Err(invalid(format!(
                        "{} is not an artifact, and this hloom was built without its compiler; \
                         make one with `hloom compile -o` of a full build",
                        path.display()
                    )));
                }
            }
        };
        #[cfg(feature = "compiler")]
        if !self.compiling.is_default() {
            let name = path.display();
            return Err(invalid(format!(
                "{name} is compiled already, and takes no options for that"
            )));
        }
        Ok(Source::Artifact(artifact.into()))
    }
}

/// A pipe is not looked into, since what is read from it is gone.
fn is_mappable_artifact(path: &Path) -> bool {
    let mut start = [0; 16];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read(&mut start)).is_ok()
        && Artifact::is_format_of(&start)
}

/// The contents of a file, or for `-` of standard input.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    if path.as_os_str() != "-" {
        let named = |error: Error| Error::new(error.kind(), format!("{}: {error}", path.display()));
        return fs::read(path).map_err(|error| named(error.into()));
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Source {
    /// How many devices it is sharded over, or else 1.
    pub fn devices(&self) -> Result<usize> {
        match self {
            #[cfg(feature = "compiler")]
            Self::Module(module, options) => module.devices(options),
            Self::Artifact(artifact) => Ok(artifact.devices()),
        }
    }

    pub fn executable(&self, client: &Client) -> Result<Executable> {
        match self {
            #[cfg(feature = "compiler")]
            Self::Module(module, options) => client.compile_with(module, options),
            // SAFETY: the user trusts the artifact that they name, as they would a program.
            Self::Artifact(artifact) => unsafe { client.load(Artifact::clone(artifact)) },
        }
    }

    /// The same program, to be compiled so that it times its kernels.
    pub fn profiled(&self) -> Result<Self> {
        match self {
            #[cfg(feature = "compiler")]
            Self::Module(module, options) => {
                Ok(Self::Module(module.clone(), options.clone().profile(true)))
            }
            Self::Artifact(_) => Err(needs_a_program("a profile")),
        }
    }

    /// The module and its options, which `purpose` needs.
    #[cfg(feature = "compiler")]
    pub fn module(self, purpose: &str) -> Result<(Module, CompileOptions)> {
        match self {
            Self::Module(module, options) => Ok((module, options)),
            Self::Artifact(_) => Err(needs_a_program(purpose)),
        }
    }
}

fn needs_a_program(purpose: &str) -> Error {
    invalid(format!("{purpose} needs a program, not an artifact"))
}
