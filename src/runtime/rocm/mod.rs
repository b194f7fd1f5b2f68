//! AMD's GPUs, through HIP's runtime, which is loaded when a client asks for it.

/// Calls a function of the library, and makes an error of its status.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::runtime::rocm::Hip::get().and_then(|hip| {
            // SAFETY: pointers are to locals, or as the `Api` method requires.
            $crate::runtime::rocm::check(hip, stringify!($function), unsafe { (hip.$function)($($argument),*) })
        })
    };
}

mod graph;
mod hip;

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use self::graph::Sequence;
use self::hip::Hip;
use super::gpu::driver::{Direction, Driver};
use super::gpu::vendor::{self, Api, Handle, Kind, output, text};
use super::sync::lock;
use crate::artifact::DeviceLaunch;
use crate::types::{Error, ErrorKind, Result, internal};

/// The number of devices, which is at least one.
pub(super) fn count() -> Result<usize> {
    Hip::get()?;
    let unavailable = |message: String| Err(Error::new(ErrorKind::Unavailable, message));
    match call!(hipInit(0)).and_then(|()| output(|count| call!(hipGetDeviceCount(count)))) {
        Ok(count @ 1..) => Ok(count as usize),
        Ok(_) => unavailable("there is no ROCm device".into()),
        Err(error) => unavailable(format!("there is no ROCm device to use: {error}")),
    }
}

pub(super) fn open(ordinal: usize) -> Result<Box<dyn Driver>> {
    let device = ordinal as c_int;
    let properties = output(|properties| call!(hipGetDeviceProperties(properties, device)))?;
    let architecture = text(&properties.architecture);
    let target = format!("rocm:{}", architecture.split(':').next().unwrap_or_default());
    Ok(vendor::driver(Rocm {
        device,
        name: text(&properties.name),
        target,
        recordings: Mutex::default(),
    }))
}

struct Rocm {
    device: c_int,
    name: String,
    target: String,
    /// By the stream whose work they take.
    recordings: Mutex<FxHashMap<usize, Sequence>>,
}

fn check(hip: &Hip, function: &str, status: hip::Status) -> Result<()> {
    let kind = match status {
        hip::SUCCESS => return Ok(()),
        hip::ERROR_OUT_OF_MEMORY => ErrorKind::ResourceExhausted,
        _ => ErrorKind::Internal,
    };
    // SAFETY: the library gives a constant C string for any number. Taking the thread's last
    // error keeps a handler from finding it later.
    let description = unsafe {
        (hip.hipGetLastError)();
        CStr::from_ptr((hip.hipGetErrorString)(status)).to_string_lossy()
    };
    Err(Error::new(kind, format!("{function}: {description} (HIP error {status})")))
}

impl Api for Rocm {
    fn nccl(&self) -> &'static str {
        "librccl.so.1"
    }

    fn name(&self) -> String {
        self.name.clone()
    }

    fn target(&self) -> String {
        self.target.clone()
    }

    fn make_current(&self) -> Result<()> {
        call!(hipSetDevice(self.device))
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        output(|address| call!(hipMalloc(address, bytes)))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Handle> {
        output(|address| call!(hipHostMalloc(address, bytes, hip::HOST_MALLOC_DEFAULT)))
    }

    fn load(&self, image: &[u8]) -> Result<Handle> {
        output(|module| call!(hipModuleLoadData(module, image.as_ptr()))).map_err(|error| {
            error.context(format_args!("cannot load the kernels on {}", self.target))
        })
    }

    fn stream(&self) -> Result<Handle> {
        output(|stream| call!(hipStreamCreateWithFlags(stream, hip::STREAM_NON_BLOCKING)))
    }

    fn event(&self, timed: bool) -> Result<Handle> {
        let flags = if timed { hip::EVENT_DEFAULT } else { hip::EVENT_DISABLE_TIMING };
        output(|event| call!(hipEventCreateWithFlags(event, flags)))
    }

    unsafe fn release(&self, kind: Kind, handle: Handle) -> Result<()> {
        match kind {
            Kind::Memory => call!(hipFree(handle)),
            Kind::PinnedMemory => call!(hipHostFree(handle)),
            Kind::Module => call!(hipModuleUnload(handle)),
            Kind::Stream => call!(hipStreamDestroy(handle)),
            Kind::Event => call!(hipEventDestroy(handle)),
            Kind::Graph => call!(hipGraphDestroy(handle)),
            Kind::InstantiatedGraph => call!(hipGraphExecDestroy(handle)),
        }
    }

    unsafe fn function(&self, module: Handle, symbol: &CStr, _: u32) -> Result<Handle> {
        output(|function| call!(hipModuleGetFunction(function, module, symbol.as_ptr())))
    }

    unsafe fn launch(
        &self,
        stream: Handle,
        function: Handle,
        launch: &DeviceLaunch,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        let (values, extra) = (parameters.as_mut_ptr(), null_mut());
        if let Some(sequence) = lock(&self.recordings).get_mut(&stream.addr()) {
            // SAFETY: as the caller promises.
            return unsafe { sequence.launch(function, launch, values) };
        }
        let ([gx, gy, gz], [bx, by, bz], shared) = (launch.grid, launch.block, launch.shared_bytes);
        call!(hipModuleLaunchKernel(
            function, gx, gy, gz, bx, by, bz, shared, stream, values, extra
        ))
    }

    unsafe fn copy(
        &self,
        stream: Handle,
        direction: Direction,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        if let Some(sequence) = lock(&self.recordings).get_mut(&stream.addr()) {
            // SAFETY: as the caller promises.
            return unsafe { sequence.copy(direction, to, from, bytes) };
        }
        match direction {
            Direction::ToDevice => call!(hipMemcpyHtoDAsync(to, from, bytes, stream)),
            Direction::ToHost => call!(hipMemcpyDtoHAsync(to, from, bytes, stream)),
            Direction::OnDevice => call!(hipMemcpyDtoDAsync(to, from, bytes, stream)),
        }
    }

    unsafe fn record(&self, stream: Handle, event: Handle) -> Result<()> {
        call!(hipEventRecord(event, stream))
    }

    unsafe fn wait(&self, event: Handle) -> Result<()> {
        call!(hipEventSynchronize(event))
    }

    unsafe fn milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        output(|time| call!(hipEventElapsedTime(time, start, end)))
    }

    unsafe fn begin_capture(&self, stream: Handle) -> Result<()> {
        lock(&self.recordings).insert(stream.addr(), Sequence::new()?);
        Ok(())
    }

    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle> {
        let sequence = lock(&self.recordings).remove(&stream.addr());
        Ok(sequence.ok_or_else(|| internal!("the stream is not being recorded"))?.graph)
    }

    unsafe fn instantiate(&self, graph: Handle) -> Result<Handle> {
        output(|instance| call!(hipGraphInstantiateWithFlags(instance, graph, 0)))
    }

    unsafe fn replay(&self, stream: Handle, graph: Handle) -> Result<()> {
        call!(hipGraphLaunch(graph, stream))
    }
}
