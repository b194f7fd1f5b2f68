//! The queues on which long executions run while the caller goes on.
//!
//! Each device has one, and all grids share another, so that the processes of a cluster meet theirs
//! in one order. Work only waits for work that was queued before it.

use std::collections::{HashMap, VecDeque};
use std::sync::{LazyLock, Mutex, mpsc};
use std::time::Duration;

use hloom::{CancelToken, Event, Result, Stream};

use crate::device::Device;
use crate::event::wait_unless_signalled;
use crate::lock;

/// With so many unfinished, the caller waits: each holds its arguments.
const MOST_QUEUED: usize = 32;
/// How long work that has been cancelled may hold up the end of the process.
const GRACE: Duration = Duration::from_millis(300);

/// Stops all queued work.
pub static CANCEL: LazyLock<CancelToken> = LazyLock::new(Default::default);

/// A queue is never dropped, since that would wait for work that may have no end.
static QUEUES: LazyLock<Mutex<HashMap<Key, &'static Queue>>> = LazyLock::new(Default::default);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    /// A fork has none of the threads.
    process: u32,
    /// The address of a device, or for grids of their client's first.
    device: usize,
    is_for_grids: bool,
}

pub struct Queue {
    pub stream: Stream,
    device: hloom::Device,
    unfinished: Mutex<VecDeque<Event>>,
}

impl Queue {
    pub fn of(device: &'static Device, is_for_grids: bool) -> Result<&'static Self> {
        let key = Key {
            process: std::process::id(),
            device: std::ptr::from_ref(device).addr(),
            is_for_grids,
        };
        let mut queues = lock(&QUEUES);
        if let Some(queue) = queues.get(&key) {
            return Ok(queue);
        }
        let device = device.inner()?.clone();
        let queue = Self { stream: device.stream()?, device, unfinished: Mutex::default() };
        Ok(queues.entry(key).or_insert(Box::leak(Box::new(queue))))
    }

    pub fn is_idle(&self) -> bool {
        lock(&self.unfinished).back().is_none_or(Event::is_ready)
    }

    /// Notes work that has been queued, and holds the caller back if it is too far ahead.
    pub fn track(&self, done: &Event) {
        let mut unfinished = lock(&self.unfinished);
        while unfinished.pop_front_if(|it| it.is_ready()).is_some() {}
        unfinished.push_back(done.clone());
        let oldest = unfinished.iter().nth_back(MOST_QUEUED).cloned();
        drop(unfinished);
        oldest.inspect(|it| _ = wait_unless_signalled(it));
    }
}

/// Whether this thread runs an execution, so that it is a callback that calls. What that queued
/// might wait behind the execution that waits for it.
pub fn is_within_execution() -> bool {
    std::thread::current().name().is_some_and(|name| name.starts_with("hloom-"))
}

/// Ends the queued work, when the process is about to. It is finished first if other processes
/// may need it.
#[unsafe(no_mangle)]
extern "C" fn hloom_settle(finishes: bool) {
    let queues = lock(&QUEUES).clone();
    let last = queues.iter().filter(|(key, _)| key.process == std::process::id());
    let last =
        Vec::from_iter(last.filter_map(|(_, queue)| lock(&queue.unfinished).back().cloned()));
    if finishes {
        last.iter().all(wait_unless_signalled);
    }
    CANCEL.cancel();
    let (busy, ended) = mpsc::channel::<()>();
    for (event, busy) in last.iter().zip(std::iter::repeat_n(busy, last.len())) {
        event.on_ready(|_| drop(busy));
    }
    _ = ended.recv_timeout(GRACE);
}

/// The sum of [`hloom::Device::waits`] over the devices that have had work.
#[unsafe(no_mangle)]
extern "C" fn hloom_waits() -> u64 {
    let queues = lock(&QUEUES);
    queues.iter().filter(|(key, _)| !key.is_for_grids).map(|(_, it)| it.device.waits()).sum()
}
