//! One call of compiled code, and the table of functions through which it calls back.
//!
//! Invariant: nothing unwinds into compiled code. A function of the table that fails leaves its
//! error in the invocation and returns a status.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;
use std::{ptr, slice};

use super::profile::{Activity, Recorder};
use crate::artifact::Artifact;
use crate::artifact::abi::{self, Context, Kernel, Status, Table};
use crate::runtime::cpu::{self, LoadedCode, SCRATCH_HEADER, Shared, with_mode};
use crate::runtime::gpu::Session;
use crate::runtime::sync::catching;
use crate::runtime::{CustomCall, Device, Handler, RunState};
use crate::types::{Error, Result, internal};

static TABLE: Table = Table {
    version: abi::VERSION,
    parallel,
    call,
    copy,
    begin_launch,
    end_launch,
    launch,
    upload,
    download,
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
    pub gpu: Option<&'a Session<'a>>,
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
    /// Runs the program. On a GPU its work has then only been queued.
    ///
    /// # Safety
    ///
    /// `code` must be the artifact's, `buffers` as [`abi`] describes them for it, and on a CPU
    /// `scratch` this call's own memory of its `scratch_bytes`, and at least [`SCRATCH_HEADER`].
    pub unsafe fn run(
        self,
        code: &LoadedCode,
        buffers: &[*mut u8],
        scratch: *mut u8,
    ) -> Result<()> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        let RunState { replica, partition, .. } = *self.state;
        let cancel = self.state.cancel.as_ref().map_or(&NEVER, |token| token.flag());
        let stream = self.gpu.map_or(Ok(ptr::null_mut()), |it| it.gpu().compute().handle())?;
        if self.gpu.is_none() {
            // SAFETY: the caller vouches for the scratch.
            unsafe { write_header(scratch, self.threads()) };
        }
        let context = Context { table: &TABLE, cancel, scratch, stream, replica, partition };
        let frame = Frame { context, invocation: self, error: None.into(), launched: None.into() };
        let status = with_mode(frame.flushing(true), || {
            // SAFETY: the caller vouches for the buffers, and the frame starts with the context.
            unsafe { (code.entry)((&raw const frame).cast(), buffers.as_ptr()) }
        });
        match (status, frame.error.take()) {
            (_, Some(error)) => Err(error),
            (abi::OK, None) => frame.invocation.gpu.map_or(Ok(()), Session::flush),
            (abi::CANCELLED, None) if let Some(token) = &frame.invocation.state.cancel => {
                Err(token.error())
            }
            _ => Err(internal!("the compiled code returned the status {status}")),
        }
    }
}

impl Invocation<'_> {
    /// How many share a kernel.
    fn threads(&self) -> usize {
        if self.state.is_crowded { 1 } else { self.device.threads() }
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
        let (status, error) = match unsafe { &*frame.context.cancel }.load(Relaxed) {
            true => (abi::CANCELLED, None),
            false => match catching(|| action(frame)) {
                Ok(()) => return abi::OK,
                Err(error) => (abi::FAILED, Some(error)),
            },
        };
        // The code now returns, and its buffers go.
        let RunState { communicator, cancel, .. } = frame.invocation.state;
        if let Some((communicator, cancel)) = communicator.as_ref().zip(cancel.as_ref()) {
            communicator.abandon(error.as_ref().unwrap_or(&cancel.error()));
        }
        frame.error.set(error);
        status
    }

    fn gpu(&self) -> Result<&Session<'_>> {
        self.invocation.gpu.ok_or_else(|| internal!("the CPU cannot run a program for a GPU"))
    }

    /// The mode to switch to, if the program flushes subnormals.
    fn flushing(&self, flush: bool) -> Option<bool> {
        self.invocation.flush_subnormals.then_some(flush)
    }

    fn timed<T>(&self, activity: Activity, action: impl FnOnce() -> T) -> T {
        let Some(recorder) = self.invocation.recorder else { return action() };
        let start = Instant::now();
        let result = action();
        recorder.borrow_mut().record(activity, start, start.elapsed());
        result
    }
}

