use std::ptr::null_mut;
use std::sync::Barrier;

use super::*;

fn each_task_runs_once(pool: &ThreadPool, tasks: usize) {
    let counts: Vec<AtomicU32> = (0..tasks).map(|_| 0.into()).collect();
    let count = |chunk: Range<usize>, _| {
        for count in &counts[chunk] {
            count.fetch_add(1, Relaxed);
        }
    };
    pool.run(tasks, null_mut(), 0, &count).unwrap();
    assert!(counts.iter().all(|count| count.load(Relaxed) == 1));
}

#[test]
fn every_task_runs_once_with_any_number_of_threads() {
    for threads in [1, 2, 3, 64, 70] {
        let pool = ThreadPool::new(threads).unwrap();
        assert_eq!(pool.workers.len(), threads - 1);
        (0..200).chain([10_000]).for_each(|tasks| each_task_runs_once(&pool, tasks));
    }
}

#[test]
fn an_idle_thread_looks_only_at_shares_with_tasks_left() {
    let fork = Fork { shares: (0..130).map(|_| Line::default()).collect(), ..Fork::default() };
    fork.offer(&|_, _| (), 0, 260, 130);
    for finished in (0..130).filter(|share| ![3, 64, 129].contains(share)) {
        while fork.take(finished, finished).is_some() {}
    }
    assert_eq!(fork.victims(70, 130).collect::<Vec<_>>(), [70, 129, 3, 64]);
}

#[test]
fn more_callers_than_launches_share_a_pool_and_nest() {
    let pool = ThreadPool::new(4).unwrap();
    let nested = |chunk: Range<usize>, _| chunk.for_each(|task| each_task_runs_once(&pool, task));
    thread::scope(|scope| {
        for _ in 0..2 * LAUNCHES {
            scope.spawn(|| (0..10).for_each(|_| pool.run(30, null_mut(), 0, &nested).unwrap()));
        }
    });
}

#[test]
fn sleepers_wake_and_get_scratch_whose_header_is_zero() {
    let threads = 2 * FAN_OUT;
    let pool = ThreadPool::new(threads).unwrap();
    for _ in 0..3 {
        while !pool.shared.sleepers[1..].iter().all(|sleeper| sleeper.0.asleep.load(SeqCst)) {
            thread::sleep(SPIN);
        }
        // No task ends until every thread has one.
        let barrier = Barrier::new(threads);
        let mut own = 0u64;
        let work = |_, scratch: *mut u8| {
            barrier.wait();
            // SAFETY: each thread's scratch has 8 aligned bytes.
            assert_eq!(unsafe { scratch.cast::<u64>().replace(7) }, 0);
        };
        pool.run(threads, (&raw mut own).cast(), 8, &work).unwrap();
    }
}

#[test]
fn a_panic_is_an_error_and_the_pool_goes_on() {
    let pool = ThreadPool::new(3).unwrap();
    let work = |chunk: Range<usize>, _| assert!(!chunk.contains(&50), "task fifty");
    assert!(pool.run(100, null_mut(), 0, &work).unwrap_err().message().contains("task fifty"));
    each_task_runs_once(&pool, 100);
}
