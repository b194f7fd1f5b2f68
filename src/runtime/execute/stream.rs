//! Queues of executions that run in order while the caller goes on.
//!
//! Whether a donated buffer has another owner is decided when its execution starts, so a chain of
//! executions that each donate the last one's result copies nothing.

use std::sync::{Arc, OnceLock};

use super::worker::Worker;
use crate::runtime::memory::buffer::Progress;
use crate::runtime::sync::catching;
use crate::runtime::{
    Argument, Buffer, Device, Donation, Event, Executable, ExecuteError, ExecuteOptions, Outputs,
    RunState,
};
use crate::types::{Result, invalid};

/// A queue of work on one device. Dropping it waits for that work.
///
/// On a GPU the next execution starts as soon as the work of one has been queued on the device.
#[derive(Debug)]
pub struct Stream {
    device: Device,
    worker: Worker,
}

/// An execution that has been queued.
#[derive(Debug)]
pub struct Queued {
    results: Vec<Buffer>,
    donations: Arc<OnceLock<Vec<Donation>>>,
    done: Event,
}

impl Stream {
    pub(crate) fn new(device: Device) -> Result<Self> {
        Ok(Self { device, worker: Worker::start("hloom-stream")? })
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
            // Whole arrays are checked when they are cut.
            _ if program.artifact().partitioning.is_some() => Ok(()),
            _ => program.admit(&arguments, &self.device).map(drop),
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
        let progress = self.progress();
        let pending = |shape| Buffer::pending(self.device.clone(), shape, progress.clone());
        let (results, promises): (Vec<_>, Vec<_>) = program.result_shapes().map(pending).unzip();
        let queued = Queued { results, donations: Arc::default(), done: progress.done.clone() };
        let (program, report) = (program.into_owned(), queued.donations.clone());
        let options = options.clone().device(&self.device);
        self.enqueue(progress, move || {
            let mut lent = lent.iter().map(Buffer::lend);
            let arguments = donated
                .into_iter()
                .flat_map(|slot| slot.map(Buffer::donate).or_else(|| lent.next()));
            let mut state = RunState::new(program.artifact(), &options);
            state.asynchronous = true;
            let outputs = program.execute_as(&state, arguments.collect(), &options, None)?;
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
        let progress = self.progress();
        self.enqueue(progress.clone(), || Ok(()));
        progress.done
    }

    /// Holds back the work queued from now on until `event` has happened.
    pub fn wait_for(&self, event: &Event) {
        let event = event.clone();
        self.worker.run(move || drop(event.wait()));
    }

    fn progress(&self) -> Progress {
        let done = Event::pending();
        let issued = if self.device.gpu().is_some() { Event::pending() } else { done.clone() };
        Progress { issued, done }
    }

    fn enqueue(&self, progress: Progress, task: impl FnOnce() -> Result<()> + Send + 'static) {
        let (Progress { issued, done }, device) = (progress, self.device.clone());
        self.worker.run(move || {
            let outcome = catching(task);
            issued.complete(outcome.clone());
            if let Some(gpu) = device.gpu() {
                gpu.when_done(move |ended| done.complete(outcome.and(ended)));
            }
        });
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.worker.settle();
        self.device.gpu().inspect(|gpu| gpu.settle());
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
