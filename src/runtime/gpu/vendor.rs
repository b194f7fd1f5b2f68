//! The driver on a vendor's library. HIP mirrors CUDA's driver call for call, so each supplies only
//! the calls, and who owns what is settled here.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ffi::{CStr, CString, c_void};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use smallvec::SmallVec;

use super::driver::{Direction, Driver, Fence, Graph, Kernel, Module, Queue, Work};
use crate::artifact::DeviceLaunch;
use crate::runtime::collective::nccl::Nccl;
use crate::runtime::library::file_of;
use crate::runtime::sync::lock;
use crate::runtime::{Memory, OptionalLibrary};
use crate::types::{ErrorKind, Result, internal, invalid, out_of_memory};

pub(crate) type Handle = *mut c_void;

/// What a handle stands for.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Memory,
    PinnedMemory,
    Module,
    Stream,
    Event,
    Graph,
    InstantiatedGraph,
}

/// The calls of one device.
///
/// All that give or take a handle need [`Self::make_current`] first. The unsafe ones need live
/// handles of the kinds that their parameters are named for, and what [`Queue`]'s methods need.
pub(crate) trait Api: Send + Sync + 'static {
    fn name(&self) -> String;
    fn target(&self) -> String;
    fn make_current(&self) -> Result<()>;
    /// The file of the maker's library for collectives.
    fn nccl(&self) -> &'static str;
    fn libraries(&self) -> Vec<OptionalLibrary> {
        Vec::new()
    }
    fn has_product_library(&self) -> bool {
        false
    }

    fn allocate(&self, bytes: usize) -> Result<Handle>;
    fn allocate_pinned(&self, bytes: usize) -> Result<Handle>;
    fn load(&self, image: &[u8]) -> Result<Handle>;
    /// One that does not synchronise with the default stream.
    fn stream(&self) -> Result<Handle>;
    fn event(&self, timed: bool) -> Result<Handle>;
    unsafe fn release(&self, kind: Kind, handle: Handle) -> Result<()>;

    unsafe fn function(&self, module: Handle, symbol: &CStr, shared_bytes: u32) -> Result<Handle>;
    unsafe fn launch(
        &self,
        stream: Handle,
        function: Handle,
        launch: &DeviceLaunch,
        parameters: &mut [*mut c_void],
    ) -> Result<()>;
    unsafe fn copy(
        &self,
        stream: Handle,
        direction: Direction,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()>;

    unsafe fn record(&self, stream: Handle, event: Handle) -> Result<()>;
    unsafe fn wait(&self, event: Handle) -> Result<()>;
    unsafe fn milliseconds(&self, start_event: Handle, end_event: Handle) -> Result<f32>;

    /// Has the launches and copies of `stream` go into a graph. It must forbid other threads nothing.
    unsafe fn begin_capture(&self, stream: Handle) -> Result<()>;
    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle>;
    unsafe fn instantiate(&self, graph: Handle) -> Result<Handle>;
    unsafe fn replay(&self, stream: Handle, instantiated_graph: Handle) -> Result<()>;
}

/// The value that a call leaves behind a pointer.
pub(crate) fn output<T: Default>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}

/// The text that a call has left in a buffer.
pub(crate) fn text(buffer: &[u8]) -> String {
    let text = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim().into()
}

pub(crate) fn driver(api: impl Api) -> Box<dyn Driver> {
    Box::new(Vendor(Arc::new(api)))
}

#[derive(Clone)]
struct Vendor(Arc<dyn Api>);

/// A handle, which is released when this is dropped.
struct Object {
    vendor: Vendor,
    kind: Kind,
    handle: Handle,
}

// SAFETY: both libraries let any thread use a handle.
unsafe impl Send for Object {}
// SAFETY: as for `Send`.
unsafe impl Sync for Object {}

impl Vendor {
    fn current(&self) -> Result<&dyn Api> {
        self.0.make_current().map(|()| &*self.0)
    }

    fn create(&self, kind: Kind, call: impl FnOnce(&dyn Api) -> Result<Handle>) -> Result<Object> {
        Ok(Object { handle: call(self.current()?)?, vendor: self.clone(), kind })
    }

    fn stream(&self) -> Result<Stream> {
        Ok(Stream(Arc::new(self.create(Kind::Stream, |api| api.stream())?)))
    }

    fn memory(&self, block: Result<Object>, bytes: usize) -> Result<Memory> {
        let block = block.map_err(|error| match error.kind() {
            ErrorKind::ResourceExhausted => out_of_memory(bytes).context(self.name()),
            _ => error,
        })?;
        let start = NonNull::new(block.handle.cast()).ok_or_else(|| out_of_memory(bytes))?;
        // SAFETY: the library gave this many bytes, and the object keeps them.
        Ok(unsafe { Memory::from_raw(start, bytes, block) })
    }
}

impl Object {
    fn api(&self) -> Result<&dyn Api> {
        self.vendor.current()
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: the handle is of this kind, and has no other owner. After a fault, or while the
        // process ends, the library refuses, and there is nothing else to do.
        let _ = self.api().and_then(|api| unsafe { api.release(self.kind, self.handle) });
    }
}

impl Driver for Vendor {
    fn name(&self) -> String {
        self.0.name()
    }

    fn target(&self) -> String {
        self.0.target()
    }

