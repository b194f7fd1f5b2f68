//! Hosts for the routines.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use hloom_numerics::{Block, Error, Host, Result, Work};

pub struct TestHost {
    threads: usize,
    /// The number of the block that is refused, from 0.
    refused: usize,
    pub blocks: AtomicUsize,
    /// The numbers of tasks that it has been given at once.
    pub task_counts: Mutex<BTreeSet<usize>>,
}

impl TestHost {
    pub fn new(threads: usize) -> Self {
        let (blocks, task_counts) = Default::default();
        Self { threads, refused: usize::MAX, blocks, task_counts }
    }

    pub fn refusing(block: usize) -> Self {
        Self { refused: block, ..Self::new(2) }
    }

    /// Checks that each phase of `work` has been here. Copies have too, which `work` leaves out.
    #[track_caller]
    pub fn assert_has_run(&self, work: &Work) {
        let counts = self.task_counts.lock().unwrap();
        for phase in work.phases(false) {
            assert!(phase.tasks == 1 || counts.contains(&phase.tasks), "{phase:?} and {counts:?}");
        }
    }
}

impl Host for TestHost {
    fn parallel(&self, tasks: usize, task: &(dyn Fn() + Sync)) -> Result {
        self.task_counts.lock().unwrap().insert(tasks);
        let taken = AtomicUsize::new(0);
        let work = || {
            while taken.fetch_add(1, Relaxed) < tasks {
                task();
            }
        };
        thread::scope(|scope| {
            (1..self.threads.min(tasks)).for_each(|_| drop(scope.spawn(work)));
            work();
        });
        Ok(())
    }

    /// The block holds NaNs, which show if a routine counts on zeros.
    fn allocate(&self, bytes: usize) -> Result<Block> {
        if self.blocks.fetch_add(1, Relaxed) == self.refused {
            return Err(Error::OutOfMemory(bytes));
        }
        Ok(Box::new(vec![u8::MAX; bytes]))
    }
}
