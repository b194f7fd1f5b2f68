//! The libraries of others that are loaded when they are needed, so that building needs none.

use std::ffi::{CStr, OsStr, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain, iproduct};
use libloading::Library;

/// Declares a struct of a library's functions. One that states no result returns a status.
macro_rules! functions {
    (
        $visibility:vis struct $table:ident {
            $($name:ident($($parameter:ty),* $(,)?) $(-> $result:ty)?;)*
        }
    ) => {
        #[allow(non_snake_case, reason = "each field is the function of that name")]
        $visibility struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> functions!(@result $($result)?),)*
        }

        impl $table {
            fn find(library: &'static libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: each type is the one in the library's header, and the library stays loaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
    (@result) => { std::ffi::c_int };
    (@result $result:ty) => { $result };
}
pub(super) use functions;

/// Loads a library for good.
pub(super) fn open(path: impl AsRef<OsStr>) -> Result<&'static Library, libloading::Error> {
    // SAFETY: the makers' libraries are trusted, and so is one that the user names.
    unsafe { Library::new(path) }.map(|library| &*Box::leak(Box::new(library)))
}

/// Loads one of NVIDIA's: from the loader's path, or else from where pip has put it.
pub(super) fn open_nvidia(name: &str) -> Result<&'static Library, libloading::Error> {
    open(name).or_else(|error| {
        let files = python_packages().into_iter().flat_map(|it| folders_in(&it.join("nvidia")));
        let mut files = files.map(|package| package.join("lib").join(name));
        files.find(|file| file.exists()).map_or(Err(error), open)
    })
}

/// The folders of packages that hold this code, or belong to a Python on the `PATH`.
fn python_packages() -> Vec<PathBuf> {
    let listed =
        |name| std::env::split_paths(&std::env::var_os(name).unwrap_or_default()).collect();
    let [programs, named]: [Vec<_>; 2] = ["PATH", "PYTHONPATH"].map(listed);
    let pythons = programs.iter().flat_map(|folder| folders_in(&folder.join("../lib")));
    let installed = iproduct!(pythons, ["site-packages", "dist-packages"]);
    let own = file_of(python_packages as *const c_void).unwrap_or_default();
    let around = own.ancestors().filter(|it| it.ends_with("site-packages")).map(PathBuf::from);
    chain!(around, named, installed.map(|(python, name)| python.join(name))).collect()
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).sorted().collect()
}

/// The file that `code` was loaded from.
pub(super) fn file_of(code: *const c_void) -> Option<PathBuf> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: on success the loader has filled it in, and its name is a C string.
    let name = unsafe {
        (libc::dladdr(code, info.as_mut_ptr()) != 0).then_some(())?;
        CStr::from_ptr(info.assume_init().dli_fname)
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// A library of a GPU's maker that hloom can do without.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OptionalLibrary {
    /// Such as `cuBLASLt`.
    pub name: &'static str,
    /// Where it was loaded from, or else why it is not in use.
    pub file: Result<PathBuf, String>,
}
