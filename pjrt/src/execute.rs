//! Running an executable, with donation: a short one on the caller's thread, and any other on a queue.
//!
//! Invariant: on one device, an execution that is refused consumes no buffer.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hloom::{Argument, ExecuteError, ExecuteOptions, Outputs, Platform, Queued, Result};

use crate::abi::{Header, Span, slice};
use crate::buffer::Buffer;
use crate::callbacks::{self, ReceiveInfo, SendInfo};
use crate::device::Device;
use crate::dispatch::{CANCEL, Queue, is_within_execution};
use crate::error::invalid;
use crate::event::{Event, wait_unless_signalled};
use crate::executable::Executable;
use crate::profiler;

/// Beside less work than this, handing it to another thread and back would show.
const LONGEST_INLINE: Duration = Duration::from_millis(1);

/// What C knows as `PJRT_ExecuteContext`: user data for handlers, each with the id of its type.
#[derive(Default)]
pub struct Context(Vec<UserData>);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct UserData(i64, *mut c_void);

structs! {
    /// The callbacks are a list for each device.
    struct Options = "ExecuteOptions"; {
        struct_size: Header,
        send_callbacks: *const *const SendInfo,
        recv_callbacks: *const *const ReceiveInfo,
        num_send_ops: usize,
        num_recv_ops: usize,
        launch_id: c_int,
        non_donatable_input_indices: Span<i64>,
        context: Option<&'static Context>,
    }
}

/// # Safety
///
/// Unless `length` is 0, `lists` must have a list of that length at `position`.
unsafe fn list<'a, T>(lists: *const *const T, position: usize, length: usize) -> &'a [T] {
    // SAFETY: the caller vouches for the list.
    if length == 0 { &[] } else { unsafe { slice(*lists.add(position), length) } }
}

/// One device's part of an execution.
struct Process<'a> {
    buffers: &'a [&'a Buffer],
    is_donated: &'a [bool],
    /// The contents of the buffers. Holding those that are lent first, a buffer that is also
    /// donated has a second owner, and is not overwritten.
    contents: Vec<Option<hloom::Buffer>>,
    options: ExecuteOptions,
}

impl Process<'_> {
    fn donors(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.iter().zip(self.is_donated).filter(|it| *it.1).map(|it| *it.0)
    }

    /// The arguments, which are all that is left of the donated buffers.
    fn consume(&mut self) -> (Vec<Argument<'_>>, ExecuteOptions) {
        self.donors().for_each(|buffer| buffer.set_contents(None));
        let arguments = self.contents.iter_mut().zip(self.is_donated);
        let arguments = arguments.filter_map(|(contents, is_donated)| match is_donated {
            true => contents.take().map(hloom::Buffer::donate),
            false => contents.as_ref().map(hloom::Buffer::lend),
        });
        (arguments.collect(), std::mem::take(&mut self.options))
    }

    /// An execution that was refused has touched nothing.
    fn restore(&self, failure: ExecuteError) -> hloom::Error {
        let error = hloom::Error::clone(&failure);
        self.donors()
            .zip(failure.into_donated())
            .for_each(|(buffer, it)| buffer.set_contents(Some(it)));
        error
    }
}

