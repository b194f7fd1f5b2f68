//! The sizes of a block's tile, and how its warps share it.

use itertools::{Itertools, iproduct};

use super::factor::Factor;
use super::shape::{Axis, Product};
use super::unit::{FRAGMENT, Unit};
use crate::codegen::graph::index::{ceil_div, ceil_power_of_two};
use crate::codegen::schedule::gpu::Scheduler;
use crate::codegen::schedule::target::GpuTarget;
use crate::codegen::schedule::{Cost, Estimate, Machine};

const TILES: [[i64; 2]; 9] = [
    [128, 128],
    [128, 64],
    [64, 128],
    [64, 64],
    [64, 32],
    [32, 64],
    [16, 64],
    [64, 16],
    SMALLEST_TILE,
];
const SMALLEST_TILE: [i64; 2] = [32, 32];
const DEPTHS: [i64; 4] = [16, 32, 64, 128];

/// One for each of a processor's schedulers.
const LEAST_WARPS: i64 = 4;
/// In a larger block a thread cannot have all the registers that it may need.
const MOST_THREADS: i64 = 256;
/// The most bytes of sums that a thread keeps in registers, and the most sums of narrower types.
const SUM_BYTES: i64 = 256;
const MOST_SUMS: i64 = 64;
/// The most vectors that a thread with few sums fetches for one step, and the most instructions
/// that compute them.
const MOST_FETCHES: i64 = 16;
const FETCH_CODE: i64 = 600;

/// The most terms that a sum in registers should take, since its error grows with their number.
pub const LONGEST_PART: i64 = 4096;

/// The stages that are worth their memory where asynchronous copies fill them, the best first.
const COPIED_STAGES: [i64; 2] = [4, 3];
const MOST_STAGES: i64 = 8;

/// Pairs are for m and for n. Every size but `parts` and `stages` is a power of two.
#[derive(Clone, Copy, PartialEq)]
pub struct Tiling {
    pub tile: [i64; 2],
    /// How much of k one step takes, and for how many steps shared memory has room.
    pub depth: i64,
    pub stages: i64,
    /// How many blocks share the sum of each tile.
    pub parts: i64,
    pub warps: [i64; 2],
    pub threads: i64,
    /// In how many bands of rows the sums go through shared memory.
    pub bands: i64,
    /// The distance between the rows of a band.
    pub band_pitch: i64,
    /// Whether a thread's sums take at most half of their room, so that a long one can go by blocks.
    pub has_room_for_blocks: bool,
}

impl Tiling {
    /// Those that fit, with and without blocks that share a sum so as to fill the device.
    pub fn candidates(
        product: &Product,
        factors: &[Factor; 2],
        sum_bytes: i64,
        scheduler: &Scheduler,
    ) -> Vec<Self> {
        let (gpu, may_split) = (scheduler.gpu, !scheduler.site.is_for_library);
        let fewest_parts = if may_split { fewest_parts(product) } else { 1 };
        let tilings =
            TILES.into_iter().filter_map(|tile| Self::of_tile(tile, factors, sum_bytes, gpu));
        let tilings = iproduct!(tilings, DEPTHS, [false, may_split]).filter_map(
            |(tiling, depth, is_split)| {
                let idle = scheduler.processors() / tiling.tile_count(product);
                let parts =
                    if is_split { idle.min(product.k.extent() / (2 * DEPTHS[3])) } else { 1 };
                let tiling = Self { depth, parts: parts.max(fewest_parts), ..tiling };
                // Registers hold one step's part, so they fill one stage while another is read.
                let is_copied = factors.iter().all(|factor| factor.is_copied(&tiling));
                let (counts, steps) = (
                    if is_copied { &COPIED_STAGES[..] } else { &[2] },
                    tiling.steps(product.k.extent()),
                );
                let mut staged =
                    counts.iter().map(|&stages| Self { stages: stages.min(steps), ..tiling });
                staged.find(|it| it.fits(factors, gpu.portable_shared_bytes()))
            },
        );
        tilings.dedup().collect()
    }

    /// The one with these sizes, if it fits.
    pub fn new(
        tile: [i64; 2],
        [depth, stages, parts]: [i64; 3],
        factors: &[Factor; 2],
        sum_bytes: i64,
        gpu: GpuTarget,
    ) -> Option<Self> {
        let is_known =
            TILES.contains(&tile) && DEPTHS.contains(&depth) && (1..=MOST_STAGES).contains(&stages);
        let tiling = Self::of_tile(is_known.then_some(tile)?, factors, sum_bytes, gpu)?;
        Some(Self { depth, stages, parts, ..tiling })
            .filter(|it| it.fits(factors, gpu.most_shared_bytes))
    }

    /// The one in which each warp has whole rows, one fragment high, and which covers `k` in a step.
    pub fn by_rows(tile: [i64; 2], k: i64, unit: Unit, gpu: GpuTarget) -> Self {
        let warps = tile[0] / FRAGMENT;
        Self {
            tile,
            depth: ceil_power_of_two(k).max(least_depth(unit)),
            stages: 1,
            parts: 1,
            warps: [warps, 1],
            threads: warps * gpu.warp,
            bands: 1,
            band_pitch: tile[1] + unit.sums_padding(),
            has_room_for_blocks: true,
        }
    }

