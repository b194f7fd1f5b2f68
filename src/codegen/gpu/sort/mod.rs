//! The kernels that sort rows, or find the first elements that sorting would give.
//!
//! What is sorted are `record`s of what the comparator reads, each with its position; the inputs
//! are evaluated at the sorted positions in the end. A block takes a *tile* of records through a
//! bitonic `network` in shared memory. A row of several tiles goes through the workspace: for a
//! top-k only the best of each tile, and otherwise all, with a launch for each wide step. A long row
//! whose order is that of keys goes by `radix` instead.
//!
//! Invariant: every sort is stable, and whatever the comparator answers, gives a permutation.

mod network;
mod radix;
mod record;

use self::network::Network;
pub use self::radix::emit as by_radix;
use self::record::{Columns, Order, Record};
use super::kernels::{Kernels, Step};
use super::thread::Evaluator;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{ceil_div, ceil_power_of_two};
use crate::codegen::graph::scalarize::Sort;
use crate::codegen::schedule::gpu::{Geometry, SortTiles};

/// Where the records of each row come from, or go to.
#[derive(Clone, Copy)]
enum Place<'a> {
    /// The inputs or the outputs of the sort.
    Own,
    /// So many for each row, in the workspace.
    Workspace(&'a Columns, i64),
}

/// What a kernel does to each tile between loading and storing it.
#[derive(Clone, Copy)]
enum Work {
    /// Sorts each run of `width` records, and stores its first `kept`.
    Best { kept: i64 },
    /// Sorts the tile up or down, as the merges of a longer row need.
    Start,
    /// Finishes a merge. The kernel's scalars are the level and the steps that are left.
    Finish,
}

/// Rows, padded to `length`, in runs of `width` records.
struct Tiling {
    length: i64,
    width: i64,
}

pub fn emit(kernels: &mut Kernels, sort: &Sort, tiles: SortTiles) {
    let order = Order::new(&kernels.graph, sort);
    let (network, tile) = (Network::new(&order, tiles.rounds), tiles.tile);
    let sorter = Sorter { sort, order: &order, network, tiles };
    let kept = ceil_power_of_two(sort.place.extent).max(network.group());
    if sort.along.extent <= tile || kept <= tile / 4 {
        sorter.keep_best(kernels, Place::Own, sort.along.extent, kept);
    } else {
        sorter.merge_tiles(kernels);
    }
}

struct Sorter<'a> {
    sort: &'a Sort,
    order: &'a Order<'a>,
    network: Network<'a>,
    tiles: SortTiles,
}

