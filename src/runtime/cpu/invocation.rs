//! One call of compiled code, and the table of functions through which it calls back.
//!
//! Invariant: nothing unwinds into compiled code. A function of the table that fails leaves its
//! error in the invocation and returns a status.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::subnormals::with_mode;
use super::{LoadedCode, SCRATCH_HEADER, ThreadPool};
use crate::artifact::Artifact;
use crate::artifact::abi::{self, Context, Kernel, Status, Table};
use crate::runtime::profile::{Activity, Recorder};
use crate::runtime::sync::catching;
use crate::runtime::{CustomCall, Device, Handler, RunState, cancelled};
use crate::types::{Error, Result, internal};

static TABLE: Table = Table {
    version: abi::VERSION,
    parallel,
    call,
    copy: copy_buffer,
    begin_launch,
    end_launch,
    launch,
    upload: copy_buffer,
    download: copy_buffer,
};

/// All that a call of compiled code needs beside its buffers.
pub(crate) struct Invocation<'a> {
    pub artifact: &'a Artifact,
    /// One for each of the artifact's call sites.
    pub handlers: &'a [Handler],
    pub device: &'a Device,
    pub state: &'a RunState,
    pub recorder: Option<&'a RefCell<Recorder>>,
    pub flush_subnormals: bool,
}

/// The context, which compiled code knows, and behind it what only the runtime does.
#[repr(C)]
struct Frame<'a> {
    context: Context,
    invocation: Invocation<'a>,
    error: Cell<Option<Error>>,
    launched: Cell<Option<Instant>>,
}

impl Invocation<'_> {
    /// Runs the program.
    ///
    /// # Safety
    ///
    /// `code` must be the artifact's, `buffers` as [`abi`] describes them for it, and `scratch`
    /// this call's own memory of the artifact's `scratch_bytes`, and at least [`SCRATCH_HEADER`].
    pub unsafe fn run(
        self,
        code: &LoadedCode,
        buffers: &[*mut u8],
        scratch: *mut u8,
    ) -> Result<()> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        let RunState { replica, partition, .. } = *self.state;
        let cancel = self.state.cancel.as_ref().map_or(&NEVER, |token| token.flag());
        let stream = ptr::null_mut();
        let context = Context { table: &TABLE, cancel, scratch, stream, replica, partition };
        let frame = Frame { context, invocation: self, error: None.into(), launched: None.into() };
        let status = with_mode(frame.flushing(true), || {
            // SAFETY: the caller vouches for the buffers, and the frame starts with the context.
            unsafe { (code.entry)((&raw const frame).cast(), buffers.as_ptr()) }
        });
        match (status, frame.error.take()) {
            (_, Some(error)) => Err(error),
            (abi::OK, None) => Ok(()),
            (abi::CANCELLED, None) => Err(cancelled()),
            _ => Err(internal!("the compiled code returned the status {status}")),
        }
    }
}

impl Frame<'_> {
    /// Does a function of the table.
    ///
    /// # Safety
    ///
    /// `context` must be the one that the running entry was given, and this must be its thread.
    unsafe fn serve(
        context: *const Context,
        action: impl FnOnce(&Frame<'_>) -> Result<()>,
    ) -> Status {
        // SAFETY: that context is the start of a live frame.
        let frame = unsafe { &*context.cast::<Frame<'_>>() };
        // SAFETY: the flag outlives the frame.
        if unsafe { &*frame.context.cancel }.load(Relaxed) {
            return abi::CANCELLED;
        }
        let Err(error) = catching(|| action(frame)) else { return abi::OK };
        frame.error.set(Some(error));
        abi::FAILED
    }

    /// The mode to switch to, if the program flushes subnormals.
    fn flushing(&self, flush: bool) -> Option<bool> {
        self.invocation.flush_subnormals.then_some(flush)
    }

    fn timed<T>(&self, activity: Activity, action: impl FnOnce() -> T) -> T {
        let Some(recorder) = self.invocation.recorder else { return action() };
        let start = Instant::now();
        let result = action();
        recorder.borrow_mut().record(activity, start);
        result
    }
}

/// A pointer that the threads of one launch share. Its tasks keep out of each other's way.
#[derive(Clone, Copy)]
struct Shared<P>(P);

// SAFETY: it is only an address; each use of it has its own reason.
unsafe impl<P> Sync for Shared<P> {}

impl<P: Copy> Shared<P> {
    fn get(&self) -> P {
        self.0
    }
}

unsafe extern "C" fn parallel(
    context: *const Context,
    kernel: Kernel,
    buffers: *const *mut u8,
    tasks: i64,
    scratch_bytes: i64,
) -> Status {
    let launch = |frame: &Frame<'_>| {
        let (buffers, mode, scratch) =
            (Shared(buffers), frame.flushing(true), frame.context.scratch);
        let work = move |tasks: Range<usize>, scratch| {
            // SAFETY: the compiler made the kernel for these buffers, tasks and scratch.
            with_mode(mode, || unsafe {
                kernel(buffers.get(), scratch, tasks.start as i64, tasks.end as i64)
            });
        };
        // SAFETY: the scratch is this thread's, and has a header.
        unsafe { scratch.write_bytes(0, SCRATCH_HEADER) };
        frame.invocation.device.pool().run(tasks as usize, scratch, scratch_bytes as usize, &work)
    };
    // SAFETY: compiled code passes its own context.
    unsafe { Frame::serve(context, launch) }
}

