//! Shared libraries whose exported functions are handlers.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::path::Path;
use std::ptr::NonNull;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::ForeignHandler;
use crate::types::{Error, Result, internal, invalid};

/// A library of handlers. It is never unloaded, since it may have registered itself for all clients.
pub(crate) struct HandlerLibrary {
    library: ManuallyDrop<Library>,
    /// The name by which the dynamic loader knows it.
    name: CString,
}

/// The start of the loader's `link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
}

impl HandlerLibrary {
    /// # Safety
    ///
    /// The library's initialisers must be sound, and its functions as [`ForeignHandler::new`] says.
    pub unsafe fn open(path: &Path) -> Result<Self> {
        // Given a bare name, the loader would search the system's directories instead.
        let path = path.canonicalize().map_err(|error| Error::from(error).in_file(path))?;
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) };
        let handle =
            library.map_err(|error| invalid!("cannot load the handlers: {error}"))?.into_raw();
        let mut map: *const LinkMap = std::ptr::null();
        // SAFETY: the handle is open, and this request stores one pointer.
        if unsafe { libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) } != 0 {
            return Err(internal!("the loader does not describe the library").in_file(&path));
        }
        // SAFETY: the map of a loaded library is valid, and its name is a C string.
        let name = unsafe { CStr::from_ptr((*map).name) }.into();
        // SAFETY: the handle came from `into_raw`.
        Ok(Self { library: ManuallyDrop::new(unsafe { Library::from_raw(handle) }), name })
    }

    /// The function that the library itself exports under this name. Those of its dependencies do
    /// not count, or a program could call `abort` or `free`.
    pub fn find(&self, name: &str) -> Option<ForeignHandler> {
        // SAFETY: any symbol is an address.
        let address =
            NonNull::new(*unsafe { self.library.get::<*mut c_void>(name.as_bytes()) }.ok()?)?;
        // SAFETY: whoever opened the library vouched for its functions.
        self.holds(address).then(|| unsafe { ForeignHandler::new(address) })
    }

    fn holds(&self, address: NonNull<c_void>) -> bool {
        let mut info = MaybeUninit::uninit();
        // SAFETY: `info` has room for the answer.
        let found = unsafe { libc::dladdr(address.as_ptr(), info.as_mut_ptr()) } != 0;
        // SAFETY: on success `dladdr` fills `info`, and its file name is a C string.
        found && *self.name == *unsafe { CStr::from_ptr(info.assume_init().dli_fname) }
    }
}
