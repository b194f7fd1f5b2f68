//! `hloom compile`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use hloom::{Listing, Result};

use super::compiling::{Target, settle};
use super::program::Runnable;
use super::{invalid, print_bytes};

#[derive(clap::Args)]
pub struct Compile {
    #[command(flatten)]
    program: Runnable,
    #[command(flatten)]
    target: Target,
    /// What to write
    #[arg(long, default_value = "artifact")]
    emit: Form,
    /// Where to write it [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// The whole compiled program, for hloom run and the library
    Artifact,
    /// LLVM IR, after optimisation
    Llvm,
    /// Assembly
    Asm,
    /// The kernels for a cuda target
    Ptx,
    /// The kernels for a rocm target
    Hsaco,
}

impl Compile {
    pub fn run(self) -> Result<()> {
        let (source, inputs) = self.program.read(&self.target.inputs, false)?;
        let (module, options) = source.module("compiling")?;
        let options = settle(&module, options, inputs)?;
        let target = self.target.name();
        let list = |listing| module.listing(target, &options, listing).map(String::into_bytes);
        let image = |form: &str, platform: &str, example: &str| match target.starts_with(platform) {
            true => module.device_image(target, &options),
            false => Err(invalid(format!(
                "{form} is not for `{target}`; give a target such as {platform}:{example}"
            ))),
        };
        let code = match self.emit {
            Form::Artifact if self.output.is_none() && io::stdout().is_terminal() => {
                Err(invalid("an artifact is not text; name a file for it with -o"))
            }
            Form::Artifact => {
                let artifact = module.compile_for(target, &options)?;
                drop(options);
                return match self.output {
                    Some(path) => artifact.write(path),
                    None => print_bytes(&artifact.to_bytes()?),
                };
            }
            Form::Llvm => list(Listing::Llvm),
            Form::Asm => list(Listing::Assembly),
            Form::Ptx => image("PTX", "cuda", "sm_90"),
            Form::Hsaco => image("an HSACO", "rocm", "gfx942"),
        }?;
        match self.output {
            Some(path) => hloom::write_file(path, &code),
            None => print_bytes(&code),
        }
    }
}
