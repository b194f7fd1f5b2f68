//! The threads that share the tasks of a launch.
//!
//! A launch cuts its tasks into one contiguous share for each thread, the same at every launch, so
//! a thread finds in its cache what it wrote in the kernel before. A thread takes its share from
//! the front in shrinking chunks, and then takes from the back of the others. The caller is thread
//! 0, and waits only for tasks that are running: a worker that is asleep, busy or descheduled just
//! loses its share to the rest.
//!
//! An idle thread finds the shares that have tasks left in a bitmap, so that the end of a launch
//! costs each thread a few cache misses, however many threads there are.
//!
//! Invariant: a launch is open until each of its tasks is reported done. So a thread that holds
//! tasks may read the launch's job, and one that holds none touches only the pool's own atomics.

mod share;

use std::cell::UnsafeCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use self::share::{MOST_SHARES, Share, Unfinished};
use crate::runtime::sync::{lock, panic_error, roomy_thread, wait_while};
use crate::types::{AlignedBytes, Error, Result};

/// How many launches can be open at once. One more runs on its caller alone.
const LAUNCHES: usize = 8;
/// How long a thread spins before it sleeps. Waking one takes tens of microseconds.
const SPIN: Duration = Duration::from_micros(500);
/// How many sleepers each thread wakes, so that the caller does not pay for them all.
const FAN_OUT: usize = 4;
/// The smallest chunk is this fraction of a share.
const GRAINS_PER_SHARE: u64 = 16;
/// The bytes at the start of a thread's scratch that are zeroed for each launch.
pub(crate) const SCRATCH_HEADER: usize = 16;

/// Does a range of tasks, given the running thread's scratch memory.
pub(crate) type Work<'a> = dyn Fn(Range<usize>, *mut u8) + Sync + 'a;

/// A fixed set of workers that any number of threads, workers included, can launch work on.
pub(crate) struct ThreadPool {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
}

struct Shared {
    launches: [Fork; LAUNCHES],
    /// By thread number; that of the caller is unused.
    sleepers: Box<[Line<Sleeper>]>,
    closing: AtomicBool,
}

/// A value alone on a pair of cache lines, which processors fetch together.
#[derive(Default)]
#[repr(align(128))]
struct Line<T>(T);

#[derive(Default)]
struct Sleeper {
    asleep: AtomicBool,
    thread: OnceLock<Thread>,
}

#[derive(Default)]
struct Fork {
    open: Line<AtomicBool>,
    notice: Line<Notice>,
    shares: Box<[Line<Share>]>,
    completion: Line<Completion>,
}

/// What workers watch.
#[derive(Default)]
struct Notice {
    generation: AtomicU64,
    participants: AtomicU32,
    job: UnsafeCell<Option<Job>>,
}

#[derive(Clone, Copy)]
struct Job {
    work: &'static Work<'static>,
    scratch_bytes: usize,
    generation: u64,
}

// SAFETY: `job` is written only by the thread that opened the launch, before it offers any task,
// and is read only by threads that hold a task.
unsafe impl Sync for Notice {}

/// Its first two fields fill one cache line.
#[derive(Default)]
#[repr(C)]
struct Completion {
    /// The tasks not yet reported done, and [`Self::CALLER_ASLEEP`].
    pending: AtomicU64,
    unfinished: Unfinished,
    failed: AtomicBool,
    error: Mutex<Option<Error>>,
    done: Condvar,
}

impl ThreadPool {
    /// A pool in which a launch has `threads` threads, its caller included.
    pub fn new(threads: usize) -> Result<Self> {
        fn lines<T: Default>(count: usize) -> Box<[Line<T>]> {
            (0..count).map(|_| Line::default()).collect()
        }
        let launches = std::array::from_fn(|_| Fork { shares: lines(threads), ..Fork::default() });
        let shared = Arc::new(Shared { launches, sleepers: lines(threads), closing: false.into() });
        let mut pool = Self { shared, workers: Vec::new() };
        for number in 1..threads {
            let shared = pool.shared.clone();
            let builder = roomy_thread(format!("hloom-{number}"));
            let worker = builder.spawn(move || Worker::new(&shared, number).serve());
            pool.workers.push(worker.map_err(|e| Error::from(e).context("cannot start a thread"))?);
        }
        Ok(pool)
    }

    pub fn threads(&self) -> usize {
        self.shared.sleepers.len()
    }