    fn allocate(&self, bytes: usize) -> Result<Memory> {
        self.memory(self.create(Kind::Memory, |api| api.allocate(bytes)), bytes)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Memory> {
        self.memory(self.create(Kind::PinnedMemory, |api| api.allocate_pinned(bytes)), bytes)
    }

    fn load(&self, image: &[u8]) -> Result<Box<dyn Module>> {
        Ok(Box::new(Kernels(self.create(Kind::Module, |api| api.load(image))?)))
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(self.stream()?))
    }

    fn libraries(&self) -> Vec<OptionalLibrary> {
        let nccl = self.nccl(false).map_err(|error| error.to_string()).and_then(|nccl| {
            let file = nccl.and_then(|it| file_of(it.ncclSend as _));
            file.ok_or_else(|| format!("{} is missing or turned off", self.0.nccl()))
        });
        let mut libraries = self.current().map_or(Vec::new(), Api::libraries);
        libraries.push(OptionalLibrary { name: "NCCL", file: nccl });
        libraries
    }

    fn has_product_library(&self) -> bool {
        self.current().is_ok_and(Api::has_product_library)
    }

    fn nccl(&self, _: bool) -> Result<Option<&'static Nccl>> {
        static LOADED: Mutex<BTreeMap<&str, Option<&Nccl>>> = Mutex::new(BTreeMap::new());
        let (name, mut loaded) = (self.0.nccl(), lock(&LOADED));
        Ok(match loaded.entry(name) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                *entry.insert(Nccl::load(name)?.map(|it| &*Box::leak(Box::new(it))))
            }
        })
    }
}

struct Kernels(Object);

impl Module for Kernels {
    fn kernel(&self, symbol: &str, launch: &DeviceLaunch) -> Result<Kernel> {
        let name = CString::new(symbol).map_err(|_| invalid!("a kernel's name has a NUL"))?;
        // SAFETY: the handle is a module.
        let function = unsafe { self.0.api()?.function(self.0.handle, &name, launch.shared_bytes) };
        let function =
            function.map_err(|error| error.context(format_args!("kernel `{symbol}`")))?;
        Ok(Kernel(function.expose_provenance()))
    }
}

#[derive(Clone)]
struct Stream(Arc<Object>);

impl Stream {
    fn record(&self, timed: bool) -> Result<Event> {
        let event = self.0.vendor.create(Kind::Event, |api| api.event(timed))?;
        // SAFETY: the handles are a stream and an event.
        unsafe { self.0.api()?.record(self.0.handle, event.handle) }?;
        Ok(Event(event))
    }
}

impl Queue for Stream {
    fn handle(&self) -> Result<*mut c_void> {
        self.0.api().map(|_| self.0.handle)
    }

    unsafe fn copy(
        &self,
        direction: Direction,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the handle is a stream, and the caller vouches for the ranges.
        unsafe { self.0.api()?.copy(self.0.handle, direction, to, from, bytes) }
    }

    unsafe fn launch(
        &self,
        kernel: Kernel,
        launch: &DeviceLaunch,
        parameters: &[u64],
    ) -> Result<()> {
        let address = |word: &u64| std::ptr::from_ref(word).cast_mut().cast();
        let mut addresses: SmallVec<[_; 16]> = parameters.iter().map(address).collect();
        // SAFETY: the handle is a stream, and the caller vouches for the rest. The library only
        // reads the parameters, before it returns.
        unsafe { self.0.api()?.launch(self.0.handle, kernel.0 as _, launch, &mut addresses) }
    }

    fn fence(&self) -> Result<Box<dyn Fence>> {
        Ok(Box::new(self.record(false)?))
    }

    fn time(&self, work: Work<'_>) -> Result<Duration> {
        let start = self.record(true)?;
        work(self)?;
        let end = self.record(true)?;
        end.wait()?;
        // SAFETY: the handles are events.
        let milliseconds = unsafe { self.0.api()?.milliseconds(start.0.handle, end.0.handle) }?;
        Duration::try_from_secs_f32(milliseconds / 1e3).map_err(|error| internal!("{error}"))
    }

    fn capture(&self, work: Work<'_>) -> Result<Box<dyn Graph>> {
        let (vendor, recorder) = (&self.0.vendor, self.0.vendor.stream()?);
        // SAFETY: the handle is a stream.
        unsafe { vendor.current()?.begin_capture(recorder.0.handle) }?;
        let recorded = work(&recorder);
        // SAFETY: the handle is a stream.
        let graph = vendor.create(Kind::Graph, |api| unsafe { api.end_capture(recorder.0.handle) });
        let graph = recorded.and(graph)?;
        // SAFETY: the handle is a graph.
        let instantiate = |api: &dyn Api| unsafe { api.instantiate(graph.handle) };
        let graph = vendor.create(Kind::InstantiatedGraph, instantiate)?;
        Ok(Box::new(Replay { stream: self.clone(), graph }))
    }
}

struct Event(Object);

impl Fence for Event {
    fn wait(&self) -> Result<()> {
        // SAFETY: the handle is an event.
        unsafe { self.0.api()?.wait(self.0.handle) }
    }
}

struct Replay {
    stream: Stream,
    graph: Object,
}

impl Graph for Replay {
    unsafe fn replay(&self) -> Result<()> {
        // SAFETY: the handles are a stream and a graph, and the caller vouches for its memory.
        unsafe { self.graph.api()?.replay(self.stream.0.handle, self.graph.handle) }
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        // Not every version of HIP keeps a graph that is destroyed while it runs.
        let _ = self.stream.fence().and_then(|fence| fence.wait());
    }
}
