//! The kernel for results that lie across what they are loaded from.
//!
//! A block copies a square of each such array to shared memory, with neighbouring threads along the
//! array. Then it computes the square of results, with neighbouring threads along those.

use itertools::Itertools;

use super::kernels::Kernels;
use super::share::Share;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Expr, Graph, Node};
use crate::codegen::schedule::gpu::{Geometry, SIDE, Transpose};

/// The rows of a square are one element longer, so that a column is in different banks.
const PITCH: i64 = SIDE + 1;

pub fn emit(kernels: &mut Kernels, transpose: &Transpose) {
    let Transpose { ref nest, across, ref loads, lanes: width, squares, threads } = *transpose;
    let (&last, outer) = nest.vars.split_last().expect("a transpose has two loops");
    let others = outer.iter().copied().filter(|&var| var != across).collect_vec();
    kernels.launch(Geometry { blocks: squares.iter().product(), threads }, |evaluator| {
        let lane = evaluator.take_lanes(width);
        let square = Index::from(evaluator.processor.block).unravel(&squares);
        let thread = Index::from(evaluator.processor.thread);
        let [row, column] = [SIDE; 2].map(|extent| evaluator.graph.var(extent));
        let place = Index::from(column) * PITCH + row;

        let (mut copies, mut roots) = (Vec::new(), nest.roots.clone());
        for &load in loads {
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
}
