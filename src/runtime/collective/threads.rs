//! A grid whose processes are threads, with their messages in shared queues.
//!
//! Invariant: no process waits for ever. The grid is halted when a process fails, and when all that
//! still run are waiting, and then every call of the exchange fails.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Exchange, Peer, Tag};
use crate::runtime::CancelToken;
use crate::runtime::sync::{catching, lock, panic_error, roomy_thread};
use crate::types::{Error, ErrorKind, Result};

/// How often the caller's token is looked at: a token can wake no one.
const CANCEL_INTERVAL: Duration = Duration::from_millis(10);

/// Runs each job on a thread of its own, as the process of its position. A job must end when the
/// token that it is given is cancelled. The error, if there is one, is that which halted the grid,
/// and not what the other processes made of it.
pub(super) fn run_side_by_side<Job: Send, Output: Send>(
    jobs: Vec<Job>,
    cancel: Option<&CancelToken>,
    run: impl Fn(Job, Arc<dyn Exchange>, &CancelToken) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let state = State { running: jobs.len(), waits: vec![None; jobs.len()], ..State::default() };
    let post = Arc::new(Post { state: Mutex::new(state), ..Post::default() });
    let run_process = |process, job| {
        let exchange = Arc::new(Endpoint { post: post.clone(), process });
        let outcome = catching(|| run(job, exchange, &post.stop));
        post.finish(process, outcome.as_ref().err());
        outcome
    };
    let outputs: Vec<Result<Output>> = thread::scope(|scope| {
        let spawn = |(process, job)| {
            let thread = roomy_thread(format!("hloom process {process}"));
            (thread.spawn_scoped(scope, move || run_process(process, job)).map_err(Error::from))
                .inspect_err(|error| post.finish(process, Some(error)))
        };
        let threads: Vec<_> = jobs.into_iter().enumerate().map(spawn).collect();
        if let Some(cancel) = cancel {
            post.watch(cancel);
        }
        threads.into_iter().map(|thread| thread?.join().map_err(panic_error)?).collect()
    });
    let mut state = post.lock();
    match state.halted.take().or_else(|| state.undelivered()) {
        Some(error) => Err(error),
        None => outputs.into_iter().collect(),
    }
}

/// A queue of messages: sender, receiver and tag.
type Route = (Peer, Peer, Tag);

#[derive(Default)]
struct Post {
    state: Mutex<State>,
    changed: Condvar,
    /// Reaches the processes that compute, as `changed` does those that wait.
    stop: CancelToken,
}

#[derive(Default)]
struct State {
    queues: FxHashMap<Route, VecDeque<Arc<[u8]>>>,
    running: usize,
    /// The queue that each process is waiting on.
    waits: Vec<Option<Route>>,
    halted: Option<Error>,
}

impl Post {
    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn halt(&self, state: &mut State, cause: Error) {
        state.halted.get_or_insert(cause);
        self.stop.cancel();
        self.changed.notify_all();
    }

    fn finish(&self, process: usize, failure: Option<&Error>) {
        let mut state = self.lock();
        state.running -= 1;
        match failure {
            Some(error) => {
                self.halt(&mut state, error.clone().context(format_args!("process {process}")))
            }
            None => self.changed.notify_all(),
        }
    }

    /// Waits until all processes have ended, and halts them if `cancel` says so.
    fn watch(&self, cancel: &CancelToken) {
        let mut state = self.lock();
        while state.running > 0 {
            if cancel.is_cancelled() {
                return self.halt(&mut state, cancel.error());
            }
            let woken = self.changed.wait_timeout(state, CANCEL_INTERVAL);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl State {
    fn check_running(&self) -> Result<()> {
        match &self.halted {
            Some(cause) => Err(Error::new(ErrorKind::Aborted, format!("halted, because {cause}"))),
            None => Ok(()),
        }
    }

    fn is_deadlocked(&self) -> bool {
        let is_empty = |route| self.queues.get(route).is_none_or(VecDeque::is_empty);
        self.waits.iter().flatten().filter(|&route| is_empty(route)).count() == self.running
    }

    fn deadlock(&self) -> Error {
        let describe = |(process, wait): (usize, &Option<Route>)| match wait {
            Some((Peer::Process(from), _, tag)) => {
                format!("process {process} waits for process {from} in {tag}")
            }
            Some((Peer::Any, _, tag)) => format!("process {process} waits in {tag}"),
            None => format!("process {process} has ended"),
        };
        mismatch(&self.waits.iter().enumerate().map(describe).join("; "))
    }

    fn undelivered(&self) -> Option<Error> {
        let left = self.queues.iter().filter(|(_, queue)| !queue.is_empty());
        let describe = |((_, to, tag), _): (&Route, _)| match to {
            Peer::Process(to) => format!("process {to} never took part in {tag}"),
            Peer::Any => format!("no process took part in {tag}"),
        };
        left.map(describe).min().map(|what| mismatch(&what))
    }
}

fn mismatch(what: &str) -> Error {
    Error::new(ErrorKind::FailedPrecondition, format!("the processes do not match: {what}"))
}

struct Endpoint {
    post: Arc<Post>,
    process: usize,
}

impl Endpoint {
    /// How this process appears in a route to or from `peer`.
    fn opposite(&self, peer: Peer) -> Peer {
        if peer == Peer::Any { Peer::Any } else { Peer::Process(self.process) }
    }
}

impl Exchange for Endpoint {
    fn process(&self) -> usize {
        self.process
    }

    fn send(&self, to: &[Peer], tag: &Tag, data: &[u8]) -> Result<()> {
        let message = Arc::<[u8]>::from(data);
        let mut state = self.post.lock();
        state.check_running()?;
        for &peer in to {
            let route = (self.opposite(peer), peer, tag.clone());
            state.queues.entry(route).or_default().push_back(message.clone());
        }
        self.post.changed.notify_all();
        Ok(())
    }

    fn receive(&self, from: Peer, tag: &Tag, data: &mut [u8]) -> Result<()> {
        let route = (from, self.opposite(from), tag.clone());
        let mut state = self.post.lock();
        let message = loop {
            state.check_running()?;
            if let Some(message) = state.queues.get_mut(&route).and_then(VecDeque::pop_front) {
                break message;
            }
            state.waits[self.process] = Some(route.clone());
            if state.is_deadlocked() {
                let cause = state.deadlock();
                self.post.halt(&mut state, cause);
            } else {
                state = self.post.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
            state.waits[self.process] = None;
        };
        drop(state);
        data.copy_from_slice(&message);
        Ok(())
    }
}
