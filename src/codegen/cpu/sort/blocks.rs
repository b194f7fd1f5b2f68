//! The fast form of a sort: rows are packed into a block of records, which a network orders.
//!
//! An array that is its own key needs no positions, which halves its records. The few keys that
//! different elements share, such as that of 0 and -0, are put right afterwards.

use itertools::{Itertools, izip};

use super::Sort;
use super::network::Network;
use super::record::{Layout, Record, Table};
use crate::codegen::cpu::evaluate::{Evaluator, Loop, Role, Span};
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::keys::Keys;
use crate::types::ElementType::{Bool, I64};

/// The scalar instructions that take as long as a cycle of this kernel.
pub const WORK_PER_CYCLE: i64 = 8;

pub struct Blocks<'a> {
    sort: &'a Sort,
    keys: &'a Keys<'a>,
    /// For records without positions: the keys that elements may share.
    shared_keys: Option<Vec<u128>>,
    layout: Layout,
    network: Network,
}

impl<'a> Blocks<'a> {
    pub fn new(sort: &'a Sort, keys: &'a Keys, evaluator: &Evaluator) -> Self {
        let (shared_keys, length) = (keys.shared_keys(), sort.along.extent);
        let positions = shared_keys.is_none().then_some(length);
        let layout = Layout::new(evaluator.emitter, &keys.keys, positions);
        let network = Network::new(evaluator.machine, &layout, sort);
        Self { sort, keys, shared_keys, layout, network }
    }

    /// Roughly the cycles for a row.
    pub fn cost(&self) -> i64 {
        self.network.comparisons() * (2 * self.layout.words() as i64 - 1) + self.network.run
    }

    /// Emits the sort, and gives the number of tasks.
    pub fn emit(&self, evaluator: &mut Evaluator) -> i64 {
        let Self { sort, network, layout, .. } = self;
        // The spare record takes the stores that are not wanted.
        let sorted = Table::new(evaluator, layout, network.size() + 1);
        let working = Table::new(evaluator, layout, network.size());
        let grid = sort.tasks(evaluator, network.rows(), self.cost() * WORK_PER_CYCLE);
        grid.each(evaluator, evaluator.tasks(), &mut |evaluator, _, task| {
            let (start, end) = evaluator.limits(task.over(sort.row, Role::Plain));
            evaluator.count((start, end, network.rows()), |evaluator, first| {
                let span = match network.rows() {
                    1 => Span::At(first),
                    rows => Span::Part(first, (first + rows).min(end)),
                };
                let rows = Loop { var: sort.row, span, role: Role::Plain };
                self.sort_block(evaluator, rows, &sorted, &working);
            });
        });
        grid.count()
    }

