//! Fits a product to the registers, the caches and the threads, in each way that may be the best.

use itertools::{Itertools, iproduct};

use super::cost::{Step, loaded_bytes};
use super::unit::{TILE_SIDE, is_contiguous};
use super::{Gemm, Orientation, Packing, Prefetch, Product, Side, Unit};
use crate::codegen::graph::index::{ceil_div, lcm};
use crate::codegen::graph::{Expr, Graph, Nest, Node, volume};
use crate::codegen::schedule::cpu::Scheduler;
use crate::codegen::schedule::cpu::blocking::block_length;
use crate::codegen::schedule::cpu::tile::{LARGEST_TRANSPOSE, Tile};
use crate::codegen::schedule::machine::{L1_WAYS, sets_reached};
use crate::codegen::schedule::{Estimate, LINE_BYTES, Machine};

/// The rows of a tile that can be addressed at fixed distances, and those that can have an address
/// register each.
const MOST_ROWS: [i64; 2] = [12, 8];

pub fn candidates(scheduler: &mut Scheduler, nest: &Nest) -> Vec<(Product, Estimate)> {
    let mut found = Vec::new();
    for (axis, &n) in nest.vars.iter().enumerate().rev() {
        let Scheduler { graph, machine, .. } = scheduler;
        let Some(plain) = Orientation::new(graph, nest, n) else { continue };
        let prepacked =
            Orientation::prepacked(graph, nest, n).map(|it| Unit::best(graph, machine, &it));
        let fits = |(unit, it): &(Unit, Orientation)| {
            it.panel.map(|it| it.1) == Some(best_tile(graph, machine, it, *unit).1)
        };
        let (unit, product) = match prepacked.filter(fits) {
            Some(found) => found,
            None => Unit::best(graph, machine, &plain),
        };
        let is_along =
            axis + 1 == nest.vars.len() && is_contiguous(graph, product.right, product.n);
        if product.reuse() == 1 && !is_along {
            continue;
        }
        for schedule in Fitting::new(scheduler, &product, axis, unit).schedules() {
            found.extend(with_tasks(scheduler, &product, schedule));
        }
    }
    found
}

/// `schedule` with as many tasks as its work deserves, and its estimate.
fn with_tasks(
    scheduler: &mut Scheduler,
    product: &Orientation,
    mut schedule: Product,
) -> Vec<(Product, Estimate)> {
    let Ok(mut gemm) = Gemm::new(scheduler, product.clone(), &schedule) else { return Vec::new() };
    let Scheduler { graph, machine, .. } = &*scheduler;
    let (packing, mut cost) = gemm.costs(graph, machine);
    let wanted = machine.tasks_for(cost.nanos);
    let mut heights = vec![None];
    if wanted > 1 {
        let (m, pieces) = (product.row_count(), ceil_div(wanted, gemm.columns.count()));
        let epilogue = gemm.epilogue.iter().flatten().find(|it| Some(it.0) == product.m);
        let step = lcm(gemm.rows, epilogue.map_or(1, |it| it.1.step()));
        let fine = block_length(m, pieces, step).min(m);
        // A thread packs blocks of k again for each run of rows, so tall tasks may be better.
        let is_repacked = gemm.packs_privately() && gemm.depths.count() > 1;
        heights = [fine, if is_repacked { gemm.height } else { fine }]
            .into_iter()
            .dedup()
            .map(Some)
            .collect();
    }
    let estimate = |task| {
        (schedule.task, gemm.task_rows) = (task, task);
        cost = if task.is_some() { gemm.costs(graph, machine).1 } else { cost };
        let costs = packing.iter().map(|it| scheduler.amortized(it.1)).chain([cost]);
        (schedule.clone(), costs.map(|cost| machine.estimate(cost)).sum())
    };
    heights.into_iter().map(estimate).collect()
}

