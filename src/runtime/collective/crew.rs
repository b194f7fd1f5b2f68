//! The threads on which the members of a grid run, which are kept between executions.

use std::sync::{Mutex, mpsc};

use itertools::izip;

use crate::runtime::execute::worker::Worker;
use crate::runtime::sync::lock;
use crate::types::{Result, internal};

/// The idle threads, and the process that they are in: a fork has none of them.
#[derive(Default)]
pub struct Crew(Mutex<(u32, Vec<Worker>)>);

impl Crew {
    /// Does `work`, which must not panic, on all `items` at once. The calling thread takes the last,
    /// unless it has something to `watch`.
    pub fn run<Item: Send, Output: Send>(
        &self,
        mut items: Vec<Item>,
        work: impl Fn(Item) -> Output + Sync,
        watch: Option<impl FnOnce()>,
    ) -> Result<Vec<Output>> {
        let own = items.pop_if(|_| watch.is_none());
        let workers = self.hire(items.len())?;
        let (work, mut reports) = (&work, Reports(Vec::new()));
        for (worker, item) in izip!(&workers, items) {
            let (report, done) = mpsc::sync_channel(1);
            let job: Box<dyn FnOnce() + Send> = Box::new(move || _ = report.send(work(item)));
            reports.0.push(done);
            // SAFETY: only the lifetime changes. `reports` waits, also when it is dropped, until the
            // job has used all that it borrows.
            worker.run(unsafe {
                std::mem::transmute::<Box<dyn FnOnce() + Send>, Box<dyn FnOnce() + Send + 'static>>(
                    job,
                )
            });
        }
        watch.into_iter().for_each(|watch| watch());
        let own = own.map(work);
        let outputs: Option<Vec<_>> = reports.0.iter().map(|done| done.recv().ok()).collect();
        reports.0.retain(|_| outputs.is_none());
        lock(&self.0).1.splice(..0, workers);
        Ok(outputs
            .ok_or_else(|| internal!("a thread of the grid has ended"))?
            .into_iter()
            .chain(own)
            .collect())
    }

    fn hire(&self, count: usize) -> Result<Vec<Worker>> {
        let (process, idle) = &mut *lock(&self.0);
        if std::mem::replace(process, std::process::id()) != *process {
            std::mem::forget(std::mem::take(idle));
        }
        while idle.len() < count {
            idle.push(Worker::start("hloom-device")?);
        }
        Ok(idle.drain(..count).collect())
    }
}

struct Reports<Output>(Vec<mpsc::Receiver<Output>>);

impl<Output> Drop for Reports<Output> {
    fn drop(&mut self) {
        self.0.iter().for_each(|done| _ = done.recv());
    }
}
