//! Handlers written against XLA's C interfaces: the three older conventions, and the typed FFI.

mod api;
mod context;
mod legacy;
mod library;
mod packing;
mod state;
mod sys;
mod typed;

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

pub(super) use api::self_registered;
pub(crate) use library::HandlerLibrary;

use self::packing::with_packed;
use crate::artifact::{ApiVersion, CallSite};
use crate::runtime::{Device, Handler};
use crate::types::Result;

/// The address of a C function, whose type the custom call states.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
struct Function(NonNull<c_void>);

// SAFETY: it is the address of code.
unsafe impl Send for Function {}
// SAFETY: as for `Send`.
unsafe impl Sync for Function {}

/// A custom call's handler that is a C function. Each call uses it in the convention that the
/// call's `api_version` states.
#[derive(Clone, Copy, Debug)]
pub struct ForeignHandler {
    instantiate: Option<Function>,
    prepare: Option<Function>,
    initialize: Option<Function>,
    execute: Function,
}

impl ForeignHandler {
    /// The handler at an address.
    ///
    /// # Safety
    ///
    /// `execute` must be a function in the convention of each call that names it, which is sound
    /// for that call's buffers on any thread, and stays loaded while an executable uses it.
    pub unsafe fn new(execute: NonNull<c_void>) -> Self {
        Self { instantiate: None, prepare: None, initialize: None, execute: Function(execute) }
    }

    /// Adds the typed FFI's optional stages. The first runs once for each call in an executable,
    /// and the other two before each run of the handler.
    ///
    /// # Safety
    ///
    /// As for [`Self::new`], with the typed FFI as the convention.
    pub unsafe fn with_stages(
        self,
        instantiate: Option<NonNull<c_void>>,
        prepare: Option<NonNull<c_void>>,
        initialize: Option<NonNull<c_void>>,
    ) -> Self {
        let [instantiate, prepare, initialize] =
            [instantiate, prepare, initialize].map(|stage| stage.map(Function));
        Self { instantiate, prepare, initialize, ..self }
    }

    /// The handler for one call.
    pub(super) fn bind(self, site: &CallSite, device: &Device) -> Result<Handler> {
        Ok(match site.api_version {
            ApiVersion::TypedFfi => {
                let bound = typed::Bound::new(self, site, device)?;
                Arc::new(move |call| with_packed(call, |buffers| bound.call(call, buffers)))
            }
            _ => Arc::new(move |call| {
                with_packed(call, |buffers| legacy::call(self.execute, call, buffers))
            }),
        })
    }
}
