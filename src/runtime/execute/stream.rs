//! Queues of executions that run in order while the caller goes on.
//!
//! Whether a donated buffer has another owner is decided when its execution starts, so a chain of
//! executions that each donate the last one's result copies nothing.

use std::sync::{Arc, OnceLock};

use super::executable::Form;
use super::worker::Worker;
use crate::runtime::memory::buffer::{Progress, Promise};
use crate::runtime::sync::catching;
use crate::runtime::{
    Argument, Buffer, Device, Donation, Event, Executable, ExecuteError, ExecuteOptions, Outputs,
    RunState,
};
use crate::types::{Result, Shape, invalid};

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

        let (mut held, progress) = (Held::new(arguments), self.progress());
        let (queued, pledge) = Queued::new(&self.device, program.result_shapes(), &progress);
        let (program, options) = (program.into_owned(), options.clone().device(&self.device));
        self.enqueue(progress, move || {
            let mut state = RunState::new(program.artifact(), &options);
            state.asynchronous = true;
            pledge.keep(&program.execute_as(&state, held.arguments().collect(), &options, None)?)
        });
        Ok(queued)
    }

    /// Queues [`Executable::execute_grid_on`], with an execution for each device of this process.
    /// Wrong arguments are the outcome of those.
    pub fn execute_grid_on<'a>(
        &self,
        executable: &Executable,
        placement: &[usize],
        own: impl IntoIterator<Item = (Vec<Argument<'a>>, ExecuteOptions)>,
    ) -> Result<Vec<Queued>> {
        let Form::Loaded(program) = &executable.0 else {
            return Err(invalid!("a grid must be specialised before it is queued"));
        };
        let (here, progress) = (self.device.topology().own(), self.progress());
        let devices = placement
            .iter()
            .filter(|id| here.contains(id))
            .map(|id| self.device.sibling(id - here.start));
        let (queued, pledges): (_, Vec<_>) =
            devices.map(|it| Queued::new(&it, program.shard_shapes(), &progress)).unzip();
        let mut own = Vec::from_iter(
            own.into_iter().map(|(arguments, options)| (Held::new(arguments), options)),
        );
        let (executable, placement) = (executable.clone(), placement.to_vec());
        self.enqueue(progress, move || {
            let own =
                own.iter_mut().map(|(held, options)| (held.arguments().collect(), options.clone()));
            let outputs = executable.execute_grid_on(&placement, own)?;
            pledges.into_iter().zip(&outputs).try_for_each(|(pledge, outputs)| pledge.keep(outputs))
        });
        Ok(queued)
    }

    /// Queues a copy of `buffer` to the stream's device.
    pub fn copy(&self, buffer: &Buffer) -> Buffer {
        let (source, device, progress) = (buffer.clone(), self.device.clone(), self.progress());
        let (copy, promise) =
            Buffer::pending(device.clone(), source.shape().clone().into(), progress.clone());
        self.enqueue(progress, move || promise.keep(&source.copy_to(&device)?));
        copy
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

/// Arguments on their way to another thread.
struct Held {
    /// Nothing where the next of `lent` belongs.
    donated: Vec<Option<Buffer>>,
    lent: Vec<Buffer>,
}

impl Held {
    fn new<'a>(arguments: impl IntoIterator<Item = Argument<'a>>) -> Self {
        let mut lent = Vec::new();
        let slot = |argument| match argument {
            Argument::Donated(buffer) => Some(buffer),
            Argument::Lent(buffer) => {
                lent.push(buffer.clone());
                None
            }
        };
        Self { donated: arguments.into_iter().map(slot).collect(), lent }
    }

    fn arguments(&mut self) -> impl Iterator<Item = Argument<'_>> {
        let mut lent = self.lent.iter().map(Buffer::lend);
        self.donated
            .drain(..)
            .flat_map(move |slot| slot.map(Buffer::donate).or_else(|| lent.next()))
    }
}

/// The producer's end of a [`Queued`].
struct Pledge(Vec<Promise>, Arc<OnceLock<Vec<Donation>>>);

impl Pledge {
    fn keep(self, outputs: &Outputs) -> Result<()> {
        self.1.get_or_init(|| outputs.donations().to_vec());
        self.0.into_iter().zip(&**outputs).try_for_each(|(promise, result)| promise.keep(result))
    }
}

impl Queued {
    fn new(
        device: &Device,
        shapes: impl Iterator<Item = Arc<Shape>>,
        progress: &Progress,
    ) -> (Self, Pledge) {
        let (results, promises) =
            shapes.map(|it| Buffer::pending(device.clone(), it, progress.clone())).unzip();
        let donations = Arc::<OnceLock<_>>::default();
        (
            Self { results, donations: donations.clone(), done: progress.done.clone() },
            Pledge(promises, donations),
        )
    }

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
