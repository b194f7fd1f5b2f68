//! Reads a program in any format, which is told by its content.

use std::borrow::Cow;

use super::{DROP_SHARDING, hlo, text};
use crate::ir::Program;
use crate::types::{Result, unsupported};

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

enum Source<'a> {
    /// Text or bytecode that MLIR's own parser can take.
    Mlir(Cow<'a, [u8]>),
    Hlo(&'a str),
}

/// The program in `source`. Errors and locations call the file `name`.
pub fn parse(source: &[u8], name: &str) -> Result<Program> {
    match recognise(source, name)? {
        Source::Hlo(text) => hlo::import(text, name),
        Source::Mlir(source) => {
            let program = Program::parse(&source, name)?;
            program.run_passes(&[DROP_SHARDING])?;
            Ok(program)
        }
    }
}

/// `source` in a form that MLIR's own parser can take.
pub fn to_mlir<'a>(source: &'a [u8], name: &str) -> Result<Cow<'a, [u8]>> {
    match recognise(source, name)? {
        Source::Hlo(text) => Ok(hlo::import(text, name)?.module().bytecode().into()),
        Source::Mlir(source) => Ok(source),
    }
}

fn recognise<'a>(source: &'a [u8], name: &str) -> Result<Source<'a>> {
    match source.strip_prefix(BYTECODE_MAGIC) {
        // A byte for the version, then the name of the producer.
        Some([_, producer @ ..]) if producer.starts_with(b"StableHLO_v") => Err(unsupported!(
            "{name} is a StableHLO portable artifact, which hloom cannot read; pass its text, \
             which JAX gives as `exported.mlir_module()`"
        )),
        Some(_) => Ok(Source::Mlir(source.into())),
        None => {
            let plain = text::plain(source, name)?;
            match str::from_utf8(plain) {
                Ok(text) if hlo::is_hlo(text) => Ok(Source::Hlo(text)),
                _ => text::repair(plain, name).map(Source::Mlir),
            }
        }
    }
}
