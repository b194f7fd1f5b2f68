//! `hloom inspect`.

use hloom::{Client, Listing, Result};

use super::options::{Program, Source, Target};
use super::{print, print_bytes};

#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    target: Target,
    /// Draw the fused program instead, as a graph for Graphviz's dot
    #[arg(long)]
    graph: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let (source, options) = (self.program.read()?, self.program.options());
        if self.graph {
            let module = source.module("--graph")?;
            let options = self.target.settle(module, options)?;
            return print_bytes(module.listing(&self.target, &options, Listing::Graph)?.as_bytes());
        }
        let report = match source {
            Source::Artifact(artifact) => artifact.to_string(),
            Source::Module(module) if !self.target.is_default() => {
                let options = self.target.settle(&module, options)?;
                module.compile_for(&self.target, &options)?.to_string()
            }
            Source::Module(module) => {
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
