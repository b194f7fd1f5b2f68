//! `hloom inspect`.

use hloom::{Artifact, Result};
#[cfg(feature = "compiler")]
use hloom::{Client, Listing};

#[cfg(feature = "compiler")]
use super::compiling::{Target, settle};
#[cfg(not(feature = "compiler"))]
use super::inputs::Sources;
use super::print;
use super::program::{Runnable, Source};

#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    program: Runnable,
    #[cfg(feature = "compiler")]
    #[command(flatten)]
    target: Target,
    /// Draw the fused program instead, as a graph for Graphviz's dot
    #[cfg(feature = "compiler")]
    #[arg(long)]
    graph: bool,
    /// End with the speed-up that the tasks allow on so many threads
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        #[cfg(feature = "compiler")]
        let (source, inputs) = self.program.read(&self.target.inputs, false)?;
        #[cfg(not(feature = "compiler"))]
        let (source, _) = self.program.read(&Sources::default(), false)?;
        // With all the devices that it asks for, unless the user has given fewer.
        #[cfg(feature = "compiler")]
        let source = match source {
            Source::Module(module, options) => {
                let devices = module.devices(&options)?;
                Source::Module(module, options.devices(devices))
            }
            artifact => artifact,
        };
        #[cfg(feature = "compiler")]
        if self.graph {
            let (module, options) = source.module("--graph")?;
            let options = settle(&module, options, inputs)?;
            return print(module.listing(self.target.name(), &options, Listing::Graph)?.trim_end());
        }
        let describe = |artifact: &Artifact| match self
            .threads
            .filter(|_| artifact.target() == "cpu")
        {
            Some(threads) => {
                let bound = artifact.speedup_bound(threads.into());
                format!("{artifact}speed-up that the tasks allow on {threads} threads: {bound:.1}x")
            }
            None => artifact.to_string(),
        };
        let report = match source {
            #[cfg(feature = "compiler")]
            source if !self.target.is_default() => {
                let (module, options) = source.module("--target or --inputs")?;
                let options = settle(&module, options, inputs)?;
                module
                    .compile_for(self.target.name(), &options)
                    .map(|artifact| describe(&artifact))?
            }
            Source::Artifact(artifact) => describe(&artifact),
            #[cfg(feature = "compiler")]
            Source::Module(module, options) => {
                let executable = Client::cpu()?.compile_with(&module, &options)?;
                let open = || {
                    format!(
                        "{:#}the rest depends on the arguments; give them with --inputs",
                        executable.signature()
                    )
                };
                executable.artifact().map_or_else(open, describe)
            }
        };
        print(report.trim_end())
    }
}
