//! `hloom compile`.

use std::path::PathBuf;

use hloom::{Listing, Result};

use super::options::Program;
use super::print;

#[derive(clap::Args)]
pub struct Compile {
    #[command(flatten)]
    program: Program,
    /// cpu for this machine, or cpu:NAME for a processor such as x86-64-v3
    #[arg(long, default_value = "cpu")]
    target: String,
    /// What to write
    #[arg(long)]
    emit: Form,
    /// Where to write it [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// LLVM IR, after optimisation
    Llvm,
    /// Assembly
    Asm,
}

impl Compile {
    pub fn run(self) -> Result<()> {
        let listing = match self.emit {
            Form::Llvm => Listing::Llvm,
            Form::Asm => Listing::Assembly,
        };
        let text = self.program.read()?.listing(&self.target, &self.program.options(), listing)?;
        match self.output {
            Some(path) => hloom::write_file(path, text.as_bytes()),
            None => print(text.trim_end()),
        }
    }
}
