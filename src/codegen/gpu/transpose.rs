//! The kernel for results that lie across what they are loaded from.
//!
//! A block copies a square of each such array to shared memory, with neighbouring threads along the
//! array. Then it computes the square of results, with neighbouring threads along those.

use std::cmp::Reverse;

use itertools::Itertools;

use super::kernels::{Geometry, Kernels};
use super::layout::{FAR_STRIDE, lanes};
use super::share::Share;
use crate::codegen::graph::index::{Index, Var, ceil_div};
use crate::codegen::graph::{Access, Expr, Graph, Nest, Node, volume};

const THREADS: i64 = 256;

/// The side of a square. Its rows are one element longer, so that a column is in different banks.
const SIDE: i64 = 32;
const PITCH: i64 = SIDE + 1;

/// With a shorter axis, most of a square would be idle.
const SHORTEST_AXIS: i64 = SIDE / 2;

/// Launches `nest` if it is a transposition, and tells whether it is.
pub fn emit(kernels: &mut Kernels, nest: &Nest) -> bool {
    let is_free_to = kernels.optimize && kernels.block.is_none();
    let Some((&last, outer)) = nest.vars.split_last().filter(|_| is_free_to) else {
        return false;
    };
    let candidates = outer.iter().filter(|var| var.extent.min(last.extent) >= SHORTEST_AXIS);
    let with_loads = candidates.map(|&var| (var, loads_along(kernels, nest, var, last)));
    let Some((across, loads)) = with_loads.max_by_key(|(_, loads)| loads.len()) else {
        return false;
    };
    if loads.is_empty() {
        return false;
    }

    let others = outer.iter().copied().filter(|&var| var != across).collect_vec();
    let squares = [volume(&others), ceil_div(across.extent, SIDE), ceil_div(last.extent, SIDE)];
    let width = lanes(kernels, &loads, across).min(lanes(kernels, &nest.roots, last));
    let threads = THREADS.min(SIDE * SIDE / width / 2).max(kernels.gpu.warp);
    kernels.launch(Geometry { blocks: squares.iter().product(), threads }, |evaluator| {
        let lane = evaluator.take_lanes(width);
        let square = Index::from(evaluator.machine.block).unravel(&squares);
        let thread = Index::from(evaluator.machine.thread);
        let [row, column] = [SIDE; 2].map(|extent| evaluator.graph.var(extent));
        let place = Index::from(column) * PITCH + row;

        let (mut copies, mut roots) = (Vec::new(), nest.roots.clone());
        for &load in &loads {
            let ty = evaluator.graph.ty(load);
            let memory = evaluator.shared(SIDE * PITCH, ty);
            let graph = &mut evaluator.graph;
            copies.push(graph.store(memory, place.clone(), load));
            let copy = graph.add(Expr::Load(Access::new(memory, place.clone())), ty);
            roots = graph.replace(&roots, load, copy);
        }

        // Each axis, its variable within the square, and the square's number along it.
        let axes = [(across, row, &square[1]), (last, column, &square[2])];
        let sweep = |graph: &mut Graph, nodes: &[Node], [slow, fast]: [usize; 2], is_copy: bool| {
            let at_step = |step: i64| {
                let point = (thread.clone() + step * threads).unravel(&[SIDE, SIDE / width]);
                let mut along = |axis: usize, within: &Index, lane: Option<Var>| {
                    let ((var, local, square), lanes) =
                        (axes[axis], lane.map_or(1, |it| it.extent));
                    let number = square.clone() * (SIDE / lanes) + within.clone();
                    let position = within.clone() * lanes + lane.map_or(0.into(), Index::from);
                    (Share::new(graph, &[var], number, lane), (local, position))
                };
                let (slow, fast) = (along(slow, &point[0], None), along(fast, &point[1], lane));
                let share = Share::new(graph, &others, square[0].clone(), None);
                let share = share.and(slow.0).and(fast.0);
                let nodes = if is_copy {
                    share.substitute(graph, nodes)
                } else {
                    share.apply(graph, nodes)
                };
                graph.substitute(&nodes, &[slow.1, fast.1])
            };
            (0..SIDE * SIDE / width / threads).flat_map(at_step).collect_vec()
        };
        let copies = sweep(&mut evaluator.graph, &copies, [1, 0], true);
        evaluator.write(&copies);
        evaluator.barrier();
        let roots = sweep(&mut evaluator.graph, &roots, [0, 1], false);
        evaluator.write(&roots);
    });
    true
}

/// The loads that are contiguous along `var` and scattered along `last`, as many as fit in shared
/// memory. Each comes before those that it reads.
fn loads_along(kernels: &Kernels, nest: &Nest, var: Var, last: Var) -> Vec<Node> {
    let graph = &kernels.graph;
    let is_transposed = |&node: &Node| {
        let Expr::Load(Access { offset, .. }) = graph.expr(node) else { return false };
        offset.stride(var).map(i64::abs) == Some(1)
            && offset.stride(last).is_none_or(|stride| stride.abs() >= FAR_STRIDE)
            && graph.vars(node).iter().all(|var| nest.vars.contains(var))
    };
    let loads = graph.varying(&nest.roots, &[last]).into_iter().filter(is_transposed);
    let mut room = kernels.gpu.shared_bytes;
    let fits = |&load: &Node| {
        room -= SIDE * (PITCH + 1) * graph.ty(load).bytes() as i64 + 64;
        room >= 0
    };
    loads.sorted_by_key(|&load| Reverse(load)).take_while(fits).collect()
}
