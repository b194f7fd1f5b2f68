//! Running an executable, on the caller's thread, with donation.
//!
//! Invariant: on one device, an execution that is refused consumes no buffer.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hloom::{Argument, ExecuteOptions, Outputs, Result};

use crate::abi::{Header, Span, slice};
use crate::buffer::Buffer;
use crate::callbacks::{self, ReceiveInfo, SendInfo};
use crate::device::Device;
use crate::error::invalid;
use crate::event::Event;
use crate::executable::Executable;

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
}

fn run(executable: &Executable, processes: &mut [Process<'_>]) -> Result<Vec<Outputs>> {
    let Executable { inner: executable, placement, .. } = executable;
    if executable.grid() != (1, 1) || processes.len() != 1 {
        let ids = Vec::from_iter(placement.devices.iter().map(|device| device.id));
        return executable.execute_grid_on(&ids, processes.iter_mut().map(Process::consume));
    }
    let (arguments, options) = processes[0].consume();
    executable.execute_with(arguments, &options).map(|outputs| vec![outputs]).map_err(|failure| {
        let error = hloom::Error::clone(&failure);
        // An execution that was refused has touched nothing.
        for (buffer, contents) in processes[0].donors().zip(failure.into_donated()) {
            buffer.set_contents(Some(contents));
        }
        error
    })
}

functions! {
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

        let mut processes = Vec::new();
        for (position, device) in devices.iter().enumerate() {
            // SAFETY: the caller gives each device lists of these lengths.
            let (buffers, sends, receives) = unsafe {(
                list(*argument_lists, position, *num_args),
                list(options.send_callbacks, position, options.num_send_ops),
                list(options.recv_callbacks, position, options.num_recv_ops),
            )};
            let contents = buffers.iter().map(|buffer| buffer.contents().map(Some));
            let contents = contents.collect::<Result<_>>()?;
            let mut options = ExecuteOptions::default().device(&device.inner()?);
            if !sends.is_empty() || !receives.is_empty() {
                let replica = position / executable.placement.partitions;
                options = options.hooks(callbacks::hooks(replica, sends, receives));
            }
            processes.push(Process { buffers, is_donated: &is_donated, contents, options });
        }

        for (position, outputs) in run(executable, &mut processes)?.into_iter().enumerate() {
            for (index, result) in outputs.into_iter().enumerate() {
                let result = Buffer::new(result, devices[position]);
                // SAFETY: the caller gives each device a list with room for the results.
                unsafe { output_lists.add(position).read().add(index).write(result) };
            }
            if !device_complete_events.is_null() {
                // SAFETY: the list has room for an event of each device.
                unsafe { device_complete_events.add(position).write(Event::ready()) };
            }
        }
    }
}
