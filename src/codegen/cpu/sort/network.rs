//! A bitonic sorting network over a block of records, in loops whose code is the same for any size.
//!
//! Invariant: every comparison moves the lesser record towards the start. So padding stays at the
//! end, and a comparison that is repeated changes nothing.

use itertools::{Itertools, izip};

use super::record::{Layout, Record, Table, from_carried, insert, to_carried};
use crate::codegen::cpu::evaluate::Evaluator;
use crate::codegen::emit::Lanes;
use crate::codegen::schedule::cpu::Network;

/// The most rounds of a transposition in one loop. LLVM is slow on longer chains of shuffles.
const MOST_ROUNDS: u32 = 3;

impl Network {
    /// Sorts each run in the piece of `table` from vector `first` on, as far as it is wanted.
    pub(super) fn sort<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        layout: &Layout,
        table: &Table<'e>,
        first: Lanes<'e>,
    ) {
        match self.kept {
            Some(count) => self.keep_least(evaluator, layout, table, count),
            None => self.merge_all(evaluator, table, first),
        }
    }

    /// Brings the `count` least of each lane to its start, by insertion in registers.
    fn keep_least<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        layout: &Layout,
        table: &Table<'e>,
        count: usize,
    ) {
        let lanes = self.lanes as i64;
        let none = to_carried(&vec![layout.last(evaluator.emitter, self.lanes); count]);
        let vectors = (evaluator.number(0), evaluator.number(self.used * lanes), lanes);
        let least = evaluator.repeat(vectors, none, |_, at, least| {
            let mut least = from_carried(&least, count);
            insert(&mut least, table.load(at, self.lanes));
            to_carried(&least)
        });
        for (at, vector) in izip!(0.., from_carried(&least, count)) {
            table.store(evaluator.number(at * lanes), &vector);
        }
    }

    /// The end of the piece that starts at vector `first`.
    fn piece_end<'e>(self, first: Lanes<'e>) -> Lanes<'e> {
        first
            .as_int()
            .map_or_else(|| first + self.piece, |start| first.constant(start + self.piece))
    }

    /// Does a piece's own phases depth first, so that most passes find their vectors in cache.
    fn merge_all<'e>(self, evaluator: &mut Evaluator<'e>, table: &Table<'e>, first: Lanes<'e>) {
        evaluator.count((first, self.piece_end(first), self.chunk), |evaluator, start| {
            let end = start + self.chunk;
            let groups = (start, end.min(self.used), 1 << self.stages());
            evaluator.count(groups, |_, first| self.sort_group(table, first));
            let [first, last] = [self.stages(), self.own_phases()].map(i64::from);
            let phases = (evaluator.number(first + 1), evaluator.number(last + 1), 1);
            evaluator.count(phases, |evaluator, phase| self.phase(evaluator, table, phase, end));
        });
    }

    /// The stages of a phase that compare whole vectors, and the vectors that are not all padding.
    fn reach<'e>(self, phase: Lanes<'e>) -> (Lanes<'e>, Lanes<'e>) {
        let vertical = i64::from(self.vertical_phases());
        (phase.min(vertical), phase.le(vertical).select(phase.constant(self.used), self.height))
    }

    /// Does a phase for the runs that are complete now that the vectors up to `end` have come.
    fn phase<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        table: &Table<'e>,
        phase: Lanes<'e>,
        end: Lanes<'e>,
    ) {
        let ((depth, used), zero) = (self.reach(phase), evaluator.number(0));
        let span = (1 << depth).max(self.chunk);
        let start = end - span;
        let has_two_halves = (start + (1 << (depth - 1))).lt(used);
        evaluator.when((end & (span - 1)).eq(0) & has_two_halves, |evaluator| {
            self.across_lanes(evaluator, table, (phase, self.own_phases()), zero);
            self.passes(evaluator, table, phase, (start, end), (zero, depth));
        });
    }

    /// Does one piece's share of a round. That is the stages `from..to` of a phase, or its stages
    /// across lanes if `from` is negative.
    pub(super) fn round<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        table: &Table<'e>,
        first: Lanes<'e>,
        [phase, from, to]: [Lanes<'e>; 3],
    ) {
        evaluator.when(from.lt(0), |this| {
            self.across_lanes(this, table, (phase, self.run.ilog2()), first)
        });
        let (depth, used) = self.reach(phase);
        let has_two_halves = ((first & -(1 << depth)) + (1 << (depth - 1))).lt(used);
        evaluator.when(has_two_halves, |evaluator| {
            self.passes(evaluator, table, phase, (first, self.piece_end(first)), (from, to));
        });
    }

    /// The stages across lanes of `phase`, which is at most `last`, for the piece from `first` on.
    fn across_lanes<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        table: &Table<'e>,
        (phase, last): (Lanes<'e>, u32),
        first: Lanes<'e>,
    ) {
        let vertical = i64::from(self.vertical_phases());
        for across in 1..=i64::from(last) - vertical {
            let merge = |evaluator: &mut _| self.merge_lanes(evaluator, table, 1 << across, first);
            evaluator.when(phase.eq(vertical + across), merge);
        }
    }

    /// The stages `from..to` of `phase` that compare whole vectors, on the vectors `start..end`.
    fn passes<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        table: &Table<'e>,
        phase: Lanes<'e>,
        (start, end): (Lanes<'e>, Lanes<'e>),
        (from, to): (Lanes<'e>, Lanes<'e>),
    ) {
        let ((depth, used), stages) = (self.reach(phase), i64::from(self.stages()));
        let is_vertical = phase.le(i64::from(self.vertical_phases()));
        evaluator.count((start, end, self.chunk), |evaluator, chunk| {
            evaluator.count((from, to, stages), |evaluator, done| {
                // The last pass repeats stages rather than have code of its own for fewer.
                let reach = 1 << (depth - done).max(stages);
                let span = reach.max(self.chunk).min(self.piece);
                let stop = (chunk + span).min((used + reach - 1) & -reach);
                let stop = stop.unless((chunk & (span - 1)).ne(0), 0);
                let mirror = (is_vertical & done.eq(0)).select((reach >> 1) - 1, 0);
                self.pass(evaluator, table, (chunk, stop), reach >> stages, mirror);
            });
        });
    }

    /// Some stages on vectors `start..end`, of which the last compares those that are `stride`
    /// apart. In the first, the number of the later vector is mirrored in the bits of `mirror`.
    fn pass<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        table: &Table<'e>,
        (start, end): (Lanes<'e>, Lanes<'e>),
        stride: Lanes<'e>,
        mirror: Lanes<'e>,
    ) {
        let (stages, lanes) = (i64::from(self.stages()), self.lanes as i64);
        let half = 1 << (stages - 1);
        let (step, mirror) = (stride * lanes, mirror * lanes);
        let (middle, within, beyond) = (step * half, step - 1, -step);
        let forwards = (0..half).map(|at| step * at).collect_vec();
        let mirrored =
            forwards.iter().map(|&offset| (middle + offset) ^ (mirror & beyond)).collect_vec();
        let upper = forwards.iter().map(|&offset| middle + offset).collect_vec();
        let mirror = mirror & within;
        let groups = ((start >> stages) * lanes, (end >> stages) * lanes, lanes);
        evaluator.count(groups, |_, group| {
            let low = ((group & beyond) << stages) | (group & within);
            // What is read mirrored is written forwards: a bitonic run is one in either direction.
            let (low, high) = (table.after(low), table.after(low ^ mirror));
            let sources = forwards.iter().map(|&at| low.load(at, self.lanes));
            let mut vectors =
                sources.chain(mirrored.iter().map(|&at| high.load(at, self.lanes))).collect_vec();
            for distance in (0..stages).rev().map(|stage| 1 << stage) {
                let pairs = (0..vectors.len()).filter(|at| at & distance == 0);
                pairs.for_each(|at| exchange(&mut vectors, at, at + distance));
            }
            let (first, second) = vectors.split_at(forwards.len());
            izip!(&forwards, first).for_each(|(&at, vector)| low.store(at, vector));
            izip!(&upper, second).for_each(|(&at, vector)| high.store(at, vector));
        });
    }

    /// The first phases at once, as Batcher's odd-even merge, which takes fewer comparisons.
    fn sort_group<'e>(self, table: &Table<'e>, first: Lanes<'e>) {
        let (count, group) = (1 << self.stages(), table.after(first * self.lanes as i64));
        let offsets = (0..count).map(|at| first.constant((at * self.lanes) as i64)).collect_vec();
        let mut vectors = offsets.iter().map(|&at| group.load(at, self.lanes)).collect_vec();
        for phase in 0..self.stages() {
            for distance in (0..=phase).rev().map(|stage| 1 << stage) {
                let is_compared = |at: &usize| {
                    at & distance == distance % (1 << phase)
                        && at >> (phase + 1) == (at + distance) >> (phase + 1)
                };
                (0..count)
                    .filter(is_compared)
                    .for_each(|at| exchange(&mut vectors, at, at + distance));
            }
        }
        izip!(offsets, &vectors).for_each(|(at, vector)| group.store(at, vector));
    }

    /// The stages across lanes of the phase whose runs are `width` lanes wide. A piece takes
    /// half as many vectors from the top, and their mirror images.
    fn merge_lanes<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        table: &Table<'e>,
        width: usize,
        first: Lanes<'e>,
    ) {
        let lanes = self.lanes;
        // Lanes of two vectors are numbered on from the first to the second.
        let mirror = (0..lanes).map(|lane| [lane, lanes + (lane ^ (width - 1))]).collect_vec();
        let halving = (0..width.ilog2() - 1).rev().map(|stage| {
            let pair = |lane: usize| match 1 << stage {
                distance if lane & distance == 0 => [lane, lane + distance],
                distance => [lanes + lane - distance, lanes + lane],
            };
            (0..lanes).map(pair).collect_vec()
        });
        let [start, end] =
            [first, self.piece_end(first)].map(|vector| (vector >> 1) * lanes as i64);
        let half = (start, end, lanes as i64);
        evaluator.count(half, |_, top| {
            let bottom = self.size() - lanes as i64 - top;
            let (mut a, mut b) = (table.load(top, lanes), table.load(bottom, lanes));
            // Between stages the lanes are left where they were compared.
            let mut places = (0..2 * lanes).collect_vec();
            for pairs in [mirror].into_iter().chain(halving) {
                let side = |side: usize| pairs.iter().map(|pair| places[pair[side]]).collect_vec();
                (a, b) = a.shuffle(&b, &side(0)).order(&a.shuffle(&b, &side(1)));
                for (place, mut pair) in pairs.into_iter().enumerate() {
                    pair.sort_by_key(|lane| lane % lanes);
                    (places[pair[0]], places[pair[1]]) = (place, lanes + place);
                }
            }
            table.store(top, &a.shuffle(&b, &places[..lanes]));
            table.store(bottom, &a.shuffle(&b, &places[lanes..]));
        });
    }

    /// Copies a block from the order of memory to that of the network.
    pub(super) fn enter<'e>(self, evaluator: &mut Evaluator<'e>, from: &Table<'e>, to: &Table<'e>) {
        let all = (evaluator.number(0), evaluator.number(self.height));
        self.transpose(evaluator, all, (from, self.height), (to, self.lanes as i64));
    }

    /// Copies the piece from vector `first` on from the order of the network to that of memory.
    pub(super) fn leave<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        from: &Table<'e>,
        to: &Table<'e>,
        first: Lanes<'e>,
    ) {
        let wanted =
            (first, self.kept.map_or(self.piece_end(first), |count| first.constant(count as i64)));
        self.transpose(evaluator, wanted, (from, self.lanes as i64), (to, self.height));
    }

    /// Transposes the squares that hold the vectors `start..end`, between two tables that each
    /// have rows of the given length. It uses up the first.
    fn transpose<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        (start, end): (Lanes<'e>, Lanes<'e>),
        from: (&Table<'e>, i64),
        to: (&Table<'e>, i64),
    ) {
        let (side, rounds) = (self.lanes as i64, self.lanes.ilog2());
        // The rounds between neighbouring rows, up to so many, are done in place beforehand.
        let near = if rounds > MOST_ROUNDS { 1 << (rounds / 2) } else { 1 };
        let zero = evaluator.number(0);
        evaluator.count((start, end, side), |evaluator, first| {
            let swap_blocks = |top: Lanes<'e>, spacing: i64, count: i64, to| {
                let rows = |(table, length): (&Table<'e>, i64)| {
                    let corner = if length == side { first * side } else { first };
                    let table = table.after(corner + top * length);
                    (0..count).map(move |row| table.after(zero.constant(row * spacing * length)))
                };
                let mut vectors = rows(from).map(|row| row.load(zero, self.lanes)).collect_vec();
                Record::swap_blocks(&mut vectors, spacing as usize);
                izip!(rows(to), &vectors).for_each(|(row, vector)| row.store(zero, vector));
            };
            if near > 1 {
                let tops = (zero, zero.constant(side), near);
                evaluator.count(tops, |_, top| swap_blocks(top, 1, near, from));
            }
            let tops = (zero, zero.constant(near), 1);
            evaluator.count(tops, |_, top| swap_blocks(top, near, side / near, to));
        });
    }
}

fn exchange(vectors: &mut [Record], low: usize, high: usize) {
    (vectors[low], vectors[high]) = vectors[low].order(&vectors[high]);
}
