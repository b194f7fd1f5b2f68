//! `hloom inspect`.

use hloom::Result;
#[cfg(feature = "compiler")]
use hloom::{Client, Listing};

#[cfg(feature = "compiler")]
use super::compiling::Target;
use super::print;
use super::program::{Program, Source};

#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    program: Program,
    #[cfg(feature = "compiler")]
    #[command(flatten)]
    target: Target,
    /// Draw the fused program instead, as a graph for Graphviz's dot
    #[cfg(feature = "compiler")]
    #[arg(long)]
    graph: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let source = self.program.read()?;
        #[cfg(feature = "compiler")]
        if self.graph {
            let (module, options) = source.module("--graph")?;
            let options = self.target.settle(&module, options)?;
            return print(module.listing(self.target.name(), &options, Listing::Graph)?.trim_end());
        }
        let report = match source {
            #[cfg(feature = "compiler")]
            source if !self.target.is_default() => {
                let (module, options) = source.module("--target or --inputs")?;
                let options = self.target.settle(&module, options)?;
                module.compile_for(self.target.name(), &options)?.to_string()
            }
            Source::Artifact(artifact) => artifact.to_string(),
            #[cfg(feature = "compiler")]
            Source::Module(module, options) => {
                let executable = Client::cpu()?.compile_with(&module, &options)?;
                let open = || {
                    format!(
                        "{:#}the rest depends on the arguments; give them with --inputs",
                        executable.signature()
                    )
                };
                executable.artifact().map_or_else(open, ToString::to_string)
            }
        };
        print(report.trim_end())
    }
}
