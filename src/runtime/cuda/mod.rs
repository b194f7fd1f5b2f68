//! NVIDIA's GPUs, through the driver's library alone, which is loaded when a client asks for it.

mod api;
mod libraries;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use self::libraries::{Call, Libraries};
use super::gpu::driver::{Direction, Driver};
use super::gpu::vendor::{self, Api, Handle, Kind, output, text};
use super::library::OptionalLibrary;
use super::sync::lock;
use crate::artifact::DeviceLaunch;
use crate::artifact::routine::Routine;
use crate::types::{Error, ErrorKind, Result, invalid};

/// The first driver with every function used here.
const OLDEST_DRIVER: c_int = 11040;

/// Calls a function of the library, and makes an error of its status.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        api::Cuda::get().and_then(|cuda| {
            // SAFETY: pointers are to locals, or as the `Api` method requires.
            check(cuda, stringify!($function), unsafe { (cuda.$function)($($argument),*) })
        })
    };
}

/// The number of devices, which is at least one.
pub(super) fn count() -> Result<usize> {
    let unavailable = |message: String| Err(Error::new(ErrorKind::Unavailable, message));
    api::Cuda::get()?;
    // The toolkit's stub of the library loads too, and refuses every call.
    let version = match output(|version| call!(cuDriverGetVersion(version))) {
        Ok(version) => version,
        Err(error) => return unavailable(format!("there is no NVIDIA driver to use: {error}")),
    };
    if version < OLDEST_DRIVER {
        let (found, oldest) = (release(version), release(OLDEST_DRIVER));
        return unavailable(format!(
            "the NVIDIA driver is too old: it has CUDA {found}, and hloom needs {oldest}"
        ));
    }
    let started = call!(cuInit(0)).and_then(|()| output(|count| call!(cuDeviceGetCount(count))));
    match started {
        Ok(count @ 1..) => Ok(count as usize),
        Ok(_) => unavailable("there is no CUDA device".into()),
        Err(error) => unavailable(format!("there is no CUDA device to use: {error}")),
    }
}

/// `ordinal` must be below what [`count`] has given.
pub(super) fn open(ordinal: usize) -> Result<Box<dyn Driver>> {
    let device = output(|device| call!(cuDeviceGet(device, ordinal as c_int)))?;
    let attribute = |which| output(|value| call!(cuDeviceGetAttribute(value, which, device)));
    let [major, minor] = api::COMPUTE_CAPABILITY.map(attribute);
    let mut name = [0u8; 256];
    call!(cuDeviceGetName(name.as_mut_ptr(), name.len() as c_int, device))?;
    let context = output(|context| call!(cuDevicePrimaryCtxRetain(context, device)))?;
    let (name, target) = (text(&name), format!("cuda:sm_{}{}", major?, minor?));
    let context = context.expose_provenance();
    Ok(vendor::driver(Cuda { device, context, name, target, delegates: Mutex::default() }))
}

/// A device's primary context, which is also the one that CUDA's runtime gives to handlers.
struct Cuda {
    device: c_int,
    context: usize,
    name: String,
    target: String,
    delegates: Mutex<Delegates>,
}

/// The libraries and their workspace. One is enough, since all kernels of a device run on one stream.
///
/// Invariant: while a library queues its kernels, which may keep sums there from one to the next, the
/// lock keeps out other calls and the graphs that hold some.
#[derive(Default)]
struct Delegates {
    libraries: Libraries,
    /// Addresses and sizes. The last is the largest, and graphs may still use the others.
    workspaces: Vec<(usize, usize)>,
}

impl Cuda {
    /// Queues `routine` if a library takes it.
    ///
    /// # Safety
    ///
    /// As for [`Api::launch`], of the launch that has this routine.
    unsafe fn delegate(
        &self,
        stream: Handle,
        routine: &Routine,
        parameters: &[*mut c_void],
    ) -> Option<()> {
        let Delegates { libraries, workspaces } = &mut *lock(&self.delegates);
        let bytes = libraries.workspace_for(routine)?.next_power_of_two();
        if workspaces.last().is_none_or(|&(_, size)| size < bytes) {
            workspaces.push((self.allocate(bytes).ok()?.expose_provenance(), bytes));
        }
        let &(workspace, workspace_bytes) = workspaces.last()?;
        // SAFETY: each parameter points to its value, and these are pointers.
        let arrays = routine.parameters.map(|at| unsafe { parameters[at].cast::<Handle>().read() });
        // SAFETY: as the caller promises.
        unsafe {
            libraries
                .queue(routine, Call { stream, arrays, workspace: workspace as _, workspace_bytes })
        }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        let _ = self.make_current();
        for (workspace, _) in std::mem::take(&mut *lock(&self.delegates)).workspaces {
            let _ = call!(cuMemFree_v2(workspace as _));
        }
        let _ = call!(cuDevicePrimaryCtxRelease_v2(self.device));
    }
}

fn check(cuda: &api::Cuda, function: &str, status: api::Status) -> Result<()> {
    let kind = match status {
        api::SUCCESS => return Ok(()),
        api::ERROR_OUT_OF_MEMORY => ErrorKind::ResourceExhausted,
        api::ERROR_UNSUPPORTED_PTX_VERSION => ErrorKind::FailedPrecondition,
        _ => ErrorKind::Internal,
    };
    let mut description = null();
    // SAFETY: the library leaves null, or a constant C string.
    let description = unsafe {
        (cuda.cuGetErrorString)(status, &raw mut description);
        if description.is_null() { c"unknown error" } else { CStr::from_ptr(description) }
    };
    let description = description.to_string_lossy();
    Err(Error::new(kind, format!("{function}: {description} (CUDA error {status})")))
}

