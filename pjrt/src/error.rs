//! Errors as the caller holds them.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null;

use hloom::{Error, ErrorKind, Result};

use crate::abi::{Span, slice};

/// What a function returns: null, or an error that the caller destroys.
pub type Status = Option<Box<Failure>>;

/// What C knows as `PJRT_Error`.
#[repr(C)]
pub struct Failure {
    /// Null, which sends the caller to the functions below.
    vtable: *const c_void,
    kind: ErrorKind,
    message: String,
}

impl Failure {
    pub fn into_error(self) -> Error {
        Error::new(self.kind, self.message)
    }
}

/// Runs `action`, and gives its error or its panic in the caller's form.
pub fn report(action: impl FnOnce() -> Result<()>) -> Status {
    let panicked = |_| Err(Error::new(ErrorKind::Internal, "internal error: hloom panicked"));
    let error = catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(panicked).err()?;
    Some(Box::new(Failure { vtable: null(), kind: error.kind(), message: error.to_string() }))
}

pub type MakeError = unsafe extern "C" fn(c_int, *const u8, usize) -> Status;

/// How a callback of the caller's makes an error.
///
/// # Safety
///
/// `message` must point to `length` bytes.
pub unsafe extern "C" fn make_error(code: c_int, message: *const u8, length: usize) -> Status {
    let kind = ErrorKind::from_repr(code as usize).unwrap_or(ErrorKind::Unknown);
    // SAFETY: the caller vouches for the message.
    report(|| Err(Error::new(kind, String::from_utf8_lossy(unsafe { slice(message, length) }))))
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

pub fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unimplemented, message)
}

// The first two return nothing in C, where a status that is returned anyway does no harm.
functions! {
    fn Error_Destroy(error: Status) {
        *error = None;
    }

    fn Error_Message(error: &'static Failure) -> (message: Span<u8>) {
        Span::text(&error.message)
    }

    fn Error_GetCode(error: &'static Failure) -> (code: c_int) {
        error.kind as c_int
    }

    /// There are none.
    fn Error_ForEachPayload() {}
}
