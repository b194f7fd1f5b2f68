//! What the plugin asks of the Python around it, if there is one.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Once, OnceLock};

use hloom::DiskCache;

#[derive(Clone, Copy)]
#[repr(C)]
struct Hooks {
    /// For the global interpreter lock.
    holds_lock: extern "C" fn() -> c_int,
    unlock: extern "C" fn() -> *mut c_void,
    lock: extern "C" fn(*mut c_void),
    /// Gives JAX's folder for compiled programs, or null, as a string that is never freed.
    cache_folder: extern "C" fn() -> *const c_char,
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

#[unsafe(no_mangle)]
extern "C" fn hloom_set_hooks(hooks: &Hooks) {
    _ = HOOKS.set(*hooks);
}

/// Lets Python's other threads run during `wait`.
pub fn unlocked<T>(wait: impl FnOnce() -> T) -> T {
    let released = HOOKS
        .get()
        .filter(|hooks| (hooks.holds_lock)() != 0)
        .map(|hooks| (hooks.lock, (hooks.unlock)()));
    let outcome = wait();
    released.inspect(|&(lock, thread)| lock(thread));
    outcome
}

/// The compile cache, which the program may move at any time.
pub fn disk_cache() -> Option<DiskCache> {
    static WARNING: Once = Once::new();
    let folder = HOOKS.get().map(|hooks| (hooks.cache_folder)()).filter(|it| !it.is_null());
    // SAFETY: it is a C string.
    let folder =
        folder.map(|it| PathBuf::from(OsStr::from_bytes(unsafe { CStr::from_ptr(it) }.to_bytes())));
    let warn = |error: &_| {
        WARNING.call_once(|| eprintln!("hloom: warning: there is no compile cache: {error}"))
    };
    DiskCache::from_env_or(folder.as_deref()).inspect_err(warn).unwrap_or_default()
}
