//! Reads a program in any format, which is told by its content.

use std::borrow::Cow;

use super::{DROP_SHARDING, text};
use crate::ir::Program;
use crate::types::{Result, unsupported};

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

/// The program in `source`. Errors and locations call the file `name`.
pub fn parse(source: &[u8], name: &str) -> Result<Program> {
    let program = Program::parse(&to_mlir(source, name)?, name)?;
    program.run_passes(&[DROP_SHARDING])?;
    Ok(program)
}

/// `source` as text or bytecode that MLIR's own parser can take.
pub fn to_mlir<'a>(source: &'a [u8], name: &str) -> Result<Cow<'a, [u8]>> {
    match source.strip_prefix(BYTECODE_MAGIC) {
        // A byte for the version, then the name of the producer.
        Some([_, producer @ ..]) if producer.starts_with(b"StableHLO_v") => Err(unsupported!(
            "{name} is a StableHLO portable artifact, which hloom cannot read; pass its text, \
             which JAX gives as `exported.mlir_module()`"
        )),
        Some(_) => Ok(source.into()),
        None => text::repair(text::plain(source, name)?, name),
    }
}
