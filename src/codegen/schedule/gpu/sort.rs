//! The schedules that sort rows: by tiles of records that fit a block's shared memory, or by radix.

use serde::{Deserialize, Serialize};

use super::{BUSY_THREADS, Geometry, MOST_THREADS, Schedule, Scheduler, Stage};
use crate::codegen::graph::Graph;
use crate::codegen::graph::index::{ceil_div, ceil_power_of_two};
use crate::codegen::graph::keys::Keys;
use crate::codegen::graph::scalarize::Sort;
use crate::codegen::schedule::text::{illegal, legal};
use crate::types::ElementType::{self, I32, I64};
use crate::types::{Result, invalid};

/// Eight records of this size fit a thread's registers.
const SMALL_RECORD_BYTES: i64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SortTiles {
    /// The most records that a block takes, and those of one that holds several short rows.
    pub tile: i64,
    pub short_tile: i64,
    /// The rounds of comparisons that a thread does in registers at a time.
    pub rounds: i64,
    /// The threads in a block of a step that spans several tiles.
    pub block: i64,
}

/// The bits of a key that one pass orders by. Each thread has a counter for each value of them.
pub const DIGIT_BITS: u32 = 6;

/// With more tiles than this in a row, a network passes over it more often than a radix sort of a word.
const MOST_MERGED_TILES: i64 = 16;

/// A sort by one digit of its keys after the other, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Radix {
    /// The threads in a block, and the neighbouring records that each takes.
    pub block: i64,
    pub records: i64,
}

/// The ranks of an element's keys, or else the inputs that are compared; and last its position.
pub fn record_types(graph: &Graph, sort: &Sort) -> Vec<ElementType> {
    let inputs = graph.types(&sort.inputs);
    let mut types: Vec<_> = match Keys::of(&sort.comparator, &inputs) {
        Some(keys) => keys.keys.iter().map(|key| key.rank_type()).collect(),
        None => sort.compared_inputs().into_iter().map(|input| inputs[input]).collect(),
    };
    types.push(if sort.along.extent < i32::MAX.into() { I32 } else { I64 });
    types
}

impl Scheduler {
    fn record_bytes(&self, sort: &Sort) -> i64 {
        record_types(&self.graph, sort).iter().map(|ty| ty.bytes() as i64).sum()
    }

    /// The most records that a block can take, with so many `rounds` in registers.
    fn largest_tile(&self, sort: &Sort, rounds: i64) -> i64 {
        let fitting = self.gpu.shared_bytes / (self.record_bytes(sort) * 9 / 8 + 1);
        (ceil_power_of_two(fitting + 1) / 2).min(MOST_THREADS << rounds)
    }

    /// The digits of all keys, if there are keys and the positions have 32 bits.
    fn digits(&self, sort: &Sort) -> Option<i64> {
        let keys = Keys::of(&sort.comparator, &self.graph.types(&sort.inputs))?.keys;
        let digits = keys.iter().map(|key| i64::from(key.bits().div_ceil(DIGIT_BITS)));
        (sort.along.extent < i32::MAX.into()).then(|| digits.sum())
    }

    pub(super) fn sort_candidates(&self, sort: &Sort) -> Result<Vec<Schedule>> {
        let tiles = self.choose_tiles(sort)?;
        let mut candidates = vec![Schedule::Sort(tiles)];
        if let Some(digits) = self.digits(sort) {
            // A top-k keeps only the best of each tile.
            let is_whole = sort.place.extent > tiles.tile / 4;
            let words = ceil_div(digits, i64::from(u32::BITS.div_ceil(DIGIT_BITS)));
            let is_better =
                is_whole && sort.along.extent / tiles.tile >= MOST_MERGED_TILES * words * words;
            let radix = Radix { block: 2 << DIGIT_BITS, records: 16 };
            candidates.insert(usize::from(!(is_better && self.optimize)), Schedule::Radix(radix));
        }
        Ok(candidates)
    }

    pub(super) fn plan_radix(&mut self, sort: &Sort, radix: Radix) -> Result<()> {
        let digits = self.digits(sort).filter(|_| self.site.block.is_none());
        let digits = digits.ok_or_else(|| illegal("its comparator has no keys"))?;
        let (threads, counter_bytes) = (self.check_block(radix.block)?, 4 << DIGIT_BITS);
        legal!(
            threads >= 1 << DIGIT_BITS && (threads + 1) * counter_bytes <= self.gpu.shared_bytes,
            "its block does not suit the counters"
        );
        legal!((1..=64).contains(&radix.records), "a thread takes up to 64 records");
        let count = sort.row.extent.saturating_mul(sort.along.extent);
        let geometry = Geometry { blocks: ceil_div(count, threads * radix.records), threads };
        let pass = self.roofline(
            count.saturating_mul(16),
            3.0 * (count * self.record_bytes(sort)) as f64,
            geometry,
        );
        let nanos = (digits + 1) as f64 * (pass.nanos[2] + 2.0 * self.machine.launch_nanos);
        self.stages.push((Stage::Radix(sort.clone(), radix), nanos));
        Ok(())
    }

    fn choose_tiles(&self, sort: &Sort) -> Result<SortTiles> {
        let rounds = if self.record_bytes(sort) <= SMALL_RECORD_BYTES { 3 } else { 1 };
        let tile = self.largest_tile(sort, rounds);
        if tile < 16 << rounds {
            return Err(invalid!("the comparator reads too many arrays for a GPU's shared memory"));
        }
        let block =
            self.block_for((sort.row.extent * ceil_power_of_two(sort.along.extent)) >> rounds);
        Ok(SortTiles { tile, short_tile: tile.min(2 * BUSY_THREADS), rounds, block })
    }

    pub(super) fn plan_sort(&mut self, sort: &Sort, tiles: SortTiles) -> Result<()> {
        let SortTiles { tile, short_tile, rounds, block } = tiles;
        legal!(
            [1, 3].contains(&rounds) && self.site.block.is_none(),
            "a thread does 1 or 3 rounds"
        );
        let fits =
            |size: i64, most| size.count_ones() == 1 && (16 << rounds..=most).contains(&size);
        legal!(
            fits(tile, self.largest_tile(sort, rounds)) && fits(short_tile, tile),
            "its tiles do not fit"
        );

        let run = ceil_power_of_two(sort.along.extent);
        let (count, phases) = (sort.row.extent.saturating_mul(run), i64::from(run.ilog2()));
        let passes = 2 + (run / tile).max(1).ilog2().pow(2) / 2;
        let bytes = (count * self.record_bytes(sort)) as f64 * f64::from(passes);
        let geometry =
            Geometry { blocks: ceil_div(count, short_tile), threads: self.check_block(block)? };
        let nanos =
            self.roofline(count.saturating_mul(2 * phases * phases), bytes, geometry).nanos[2];
        self.stages.push((Stage::Sort(sort.clone(), tiles), nanos));
        Ok(())
    }
}