/// A product whose tile has been chosen.
struct Fitting<'a> {
    graph: &'a Graph,
    machine: &'a Machine,
    product: &'a Orientation,
    base: Product,
    /// The size of an element of the panels.
    bytes: i64,
    /// Whether it is a link of a chain, whose shared panels serve many blocks of rows.
    is_in_chain: bool,
}

impl<'a> Fitting<'a> {
    fn new(scheduler: &'a Scheduler, product: &'a Orientation, axis: usize, unit: Unit) -> Self {
        let Scheduler { graph, machine, .. } = scheduler;
        let tile = best_tile(graph, machine, product, unit);
        let prepacked = product.panel.is_some();
        let base = Product { axis, prepacked, unit, tile, ..Product::default() };
        let (bytes, is_in_chain) =
            (graph.ty(product.right).bytes() as i64, scheduler.blocks.is_some());
        Self { graph, machine, product, base, bytes, is_in_chain }
    }

    fn schedules(&self) -> Vec<Product> {
        let Self { graph, machine, product, bytes, .. } = *self;
        let (k, lanes) = (product.fold(graph).length(), self.base.tile.1);
        // A panel takes a quarter of the second-level cache, or up to half if it then has all of k.
        let deepest = (machine.l2_bytes() / 4 / (lanes * bytes)).max(1);
        let mut depths = vec![self.depth(if k <= 2 * deepest { k } else { deepest })];
        // Weights that need no packing are as well read in shallow, wide blocks.
        if self.base.prepacked && product.row_count() > self.base.tile.0 && 2 * k > deepest {
            depths.push(self.depth((deepest / 4).max(1)));
        }
        let all = iproduct!(self.left_packings(), depths).flat_map(|(left, depth)| {
            Fitting { base: Product { left, ..self.base.clone() }, ..*self }.with_depth(depth)
        });
        all.fold(Vec::new(), |mut unique, schedule| {
            unique.extend((!unique.contains(&schedule)).then_some(schedule));
            unique
        })
    }

    /// `left` is packed if a step would otherwise have to compute it or find it in another line,
    /// or could not load it at all.
    fn left_packings(&self) -> Vec<Packing> {
        let Self { graph, product, .. } = *self;
        let computed = graph.varying(product.left(graph).as_slice(), &[product.last_k(graph)]);
        let is_computed = computed.into_iter().any(|it| matches!(graph.expr(it), Expr::Apply(..)));
        let is_across = product.pitch(graph, Side::Left).is_some() && product.m.is_some();
        match self.base.unit {
            Unit::Tiles if product.lies_in_tiles(graph, Side::Left) => vec![Packing::None],
            Unit::Tiles => vec![Packing::Private, Packing::Shared],
            _ if (is_computed || is_across) && product.n.extent > self.base.tile.1 => {
                vec![Packing::None, Packing::Private, Packing::Shared]
            }
            _ => vec![Packing::None],
        }
    }

