//! Reads a program in any format, which is told by its content.

use std::borrow::Cow;

use super::{LIST_GROUPS, hlo, mhlo, text, vhlo};
use crate::ir::OwnedModule;
use crate::types::Result;

enum Source<'a> {
    /// Text or bytecode that MLIR's own parser can take.
    Mlir(Cow<'a, [u8]>),
    Hlo(&'a str),
    Vhlo(&'a [u8]),
}

/// The program in `source`. Errors and locations call the file `name`.
pub fn parse(source: &[u8], name: &str) -> Result<OwnedModule> {
    let program = match recognise(source, name)? {
        Source::Hlo(text) => return hlo::import(text, name),
        Source::Vhlo(artifact) => vhlo::import(artifact, name)?,
        Source::Mlir(source) => OwnedModule::parse(&source, name)?,
    };
    program.run_passes(&[LIST_GROUPS])?;
    Ok(program)
}

/// `source` in a form that MLIR's own parser can take.
pub fn to_mlir<'a>(source: &'a [u8], name: &str) -> Result<Cow<'a, [u8]>> {
    match recognise(source, name)? {
        Source::Mlir(source) => Ok(source),
        Source::Hlo(text) => Ok(hlo::import(text, name)?.module().bytecode().into()),
        Source::Vhlo(artifact) => Ok(vhlo::import(artifact, name)?.module().bytecode().into()),
    }
}

fn recognise<'a>(source: &'a [u8], name: &str) -> Result<Source<'a>> {
    if let Some(artifact) = vhlo::find(source) {
        return Ok(Source::Vhlo(artifact));
    }
    if source.starts_with(vhlo::BYTECODE_MAGIC) {
        return Ok(Source::Mlir(source.into()));
    }
    let plain = text::plain(source, name)?;
    match str::from_utf8(plain) {
        Ok(text) if hlo::is_hlo(text) => Ok(Source::Hlo(text)),
        _ => Ok(Source::Mlir(match mhlo::to_stablehlo(plain) {
            Cow::Borrowed(same) => text::repair(same, name)?,
            Cow::Owned(spelled) => text::repair(&spelled, name)?.into_owned().into(),
        })),
    }
}
