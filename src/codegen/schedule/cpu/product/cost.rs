//! The time of a product: that of its multiplications, its packing, its epilogue and its traffic.

use itertools::iproduct;

use super::{Flush, Gemm, Orientation, Panels, Side, Unit};
use crate::codegen::graph::index::{Var, ceil_div, round_up};
use crate::codegen::graph::{Graph, Node, volume};
use crate::codegen::schedule::cpu::blocking::Role;
use crate::codegen::schedule::cpu::tile::{Instructions, Tile, arithmetic};
use crate::codegen::schedule::machine::PAGE_BYTES;
use crate::codegen::schedule::{Cost, Machine, Traffic};

/// The instructions of one step of the innermost loop: for each row, vector and product.
#[derive(Clone, Copy)]
pub struct Step {
    row: Instructions,
    vector: Instructions,
    product: Instructions,
    /// The cycles for which a vector of `right` occupies the cache that it comes from.
    pub delivery: f64,
    /// The cycles for which a tile waits for a row of a factor that no prefetcher has foreseen.
    stall: f64,
    width: i64,
}

impl Step {
    pub fn new(
        graph: &Graph,
        machine: &Machine,
        product: &Orientation,
        unit: Unit,
        [packs_left, packs_right]: [bool; 2],
    ) -> Self {
        let (ks, ty, left) =
            (&product.fold(graph).vars, graph.ty(product.sum), product.left(graph));
        let width = machine.lanes(ty);
        let of = |node: Node| {
            let tile = Tile::of_lanes(product.n, width);
            graph
                .varying(&[node], ks)
                .into_iter()
                .map(|it| tile.instructions(graph, machine, it))
                .sum()
        };
        let parts = if ty.is_complex() { 2.0 } else { 1.0 };
        let combining = product.fold(graph).combiner.cost();
        let from_l2 = 1.0 / machine.levels[1].bytes_per_cycle;
        let loads = |memory| Instructions { arithmetic: 0.0, memory };
        let row = match left {
            None => loads(0.0),
            Some(_) if unit == Unit::Tiles => {
                loads(ty.bytes() as f64 * from_l2 * machine.issue_width)
            }
            Some(_) if packs_left || product.has_padded_left(graph) => loads(parts),
            Some(left) => of(left),
        };
        let multiplying = left.map(|_| unit.instructions(graph, machine, product));
        Self {
            row,
            vector: if packs_right { loads(parts) } else { of(product.right) },
            product: arithmetic(1) * multiplying.unwrap_or(combining as f64),
            delivery: parts * machine.vector_bytes as f64 * from_l2,
            stall: 0.0,
            width,
        }
    }

    fn instructions(self, rows: i64, vectors: i64) -> Instructions {
        self.row * rows as f64
            + self.vector * vectors as f64
            + self.product * (rows * vectors) as f64
    }

    /// The sizes of the tiles that cover `m` by `n`, each with how many there are of it.
    fn tiles(
        self,
        [m, n]: [i64; 2],
        (rows, lanes): (i64, i64),
    ) -> impl Iterator<Item = (i64, i64, f64)> {
        let pieces = |extent: i64, size: i64| [(size, extent / size), (extent % size, 1)];
        iproduct!(pieces(m, rows), pieces(n, lanes))
            .map(move |((rows, down), (lanes, across))| {
                (rows, ceil_div(lanes, self.width), down as f64 * across as f64)
            })
            .filter(|&(rows, vectors, count)| rows * vectors > 0 && count > 0.0)
    }

    /// The cycles for one step of k over all of `m` by `n`.
    pub fn cycles(self, machine: &Machine, sides: [i64; 2], tile: (i64, i64)) -> f64 {
        let each = |(rows, vectors, count): (i64, i64, f64)| {
            let issuing = self.instructions(rows, vectors).cycles(machine);
            let busy = issuing.max(self.delivery * vectors as f64).max(machine.latency_cycles);
            count * (busy + self.stall)
        };
        self.tiles(sides, tile).map(each).sum()
    }
}

