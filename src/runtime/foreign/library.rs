//! Shared libraries whose exported functions are handlers.

use std::ffi::{CStr, OsStr, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::ForeignHandler;
use crate::types::{Error, Result, invalid};

/// A library of handlers. It is never unloaded, since it may have registered itself for all clients.
pub(crate) struct HandlerLibrary {
    library: ManuallyDrop<Library>,
    path: PathBuf,
}

impl HandlerLibrary {
    /// # Safety
    ///
    /// The library's initialisers must be sound, and its functions as [`ForeignHandler::new`] says.
    pub unsafe fn open(path: &Path) -> Result<Self> {
        let path = path.canonicalize().map_err(|error| Error::from(error).in_file(path))?;
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) };
        let library = library.map_err(|error| invalid!("cannot load the handlers: {error}"))?;
        Ok(Self { library: ManuallyDrop::new(library), path })
    }

    /// The function that the library itself exports under this name. Those of its dependencies do
    /// not count, or a program could call `abort` or `free`.
    pub fn find(&self, name: &str) -> Option<ForeignHandler> {
        // SAFETY: any symbol is an address.
        let address =
            NonNull::new(*unsafe { self.library.get::<*mut c_void>(name.as_bytes()) }.ok()?)?;
        // SAFETY: whoever opened the library vouched for its functions.
        (file_of(address)? == self.path).then(|| unsafe { ForeignHandler::new(address) })
    }
}

/// The loaded file in which an address lies.
fn file_of(address: NonNull<c_void>) -> Option<PathBuf> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: `info` has room for the answer.
    if unsafe { libc::dladdr(address.as_ptr(), info.as_mut_ptr()) } == 0 {
        return None;
    }
    // SAFETY: on success `dladdr` fills `info`, and its file name is a C string.
    let name = unsafe { CStr::from_ptr(info.assume_init().dli_fname) };
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}
