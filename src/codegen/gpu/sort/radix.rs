//! A sort by one digit of the keys after the other, from the least.
//!
//! Each pass moves the records from one half of the workspace to the other, in three launches:
//!
//! ```text
//! count:    a block counts the digits in its tile
//! scan:     a block for each digit finds how many come before each tile, and how many there are
//! scatter:  a block counts again, which tells each thread where its records go
//! ```
//!
//! A thread takes neighbouring records in turn and has counters of its own, so every pass is stable.

use itertools::{Itertools, izip};

use super::record::{Columns, Order, Record};
use super::split;
use crate::codegen::element::Element;
use crate::codegen::emit::{Lanes, Pointer};
use crate::codegen::gpu::kernels::Kernels;
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::Memory;
use crate::codegen::graph::index::ceil_div;
use crate::codegen::graph::scalarize::Sort;
use crate::codegen::schedule::gpu::{DIGIT_BITS, Geometry, Radix};
use crate::types::ElementType::I32;

const DIGITS: i64 = 1 << DIGIT_BITS;

pub fn emit(kernels: &mut Kernels, sort: &Sort, radix: Radix) {
    let (order, rows, length) =
        (Order::new(&kernels.graph, sort), sort.row.extent, sort.along.extent);
    let tiles = ceil_div(length, radix.block * radix.records);
    let records = order.in_workspace(kernels, 2 * rows * length);
    let [counts, totals] =
        [tiles, 1].map(|each| kernels.workspace.reserve(rows * DIGITS * each, I32));
    let sorter = Sorter { sort, order: &order, radix, tiles, records, counts, totals };
    let blocks = |count: i64| Geometry { blocks: count, threads: radix.block };
    let each_place = |length: i64| blocks(ceil_div(rows * length, radix.block));

    kernels.launch(each_place(length), |evaluator| {
        sorter.at_place(evaluator, length, |evaluator, row, at| {
            let record =
                evaluator.bind(&[(sort.row, row), (sort.along, at)], |it| order.record(it));
            sorter.records.store(evaluator, row * length + at, &record);
        });
    });
    // The scalars of a pass are its key, its digit's lowest bit, and the half that it reads.
    let count = kernels.define(blocks(rows * tiles), 3, |evaluator| sorter.count(evaluator));
    let scan = kernels.define(blocks(rows * DIGITS), 0, |evaluator| sorter.scan(evaluator));
    let scatter = kernels.define(blocks(rows * tiles), 3, |evaluator| sorter.scatter(evaluator));
    let mut half = 0;
    for (key, bits) in order.key_bits().into_iter().enumerate().rev() {
        for shift in (0..bits).step_by(DIGIT_BITS as usize) {
            let pass = [key as i64, shift.into(), half];
            kernels.call(&count, &pass);
            kernels.call(&scan, &[]);
            kernels.call(&scatter, &pass);
            half = 1 - half;
        }
    }
    kernels.launch(each_place(sort.place.extent), |evaluator| {
        sorter.at_place(evaluator, sort.place.extent, |evaluator, row, at| {
            let record = sorter.records.load(evaluator, (row + half * rows) * length + at);
            order.write_outputs(evaluator, row, at, &record);
        });
    });
}

struct Sorter<'a> {
    sort: &'a Sort,
    order: &'a Order<'a>,
    radix: Radix,
    /// In each row.
    tiles: i64,
    records: Columns,
    /// For each row and digit: a number for each tile, and the number in all.
    counts: Memory,
    totals: Memory,
}

/// An array of counters.
#[derive(Clone, Copy)]
struct Counters<'e>(Pointer<'e>);

impl<'e> Counters<'e> {
    fn get(self, at: Lanes<'e>) -> Lanes<'e> {
        self.0.offset(at, I32).load(I32, 1)
    }

    fn set(self, at: Lanes<'e>, count: Lanes<'e>) {
        self.0.offset(at, I32).store(count);
    }

    /// `start` plus those from `first` up to `end`. If it `replaces`, each becomes that sum before it.
    fn sum(
        self,
        evaluator: &mut Evaluator<'e>,
        [first, end]: [Lanes<'e>; 2],
        start: Lanes<'e>,
        replaces: bool,
    ) -> Lanes<'e> {
        let sums = evaluator.repeat((first, end, 1), vec![start.into()], |_, at, sums| {
            let (before, count) = (sums[0].part(), self.get(at));
            if replaces {
                self.set(at, before);
            }
            vec![(before + count).into()]
        });
        sums[0].part()
    }
}

impl Sorter<'_> {
    /// Does `body` with the thread's row and its place in that, if rows of `length` have one for it.
    fn at_place<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        length: i64,
        body: impl FnOnce(&mut Evaluator<'e>, Lanes<'e>, Lanes<'e>),
    ) {
        let (block, thread) = ids(evaluator);
        let (row, at) = split(block * self.radix.block + thread, length);
        evaluator.when(row.lt(self.sort.row.extent), |evaluator| body(evaluator, row, at));
    }

