//! The emulated device's streams, events and graphs.

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Hardware;
use super::kernel::GridLaunch;
use super::memory::Side;
use super::worker::{Job, Worker};
use crate::artifact::DeviceLaunch;
use crate::runtime::gpu::driver::{Direction, Fence, Graph, Kernel, Queue, Work};
use crate::runtime::sync::lock;
use crate::types::{Result, internal};

pub struct Stream {
    hardware: Arc<Hardware>,
    worker: Arc<Worker>,
    /// Where the jobs go if the stream only records them.
    recording: Option<Mutex<Vec<Job>>>,
}

/// The point after so many jobs of a worker.
struct Point(Arc<Worker>, u64);

struct Recording(Arc<Worker>, Vec<Job>);

impl Stream {
    pub fn new(hardware: Arc<Hardware>) -> Result<Self> {
        Ok(Self { hardware, worker: Arc::new(Worker::new()?), recording: None })
    }

    pub(super) fn submit(&self, job: impl Fn(&Hardware) -> Result<()> + Send + Sync + 'static) {
        let hardware = self.hardware.clone();
        let job: Job = Arc::new(move || job(&hardware));
        match &self.recording {
            Some(jobs) => lock(jobs).push(job),
            None => self.worker.submit(job),
        }
    }
}

impl Queue for Stream {
    fn handle(&self) -> Result<*mut c_void> {
        Ok(ptr::from_ref(self).cast_mut().cast())
    }

    unsafe fn copy(
        &self,
        direction: Direction,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        let (source, target) = match direction {
            Direction::ToDevice => (Side::Pinned, Side::Device),
            Direction::ToHost => (Side::Device, Side::Pinned),
            Direction::OnDevice => (Side::Device, Side::Device),
        };
        let (from, to) = (from.addr(), to.addr());
        self.submit(move |hardware| {
            if from.abs_diff(to) < bytes {
                return Err(internal!("the two ends of a copy overlap"));
            }
            let (_source, from) = hardware.memory.find(source, from, bytes)?;
            let (_target, to) = hardware.memory.find(target, to, bytes)?;
            // SAFETY: the ranges are distinct, and lie in allocations that are held.
            unsafe { ptr::copy_nonoverlapping(from, to, bytes) };
            Ok(())
        });
        Ok(())
    }

    unsafe fn launch(
        &self,
        kernel: Kernel,
        shape: &DeviceLaunch,
        parameters: &[u64],
    ) -> Result<()> {
        // SAFETY: a kernel's module stays loaded while it is launched.
        let launch = unsafe { GridLaunch::new(kernel, shape, parameters) }?;
        self.submit(move |hardware| launch.run(hardware));
        Ok(())
    }

    fn fence(&self) -> Result<Box<dyn Fence>> {
        match self.recording {
            Some(_) => Err(internal!("a stream that is being recorded cannot be waited for")),
            None => Ok(Box::new(Point(self.worker.clone(), self.worker.position()))),
        }
    }

    fn time(&self, work: Work<'_>) -> Result<Duration> {
        self.fence()?.wait()?;
        let start = Instant::now();
        work(self)?;
        self.fence()?.wait()?;
        Ok(start.elapsed())
    }

    fn capture(&self, work: Work<'_>) -> Result<Box<dyn Graph>> {
        let (hardware, worker) = (self.hardware.clone(), self.worker.clone());
        let recorder = Self { hardware, worker, recording: Some(Mutex::default()) };
        work(&recorder)?;
        let jobs = recorder.recording.map(|jobs| lock(&jobs).split_off(0)).unwrap_or_default();
        Ok(Box::new(Recording(recorder.worker, jobs)))
    }
}

impl Fence for Point {
    fn wait(&self) -> Result<()> {
        self.0.wait_for(self.1)
    }
}

impl Graph for Recording {
    unsafe fn replay(&self) -> Result<()> {
        self.1.iter().for_each(|job| self.0.submit(job.clone()));
        Ok(())
    }
}
