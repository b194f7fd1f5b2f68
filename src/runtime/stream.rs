//! Queues of executions that run in order while the caller goes on.
//!
//! Whether a donated buffer has another owner is decided when its execution starts, so a chain of
//! executions that each donate the last one's result copies nothing.

use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};

use super::sync::catching;
use super::{
    Argument, Buffer, Device, Donation, Event, Executable, ExecuteError, ExecuteOptions, Outputs,
};
use crate::types::{Error, Result, internal, invalid};

/// Work, and the event of its end.
type Task = (Box<dyn FnOnce() -> Result<()> + Send>, Event);

/// A queue of work on one device. Dropping it waits for that work.
#[derive(Debug)]
pub struct Stream {
    device: Device,
    /// `None` only while it is dropped.
    queue: Option<(mpsc::Sender<Task>, JoinHandle<()>)>,
}

/// An execution that has been queued.
#[derive(Debug)]
pub struct Queued {
    results: Vec<Buffer>,
    donations: Arc<OnceLock<Vec<Donation>>>,
    done: Event,
}

impl Stream {
    pub(super) fn new(device: Device) -> Result<Self> {
        let (sender, tasks) = mpsc::channel::<Task>();
        let serve = move || tasks.iter().for_each(|(task, done)| done.complete(catching(task)));
        let thread =
            thread::Builder::new().name("hloom-stream".into()).stack_size(8 << 20).spawn(serve);
        let thread = thread.map_err(|error| Error::from(error).context("cannot start a stream"))?;
        Ok(Self { device, queue: Some((sender, thread)) })
    }

    /// The device on which the work runs.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Queues an execution. Its arguments may be the results of other queued executions; only
    /// host inputs are waited for.
    ///
    /// Wrong arguments are refused at once. A later failure is the outcome of the execution's
    /// event, of its results, and of the executions that take those; the stream goes on.
    pub fn execute<'a>(
        &self,
        executable: &Executable,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        options: &ExecuteOptions,
    ) -> Result<Queued, ExecuteError> {
        let (program, arguments) = executable.program_for(arguments.into_iter().collect())?;
        let admitted = match &options.device {
            Some(device) if *device != self.device => {
                Err(invalid!("the options ask for {device}, but the stream is on {}", self.device))
            }
            _ => program.admit(&arguments, &self.device),
        };
        if let Err(error) = admitted {
            return Err(ExecuteError::refused(error, arguments));
        }

        let (mut donated, mut lent) = (Vec::new(), Vec::new());
        for argument in arguments {
            match argument {
                Argument::Donated(buffer) => donated.push(Some(buffer)),
                Argument::Lent(buffer) => {
                    donated.push(None);
                    lent.push(buffer.clone());
                }
            }
        }
        let done = Event::pending();
        let pending = |shape| Buffer::pending(self.device.clone(), shape, done.clone());
        let (results, promises): (Vec<_>, Vec<_>) = program.result_shapes().map(pending).unzip();
        let queued = Queued { results, donations: Arc::default(), done: done.clone() };
        let (executable, report) = (Executable::of(program.into_owned()), queued.donations.clone());
        let options = options.clone().device(&self.device);
        self.enqueue(done, move || {
            let mut lent = lent.iter().map(Buffer::lend);
            let arguments = donated
                .into_iter()
                .flat_map(|slot| slot.map(Buffer::donate).or_else(|| lent.next()));
            let outputs = executable.execute_with(arguments, &options)?;
            report.get_or_init(|| outputs.donations().to_vec());
            promises
                .into_iter()
                .zip(&*outputs)
                .try_for_each(|(promise, result)| promise.keep(result))
        });
        Ok(queued)
    }

    /// The event of all the work queued so far having ended, well or not.
    pub fn record(&self) -> Event {
        let event = Event::pending();
        self.enqueue(event.clone(), || Ok(()));
        event
    }

    /// Holds back the work queued from now on until `event` has happened.
    pub fn wait_for(&self, event: &Event) {
        let event = event.clone();
        self.enqueue(Event::pending(), move || event.wait());
    }

    fn enqueue(&self, done: Event, task: impl FnOnce() -> Result<()> + Send + 'static) {
        let sent =
            self.queue.as_ref().map(|(sender, _)| sender.send((Box::new(task), done.clone())));
        if !matches!(sent, Some(Ok(()))) {
            done.complete(Err(internal!("the stream has stopped")));
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let Some((sender, thread)) = self.queue.take() else { return };
        drop(sender);
        // A callback may hold the last reference to the stream that it runs on.
        if thread.thread().id() != thread::current().id() {
            let _ = thread.join();
        }
    }
}

impl Queued {
    /// The results, which may not be ready.
    pub fn results(&self) -> &[Buffer] {
        &self.results
    }

    /// The results, which may not be ready.
    pub fn into_results(self) -> Vec<Buffer> {
        self.results
    }

    /// The event of the execution's end.
    pub fn event(&self) -> &Event {
        &self.done
    }

    /// Waits for the execution's end.
    pub fn wait(self) -> Result<Outputs> {
        self.done.wait()?;
        let donations = self.donations.get().into_iter().flatten().cloned().collect();
        Ok(Outputs { results: self.results.into(), donations })
    }
}