unsafe extern "C" fn call(context: *const Context, index: i64, buffers: *const *mut u8) -> Status {
    let call = |frame: &Frame<'_>| {
        let Invocation { artifact, handlers, device, state, .. } = frame.invocation;
        let (site, handler) = (&artifact.call_sites[index as usize], &handlers[index as usize]);
        let buffers = match site.operands.len() + site.results.len() {
            0 => &[],
            // SAFETY: compiled code passes a pointer for each of the site's leaves.
            count => unsafe { std::slice::from_raw_parts(buffers, count) },
        };
        // SAFETY: the compiler gives each result its own memory, or that of an aliased operand.
        let call = unsafe { CustomCall::new(site, buffers, device, state) };
        let run = || with_mode(frame.flushing(false), || catching(|| handler(&call)));
        frame.timed(Activity::Call(index as usize), run).map_err(|error| site.blame(error))
    };
    // SAFETY: compiled code passes its own context.
    unsafe { Frame::serve(context, call) }
}

unsafe extern "C" fn copy_buffer(
    context: *const Context,
    to: *mut u8,
    from: *const u8,
    bytes: i64,
) -> Status {
    let copy = |frame: &Frame<'_>| {
        // SAFETY: compiled code passes distinct buffers of this size.
        let run = || unsafe { copy(frame.invocation.device.pool(), to, from, bytes as usize) };
        frame.timed(Activity::Copy(bytes as u64), run)
    };
    // SAFETY: compiled code passes its own context.
    unsafe { Frame::serve(context, copy) }
}

unsafe extern "C" fn launch(context: *const Context, _: i64, _: *const *const u8) -> Status {
    // SAFETY: compiled code passes its own context.
    unsafe { Frame::serve(context, |_| Err(internal!("the CPU cannot launch a GPU's kernel"))) }
}

unsafe extern "C" fn begin_launch(context: *const Context) -> Status {
    let begin = |frame: &Frame<'_>| {
        frame.launched.set(frame.invocation.recorder.map(|_| Instant::now()));
        Ok(())
    };
    // SAFETY: compiled code passes its own context.
    unsafe { Frame::serve(context, begin) }
}

unsafe extern "C" fn end_launch(context: *const Context, kernel: i64) -> Status {
    let end = |frame: &Frame<'_>| {
        if let Some((recorder, start)) = frame.invocation.recorder.zip(frame.launched.take()) {
            recorder.borrow_mut().record(Activity::Launch(kernel as usize), start);
        }
        Ok(())
    };
    // SAFETY: compiled code passes its own context.
    unsafe { Frame::serve(context, end) }
}

/// Copies memory, on several threads if there is enough of it.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`].
pub(crate) unsafe fn copy(
    pool: &ThreadPool,
    to: *mut u8,
    from: *const u8,
    bytes: usize,
) -> Result<()> {
    const TASK_BYTES: usize = 64 << 10;
    let (to, from) = (Shared(to), Shared(from));
    let work = move |tasks: Range<usize>, _| {
        let (start, end) = (tasks.start * TASK_BYTES, bytes.min(tasks.end * TASK_BYTES));
        // SAFETY: each task copies its own part of the caller's ranges.
        unsafe {
            ptr::copy_nonoverlapping(from.get().add(start), to.get().add(start), end - start)
        };
    };
    pool.run(bytes.div_ceil(TASK_BYTES), ptr::null_mut(), 0, &work)
}
