//! What each GPU platform provides: a thin layer in the manner of CUDA's driver.
//!
//! Everything above it is shared, so the emulator tests the code that real devices use. Any
//! method may be called from any thread, and no object outlives what it needs of its driver.

use std::ffi::c_void;
use std::time::Duration;

use crate::artifact::DeviceLaunch;
use crate::runtime::collective::nccl::Nccl;
use crate::runtime::{Counts, Memory, OptionalLibrary};
use crate::types::Result;

/// One device.
pub(crate) trait Driver: Send + Sync {
    /// The product's name, such as `NVIDIA H100 80GB HBM3`.
    fn name(&self) -> String;

    /// The compiler's name for the device, such as `cuda:sm_90`.
    fn target(&self) -> String;

    /// Fresh device memory, which the host cannot touch. `bytes` is not zero. It is dropped only
    /// when no queued work uses it.
    fn allocate(&self, bytes: usize) -> Result<Memory>;

    /// Fresh host memory that queued copies can use.
    fn allocate_pinned(&self, bytes: usize) -> Result<Memory>;

    /// Loads an artifact's image. The module is dropped only when no queued work uses it.
    fn load(&self, image: &[u8]) -> Result<Box<dyn Module>>;

    /// A new stream, which is not ordered with any other.
    fn queue(&self) -> Result<Box<dyn Queue>>;

    /// The library that moves data between such devices, if there is one that does it for those
    /// of this process, or with `between_processes` for all.
    fn nccl(&self, between_processes: bool) -> Result<Option<&'static Nccl>>;

    /// Loads the maker's optional libraries.
    fn libraries(&self) -> Vec<OptionalLibrary> {
        Vec::new()
    }

    /// Whether one of them can take products.
    #[cfg_attr(not(feature = "compiler"), expect(dead_code, reason = "only compiling asks"))]
    fn has_product_library(&self) -> bool {
        false
    }

    /// What a finished launch of `kernel` did, if the device counts that.
    ///
    /// # Safety
    ///
    /// Its module must still be loaded.
    unsafe fn counts(&self, _kernel: Kernel) -> Option<Counts> {
        None
    }
}

/// Kernels that have been loaded.
pub(crate) trait Module: Send + Sync {
    /// The kernel, made ready for such a launch.
    fn kernel(&self, symbol: &str, launch: &DeviceLaunch) -> Result<Kernel>;
}

/// The driver's handle to a kernel, valid for as long as its module.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    /// From pinned memory.
    ToDevice,
    /// To pinned memory.
    ToHost,
    OnDevice,
}

/// Something that queues work on a stream.
pub(crate) type Work<'a> = &'a mut dyn FnMut(&dyn Queue) -> Result<()>;

/// A stream: work runs in order, some time after the call that queues it has returned. A fault of
/// the device is the error of every later wait.
pub(crate) trait Queue: Send + Sync {
    /// The stream as a custom call's handler gets it, never null. This also makes the device the
    /// calling thread's current one.
    fn handle(&self) -> Result<*mut c_void>;

    /// # Safety
    ///
    /// Both ranges must lie where `direction` says, be distinct, and stay valid until the copy ends.
    unsafe fn copy(
        &self,
        direction: Direction,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()>;

    /// Each word of `parameters` holds one parameter in its low bytes.
    ///
    /// # Safety
    ///
    /// They must be what the kernel was compiled for, and stay valid until it ends.
    unsafe fn launch(
        &self,
        kernel: Kernel,
        launch: &DeviceLaunch,
        parameters: &[u64],
    ) -> Result<()>;

    /// An event that happens when all the work queued so far has ended.
    fn fence(&self) -> Result<Box<dyn Fence>>;

    /// Queues `work` here, waits for it, and gives the time that it took on the device.
    fn time(&self, work: Work<'_>) -> Result<Duration>;

    /// Gives `work` a stream that runs nothing, and records its copies and launches. This stream
    /// stays open to other threads meanwhile.
    fn capture(&self, work: Work<'_>) -> Result<Box<dyn Graph>>;
}

/// A point in a stream.
pub(crate) trait Fence: Send + Sync {
    fn wait(&self) -> Result<()>;
}

/// Recorded work. Dropping it does not disturb the replays that are queued.
pub(crate) trait Graph: Send + Sync {
    /// Queues the work on the stream whose [`Queue::capture`] made the graph. Copies read their
    /// sources anew.
    ///
    /// # Safety
    ///
    /// What the recorded calls required must hold again.
    unsafe fn replay(&self) -> Result<()>;
}