    /// The threads and the bands for a tile, if its sums fit in registers.
    fn of_tile(
        tile: [i64; 2],
        factors: &[Factor; 2],
        sum_bytes: i64,
        gpu: GpuTarget,
    ) -> Option<Self> {
        let most_sums = most_sums(sum_bytes);
        let count = LEAST_WARPS.max(tile[0] * tile[1] / (most_sums * gpu.warp));
        let (warps, threads) = (arrange(tile, count), count * gpu.warp);
        let has_room_for_blocks = 2 * tile[0] * tile[1] / threads <= most_sums;
        let plan = Self {
            warps,
            threads,
            has_room_for_blocks,
            ..Self::by_rows(tile, 1, factors[0].unit, gpu)
        };
        let mut banded = (0..=warps[0].ilog2()).map(|level| Self { bands: 1 << level, ..plan });
        banded
            .find(|plan| threads <= MOST_THREADS && plan.band_bytes(sum_bytes) <= gpu.shared_bytes)
    }

    /// Whether so much shared memory holds the stages, and a thread can fetch its part of one.
    fn fits(&self, factors: &[Factor; 2], shared_bytes: i64) -> bool {
        let (least, has_room) = (least_depth(factors[0].unit), self.has_room_for_blocks);
        let is_least = self.depth == least && self.tile == SMALLEST_TILE;
        self.depth >= least
            && self.stage_bytes(factors) <= shared_bytes
            && (is_least || are_light(factors.iter().map(|factor| (factor, self)), has_room))
    }

    /// The time that a block takes for one step.
    pub fn step_nanos(&self, factors: &[Factor; 2], machine: &Machine) -> f64 {
        let multiplies = (self.tile[0] * self.tile[1] * self.depth) as f64;
        let bytes: i64 = factors.iter().map(|factor| factor.stage_bytes(self)).sum();
        let staging = bytes as f64 / machine.levels[0].bytes_per_cycle;
        machine.nanos(multiplies / machine.multiplies_per_cycle + staging) + machine.barrier_nanos
    }

    /// That of its launch, and of the one that joins its parts.
    pub fn estimate(
        &self,
        product: &Product,
        factors: &[Factor; 2],
        machine: &Machine,
    ) -> Estimate {
        let block = self.steps(product.k.extent()) as f64 * self.step_nanos(factors, machine);
        let staging = (8 * self.tile[0] * self.tile[1]) as f64 / machine.levels[0].bytes_per_cycle;
        let launch = |each: f64, tasks: i64| {
            machine.estimate(Cost { nanos: each * tasks as f64, tasks, ..Cost::default() })
        };
        let joining =
            (self.parts > 1).then(|| launch(machine.nanos(staging), self.tile_count(product)));
        launch(block, self.tile_count(product) * self.parts) + joining.unwrap_or_default()
    }

    /// The number of steps of each block, for a sum of `k` terms.
    pub fn steps(&self, k: i64) -> i64 {
        ceil_div(k, self.depth * self.parts)
    }

    /// The number of tiles along m and n.
    pub fn tiles(&self, product: &Product) -> [i64; 2] {
        [0, 1].map(|side| ceil_div(product.sides[side].extent(), self.tile[side]))
    }

    pub fn tile_count(&self, product: &Product) -> i64 {
        product.batch.extent() * self.tiles(product).iter().product::<i64>()
    }

    /// The number of fragments that a warp has along m and n.
    pub fn fragments(&self) -> [i64; 2] {
        [0, 1].map(|side| self.tile[side] / self.warps[side] / FRAGMENT)
    }

    /// Those of all stages.
    pub fn stage_bytes(&self, factors: &[Factor; 2]) -> i64 {
        factors.iter().map(|factor| self.stages * factor.stage_bytes(self)).sum()
    }

    pub fn band_rows(&self) -> i64 {
        self.tile[0] / self.bands
    }

    pub fn band_bytes(&self, sum_bytes: i64) -> i64 {
        self.band_rows() * self.band_pitch * sum_bytes
    }
}

fn least_depth(unit: Unit) -> i64 {
    unit.depth().max(DEPTHS[0])
}

/// How many sums of this size a thread keeps in registers.
pub fn most_sums(sum_bytes: i64) -> i64 {
    MOST_SUMS.min(SUM_BYTES / sum_bytes)
}

/// Whether a thread has the registers, and the time, to fetch its part of these in each step.
pub fn are_light<'a>(
    factors: impl Iterator<Item = (&'a Factor, &'a Tiling)>,
    has_room: bool,
) -> bool {
    let (mut all, mut in_registers, mut code) = (0, 0, 0);
    for (factor, tiling) in factors {
        let fetches = factor.fetches(tiling);
        // An assembler starts about half of the loads before it computes on any.
        all += fetches * (factor.loads / 2).max(1);
        in_registers += if factor.is_copied(tiling) { 0 } else { fetches };
        code += fetches * factor.code_size;
    }
    all <= MOST_FETCHES && (has_room || in_registers <= MOST_FETCHES / 2) && code <= FETCH_CODE
}

/// The parts that keep a long sum accurate, as far as their totals are smaller than the factors.
fn fewest_parts(product: &Product) -> i64 {
    let (k, [m, n]) = (product.k.extent(), product.sides.each_ref().map(Axis::extent));
    (k / LONGEST_PART.max(m.min(n))).max(1)
}

/// Halves the longer side until each of `count` warps has a part. Square parts read the least.
fn arrange(tile: [i64; 2], count: i64) -> [i64; 2] {
    let mut warps = [1, 1];
    for _ in 0..count.ilog2() {
        warps[usize::from(tile[1] / warps[1] > tile[0] / warps[0])] *= 2;
    }
    warps
}
