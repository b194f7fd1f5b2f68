//! Fits a product to the registers, the caches and the threads.

use itertools::{Itertools, iproduct};

use super::shape::Product;
use crate::codegen::cpu::grid::{Grid, block_length, wanted_tasks};
use crate::codegen::cpu::lanes::Machine;
use crate::codegen::graph::index::ceil_div;
use crate::codegen::graph::{Expr, Graph, volume};

/// Below so many uses of each element, `right` is read where it lies, if its layout allows.
const LEAST_PACKED_REUSE: i64 = 24;

/// The rows of an unpacked `right` that are read at a time, each as a stream of its own.
const STREAMS: i64 = 8;

/// What follows the sums is written out for each register if it has at most so many instructions.
const LONGEST_DIRECT_EPILOGUE: i64 = 8;

/// The most rows that get an address register each.
const MOST_ROW_POINTERS: i64 = 8;

pub struct Blocking {
    /// The tile that is summed in registers.
    pub rows: i64,
    pub lanes: i64,
    /// The most that a task covers of m and of n, and that a block covers of k.
    pub height: i64,
    pub width: i64,
    pub depth: i64,
    pub tasks: Grid,
    /// The blocks of k, and the position of the outermost variable of which they cover several values.
    pub depths: Grid,
    pub depth_var: usize,
    pub packs: bool,
    /// Whether `right` is read once, where it lies, a few rows at a time.
    pub streams: bool,
    /// Whether that is one whole row at a time, since the threads have matrices of their own.
    pub is_in_order: bool,
    /// How many consecutive tasks read the same panels.
    pub tasks_per_pack: i64,
    pub keeps_sums: bool,
    /// Whether there is enough work to share among threads.
    pub is_parallel: bool,
}

impl Blocking {
    pub fn choose(graph: &Graph, machine: Machine, product: &Product) -> Self {
        let fold = product.fold(graph);
        let bytes = graph.ty(product.sum).bytes() as i64;
        let (m, n, k) = (product.row_count(), product.n.extent, fold.length());
        let (rows, lanes) = tile(graph, machine, product);
        let packs = !product.is_right_in_lanes(graph)
            || product.reuse() >= LEAST_PACKED_REUSE
                && (n > lanes || graph.size(&[product.right]) > 1);

        // One panel takes a quarter of the second-level cache, and those of a task take half.
        let fits_cache = n * k * bytes <= machine.l2_bytes / 2;
        let streams = !packs && n > lanes && !(fits_cache && m > 1);
        let outer: i64 = product.outer().map(|var| var.extent).product();
        let is_in_order = streams
            && fold.vars.len() == 1
            && product.reuse() == 1
            && n * bytes <= machine.l1_bytes / 2
            && (n * k * bytes).saturating_mul(outer) > machine.l2_bytes
            && volume(&product.batch) > 1;
        let deepest = match streams {
            true if is_in_order => 1,
            true => STREAMS * m.min(2),
            false => machine.l2_bytes / 4 / (lanes * bytes),
        };
        let depth_var =
            (0..fold.vars.len()).find(|&at| volume(&fold.vars[at + 1..]) <= deepest).unwrap_or(0);
        let (cut, inner) = (fold.vars[depth_var], volume(&fold.vars[depth_var + 1..]));
        let step = if deepest / inner >= 64 { 16 } else { 1 };
        let length =
            block_length(cut.extent, ceil_div(cut.extent, deepest / inner), step).min(cut.extent);
        let depths = Grid(
            fold.vars[..depth_var].iter().map(|&var| (var, 1)).chain([(cut, length)]).collect(),
        );
        let depth = length * inner;

        let work = [m, n, k, outer].into_iter().fold(1, i64::saturating_mul);
        let wanted = wanted_tasks(work.saturating_mul(if m < 4 { 4 } else { 1 }));
        let is_parallel = wanted > 1;
        let widest = match m * depth * bytes <= machine.l2_bytes / 2 {
            _ if streams => (machine.l1_bytes / 2 / (m * bytes)).max(8 * lanes),
            // While `left` stays in the cache, there is no gain in packing more than one panel.
            true if k * lanes * m.min(128) >= 1 << 19 => lanes,
            // The rest of the cache is for the sums, and for the block that is being prefetched.
            _ if depths.count() > 1 => machine.l2_bytes / 4 / (depth * bytes),
            _ => (machine.l2_bytes / 2 / (depth * bytes)).min(1024),
        };
        // Threads that divide n among them pack nothing twice.
        let mut pieces = ceil_div(n, (widest / lanes).max(1) * lanes);
        if is_parallel && !is_in_order && volume(&product.batch) % 2 == 1 && (pieces > 1 || m < n) {
            pieces += pieces % 2;
        }
        let width = block_length(n, pieces, lanes);

        let epilogue = graph.size(&product.roots) - graph.size(&[product.sum]);
        let is_along_n = |&root| {
            graph.expr(root).access().is_some_and(|at| at.offset.stride(product.n) == Some(1))
        };
        let keeps_sums = depths.count() > 1
            || epilogue > LONGEST_DIRECT_EPILOGUE
            || !product.roots.iter().all(is_along_n);

        // Every task packs for itself if k is cut, so it is as tall as its sums allow.
        let tallest = match depths.count() > 1 {
            true => machine.l2_bytes / 2 / (width * bytes),
            false if keeps_sums => machine.l1_bytes / 2 / (width * bytes),
            false => m,
        };
        let others = outer * ceil_div(n, width);
        let wanted = if depths.count() > 1 { wanted.min(2) } else { wanted };
        let pieces = ceil_div(m, tallest.max(rows)).max(ceil_div(wanted, others));
        let step = if product.is_transposed {
            (1..).map(|i| i * rows).find(|step| step % 16 == 0).unwrap_or(rows)
        } else {
            rows
        };
        let height = block_length(m, pieces, step);

        let one_each = |vars: &[_]| vars.iter().map(|&var| (var, 1)).collect_vec();
        let sharing = Grid(
            [one_each(&product.repeats), product.m.map(|m| (m, height)).into_iter().collect()]
                .concat(),
        );
        let tasks_per_pack = if depths.count() > 1 { 1 } else { sharing.count() };
        let tasks = Grid([one_each(&product.batch), vec![(product.n, width)], sharing.0].concat());
        Self {
            rows,
            lanes,
            height,
            width,
            depth,
            tasks,
            depths,
            depth_var,
            packs,
            streams,
            is_in_order,
            tasks_per_pack,
            keeps_sums,
            is_parallel,
        }
    }

