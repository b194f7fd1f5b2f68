//! Writes a file so that it is either whole or as it was before.

use std::fs::{self, File, Permissions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::Result;

/// Writes a file. If that fails or is interrupted, an older file at `path` stays as it was.
pub fn write_file(path: impl AsRef<Path>, contents: &[u8]) -> Result<()> {
    replace(path.as_ref(), |file| Ok(file.write_all(contents)?))
}

/// Lets `write` fill a new file, and then puts that in the place of `path`.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    try_replace(path, write).map_err(|error| error.in_file(path))
}

fn try_replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A pipe or a device, such as /dev/null, is written to and never replaced.
        let mut whole = tempfile::tempfile()?;
        write(&mut whole)?;
        whole.rewind()?;
        io::copy(&mut whole, &mut File::options().write(true).open(path)?)?;
        return Ok(());
    }
    // A link stays, and the file behind it is replaced.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let permissions =
        existing.map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
    let mut builder = tempfile::Builder::new();
    let draft = builder
        .prefix(".hloom-")
        .permissions(permissions)
        .tempfile_in(path.parent().unwrap_or(&path));
    // The error would otherwise name the draft, of which the user knows nothing.
    let mut draft = draft.map_err(|error| io::Error::from(error.kind()))?;
    write(draft.as_file_mut())?;
    draft.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::invalid;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out");
        write_file(&path, b"old").unwrap();
        let fail = |file: &mut File| {
            file.write_all(b"half")?;
            Err(invalid!("stopped"))
        };
        assert!(replace(&path, fail).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }
}
