//! The functions and numbers of HIP's runtime (`hip/hip_runtime_api.h`), from version 5.2 on.
//!
//! They agree with the headers of 5.2 and 6.3.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::Library;

use crate::runtime::gpu::vendor::Handle;
use crate::types::{Error, ErrorKind, Result};

pub type Status = c_int;
pub const SUCCESS: Status = 0;
pub const ERROR_OUT_OF_MEMORY: Status = 2;

pub const HOST_MALLOC_DEFAULT: c_uint = 0;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DEFAULT: c_uint = 0;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const STREAM_CAPTURE_MODE_RELAXED: c_int = 2;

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

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case, reason = "each field is the function of that name")]
        pub struct Hip {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $result,)*
            _library: Library,
        }

        impl Hip {
            #[allow(non_snake_case, reason = "each local is the function of that name")]
            fn find(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the header's types, and the library is kept with the pointers.
                $(let $name = *unsafe { library.get(stringify!($name).as_bytes()) }?;)*
                Ok(Self { $($name,)* _library: library })
            }
        }
    };
}

functions! {
    hipInit(c_uint) -> Status;
    hipGetErrorString(Status) -> *const c_char;
    hipGetLastError() -> Status;
    hipGetDeviceCount(*mut c_int) -> Status;
    hipGetDeviceProperties(*mut Properties, c_int) -> Status;
    hipSetDevice(c_int) -> Status;
    hipMalloc(*mut Handle, usize) -> Status;
    hipFree(Handle) -> Status;
    hipHostMalloc(*mut Handle, usize, c_uint) -> Status;
    hipHostFree(Handle) -> Status;
    hipMemcpyHtoDAsync(*mut u8, *const u8, usize, Handle) -> Status;
    hipMemcpyDtoHAsync(*mut u8, *const u8, usize, Handle) -> Status;
    hipMemcpyDtoDAsync(*mut u8, *const u8, usize, Handle) -> Status;
    hipModuleLoadData(*mut Handle, *const u8) -> Status;
    hipModuleUnload(Handle) -> Status;
    hipModuleGetFunction(*mut Handle, Handle, *const c_char) -> Status;
    hipModuleLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
        *mut *mut c_void, *mut *mut c_void
    ) -> Status;
    hipStreamCreateWithFlags(*mut Handle, c_uint) -> Status;
    hipStreamDestroy(Handle) -> Status;
    hipEventCreateWithFlags(*mut Handle, c_uint) -> Status;
    hipEventRecord(Handle, Handle) -> Status;
    hipEventSynchronize(Handle) -> Status;
    hipEventElapsedTime(*mut f32, Handle, Handle) -> Status;
    hipEventDestroy(Handle) -> Status;
    hipStreamBeginCapture(Handle, c_int) -> Status;
    hipStreamEndCapture(Handle, *mut Handle) -> Status;
    hipGraphInstantiateWithFlags(*mut Handle, Handle, u64) -> Status;
    hipGraphLaunch(Handle, Handle) -> Status;
    hipGraphDestroy(Handle) -> Status;
    hipGraphExecDestroy(Handle) -> Status;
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
            // SAFETY: the runtime's library is trusted.
            match unsafe { Library::new(path) }.map_err(|error| error.to_string()) {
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
