//! XLA's three older conventions, and the status functions that their handlers call.

use std::ffi::{c_char, c_void};
use std::mem::transmute;

use super::Function;
use crate::artifact::ApiVersion;
use crate::runtime::CustomCall;
use crate::types::{Result, internal};

/// What C knows as `XlaCustomCallStatus`: the message of a failure.
#[derive(Default)]
struct Status(Option<String>);

type Out = *mut u8;
type Inputs = *const *mut u8;
type Original = unsafe extern "C" fn(Out, Inputs);
type StatusReturning = unsafe extern "C" fn(Out, Inputs, *mut Status);
type Unified = unsafe extern "C" fn(Out, Inputs, *const u8, usize, *mut Status);
type OnStream = unsafe extern "C" fn(*mut c_void, Inputs, *const u8, usize);
type OnStreamWithStatus = unsafe extern "C" fn(*mut c_void, Inputs, *const u8, usize, *mut Status);

pub(super) fn call(function: Function, call: &CustomCall<'_>, buffers: &[*mut u8]) -> Result<()> {
    let site = call.site();
    let results = &buffers[site.operands.len()..];
    let out = match results {
        [only] if !site.returns_tuple => *only,
        _ => results.as_ptr().cast_mut().cast(),
    };
    // Handlers written for XLA may count on the NUL that ends a C++ string.
    let opaque: smallvec::SmallVec<[u8; 64]> = site.opaque.iter().copied().chain([0]).collect();
    let (address, inputs, mut status) = (function.0.as_ptr(), buffers.as_ptr(), Status::default());
    // On a GPU a handler gets one array, in which the results follow the inputs.
    let stream = call.stream();
    // SAFETY: whoever made the handler vouched that it has the convention that this call states.
    unsafe {
        match site.api_version {
            ApiVersion::Original if !stream.is_null() => {
                let handler = transmute::<*mut c_void, OnStream>(address);
                handler(stream, inputs, opaque.as_ptr(), site.opaque.len());
            }
            _ if !stream.is_null() => {
                let handler = transmute::<*mut c_void, OnStreamWithStatus>(address);
                handler(stream, inputs, opaque.as_ptr(), site.opaque.len(), &raw mut status);
            }
            ApiVersion::Original => transmute::<*mut c_void, Original>(address)(out, inputs),
            ApiVersion::StatusReturning => {
                transmute::<*mut c_void, StatusReturning>(address)(out, inputs, &raw mut status);
            }
            _ => {
                let handler = transmute::<*mut c_void, Unified>(address);
                handler(out, inputs, opaque.as_ptr(), site.opaque.len(), &raw mut status);
            }
        }
    }
    status.0.map_or(Ok(()), |message| Err(internal!("{message}")))
}

#[unsafe(no_mangle)]
extern "C" fn XlaCustomCallStatusSetSuccess(status: &mut Status) {
    status.0 = None;
}

/// The message ends after `length` bytes or at a NUL, whichever comes first.
#[unsafe(no_mangle)]
unsafe extern "C" fn XlaCustomCallStatusSetFailure(
    status: &mut Status,
    message: *const c_char,
    length: usize,
) {
    let bytes = match message.is_null() {
        true => &[],
        // SAFETY: the handler's message is readable up to that end.
        false => unsafe {
            std::slice::from_raw_parts(message.cast(), libc::strnlen(message, length))
        },
    };
    status.0 = Some(String::from_utf8_lossy(bytes).into_owned());
}
