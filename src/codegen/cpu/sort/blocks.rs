//! The fast form of a sort: rows are packed into a block of records, which a network orders.
//!
//! An array that is its own key needs no positions, which halves its records. The few keys that
//! different elements share, such as that of 0 and -0, are put right afterwards.

use itertools::{Itertools, izip};

use super::record::{Layout, Record, Table};
use super::{Piece, Sort};
use crate::codegen::cpu::evaluate::{Evaluator, Loop, Role, Span};
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::keys::Keys;
use crate::codegen::schedule::cpu::{Network, Shared, SortNest, SortPhase};
use crate::types::ElementType::{Bool, I8, I64};

pub struct Blocks<'a> {
    nest: &'a SortNest,
    sort: &'a Sort,
    keys: &'a Keys<'a>,
    /// For records without positions: the keys that elements may share.
    shared_keys: Option<Vec<u128>>,
    layout: Layout,
    network: Network,
}

impl<'a> Blocks<'a> {
    pub fn new(
        nest: &'a SortNest,
        keys: &'a Keys,
        network: Network,
        evaluator: &Evaluator,
    ) -> Self {
        let (sort, shared_keys) = (&nest.sort, keys.shared_keys());
        let positions = shared_keys.is_none().then_some(sort.along.extent);
        let layout = Layout::new(evaluator.emitter, &keys.keys, positions);
        Self { nest, sort, keys, shared_keys, layout, network }
    }

    pub fn emit(&self, evaluator: &mut Evaluator) {
        let Self { nest, sort, network, layout, .. } = self;
        if let Some(shared) = &nest.shared {
            let tables = [0, 1].map(|at| Table::of(evaluator, layout, &shared.tables[at]));
            return Piece::each(evaluator, (nest, shared), &mut |this, piece| {
                self.piece(this, shared, &tables, piece)
            });
        }
        // The spare record takes the stores that are not wanted.
        let sorted = Table::new(evaluator, layout, network.size() + 1);
        let working = Table::new(evaluator, layout, network.size());
        evaluator.each_task(&nest.tasks, &mut |evaluator, _, task| {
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
    }

    /// Does a phase for one piece of a row that threads share.
    fn piece<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        shared: &Shared,
        tables: &[Table<'e>; 2],
        piece: Piece<'e>,
    ) {
        let Self { sort, network, .. } = *self;
        let [sorted, working] = tables.each_ref().map(|table| table.after(piece.base));
        let first = piece.number * network.piece;
        let flags =
            evaluator.base(shared.flags).offset(evaluator.binding(sort.row) * network.pieces(), I8);
        let none = vec![evaluator.emitter.int(Bool, 0).into()];
        match shared.phase {
            SortPhase::Start => {
                self.pad(evaluator, &working, (piece.first, piece.end));
                let loses = self.read_row(evaluator, &working, piece.of(sort.along), none);
                flags.offset(piece.number, I8).store(loses[0].part().cast(I8));
                network.sort(evaluator, &self.layout, &working, first);
            }
            SortPhase::Merge => {
                let scalars = [0, 1, 2].map(|position| evaluator.scalar(position));
                network.round(evaluator, &working, first, scalars);
            }
            SortPhase::Transpose => network.leave(evaluator, &working, &sorted, first),
            SortPhase::Restore => {
                let all = (evaluator.number(0), evaluator.number(network.pieces()), 1);
                let loses = evaluator.repeat(all, none, |_, at, loses| {
                    vec![(loses[0].part() | flags.offset(at, I8).load(I8, 1).ne(0)).into()]
                });
                let keys = self.shared_keys.as_deref().unwrap_or_default();
                evaluator.when(loses[0].part(), |this| {
                    self.restore_row(this, &sorted, this.number(0), keys)
                });
            }
            SortPhase::Finish => {
                self.write_row(evaluator, &tables[0], piece.base, piece.of(sort.place))
            }
        }
    }

    /// The most lanes in which a row, or a piece of one, is read or written.
    fn most_lanes(&self) -> i64 {
        self.nest.shared.as_ref().map_or(i64::MAX, |shared| shared.piece)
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
        let zero = evaluator.number(0);
        self.pad(evaluator, unsorted, (zero, zero.constant(network.size())));
        let none = vec![evaluator.emitter.int(Bool, 0).into()];
        let loses = evaluator.tiles(rows, none, &mut |evaluator, loses| {
            self.read_row(evaluator, &unsorted.after(start(evaluator)), Span::Whole, loses)
        });
        if network.rows() > 1 {
            network.enter(evaluator, sorted, working);
        }
        network.sort(evaluator, &self.layout, working, zero);
        network.leave(evaluator, working, sorted, zero);
        if let Some(shared) = self.shared_keys.as_ref().filter(|keys| !keys.is_empty()) {
            evaluator.when(loses[0].part(), |evaluator| {
                evaluator.each(&[rows], &mut |evaluator| {
                    self.restore_row(evaluator, sorted, start(evaluator), shared);
                });
            });
        }
        evaluator.each(&[rows], &mut |evaluator| {
            self.write_row(evaluator, sorted, start(evaluator), Span::Whole)
        });
    }

    /// Fills at least what lies beyond the ends of the rows, among the records `first..end`.
    fn pad<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        table: &Table<'e>,
        (first, end): (Lanes<'e>, Lanes<'e>),
    ) {
        let (network, length) = (self.network, self.sort.along.extent);
        if length < network.run {
            let lanes = network.lanes as i64;
            let start = first.max(length - length % lanes);
            let last = self.layout.last(evaluator.emitter, network.lanes);
            evaluator.count((start, end, lanes), |_, at| table.store(at, &last));
        }
    }

    /// Packs a span of a row. `loses` is whether any record so far fails to tell which element it stands for.
    fn read_row<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        records: &Table<'e>,
        span: Span<'e>,
        loses: Vec<Element<'e>>,
    ) -> Vec<Element<'e>> {
        let Self { sort, keys, layout, .. } = self;
        let lanes =
            evaluator.processor.machine.lanes(keys.keys[0].rank_type()).min(self.most_lanes());
        let along = Loop { var: sort.along, span, role: Role::Vector(lanes) };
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

    fn write_row<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        sorted: &Table<'e>,
        start: Lanes<'e>,
        span: Span<'e>,
    ) {
        let Self { sort, keys, layout, .. } = self;
        if self.shared_keys.is_none() {
            return sort.permute(evaluator, start, (span, self.most_lanes()), |graph, entry| {
                sorted.position(graph, layout, entry)
            });
        }
        let records = sorted.after(start);
        let lanes = evaluator.processor.machine.lanes(layout.word).min(self.most_lanes());
        let places = Loop { var: sort.place, span, role: Role::Vector(lanes) };
        evaluator.each(&[places], &mut |evaluator| {
            let lanes = evaluator.lane_count(&[sort.place]);
            let rank = records.load(evaluator.binding(sort.place), lanes).0[0];
            evaluator.store(&sort.outputs[0], &[keys.keys[0].value(rank)], 0);
        });
    }
}
