//! Loads an artifact's shared object into the process.
//!
//! Invariant: no two loaded objects have the same path, for `dlopen` would return the first again.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libloading::Library;

use crate::artifact::abi::{ENTRY_SYMBOL, Entry};
use crate::types::{Result, internal};

/// Compiled code that is ready to run.
pub(crate) struct LoadedCode {
    pub entry: Entry,
    _object: SharedObject,
}

impl LoadedCode {
    pub fn load(object: &[u8]) -> Result<Self> {
        let object = SharedObject::load(object)?;
        // SAFETY: the entry has this type, and the object is kept for as long as the pointer.
        Ok(Self { entry: unsafe { object.symbol(ENTRY_SYMBOL) }?, _object: object })
    }
}

pub(crate) struct SharedObject {
    library: Library,
    /// Keeps a descriptor's number, and so its path, from being used again. It is dropped last.
    _descriptor: Option<File>,
}

impl SharedObject {
    /// Loads through a temporary file, where a debugger finds the symbols, or else through memory,
    /// since the temporary directory may be missing, full or mounted `noexec`.
    pub fn load(object: &[u8]) -> Result<Self> {
        Self::from_temporary_file(object)
            .or_else(|_| Self::from_memory(object))
            .map_err(|error| error.context("cannot load the compiled code"))
    }

    fn from_temporary_file(object: &[u8]) -> Result<Self> {
        static LOADS: AtomicU64 = AtomicU64::new(0);
        let prefix = format!("hloom-{}-", LOADS.fetch_add(1, Relaxed));
        let mut file = tempfile::Builder::new().prefix(&prefix).suffix(".so").tempfile()?;
        file.write_all(object)?;
        Self::open(&file.into_temp_path(), None)
    }

    fn from_memory(object: &[u8]) -> Result<Self> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"hloom".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error().into());
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        let mut file = unsafe { File::from_raw_fd(descriptor) };
        file.write_all(object)?;
        Self::open(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref(), Some(file))
    }

    fn open(path: &Path, descriptor: Option<File>) -> Result<Self> {
        use libloading::os::unix::{Library as Unix, RTLD_LOCAL, RTLD_NOW};
        // SAFETY: an artifact is trusted as a program is, and its code has no initialisers.
        let library = unsafe { Unix::open(Some(path), RTLD_NOW | RTLD_LOCAL) };
        let library = library.map_err(|error| internal!("{error}"))?;
        Ok(Self { library: library.into(), _descriptor: descriptor })
    }

    /// The address of a symbol.
    ///
    /// # Safety
    ///
    /// `P` must be the right type of pointer, and must not be used after the object is dropped.
    pub unsafe fn symbol<P: Copy>(&self, name: &str) -> Result<P> {
        // SAFETY: as the caller promises.
        let symbol = unsafe { self.library.get::<P>(name.as_bytes()) };
        symbol.map(|symbol| *symbol).map_err(|error| internal!("{error}"))
    }
}
