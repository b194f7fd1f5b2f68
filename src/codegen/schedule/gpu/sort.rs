//! The schedule that sorts rows, by tiles of records that fit a block's shared memory.

use serde::{Deserialize, Serialize};

use super::{BUSY_THREADS, Geometry, MOST_THREADS, Scheduler, Stage};
use crate::codegen::graph::Graph;
use crate::codegen::graph::index::{ceil_div, ceil_power_of_two};
use crate::codegen::graph::keys::Keys;
use crate::codegen::graph::scalarize::Sort;
use crate::codegen::schedule::text::legal;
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

    pub(super) fn choose_sort(&self, sort: &Sort) -> Result<SortTiles> {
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