    fn sort_block<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        rows: Loop<'e>,
        sorted: &Table<'e>,
        working: &Table<'e>,
    ) {
        let (network, (first, _)) = (self.network, evaluator.limits(rows));
        let start = |evaluator: &Evaluator<'e>| (evaluator.binding(rows.var) - first) * network.run;
        // The order in which a single row enters the network does not matter.
        let unsorted = if network.rows() == 1 { working } else { sorted };
        self.pad(evaluator, unsorted);
        let none = vec![evaluator.emitter.int(Bool, 0).into()];
        let loses = evaluator.tiles(rows, none, &mut |evaluator, loses| {
            self.read_row(evaluator, &unsorted.after(start(evaluator)), loses)
        });
        if network.rows() > 1 {
            network.enter(evaluator, sorted, working);
        }
        network.sort(evaluator, &self.layout, working);
        network.leave(evaluator, working, sorted);
        if let Some(shared) = self.shared_keys.as_ref().filter(|keys| !keys.is_empty()) {
            evaluator.when(loses[0].part(), |evaluator| {
                evaluator.each(&[rows], &mut |evaluator| {
                    self.restore_row(evaluator, sorted, start(evaluator), shared);
                });
            });
        }
        evaluator
            .each(&[rows], &mut |evaluator| self.write_row(evaluator, sorted, start(evaluator)));
    }

    /// Fills at least what lies beyond the ends of the rows.
    fn pad<'e>(&self, evaluator: &mut Evaluator<'e>, table: &Table<'e>) {
        let (network, length) = (self.network, self.sort.along.extent);
        if length < network.run {
            let lanes = network.lanes as i64;
            let start = evaluator.number(length - length % lanes);
            let last = self.layout.last(evaluator.emitter, network.lanes);
            let vectors = (start, evaluator.number(network.size()), lanes);
            evaluator.count(vectors, |_, at| table.store(at, &last));
        }
    }

    /// Packs a row. `loses` is whether any record so far fails to tell which element it stands for.
    fn read_row<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        records: &Table<'e>,
        loses: Vec<Element<'e>>,
    ) -> Vec<Element<'e>> {
        let Self { sort, keys, layout, .. } = self;
        let along =
            Loop::whole(sort.along, Role::Lanes(evaluator.machine.width(keys.keys[0].rank_type())));
        evaluator.tiles(along, loses, &mut |evaluator, loses| {
            let ranks = sort.ranks(evaluator, keys);
            let record = layout.pack(&ranks, sort.positions(evaluator, layout.integer()));
            records.store(evaluator.binding(sort.along), &record);
            if self.shared_keys.is_none() {
                return loses;
            }
            vec![(loses[0].part() | ranks[0].ne(self.own_rank(evaluator)).any()).into()]
        })
    }

    /// The rank that the element itself would have as a key.
    fn own_rank<'e>(&self, evaluator: &mut Evaluator<'e>) -> Lanes<'e> {
        self.keys.keys[0].rank(evaluator.value(self.sort.inputs[0], 0))
    }

    /// Replaces each run of a shared key by the elements that have it, in their first order.
    fn restore_row<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        sorted: &Table<'e>,
        start: Lanes<'e>,
        shared: &[u128],
    ) {
        let Self { sort, keys, network, .. } = self;
        let emitter = evaluator.emitter;
        let shared =
            shared.iter().map(|&bits| keys.keys[0].constant_rank(emitter, bits)).collect_vec();
        let halvings =
            (evaluator.number(1), evaluator.number(i64::from(network.run.ilog2()) + 1), 1);
        let starts = vec![start.into(); shared.len()];
        let runs = evaluator.repeat(halvings, starts, |_, halving, bounds| {
            let search = |(bound, &rank): (Element<'e>, _)| {
                let middle = bound.part() + (network.run >> halving);
                sorted.load(middle - 1, 1).0[0].lt(rank).select(middle, bound.part()).into()
            };
            izip!(bounds, &shared).map(search).collect()
        });
        evaluator.tiles(Loop::whole(sort.along, Role::Plain), runs, &mut |evaluator, runs| {
            let (rank, mut target) =
                (sort.ranks(evaluator, keys)[0], evaluator.number(network.size()));
            let advance = |(next, &shared): (Element<'e>, _)| {
                let belongs = rank.eq(shared);
                target = belongs.select(next.part(), target);
                (next.part() + belongs.cast(I64)).into()
            };
            let runs = izip!(runs, &shared).map(advance).collect();
            sorted.store(target, &Record(vec![self.own_rank(evaluator)]));
            runs
        });
    }

    fn write_row<'e>(&self, evaluator: &mut Evaluator<'e>, sorted: &Table<'e>, start: Lanes<'e>) {
        let Self { sort, keys, layout, .. } = self;
        if self.shared_keys.is_none() {
            return sort
                .permute(evaluator, start, |graph, entry| sorted.position(graph, layout, entry));
        }
        let records = sorted.after(start);
        let places = Loop::whole(sort.place, Role::Lanes(evaluator.machine.width(layout.word)));
        evaluator.each(&[places], &mut |evaluator| {
            let lanes = evaluator.lane_count(&[sort.place]);
            let rank = records.load(evaluator.binding(sort.place), lanes).0[0];
            evaluator.store(&sort.outputs[0], &[keys.keys[0].value(rank)], 0);
        });
    }
}