impl Sorter<'_> {
    /// Narrows rows of `length` records down to their first `kept`.
    fn keep_best(&self, kernels: &mut Kernels, source: Place, length: i64, kept: i64) {
        let width = ceil_power_of_two(length).clamp(kept, self.tiles.tile);
        let runs = ceil_div(length, width);
        let (tiling, work) = (Tiling { length: runs * width, width }, Work::Best { kept });
        if runs == 1 {
            return self.on_tiles(kernels, &tiling, [source, Place::Own], work);
        }
        let columns = self.order.in_workspace(kernels, self.sort.row.extent * runs * kept);
        let best = Place::Workspace(&columns, runs * kept);
        self.on_tiles(kernels, &tiling, [source, best], work);
        self.keep_best(kernels, best, runs * kept, kept);
    }

    fn merge_tiles(&self, kernels: &mut Kernels) {
        let length = ceil_power_of_two(self.sort.along.extent);
        let (tiling, count) =
            (Tiling { length, width: self.tiles.tile }, self.sort.row.extent * length);
        let columns = self.order.in_workspace(kernels, count);
        let all = Place::Workspace(&columns, length);
        self.on_tiles(kernels, &tiling, [Place::Own, all], Work::Start);

        let groups = count / self.network.group();
        let wide = kernels.define(
            Geometry { blocks: ceil_div(groups, self.tiles.block), threads: self.tiles.block },
            2,
            |evaluator| {
                let group = evaluator.index(&evaluator.processor.number(), 0);
                let group = group.cast(evaluator.number(0).ty());
                let (level, top) = (evaluator.scalar(0), evaluator.scalar(1));
                evaluator.when(group.lt(groups), |this| {
                    let in_row = |entry| entry & group.constant(length - 1);
                    self.network.step(this, &columns, group, [level, top], in_row, |entry| entry);
                });
            },
        );
        let (last, in_tile) = (i64::from(length.ilog2()), i64::from(self.tiles.tile.ilog2()));
        let mut finish = None;
        for level in in_tile + 1..=last {
            let mut top = level;
            while top > in_tile {
                kernels.call(&wide, &[level, top]);
                top -= self.network.rounds;
            }
            if level == last {
                finish = None;
            }
            let sink = if level == last { Place::Own } else { all };
            let step = finish
                .get_or_insert_with(|| self.define(kernels, &tiling, [all, sink], Work::Finish));
            kernels.call(step, &[level, top]);
        }
    }

    fn on_tiles(&self, kernels: &mut Kernels, tiling: &Tiling, rows: [Place; 2], work: Work) {
        let step = self.define(kernels, tiling, rows, work);
        kernels.call(&step, &[]);
    }

    fn define(
        &self,
        kernels: &mut Kernels,
        &Tiling { length, width }: &Tiling,
        [source, sink]: [Place; 2],
        work: Work,
    ) -> Step {
        let count = self.sort.row.extent * length;
        let size = ceil_power_of_two(count).min(self.tiles.short_tile).max(width);
        let threads = (size / self.network.group()).max(kernels.gpu.warp);
        let scalars = if matches!(work, Work::Finish) { 2 } else { 0 };
        kernels.define(Geometry { blocks: ceil_div(count, size), threads }, scalars, |evaluator| {
            let tile = self.network.tile(evaluator, size);
            let first = evaluator.binding(evaluator.processor.block) * size;
            each_entry(evaluator, size, |this, entry| {
                let (row, at) = split(first + entry, length);
                let record = self.read(this, source, row, at);
                tile.columns.store(this, entry, &record);
            });
            evaluator.barrier();
            let kept = match work {
                Work::Best { kept } => tile.keep_best(evaluator, width, kept),
                Work::Start => tile.sort_in_row(evaluator, first, length),
                Work::Finish => {
                    let progress = [evaluator.scalar(0), evaluator.scalar(1)];
                    tile.finish_in_row(evaluator, first, length, progress)
                }
            };
            let (taken, per_row) = (size / width * kept, length / width * kept);
            let first = evaluator.binding(evaluator.processor.block) * taken;
            each_entry(evaluator, taken, |this, entry| {
                let (run, within) = split(entry, kept);
                let record = tile.columns.load(this, run * width + within);
                let (row, at) = split(first + entry, per_row);
                this.when(row.lt(self.sort.row.extent), |this| {
                    self.write(this, sink, row, at, &record)
                });
            });
        })
    }

    /// The record at a place in a row, or padding if there is no such place.
    fn read<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        source: Place,
        row: Lanes<'e>,
        at: Lanes<'e>,
    ) -> Record<'e> {
        let Sort { row: rows, along, .. } = *self.sort;
        let length = match source {
            Place::Own => along.extent,
            Place::Workspace(_, length) => length,
        };
        let (row, within) = (row.min(rows.extent - 1), at.min(length - 1));
        let record = match source {
            Place::Own => {
                evaluator.bind(&[(rows, row), (along, within)], |this| self.order.record(this))
            }
            Place::Workspace(columns, _) => columns.load(evaluator, row * length + within),
        };
        self.order.padded(record, at.ge(length))
    }

    fn write<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        sink: Place,
        row: Lanes<'e>,
        at: Lanes<'e>,
        record: &Record<'e>,
    ) {
        if let Place::Workspace(columns, length) = sink {
            return columns.store(evaluator, row * length + at, record);
        }
        self.order.write_outputs(evaluator, row, at, record);
    }
}

/// The quotient and the remainder of a counter.
fn split(counter: Lanes, by: i64) -> (Lanes, Lanes) {
    ((counter.unsigned() / by).signed(), (counter.unsigned() % by).signed())
}

/// Shares `count` entries among the threads of the block. Both numbers are powers of two.
fn each_entry<'e>(
    evaluator: &mut Evaluator<'e>,
    count: i64,
    body: impl FnOnce(&mut Evaluator<'e>, Lanes<'e>),
) {
    let thread = evaluator.processor.thread;
    let own = evaluator.binding(thread);
    if count < thread.extent {
        return evaluator.when(own.lt(count), |this| body(this, own));
    }
    let range = (evaluator.number(0), evaluator.number(count), thread.extent);
    evaluator.count(range, |this, first| body(this, first + own));
}
