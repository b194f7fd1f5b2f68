//! The sizes of a block's tile, and how its warps share it.

use itertools::{Itertools, iproduct};

use super::factor::Factor;
use super::shape::{Axis, Product};
use super::unit::FRAGMENT;
use crate::codegen::graph::index::ceil_div;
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
const LONGEST_PART: i64 = 4096;

/// What the rows of the sums are padded by, so that a warp's stores go to different banks.
const SUMS_PADDING: i64 = 8;

/// Pairs are for m and for n. Every size but `parts` is a power of two.
#[derive(Clone, Copy, PartialEq)]
pub struct Tiling {
    pub tile: [i64; 2],
    /// How much of k is in shared memory at a time.
    pub depth: i64,
    /// How many blocks share the sum of each tile.
    pub parts: i64,
    pub warps: [i64; 2],
    pub threads: i64,
    /// In how many bands of rows the sums go through shared memory.
    pub bands: i64,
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
        let tilings = TILES.into_iter().filter_map(|tile| Self::of_tile(tile, sum_bytes, gpu));
        let tilings =
            iproduct!(tilings, DEPTHS, [false, may_split]).map(|(tiling, depth, is_split)| {
                let idle = scheduler.processors() / tiling.tile_count(product);
                let parts =
                    if is_split { idle.min(product.k.extent() / (2 * DEPTHS[3])) } else { 1 };
                Self { depth, parts: parts.max(fewest_parts), ..tiling }
            });
        tilings.filter(|it| it.fits(factors, gpu)).dedup().collect()
    }

    /// The one with these sizes, if it fits.
    pub fn new(
        tile: [i64; 2],
        [depth, parts]: [i64; 2],
        factors: &[Factor; 2],
        sum_bytes: i64,
        gpu: GpuTarget,
    ) -> Option<Self> {
        let is_known = TILES.contains(&tile) && DEPTHS.contains(&depth);
        let tiling =
            Self { depth, parts, ..Self::of_tile(is_known.then_some(tile)?, sum_bytes, gpu)? };
        tiling.fits(factors, gpu).then_some(tiling)
    }

    /// The threads and the bands for a tile, if its sums fit in registers.
    fn of_tile(tile: [i64; 2], sum_bytes: i64, gpu: GpuTarget) -> Option<Self> {
        let most_sums = MOST_SUMS.min(SUM_BYTES / sum_bytes);
        let count = LEAST_WARPS.max(tile[0] * tile[1] / (most_sums * gpu.warp));
        let (warps, threads) = (arrange(tile, count), count * gpu.warp);
        let has_room_for_blocks = 2 * tile[0] * tile[1] / threads <= most_sums;
        let plan = Self {
            tile,
            depth: DEPTHS[0],
            parts: 1,
            warps,
            threads,
            bands: 1,
            has_room_for_blocks,
        };
        let mut banded = (0..=warps[0].ilog2()).map(|level| Self { bands: 1 << level, ..plan });
        banded
            .find(|plan| threads <= MOST_THREADS && plan.band_bytes(sum_bytes) <= gpu.shared_bytes)
    }

    /// Whether shared memory holds the stages, and the registers hold the next step's part of them.
    fn fits(&self, factors: &[Factor; 2], gpu: GpuTarget) -> bool {
        let fetches = factors.map(|factor| factor.fetches(self));
        let code = fetches[0] * factors[0].code_size + fetches[1] * factors[1].code_size;
        let most_fetches = if self.has_room_for_blocks { MOST_FETCHES } else { MOST_FETCHES / 2 };
        let is_light = fetches[0] + fetches[1] <= most_fetches && code <= FETCH_CODE;
        let is_least = self.depth == DEPTHS[0] && self.tile == SMALLEST_TILE;
        is_least || is_light && self.stage_bytes(factors) <= gpu.shared_bytes
    }

    /// That of its launch, and of the one that joins its parts.
    pub fn estimate(
        &self,
        product: &Product,
        factors: &[Factor; 2],
        machine: &Machine,
    ) -> Estimate {
        let ([m, n], steps) =
            (self.tile.map(|it| it as f64), self.steps(product.k.extent()) as f64);
        let bytes = m * factors[0].ty.bytes() as f64 + n * factors[1].ty.bytes() as f64;
        let staging = |bytes: f64| bytes / machine.levels[0].bytes_per_cycle;
        let cycles = self.depth as f64 * (m * n / machine.multiplies_per_cycle + staging(bytes));
        let block = steps * (machine.nanos(cycles) + machine.barrier_nanos);
        let launch = |each: f64, tasks: i64| {
            machine.estimate(Cost { nanos: each * tasks as f64, tasks, ..Cost::default() })
        };
        let joining = (self.parts > 1)
            .then(|| launch(machine.nanos(staging(8.0 * m * n)), self.tile_count(product)));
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

    pub fn stage_bytes(&self, factors: &[Factor; 2]) -> i64 {
        factors.iter().map(|factor| factor.stage_bytes(self)).sum()
    }

    pub fn band_rows(&self) -> i64 {
        self.tile[0] / self.bands
    }

    /// The distance between the rows of a band.
    pub fn band_pitch(&self) -> i64 {
        self.tile[1] + SUMS_PADDING
    }

    pub fn band_bytes(&self, sum_bytes: i64) -> i64 {
        self.band_rows() * self.band_pitch() * sum_bytes
    }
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