impl Gemm {
    /// That of packing each factor whose panels are shared, and that of the product itself.
    pub fn costs(&self, graph: &Graph, machine: &Machine) -> (Vec<(Side, Cost)>, Cost) {
        let product = &self.product;
        let (sides, tile) = ([product.row_count(), product.n.extent], (self.rows, self.lanes));
        let (k, outer) = (
            product.fold(graph).length() as f64,
            product.outer().map(|it| it.extent as f64).product::<f64>(),
        );
        let (blocks, element) = (self.depths.count() as f64, graph.ty(product.sum).bytes() as f64);
        let results = outer * sides[0] as f64 * sides[1] as f64;

        let packs = [Side::Left, Side::Right].map(|side| self.packed(side).is_some());
        let mut step = Step::new(graph, machine, product, self.unit, packs);
        let block_bytes = self.depth as f64 * self.width as f64 * element;
        if block_bytes <= machine.l1_bytes() as f64 / 2.0 || product.reuse() == 1 {
            step.delivery = 0.0;
        }
        let strided = [
            (Side::Left, self.packed(Side::Left).is_none()),
            (Side::Right, self.reads_across_rows()),
        ];
        let strided = strided.into_iter().filter(|it| it.1 && product.reuse() > 1);
        step.stall = strided.map(|(side, _)| self.stall(graph, machine, side)).sum();
        let multiplying = k * step.cycles(machine, sides, tile);
        // Each tile ends a block by setting its sums aside, and those of later blocks are added.
        let kept = if self.epilogue.is_some() { 1.0 + blocks.min(2.0) } else { 0.0 };
        let switches = machine.mode_switch_cycles.filter(|_| self.flush == Some(Flush::Tile));
        let waiting = machine.latency_cycles + 2.0 * switches.unwrap_or(0.0);
        let ending = step.tiles(sides, tile).map(|(rows, vectors, count)| {
            count * blocks * (waiting + kept * (rows * vectors) as f64 / machine.issue_width)
        });
        let epilogue = product.epilogue(graph);
        let epilogue_tile = match &self.epilogue {
            Some(loops) => tile_of(loops),
            None => Tile {
                rows: product.m.map(|m| (m, self.rows)),
                lanes: Some((product.n, self.lanes)),
            },
        };
        let finishing = results * epilogue_tile.cycles_per_element(graph, machine, &epilogue);
        let computing = machine.nanos(outer * (multiplying + ending.sum::<f64>()) + finishing);

        let size = |tile: Tile, nodes: &[Node]| {
            nodes.iter().map(|&it| tile.instructions(graph, machine, it).count()).sum::<f64>()
        };
        let copies = step.tiles(sides, tile).map(|(rows, vectors, _)| {
            step.instructions(rows, vectors).count() + (1.0 + kept) * (rows * vectors) as f64
        });
        let variants = if self.epilogue.is_some() { 1 } else { step.tiles(sides, tile).count() };
        let mut cost = Cost {
            nanos: machine.overlapped(computing, self.traffic(graph, machine)),
            tasks: self.tasks(),
            repeated_nanos: 0.0,
            instructions: copies.sum::<f64>() + size(epilogue_tile, &epilogue) * variants as f64,
        };

        let mut shared = Vec::new();
        for panels in &self.panels {
            let packing = self.packing_nanos(graph, machine, panels);
            let code = size(tile_of(&panels.loops), &graph.reachable(&[panels.factor]));
            if let Some((_, tasks)) = &panels.shared {
                let bytes = panels.count as f64 * volume(&panels.members) as f64 * element;
                let (nanos, tasks) = (packing + machine.round_trip(bytes), tasks.count());
                shared.push((
                    panels.side,
                    Cost { nanos, tasks, repeated_nanos: 0.0, instructions: code },
                ));
                continue;
            }
            let (passes, extra) = self.private_passes(panels);
            cost.nanos += packing * passes as f64;
            cost.repeated_nanos += extra * packing;
            cost.instructions += code;
        }
        (shared, cost)
    }

    /// The cycles for which each step waits if it finds a factor in another row of its array.
    fn stall(&self, graph: &Graph, machine: &Machine, side: Side) -> f64 {
        let Some(pitch) = self.product.pitch(graph, side) else { return 0.0 };
        let own = if side == Side::Left { self.rows } else { self.width };
        // Rows that are a multiple of a power of two apart share that part of a cache's sets.
        let spread = (1 << pitch.trailing_zeros()).min(PAGE_BYTES);
        let row = (own * graph.ty(self.product.sum).bytes() as i64).max(spread).min(pitch);
        let level = machine.level(2.0 * self.depth as f64 * row as f64);
        let share = if side == Side::Left { 0.5 } else { 1.0 };
        share * level.latency_cycles / machine.overlapped_misses
    }

