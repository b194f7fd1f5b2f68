//! Finds the first few elements of a sorted row without sorting it.
//!
//! The row is cut into groups, each with an entry in a table: at first its least rank and its first
//! position. A round takes the group with the least entry, reads it again for its least record
//! that has not won yet, and enters the runner-up in its place. With groups of about √n elements,
//! that is one plain pass over the row and 2√n elements for each winner, whatever the data is.
//!
//! Invariant: a group's records that have won are less than its entry, and the others are not.

use super::record::{Layout, Record, Table, from_carried, insert, to_carried};
use super::{Piece, Sort};
use crate::codegen::cpu::evaluate::{Evaluator, Loop, Role, Span};
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::ceil_div;
use crate::codegen::graph::keys::Keys;
use crate::codegen::schedule::cpu::{SortNest, SortPhase};

pub struct Tournament<'a> {
    nest: &'a SortNest,
    sort: &'a Sort,
    keys: &'a Keys<'a>,
    layout: Layout,
    lanes: usize,
    /// The length of a group: a power of two, and a multiple of the lanes.
    group: i64,
}

impl<'a> Tournament<'a> {
    pub fn new(nest: &'a SortNest, keys: &'a Keys, group: i64, evaluator: &Evaluator) -> Self {
        let layout = Layout::new(evaluator.emitter, &keys.keys, Some(nest.sort.along.extent));
        Self { nest, sort: &nest.sort, keys, layout, lanes: nest.lanes as usize, group }
    }

    fn groups(&self) -> i64 {
        ceil_div(self.sort.along.extent, self.group)
    }

    /// The entries of a row, in whole vectors.
    fn padded(&self) -> i64 {
        ceil_div(self.groups(), self.lanes as i64) * self.lanes as i64
    }

    pub fn emit(&self, evaluator: &mut Evaluator) {
        let Self { nest, sort, layout, .. } = self;
        let winners = Table::new(evaluator, layout, sort.place.extent);
        let Some(shared) = &nest.shared else {
            let entries = Table::new(evaluator, layout, self.padded());
            return evaluator.each_task(&nest.tasks, &mut |evaluator, _, task| {
                evaluator.each(&[task.over(sort.row, Role::Plain)], &mut |evaluator| {
                    self.enter(
                        evaluator,
                        &entries,
                        (evaluator.number(0), evaluator.number(self.groups())),
                    );
                    self.play(evaluator, &entries, &winners);
                });
            });
        };
        let entries = Table::of(evaluator, layout, &shared.tables[0]);
        Piece::each(evaluator, (nest, shared), &mut |evaluator, piece| {
            let (entries, shift) = (entries.after(piece.base), i64::from(self.group.ilog2()));
            match shared.phase {
                SortPhase::Start => {
                    self.enter(
                        evaluator,
                        &entries,
                        (piece.first >> shift, (piece.end >> shift).min(self.groups())),
                    );
                }
                _ => self.play(evaluator, &entries, &winners),
            }
        });
    }

    /// Gives the groups `first..end` their first entries.
    fn enter<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        entries: &Table<'e>,
        (first, end): (Lanes<'e>, Lanes<'e>),
    ) {
        evaluator.count((first, end, 1), |this, group| {
            entries.store(group, &self.first_entry(this, group))
        });
    }

    /// Does a round for each place of a row, and writes the row.
    fn play<'e>(&self, evaluator: &mut Evaluator<'e>, entries: &Table<'e>, winners: &Table<'e>) {
        let (Self { sort, layout, .. }, zero) = (self, evaluator.number(0));
        let spare = (zero.constant(self.groups()), zero.constant(self.padded()), 1);
        evaluator.count(spare, |this, at| entries.store(at, &layout.last(this.emitter, 1)));
        evaluator.count((zero, zero.constant(sort.place.extent), 1), |evaluator, place| {
            let entry = self.least_entry(evaluator, entries, self.padded());
            let group = layout.position(&entry) >> i64::from(self.group.ilog2());
            let (winner, runner_up) = self.least_two(evaluator, group, &entry);
            winners.store(place, &winner);
            entries.store(group, &runner_up);
        });
        sort.permute(evaluator, zero, (Span::Whole, i64::MAX), |graph, entry| {
            winners.position(graph, layout, entry)
        });
    }

    fn over<'e>(&self, group: Lanes<'e>) -> Loop<'e> {
        let (var, start) = (self.sort.along, group * self.group);
        let span = Span::Part(start, (start + self.group).min(var.extent));
        Loop { var, span, role: Role::Vector(self.lanes as i64) }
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
