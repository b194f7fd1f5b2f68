//! Threads, locks and panics at the boundary with users' code.
//!
//! No lock in the runtime is held while what it guards is half changed and a user's code runs, so
//! a poisoned lock is as good as any.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::types::{Error, Result, internal};

/// A thread that runs compiled code or a user's, and so has as much stack as a main thread.
pub(super) fn roomy_thread(name: impl Into<String>) -> thread::Builder {
    thread::Builder::new().name(name.into()).stack_size(8 << 20)
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn wait_while<'a, T>(
    changed: &Condvar,
    guard: MutexGuard<'a, T>,
    condition: impl FnMut(&mut T) -> bool,
) -> MutexGuard<'a, T> {
    changed.wait_while(guard, condition).unwrap_or_else(PoisonError::into_inner)
}

/// Runs `action`, and turns its panic into an error.
pub(crate) fn catching<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(action)).map_err(panic_error)?
}

pub(crate) fn panic_error(payload: Box<dyn Any + Send>) -> Error {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    internal!(
        "panicked: {}",
        owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
    )
}
