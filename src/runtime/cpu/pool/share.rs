//! The tasks of a launch that no thread has taken yet.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The most threads that take part in one launch.
pub const MOST_SHARES: usize = 448;

/// The tasks that are left of those meant for one thread.
#[derive(Default)]
pub struct Share {
    /// The first task in the high half, and the end in the low half.
    range: AtomicU64,
    grain: AtomicU64,
}

impl Share {
    pub fn fill(&self, tasks: Range<u64>, grain: u64) {
        self.grain.store(grain, Relaxed);
        self.range.store(tasks.start << 32 | tasks.end, Release);
    }

    /// Takes half of what is left: from the front for the owner, and from the back for a thief.
    /// Also says whether that was all of it.
    pub fn take(&self, owner: bool) -> Option<(Range<usize>, bool)> {
        let mut range = self.range.load(Relaxed);
        loop {
            let (front, back) = (range >> 32, range & u64::from(u32::MAX));
            if front == back {
                return None;
            }
            let count = ((back - front) / 2).max(self.grain.load(Relaxed)).clamp(1, back - front);
            let (first, rest) = match owner {
                true => (front, range + (count << 32)),
                false => (back - count, range - count),
            };
            match self.range.compare_exchange_weak(range, rest, Acquire, Relaxed) {
                Ok(_) => {
                    return Some((first as usize..(first + count) as usize, count == back - front));
                }
                Err(current) => range = current,
            }
        }
    }
}

/// A bit for each share that may have tasks left. An idle thread reads this one cache line, and
/// not that of every share.
#[derive(Default)]
pub struct Unfinished([AtomicU64; MOST_SHARES / 64]);

impl Unfinished {
    pub fn fill(&self, shares: usize) {
        for (word, first) in self.0.iter().zip((0..shares).step_by(64)) {
            word.store(u64::MAX >> (64 - (shares - first).min(64)), Relaxed);
        }
    }

    /// For the thread that took the last tasks of `share`, while it holds them: so no later launch
    /// can have set the bit again.
    pub fn clear(&self, share: usize) {
        self.0[share / 64].fetch_and(!(1 << (share % 64)), Relaxed);
    }

    /// Those of `shares` whose bits are still set when their turns come.
    pub fn among(&self, mut shares: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            while !shares.is_empty() {
                let (word, bit) = (shares.start / 64, shares.start % 64);
                match self.0[word].load(Relaxed) >> bit {
                    0 => shares.start = 64 * (word + 1),
                    bits => {
                        shares.start += bits.trailing_zeros() as usize;
                        return shares.next();
                    }
                }
            }
            None
        })
    }
}
