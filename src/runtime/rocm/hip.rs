//! The functions and numbers of HIP's runtime (`hip/hip_runtime_api.h`), which have been the same since
//! version 5.2.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::runtime::gpu::vendor::Handle;
use crate::runtime::library::{functions, open};
use crate::types::{Error, ErrorKind, Result};

pub type Status = c_int;
pub const SUCCESS: Status = 0;
pub const ERROR_OUT_OF_MEMORY: Status = 2;

pub const HOST_MALLOC_DEFAULT: c_uint = 0;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DEFAULT: c_uint = 0;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const MEMCPY_HOST_TO_DEVICE: c_int = 1;
pub const MEMCPY_DEVICE_TO_HOST: c_int = 2;
pub const MEMCPY_DEVICE_TO_DEVICE: c_int = 3;

/// `hipKernelNodeParams`.
#[repr(C)]
pub struct KernelNode {
    pub block: [c_uint; 3],
    pub extra: *mut *mut c_void,
    pub function: Handle,
    pub grid: [c_uint; 3],
    pub parameters: *mut *mut c_void,
    pub shared_bytes: c_uint,
}

/// `hipDeviceProp_t` as it was before version 6, which the unversioned function still fills.
#[repr(C, align(8))]
pub struct Properties {
    pub name: [u8; 256],
    _limits: [u8; 140],
    /// With features, such as `gfx942:sramecc+:xnack-`.
    pub architecture: [u8; 256],
    /// Far more than the 140 bytes that the remaining fields take.
    _rest: [u8; 1396],
}

impl Default for Properties {
    fn default() -> Self {
        Self { name: [0; _], _limits: [0; _], architecture: [0; _], _rest: [0; _] }
    }
}

functions! {
    pub struct Hip {
        hipInit(c_uint);
        hipGetErrorString(Status) -> *const c_char;
        hipGetLastError();
        hipGetDeviceCount(*mut c_int);
        hipGetDeviceProperties(*mut Properties, c_int);
        hipSetDevice(c_int);
        hipMalloc(*mut Handle, usize);
        hipFree(Handle);
        hipHostMalloc(*mut Handle, usize, c_uint);
        hipHostFree(Handle);
        hipMemcpyHtoDAsync(*mut u8, *const u8, usize, Handle);
        hipMemcpyDtoHAsync(*mut u8, *const u8, usize, Handle);
        hipMemcpyDtoDAsync(*mut u8, *const u8, usize, Handle);
        hipModuleLoadData(*mut Handle, *const u8);
        hipModuleUnload(Handle);
        hipModuleGetFunction(*mut Handle, Handle, *const c_char);
        hipModuleLaunchKernel(
            Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
            *mut *mut c_void, *mut *mut c_void
        );
        hipStreamCreateWithFlags(*mut Handle, c_uint);
        hipStreamDestroy(Handle);
        hipEventCreateWithFlags(*mut Handle, c_uint);
        hipEventRecord(Handle, Handle);
        hipEventSynchronize(Handle);
        hipEventElapsedTime(*mut f32, Handle, Handle);
        hipEventDestroy(Handle);
        hipGraphCreate(*mut Handle, c_uint);
        hipGraphAddKernelNode(*mut Handle, Handle, *const Handle, usize, &KernelNode);
        hipGraphAddMemcpyNode1D(
            *mut Handle, Handle, *const Handle, usize, *mut u8, *const u8, usize, c_int
        );
        hipGraphInstantiateWithFlags(*mut Handle, Handle, u64);
        hipGraphLaunch(Handle, Handle);
        hipGraphDestroy(Handle);
        hipGraphExecDestroy(Handle);
    }
}

impl Hip {
    /// The library, from the loader's search path or else from ROCm's own folder.
    pub fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Hip>> = OnceLock::new();
        LOADED.get_or_init(Self::load).as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        let unavailable = |message| Error::new(ErrorKind::Unavailable, message);
        let root = PathBuf::from(std::env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
        let names = ["", ".7", ".6", ".5"].map(|version| format!("libamdhip64.so{version}"));
        let paths =
            [PathBuf::new(), root.join("lib")].map(|at| names.clone().map(|it| at.join(it)));
        let mut cause = String::new();
        for path in paths.iter().flatten() {
            match open(path).map_err(|error| error.to_string()) {
                Ok(library) => {
                    let too_old =
                        |error| unavailable(format!("the ROCm runtime is too old: {error}"));
                    return Self::find(library).map_err(too_old);
                }
                Err(error) if error.starts_with(&format!("{}: cannot open", path.display())) => {}
                // It is there, and is damaged or lacks a library of its own.
                Err(error) => cause = format!(": {error}"),
            }
        }
        Err(unavailable(format!(
            "there is no ROCm runtime: libamdhip64.so cannot be loaded{cause}"
        )))
    }
}
