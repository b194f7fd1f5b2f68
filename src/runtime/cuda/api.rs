//! The functions and numbers of NVIDIA's driver (`cuda.h`), from CUDA 11.4 on.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use crate::runtime::gpu::vendor::Handle;
use crate::runtime::library::{functions, open};
use crate::types::{Error, ErrorKind, Result};

/// A plain number, since each release of the driver adds some.
pub type Status = c_int;
pub const SUCCESS: Status = 0;
pub const ERROR_OUT_OF_MEMORY: Status = 2;
pub const ERROR_UNSUPPORTED_PTX_VERSION: Status = 222;

pub const COMPUTE_CAPABILITY: [c_int; 2] = [75, 76];
pub const JIT_ERROR_LOG_AND_ITS_SIZE: [c_int; 2] = [5, 6];
pub const MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DEFAULT: c_uint = 0;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
/// It forbids other threads nothing.
pub const STREAM_CAPTURE_MODE_RELAXED: c_int = 2;

functions! {
    pub struct Cuda {
        cuInit(c_uint);
        cuDriverGetVersion(*mut c_int);
        cuGetErrorString(Status, *mut *const c_char);
        cuDeviceGetCount(*mut c_int);
        cuDeviceGet(*mut c_int, c_int);
        cuDeviceGetAttribute(*mut c_int, c_int, c_int);
        cuDeviceGetName(*mut u8, c_int, c_int);
        cuDevicePrimaryCtxRetain(*mut Handle, c_int);
        cuDevicePrimaryCtxRelease_v2(c_int);
        cuCtxSetCurrent(Handle);
        cuMemAlloc_v2(*mut Handle, usize);
        cuMemFree_v2(Handle);
        cuMemHostAlloc(*mut Handle, usize, c_uint);
        cuMemFreeHost(Handle);
        cuMemcpyHtoDAsync_v2(*mut u8, *const u8, usize, Handle);
        cuMemcpyDtoHAsync_v2(*mut u8, *const u8, usize, Handle);
        cuMemcpyDtoDAsync_v2(*mut u8, *const u8, usize, Handle);
        cuModuleLoadDataEx(*mut Handle, *const c_char, c_uint, *mut c_int, *mut *mut c_void);
        cuModuleUnload(Handle);
        cuModuleGetFunction(*mut Handle, Handle, *const c_char);
        cuFuncSetAttribute(Handle, c_int, c_int);
        cuLaunchKernel(
            Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
            *mut *mut c_void, *mut *mut c_void
        );
        cuStreamCreate(*mut Handle, c_uint);
        cuStreamDestroy_v2(Handle);
        cuEventCreate(*mut Handle, c_uint);
        cuEventRecord(Handle, Handle);
        cuEventSynchronize(Handle);
        cuEventElapsedTime(*mut f32, Handle, Handle);
        cuEventDestroy_v2(Handle);
        cuStreamBeginCapture_v2(Handle, c_int);
        cuStreamEndCapture(Handle, *mut Handle);
        cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
        cuGraphLaunch(Handle, Handle);
        cuGraphDestroy(Handle);
        cuGraphExecDestroy(Handle);
    }
}

impl Cuda {
    pub fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Cuda>> = OnceLock::new();
        LOADED.get_or_init(Self::load).as_ref().map_err(Error::clone)
    }

    /// By its versioned name alone: the plain one may be a toolkit's stub.
    fn load() -> Result<Self> {
        let unavailable =
            |what, error| Error::new(ErrorKind::Unavailable, format!("{what}: {error}"));
        let library =
            open("libcuda.so.1").map_err(|it| unavailable("there is no NVIDIA driver", it))?;
        Self::find(library).map_err(|it| unavailable("the NVIDIA driver is too old", it))
    }
}
