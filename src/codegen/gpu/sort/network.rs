//! Batcher's bitonic network, with several rounds in registers between two trips to memory.
//!
//! The merge at `level` turns runs of `1 << level` records that go up and then down into sorted
//! ones. It has a round for each lower bit of an entry's number, the highest first, which orders
//! the pairs that differ in that bit. A run is sorted downward if its own number is odd.

use itertools::Itertools;

use super::record::{Columns, Order, swapped};
use crate::codegen::emit::Lanes;
use crate::codegen::gpu::thread::Evaluator;

#[derive(Clone, Copy)]
pub struct Network<'a> {
    order: &'a Order<'a>,
    /// The rounds in one step.
    pub rounds: i64,
}

/// Records in the shared memory of a block.
pub struct Tile<'a> {
    network: Network<'a>,
    pub columns: Columns,
    size: i64,
}

impl<'a> Network<'a> {
    pub fn new(order: &'a Order<'a>, rounds: i64) -> Self {
        Self { order, rounds }
    }

    /// The records that a thread takes in a step.
    pub fn group(self) -> i64 {
        1 << self.rounds
    }

    pub fn tile(self, evaluator: &mut Evaluator, size: i64) -> Tile<'a> {
        Tile { network: self, columns: self.order.in_shared(evaluator, size), size }
    }

    /// Does the next rounds of the merge at `level`, those for the bits below `top`, on the records
    /// of one `group`. An entry has the number `in_row` within its row, and is kept at `place`.
    pub fn step<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        columns: &Columns,
        group: Lanes<'e>,
        [level, top]: [Lanes<'e>; 2],
        in_row: impl Fn(Lanes<'e>) -> Lanes<'e>,
        place: impl Fn(Lanes<'e>) -> Lanes<'e>,
    ) {
        let low = (top - self.rounds).max(0);
        let first = with_zeros(group, low, group.constant(self.rounds));
        let entries = (0..self.group()).map(|member| first + (member << low)).collect_vec();
        let mut records =
            entries.iter().map(|&at| columns.load(evaluator, place(at))).collect_vec();
        let descends = entries.iter().map(|&at| (in_row(at) >> level & 1).ne(0)).collect_vec();
        for round in (0..self.rounds).rev() {
            let is_due = (low + round).lt(top);
            for a in (0..records.len()).filter(|member| member >> round & 1 == 0) {
                let b = a + (1 << round);
                let overtakes = self.order.precedes(&evaluator.graph, &records[b], &records[a]);
                let swaps = is_due & (overtakes ^ descends[a]);
                [records[a], records[b]] = swapped(swaps, &records[a], &records[b]);
            }
        }
        for (&at, record) in entries.iter().zip(&records) {
            columns.store(evaluator, place(at), record);
        }
    }
}

/// `number` with `count` zeros put in above its `low` lowest bits.
fn with_zeros<'e>(number: Lanes<'e>, low: Lanes<'e>, count: Lanes<'e>) -> Lanes<'e> {
    let high = number >> low << low;
    (high << count) + (number - high)
}

/// Each method gives the number of records that it leaves sorted at the start of each run.
impl Tile<'_> {
    /// Sorts the tile, which is at `first` among rows of `length`, as the merges of the row need.
    pub fn sort_in_row<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        first: Lanes<'e>,
        length: i64,
    ) -> i64 {
        self.sort_runs(evaluator, self.size, |entry| (first + entry) & (length - 1));
        self.size
    }

    /// Does the rest of a merge of the row, from `progress`: its level and its top.
    pub fn finish_in_row<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        first: Lanes<'e>,
        length: i64,
        progress: [Lanes<'e>; 2],
    ) -> i64 {
        let (in_row, count) = (|entry| (first + entry) & (length - 1), evaluator.number(self.size));
        self.merge(evaluator, count, progress, in_row, |entry| entry);
        self.size
    }

    /// Brings the first `kept` of each run of `width` records to its start.
    ///
    /// Of a run that goes up and one that goes down, the better of each pair are the better half,
    /// and need only be merged. So half of the records drop out at each turn.
    pub fn keep_best<'e>(&self, evaluator: &mut Evaluator<'e>, width: i64, kept: i64) -> i64 {
        self.sort_runs(evaluator, kept, |entry| entry & (width - 1));
        let level = evaluator.number(kept.ilog2().into());
        let turns = (evaluator.number(1), evaluator.number(((width / kept).ilog2() + 1).into()), 1);
        evaluator.count(turns, |this, turn| {
            let (left, place) = (self.size >> turn, |entry| with_zeros(entry, level, turn));
            let thread = this.processor.thread;
            this.count((this.binding(thread), left, thread.extent), |this, entry| {
                let (own, rival) = (place(entry), place(entry) + (kept << (turn - 1)));
                let [a, b] = [own, rival].map(|at| self.columns.load(this, at));
                let [better, _] = swapped(self.network.order.precedes(&this.graph, &b, &a), &a, &b);
                self.columns.store(this, own, &better);
            });
            this.barrier();
            self.merge(this, left, [level; 2], |entry| entry & ((width >> turn) - 1), place);
        });
        kept
    }

    fn sort_runs<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        run: i64,
        in_row: impl Fn(Lanes<'e>) -> Lanes<'e>,
    ) {
        let levels = (evaluator.number(1), evaluator.number((run.ilog2() + 1).into()), 1);
        evaluator.count(levels, |this, level| {
            self.merge(this, this.number(self.size), [level; 2], in_row, |entry| entry);
        });
    }

    /// Takes `count` entries through the rounds of a merge that are below its top.
    fn merge<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        count: Lanes<'e>,
        [level, top]: [Lanes<'e>; 2],
        in_row: impl Fn(Lanes<'e>) -> Lanes<'e>,
        place: impl Fn(Lanes<'e>) -> Lanes<'e>,
    ) {
        let (network, group) = (self.network, evaluator.binding(evaluator.processor.thread));
        evaluator.count((evaluator.number(0), top, network.rounds), |this, done| {
            this.when(group.lt(count >> network.rounds), |this| {
                network.step(this, &self.columns, group, [level, top - done], in_row, place);
            });
            this.barrier();
        });
    }
}