    /// The distance between rows of sums, which is odd in cache lines so that they do not collide.
    pub fn pitch(&self) -> i64 {
        self.width | 16
    }
}

/// The rows and lanes of the register tile that takes the least time over the whole product.
fn tile(graph: &Graph, machine: Machine, product: &Product) -> (i64, i64) {
    let ty = graph.ty(product.sum);
    let width = machine.width(ty) as i64;
    let temporaries = if ty.is_float() { 1 } else { 2 };
    let registers = machine.registers as i64 / if ty.is_complex() { 2 } else { 1 };
    let (m, n) = (product.row_count(), ceil_div(product.n.extent, width));
    let is_linear = |&node| match (graph.expr(node), product.m) {
        (Expr::Load(access), Some(m)) => access.offset.stride(m).is_some(),
        _ => true,
    };
    let most_rows =
        if graph.reachable(&[product.sum]).iter().all(is_linear) { 12 } else { MOST_ROW_POINTERS };

    // Two multiply-adds and two loads a cycle, four cycles of latency, and 32 bytes from the cache.
    let cycles = |rows: i64, vectors: i64| {
        let (products, loads) = ((rows * vectors) as f64, (rows + vectors) as f64);
        let streaming = (vectors * machine.vector_bytes as i64) as f64 / 32.0;
        (products / 2.0).max(loads / 2.0).max(streaming).max(4.0) + 0.1 * loads
    };
    let pieces = |extent: i64, size: i64| {
        [(extent / size, size), (i64::from(extent % size > 0), extent % size)]
    };
    let time = |&(rows, vectors): &(i64, i64)| -> f64 {
        let tiles = iproduct!(pieces(m, rows), pieces(n, vectors));
        tiles
            .map(|((down, rows), (across, vectors))| (down * across) as f64 * cycles(rows, vectors))
            .sum()
    };
    let fits = |&(rows, vectors): &(i64, i64)| (rows + 1) * vectors + temporaries <= registers;
    let most_vectors = if m <= 2 { 8 } else { 4 };
    let tiles =
        iproduct!((1..=most_rows.min(m)).rev(), (1..=most_vectors.min(n)).rev()).filter(fits);
    let (rows, vectors) = tiles.min_by(|a, b| time(a).total_cmp(&time(b))).unwrap_or((1, 1));
    (rows, vectors * width)
}
