//! hloom as a plugin of XLA's PJRT C API, on the public API of the `hloom` crate alone.
//!
//! The same library holds the two commands, so that a wheel needs LLVM only once.

#[macro_use]
mod abi;

mod buffer;
mod callbacks;
mod client;
mod commands;
mod device;
mod dispatch;
mod element;
mod error;
mod event;
mod executable;
mod execute;
mod extensions;
mod ffi;
#[cfg(test)]
mod header;
mod layouts;
mod leaves;
mod memory;
mod named_value;
mod placement;
mod profiler;
mod python;
mod shardings;
mod strided;
mod table;
mod transfer;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing here panics while what a lock guards is half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