    /// Does the tasks `0..tasks`. The caller's calls of `work` get `scratch`, and a worker's get
    /// `scratch_bytes` of its own. It is an error if `work` panics or a worker runs out of memory.
    pub fn run(
        &self,
        tasks: usize,
        scratch: *mut u8,
        scratch_bytes: usize,
        work: &Work<'_>,
    ) -> Result<()> {
        let participants = self.threads().min(tasks).min(MOST_SHARES);
        let launch = match (participants, u32::try_from(tasks)) {
            (0, _) => return Ok(()),
            (2.., Ok(_)) => self.shared.launches.iter().find(|launch| launch.try_open()),
            _ => None,
        };
        let Some(launch) = launch else { return guarded(work, 0..tasks, scratch) };

        // SAFETY: only the lifetime changes. Nothing below unwinds, and this function returns only
        // when every task is reported done, after which no thread uses `work`.
        let work = unsafe { std::mem::transmute::<&Work<'_>, &'static Work<'static>>(work) };
        launch.offer(work, scratch_bytes, tasks as u64, participants as u64);
        self.shared.wake_children(0, participants);
        let mut done = 0;
        for victim in launch.victims(0, participants) {
            while let Some(chunk) = launch.take(victim, 0) {
                done += chunk.len();
                launch.completion.0.record(guarded(work, chunk, scratch));
            }
        }
        let result = launch.completion.0.wait(done);
        launch.open.0.store(false, Release);
        result
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.shared.closing.store(true, SeqCst);
        self.workers.iter().for_each(|worker| worker.thread().unpark());
        for worker in self.workers.drain(..) {
            // A worker catches every panic of its work.
            let _ = worker.join();
        }
    }
}

fn guarded(work: &Work<'_>, tasks: Range<usize>, scratch: *mut u8) -> Result<()> {
    catch_unwind(AssertUnwindSafe(|| work(tasks, scratch))).map_err(panic_error)
}

/// Spins until `ready`, or for [`SPIN`], and says which. It calls `rest` every few microseconds.
fn spin_until(mut ready: impl FnMut() -> bool, rest: fn()) -> bool {
    let mut start = None;
    loop {
        for _ in 0..512 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
        rest();
    }
}

impl Shared {
    fn wake_children(&self, parent: usize, participants: usize) {
        let children =
            self.sleepers[..participants].iter().skip(parent * FAN_OUT + 1).take(FAN_OUT);
        for Line(child) in children {
            if child.asleep.load(SeqCst) && child.asleep.swap(false, SeqCst) {
                child.thread.get().inspect(|thread| thread.unpark());
            }
        }
    }
}

impl Fork {
    fn try_open(&self) -> bool {
        self.open.0.compare_exchange(false, true, Acquire, Relaxed).is_ok()
    }

    fn offer(
        &self,
        work: &'static Work<'static>,
        scratch_bytes: usize,
        tasks: u64,
        participants: u64,
    ) {
        let Line(notice) = &self.notice;
        let generation = notice.generation.load(Relaxed) + 1;
        // SAFETY: this thread opened the launch and has offered no task, so no other reads the job.
        unsafe { *notice.job.get() = Some(Job { work, scratch_bytes, generation }) };
        notice.participants.store(participants as u32, Relaxed);
        self.completion.0.pending.store(tasks, Relaxed);
        self.completion.0.unfinished.fill(participants as usize);
        let grain = (tasks / (participants * GRAINS_PER_SHARE)).max(1);
        let boundary = |thread: u64| (thread * tasks).div_ceil(participants);
        for (thread, Line(share)) in (0..participants).zip(&self.shares) {
            share.fill(boundary(thread)..boundary(thread + 1), grain);
        }
        notice.generation.store(generation, SeqCst);
    }

    /// The shares that `thread` works on: its own, and then the unfinished ones after it.
    fn victims(&self, thread: usize, participants: usize) -> impl Iterator<Item = usize> {
        let unfinished = &self.completion.0.unfinished;
        let others = unfinished.among(thread + 1..participants).chain(unfinished.among(0..thread));
        std::iter::once(thread).chain(others)
    }

    fn take(&self, victim: usize, thread: usize) -> Option<Range<usize>> {
        let (chunk, is_last) = self.shares[victim].0.take(victim == thread)?;
        if is_last {
            self.completion.0.unfinished.clear(victim);
        }
        Some(chunk)
    }
}

impl Completion {
    const CALLER_ASLEEP: u64 = 1 << 63;

