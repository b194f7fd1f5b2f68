//! The thread that does the work of a stream, as late as it reasonably can.
//!
//! Work starts when somebody waits for it, when the queue is full, or when it has been queued for a
//! long time. So a host that forgets to wait finds the work not done.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::runtime::sync::{catching, lock, roomy_thread, wait_while};
use crate::types::{Error, Result};

/// How long work that nobody waits for is put off.
const PATIENCE: Duration = Duration::from_millis(50);
/// With so many jobs queued the host waits, as it does for a real device.
const DEPTH: usize = 1024;

pub type Job = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// Ends its thread when it is dropped, once all jobs are done.
pub struct Worker {
    backlog: Arc<Backlog>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Backlog {
    state: Mutex<State>,
    has_work: Condvar,
    has_progressed: Condvar,
}

#[derive(Default)]
struct State {
    /// Each with the time at which it runs unasked.
    jobs: VecDeque<(Job, Instant)>,
    /// Counts of jobs since the start.
    queued: u64,
    wanted: u64,
    done: u64,
    /// After a fault, no more jobs run.
    fault: Option<Error>,
    is_closing: bool,
}

impl Worker {
    pub fn new() -> Result<Self> {
        let backlog = Arc::new(Backlog::default());
        let served = backlog.clone();
        let builder = roomy_thread("hloom-gpu-emu");
        Ok(Self { backlog, thread: Some(builder.spawn(move || served.serve())?) })
    }

    pub fn submit(&self, job: Job) {
        let mut state = lock(&self.backlog.state);
        if state.jobs.len() >= DEPTH {
            let half = state.queued - DEPTH as u64 / 2;
            state = self.backlog.reach(state, half);
        }
        state.jobs.push_back((job, Instant::now() + PATIENCE));
        state.queued += 1;
        if state.jobs.len() == 1 {
            self.backlog.has_work.notify_one();
        }
    }

    /// How many jobs have been submitted.
    pub fn position(&self) -> u64 {
        lock(&self.backlog.state).queued
    }

    /// Waits until the first `count` jobs are done.
    pub fn wait_for(&self, count: u64) -> Result<()> {
        self.backlog.reach(lock(&self.backlog.state), count).fault.clone().map_or(Ok(()), Err)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        lock(&self.backlog.state).is_closing = true;
        self.backlog.has_work.notify_one();
        // The thread catches every panic of its jobs.
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl Backlog {
    fn reach<'a>(&self, mut state: MutexGuard<'a, State>, count: u64) -> MutexGuard<'a, State> {
        if count > state.wanted {
            state.wanted = count;
            self.has_work.notify_one();
        }
        wait_while(&self.has_progressed, state, |state| state.done < count)
    }

    fn serve(&self) {
        while let Some((job, has_faulted)) = self.next() {
            let outcome = if has_faulted { Ok(()) } else { catching(&*job) };
            let mut state = lock(&self.state);
            state.fault = state.fault.take().or(outcome.err());
            state.done += 1;
            self.has_progressed.notify_all();
        }
    }

    /// Waits until a job is due.
    fn next(&self) -> Option<(Job, bool)> {
        let mut state = lock(&self.state);
        loop {
            state = wait_while(&self.has_work, state, |it| it.jobs.is_empty() && !it.is_closing);
            let delay = state.jobs.front()?.1.saturating_duration_since(Instant::now());
            if state.done < state.wanted || state.is_closing || delay.is_zero() {
                return Some((state.jobs.pop_front()?.0, state.fault.is_some()));
            }
            let woken = self.has_work.wait_timeout(state, delay);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}
