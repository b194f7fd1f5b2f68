//! cuBLASLt and cuDNN, for the products that they can take over.
//!
//! Every such product also has a kernel. That runs whenever a library is missing, or refuses
//! anything at any point, so no failure here is an error.

mod blas;
mod dnn;

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::artifact::routine::{Arithmetic, Form, Routine};
use crate::runtime::gpu::vendor::Handle;
use crate::runtime::library::OptionalLibrary;

/// Set to `0`, it leaves every product to its kernel.
const SWITCH: &str = "HLOOM_CUDA_LIBRARIES";

/// A library, or else why it is not in use.
type Loaded<T> = Result<T, String>;

fn unless_switched_off<T>(load: fn() -> Loaded<T>) -> Loaded<T> {
    match std::env::var_os(SWITCH).is_some_and(|value| value == "0") {
        true => Err(format!("{SWITCH} is 0")),
        false => load(),
    }
}

fn succeeds(status: c_int) -> Option<()> {
    (status == 0).then_some(())
}

/// One of a library's objects, and the function that destroys it.
struct Object(Handle, unsafe extern "C" fn(Handle) -> c_int);

// SAFETY: neither library ties an object to a thread.
unsafe impl Send for Object {}

impl Object {
    fn new(
        create: impl FnOnce(*mut Handle) -> c_int,
        destroy: unsafe extern "C" fn(Handle) -> c_int,
    ) -> Option<Self> {
        let mut handle = null_mut();
        succeeds(create(&raw mut handle)).map(|()| Self(handle, destroy))
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: the function is the one for this object, which has no other owner.
        unsafe { self.1(self.0) };
    }
}

/// One and zero, by which both libraries scale the product and the old result.
fn scales(arithmetic: Arithmetic) -> [*const u8; 2] {
    match arithmetic {
        Arithmetic::F64 => [&1f64, &0f64].map(|scale| std::ptr::from_ref(scale).cast()),
        _ => [&1f32, &0f32].map(|scale| std::ptr::from_ref(scale).cast()),
    }
}

/// Where a routine runs, and on what.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub stream: Handle,
    /// The left factor, the right factor and the result.
    pub arrays: [Handle; 3],
    /// Device memory, which only work that is ordered with the call uses.
    pub workspace: Handle,
    pub workspace_bytes: usize,
}

enum Plan {
    Blas(blas::Plan),
    Dnn(dnn::Plan),
}

/// The libraries on one device, which must be current whenever this is used or dropped.
pub(super) struct Libraries {
    /// `None` for a routine that was refused.
    plans: FxHashMap<Routine, Option<Plan>>,
    blas: LazyLock<Loaded<blas::Blas>>,
    dnn: LazyLock<Loaded<dnn::Dnn>>,
}

impl Default for Libraries {
    fn default() -> Self {
        Self {
            plans: FxHashMap::default(),
            blas: LazyLock::new(|| unless_switched_off(blas::Blas::load)),
            dnn: LazyLock::new(|| unless_switched_off(dnn::Dnn::load)),
        }
    }
}

impl Libraries {
    pub fn report(&self) -> Vec<OptionalLibrary> {
        let blas = self.blas.as_ref().map(blas::Blas::file);
        let files = [("cuBLASLt", blas), ("cuDNN", self.dnn.as_ref().map(dnn::Dnn::file))];
        files.map(|(name, file)| OptionalLibrary { name, file: file.map_err(String::clone) }).into()
    }

    /// cuDNN needs the other.
    pub fn has_any(&self) -> bool {
        self.blas.is_ok()
    }

    /// The bytes that a library needs for `routine`, if one will compute it.
    pub fn workspace_for(&mut self, routine: &Routine) -> Option<usize> {
        if !self.plans.contains_key(routine) {
            self.plans.insert(routine.clone(), self.plan(routine));
        }
        self.plans[routine].as_ref().map(|plan| match plan {
            Plan::Blas(_) => blas::WORKSPACE_BYTES,
            Plan::Dnn(plan) => plan.workspace_bytes,
        })
    }

    fn plan(&self, routine: &Routine) -> Option<Plan> {
        match &routine.form {
            Form::Matrices(shape) => self.blas.as_ref().ok()?.plan(routine, shape).map(Plan::Blas),
            Form::Images(shape) => self.dnn.as_ref().ok()?.plan(routine, shape).map(Plan::Dnn),
        }
    }

    /// Queues a routine that was accepted, or gives nothing if the library refuses after all.
    ///
    /// # Safety
    ///
    /// The stream must be live, and the arrays those of `routine` until it has run.
    pub unsafe fn queue(&mut self, routine: &Routine, call: Call) -> Option<()> {
        let (plan, scales) = (self.plans.get_mut(routine)?, scales(routine.factors));
        let queued = match plan.as_ref()? {
            // SAFETY: as the caller promises.
            Plan::Blas(plan) => unsafe { self.blas.as_ref().ok()?.queue(plan, scales, call) },
            // SAFETY: as the caller promises.
            Plan::Dnn(plan) => unsafe { self.dnn.as_ref().ok()?.queue(plan, scales, call) },
        };
        plan.take_if(|_| queued.is_none());
        queued
    }
}
