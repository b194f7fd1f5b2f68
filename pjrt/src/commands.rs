//! The commands `hloom` and `hloom-opt`, for the launchers in the wheel.

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::panic::catch_unwind;
use std::process::ExitCode;

use crate::abi::slice;

/// As a Rust program's.
const PANICKED: c_int = 101;

/// # Safety
///
/// `arguments` must point to `count` C strings.
unsafe fn run(
    command: fn(Vec<OsString>) -> ExitCode,
    count: usize,
    arguments: *const *const c_char,
) -> c_int {
    // SAFETY: each argument is a C string.
    let own = |&it| OsStr::from_bytes(unsafe { CStr::from_ptr(it) }.to_bytes()).to_owned();
    // SAFETY: the caller vouches for the list.
    let arguments = unsafe { slice(arguments, count) }.iter().map(own).collect();
    let status = catch_unwind(|| command(arguments));
    let _ = io::stdout().flush();
    status.map_or(PANICKED, |status| (status != ExitCode::SUCCESS).into())
}

/// # Safety
///
/// As for [`run`].
#[unsafe(no_mangle)]
unsafe extern "C" fn hloom_main(count: usize, arguments: *const *const c_char) -> c_int {
    // SAFETY: the caller vouches for the arguments.
    unsafe { run(hloom::cli_main, count, arguments) }
}

/// # Safety
///
/// As for [`run`].
#[unsafe(no_mangle)]
unsafe extern "C" fn hloom_opt_main(count: usize, arguments: *const *const c_char) -> c_int {
    // SAFETY: the caller vouches for the arguments.
    unsafe { run(hloom::opt_main, count, arguments) }
}
