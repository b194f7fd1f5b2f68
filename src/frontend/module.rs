//! A program as a user holds it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::types::{Error, Result};

/// A program that is ready to be compiled: MLIR text or bytecode, a portable artifact of
/// StableHLO, what `jax.export` serializes, or HLO text.
///
/// It holds the program's bytes and no MLIR context, so it is cheap to clone and can be shared
/// between threads. A fault in the program is reported when it is compiled.
#[derive(Clone)]
pub struct Module {
    name: Arc<str>,
    source: Arc<[u8]>,
}

impl Module {
    /// The program in `source`, whose format is told by its content.
    pub fn new(source: impl AsRef<[u8]>) -> Self {
        Self { name: "<program>".into(), source: source.as_ref().into() }
    }

    /// The program in a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let source = std::fs::read(path).map_err(|error| Error::from(error).in_file(path))?;
        Ok(Self::new(source).with_name(&path.to_string_lossy()))
    }

    /// Sets the file name that errors give as the program's.
    pub fn with_name(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The file name that errors give as the program's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The program's bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.source
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({}, {} bytes)", self.name, self.source.len())
    }
}