    fn with_depth(&self, depth: i64) -> Vec<Product> {
        let Self { graph, machine, product, bytes, .. } = *self;
        let (m, n, k) = (product.row_count(), product.n.extent, product.fold(graph).length());
        let (Product { tile: (rows, lanes), prepacked, .. }, l2) =
            (self.base.clone(), machine.l2_bytes());
        let right_bytes = n.saturating_mul(k).saturating_mul(bytes);
        let left_stays = m.saturating_mul(if prepacked { k } else { depth }).saturating_mul(bytes)
            <= l2 / 2
            && self.base.left != Packing::Private;
        let widest = match left_stays {
            // More than one panel gains nothing then, unless one is too little work for its loops.
            true if machine.arithmetic(k.saturating_mul(lanes * m)) > machine.barrier_nanos => {
                lanes
            }
            // The rest of the cache is for the sums, and for the block that is being prefetched.
            _ if depth < k || prepacked => l2 / 4 / (depth * bytes),
            _ => (l2 / 2 / (depth * bytes)).min(machine.lead_bytes() / bytes),
        };
        let mut all = Vec::new();
        let is_ready = prepacked && matches!(graph.expr(product.right), Expr::Load(_));
        if product.reuse() > 1 && !(is_ready && self.may_read_in_place()) {
            all.extend(self.blocked(Packing::Private, widest, depth));
            let fits =
                right_bytes.saturating_mul(volume(&product.batch)) <= machine.levels[2].bytes;
            if m >= 2 * rows && fits && !prepacked || self.is_in_chain {
                all.extend(self.blocked(Packing::Shared, widest, depth));
            }
        }
        if self.may_read_in_place() {
            all.extend(self.blocked(Packing::None, widest, depth));
            // Few wide blocks may be shared unevenly.
            if prepacked && left_stays && depth == k && n < widest * machine.cores[1] {
                all.extend(self.blocked(Packing::None, lanes, depth));
            }
            // What is used too seldom to be kept is streamed, whole rows at a time.
            if n > lanes && m <= 4 * rows && !prepacked && !self.is_in_chain {
                all.extend(self.streamed());
            }
        }
        all
    }

    /// The schedules that read a few rows of `right` side by side, from end to end.
    fn streamed(&self) -> Vec<Product> {
        let Self { graph, machine, product, bytes, .. } = *self;
        let (m, (rows, lanes), line) = (product.row_count(), self.base.tile, LINE_BYTES / bytes);
        // Such rows may share a set of the cache, and so a line is best used up at once.
        let lanes = if m > 1 && lanes > line { lanes / line * line } else { lanes };
        let aligned = Self { base: Product { tile: (rows, lanes), ..self.base.clone() }, ..*self };
        let widest = (machine.l1_bytes() / 2 / (m * bytes)).max(8 * lanes);
        let narrow = (product.n.extent / machine.cores[0]).min(widest);
        let sets = sets_reached(product.pitch(graph, Side::Right).unwrap_or(1));
        let depths = [(product.reuse() == 1).then_some(1), Some(L1_WAYS * sets.min(m).min(2))];
        iproduct!(depths.into_iter().flatten(), [widest, narrow])
            .flat_map(|(depth, width)| aligned.blocked(Packing::None, width, self.depth(depth)))
            .collect()
    }

    fn may_read_in_place(&self) -> bool {
        match self.base.unit {
            Unit::Tiles => self.product.lies_in_tiles(self.graph, Side::Right),
            _ => is_contiguous(self.graph, self.product.right, self.product.n),
        }
    }

    /// The steps in even blocks of k that have at most `deepest`.
    fn depth(&self, deepest: i64) -> i64 {
        let ks = &self.product.fold(self.graph).vars;
        let at = (0..ks.len()).find(|&at| volume(&ks[at + 1..]) <= deepest).unwrap_or(0);
        let (extent, inner) = (ks[at].extent, volume(&ks[at + 1..]));
        let step = match self.base.unit {
            Unit::Tiles if at == ks.len() - 1 => TILE_SIDE,
            _ if deepest / inner >= 4 * LARGEST_TRANSPOSE => LARGEST_TRANSPOSE,
            _ => 1,
        };
        block_length(extent, ceil_div(extent, deepest / inner), step).min(extent) * inner
    }