    fn count(&self, evaluator: &mut Evaluator) {
        let (counters, counts) = (self.count_own(evaluator), Counters(evaluator.base(self.counts)));
        let ((block, digit), zero) = (ids(evaluator), evaluator.emitter.int(I32, 0));
        let (row, tile) = split(block, self.tiles);
        evaluator.when(digit.lt(DIGITS), |evaluator| {
            let count = counters.sum(evaluator, self.of_digit(digit), zero, false);
            counts.set((row * DIGITS + digit) * self.tiles + tile, count);
        });
    }

    fn scan(&self, evaluator: &mut Evaluator) {
        let shared = evaluator.shared(self.radix.block, I32);
        let [counts, totals, parts] =
            [self.counts, self.totals, shared].map(|it| Counters(evaluator.base(it)));
        let ((block, thread), each) = (ids(evaluator), ceil_div(self.tiles, self.radix.block));
        let own =
            [thread, thread + 1].map(|part| block * self.tiles + (part * each).min(self.tiles));
        let zero = evaluator.emitter.int(I32, 0);
        parts.set(thread, counts.sum(evaluator, own, zero, false));
        evaluator.barrier();
        let before = parts.sum(evaluator, [thread.constant(0), thread], zero, false);
        let end = counts.sum(evaluator, own, before, true);
        evaluator.when(thread.eq(self.radix.block - 1), |_| totals.set(block, end));
    }

    fn scatter(&self, evaluator: &mut Evaluator) {
        let counters = self.count_own(evaluator);
        let [counts, totals] = [self.counts, self.totals].map(|it| Counters(evaluator.base(it)));
        let (block, digit) = ids(evaluator);
        let (row, tile) = split(block, self.tiles);
        evaluator.when(digit.lt(DIGITS), |evaluator| {
            let in_earlier_tiles = counts.get((row * DIGITS + digit) * self.tiles + tile);
            let start = totals.sum(
                evaluator,
                [row * DIGITS, row * DIGITS + digit],
                in_earlier_tiles,
                false,
            );
            counters.sum(evaluator, self.of_digit(digit), start, true);
        });
        evaluator.barrier();
        let other_half = (1 - evaluator.scalar(2)) * self.sort.row.extent;
        self.take_records(evaluator, counters, |evaluator, record, place| {
            let entry = (other_half + row) * self.sort.along.extent + place.cast(row.ty());
            self.records.store(evaluator, entry, record);
        });
    }

    /// The counters of all threads for a digit. One is left out after them, so that the threads which
    /// walk through those of different digits use different banks.
    fn of_digit<'e>(&self, digit: Lanes<'e>) -> [Lanes<'e>; 2] {
        [0, self.radix.block].map(|thread| digit * (self.radix.block + 1) + thread)
    }

    /// Counters in shared memory, of how often each thread has each digit.
    fn count_own<'e>(&self, evaluator: &mut Evaluator<'e>) -> Counters<'e> {
        let shared = evaluator.shared(DIGITS * (self.radix.block + 1), I32);
        let (counters, (_, thread)) = (Counters(evaluator.base(shared)), ids(evaluator));
        evaluator.count((evaluator.number(0), evaluator.number(DIGITS), 1), |evaluator, digit| {
            counters.set(self.of_digit(digit)[0] + thread, evaluator.emitter.int(I32, 0));
        });
        self.take_records(evaluator, counters, |_, _, _| ());
        evaluator.barrier();
        counters
    }

    /// Adds one to the thread's counter for each of its records, and gives `body` what it was before.
    fn take_records<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        counters: Counters<'e>,
        body: impl FnOnce(&mut Evaluator<'e>, &Record<'e>, Lanes<'e>),
    ) {
        let ((block, thread), length) = (ids(evaluator), self.sort.along.extent);
        let ((row, tile), half) = (split(block, self.tiles), evaluator.scalar(2));
        let first = (tile * self.radix.block + thread) * self.radix.records;
        evaluator.count((first, (first + self.radix.records).min(length), 1), |evaluator, at| {
            let record =
                self.records.load(evaluator, (half * self.sort.row.extent + row) * length + at);
            let counter = self.of_digit(self.digit(evaluator, &record))[0] + thread;
            let count = counters.get(counter);
            counters.set(counter, count + 1);
            body(evaluator, &record, count);
        });
    }

    fn digit<'e>(&self, evaluator: &Evaluator<'e>, record: &Record<'e>) -> Lanes<'e> {
        let (key, shift) = (evaluator.scalar(0), evaluator.scalar(1));
        let of_key = |(rank, bits): (&Element<'e>, u32)| {
            let from_zero = (rank.part() - (-1_i64 << (bits - 1))).unsigned();
            let shift = shift.min(i64::from(bits - 1)).cast(from_zero.ty());
            ((from_zero >> shift) & (DIGITS - 1)).cast(key.ty())
        };
        let digits = izip!(record, self.order.key_bits()).map(of_key).collect_vec();
        izip!(0_i64.., &digits)
            .skip(1)
            .fold(digits[0], |digit, (nth, &own)| digit.unless(key.eq(nth), own))
    }
}

fn ids<'e>(evaluator: &Evaluator<'e>) -> (Lanes<'e>, Lanes<'e>) {
    (evaluator.binding(evaluator.processor.block), evaluator.binding(evaluator.processor.thread))
}
