//! What a routine needs from the program that calls it: threads and memory.
//!
//! Invariant: work is cut into tasks by shapes alone, and no two tasks write the same element. So
//! a result has the same bits however many threads there are.

use std::ops::DerefMut;
use std::sync::{Mutex, PoisonError};

/// The number of arithmetic operations below which waking other threads does not pay.
const PARALLEL_WORK: usize = 1 << 17;

/// The tasks that the largest step is cut into: two for each core of a large machine.
pub const MOST_TASKS: usize = 128;

/// A thread takes up to so many small items at once, since the lock costs as much as one.
const LARGEST_GROUP: usize = 32;

/// Why a routine stopped. Its outputs then hold nothing of use.
#[derive(Debug)]
pub enum Error {
    /// The system has not this many bytes to give.
    OutOfMemory(usize),
    /// What a method of the [`Host`] returned.
    Host(Box<dyn std::error::Error + Send + Sync>),
}

/// The outcome of a routine.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// Memory from a [`Host`], which has it back when this is dropped.
pub type Block = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// The program that calls the routines.
pub trait Host: Sync {
    /// Runs `task` so many times, on any threads, and waits. A task may call this in turn.
    fn parallel(&self, tasks: usize, task: &(dyn Fn() + Sync)) -> Result;

    /// Gives at least so many bytes, which may hold anything.
    fn allocate(&self, bytes: usize) -> Result<Block>;
}

/// Works on the first `count` items, each of about `work` operations, on several threads if it pays.
pub fn for_each<I: Iterator + Send>(
    host: &dyn Host,
    count: usize,
    work: usize,
    items: I,
    run: impl Fn(I::Item) -> Result + Sync,
) -> Result {
    let mut items = items.take(count);
    let tasks = task_count(count, work);
    if tasks == 1 {
        return items.try_for_each(run);
    }
    let group = count.div_ceil(tasks);
    // A failure takes the place of the items that are left.
    let queue = Mutex::new(Ok(items));
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    host.parallel(tasks, &|| {
        let mut taken = [const { None }; LARGEST_GROUP];
        if let Ok(items) = &mut *lock() {
            taken[..group].fill_with(|| items.next());
        }
        if let Err(error) = taken.iter_mut().map_while(Option::take).try_for_each(&run) {
            *lock() = Err(error);
        }
    })?;
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).map(drop)
}

/// The number of tasks that [`for_each`] makes.
pub fn task_count(count: usize, work: usize) -> usize {
    if count < 2 || count.saturating_mul(work) < PARALLEL_WORK {
        return 1;
    }
    count.div_ceil((PARALLEL_WORK / 4 / work).clamp(1, LARGEST_GROUP))
}
