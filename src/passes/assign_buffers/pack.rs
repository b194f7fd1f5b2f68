//! Packs buffers into memory, each at the lowest address that is free throughout its life.
//!
//! The addresses are those of some *rooms*, which are free until a given tick, and then those of an
//! arena without end. What is taken is kept in a segment tree over time, with neighbouring ranges
//! merged, so that a placement looks at few ranges however many buffers are alive.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;

use crate::types::ALIGNMENT;

pub type Ticks = Range<usize>;

/// Buffers that lie a multiple of 4 KiB apart compete for cache sets, and a load from one waits for
/// stores to the other. So a large buffer of a round size is followed by a gap.
fn padded(bytes: usize) -> usize {
    let gap = if bytes >= 32 << 10 && bytes.is_multiple_of(2048) { 17 * ALIGNMENT } else { 0 };
    bytes.next_multiple_of(ALIGNMENT) + gap
}

/// Ranges of addresses, by their starts, that neither overlap nor touch.
#[derive(Clone, Default)]
struct Taken(BTreeMap<usize, usize>);

impl Taken {
    fn add(&mut self, Range { mut start, mut end }: Range<usize>) {
        while let Some((&low, &high)) = self.0.range(..=end).next_back().filter(|it| *it.1 >= start)
        {
            self.0.remove(&low);
            (start, end) = (start.min(low), end.max(high));
        }
        self.0.insert(start, end);
    }

    /// The end of the last range that overlaps `addresses`.
    fn obstacle(&self, addresses: &Range<usize>) -> Option<usize> {
        let (_, &end) = self.0.range(..addresses.end).next_back()?;
        (end > addresses.start).then_some(end)
    }
}

/// A stretch of time: what is taken during all of it, and what during any of it.
#[derive(Clone, Default)]
struct Period {
    throughout: Taken,
    sometime: Taken,
}

pub struct Packer {
    /// A binary tree with its root at 1 and a leaf for each tick.
    periods: Vec<Period>,
    /// Where each room starts, and last the arena.
    starts: Vec<usize>,
    arena_bytes: usize,
}

impl Packer {
    /// `rooms` gives the size of each, and the tick at which it stops being free.
    pub fn new(ticks: usize, rooms: impl Iterator<Item = (usize, usize)>) -> Self {
        let periods = vec![Period::default(); 2 * ticks.next_power_of_two()];
        let mut packer = Self { periods, starts: vec![0], arena_bytes: 0 };
        let mut start = 0;
        for (bytes, free_until) in rooms {
            // The wall is thick enough that no gap reaches the next room.
            let next = start + bytes.next_multiple_of(ALIGNMENT) + 4096;
            packer.take(start..next, free_until..ticks);
            packer.take(start + bytes..next, 0..ticks);
            packer.starts.push(next);
            start = next;
        }
        packer
    }

    /// The room that a buffer gets, the arena being the last, and its offset there.
    pub fn place(&mut self, bytes: usize, life: Ticks) -> (usize, usize) {
        let arena = self.starts.len() - 1;
        if bytes == 0 {
            return (arena, 0);
        }
        let (within, around) = self.split(life.clone());
        let within = within.iter().map(|&period| &self.periods[period].sometime);
        let around = around.iter().map(|&period| &self.periods[period].throughout);
        let taken = within.chain(around).filter(|taken| !taken.0.is_empty()).collect_vec();
        let mut start = 0;
        while let Some(end) = taken.iter().find_map(|it| it.obstacle(&(start..start + bytes))) {
            start = end;
        }
        self.take(start..start + padded(bytes), life);
        let room = self.starts.partition_point(|&room| room <= start) - 1;
        let offset = start - self.starts[room];
        if room == arena {
            self.arena_bytes = self.arena_bytes.max(offset + bytes);
        }
        (room, offset)
    }

    pub fn arena_bytes(&self) -> usize {
        self.arena_bytes
    }

    fn take(&mut self, addresses: Range<usize>, life: Ticks) {
        let (within, around) = self.split(life);
        for &period in &within {
            self.periods[period].throughout.add(addresses.clone());
        }
        for period in within.into_iter().chain(around) {
            self.periods[period].sometime.add(addresses.clone());
        }
    }

    /// The largest periods that lie within `life`, and those that only overlap it.
    fn split(&self, life: Ticks) -> (Vec<usize>, Vec<usize>) {
        let (mut within, mut around) = (Vec::new(), Vec::new());
        let mut pending = vec![(1, 0..self.periods.len() / 2)];
        while let Some((period, ticks)) = pending.pop() {
            if life.start <= ticks.start && ticks.end <= life.end {
                within.push(period);
            } else if life.start < ticks.end && ticks.start < life.end {
                around.push(period);
                let middle = ticks.start.midpoint(ticks.end);
                pending.extend([
                    (2 * period, ticks.start..middle),
                    (2 * period + 1, middle..ticks.end),
                ]);
            }
        }
        (within, around)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_result_is_used_until_it_is_written() {
        let mut packer = Packer::new(8, [(1000, 4)].into_iter());
        assert_eq!(packer.place(1000, 0..4), (0, 0));
        assert_eq!(packer.place(1000, 3..5), (1, 0));
        assert_eq!(packer.place(1000, 5..6), (1, 0));
        assert_eq!(packer.arena_bytes(), 1000);
    }

    #[test]
    fn large_neighbours_are_not_whole_pages_apart() {
        let mut packer = Packer::new(1, std::iter::empty());
        let offsets = (0..4).map(|_| packer.place(1 << 20, 0..1).1 % 4096);
        assert!(offsets.collect_vec().iter().all_unique());
    }

    proptest! {
        #[test]
        fn live_buffers_never_overlap(
            buffers in prop::collection::vec((1..5000_usize, 0..20_usize, 1..10_usize), 1..40),
        ) {
            let rooms = [(4000, 12), (900, 25)];
            let mut packer = Packer::new(30, rooms.into_iter());
            let mut placed: Vec<(usize, Range<usize>, Ticks)> = Vec::new();
            let meet = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
            for (bytes, start, length) in buffers {
                let life = start..start + length;
                let (room, offset) = packer.place(bytes, life.clone());
                let (size, until) = rooms.get(room).copied().unwrap_or((packer.arena_bytes(), 30));
                let addresses = offset..offset + bytes;
                prop_assert!(offset % ALIGNMENT == 0 && addresses.end <= size && life.end <= until);
                for other in placed.iter().filter(|other| other.0 == room) {
                    prop_assert!(!meet(&other.1, &addresses) || !meet(&other.2, &life));
                }
                placed.push((room, addresses, life));
            }
        }
    }
}
