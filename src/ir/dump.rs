//! Writes the IR after each pass, for people who want to see what the compiler does.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use super::Op;
use crate::types::{Error, Result, write_file};

/// A folder of files such as `03-fuse.mlir`, each of which `hloom-opt` can take up.
pub struct Dump {
    folder: PathBuf,
    written: Cell<usize>,
}

impl Dump {
    pub fn new(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))?;
        Ok(Self { folder: folder.into(), written: Cell::new(0) })
    }

    pub fn write(&self, stage: &str, module: Op) -> Result<()> {
        let number = self.written.replace(self.written.get() + 1);
        let path = self.folder.join(format!("{number:02}-{stage}.mlir"));
        write_file(path, module.to_string().as_bytes())
    }
}