    /// How often a factor is packed if each thread does that for itself, and which share of it each
    /// thread packs again.
    fn private_passes(&self, panels: &Panels) -> (i64, f64) {
        let product = &self.product;
        if panels.side == Side::Left {
            return (self.columns.count() / volume(&panels.members), 0.0);
        }
        let passes = match self.depths.count() {
            1 if self.has_header => 1,
            _ => volume(&product.repeats) * ceil_div(product.row_count(), self.height),
        };
        // A thread starts within a block of n, and takes its tasks in a few chunks.
        let extra = match (self.row_tasks(), self.depths.count()) {
            (1, _) => 0.0,
            (_, 1) => 1.0,
            (tasks, _) => 4f64.min(tasks as f64),
        };
        (passes, extra * volume(&product.repeats) as f64 / self.columns.count() as f64)
    }

    /// The time to pack all of a factor once.
    pub(super) fn packing_nanos(&self, graph: &Graph, machine: &Machine, panels: &Panels) -> f64 {
        let (product, fold) = (&self.product, self.product.fold(graph));
        let lines = match panels.side {
            Side::Left => product.row_count(),
            Side::Right => round_up(product.n.extent, self.lanes),
        };
        let count = lines as f64 * fold.length() as f64 * volume(&panels.members) as f64;
        let nodes = graph.varying(&[panels.factor], &fold.vars);
        let reading = tile_of(&panels.loops).cycles_per_element(graph, machine, &nodes);
        let writing = graph.ty(product.sum).bytes() as f64 / machine.levels[1].bytes_per_cycle;
        let source = loaded_bytes(graph, &[panels.factor]);
        let is_hidden = self.prefetches.next_block.is_some() || self.prefetches.stream.is_some();
        let fetching = match panels.side == Side::Right && is_hidden {
            true => 0.0,
            false => machine.transfer(Traffic::in_order(source), source) / 2.0,
        };
        machine.nanos(count * reading.max(writing)) + fetching
    }

    /// How the array of a factor is read. One that lies across k is read a piece of a row at a time.
    fn reading(&self, graph: &Graph, machine: &Machine, side: Side) -> Traffic {
        let product = &self.product;
        let mut traffic =
            Traffic::in_order(loaded_bytes(graph, product.factor(graph, side).as_slice()));

        let (whole, tile, block) = match side {
            Side::Left => (product.row_count(), self.rows, self.height),
            Side::Right => (product.n.extent, self.lanes, self.width),
        };
        let is_in_panels = side == Side::Right && product.panel.is_some();
        let run = match side {
            Side::Right if self.reads_across_rows() && self.depth <= machine.registers => {
                traffic.streams = self.depth as f64;
                block
            }
            Side::Right if self.reads_across_rows() => tile,
            _ if is_in_panels || product.pitch(graph, side).is_none() => whole,
            // No load of packing waits for another, so twice the misses overlap.
            _ if self.packed(side).is_some() => 2 * block,
            _ => tile,
        };
        if run < whole {
            traffic.run_bytes = run as f64 * graph.ty(product.sum).bytes() as f64;
        }
        traffic
    }

    /// The time to read the factors and write the results.
    fn traffic(&self, graph: &Graph, machine: &Machine) -> f64 {
        let product = &self.product;
        let [left, right] =
            [product.left(graph), Some(product.right)].map(|it| loaded_bytes(graph, it.as_slice()));
        let results = graph.touched_bytes(&product.epilogue(graph));
        let footprint = left + right + results;

        // Each block of n reads `left` again, and each block of m an unpacked `right`.
        let batch = volume(&product.batch) as f64;
        let again = |bytes: f64, passes: i64| {
            (passes - 1) as f64 * machine.transfer(Traffic::in_order(bytes), bytes / batch)
        };
        let row_blocks = ceil_div(product.row_count(), self.height) * volume(&product.repeats);
        // A block's results lie in runs along m if they are transposed.
        let mut written = Traffic::in_order(results);
        if product.is_transposed && self.height < product.row_count() {
            written.run_bytes = self.height as f64 * graph.ty(product.sum).bytes() as f64;
        }
        machine.transfer(self.reading(graph, machine, Side::Right), footprint)
            + machine.transfer(self.reading(graph, machine, Side::Left), footprint)
            + machine.transfer(written, footprint)
            + again(left, ceil_div(product.n.extent, self.width))
            + if self.packs_privately() || self.depths.count() == 1 {
                0.0
            } else {
                again(right, row_blocks)
            }
    }
}

fn tile_of(loops: &[(Var, Role)]) -> Tile {
    loops.iter().fold(Tile::default(), |tile, &(var, role)| tile.within(var, role))
}

/// The bytes of the arrays that `roots` load.
pub fn loaded_bytes(graph: &Graph, roots: &[Node]) -> f64 {
    graph.touched_bytes(&graph.reachable(roots))
}
