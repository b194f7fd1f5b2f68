//! The general kernel. A team takes a row: it does the row's folds, and then its stores.
//!
//! It is right for every fusion. With teams of one it is the elementwise kernel; with larger ones
//! it is a row or a column reduction, a softmax or a layer norm.

use std::rc::Rc;

use itertools::{Itertools, izip};

use super::kernels::Kernels;
use super::share::Share;
use super::team::Team;
use super::thread::Evaluator;
use crate::codegen::graph::index::Var;
use crate::codegen::graph::{Nest, Node};
use crate::codegen::schedule::gpu::{Geometry, Layout, by_strides};

/// Launches a kernel for the stores `roots`. If there is a `part`, it is one of the layout's rows,
/// and the folds take only that part of their steps.
pub fn emit(kernels: &mut Kernels, layout: &Layout, roots: &[Node], part: Option<Var>) {
    kernels.launch(layout.geometry(), |evaluator| {
        let row_lane = evaluator.take_lanes(layout.row_lanes);
        let step_lane = evaluator.take_lanes(layout.step_lanes);
        let mut team = Team::new(evaluator, layout, step_lane);
        let mut stores = Vec::new();
        for turn in 0..layout.turns {
            let number = team.number(evaluator, turn, layout.turns);
            let row = Share::new(&mut evaluator.graph, &layout.rows, number, row_lane);
            if let Some(part) = part {
                (team.part, team.parts) = (row.position(part), part.extent);
            }
            for node in row.apply(&mut evaluator.graph, &layout.folds) {
                fold(evaluator, &team, node);
            }
            stores.extend(row.apply(&mut evaluator.graph, roots));
        }

        let graph = &mut evaluator.graph;
        let (along, once): (Vec<_>, Vec<_>) = stores
            .iter()
            .partition(|&&store| layout.inner.iter().any(|&var| graph.depends(store, var)));
        let once = Share::default().only_if(team.member.clone(), 1).apply(graph, &once);
        if !along.is_empty() {
            team.write(evaluator, &layout.inner, &along);
        }
        evaluator.load_ahead(&once);
        evaluator.write(&once);
    });
}

/// Launches a single thread with every point of `nest` written out, so that its offsets are known.
pub fn emit_for_one_thread(kernels: &mut Kernels, nest: &Nest) {
    kernels.launch(Geometry { blocks: 1, threads: 1 }, |evaluator| {
        let roots = evaluator.graph.unroll(&nest.roots, &nest.vars).concat();
        evaluator.write(&roots);
    });
}

/// Has the team do the fold at `node`, for all that reads it later.
fn fold(evaluator: &mut Evaluator, team: &Team, node: Node) {
    let fold = evaluator.graph.fold_at(node).clone();
    let by_strides = by_strides(&evaluator.graph, &fold);
    let totals = team.fold(evaluator, &by_strides);
    for (member, total) in izip!(evaluator.graph.members(&Rc::new(fold)), totals).collect_vec() {
        evaluator.remember(member, 0, total);
    }
}