/// Gives the results of each process, and unless they are ready the event of that.
fn run(
    executable: &Executable,
    processes: &mut [Process<'_>],
    first: &'static Device,
    calls_back: bool,
) -> Result<(Vec<Vec<hloom::Buffer>>, Option<hloom::Event>)> {
    let code = if profiler::is_on() { executable.profiled()? } else { &executable.inner };
    let placement = || Vec::from_iter(executable.placement.devices.iter().map(|device| device.id));
    let is_grid = code.grid() != (1, 1) || processes.len() != 1;
    let queue = || Queue::of(if is_grid { executable.home } else { first }, is_grid);
    let is_short = executable.cost.time.is_some_and(|time| time < LONGEST_INLINE)
        && code.device().platform() == Platform::Cpu;
    let is_ready =
        processes.iter().flat_map(|it| &it.contents).flatten().all(hloom::Buffer::is_ready);
    // The callbacks of a grid must not see the caller's mesh, which is its thread's.
    if is_short && is_ready && (!is_grid || !calls_back && queue()?.is_idle())
        || is_within_execution()
    {
        let outputs = match processes {
            [only] if !is_grid => {
                let (arguments, options) = only.consume();
                let outcome = code.execute_with(arguments, &options);
                vec![outcome.map_err(|failure| only.restore(failure))?]
            }
            _ => code.execute_grid_on(&placement(), processes.iter_mut().map(Process::consume))?,
        };
        return Ok((outputs.into_iter().map(Outputs::into_vec).collect(), None));
    }

    let queue = queue()?;
    processes
        .iter_mut()
        .for_each(|it| it.options = std::mem::take(&mut it.options).cancel_with(&CANCEL));
    let queued = match processes {
        [only] if !is_grid => {
            let (arguments, options) = only.consume();
            let outcome = queue.stream.execute(code, arguments, &options);
            vec![outcome.map_err(|failure| only.restore(failure))?]
        }
        _ => queue.stream.execute_grid_on(
            code,
            &placement(),
            processes.iter_mut().map(Process::consume),
        )?,
    };
    let done = queued[0].event().clone();
    queue.track(&done);
    // As with XLA on the CPU, what callbacks do has happened when the call returns.
    if calls_back && wait_unless_signalled(&done) {
        done.wait()?;
    }
    Ok((queued.into_iter().map(Queued::into_results).collect(), Some(done)))
}

functions! {
    fn ExecuteContext_Create() -> (context: Box<Context>) {
        Box::default()
    }

    fn ExecuteContext_Destroy(context: Option<Box<Context>>) {
        *context = None;
    }

    fn FFI_UserData_Add(context: &'static mut Context, user_data: UserData) {
        context.0.push(*user_data);
    }

    fn LoadedExecutable_Execute(
        executable: &'static Arc<Executable>,
        options: &'static Options,
        argument_lists: *const *const &'static Buffer,
        num_devices: usize,
        num_args: usize,
        output_lists: *const *mut Box<Buffer>,
        device_complete_events: *mut Box<Event>,
        execute_device: Option<&'static Device>,
    ) {
        let devices = match execute_device.as_slice() {
            [] => &executable.own_devices,
            chosen => chosen,
        };
        let mut is_donated = executable.is_donated.clone();
        if executable.is_deleted.load(Relaxed) {
            return Err(invalid("the executable has been deleted"));
        }
        if (*num_args, *num_devices) != (is_donated.len(), devices.len()) {
            return Err(invalid(format!(
                "the program takes {} arguments on each of {} devices, not {num_args} on {num_devices}",
                is_donated.len(),
                devices.len()
            )));
        }
        for &kept in options.non_donatable_input_indices.iter() {
            is_donated.get_mut(kept as usize).into_iter().for_each(|it| *it = false);
        }

        let Some(&first) = devices.first() else { return Ok(()) };
        let (mut processes, mut common) = (Vec::new(), ExecuteOptions::default());
        for &UserData(type_id, object) in options.context.iter().flat_map(|it| &it.0) {
            // SAFETY: the caller keeps it for its handlers until the execution's event.
            common = unsafe { common.user_data(type_id, object) };
        }
        for (position, device) in devices.iter().enumerate() {
            // SAFETY: the caller gives each device lists of these lengths.
            let (buffers, sends, receives) = unsafe {(
                list(*argument_lists, position, *num_args),
                list(options.send_callbacks, position, options.num_send_ops),
                list(options.recv_callbacks, position, options.num_recv_ops),
            )};
            let contents = buffers.iter().map(|buffer| buffer.contents().map(Some));
            let contents = contents.collect::<Result<_>>()?;
            let mut options = profiler::attach(common.clone().device(&device.inner()?), device);
            if !sends.is_empty() || !receives.is_empty() {
                let replica = executable.placement.replica_of(device);
                options = options.hooks(callbacks::hooks(replica, sends, receives));
            }
            processes.push(Process { buffers, is_donated: &is_donated, contents, options });
        }

        let calls_back = options.num_send_ops + options.num_recv_ops > 0 || executable.calls_python;
        let (results, done) = run(executable, &mut processes, first, calls_back)?;
        for (position, outputs) in results.into_iter().enumerate() {
            for (index, result) in outputs.into_iter().enumerate() {
                let result = Buffer::new(result, devices[position].memories()[executable.results.kinds[index]]);
                // SAFETY: the caller gives each device a list with room for the results.
                unsafe { output_lists.add(position).read().add(index).write(result) };
            }
            if !device_complete_events.is_null() {
                let event = done.clone().map_or_else(Event::ready, Event::of);
                // SAFETY: the list has room for an event of each device.
                unsafe { device_complete_events.add(position).write(event) };
            }
        }
    }
}