    fn record(&self, result: Result<()>) {
        if let Err(error) = result {
            lock(&self.error).get_or_insert(error);
            self.failed.store(true, Relaxed);
        }
    }

    fn report(&self, done: usize) {
        if self.pending.fetch_sub(done as u64, AcqRel) - done as u64 == Self::CALLER_ASLEEP {
            // With the lock, the caller is not between its test and its sleep.
            let _guard = lock(&self.error);
            self.done.notify_one();
        }
    }

    /// Waits until the only tasks not reported are the caller's own.
    fn wait(&self, own: usize) -> Result<()> {
        let own = own as u64;
        // The caller never yields: that could cost the whole program another process's time slice.
        if !spin_until(|| self.pending.load(Acquire) == own, || ()) {
            self.pending.fetch_add(Self::CALLER_ASLEEP - own, AcqRel);
            let running = |_: &mut _| self.pending.load(Acquire) != Self::CALLER_ASLEEP;
            drop(wait_while(&self.done, lock(&self.error), running));
        }
        if !self.failed.load(Relaxed) {
            return Ok(());
        }
        self.failed.store(false, Relaxed);
        lock(&self.error).take().map_or(Ok(()), Err)
    }
}

struct Worker<'a> {
    shared: &'a Shared,
    number: usize,
    /// The last generation of each launch that this worker has looked at.
    seen: [u64; LAUNCHES],
    scratch: AlignedBytes,
    /// The launch and generation for which the scratch was last made ready.
    scratch_user: (usize, u64),
}

impl<'a> Worker<'a> {
    fn new(shared: &'a Shared, number: usize) -> Self {
        let scratch = AlignedBytes::default();
        Self { shared, number, seen: [0; LAUNCHES], scratch, scratch_user: (0, 0) }
    }

    fn serve(mut self) {
        let shared = self.shared;
        let Line(sleeper) = &shared.sleepers[self.number];
        sleeper.thread.get_or_init(thread::current);
        while !shared.closing.load(SeqCst) {
            // An idle worker yields, since it may be on the processor of a thread that has work.
            if !spin_until(|| self.help() || shared.closing.load(Relaxed), thread::yield_now) {
                sleeper.asleep.store(true, SeqCst);
                if !self.help() {
                    thread::park();
                }
                sleeper.asleep.store(false, Relaxed);
            }
        }
    }

    /// Joins the launches that are new, and says whether any had a share for this worker.
    fn help(&mut self) -> bool {
        let mut wanted = false;
        for (index, launch) in self.shared.launches.iter().enumerate() {
            let Line(notice) = &launch.notice;
            let generation = notice.generation.load(SeqCst);
            if std::mem::replace(&mut self.seen[index], generation) == generation {
                continue;
            }
            let participants = notice.participants.load(Relaxed) as usize;
            if self.number >= participants {
                continue;
            }
            wanted = true;
            self.shared.wake_children(self.number, participants);
            for victim in launch.victims(self.number, participants) {
                // In a later launch, this worker's own share comes first.
                if notice.generation.load(Relaxed) != generation {
                    break;
                }
                self.drain(index, victim);
            }
        }
        wanted
    }

    /// Works on one share until it is empty.
    fn drain(&mut self, index: usize, victim: usize) {
        let launch = &self.shared.launches[index];
        let mut done = 0;
        while let Some(chunk) = launch.take(victim, self.number) {
            done += chunk.len();
            // SAFETY: this thread holds tasks, so the job is written and stays as it is.
            if let Some(job) = unsafe { *launch.notice.0.job.get() } {
                let scratch = self.scratch_for(index, job);
                launch
                    .completion
                    .0
                    .record(scratch.and_then(|memory| guarded(job.work, chunk, memory)));
            }
        }
        if done > 0 {
            launch.completion.0.report(done);
        }
    }

    fn scratch_for(&mut self, index: usize, job: Job) -> Result<*mut u8> {
        if self.scratch_user != (index, job.generation) {
            let bytes = job.scratch_bytes.max(SCRATCH_HEADER);
            if self.scratch.len() < bytes {
                self.scratch = AlignedBytes::zeroed(bytes)?;
            }
            self.scratch[..SCRATCH_HEADER].fill(0);
            self.scratch_user = (index, job.generation);
        }
        Ok(self.scratch.as_mut_ptr())
    }
}

#[cfg(test)]
mod tests;
