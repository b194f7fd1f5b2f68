//! Writes a file so that it is either whole or as it was before.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tempfile::TempPath;

use super::Result;

/// Writes a file. If that fails or is interrupted, an older file at `path` stays as it was.
pub(crate) fn write_file(path: impl AsRef<Path>, contents: &[u8]) -> Result<()> {
    replace(path.as_ref(), |file| Ok(file.write_all(contents)?))
}

/// Lets `write` fill a new file, and then puts that in the place of `path`.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    try_replace(path, write).map_err(|error| error.in_file(path))
}

fn try_replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let existing = fs::metadata(path).ok();
    let resolved = path.canonicalize();
    let is_special = existing.as_ref().is_some_and(|metadata| !metadata.is_file());
    if is_special || resolved.is_err() && path.is_symlink() {
        // A pipe, a device, or a link that leads to no file's name is written to, never replaced.
        let mut whole = tempfile::tempfile()?;
        write(&mut whole)?;
        whole.rewind()?;
        io::copy(&mut whole, &mut File::create(path)?)?;
        return Ok(());
    }
    // A link stays, and the file behind it is replaced.
    let path = resolved.or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let (mut draft, name) = draft_in(folder)?;
    if let Some(old) = &existing {
        // Some file systems have no permissions.
        _ = draft.set_permissions(old.permissions());
    }
    write(&mut draft)?;
    if existing.is_some() {
        // A network's file system may tell only now that the disk is full.
        draft.sync_data()?;
    }
    let link = || Ok::<_, io::Error>(new_name(folder, |name| link(&draft, name))?.1);
    name.map_or_else(link, Ok)?.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}

/// An empty file. Where the system allows, it has no name, so that nothing is left of it if the
/// process is killed.
fn draft_in(folder: &Path) -> io::Result<(File, Option<TempPath>)> {
    match File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder) {
        Ok(draft) if Path::new(&descriptor_path(&draft)).exists() => Ok((draft, None)),
        _ => new_name(folder, |name| File::create_new(name)).map(|(file, name)| (file, Some(name))),
    }
}

/// Has `make` put something under a name that nothing in `folder` has yet.
fn new_name<T>(
    folder: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<(T, TempPath)> {
    Ok(tempfile::Builder::new().prefix(".hloom-").make_in(folder, make)?.into_parts())
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn link(file: &File, name: &Path) -> io::Result<()> {
    let (from, to) =
        (CString::new(descriptor_path(file))?, CString::new(name.as_os_str().as_bytes())?);
    let (here, follow) = (libc::AT_FDCWD, libc::AT_SYMLINK_FOLLOW);
    // SAFETY: both paths are C strings.
    match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), follow) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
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

    #[test]
    fn a_link_stays_a_link_whether_or_not_its_file_exists() {
        let directory = tempfile::tempdir().unwrap();
        let [link, file] = ["link", "file"].map(|name| directory.path().join(name));
        std::os::unix::fs::symlink("file", &link).unwrap();
        for contents in [b"one", b"two"] {
            write_file(&link, contents).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read(&file).unwrap(), contents);
        }
    }
}
