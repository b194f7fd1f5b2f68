//! The choices that a caller makes for one execution.

use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use crate::runtime::{Allocator, CancelToken, Device, HostHooks, Profile, Trial};

/// How to run an executable.
#[derive(Clone, Default)]
pub struct ExecuteOptions {
    pub(crate) device: Option<Device>,
    pub(crate) allocator: Option<Arc<dyn Allocator>>,
    pub(crate) hooks: Option<Arc<HostHooks>>,
    pub(crate) cancel: Option<CancelToken>,
    pub(crate) flush_subnormals: bool,
    pub(crate) profile: Option<Arc<Mutex<Profile>>>,
    /// The id of each type, and the address of its object.
    pub(crate) user_data: SmallVec<[(i64, usize); 1]>,
    pub(crate) trial: Option<Arc<Trial>>,
}

impl ExecuteOptions {
    /// Runs on this device of the executable's client, and not on its first.
    pub fn device(self, device: &Device) -> Self {
        Self { device: Some(device.clone()), ..self }
    }

    /// Takes the memory for results and temporaries from `allocator`.
    pub fn allocator(self, allocator: Arc<dyn Allocator>) -> Self {
        Self { allocator: Some(allocator), ..self }
    }

    /// Serves the program's sends, receives, infeeds and outfeeds with `hooks`.
    pub fn hooks(self, hooks: HostHooks) -> Self {
        Self { hooks: Some(Arc::new(hooks)), ..self }
    }

    /// Treats subnormal `f32` and `f64` numbers as zero in the program's arithmetic, as XLA does on
    /// the CPU. Some processors are much faster so. On a GPU it changes nothing.
    pub fn flush_subnormals(self, flush_subnormals: bool) -> Self {
        Self { flush_subnormals, ..self }
    }

    /// Lets `token` stop the execution.
    pub fn cancel_with(self, token: &CancelToken) -> Self {
        Self { cancel: Some(token.clone()), ..self }
    }

    /// Adds the times of the execution to `profile`, as [`execute_profiled`] does, also from a
    /// stream or a grid.
    ///
    /// [`execute_profiled`]: crate::Executable::execute_profiled
    pub fn profile_into(self, profile: Arc<Mutex<Profile>>) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Gives `object` to the handlers of XLA's typed FFI that ask for user data of this type.
    ///
    /// # Safety
    ///
    /// It must be what they take it for, on any thread, until the execution has ended.
    pub unsafe fn user_data(mut self, type_id: i64, object: *mut c_void) -> Self {
        self.user_data.push((type_id, object.expose_provenance()));
        self
    }

    #[cfg(feature = "compiler")]
    pub(crate) fn in_trial(self, trial: Option<Arc<Trial>>) -> Self {
        Self { trial, ..self }
    }
}

impl fmt::Debug for ExecuteOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExecuteOptions").field("device", &self.device).finish_non_exhaustive()
    }
}
