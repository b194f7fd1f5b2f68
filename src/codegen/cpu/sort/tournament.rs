//! Finds the first few elements of a sorted row without sorting it.
//!
//! The row is cut into groups, each with an entry in a table: at first its least rank and its first
//! position. A round takes the group with the least entry, reads it again for its least record
//! that has not won yet, and enters the runner-up in its place. With groups of about √n elements,
//! that is one plain pass over the row and 2√n elements for each winner, whatever the data is.
//!
//! Invariant: a group's records that have won are less than its entry, and the others are not.

use super::Sort;
use super::blocks::WORK_PER_CYCLE;
use super::record::{Layout, Record, Table, from_carried, insert, to_carried};
use crate::codegen::cpu::evaluate::{Evaluator, Loop, Role, Span};
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::ceil_div;
use crate::codegen::graph::keys::Keys;

/// The cycles spent on reductions across lanes: for a group's first entry, and in a round.
const ENTRY_CYCLES: i64 = 10;
const ROUND_CYCLES: i64 = 140;

pub struct Tournament<'a> {
    sort: &'a Sort,
    keys: &'a Keys<'a>,
    layout: Layout,
    lanes: usize,
    /// The length of a group: a power of two, and a multiple of the lanes.
    group: i64,
}

impl<'a> Tournament<'a> {
    /// The cheapest tournament, if there is one key and the rows are long enough for groups.
    pub fn new(sort: &'a Sort, keys: &'a Keys, evaluator: &Evaluator) -> Option<Self> {
        let (&[key], length) = (&keys.keys[..], sort.along.extent) else { return None };
        let layout = Layout::new(evaluator.emitter, &[key], Some(length));
        let lanes = evaluator.machine.width(key.rank_type());
        let with_group = |group| Self { sort, keys, layout: layout.clone(), lanes, group };
        let groups = (lanes.ilog2() + 1..=length.ilog2()).map(|bits| 1 << bits);
        groups.map(with_group).min_by_key(Self::cost)
    }

    fn groups(&self) -> i64 {
        ceil_div(self.sort.along.extent, self.group)
    }

    /// Roughly the cycles for a row.
    pub fn cost(&self) -> i64 {
        let (lanes, words) = (self.lanes as i64, self.layout.words() as i64);
        let entering = 2 * self.sort.along.extent / lanes + ENTRY_CYCLES * self.groups();
        let round = ROUND_CYCLES + (6 * self.group + 2 * self.groups()) * words / lanes;
        entering + self.sort.place.extent * round
    }

    /// Emits the selection, and gives the number of tasks.
    pub fn emit(&self, evaluator: &mut Evaluator) -> i64 {
        let Self { sort, layout, lanes, .. } = self;
        let padded = ceil_div(self.groups(), *lanes as i64) * *lanes as i64;
        let entries = Table::new(evaluator, layout, padded);
        let winners = Table::new(evaluator, layout, sort.place.extent);
        let grid = sort.tasks(evaluator, 1, self.cost() * WORK_PER_CYCLE);
        grid.each(evaluator, evaluator.tasks(), &mut |evaluator, _, task| {
            evaluator.each(&[task.over(sort.row, Role::Plain)], &mut |evaluator| {
                let (emitter, zero) = (evaluator.emitter, evaluator.number(0));
                entries.store(zero.constant(padded - *lanes as i64), &layout.last(emitter, *lanes));
                evaluator.count((zero, zero.constant(self.groups()), 1), |evaluator, group| {
                    entries.store(group, &self.first_entry(evaluator, group));
                });
                evaluator.count((zero, zero.constant(sort.place.extent), 1), |evaluator, place| {
                    let entry = self.least_entry(evaluator, &entries, padded);
                    let group = layout.position(&entry) >> i64::from(self.group.ilog2());
                    let (winner, runner_up) = self.least_two(evaluator, group, &entry);
                    winners.store(place, &winner);
                    entries.store(group, &runner_up);
                });
                sort.permute(evaluator, zero, |graph, entry| {
                    winners.position(graph, layout, entry)
                });
            });
        });
        grid.count()
    }

    fn over<'e>(&self, group: Lanes<'e>) -> Loop<'e> {
        let (var, start) = (self.sort.along, group * self.group);
        let span = Span::Part(start, (start + self.group).min(var.extent));
        Loop { var, span, role: Role::Lanes(self.lanes) }
    }

    fn first_entry<'e>(&self, evaluator: &mut Evaluator<'e>, group: Lanes<'e>) -> Record<'e> {
        let ty = self.keys.keys[0].rank_type();
        let most = evaluator.emitter.greatest(ty).splat(self.lanes);
        let least =
            evaluator.tiles(self.over(group), vec![most.into()], &mut |evaluator, least| {
                let rank = self.sort.ranks(evaluator, self.keys)[0];
                let rank = rank.pick((0..self.lanes).map(|lane| lane % rank.lanes()));
                vec![least[0].part().min(rank).into()]
            });
        self.layout.pack(&Record(vec![least[0].part()]).least().0, group * self.group)
    }

    fn least_entry<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        entries: &Table<'e>,
        count: i64,
    ) -> Record<'e> {
        let (lanes, first) = (self.lanes as i64, entries.load(evaluator.number(0), self.lanes));
        let rest = (evaluator.number(lanes), evaluator.number(count), lanes);
        let least = evaluator.repeat(rest, to_carried(&[first]), |_, at, least| {
            to_carried(&[from_carried(&least, 1)[0].min(&entries.load(at, self.lanes))])
        });
        from_carried(&least, 1)[0].least()
    }

    /// The two least records of a group that are not below its `entry`.
    fn least_two<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        group: Lanes<'e>,
        entry: &Record<'e>,
    ) -> (Record<'e>, Record<'e>) {
        let Self { sort, keys, layout, lanes, .. } = self;
        let (last, entry) =
            (layout.last(evaluator.emitter, *lanes), entry.map(|word| word.splat(*lanes)));
        let none = to_carried(&[last.clone(), last.clone()]);
        let least = evaluator.tiles(self.over(group), none, &mut |evaluator, least| {
            let ranks = sort.ranks(evaluator, keys);
            let records = layout.pack(&ranks, sort.positions(evaluator, layout.integer()));
            let records = records.shuffle(&last, &(0..*lanes).collect::<Vec<_>>());
            let mut least = from_carried(&least, 2);
            insert(&mut least, Record::select(records.precedes(&entry), &last, &records));
            to_carried(&least)
        });
        let least = from_carried(&least, 2);
        let winner = least[0].least();
        let runner_up = Record::select(winner.precedes(&least[0]), &least[0], &least[1]).least();
        (winner, runner_up)
    }
}
