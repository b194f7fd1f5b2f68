//! NVIDIA's GPUs, through the driver's library alone, which is loaded when a client asks for it.

mod libraries;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use cudarc::driver::sys::{self, CUdevice_attribute, CUevent_flags, CUjit_option, CUresult};

use self::libraries::{Call, Libraries, WORKSPACE_BYTES};
use super::gpu::driver::{Direction, Driver};
use super::gpu::vendor::{self, Api, Handle, Kind, output, text};
use super::sync::lock;
use crate::artifact::DeviceLaunch;
use crate::artifact::routine::Routine;
use crate::types::{Error, ErrorKind, Result, invalid};

/// The first driver with every function used here; cudarc panics at one that is missing.
const OLDEST_DRIVER: c_int = 11040;

/// Calls a function of the library, and makes an error of its status.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: the library is loaded. Pointers are to locals, or as the `Api` method requires.
        check(stringify!($function), unsafe { sys::$function($($argument),*) })
    };
}

/// The number of devices, which is at least one.
pub(super) fn count() -> Result<usize> {
    let unavailable = |message: String| Err(Error::new(ErrorKind::Unavailable, message));
    // SAFETY: the driver's library is trusted.
    if !unsafe { sys::is_culib_present() } {
        return unavailable("there is no NVIDIA driver: libcuda.so.1 cannot be loaded".into());
    }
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
    let major = attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let mut name = [0u8; 256];
    call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
    let context = created(|context| call!(cuDevicePrimaryCtxRetain(context, device)))?;
    let (name, target) = (text(&name), format!("cuda:sm_{major}{minor}"));
    let context = context.expose_provenance();
    Ok(vendor::driver(Cuda { device, context, name, target, delegates: Mutex::default() }))
}

/// A device's primary context, which is also the one that CUDA's runtime gives to handlers.
struct Cuda {
    device: sys::CUdevice,
    context: usize,
    name: String,
    target: String,
    delegates: Mutex<Delegates>,
}

/// The libraries, and the address of their workspace once one of them has accepted a routine.
/// One is enough, since all kernels of a device run on one stream.
#[derive(Default)]
struct Delegates {
    libraries: Libraries,
    workspace: Option<sys::CUdeviceptr>,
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
        let Delegates { libraries, workspace } = &mut *lock(&self.delegates);
        libraries.accepts(routine).then_some(())?;
        if workspace.is_none() {
            *workspace = Some(self.allocate(WORKSPACE_BYTES).ok()? as _);
        }
        // SAFETY: each parameter points to its value, and these are pointers.
        let arrays = routine.parameters.map(|at| unsafe { parameters[at].cast::<Handle>().read() });
        // SAFETY: as the caller promises.
        unsafe { libraries.queue(routine, Call { stream, arrays, workspace: (*workspace)? as _ }) }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        let _ = self.make_current();
        if let Some(workspace) = std::mem::take(&mut *lock(&self.delegates)).workspace {
            let _ = call!(cuMemFree_v2(workspace));
        }
        let _ = call!(cuDevicePrimaryCtxRelease_v2(self.device));
    }
}

fn check(function: &str, status: CUresult) -> Result<()> {
    let kind = match status {
        CUresult::CUDA_SUCCESS => return Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::ResourceExhausted,
        CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => ErrorKind::FailedPrecondition,
        _ => ErrorKind::Internal,
    };
    let mut description = null();
    // SAFETY: the library leaves null, or a constant C string.
    let description = unsafe {
        sys::cuGetErrorString(status, &raw mut description);
        if description.is_null() { c"unknown error" } else { CStr::from_ptr(description) }
    };
    let (description, code) = (description.to_string_lossy(), status as u32);
    Err(Error::new(kind, format!("{function}: {description} (CUDA error {code})")))
}

fn created<T>(call: impl FnOnce(*mut *mut T) -> Result<()>) -> Result<Handle> {
    output(call).map(<*mut T>::cast)
}

fn release(version: c_int) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

impl Api for Cuda {
    fn nccl(&self) -> &'static str {
        "libnccl.so.2"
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
        Ok(output(|address| call!(cuMemAlloc_v2(address, bytes)))? as Handle)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Handle> {
        created(|address| call!(cuMemHostAlloc(address, bytes, 0)))
    }

    fn load(&self, image: &[u8]) -> Result<Handle> {
        use CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let ptx = CString::new(image).map_err(|_| invalid!("the kernels are not PTX"))?;
        let mut log = [0u8; 4096];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let (ptx, options, values) = (ptx.as_ptr(), options.as_mut_ptr(), values.as_mut_ptr());
        let loaded =
            created(|module| call!(cuModuleLoadDataEx(module, ptx.cast(), 2, options, values)));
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
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        created(|stream| call!(cuStreamCreate(stream, flags)))
    }

    fn event(&self, timed: bool) -> Result<Handle> {
        use CUevent_flags::{CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING};
        let flags = if timed { CU_EVENT_DEFAULT } else { CU_EVENT_DISABLE_TIMING };
        created(|event| call!(cuEventCreate(event, flags as u32)))
    }

    unsafe fn release(&self, kind: Kind, handle: Handle) -> Result<()> {
        match kind {
            Kind::Memory => call!(cuMemFree_v2(handle as _)),
            Kind::PinnedMemory => call!(cuMemFreeHost(handle)),
            Kind::Module => call!(cuModuleUnload(handle.cast())),
            Kind::Stream => call!(cuStreamDestroy_v2(handle.cast())),
            Kind::Event => call!(cuEventDestroy_v2(handle.cast())),
            Kind::Graph => call!(cuGraphDestroy(handle.cast())),
            Kind::InstantiatedGraph => call!(cuGraphExecDestroy(handle.cast())),
        }
    }

    unsafe fn function(&self, module: Handle, symbol: &CStr) -> Result<Handle> {
        created(|function| call!(cuModuleGetFunction(function, module.cast(), symbol.as_ptr())))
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
        let (function, stream, parameters) =
            (function.cast(), stream.cast(), parameters.as_mut_ptr());
        call!(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, 0, stream, parameters, null_mut()))
    }

    unsafe fn copy(
        &self,
        stream: Handle,
        direction: Direction,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        let stream = stream.cast();
        match direction {
            Direction::ToDevice => call!(cuMemcpyHtoDAsync_v2(to as _, from.cast(), bytes, stream)),
            Direction::ToHost => call!(cuMemcpyDtoHAsync_v2(to.cast(), from as _, bytes, stream)),
            Direction::OnDevice => call!(cuMemcpyDtoDAsync_v2(to as _, from as _, bytes, stream)),
        }
    }

    unsafe fn record(&self, stream: Handle, event: Handle) -> Result<()> {
        call!(cuEventRecord(event.cast(), stream.cast()))
    }

    unsafe fn wait(&self, event: Handle) -> Result<()> {
        call!(cuEventSynchronize(event.cast()))
    }

    unsafe fn milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        output(|time| call!(cuEventElapsedTime(time, start.cast(), end.cast())))
    }

    unsafe fn begin_capture(&self, stream: Handle) -> Result<()> {
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        call!(cuStreamBeginCapture_v2(stream.cast(), mode))
    }

    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle> {
        created(|graph| call!(cuStreamEndCapture(stream.cast(), graph)))
    }

    unsafe fn instantiate(&self, graph: Handle) -> Result<Handle> {
        created(|instance| call!(cuGraphInstantiateWithFlags(instance, graph.cast(), 0)))
    }

    unsafe fn replay(&self, stream: Handle, graph: Handle) -> Result<()> {
        call!(cuGraphLaunch(graph.cast(), stream.cast()))
    }
}
