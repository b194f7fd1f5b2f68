//! A thread that does jobs in order.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use crate::runtime::sync::roomy_thread;
use crate::types::{Error, Result};

type Job = Box<dyn FnOnce() + Send>;

/// Dropping it waits for its jobs.
#[derive(Debug)]
pub(crate) struct Worker {
    /// `None` only while it is dropped.
    queue: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
}

impl Worker {
    pub fn start(name: &str) -> Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let serve = move || jobs.iter().for_each(|job| job());
        let thread = roomy_thread(name).spawn(serve);
        let thread = thread.map_err(|error| Error::from(error).context("cannot start a thread"))?;
        Ok(Self { queue: Some((sender, thread)) })
    }

    /// `job` must not panic.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        if let Some((sender, _)) = &self.queue {
            // The thread takes jobs for as long as there is a sender.
            let _ = sender.send(Box::new(job));
        }
    }

    /// Waits for the jobs so far, unless one of them is the caller.
    pub fn settle(&self) {
        if self.queue.as_ref().is_some_and(|(_, thread)| !is_current(thread)) {
            let (reached, wait) = mpsc::channel::<()>();
            self.run(|| drop(reached));
            let _ = wait.recv();
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let Some((sender, thread)) = self.queue.take() else { return };
        drop(sender);
        // A job may hold the last reference to the worker that it runs on.
        if !is_current(&thread) {
            let _ = thread.join();
        }
    }
}

fn is_current(thread: &JoinHandle<()>) -> bool {
    thread.thread().id() == thread::current().id()
}
