//! A program apart from its place in the source, so that a compile cache survives a moved line.

use indexmap::IndexSet;
use itertools::Itertools;

use super::on_large_stack;
use crate::artifact::Artifact;
use crate::frontend::{self, Module, exported_platforms};

use crate::ir::{Block, Op, Opcode, run_mlir_passes};
use crate::types::{Result, SourceLocation};

pub struct Outline {
    /// Of all but the positions, of which only counts which ops share one.
    pub digest: blake3::Hash,
    /// In the order in which they first appear.
    positions: IndexSet<SourceLocation>,
}

impl Outline {
    pub fn of(source: &Module) -> Result<Self> {
        on_large_stack(|| {
            let program = frontend::parse(source.as_bytes(), source.name())?;
            let (module, mut positions) = (program.module(), IndexSet::new());
            let ops = module.nested();
            let number = |op: &Op| Some(positions.insert_full(op.location().source()?).0);
            let numbers = ops.iter().map(number).collect_vec();
            let bodies =
                ops.iter().filter(|op| op.is(Opcode::Function)).flat_map(|op| op.regions());
            let names =
                bodies.flat_map(Block::arguments).map(|it| it.location().name()).collect_vec();
            run_mlir_passes(module, "strip-debuginfo")?;
            let mut digest = blake3::Hasher::new();
            digest.update(
                format!("{numbers:?}{names:?}{:?}", exported_platforms(source.as_bytes()))
                    .as_bytes(),
            );
            digest.update(&module.bytecode());
            program.recycle(source.as_bytes().len());
            Ok(Self { digest: digest.finalize(), positions })
        })
    }

    /// `artifact` with numbers for its positions, as lines of a file that has no name.
    pub fn numbered(&self, artifact: Artifact) -> Artifact {
        artifact.relocated(|position| {
            let line = self.positions.get_index_of(position)? as u32;
            Some(SourceLocation { file: String::new(), line, column: 0 })
        })
    }

    /// The inverse, for any program with this outline.
    pub fn placed(&self, artifact: Artifact) -> Artifact {
        artifact.relocated(|number| self.positions.get_index(number.line as usize).cloned())
    }
}
