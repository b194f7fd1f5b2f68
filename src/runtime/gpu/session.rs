//! One execution on a GPU: what the table's functions do there.
//!
//! Commands gather in a batch until something must see their effect, or the batch is full.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use super::batch::Batch;
use super::driver::Fence;
use super::{Gpu, LoadedKernels};
use crate::runtime::execute::profile::{Activity, Recorder};
use crate::types::Result;

/// The size of a full batch. The host stays at most two ahead of the device, so that a loop that
/// never waits can still be cancelled.
const BATCH_COMMANDS: usize = 256;
/// Larger uploads are not worth comparing from one batch to the next.
const BATCHED_UPLOAD_BYTES: usize = 1 << 10;

/// Its unsafe methods take what [`Table`](crate::artifact::abi::Table)'s functions of their names
/// take, and the memory must be the execution's for as long as the session is used.
pub(crate) struct Session<'a> {
    gpu: &'a Gpu,
    code: &'a LoadedKernels,
    recorder: Option<&'a RefCell<Recorder>>,
    batch: RefCell<Batch>,
    /// The last fence, and how many commands have been queued since.
    lead: Cell<(Option<Box<dyn Fence>>, usize)>,
}

impl<'a> Session<'a> {
    pub fn new(
        gpu: &'a Gpu,
        code: &'a LoadedKernels,
        recorder: Option<&'a RefCell<Recorder>>,
    ) -> Self {
        Self { gpu, code, recorder, batch: RefCell::default(), lead: Cell::default() }
    }

    pub fn gpu(&self) -> &'a Gpu {
        self.gpu
    }

    pub unsafe fn launch(&self, kernel: usize, parameters: *const *const u8) -> Result<()> {
        let (handle, launch) = self.code.launch(kernel)?;
        if launch.grid.contains(&0) {
            return Ok(());
        }
        let words = launch.parameter_bytes.iter().enumerate().map(|(index, &bytes)| {
            let mut word = [0; 8];
            let value = &mut word[..bytes.into()];
            // SAFETY: compiled code passes a pointer to each of the kernel's parameters.
            unsafe { parameters.add(index).read().copy_to(value.as_mut_ptr(), value.len()) };
            u64::from_le_bytes(word)
        });
        self.add(Activity::Launch(kernel), |batch| batch.launch(kernel, words))?;
        if let Some(recorder) = self.recorder {
            // SAFETY: the session holds the kernel's module.
            recorder.borrow_mut().note_counts(kernel, unsafe { self.gpu.driver().counts(*handle) });
        }
        Ok(())
    }

    pub unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        match bytes {
            0 => Ok(()),
            _ => self.add(Activity::Copy(bytes as u64), |batch| batch.copy(to, from, bytes)),
        }
    }

    pub unsafe fn upload(&self, to: *mut u8, bytes: &[u8]) -> Result<()> {
        let activity = Activity::Copy(bytes.len() as u64);
        match bytes.len() {
            1..=BATCHED_UPLOAD_BYTES => self.add(activity, |batch| batch.upload(to, bytes)),
            // SAFETY: compiled code passes a buffer of this size.
            _ => self.in_order(activity, || unsafe { self.gpu.upload(to, bytes) }.map(drop)),
        }
    }

    pub unsafe fn download(&self, to: &mut [u8], from: *const u8) -> Result<()> {
        // SAFETY: compiled code passes a buffer of this size.
        self.in_order(Activity::Copy(to.len() as u64), || unsafe { self.gpu.download(to, from) })
    }

    /// Does `work`, which may use the stream, behind the commands so far.
    pub(in crate::runtime) fn in_order(
        &self,
        activity: Activity,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.flush()?;
        let Some(recorder) = self.recorder else { return work().and_then(|()| self.pace(1)) };
        let start = Instant::now();
        work().and_then(|()| self.gpu.synchronize())?;
        recorder.borrow_mut().record(activity, start, start.elapsed());
        Ok(())
    }

    /// Queues the commands so far.
    pub fn flush(&self) -> Result<()> {
        let commands = self.batch.borrow().len();
        self.queue()?;
        self.pace(commands)
    }

    fn add(&self, activity: Activity, command: impl FnOnce(&mut Batch)) -> Result<()> {
        command(&mut self.batch.borrow_mut());
        if let Some(recorder) = self.recorder {
            let start = Instant::now();
            let time = self.gpu.compute().time(&mut |_| self.queue())?;
            recorder.borrow_mut().record(activity, start, time);
        } else if self.batch.borrow().len() == BATCH_COMMANDS {
            self.flush()?;
        }
        Ok(())
    }

    fn queue(&self) -> Result<()> {
        let batch = &mut *self.batch.borrow_mut();
        // SAFETY: only the unsafe methods add commands, and their callers vouch for the memory.
        let queued = unsafe { self.code.replays.queue(batch, self.gpu, self.code) };
        batch.clear();
        queued
    }

    /// Counts commands that have been queued, and waits if the device is far behind.
    fn pace(&self, commands: usize) -> Result<()> {
        let (fence, since) = self.lead.take();
        if since + commands < BATCH_COMMANDS {
            self.lead.set((fence, since + commands));
            return Ok(());
        }
        self.lead.set((Some(self.gpu.compute().fence()?), 0));
        fence.map_or(Ok(()), |fence| fence.wait())
    }
}