    /// The schedules with blocks of at most `widest` columns, with and without an epilogue.
    fn blocked(&self, packing: Packing, widest: i64, depth: i64) -> Vec<Product> {
        let Self { graph, machine, product, bytes, .. } = *self;
        let (m, n, (rows, lanes)) = (product.row_count(), product.n.extent, self.base.tile);
        let width = block_length(n, ceil_div(n, (widest / lanes).max(1) * lanes), lanes);
        let is_deep = depth < product.fold(graph).length();
        let base = Product {
            packing,
            transpose: self.transpose(depth).filter(|_| packing != Packing::None),
            prefetch: self.prefetch(packing, width, depth),
            ..self.base.clone()
        };
        let tallest = match base.left {
            Packing::Private => (machine.l2_bytes() / 4 / (depth * bytes)).max(rows),
            _ => m,
        };
        let height = block_length(m, ceil_div(m, tallest), rows).min(m);
        let direct = Product { block: (height, width, depth), ..base.clone() };

        // Sums that wait for further blocks of k stay in the second level, and others in the first.
        let (epilogue_rows, epilogue_lanes) = self.epilogue(width);
        let step = lcm(rows, if product.is_transposed { epilogue_lanes } else { epilogue_rows });
        let room = if is_deep { machine.l2_bytes() } else { machine.l1_bytes() } / 2;
        let tallest = tallest.min((room / (width * bytes)).max(rows));
        let height = block_length(m, ceil_div(m, tallest), step).min(m);
        let epilogue = Some((epilogue_rows, epilogue_lanes));
        let staged = Product { block: (height, width, depth), epilogue, ..base };
        (!is_deep && staged.unit != Unit::Tiles)
            .then_some(direct)
            .into_iter()
            .chain([staged])
            .collect()
    }

    /// The square in which to pack `right`, if that beats packing it row by row.
    fn transpose(&self, depth: i64) -> Option<(i64, i64)> {
        let Self { graph, machine, product, .. } = *self;
        let (ks, k) = (&product.fold(graph).vars, product.packing_var(graph));
        let nodes = graph.varying(&[product.right], ks);
        let side = machine.common_lanes(graph, &nodes).min(LARGEST_TRANSPOSE).min(self.base.tile.1);
        let inner = volume(&ks[ks.iter().position(|&it| it == k)? + 1..]);
        let fits =
            |&rows: &i64| depth / inner >= k.extent || depth >= inner && depth / inner % rows == 0;
        let rows = self.tallest(&nodes, side).into_iter().find(fits)?;
        let [square, plain] = [Some((k, rows)), None].map(|rows| {
            Tile { rows, lanes: Some((product.n, side)) }.cycles_per_element(graph, machine, &nodes)
        });
        (2.0 * square < plain).then_some((rows, side))
    }

    /// The rows that a transpose of `nodes` may take at a time, the most first.
    fn tallest(&self, nodes: &[Node], side: i64) -> Vec<i64> {
        let size: i64 = nodes.iter().map(|&node| self.graph.cost(node)).sum();
        let is_short = size as f64 <= self.machine.window_instructions / 4.0;
        is_short.then_some(side).into_iter().chain([4]).collect()
    }

    /// The tile in which results are computed from sums that lie along n.
    fn epilogue(&self, width: i64) -> (i64, i64) {
        let Self { graph, machine, product, .. } = *self;
        let (nodes, vars) = (product.epilogue(graph), product.result_vars());
        let lanes = machine.common_lanes(graph, &[&nodes[..], &[product.sum]].concat());
        let is_across = |&node: &Node| matches!(graph.expr(node), Expr::Load(it) if it.is_transposed(vars[0], vars[vars.len() - 1]));
        if product.is_transposed || nodes.iter().any(is_across) {
            let side = lanes.min(LARGEST_TRANSPOSE);
            return (self.tallest(&nodes, side)[0], side);
        }
        let size: i64 = nodes.iter().map(|&node| graph.cost(node)).sum();
        let has_two = size as f64 <= 2.0 * machine.window_instructions
            && (width % (2 * lanes) == 0 || width >= product.n.extent);
        (1, if has_two { 2 * lanes } else { lanes })
    }