/// Starts a launch in `scratch`, as [`Kernel`] describes.
///
/// # Safety
///
/// It must be this thread's own aligned memory, of at least [`SCRATCH_HEADER`] bytes.
unsafe fn write_header(scratch: *mut u8, threads: usize) {
    // SAFETY: the caller vouches for it.
    unsafe { scratch.cast::<[usize; SCRATCH_HEADER / 8]>().write([0, threads]) }
}

unsafe extern "C" fn parallel(
    context: *const Context,
    kernel: Kernel,
    buffers: *const *mut u8,
    tasks: i64,
    scratch_bytes: i64,
) -> Status {
    let launch = |frame: &Frame<'_>| {
        if frame.invocation.gpu.is_some() {
            return Err(internal!("a program for a GPU cannot use the host's threads"));
        }
        let (buffers, mode, scratch) =
            (Shared(buffers), frame.flushing(true), frame.context.scratch);
        let threads = frame.invocation.threads();
        let work = move |tasks: Range<usize>, scratch: *mut u8| {
            // SAFETY: the compiler made the kernel for these buffers, tasks and scratch.
            with_mode(mode, || unsafe {
                scratch.cast::<usize>().add(1).write(threads);
                kernel(buffers.get(), scratch, tasks.start as i64, tasks.end as i64)
            });
        };
        // SAFETY: the scratch is this thread's, and has a header.
        unsafe { write_header(scratch, threads) };
        if threads == 1 {
            work(0..tasks as usize, scratch);
            return Ok(());
        }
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
            count => unsafe { slice::from_raw_parts(buffers, count) },
        };
        let run = || {
            // SAFETY: the compiler gives each result its own memory, or that of an aliased operand.
            let call = unsafe { CustomCall::new(site, buffers, device, state) }?;
            with_mode(frame.flushing(false), || catching(|| handler(&call)))
                .map_err(|error| site.blame(error))?;
            call.finish()
        };
        match frame.invocation.gpu {
            Some(gpu) => gpu.in_order(Activity::Call(index as usize), run),
            None => frame.timed(Activity::Call(index as usize), run),
        }
    };
    // SAFETY: compiled code passes its own context.
    unsafe { Frame::serve(context, call) }
}

unsafe extern "C" fn copy(
    context: *const Context,
    to: *mut u8,
    from: *const u8,
    bytes: i64,
) -> Status {
    let copy = |frame: &Frame<'_>| match frame.invocation.gpu {
        // SAFETY: compiled code passes distinct buffers of this size.
        Some(gpu) => unsafe { gpu.copy(to, from, bytes as usize) },
        // SAFETY: as above.
        None => frame.timed(Activity::Copy(bytes as u64), || unsafe {
            cpu::copy(frame.invocation.device.pool(), to, from, bytes as usize)
        }),
    };
    // SAFETY: compiled code passes its own context.
    unsafe { Frame::serve(context, copy) }
}

unsafe extern "C" fn launch(
    context: *const Context,
    kernel: i64,
    values: *const *const u8,
) -> Status {
    // SAFETY: compiled code passes its own context, and the kernel's parameters.
    unsafe { Frame::serve(context, |frame| frame.gpu()?.launch(kernel as usize, values)) }
}

unsafe extern "C" fn upload(
    context: *const Context,
    to: *mut u8,
    from: *const u8,
    bytes: i64,
) -> Status {
    // SAFETY: compiled code passes its own context, and buffers of this size.
    unsafe {
        let from = slice::from_raw_parts(from, bytes as usize);
        Frame::serve(context, |frame| frame.gpu()?.upload(to, from))
    }
}

unsafe extern "C" fn download(
    context: *const Context,
    to: *mut u8,
    from: *const u8,
    bytes: i64,
) -> Status {
    // SAFETY: compiled code passes its own context, and buffers of this size. Its stack may be
    // uninitialised, which a slice must not be.
    unsafe {
        to.write_bytes(0, bytes as usize);
        let to = slice::from_raw_parts_mut(to, bytes as usize);
        Frame::serve(context, |frame| frame.gpu()?.download(to, from))
    }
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
            recorder.borrow_mut().record(Activity::Launch(kernel as usize), start, start.elapsed());
        }
        Ok(())
    };
    // SAFETY: compiled code passes its own context.
    unsafe { Frame::serve(context, end) }
}