fn release(version: c_int) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

impl Api for Cuda {
    fn nccl(&self) -> &'static str {
        "libnccl.so.2"
    }

    fn libraries(&self) -> Vec<OptionalLibrary> {
        lock(&self.delegates).libraries.report()
    }

    fn has_product_library(&self) -> bool {
        lock(&self.delegates).libraries.has_any()
    }

    fn name(&self) -> String {
        self.name.clone()
    }

    fn target(&self) -> String {
        self.target.clone()
    }

    fn make_current(&self) -> Result<()> {
        call!(cuCtxSetCurrent(self.context as _))
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        output(|address| call!(cuMemAlloc_v2(address, bytes)))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Handle> {
        output(|address| call!(cuMemHostAlloc(address, bytes, 0)))
    }

    fn load(&self, image: &[u8]) -> Result<Handle> {
        let ptx = CString::new(image).map_err(|_| invalid!("the kernels are not PTX"))?;
        let mut log = [0u8; 4096];
        let mut options = api::JIT_ERROR_LOG_AND_ITS_SIZE;
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let (ptx, options, values) = (ptx.as_ptr(), options.as_mut_ptr(), values.as_mut_ptr());
        let loaded = output(|module| call!(cuModuleLoadDataEx(module, ptx, 2, options, values)));
        loaded.or_else(|error| {
            let version = release(output(|version| call!(cuDriverGetVersion(version)))?);
            let problem = match error.kind() {
                ErrorKind::FailedPrecondition => "is too old for the kernels' PTX; update it",
                _ => "cannot load the kernels",
            };
            let message = format!("the driver (CUDA {version}) {problem}: {error}\n{}", text(&log));
            Err(Error::new(error.kind(), message.trim_end()))
        })
    }

    fn stream(&self) -> Result<Handle> {
        output(|stream| call!(cuStreamCreate(stream, api::STREAM_NON_BLOCKING)))
    }

    fn event(&self, timed: bool) -> Result<Handle> {
        let flags = if timed { api::EVENT_DEFAULT } else { api::EVENT_DISABLE_TIMING };
        output(|event| call!(cuEventCreate(event, flags)))
    }

    unsafe fn release(&self, kind: Kind, handle: Handle) -> Result<()> {
        match kind {
            Kind::Memory => call!(cuMemFree_v2(handle)),
            Kind::PinnedMemory => call!(cuMemFreeHost(handle)),
            Kind::Module => call!(cuModuleUnload(handle)),
            Kind::Stream => call!(cuStreamDestroy_v2(handle)),
            Kind::Event => call!(cuEventDestroy_v2(handle)),
            Kind::Graph => call!(cuGraphDestroy(handle)),
            Kind::InstantiatedGraph => call!(cuGraphExecDestroy(handle)),
        }
    }

    unsafe fn function(&self, module: Handle, symbol: &CStr, shared_bytes: u32) -> Result<Handle> {
        let function =
            output(|function| call!(cuModuleGetFunction(function, module, symbol.as_ptr())))?;
        if shared_bytes > 0 {
            let (limit, bytes) = (api::MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes as c_int);
            call!(cuFuncSetAttribute(function, limit, bytes)).map_err(|error| {
                let message =
                    format!("{} cannot give it {bytes} bytes of shared memory: {error}", self.name);
                Error::new(ErrorKind::FailedPrecondition, message)
            })?;
        }
        Ok(function)
    }

    unsafe fn launch(
        &self,
        stream: Handle,
        function: Handle,
        launch: &DeviceLaunch,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        let &DeviceLaunch { grid: [gx, gy, gz], block: [bx, by, bz], ref routine, .. } = launch;
        // SAFETY: as the caller promises.
        let delegate = |routine| unsafe { self.delegate(stream, routine, parameters) };
        if routine.as_ref().and_then(delegate).is_some() {
            return Ok(());
        }
        let (shared, values) = (launch.shared_bytes, parameters.as_mut_ptr());
        call!(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, values, null_mut()))
    }

    unsafe fn copy(
        &self,
        stream: Handle,
        direction: Direction,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        match direction {
            Direction::ToDevice => call!(cuMemcpyHtoDAsync_v2(to, from, bytes, stream)),
            Direction::ToHost => call!(cuMemcpyDtoHAsync_v2(to, from, bytes, stream)),
            Direction::OnDevice => call!(cuMemcpyDtoDAsync_v2(to, from, bytes, stream)),
        }
    }

    unsafe fn record(&self, stream: Handle, event: Handle) -> Result<()> {
        call!(cuEventRecord(event, stream))
    }

    unsafe fn wait(&self, event: Handle) -> Result<()> {
        call!(cuEventSynchronize(event))
    }

    unsafe fn milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        output(|time| call!(cuEventElapsedTime(time, start, end)))
    }

    unsafe fn begin_capture(&self, stream: Handle) -> Result<()> {
        call!(cuStreamBeginCapture_v2(stream, api::STREAM_CAPTURE_MODE_RELAXED))
    }

    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle> {
        output(|graph| call!(cuStreamEndCapture(stream, graph)))
    }

    unsafe fn instantiate(&self, graph: Handle) -> Result<Handle> {
        output(|instance| call!(cuGraphInstantiateWithFlags(instance, graph, 0)))
    }

    unsafe fn replay(&self, stream: Handle, graph: Handle) -> Result<()> {
        let _workspace = lock(&self.delegates);
        call!(cuGraphLaunch(graph, stream))
    }
}