    fn prefetch(&self, packing: Packing, width: i64, depth: i64) -> Vec<Prefetch> {
        let Self { graph, machine, product, bytes, .. } = *self;
        let (n, k, l2) = (product.n.extent, product.fold(graph).length(), machine.l2_bytes());
        let has_next = depth < k || width < n;
        // With many uses of each packed element, the wait for it does not show.
        let waits = machine.arithmetic(product.reuse())
            * self.base.unit.instructions(graph, machine, product).min(1.0)
            <= 100.0 * machine.nanos(bytes as f64 / machine.levels[2].bytes_per_cycle);
        let left =
            loaded_bytes(graph, product.left(graph).as_slice()) / volume(&product.batch) as f64;
        let is_large = loaded_bytes(graph, &[product.right]) > l2 as f64 / 8.0;
        let prepacked = self.base.prepacked;
        let results = graph.touched_bytes(&product.epilogue(graph));
        let wanted = [
            (Prefetch::Stream, prepacked && waits && is_large),
            (
                Prefetch::Results,
                results > l2 as f64 && product.reuse() > 1 && !product.is_transposed,
            ),
            (
                Prefetch::Panels,
                packing == Packing::Private
                    && !prepacked
                    && has_next
                    && waits
                    && depth * width * bytes <= l2 / 3,
            ),
            (
                Prefetch::Right,
                packing == Packing::None
                    && !prepacked
                    && n > self.base.tile.1
                    && depth < k
                    && depth <= machine.registers,
            ),
            (
                Prefetch::Left,
                left > l2 as f64 / 2.0
                    && self.base.left == Packing::None
                    && product
                        .m
                        .zip(product.left(graph))
                        .is_some_and(|(m, left)| is_contiguous(graph, left, m)),
            ),
        ];
        wanted.into_iter().filter_map(|(what, is_wanted)| is_wanted.then_some(what)).collect()
    }
}

/// The rows and lanes of the register tile that takes the least time over the whole product.
pub fn best_tile(
    graph: &Graph,
    machine: &Machine,
    product: &Orientation,
    unit: Unit,
) -> (i64, i64) {
    let ty = graph.ty(product.sum);
    let (width, sides) = (machine.lanes(ty), [product.row_count(), product.n.extent]);
    if unit == Unit::Tiles {
        return sides.map(|side| TILE_SIDE * ceil_div(side, TILE_SIDE).min(2)).into();
    }
    let temporaries =
        if ty.is_float() || unit.instructions(graph, machine, product) == 1.0 { 1 } else { 2 };
    let registers = machine.registers / if ty.is_complex() { 2 } else { 1 };
    let is_linear = |&node| match (graph.expr(node), product.m) {
        (Expr::Load(access), Some(m)) => {
            access.offset.stride(m).is_some() && !access.guard.depends(m)
        }
        _ => true,
    };
    let most_rows = MOST_ROWS[usize::from(!graph.reachable(&[product.sum]).iter().all(is_linear))];
    // The rows of `left` leave two ways of each set for `right`.
    let most_rows = most_rows.min((L1_WAYS - 2) * sets_reached(product.row_pitch(graph)));
    // A tile needs enough sums to cover the latency of each, and more vectors than that gain nothing.
    let chains = (machine.latency_cycles * machine.issue_width) as i64;
    let most_vectors = if sides[0] <= 2 { chains } else { chains / 2 }.clamp(1, 16);
    let vectors = (1..=most_vectors.min(ceil_div(sides[1], width))).rev();
    let tiles = iproduct!((1..=most_rows.min(sides[0])).rev(), vectors)
        .filter(|&(rows, vectors)| match unit {
            // Its rows go in pairs, and its words are twice as wide.
            Unit::Blocks => rows % 2 == 0 && (rows + 2) * vectors + temporaries <= registers,
            _ => (rows + 1) * vectors + temporaries <= registers,
        })
        .map(|(rows, vectors)| (rows, vectors * width));
    let step = Step::new(graph, machine, product, unit, [false, true]);
    let cycles = |&tile: &(i64, i64)| step.cycles(machine, sides, tile);
    tiles.min_by(|a, b| cycles(a).total_cmp(&cycles(b))).unwrap_or((1, width))
}
